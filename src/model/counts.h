/* Counted events: groups of counters, read for each scope in slices of time. */
#pragma once

#include "catalog/event.h"

struct ws_counter {
    /* As the source spelled it. */
    const char *name;
    /* This is NULL for a plain count. */
    const char *unit;
    enum ws_event_state state;
    /* The standard error over repeats as a fraction of the mean, where only that is known. */
    double relative_error;
};

/* A reading is an array: the two times in nanoseconds, then one count for each counter. */
enum {
    WS_ENABLED,
    WS_RUNNING,
    WS_FIRST_COUNT
};

typedef WS_VEC(double) ws_doubles;

/* Software and uncore events belong to no core type. */
enum {
    WS_NO_TYPE = -1
};

/* Events that counted at the same time. */
struct ws_group {
    int type;
    WS_VEC(struct ws_counter) counters;
    /* perf has already multiplied the counts by enabled / running. */
    bool prescaled;
    /* The source gave only the ratio of time running to time enabled. */
    bool untimed;
    /* For each scope, where ws_group_edit() keeps its series once that is long. */
    WS_VEC(void **) blocks;
    /* For each scope, the readings of successive slices. */
    WS_VEC(ws_doubles) series;
    /* If set, each scope's series has the readings of only these slices, and cannot be edited. */
    ws_ints *slices;
    /* NULL unless ws_counts_keep_sums() was called. */
    const struct ws_group_sums *sums;
};

/* A node's percentage or a metric as a tool printed it, for use where it left out the counts. */
struct ws_reported_percentage {
    const char *node;
    int type;
    uint32_t scope;
    uint32_t slice;
    double percent;
};

enum ws_slicing {
    /* The slices exist only to estimate confidence intervals. */
    WS_SLICES_INTERNAL,
    WS_SLICES_INTERVALS,
    WS_SLICES_RUNS,
};
extern const char *const ws_slicing_names[3];

struct ws_counts {
    /* The threads, cores or cgroups that were kept apart; empty for one unnamed scope. */
    ws_strings scopes;
    enum ws_slicing slicing;
    /* When the first slice began and each one ended, in seconds. Runs follow one another. */
    double start;
    ws_doubles slice_ends;
    WS_VEC(struct ws_group) groups;
    /* Sorted by slice, and then by scope. */
    WS_VEC(struct ws_reported_percentage) reported;
};

/* A part of the counts: one scope or all, over the slices from `first` up to `end`. */
struct ws_window {
    int scope;
    size_t first;
    size_t end;
};
enum {
    WS_ALL_SCOPES = -1
};

/* The sum of one counter's readings over a window. */
struct ws_sum {
    double enabled;
    double running;
    double raw;
    /* The estimate for all of the enabled time. */
    double scaled;
};

struct ws_window ws_counts_whole(const struct ws_counts *counts);
double ws_counts_slice_start(const struct ws_counts *counts, size_t slice);
/* Halves the number of slices by joining neighbours. */
void ws_counts_coarsen(struct ws_counts *counts);

/* Sorts the reported percentages, and keeps the order of those of one slice and scope. */
void ws_sort_reported(struct ws_arena *scratch, struct ws_counts *counts);
/*
 * Gives the counts copies of their groups that remember the sums of the whole, of each scope and of
 * each slice, which analysis asks for many times. The readings must not change afterwards.
 */
void ws_counts_keep_sums(struct ws_arena *arena, struct ws_counts *counts);

bool ws_have_same_groups(const struct ws_counts *sum, const struct ws_counts *run);

/* Returns the reading to add to, which is created if need be, or NULL when memory is out. */
double *ws_group_edit(struct ws_arena *arena, struct ws_group *group, size_t scope, size_t slice);
struct ws_sum ws_group_sum(const struct ws_group *group, size_t counter, struct ws_window window);
/* Fills `sums` with the sum of each of the window's slices, of which there may be so many. */
#define WS_SLICES_AT_ONCE 128
void ws_group_sum_slices(const struct ws_group *group, size_t counter, struct ws_window window,
                         struct ws_sum *sums);
/* A scope's readings of successive slices. The arena has them if the group lists its slices. */
ws_doubles ws_group_series(struct ws_arena *arena, const struct ws_group *group, size_t scope);
