#include "source/pmu/planner.h"

#include "base/text.h"
#include "source/pmu/grouping.h"
#include "source/pmu/probe.h"

enum {
    TRIAL_ITERATIONS = 1000
};

typedef WS_VEC(struct ws_planned_group) planned_groups;

struct planner {
    struct ws_arena *arena;
    const struct ws_machine *machine;
    const struct ws_plan_options *options;
    struct ws_measurement *measurement;
    const struct ws_run_info *run;
    struct ws_plan *plan;

    /* Each core type is planned in a copy, which sets the rest. */
    int type;
    struct ws_probe probe;
    struct ws_grouping grouping;
    planned_groups level_1;
    planned_groups others;
    struct ws_expander expander;
    bool exclusive;
    int time_slices;
};

static void add_group(struct planner *planner, struct ws_planned_group group)
{
    WS_PUSH(planner->arena, planner->plan->groups, group);
    if (group.pass >= planner->plan->passes)
        planner->plan->passes = group.pass + 1;
}

static struct ws_planned_group group_of_one(struct planner *planner, int type,
                                            struct ws_planned_event event)
{
    struct ws_planned_group group = {.type = type};
    WS_PUSH(planner->arena, group.events, event);
    return group;
}

static struct ws_planned_event finish_software_event(struct planner *planner,
                                                     struct ws_planned_event event,
                                                     bool has_privilege_modifier)
{
    uint64_t config = event.config[0];
    if (config == PERF_COUNT_SW_TASK_CLOCK || config == PERF_COUNT_SW_CPU_CLOCK)
        event.unit = "ns";
    /* These happen in the kernel, so in user mode they would read a false 0. */
    bool in_kernel =
        config == PERF_COUNT_SW_CONTEXT_SWITCHES || config == PERF_COUNT_SW_CPU_MIGRATIONS;
    if (in_kernel && planner->options->kernel_denied)
        event.state = WS_EVENT_DENIED;
    else if (in_kernel && !has_privilege_modifier)
        event.privilege = WS_PRIVILEGE_ALL;
    return event;
}

static struct ws_planned_group software_group(struct planner *planner, uint64_t config)
{
    struct ws_planned_event event = {
        .name = ws_generic_event_name(
            (struct ws_event_code){.type = PERF_TYPE_SOFTWARE, .config = config}),
        .type = PERF_TYPE_SOFTWARE,
        .config = {config},
        .privilege = planner->run->privilege,
    };
    return group_of_one(planner, WS_NO_TYPE, finish_software_event(planner, event, false));
}

static struct ws_planned_group task_clock_group(struct planner *planner)
{
    struct ws_planned_group residency = software_group(planner, PERF_COUNT_SW_TASK_CLOCK);
    residency.role = WS_GROUP_RESIDENCY;
    return residency;
}

static struct ws_error *plan_shared_events(struct planner *planner)
{
    if (planner->options->tasks_by_cpu)
        add_group(planner, task_clock_group(planner));
    const uint64_t defaults[] = {
        planner->run->target == WS_TARGET_CPUS ? PERF_COUNT_SW_CPU_CLOCK : PERF_COUNT_SW_TASK_CLOCK,
        PERF_COUNT_SW_CONTEXT_SWITCHES,
        PERF_COUNT_SW_CPU_MIGRATIONS,
        PERF_COUNT_SW_PAGE_FAULTS,
    };
    for (size_t i = 0; i < WS_LENGTH(defaults) && !planner->run->selection.events_only; i++)
        add_group(planner, software_group(planner, defaults[i]));
    WS_EACH (request, *planner->options->requests) {
        if (request->event)
            continue;
        if (request->uncore_cpus.count && !planner->options->whole_cpus)
            return ws_error_input("%s counts a whole chip, not a task or a cgroup; use -a",
                                  request->planned.name);
        struct ws_planned_event event = request->planned;
        if (event.type == PERF_TYPE_SOFTWARE)
            event = finish_software_event(planner, event,
                                          request->spelling.privilege != WS_PRIVILEGE_ALL);
        struct ws_planned_group group = group_of_one(planner, WS_NO_TYPE, event);
        group.uncore_cpus = request->uncore_cpus;
        add_group(planner, group);
    }
    if (ws_selection_wants_memory(&planner->run->selection))
        WS_TRY(ws_plan_memory_controllers(planner->arena, planner->machine, planner->plan,
                                          &planner->measurement->warnings));
    return NULL;
}

