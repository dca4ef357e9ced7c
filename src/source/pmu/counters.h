/* Opens a plan's groups on the targets, and reads them into a measurement. */
#pragma once

#include "source/pmu/plan.h"
#include "source/pmu/targets.h"

enum ws_start {
    WS_START_ON_EXEC,
    WS_START_ON_ENABLE
};

/* Which of a core type's groups are on. */
struct ws_selected_groups {
    /* The node whose children --drill is counting, or NULL. */
    const char *drill_node;
    int time_slice;
};

/* The caller sets the members up to `pass`. */
struct ws_counters {
    /* Owns the readings in the measurement. */
    struct ws_arena *arena;
    const struct ws_machine *machine;
    const struct ws_plan *plan;
    struct ws_measurement *measurement;
    int pass;

    struct ws_arena own;
    /* For each core type. */
    WS_VEC(struct ws_selected_groups) selected;
    WS_VEC(struct ws_open_target) targets;
    /* Nanoseconds that the tasks were seen to run. It is untouched until a group is read. */
    double tracked_time;
};

/* A target that has gone in the meantime is skipped. */
struct ws_error *ws_counters_open(struct ws_counters *counters, const struct ws_target *target,
                                  enum ws_start start);
/* Enables the targets that were opened with WS_START_ON_ENABLE, or have been disabled. */
void ws_counters_enable(struct ws_counters *counters);
/* Disables all targets until the next ws_counters_enable(). */
void ws_counters_disable(struct ws_counters *counters);
/* Makes a core type count the children of another node for --drill, or of none if NULL. */
void ws_counters_set_drill_node(struct ws_counters *counters, int type, const char *drill_node);
/* Whether a group is to be counted at present: --drill leaves most of its groups out. */
bool ws_counters_want(const struct ws_counters *counters, const struct ws_planned_group *group);
/* Gives a core type's counters to the groups of a time slice, or with 0 frees them for samplers. */
void ws_counters_set_time_slice(struct ws_counters *counters, int type, int time_slice);
/* Adds what was counted since the last read to a slice. */
void ws_counters_read(struct ws_counters *counters, size_t slice);
bool ws_counters_have_task(const struct ws_counters *counters, int task);
/* Reads a task for the last time, and closes it. */
void ws_counters_finish_task(struct ws_counters *counters, int task, size_t slice);
/* Reads and closes a CPU that has been offline. If it is back, it is reopened, disabled. */
struct ws_error *ws_counters_reopen_cpu(struct ws_counters *counters, int cpu, size_t slice);
/* Warns of the groups whose last read failed. */
void ws_counters_warn_of_failed_reads(struct ws_counters *counters);
void ws_counters_deinit(struct ws_counters *counters);
