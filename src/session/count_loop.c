#include "session/count_loop.h"

#include "base/clock.h"
#include "session/pmu_windows.h"
#include "session/run_sampling.h"
#include "session/runahead.h"
#include "source/pmu/hotplug.h"
#include "source/regions/region_read.h"
#include "source/states/state_sampler.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define NEVER UINT64_MAX

/* A few multiplexing intervals. Slices double in length whenever there are too many. */
#define FIRST_SLICE (8 * WS_MILLISECOND)
enum {
    MAX_SLICES = 128,
    /* A slice lasts at least this many times as long as its reading takes. */
    SLICE_PER_READING_TIME = 50
};

#define FIRST_PROGRESS (3 * WS_SECOND)
#define MAX_PROGRESS_GAP (120 * WS_SECOND)

/* Intel's slot fractions lose precision unless they are read this often. */
#define MAX_READ_GAP WS_SECOND
/* Long enough for several full rotations of the groups. Later steps are longer, to cost less. */
#define MIN_DRILL_STEP (40 * WS_MILLISECOND)
enum {
    DRILL_STEPS_PER_RUN = 32
};

struct loop {
    struct ws_run *run;
    const struct ws_stat_options *options;
    struct ws_kernel *kernel;
    struct ws_measurement *measurement;
    struct ws_counters counters;
    struct ws_hotplug hotplug;
    /* Shared with libwhystall's markers in the command. */
    struct ws_region_shm shm;

    /* Counting has started, though it may since have been paused. */
    bool counting;
    /* When --control disabled counting, or 0. Elapsed time does not advance during a pause. */
    uint64_t paused_at;
    uint64_t start;
    uint64_t last_read;
    uint64_t slice_length;
    uint64_t slice_end;
    uint64_t drill_step_end;
    /* Since the start. */
    uint64_t next_progress;
};

static void warn_of_states(struct loop *loop, struct ws_error *error)
{
    if (error)
        ws_strings_addf(loop->counters.arena, &loop->measurement->warnings,
                        "The threads' states are incomplete: %s.", error->message);
    ws_error_destroy(error);
}

static void stop_states(struct loop *loop)
{
    if (loop->run->states)
        warn_of_states(loop, ws_state_sampler_stop(loop->run->states));
}

static void stop_watchers(struct loop *loop)
{
    stop_states(loop);
    ws_runahead_stop(loop->run->runahead);
    ws_pmu_windows_stop(loop->run->pmu_windows);
}

static void suspend_watchers(struct loop *loop, bool suspend)
{
    ws_runahead_suspend(loop->run->runahead, suspend);
    ws_pmu_windows_suspend(loop->run->pmu_windows, suspend);
    if (loop->run->states)
        ws_state_sampler_suspend(loop->run->states, suspend);
}

static void loop_deinit(struct loop *loop)
{
    stop_watchers(loop);
    ws_hotplug_deinit(&loop->hotplug);
    ws_counters_deinit(&loop->counters);
    if (loop->shm.header)
        unsetenv(WS_REGIONS_VARIABLE);
    ws_region_shm_close(&loop->shm);
}

/* Most commands have no markers, so a system without shared memory gets no warning. */
static void offer_shm(struct ws_region_shm *shm, const struct ws_run *run)
{
    const struct ws_targets *targets = run->targets;
    ws_region_shm_plan(shm, targets->arena, targets->machine, run->plan, targets->measurement);
    shm->config.pass = run->pass;
    if (run->options->cpu)
        snprintf(shm->config.cpu, sizeof(shm->config.cpu), "%s", run->options->cpu);
    if (ws_region_shm_create(shm) == 0)
        setenv(WS_REGIONS_VARIABLE, ws_format(targets->arena, "%016" PRIx64, shm->key), 1);
}

static size_t current_slice(const struct loop *loop)
{
    return loop->run->slice < 0 ? loop->measurement->counts.slice_ends.count
                                : (size_t)loop->run->slice;
}

