#include "session/stat.h"

#include "base/clock.h"
#include "base/secrets.h"
#include "base/text.h"
#include "catalog/selection.h"
#include "kernel/access.h"
#include "model/region.h"
#include "session/count_loop.h"
#include "session/kernel_time.h"
#include "session/pmu_windows.h"
#include "session/run_sampling.h"
#include "session/simulate.h"
#include "session/source.h"
#include "source/limits.h"
#include "source/pmu/planner.h"
#include "source/pmu/rank.h"
#include "source/pmu/reservation.h"
#include "source/states/state_sampler.h"

#include <math.h>

/* With less of the time in the kernel, it does not matter that the kernel was not sampled. */
#define NOTABLE_KERNEL_PERCENT 20.0
#define NOTABLE_KERNEL_SECONDS 0.05

struct session {
    struct ws_arena *arena;
    const struct ws_stat_options *options;
    struct ws_measurement *measurement;
    struct ws_machine machine;
    struct ws_targets targets;
    struct ws_plan plan;
    struct ws_multiplexer multiplexer;
    struct ws_drill drill;
    bool kernel_denied;
    /* The errno with which even software events are refused, or 0. */
    int perf_denied;
    bool runs_ahead;
    struct ws_runahead_run runahead;
    struct ws_pmu_window_run pmu_windows;
    struct ws_state_sampler states;
    /* The caller's, which run-ahead uses with any options. */
    struct ws_run_sampling *sampling;
    /* Under run-ahead `options` points here, to what is left for the counting loop to do. */
    struct ws_stat_options beside_windows;
};

static void session_deinit(struct session *session)
{
    ws_state_sampler_deinit(&session->states);
    ws_runahead_run_deinit(&session->runahead);
    ws_pmu_window_run_deinit(&session->pmu_windows);
    ws_targets_deinit(&session->targets);
    ws_release_pmu(&session->machine);
}

static const char *describe_input(struct ws_arena *arena, const struct ws_stat_options *options)
{
    if (!ws_targets_are_command(&options->targets))
        return ws_targets_describe(arena, &options->targets);
    ws_strings words = {0};
    for (char *const *word = options->command; *word; word++)
        WS_PUSH(arena, words, *word);
    ws_mask_arguments(arena, &words);
    return ws_strings_join(arena, &words, " ", " ");
}

static struct ws_error *check_access(struct session *session)
{
    struct ws_kernel *kernel = session->machine.kernel;
    struct ws_measurement *measurement = session->measurement;
    const struct ws_stat_options *options = session->options;
    if (measurement->run.target == WS_TARGET_CPUS) {
        int errnum = ws_access_try(kernel, WS_NEED_CPUS, session->targets.cpus.at[0]);
        return errnum ? ws_access_error(kernel, WS_NEED_CPUS, errnum) : NULL;
    }
    int errnum = ws_access_try(kernel, WS_NEED_KERNEL, -1);
    if (!errnum)
        return NULL;
    if (options->privilege == WS_PRIVILEGE_KERNEL)
        return ws_access_error(kernel, WS_NEED_KERNEL, errnum);
    session->kernel_denied = true;
    errnum = ws_access_try(kernel, WS_NEED_OWN_TASKS, -1);
    if (!errnum) {
        measurement->run.privilege = WS_PRIVILEGE_USER;
        return NULL;
    }
    struct ws_refusal refusal =
        ws_access_explain(kernel, session->arena, WS_NEED_OWN_TASKS, errnum);
    measurement->run.no_counters =
        ws_format(session->arena, "%s. Fix: %s", refusal.cause, refusal.fix);
    measurement->run.privilege = WS_PRIVILEGE_ALL;
    session->perf_denied = errnum;
    return NULL;
}

static void add_refused_group(struct session *session, const char *name)
{
    struct ws_group group = {.type = WS_NO_TYPE};
    WS_PUSH(session->arena, group.counters,
            (struct ws_counter){.name = name, .state = WS_EVENT_DENIED});
    WS_PUSH(session->arena, session->measurement->counts.groups, group);
}

