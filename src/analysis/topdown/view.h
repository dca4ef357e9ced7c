/* The counts of one core type over one window, resolved to the events that formulas name. */
#pragma once

#include "model/measurement.h"

/* Groups with the same events, which were multiplexed and whose counts are combined. */
struct ws_merged_group {
    /* There is one for each counter, so an event may appear twice. */
    ws_event_set events;
    WS_VEC(const struct ws_group *) copies;

    /* The times enabled and running within the view's window. */
    double enabled;
    double running;
    /* Each counter's count, scaled for multiplexing and averaged over repeated runs. */
    double *totals;
    /* Each counter's state in the window, if the view has plans; otherwise NULL. */
    enum ws_event_state *states;
    /* Which common events each counter is, or 0 until that is needed. NULL for samples. */
    uint32_t *roles;

    /* The totals' variances if they are estimated from samples, and otherwise NULL. */
    double *variances;
    /* Why its scaling is unreliable, or NULL. If fatal, the values that depend on it are withdrawn.
     */
    const char *caveat;
    bool caveat_is_fatal;
};

struct ws_view {
    const struct ws_measurement *measurement;
    int type;
    const struct ws_core *core;
    WS_VEC(struct ws_merged_group) groups;
    struct ws_window window;
    /* A score for how many of the counters have names specific to this core. */
    int recognised;
    /* Some counter is a raw event of the core's PMU. */
    bool has_core_events;
    /* Its values get no confidence intervals. */
    bool skips_margins;
    /* What is the same from window to window; NULL unless ws_keep_plans() was called. */
    struct ws_formula_plans *plans;
    const struct ws_event_list *event_list;
};

/* The view's window starts as all of the counts. */
struct ws_error *ws_view_init(struct ws_view *view, struct ws_arena *arena,
                              const struct ws_measurement *measurement, int type,
                              const struct ws_core *core);
void ws_view_move(struct ws_view *view, struct ws_window window);

/* This is a ws_event_oracle whose context is a view. */
enum ws_event_state ws_view_state(void *context, const struct ws_event *event);
/* Returns the group's counter that has a usable count of the event, or -1. */
int ws_view_find(const struct ws_view *view, const struct ws_merged_group *merged,
                 const struct ws_event *event);
/* Coverage above this is not multiplexing: groups are read one by one, so their times differ. */
#define WS_FULL_COVERAGE 0.98

/* Returns time running over time enabled. */
double ws_merged_group_coverage(const struct ws_merged_group *merged);
/* Whether the first group's coverage is higher by enough to prefer its counts. */
bool ws_ran_clearly_longer(const struct ws_merged_group *merged,
                           const struct ws_merged_group *other);

/* Combines two counts of one event over the same time, weighted by their running times. */
struct ws_sum ws_sum_copies(struct ws_sum sum, struct ws_sum copy);
/* Adds the counts of two successive spans of time. */
static inline struct ws_sum ws_sum_spans(struct ws_sum first, struct ws_sum second)
{
    return (struct ws_sum){.enabled = first.enabled + second.enabled,
                           .running = first.running + second.running,
                           .raw = first.raw + second.raw,
                           .scaled = first.scaled + second.scaled};
}
struct ws_sum ws_merged_group_sum(const struct ws_merged_group *merged, size_t counter,
                                  struct ws_window window);
/* Fills `sums` with the sum of each of the window's slices; see ws_group_sum_slices(). */
void ws_merged_group_sum_slices(const struct ws_merged_group *merged, size_t counter,
                                struct ws_window window, struct ws_sum *sums);
/* As ws_group_sum(), with a scaling that allows for level 1's head start. */
struct ws_sum ws_scaled_group_sum(const struct ws_measurement *measurement,
                                  const struct ws_group *group, size_t counter,
                                  struct ws_window window);
struct ws_window ws_slice_window(int scope, size_t slice);
/* Returns the number of repeated runs that the window covers. */
double ws_window_runs(const struct ws_counts *counts, struct ws_window window);
/* The result is negative if the duration is unknown. */
double ws_window_seconds(const struct ws_measurement *measurement, struct ws_window window);