static struct ws_error *open_targets(struct loop *loop, size_t first, enum ws_start start)
{
    const struct ws_targets *targets = loop->run->targets;
    for (size_t i = first; i < targets->list.count; i++)
        WS_TRY(ws_counters_open(&loop->counters, &targets->list.at[i], start));
    return NULL;
}

static struct ws_error *open_uncore(struct loop *loop)
{
    struct ws_targets *targets = loop->run->targets;
    ws_ints cpus = {0};
    WS_EACH (group, loop->run->plan->groups) {
        WS_EACH (cpu, group->uncore_cpus) {
            if (ws_ints_contain(&cpus, *cpu))
                continue;
            WS_PUSH(targets->arena, cpus, *cpu);
            struct ws_target target = ws_targets_uncore(targets, *cpu);
            WS_TRY(ws_counters_open(&loop->counters, &target, WS_START_ON_ENABLE));
        }
    }
    return NULL;
}

/* Counters that are opened during the run start at once, and a failure is only a warning. */
static void finish_late_open(struct loop *loop, const char *failure, struct ws_error *error)
{
    struct ws_arena *arena = loop->counters.arena;
    if (error)
        ws_strings_add(arena, &loop->measurement->warnings,
                       ws_format(arena, "%s: %s.", failure, error->message));
    ws_error_destroy(error);
    if (loop->counting && !loop->paused_at)
        ws_counters_enable(&loop->counters);
}

static void handle_hotplug(struct loop *loop)
{
    ws_hotplug_check(&loop->hotplug);
    WS_EACH (cpu, loop->hotplug.changed)
        finish_late_open(loop,
                         ws_format(loop->counters.arena, "CPU %d was not counted again", *cpu),
                         ws_counters_reopen_cpu(&loop->counters, *cpu, current_slice(loop)));
}

static void start_counting(struct loop *loop, uint64_t now)
{
    ws_counters_enable(&loop->counters);
    ws_run_sampling_start(loop->options->sampling);
    suspend_watchers(loop, false);
    loop->counting = true;
    loop->start = loop->last_read = now;
    loop->slice_length = loop->options->interval_ns ? loop->options->interval_ns : FIRST_SLICE;
    loop->drill_step_end = loop->run->drill ? now + MIN_DRILL_STEP : NEVER;
    bool sliced = loop->options->interval_ns || loop->measurement->run.source == WS_SOURCE_PMU;
    loop->slice_end = loop->run->slice < 0 && sliced ? now + loop->slice_length : NEVER;
}

static struct ws_error *begin(struct loop *loop)
{
    struct ws_kernel *kernel = loop->kernel;
    const struct ws_stat_options *options = loop->options;
    struct ws_launch *launch = &loop->run->launch;
    *launch = (struct ws_launch){.command = options->command, .targets = loop->run->targets};
    const struct ws_target_options *named = &options->targets;
    const bool of_command = options->command && ws_targets_are_command(named);
    const bool traces_threads = of_command && named->per_thread && loop->run->plan->groups.count;
    WS_TRY(ws_runahead_open(loop->run->runahead));
    WS_TRY(ws_multiplexer_begin(loop->run->multiplexer, &loop->counters));
    if (of_command)
        offer_shm(&loop->shm, loop->run);
    WS_TRY(ws_launch_spawn(launch, traces_threads));
    if (of_command) {
        loop->run->targets->list.count = 0;
        ws_targets_add_task(loop->run->targets, launch->pid, !traces_threads);
    } else if (launch->pid && named->per_thread && !named->processes.count &&
               !named->threads.count) {
        ws_targets_add_task(loop->run->targets, launch->pid, true);
    }
    const bool on_exec = of_command && !options->delay_ns;
    struct ws_error *error = open_targets(loop, 0, on_exec ? WS_START_ON_EXEC : WS_START_ON_ENABLE);
    if (!error)
        error = open_uncore(loop);
    if (error) {
        ws_launch_abandon(launch);
        return error;
    }
    ws_run_sampling_open(options->sampling, loop->run->plan, options->delay_ns > 0);
    ws_hotplug_begin(&loop->hotplug, loop->run->targets);
    loop->start =
        options->delay_ns == WS_UNTIL_ENABLED ? NEVER : kernel->now(kernel) + options->delay_ns;
    if (!options->delay_ns)
        start_counting(loop, loop->start);
    WS_TRY(ws_launch_release(launch));
    ws_runahead_start(loop->run->runahead, launch, &loop->shm, !loop->counting);
    ws_pmu_windows_start(loop->run->pmu_windows, launch, !loop->counting);
    const struct ws_thread_scope scope = ws_launch_scope(launch);
    if (loop->run->states)
        warn_of_states(loop, ws_state_sampler_start(loop->run->states, &scope, !loop->counting));
    return NULL;
}