/* Lists the events as refused; add_usage() then fills in those that wait4() knows. */
static void plan_nothing(struct session *session, const ws_requests *requests)
{
    session->plan.passes = 1;
    ws_strings names =
        ws_strings_split(session->arena, "task-clock context-switches page-faults", " ");
    WS_EACH (request, *requests)
        ws_strings_add_nocase(session->arena, &names, request->planned.name);
    WS_EACH (name, names)
        add_refused_group(session, *name);
}

/* Without a PMU, the names are checked against the catalog's entry for this CPU. */
static struct ws_error *check_selection(struct session *session, struct ws_catalog *catalog)
{
    const struct ws_machine *machine = &session->machine;
    const struct ws_selection *selection = &session->options->selection;
    if (!ws_selection_has_names(selection))
        return NULL;
    struct ws_cpu_cores known = {0};
    for (; known.count < machine->types.count && known.count < WS_MAX_PARTS; known.count++)
        known.cores[known.count] = machine->types.at[known.count].core;
    const char *name = machine->cpu ? machine->cpu : ws_vendor_names[machine->vendor];
    if (!known.count)
        WS_TRY(ws_catalog_cpu_cores(catalog, ws_catalog_file(catalog, name), &known));
    return ws_selection_check(selection, known.cores, known.count);
}

static struct ws_error *check_event_count(size_t events)
{
    if (events <= WS_MAX_PLANNED_COUNTERS)
        return NULL;
    return ws_error_input("that makes %zu events, and a run counts at most %d; ask for fewer",
                          events, WS_MAX_PLANNED_COUNTERS);
}

static struct ws_error *check_plan(const struct ws_plan *plan,
                                   const struct ws_stat_options *options)
{
    if (plan->passes > 1 &&
        (!options->command || options->interval_ns || options->targets.per_thread))
        return ws_error_input("--no-multiplex needs %d runs of a command here, without -I or "
                              "--per-thread; leave it out, or ask for fewer events",
                              plan->passes);
    size_t events = 0;
    WS_EACH (group, plan->groups)
        events += group->events.count;
    return check_event_count(events);
}

static struct ws_error *plan(struct session *session, struct ws_catalog *catalog)
{
    const struct ws_stat_options *options = session->options;
    struct ws_measurement *measurement = session->measurement;
    ws_requests requests = {0};
    WS_TRY(ws_requests_parse(session->arena, catalog, &session->machine, &options->events,
                             measurement->run.privilege, false, &requests));
    WS_TRY(check_event_count(requests.count));
    if (session->perf_denied) {
        plan_nothing(session, &requests);
        return NULL;
    }
    struct ws_plan_options plan_options = {
        .requests = &requests,
        .tasks_by_cpu = measurement->run.target == WS_TARGET_TASKS && session->targets.cpus.count,
        .whole_cpus = measurement->run.target == WS_TARGET_CPUS && !options->targets.cgroups.count,
        .kernel_denied = session->kernel_denied,
        .no_multiplex = options->no_multiplex,
        /* The kernel rotates a CPU's groups by wall time already, and at less cost. */
        .time_sliced = measurement->run.target == WS_TARGET_TASKS,
        .sampling =
            session->runs_ahead ? NULL : ws_run_sampling_plan(options->sampling, &session->targets),
    };
    WS_TRY(ws_plan_measurement(session->arena, &session->machine, &plan_options, measurement,
                               &session->plan));
    WS_TRY(check_plan(&session->plan, options));
    const char *guests = ws_machine_guest_limit(&session->machine);
    if (guests && measurement->types.count && !ws_targets_are_command(&options->targets))
        WS_PUSH(session->arena, measurement->warnings, guests);
    WS_EACH (type, session->machine.types) {
        const char *id = type->id ? type->id : "no ID";
        const char *limit = ws_machine_driver_limit(session->arena, &session->machine, type);
        if (limit && measurement->types.count)
            WS_PUSH(session->arena, measurement->warnings, limit);
        if (type->unknown && !measurement->run.selection.events_only)
            ws_strings_addf(session->arena, &measurement->warnings,
                            "This core (%s) is not known, and was read as: %s. Give the vendor's "
                            "files with --catalog, or a core that it is like with --cpu.",
                            id, type->core->title);
        else if (type->description.guessed && !type->unknown)
            ws_strings_addf(session->arena, &measurement->warnings,
                            "This core (%s) is known, and is not %s; leave out --cpu.", id,
                            type->core->title);
    }
    return NULL;
}

