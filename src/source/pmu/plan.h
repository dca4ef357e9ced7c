/* A plan: the groups to open, exactly as the kernel is to see them. */
#pragma once

#include "source/pmu/machine.h"

enum ws_group_role {
    WS_GROUP_COUNTS,
    /*
     * Its running time is how long a task was on a CPU or core type. That replaces the enabled time
     * of the later groups, which also advances while the task runs elsewhere.
     */
    WS_GROUP_RESIDENCY,
};

struct ws_planned_group {
    enum ws_group_role role;
    /* The core type, or WS_NO_TYPE. */
    int type;
    WS_VEC(struct ws_planned_event) events;
    /* The same events as the core's file has them, if it is a group that the planner packed. */
    ws_event_set core_events;
    /* It counts level 1, which keeps half of the time. */
    bool level_1;
    /* For an uncore PMU, the CPUs that read it. */
    ws_ints uncore_cpus;
    /* Which run of the command counts it. */
    int pass;
    /* For --drill, the node whose children it counts; it is on only while that node leads. */
    const char *drill_node;
    /* From 1: it is on only in this time slice of its core type. With 0 it is not switched. */
    int time_slice;
};

struct ws_plan {
    WS_VEC(struct ws_planned_group) groups;
    int passes;
    /* The caller multiplexes the groups and the standby samplers, by giving each time slices. */
    bool time_sliced;
    /* There is a PMU, but it cannot count even cycles, whatever the privilege. */
    bool pmu_is_dead;
};

struct ws_planned_event ws_plan_core_event(const struct ws_machine *machine, int type,
                                           const struct ws_event *event,
                                           enum ws_privilege privilege);
/* The attributes for counting in a group. The caller sets how the event is enabled. */
struct perf_event_attr ws_plan_attr(const struct ws_planned_event *event);
enum ws_event_state ws_plan_state_of_errno(int errnum);
/* Adds an empty group to the counts for each planned one, at the same position. */
void ws_plan_add_groups(struct ws_arena *arena, const struct ws_plan *plan,
                        struct ws_counts *counts);

/*
 * Opens an event as the next member of a group, which must have room for its descriptor. Returns 0,
 * or the errno after closing the whole group.
 */
int ws_open_member(struct ws_kernel *kernel, ws_ints *group, struct perf_event_attr *attr, int pid,
                   int cpu, unsigned long flags);
/* Closes the descriptors, the last first, and empties the list. */
void ws_close_all(struct ws_kernel *kernel, ws_ints *descriptors);

/* A group's read, in the format of ws_plan_attr(). */
enum {
    WS_MAX_GROUP_SIZE = 64
};
struct ws_group_read {
    uint64_t members;
    uint64_t enabled;
    uint64_t running;
    uint64_t counts[WS_MAX_GROUP_SIZE];
};

/* Adds the events of DRAM traffic if the machine has them, or a warning if they are denied. */
struct ws_error *ws_plan_memory_controllers(struct ws_arena *arena,
                                            const struct ws_machine *machine, struct ws_plan *plan,
                                            ws_strings *warnings);