static struct ws_error *end_slice(struct loop *loop, uint64_t now)
{
    struct ws_measurement *measurement = loop->measurement;
    const struct ws_stat_options *options = loop->options;
    measurement->run.elapsed = loop->run->seconds;
    if (!WS_APPEND(loop->counters.arena, measurement->counts.slice_ends, measurement->run.elapsed))
        return &ws_enomem;
    if (options->interval_ns && options->on_interval)
        WS_TRY(options->on_interval(options->context, measurement));
    if (measurement->counts.slice_ends.count >= MAX_SLICES &&
        measurement->counts.slicing == WS_SLICES_INTERNAL && !loop->run->launch.over) {
        ws_counts_coarsen(&measurement->counts);
        loop->slice_length *= options->interval_ns ? 1 : 2;
    }
    uint64_t reading_time = loop->kernel->now(loop->kernel) - now;
    if (options->interval_ns)
        loop->slice_end = now + options->interval_ns - (now - loop->start) % options->interval_ns;
    else
        loop->slice_end = now + ws_later(loop->slice_length, reading_time * SLICE_PER_READING_TIME);
    if (!loop->run->launch.over && !loop->run->runahead)
        ws_run_sampling_schedule(options->sampling);
    return NULL;
}

static struct ws_error *handle_deadlines(struct loop *loop)
{
    uint64_t now = loop->kernel->now(loop->kernel);
    if (!loop->counting && !loop->run->launch.over && now >= loop->start)
        start_counting(loop, now);
    if (!loop->counting || (loop->paused_at && !loop->run->launch.over))
        return NULL;
    if (loop->paused_at)
        now = loop->paused_at;
    bool slice_over = loop->run->launch.over || now >= loop->slice_end;
    bool drill_step_over = now >= loop->drill_step_end && !loop->run->launch.over;
    if (slice_over || drill_step_over || now >= loop->last_read + MAX_READ_GAP) {
        ws_counters_read(&loop->counters, current_slice(loop));
        handle_hotplug(loop);
        loop->last_read = now;
    }
    if (loop->run->launch.over)
        stop_watchers(loop);
    if (slice_over)
        WS_TRY(ws_runahead_read(loop->run->runahead, current_slice(loop)));
    loop->run->seconds = (double)(now - loop->start) / WS_SECOND;
    if (drill_step_over) {
        WS_TRY(ws_drill_step(loop->run->drill, &loop->counters, current_slice(loop)));
        uint64_t share = (now - loop->start) / DRILL_STEPS_PER_RUN;
        loop->drill_step_end = now + ws_later(MIN_DRILL_STEP, ws_sooner(share, WS_SECOND));
    }
    return slice_over && loop->run->slice < 0 ? end_slice(loop, now) : NULL;
}

static uint64_t next_deadline(const struct loop *loop)
{
    if (!loop->counting)
        return loop->start;
    if (loop->paused_at)
        return NEVER;
    return ws_sooner(ws_sooner(loop->slice_end, loop->drill_step_end),
                     loop->last_read + MAX_READ_GAP);
}