static double usage_count(const struct ws_usage *usage, const char *name)
{
    struct ws_event_code code;
    if (!ws_generic_event_find(name, &code) || code.type != PERF_TYPE_SOFTWARE)
        return NAN;
    switch (code.config) {
    case PERF_COUNT_SW_TASK_CLOCK:
        return round(1e9 * (usage->user_seconds + usage->system_seconds));
    case PERF_COUNT_SW_CONTEXT_SWITCHES:
        return (double)(usage->voluntary_switches + usage->involuntary_switches);
    case PERF_COUNT_SW_PAGE_FAULTS:
        return (double)(usage->minor_faults + usage->major_faults);
    case PERF_COUNT_SW_PAGE_FAULTS_MIN:
        return (double)usage->minor_faults;
    case PERF_COUNT_SW_PAGE_FAULTS_MAJ:
        return (double)usage->major_faults;
    default:
        return NAN;
    }
}

static bool has_only_usage(const struct session *session)
{
    return session->perf_denied && !session->runs_ahead;
}

/* wait4() stands in for the events that were refused, where it covers the same tasks and time. */
static void add_usage(struct session *session, const struct ws_run *run, size_t slice)
{
    struct ws_measurement *measurement = session->measurement;
    if (!run->launch.exited || !ws_targets_are_command(&session->options->targets) ||
        session->options->delay_ns || session->options->control)
        return;
    measurement->run.user = fmax(measurement->run.user, 0) + run->launch.usage.user_seconds;
    measurement->run.system = fmax(measurement->run.system, 0) + run->launch.usage.system_seconds;
    if (!has_only_usage(session) &&
        (measurement->counts.scopes.count || measurement->counts.slicing == WS_SLICES_INTERVALS ||
         (session->runs_ahead && session->options->interval_ns)))
        return;
    for (size_t i = 0; i < measurement->counts.groups.count; i++) {
        struct ws_group *group = &measurement->counts.groups.at[i];
        bool refused = i < session->plan.groups.count
                           ? session->plan.groups.at[i].events.at->state == WS_EVENT_DENIED
                           : group->type == WS_NO_TYPE;
        double count = refused ? usage_count(&run->launch.usage, group->counters.at->name) : NAN;
        double *reading = isnan(count) ? NULL : ws_group_edit(session->arena, group, 0, slice);
        if (!reading)
            continue;
        reading[WS_ENABLED] = reading[WS_RUNNING] =
            usage_count(&run->launch.usage, "task-clock") + 1;
        reading[WS_FIRST_COUNT] = count;
        group->untimed = true;
        group->counters.at->state = WS_EVENT_COUNTED;
        group->counters.at->unit =
            ws_strcaseeq(group->counters.at->name, "task-clock") ? "ns" : NULL;
    }
}

/*
 * wait4() also covers the fork and the exec that start the command, and its exit, which can be a
 * third of a short run. So it only divides the time that the clock counted.
 */
static void fit_usage_to_clock(const struct session *session)
{
    struct ws_run_info *info = &session->measurement->run;
    const struct ws_counts *counts = &session->measurement->counts;
    if (info->source == WS_SOURCE_PMU || info->partial_time)
        return;
    WS_EACH (group, counts->groups) {
        if (group->untimed || !group->counters.count ||
            !ws_skip_prefix(group->counters.at->name, "task-clock"))
            continue;
        const double seconds = ws_group_sum(group, 0, ws_counts_whole(counts)).raw / WS_SECOND;
        if (seconds > 0 && seconds < info->user + info->system) {
            const double scale = seconds / (info->user + info->system);
            info->user *= scale;
            info->system *= scale;
        }
    }
}

