/*
 * Multiplexes the groups of tasks by wall time. The kernel rotates a task's groups only while that
 * task runs, and a child starts at its parent's place, so each group would see the same part of
 * every short life. Here the groups and samplers get time slices, in an order drawn anew for each
 * round.
 */
#pragma once

#include "session/sampler_scheduler.h"
#include "source/pmu/counters.h"

/* Set the members up to the blank line. It serves all the runs of one plan. */
struct ws_multiplexer {
    struct ws_arena *arena;
    /* The length of the intervals that are reported, or 0. */
    uint64_t interval_ns;
    /* The command runs several times. */
    bool repeated;

    struct ws_counters *counters;
    uint64_t random;
    /* For each core type. */
    WS_VEC(struct ws_rotation) rotations;
};

/* Chooses the first time slices of a run. Call it before opening the counters. */
struct ws_error *ws_multiplexer_begin(struct ws_multiplexer *multiplexer,
                                      struct ws_counters *counters);
/*
 * Starts the time slices that are due, and returns when it is next to be called; UINT64_MAX while
 * all fit at once. `samplers` may be NULL. `start` is when the run began, moved on by any pauses.
 */
uint64_t ws_multiplexer_poll(struct ws_multiplexer *multiplexer,
                             struct ws_sampler_scheduler *samplers, uint64_t start);

/* About how many time slices a round has, whether we or the kernel multiplex. */
size_t ws_round_length(const struct ws_plan *plan, int type);