/* Returns when it is next due. */
static uint64_t report_progress(struct loop *loop)
{
    if (!loop->options->on_progress || !loop->counting || loop->paused_at)
        return NEVER;
    const uint64_t elapsed = loop->kernel->now(loop->kernel) - loop->start;
    if (elapsed >= ws_later(loop->next_progress, FIRST_PROGRESS)) {
        loop->options->on_progress(loop->options->context, (double)elapsed / WS_SECOND);
        loop->next_progress = elapsed + ws_sooner(2 * elapsed, MAX_PROGRESS_GAP);
    }
    return loop->start + ws_later(loop->next_progress, FIRST_PROGRESS);
}

/* Returns when the next time slice is due. */
static uint64_t multiplex(struct loop *loop)
{
    if (!loop->counting || loop->paused_at)
        return NEVER;
    struct ws_run_sampling *sampling = loop->options->sampling;
    const bool samples = sampling && sampling->active && !sampling->stopped;
    return ws_multiplexer_poll(loop->run->multiplexer, samples ? &sampling->scheduler : NULL,
                               loop->start);
}

/* Returns when the loop is next to wake. */
static uint64_t poll_sources(struct loop *loop)
{
    const uint64_t due = ws_sooner(ws_runahead_poll(loop->run->runahead),
                                   ws_run_sampling_poll(loop->options->sampling));
    const uint64_t progress = report_progress(loop);
    return ws_sooner(ws_sooner(due, progress), ws_sooner(multiplex(loop), next_deadline(loop)));
}

static void start_task(struct loop *loop, int task)
{
    struct ws_targets *targets = loop->run->targets;
    if (ws_counters_have_task(&loop->counters, task))
        return;
    size_t first = targets->list.count;
    ws_targets_add_task(targets, task, false);
    finish_late_open(loop, "Some threads were not counted",
                     open_targets(loop, first, WS_START_ON_ENABLE));
}

static void end_task(struct loop *loop, int task)
{
    struct ws_targets *targets = loop->run->targets;
    for (size_t i = targets->list.count; i-- > 0;) {
        if (targets->list.at[i].pid == task) {
            ws_targets_rename(targets, &targets->list.at[i]);
            break;
        }
    }
    ws_counters_finish_task(&loop->counters, task, current_slice(loop));
}

static void disable(struct loop *loop)
{
    if (!loop->counting)
        loop->start = NEVER;
    if (!loop->counting || loop->paused_at)
        return;
    ws_run_sampling_pause(loop->options->sampling, true);
    ws_counters_disable(&loop->counters);
    suspend_watchers(loop, true);
    loop->paused_at = loop->kernel->now(loop->kernel);
}

static void enable(struct loop *loop)
{
    const uint64_t now = loop->kernel->now(loop->kernel);
    if (!loop->counting)
        start_counting(loop, now);
    if (!loop->paused_at)
        return;
    uint64_t *times[] = {&loop->start, &loop->last_read, &loop->slice_end, &loop->drill_step_end};
    for (size_t i = 0; i < WS_LENGTH(times); i++)
        *times[i] += *times[i] == NEVER ? 0 : now - loop->paused_at;
    loop->paused_at = 0;
    ws_counters_enable(&loop->counters);
    ws_run_sampling_pause(loop->options->sampling, false);
    suspend_watchers(loop, false);
}

static void handle_control_commands(struct loop *loop)
{
    struct ws_control_command command;
    while (!loop->run->launch.over && ws_control_next(loop->options->control, &command)) {
        if (command.kind == WS_CONTROL_ENABLE && !command.argument)
            enable(loop);
        else if (command.kind == WS_CONTROL_DISABLE && !command.argument)
            disable(loop);
        else if (command.kind != WS_CONTROL_PING)
            ws_control_ignore(loop->counters.arena, &command,
                              "counting takes only enable and disable, for all events at once",
                              &loop->measurement->warnings);
        ws_control_acknowledge(loop->options->control);
    }
}

