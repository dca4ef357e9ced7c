#include "source/pmu/counters.h"

#include "base/text.h"
#include "kernel/access.h"
#include "source/pmu/hotplug.h"

#include <errno.h>
#include <math.h>

enum {
    OPEN_ATTEMPTS = 3,
    READ_ATTEMPTS = 100
};

struct open_group {
    size_t position;
    const struct ws_planned_group *planned;
    ws_ints events;
    /* The last read: enabled, running, then the counts. */
    uint64_t *last;
    bool stale;
    bool enabled;
    /* It is disabled and has been read since, so it need not be read again. */
    bool read_after_disable;
};

struct ws_open_target {
    struct ws_target target;
    bool waiting;
    WS_VEC(struct open_group) groups;
};

static bool applies(const struct ws_counters *counters, const struct ws_planned_group *group,
                    const struct ws_target *target)
{
    if (group->events.at->state != WS_EVENT_COUNTED ||
        (group->role == WS_GROUP_COUNTS && group->pass != counters->pass))
        return false;
    if (group->uncore_cpus.count || target->uncore)
        return target->uncore && ws_ints_contain(&group->uncore_cpus, target->cpu);
    return group->type == WS_NO_TYPE || target->cpu < 0 ||
           ws_ints_contain(&counters->machine->types.at[group->type].cpus, target->cpu);
}

static struct ws_selected_groups selected_for(const struct ws_counters *counters, int type)
{
    return (size_t)type < counters->selected.count ? counters->selected.at[type]
                                                   : (struct ws_selected_groups){0};
}

bool ws_counters_want(const struct ws_counters *counters, const struct ws_planned_group *group)
{
    return !group->drill_node ||
           ws_strcaseeq(selected_for(counters, group->type).drill_node, group->drill_node);
}

static bool is_selected(const struct ws_counters *counters, const struct ws_planned_group *group)
{
    return (!group->time_slice ||
            group->time_slice == selected_for(counters, group->type).time_slice) &&
           ws_counters_want(counters, group);
}

/* Returns 0, or the errno with nothing left open. */
static int open_group(struct ws_counters *counters, const struct ws_target *target,
                      enum ws_start start, struct open_group *group)
{
    const struct ws_planned_group *planned = group->planned;
    group->enabled = start == WS_START_ON_EXEC && is_selected(counters, planned);
    WS_EACH (event, planned->events) {
        struct perf_event_attr attr = ws_plan_attr(event);
        bool leads = event == planned->events.at;
        /*
         * Siblings are opened enabled, or the kernel leaves them out when it checks the group. One
         * in a residency group is there only to choose the clock.
         */
        attr.disabled = leads || planned->role == WS_GROUP_RESIDENCY;
        attr.enable_on_exec = leads && group->enabled;
        attr.pinned = leads && planned->role == WS_GROUP_RESIDENCY && planned->type != WS_NO_TYPE;
        attr.inherit = target->inherit;
        const int errnum =
            ws_open_member(counters->machine->kernel, &group->events, &attr, target->pid,
                           target->cpu, target->cgroup ? PERF_FLAG_PID_CGROUP : 0);
        if (errnum)
            return errnum;
    }
    return 0;
}

static struct ws_error *explain_failure(struct ws_counters *counters,
                                        const struct ws_target *target, size_t position, int errnum)
{
    const struct ws_planned_group *planned = &counters->plan->groups.at[position];
    if (errnum == EMFILE || errnum == ENFILE)
        return ws_error_input("ran out of file descriptors for the counters; raise `ulimit -Hn`, "
                              "or measure fewer tasks, CPUs or events");
    bool is_core_event =
        planned->type != WS_NO_TYPE || planned->events.at->type == PERF_TYPE_SOFTWARE;
    bool denied = errnum == EACCES || errnum == EPERM;
    if (denied && is_core_event && target->pid > 0 && !target->cgroup &&
        (planned->events.at->privilege == WS_PRIVILEGE_USER ||
         ws_access_try(counters->machine->kernel, WS_NEED_KERNEL, -1) == 0))
        return ws_error_input("task %d belongs to another user; run as that user, or with sudo",
                              target->pid);
    if (is_core_event && !denied)
        return ws_error_os(errnum, "cannot count %s", planned->events.at->name);
    WS_EACH (counter, counters->measurement->counts.groups.at[position].counters)
        counter->state = ws_plan_state_of_errno(errnum);
    return NULL;
}