static bool samples_states(const struct session *session)
{
    return session->sampling && session->machine.kernel->has_real_tasks &&
           session->measurement->run.target == WS_TARGET_TASKS && !session->targets.cpus.count;
}

/* `profile` is the one that sampling made, or NULL. */
static struct ws_error *conclude_wall_time(struct session *session, struct ws_profile *profile)
{
    struct ws_measurement *measurement = session->measurement;
    const struct ws_run_info *run = &measurement->run;
    profile = measurement->profile ? profile : NULL;
    WS_TRY(ws_conclude_wall_time(&session->states, session->arena, measurement, profile));
    if (!profile || !run->wall_time || run->privilege != WS_PRIVILEGE_USER)
        return NULL;
    const double unplaced = ws_place_kernel_time(measurement, profile);
    if (session->kernel_denied && run->wall_time->kernel >= NOTABLE_KERNEL_PERCENT &&
        run->elapsed * run->wall_time->kernel / 100 >= NOTABLE_KERNEL_SECONDS)
        ws_strings_addf(
            session->arena, &measurement->warnings,
            "This user may not sample the kernel, so its time is divided among lines "
            "by their calls and faults%s. Root would measure it, and name its functions.",
            unplaced >= 1 ? ws_format(session->arena,
                                      "; %.0f%% of the time is in it at "
                                      "no known line",
                                      unplaced)
                          : "");
    return ws_arena_error(&profile->arena);
}

/* Runs every pass of one repeat. `first` is the pass that has the software events. */
static struct ws_error *run_passes(struct session *session, int repeat, struct ws_run *first,
                                   int *status, bool *interrupted)
{
    struct ws_stat_options options = *session->options;
    if (has_only_usage(session))
        options.interval_ns = options.delay_ns = 0;
    const bool drills =
        options.selection.drill && session->measurement->run.source == WS_SOURCE_PMU;
    const bool run_is_slice = session->measurement->counts.slicing == WS_SLICES_RUNS;
    for (int pass = 0; pass < session->plan.passes && !*interrupted; pass++) {
        struct ws_run run = {.options = &options,
                             .targets = &session->targets,
                             .plan = &session->plan,
                             .pass = pass,
                             .slice = run_is_slice ? repeat : -1,
                             .multiplexer = &session->multiplexer,
                             .drill = drills ? &session->drill : NULL,
                             .runahead = session->runs_ahead ? &session->runahead : NULL,
                             .pmu_windows = &session->pmu_windows,
                             .states = samples_states(session) ? &session->states : NULL};
        WS_TRY(ws_count_loop(&run));
        if (pass == 0)
            *first = run;
        if (ws_launch_status(&run.launch))
            *status = ws_launch_status(&run.launch);
        ws_exit_add(&session->measurement->run.exit, ws_launch_exit(&run.launch));
        *interrupted = run.launch.signal != 0;
    }
    return NULL;
}

static struct ws_error *run_repeats(struct session *session, int *status)
{
    struct ws_run_info *info = &session->measurement->run;
    struct ws_measurement *measurement = session->measurement;
    const int repeats = session->options->repeats;
    double seconds = 0;
    bool interrupted = false;
    for (info->runs = 0; info->runs < repeats && !interrupted; info->runs++) {
        struct ws_run run = {0};
        WS_TRY(run_passes(session, info->runs, &run, status, &interrupted));
        /* A run that was cut short would drag the means down. */
        if (interrupted && info->runs > 0)
            break;
        if (session->runs_ahead)
            WS_TRY(ws_runahead_end_run(&session->runahead));
        seconds += run.seconds;
        if (measurement->counts.slicing == WS_SLICES_RUNS || !measurement->counts.slice_ends.count)
            WS_PUSH(session->arena, measurement->counts.slice_ends, seconds);
        add_usage(session, &run, measurement->counts.slice_ends.count - 1);
    }
    info->elapsed = seconds / info->runs;
    ws_regions_finish(session->arena, measurement);
    info->interrupted = interrupted;
    if (interrupted && session->options->command && info->runs == 1)
        info->incomplete = WS_INTERRUPTED;
    if (info->user >= 0) {
        fit_usage_to_clock(session);
        info->user /= info->runs;
        info->system /= info->runs;
    }
    if (interrupted && session->options->command)
        WS_PUSH(session->arena, measurement->warnings,
                repeats > 1 ? ws_format(session->arena, "Interrupted: this covers %d of %d runs.",
                                        info->runs, repeats)
                            : "Interrupted: this covers the run up to then.");
    return ws_arena_error(session->arena);
}