static void warn_of_gaps(struct loop *loop)
{
    const struct ws_stat_options *options = loop->options;
    struct ws_arena *arena = loop->counters.arena;
    struct ws_measurement *measurement = loop->measurement;
    const bool counted = loop->run->plan->groups.count > 0;
    ws_counters_warn_of_failed_reads(&loop->counters);
    ws_hotplug_warn(&loop->hotplug, counted, options->sampling && options->sampling->active,
                    &measurement->warnings);
    if (!loop->counting)
        ws_strings_add(
            arena, &measurement->warnings,
            loop->start == NEVER
                ? "Nothing was counted, since --control never said enable."
                : "The run ended before the delay did, so nothing was counted; shorten -D.");
    const bool throughout = !options->delay_ns && !options->control && !loop->hotplug.joined.count;
    const char *untracked =
        loop->counters.tracked_time >= 0 && throughout && !measurement->run.incomplete
            ? ws_launch_untracked_warning(&loop->run->launch, loop->counters.tracked_time)
            : NULL;
    if (!untracked)
        return;
    WS_PUSH(arena, measurement->warnings, untracked);
    measurement->run.partial_time = true;
    measurement->run.incomplete = "a run with a process that was not measured";
}

static void read_regions(struct loop *loop)
{
    const struct ws_run *run = loop->run;
    struct ws_region_reader reader = {.arena = run->targets->arena,
                                      .shm = &loop->shm,
                                      .measurement = loop->measurement,
                                      .slice = run->slice < 0 ? 0 : (size_t)run->slice,
                                      .merges_threads = run->slice >= 0};
    ws_region_shm_read(&reader);
    ws_runahead_read_regions(run->runahead, &reader);
}

struct ws_error *ws_count_loop(struct ws_run *run)
{
    const struct ws_targets *targets = run->targets;
    WS_CLEANUP(loop_deinit)
    struct loop loop = {
        .run = run,
        .options = run->options,
        .kernel = targets->machine->kernel,
        .measurement = targets->measurement,
        .shm.shared = true,
    };
    loop.counters = (struct ws_counters){.arena = targets->arena,
                                         .machine = targets->machine,
                                         .plan = run->plan,
                                         .measurement = targets->measurement,
                                         .pass = run->pass,
                                         .tracked_time = -1};
    WS_TRY(begin(&loop));
    /* If the output fails, the command still runs to its end. */
    struct ws_error *error = NULL;
    while (!run->launch.over && (!error || run->options->command)) {
        struct ws_wake wake = {0};
        const uint64_t deadline =
            error ? loop.kernel->now(loop.kernel) + WS_SECOND : poll_sources(&loop);
        struct ws_error *failure = ws_launch_wait(&run->launch, deadline, &wake);
        if (failure) {
            ws_error_destroy(error);
            return failure;
        }
        if (wake.kind == WS_WAKE_TASK_START)
            start_task(&loop, wake.task);
        else if (wake.kind == WS_WAKE_TASK_END)
            end_task(&loop, wake.task);
        else if (wake.kind == WS_WAKE_DATA)
            ws_run_sampling_drain(run->options->sampling);
        if (!error)
            error = handle_deadlines(&loop);
        handle_control_commands(&loop);
    }
    WS_TRY(error);
    ws_runahead_stop(run->runahead);
    warn_of_gaps(&loop);
    const struct ws_usage *usage = &run->launch.usage;
    if (run->options->sampling && ws_targets_are_command(targets->options) &&
        usage->user_seconds > 0)
        run->options->sampling->user_share =
            usage->user_seconds / (usage->user_seconds + usage->system_seconds);
    /* A repeat that was cut short is left out of the means. */
    if (loop.shm.header && (run->slice <= 0 || !run->launch.signal))
        read_regions(&loop);
    return NULL;
}