struct ws_error *ws_counters_open(struct ws_counters *counters, const struct ws_target *target,
                                  enum ws_start start)
{
    struct ws_kernel *kernel = counters->machine->kernel;
    struct ws_open_target *open = WS_APPEND(
        &counters->own, counters->targets,
        (struct ws_open_target){.target = *target, .waiting = start == WS_START_ON_ENABLE});
    for (size_t position = 0; open && position < counters->plan->groups.count; position++) {
        const struct ws_planned_group *planned = &counters->plan->groups.at[position];
        if (!applies(counters, planned, target))
            continue;
        struct open_group group = {.position = position, .planned = planned};
        group.last = WS_NEW(&counters->own, uint64_t, WS_FIRST_COUNT + planned->events.count);
        if (!group.last || !WS_RESERVE(&counters->own, group.events, planned->events.count) ||
            !WS_RESERVE(&counters->own, open->groups, open->groups.count + 1))
            return &ws_enomem;
        /* A running task may fork between two members, which the kernel answers with EINVAL. */
        int errnum = EINVAL;
        for (int i = 0; i < OPEN_ATTEMPTS && (errnum == EINVAL || errnum == EMFILE); i++) {
            if (errnum == EMFILE)
                kernel->raise_descriptor_limit(kernel);
            errnum = open_group(counters, target, start, &group);
        }
        const bool gone = errnum == ENODEV && planned->events.at->type == PERF_TYPE_SOFTWARE;
        if (errnum == ESRCH || gone || (errnum && ws_cpu_is_offline(kernel, target->cpu)))
            return NULL;
        if (errnum)
            WS_TRY(explain_failure(counters, target, position, errnum));
        else
            WS_PUSH(&counters->own, open->groups, group);
    }
    return ws_arena_error(&counters->own);
}