bool ws_stat_can_sample(const struct ws_stat_options *options)
{
    const struct ws_target_options *targets = &options->targets;
    return options->sampling && options->repeats == 1 && !options->no_multiplex &&
           !options->interval_ns && !options->selection.events_only && !targets->per_thread &&
           !targets->per_core && !targets->cgroups.count;
}

static struct ws_error *begin_measurement(struct session *session)
{
    const struct ws_stat_options *options = session->options;
    struct ws_measurement *measurement = session->measurement;
    ws_measurement_init(measurement, describe_input(session->arena, options), WS_SOURCE_TIMER);
    measurement->run.selection = options->selection;
    measurement->run.privilege = options->privilege;
    measurement->run.cpu = session->machine.cpu;
    measurement->run.machine = session->machine.description;
    measurement->run.rank = ws_own_rank(session->machine.kernel, session->arena);
    ws_targets_deinit(&session->targets);
    return ws_targets_init(&session->targets, session->arena, &session->machine, &options->targets,
                           measurement);
}

/* Plans again, with only software events. Threads are kept apart through procfs, not by events. */
static struct ws_error *plan_runahead(struct session *session, struct ws_catalog *catalog)
{
    struct ws_measurement *measurement = session->measurement;
    struct ws_stat_options *options = &session->beside_windows;
    const bool per_thread = session->options->targets.per_thread;
    const char *no_counters = session->machine.types.count ? measurement->run.no_counters : NULL;
    *options = *session->options;
    options->targets.per_thread = options->selection.events_only = false;
    WS_TRY(ws_unmodelled_events(catalog, session->arena, &options->events));
    options->sampling = ws_runahead_use_sampling(&session->runahead, catalog, session->sampling);
    session->options = options;
    session->runs_ahead = true;
    session->machine.types.count = 0;
    session->machine.shared_pmu = false;
    session->plan = (struct ws_plan){.passes = 1};
    WS_TRY(begin_measurement(session));
    WS_TRY(check_access(session));
    if (per_thread)
        add_refused_group(session, "task-clock");
    else
        WS_TRY(plan(session, catalog));
    measurement->run.no_counters = no_counters;
    return ws_runahead_adopt(&session->runahead, &session->targets, session->perf_denied);
}

/* Plans the counting, with run-ahead beside it if that is asked for or stands in for counters. */
static struct ws_error *choose_source(struct session *session, struct ws_catalog *catalog)
{
    const struct ws_stat_options *options = session->options;
    struct ws_measurement *measurement = session->measurement;
    if (options->source == WS_CHOOSE_RUNAHEAD) {
        WS_TRY(ws_prepare_to_run_ahead(options, catalog, &session->targets, &session->runahead));
        return plan_runahead(session, catalog);
    }
    if (options->source == WS_CHOOSE_TIMER)
        session->machine.types.count = 0;
    ws_reserve_pmu(&session->machine);
    WS_TRY(check_access(session));
    WS_TRY(check_selection(session, catalog));
    WS_TRY(plan(session, catalog));
    if (measurement->run.source == WS_SOURCE_PMU)
        ws_pmu_windows_prepare(&session->pmu_windows, catalog, &session->targets, &session->plan,
                               options);
    if (!measurement->run.no_counters)
        return NULL;
    if (options->source == WS_CHOOSE_TIMER && !session->perf_denied)
        measurement->run.no_counters = "--source timer leaves them alone";
    bool runs_ahead = false;
    WS_TRY(
        ws_choose_fallback(options, catalog, &session->targets, &session->runahead, &runs_ahead));
    if (runs_ahead)
        return plan_runahead(session, catalog);
    /* wait4() knows nothing of tasks that are not our children. */
    if (session->perf_denied && !ws_targets_are_command(&options->targets))
        return ws_access_error(session->machine.kernel, WS_NEED_OWN_TASKS, session->perf_denied);
    return NULL;
}

