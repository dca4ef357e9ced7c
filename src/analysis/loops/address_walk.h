/* Follows the addresses of one instruction, and finds its stride and that of the loop around it. */
#pragma once

#include "analysis/loops/address_ranges.h"

#include <stdbool.h>
#include <stdint.h>

/* Boyer and Moore's majority vote. */
struct ws_vote {
    int64_t value;
    uint32_t margin;
    uint32_t total;
};

/* A run is a sequence of at least three evenly spaced addresses. Start with it zeroed. */
struct ws_address_walk {
    /* The number of the window, + 1, that the next five members are of. */
    uint32_t window;
    uint32_t run_steps;
    uint64_t last;
    int64_t step;
    /* 0 if the window did not see it. */
    uint64_t run_start;

    uint32_t steps;
    uint32_t ended_runs;
    /* Where its accesses start. */
    struct ws_address_ranges addresses;
    struct ws_vote stride;
    /* From the start of a run to that of the next. */
    struct ws_vote outer_stride;
    /* Where a run of long steps goes back: by how many steps, and how far it moves aside. */
    uint64_t rewound_steps;
    struct ws_vote shift;
    /* Its first address in some of the windows. */
    uint64_t samples[12];
    uint32_t sample_count;
};

void ws_walk_add(struct ws_address_walk *walk, uint32_t window, uint64_t address);
/* Whether most of its steps are `stride.value`. */
bool ws_walk_is_regular(const struct ws_address_walk *walk);
/* The step of the loop around its own, less whole rows of a column; NAN if none was seen. */
double ws_walk_outer_stride(const struct ws_address_walk *walk);
/* The same with those rows, if the starts of successive runs were seen. */
double ws_walk_step_between_runs(const struct ws_address_walk *walk);
/* The accesses in a run; a lower bound if no run ended. */
double ws_walk_run_length(const struct ws_address_walk *walk);
/* Whether windows met it at different offsets within its stride, as in columns of one matrix. */
bool ws_walk_changes_column(const struct ws_address_walk *walk);