/* An ioctl on a leader reaches the copies that all of the target's descendants have inherited. */
static void switch_groups(struct ws_counters *counters, struct ws_open_target *open, bool on)
{
    struct ws_kernel *kernel = counters->machine->kernel;
    WS_EACH (group, open->groups) {
        if (group->enabled == on || (!open->waiting && is_selected(counters, group->planned)) != on)
            continue;
        kernel->event_ioctl(kernel, group->events.at[0],
                            on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
        group->enabled = on;
        group->read_after_disable = false;
    }
}

/* Disabling comes first, so that the kernel never has more groups than fit. */
static void apply_selection(struct ws_counters *counters)
{
    WS_EACH (open, counters->targets) {
        switch_groups(counters, open, false);
        switch_groups(counters, open, true);
    }
}

/* NULL when memory is out. */
static struct ws_selected_groups *edit_selection(struct ws_counters *counters, int type)
{
    while (counters->selected.count <= (size_t)type) {
        if (!WS_APPEND(&counters->own, counters->selected, (struct ws_selected_groups){0}))
            return NULL;
    }
    return &counters->selected.at[type];
}

void ws_counters_set_drill_node(struct ws_counters *counters, int type, const char *drill_node)
{
    struct ws_selected_groups *selected = edit_selection(counters, type);
    if (selected)
        selected->drill_node = drill_node;
    apply_selection(counters);
}

void ws_counters_set_time_slice(struct ws_counters *counters, int type, int time_slice)
{
    struct ws_selected_groups *selected = edit_selection(counters, type);
    if (selected)
        selected->time_slice = time_slice;
    apply_selection(counters);
}

static void switch_targets(struct ws_counters *counters, bool on)
{
    WS_EACH (open, counters->targets) {
        if (open->waiting != on)
            continue;
        open->waiting = !on;
        switch_groups(counters, open, on);
    }
}

void ws_counters_enable(struct ws_counters *counters)
{
    switch_targets(counters, true);
}

void ws_counters_disable(struct ws_counters *counters)
{
    switch_targets(counters, false);
}

/* Gives what changed since the last read, in the layout of a reading. */
static bool read_change(struct ws_kernel *kernel, struct open_group *group, double *change)
{
    struct ws_group_read read = {0};
    ssize_t size = -ECHILD;
    /* ECHILD: a child is being born or is dying, and has only a part of the group. */
    for (int attempt = 0; attempt < READ_ATTEMPTS && size == -ECHILD; attempt++)
        size = kernel->event_read(kernel, group->events.at[0], &read, sizeof(read));
    group->stale = size <= 0 || read.members != group->events.count;
    /*
     * The kernel ungroups events when their CPU goes offline. Only the enabled time is then known,
     * so the last part of the run counts as time lost to multiplexing.
     */
    const size_t known = group->stale ? WS_ENABLED + 1 : WS_FIRST_COUNT + group->events.count;
    for (size_t i = 0; size > 0 && i < known; i++) {
        uint64_t time = i == WS_ENABLED ? read.enabled : read.running;
        uint64_t value = i < WS_FIRST_COUNT ? time : read.counts[i - WS_FIRST_COUNT];
        change[i] = value > group->last[i] ? (double)(value - group->last[i]) : 0;
        if (value > group->last[i])
            group->last[i] = value;
    }
    return size > 0;
}

static bool is_never_multiplexed(const struct ws_planned_group *planned)
{
    bool software = true;
    WS_EACH (event, planned->events)
        software &= event->type == PERF_TYPE_SOFTWARE || event->type == PERF_TYPE_TRACEPOINT;
    return software;
}

static bool is_switched(const struct ws_planned_group *planned)
{
    return planned->time_slice || planned->drill_node;
}

/* Times from a target's earlier groups, which correct the enabled time of its later ones. */
struct clocks {
    int resident_type;
    /* Negative where there is no such group. */
    double residency;
    double always_enabled;
};

/* Changes the enabled time to the time in which the group could have counted. */
static void correct_times(const struct ws_planned_group *planned, const struct ws_target *target,
                          struct clocks *clocks, double *change)
{
    /* The kernel stops the clock of a group that is disabled between its time slices. */
    if (is_switched(planned))
        change[WS_ENABLED] = fmax(change[WS_ENABLED], clocks->always_enabled);
    else
        clocks->always_enabled = change[WS_ENABLED];
    /* Software events are never scaled. A cgroup's clock is unreliable, and may read 0. */
    if (is_never_multiplexed(planned))
        change[WS_ENABLED] = change[WS_RUNNING] = fmax(change[WS_RUNNING], target->cgroup);
    else if (clocks->residency >= 0 &&
             (clocks->resident_type == WS_NO_TYPE || clocks->resident_type == planned->type))
        change[WS_ENABLED] = fmax(clocks->residency, change[WS_RUNNING]);
}

static void read_target(struct ws_counters *counters, struct ws_open_target *open, size_t slice)
{
    struct clocks clocks = {.resident_type = WS_NO_TYPE, .residency = -1};
    WS_EACH (group, open->groups) {
        const struct ws_planned_group *planned = group->planned;
        double change[WS_FIRST_COUNT + WS_MAX_GROUP_SIZE] = {0};
        bool idle = !group->enabled && group->read_after_disable;
        bool fresh = idle || read_change(counters->machine->kernel, group, change);
        group->read_after_disable = fresh && !group->enabled;
        if (group == open->groups.at)
            counters->tracked_time = fmax(counters->tracked_time, 0) +
                                     change[open->target.cpu < 0 ? WS_ENABLED : WS_RUNNING];
        if (planned->role == WS_GROUP_RESIDENCY) {
            clocks.resident_type = planned->type;
            clocks.residency = change[WS_RUNNING];
            continue;
        }
        correct_times(planned, &open->target, &clocks, change);
        double *reading = ws_group_edit(counters->arena,
                                        &counters->measurement->counts.groups.at[group->position],
                                        open->target.scope, slice);
        /* The next read makes up for one that failed, except for another group's clock. */
        const bool known = fresh || is_switched(planned);
        for (size_t i = 0; known && reading && i < WS_FIRST_COUNT + group->events.count; i++) {
            double scale = i < WS_FIRST_COUNT ? 0 : planned->events.at[i - WS_FIRST_COUNT].scale;
            reading[i] += scale > 0 ? change[i] * scale : change[i];
        }
    }
}

void ws_counters_read(struct ws_counters *counters, size_t slice)
{
    WS_EACH (open, counters->targets)
        read_target(counters, open, slice);
}

bool ws_counters_have_task(const struct ws_counters *counters, int task)
{
    WS_EACH (open, counters->targets) {
        if (open->target.pid == task)
            return true;
    }
    return false;
}

/* Moves the last target into the freed position. */
static void finish_target(struct ws_counters *counters, struct ws_open_target *open, size_t slice)
{
    read_target(counters, open, slice);
    WS_EACH (group, open->groups)
        ws_close_all(counters->machine->kernel, &group->events);
    *open = counters->targets.at[--counters->targets.count];
}

void ws_counters_finish_task(struct ws_counters *counters, int task, size_t slice)
{
    for (size_t i = counters->targets.count; i-- > 0;) {
        if (counters->targets.at[i].target.pid == task)
            finish_target(counters, &counters->targets.at[i], slice);
    }
}

struct ws_error *ws_counters_reopen_cpu(struct ws_counters *counters, int cpu, size_t slice)
{
    for (size_t i = counters->targets.count; i-- > 0;) {
        const struct ws_target target = counters->targets.at[i].target;
        if (target.cpu != cpu || target.uncore)
            continue;
        finish_target(counters, &counters->targets.at[i], slice);
        WS_TRY(ws_counters_open(counters, &target, WS_START_ON_ENABLE));
    }
    return NULL;
}

void ws_counters_warn_of_failed_reads(struct ws_counters *counters)
{
    WS_EACH (open, counters->targets) {
        WS_EACH (group, open->groups) {
            if (group->stale)
                ws_strings_add(counters->arena, &counters->measurement->warnings,
                               "Some counters could not be read to the end, so their totals are "
                               "too low.");
        }
    }
}

void ws_counters_deinit(struct ws_counters *counters)
{
    WS_EACH (open, counters->targets) {
        WS_EACH (group, open->groups)
            ws_close_all(counters->machine->kernel, &group->events);
    }
    ws_arena_deinit(&counters->own);
    counters->targets.at = NULL;
    counters->targets.count = counters->targets.capacity = 0;
}