static struct ws_error *discover_machine(struct session *session, struct ws_kernel *kernel,
                                         struct ws_catalog *catalog)
{
    const struct ws_stat_options *options = session->options;
    /* For a model, --cpu names the core to model, and not this machine. */
    const char *cpu = ws_asks_for_model(options) ? NULL : options->cpu;
    if (cpu && !ws_strcaseeq(ws_cpu_with_core(catalog, cpu), cpu))
        return ws_error_input("%s is a core of several CPUs; add --source simulate or runahead, or "
                              "name one such as %s",
                              cpu, ws_cpu_with_core(catalog, cpu));
    return ws_machine_discover(kernel, catalog, session->arena, cpu, &session->machine);
}

static struct ws_error *conclude_session(struct session *session, int status)
{
    const struct ws_stat_options *options = session->options;
    struct ws_measurement *measurement = session->measurement;
    if (session->runs_ahead) {
        WS_TRY(ws_runahead_finish(&session->runahead));
        return conclude_wall_time(session, session->runahead.profile);
    }
    ws_drill_finish(&session->plan, measurement);
    WS_TRY(ws_pmu_windows_finish(&session->pmu_windows));
    if (options->targets.per_thread && ws_targets_are_command(&options->targets) && status &&
        !session->perf_denied)
        WS_PUSH(session->arena, measurement->warnings,
                "--per-thread follows the command with ptrace, under which debuggers, "
                "LeakSanitizer and setuid programs fail. For those, attach with -p.");
    if (session->perf_denied)
        measurement->counts.scopes.count = 0;
    return conclude_wall_time(session, session->sampling ? session->sampling->profile : NULL);
}

struct ws_error *ws_stat(struct ws_kernel *kernel, struct ws_catalog *catalog,
                         struct ws_arena *arena, const struct ws_stat_options *asked,
                         struct ws_measurement *measurement, int *status)
{
    struct ws_stat_options possible = *asked;
    possible.sampling = ws_stat_can_sample(asked) ? asked->sampling : NULL;
    const struct ws_stat_options *options = &possible;
    WS_CLEANUP(session_deinit)
    struct session session = {.arena = arena,
                              .options = options,
                              .measurement = measurement,
                              .sampling = asked->sampling};
    session.drill = (struct ws_drill){.catalog = catalog, .arena = arena};
    session.multiplexer = (struct ws_multiplexer){
        .arena = arena, .interval_ns = options->interval_ns, .repeated = options->repeats > 1};
    *status = 0;
    WS_TRY(discover_machine(&session, kernel, catalog));
    WS_TRY(begin_measurement(&session));
    if (options->source == WS_CHOOSE_SIMULATOR) {
        WS_TRY(ws_prepare_to_simulate(options, arena, &session.machine));
        return ws_simulate(options->simulated, &session.targets, options->command, status);
    }
    WS_TRY(choose_source(&session, catalog));
    if (options->repeats > 1 || session.plan.passes > 1)
        measurement->counts.slicing = WS_SLICES_RUNS;
    else if (options->interval_ns && options->keep_intervals && !has_only_usage(&session))
        measurement->counts.slicing = WS_SLICES_INTERVALS;
    struct ws_error *error = run_repeats(&session, status);
    ws_run_sampling_finish(session.options->sampling, !error && !session.runs_ahead);
    WS_TRY(error);
    return conclude_session(&session, *status);
}