static struct ws_planned_group plan_set(struct planner *planner, const ws_event_set *events,
                                        enum ws_privilege privilege)
{
    static const char *const generic_names[] = {"cycles", "instructions"};
    struct ws_planned_group group = {.type = planner->type};
    WS_EACH (event, *events) {
        struct ws_planned_event planned =
            ws_plan_core_event(planner->machine, planner->type, *event, privilege);
        planned.exclusive = planner->exclusive && event == events->at;
        for (size_t i = 0; i < WS_LENGTH(generic_names); i++) {
            if (ws_strings_find_nocase(&(*event)->aliases, generic_names[i]) >= 0)
                planned.name = generic_names[i];
        }
        WS_PUSH(planner->arena, group.events, planned);
        WS_PUSH(planner->arena, group.core_events, *event);
    }
    return group;
}

static void report_unavailable(struct planner *planner, const char *name, enum ws_event_state state)
{
    WS_EACH (group, planner->plan->groups) {
        if (group->type == planner->type && group->events.count &&
            ws_strcaseeq(group->events.at->name, name) && group->events.at->state == state)
            return;
    }
    add_group(planner, group_of_one(planner, planner->type,
                                    (struct ws_planned_event){.name = name, .state = state}));
}

/* Notes each event that fails, so that analysis can say why it used a weaker formula. */
static enum ws_event_state try_event(void *context, const struct ws_event *event)
{
    struct planner *planner = context;
    enum ws_event_state state = ws_probe_event(&planner->probe, event);
    if (state != WS_EVENT_COUNTED && state != WS_EVENT_UNDEFINED)
        report_unavailable(planner, event->name, state);
    return state;
}

static void plan_metrics(struct planner *planner)
{
    struct ws_grouping grouping = planner->grouping;
    planner->expander = (struct ws_expander){
        .arena = planner->arena,
        .core = grouping.core,
        .facts = ws_facts_of(planner->run, &planner->measurement->types.at[planner->type]),
        .oracle = try_event,
        .context = planner,
    };
    planner->expander.facts.seconds = 1;
    size_t level_1 =
        ws_grouping_add_selection(&grouping, &planner->expander, &planner->run->selection);
    for (size_t i = 0; i < grouping.groups.count; i++) {
        planned_groups *list = i < level_1 ? &planner->level_1 : &planner->others;
        struct ws_planned_group group =
            plan_set(planner, &grouping.groups.at[i], planner->run->privilege);
        group.level_1 = i < level_1;
        WS_PUSH(planner->arena, *list, group);
    }
}

/* Requests that may share groups: the same privilege and braces, and no event twice. */
struct batch {
    ws_event_set events;
    ws_strings names;
    const struct ws_request *first;
};

static void plan_batch(struct planner *planner, const struct batch *batch)
{
    struct ws_arena *arena = planner->arena;
    struct ws_grouping grouping = planner->grouping;
    if (ws_grouping_add_set(&grouping, &batch->events) < 0) {
        if (batch->first->braces)
            ws_strings_addf(arena, &planner->measurement->warnings,
                            "{%s} does not fit the free counters, so it was split.",
                            ws_strings_join(arena, &batch->names, ",", ","));
        for (size_t i = 0; i < batch->events.count && i < batch->names.count; i++) {
            if (ws_grouping_add_set(&grouping,
                                    &(ws_event_set){.at = &batch->events.at[i], .count = 1}) < 0)
                report_unavailable(planner, batch->names.at[i], WS_EVENT_NOT_SCHEDULED);
        }
    }
    WS_EACH (events, grouping.groups) {
        struct ws_planned_group group = plan_set(planner, events, batch->first->planned.privilege);
        for (size_t i = 0; i < group.events.count; i++) {
            int asked = ws_event_set_find(&batch->events, events->at[i]);
            if (asked >= 0 && (size_t)asked < batch->names.count)
                group.events.at[i].name = batch->names.at[asked];
        }
        WS_PUSH(arena, planner->others, group);
    }
}

