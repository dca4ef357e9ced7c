/* Measures a core's clock, width, mispredict penalty and latencies, from many short trials. */
#pragma once

#include "uarch/calibrate.h"

#include <stddef.h>

enum {
    /* Trials come in bursts, between which the caller does other work, to outlast a disturbance. */
    WS_BURSTS = 4,
    WS_TRIALS_IN_BURST = 8,
    WS_TRIALS = WS_BURSTS * WS_TRIALS_IN_BURST,
    /* Reading this much overflows any L2 in common use. */
    WS_CORE_TRIAL_BYTES = 5 << 20,
};

enum ws_core_loop {
    WS_LOOP_ADD,
    WS_LOOP_WIDE,
    WS_LOOP_INDEPENDENT_ADDS,
    WS_LOOP_MULTIPLY,
    WS_LOOP_DIVIDE_32,
    WS_LOOP_DIVIDE_64,
    WS_LOOP_FLOAT_ADD,
    WS_LOOP_FLOAT_MULTIPLY,
    WS_LOOP_FLOAT_DIVIDE_32,
    WS_LOOP_FLOAT_DIVIDE_64,
    WS_LOOP_L1,
    /* From here on, the cycles of a step vary. */
    WS_LOOP_STEADY_BRANCHES,
    WS_LOOP_RANDOM_BRANCHES,
    WS_LOOP_ATOMIC,
    /* Loads that hit L1, but miss the first-level TLB as those from L3 do. */
    WS_LOOP_TLB,
    WS_LOOP_L2,
    WS_LOOP_L3,
    WS_CORE_LOOPS
};

struct ws_core_trials {
    size_t count;
    /* The time of one step, or 0 for a loop that did not run. */
    double ns[WS_CORE_LOOPS][WS_TRIALS];
};

/* Adds a burst. It overwrites WS_CORE_TRIAL_BYTES of `memory`, which may be NULL. */
void ws_try_core(struct ws_core_trials *trials, char *memory);
/* Sets the clock and the core's values. One that is unsteady or implausible is 0. */
void ws_conclude_core(const struct ws_core_trials *trials, struct ws_calibration *calibration);
/* The value for a calibration's `vector_unit_bytes`; 0 on a core without 512-bit vectors. */
double ws_measure_vector_unit(void);