static void plan_requests(struct planner *planner)
{
    struct ws_arena *arena = planner->arena;
    WS_VEC(struct batch) batches = {0};
    WS_EACH (request, *planner->options->requests) {
        if (request->type != planner->type)
            continue;
        enum ws_event_state state = ws_probe_event(&planner->probe, request->event);
        if (request->planned.privilege != WS_PRIVILEGE_USER && planner->options->kernel_denied)
            state = WS_EVENT_DENIED;
        if (state != WS_EVENT_COUNTED) {
            report_unavailable(planner, request->planned.name,
                               state == WS_EVENT_UNDEFINED ? WS_EVENT_UNSUPPORTED : state);
            continue;
        }
        struct batch *batch = NULL;
        WS_EACH (open, batches) {
            if (!batch && open->first->braces == request->braces &&
                open->first->planned.privilege == request->planned.privilege &&
                ws_event_set_find(&open->events, request->event) < 0)
                batch = open;
        }
        if (!batch)
            batch = WS_APPEND(arena, batches, (struct batch){.first = request});
        if (batch) {
            WS_PUSH(arena, batch->events, request->event);
            WS_PUSH(arena, batch->names, request->planned.name);
        }
    }
    WS_EACH (batch, batches)
        plan_batch(planner, batch);
}

/* Whether a group can have its counters together with all that may be on in a time slice. */
static bool fits_time_slice(struct planner *planner, const struct ws_planned_group *group,
                            int time_slice)
{
    ws_event_set events = {0};
    WS_EACH (other, planner->plan->groups) {
        if (other->type == planner->type && other->time_slice == time_slice &&
            (!other->drill_node || other->drill_node == group->drill_node))
            WS_EXTEND(planner->arena, events, other->core_events);
    }
    if (!events.count || ws_probe_overcommitted(&planner->probe))
        return false;
    WS_EXTEND(planner->arena, events, group->core_events);
    struct ws_group_read read;
    return ws_grouping_meets_constraints(&planner->grouping, &events) &&
           ws_probe_count(&planner->probe, &events, WS_LOOP_COUNTED, TRIAL_ITERATIONS, &read) ==
               WS_EVENT_COUNTED;
}

static void add_to_time_slice(struct planner *planner, struct ws_planned_group group)
{
    group.time_slice = 1;
    while (group.time_slice <= planner->time_slices &&
           !fits_time_slice(planner, &group, group.time_slice))
        group.time_slice++;
    planner->time_slices += group.time_slice > planner->time_slices;
    add_group(planner, group);
}

static void schedule_time_slices(struct planner *planner, const planned_groups *groups,
                                 const char *drill_node)
{
    WS_EACH (group, *groups) {
        group->drill_node = drill_node;
        add_to_time_slice(planner, *group);
    }
}

static void schedule(struct planner *planner, const planned_groups *others, const char *drill_node)
{
    if (planner->plan->time_sliced) {
        if (!drill_node)
            schedule_time_slices(planner, &planner->level_1, NULL);
        schedule_time_slices(planner, others, drill_node);
        return;
    }
    bool in_passes = planner->options->no_multiplex;
    size_t level_1 = planner->level_1.count;
    ws_ints order = ws_grouping_rotation_order(planner->arena, level_1, others->count, !in_passes);
    /* A --drill set reuses the first copy of level 1, unless other groups already depend on it. */
    bool needs_first_round = !drill_node || planner->others.count;
    for (size_t slot = needs_first_round ? 0 : level_1; slot < order.count; slot++) {
        size_t position = (size_t)order.at[slot];
        struct ws_planned_group group =
            position < level_1 ? planner->level_1.at[position] : others->at[position - level_1];
        group.pass = in_passes ? (int)slot : 0;
        group.drill_node = drill_node;
        add_group(planner, group);
    }
}

/* The kernel gives each group equal time, so level 1 is repeated to offset the samplers' groups. */
static void repeat_level_1_for_samplers(struct planner *planner)
{
    const size_t level_1 = planner->level_1.count;
    size_t level_1_groups = 0;
    WS_EACH (group, planner->plan->groups)
        level_1_groups += group->type == planner->type && group->level_1;
    const size_t others =
        !planner->others.count && planner->run->selection.drill ? level_1 : planner->others.count;
    for (; level_1 && level_1_groups < others + WS_MAX_SAMPLER_GROUPS; level_1_groups += level_1) {
        WS_EACH (group, planner->level_1)
            add_group(planner, *group);
    }
}

/* All --drill groups open before the command starts, since threads inherit only open events. */
static void plan_drill_groups(struct planner *planner)
{
    const struct ws_core *core = planner->grouping.core;
    WS_EACH (parent, core->definitions) {
        if ((*parent)->kind != WS_NODE || !(*parent)->parent ||
            !ws_expand(&planner->expander, *parent)->expression)
            continue;
        struct ws_grouping grouping = planner->grouping;
        WS_EACH (child, core->definitions) {
            if (ws_strcaseeq((*child)->parent, (*parent)->name))
                ws_grouping_add_definition(&grouping, &planner->expander, *child);
        }
        planned_groups groups = {0};
        WS_EACH (events, grouping.groups)
            WS_PUSH(planner->arena, groups, plan_set(planner, events, planner->run->privilege));
        if (groups.count)
            schedule(planner, &groups, (*parent)->name);
    }
}

static void plan_residency(struct planner *planner)
{
    const struct ws_event *event = ws_core_event(planner->grouping.core, "instructions");
    if (planner->machine->types.count < 2 || planner->run->target != WS_TARGET_TASKS ||
        planner->options->tasks_by_cpu || !event)
        return;
    struct ws_planned_group group =
        plan_set(planner, &(ws_event_set){.at = &event, .count = 1}, WS_PRIVILEGE_USER);
    group.role = WS_GROUP_RESIDENCY;
    add_group(planner, group);
    ws_probe_reserve(&planner->probe, event);
    planner->grouping.fixed_taken |= event->fixed;
}

/*
 * Multiplexed groups are scaled to the time of an earlier one that is always on. Before Linux
 * 6.2, software events have a clock of their own, which loses time at each context switch. A
 * hardware member puts the group on the hardware's clock, and takes no counter while it is
 * disabled.
 */
static void plan_clock(struct planner *planner)
{
    const struct ws_event *cycles = planner->grouping.clock;
    WS_EACH (group, planner->plan->groups) {
        if (group->role == WS_GROUP_RESIDENCY &&
            (group->type == WS_NO_TYPE || group->type == planner->type))
            return;
    }
    struct ws_planned_group group = task_clock_group(planner);
    if (cycles && ws_probe_event(&planner->probe, cycles) == WS_EVENT_COUNTED) {
        group.type = planner->type;
        WS_PUSH(planner->arena, group.events,
                ws_plan_core_event(planner->machine, planner->type, cycles, WS_PRIVILEGE_USER));
    }
    add_group(planner, group);
}

static bool may_multiplex(const struct planner *planner)
{
    const size_t groups = planner->level_1.count + planner->others.count;
    const bool shares = planner->options->sampling || planner->run->selection.drill;
    return planner->plan->time_sliced && groups + shares > 1;
}

/* Returns the state of the cycle counter, which tells whether the PMU works at all. */
static enum ws_event_state plan_type(struct planner *planner)
{
    ws_probe_init(&planner->probe, planner->arena, planner->machine, planner->type);
    planner->grouping = ws_probe_grouping(&planner->probe);
    enum ws_event_state cycles = planner->grouping.clock
                                     ? ws_probe_event(&planner->probe, planner->grouping.clock)
                                     : WS_EVENT_COUNTED;
    if (cycles == WS_EVENT_COUNTED)
        plan_residency(planner);
    ws_probe_hold_pinned(&planner->probe, planner->options->sampling);
    if (planner->grouping.clock && planner->run->target == WS_TARGET_TASKS)
        ws_probe_for_tasks(&planner->probe, planner->grouping.clock);
    const bool overcommitted = ws_probe_overcommitted(&planner->probe);
    planner->exclusive = overcommitted && ws_probe_exclusive(&planner->probe);
    if (overcommitted && !planner->exclusive)
        ws_strings_add(planner->arena, &planner->measurement->warnings,
                       "The host backs fewer counters than this guest is shown, and this kernel "
                       "cannot keep to them, so counts may be too low. Set kernel.nmi_watchdog=0 "
                       "here or on the host.");
    if (!planner->run->selection.events_only)
        plan_metrics(planner);
    plan_requests(planner);
    if (may_multiplex(planner))
        plan_clock(planner);
    schedule(planner, &planner->others, NULL);
    if (planner->options->sampling && !planner->plan->time_sliced)
        repeat_level_1_for_samplers(planner);
    if (planner->run->selection.drill)
        plan_drill_groups(planner);
    ws_probe_deinit(&planner->probe);
    return cycles;
}

static const char *broken_pmu_cause(enum ws_event_state cycles)
{
    if (cycles == WS_EVENT_DEAD)
        return "the counters are dead: they open, but read 0 on a busy loop";
    if (cycles == WS_EVENT_NOT_SCHEDULED)
        return "other users hold every counter";
    return cycles == WS_EVENT_DENIED ? "a security policy denies them"
                                     : "the PMU refuses even to count cycles";
}

static void plan_hardware(struct planner *planner)
{
    const struct ws_machine *machine = planner->machine;
    struct ws_measurement *measurement = planner->measurement;
    bool wanted = !measurement->run.selection.events_only;
    WS_EACH (request, *planner->options->requests)
        wanted |= request->event || request->planned.state != WS_EVENT_COUNTED;
    if (!wanted)
        return;
    WS_EACH (type, machine->types)
        WS_PUSH(planner->arena, measurement->types, type->description);
    enum ws_event_state cycles = WS_EVENT_COUNTED;
    for (size_t type = 0; type < measurement->types.count; type++) {
        struct planner copy = *planner;
        copy.type = (int)type;
        cycles = plan_type(&copy);
    }
    WS_EACH (group, planner->plan->groups) {
        if (group->type != WS_NO_TYPE && group->role == WS_GROUP_COUNTS && group->events.count &&
            group->events.at->state == WS_EVENT_COUNTED)
            measurement->run.source = WS_SOURCE_PMU;
    }
    if (!machine->types.count)
        measurement->run.no_counters = ws_machine_no_pmu_cause(machine);
    else if (measurement->run.source != WS_SOURCE_PMU && cycles != WS_EVENT_COUNTED)
        measurement->run.no_counters = broken_pmu_cause(cycles);
    planner->plan->pmu_is_dead =
        measurement->run.no_counters && (cycles == WS_EVENT_DEAD || cycles == WS_EVENT_UNSUPPORTED);
}

struct ws_error *ws_plan_measurement(struct ws_arena *arena, const struct ws_machine *machine,
                                     const struct ws_plan_options *options,
                                     struct ws_measurement *measurement, struct ws_plan *plan)
{
    *plan = (struct ws_plan){.passes = 1,
                             .time_sliced = options->time_sliced && !options->no_multiplex};
    struct planner planner = {.arena = arena,
                              .machine = machine,
                              .options = options,
                              .measurement = measurement,
                              .run = &measurement->run,
                              .plan = plan};
    WS_TRY(plan_shared_events(&planner));
    plan_hardware(&planner);
    ws_plan_add_groups(arena, plan, &measurement->counts);
    measurement->run.passes = plan->passes;
    measurement->run.random_multiplexing =
        plan->time_sliced && measurement->run.source == WS_SOURCE_PMU;
    return ws_arena_error(arena);
}
