/* Chooses the standby samplers as the verdict changes, and switches those without time slices. */
#pragma once

#include "source/pmu/sampling/samplers.h"

/* The caller sets `catalog`, `samplers` and `plan`. */
struct ws_sampler_scheduler {
    struct ws_catalog *catalog;
    struct ws_samplers *samplers;
    const struct ws_plan *plan;

    size_t steps;
    /* For each core type, the role that its verdict calls for; empty before the first step. */
    WS_VEC(unsigned) roles;
    /* The roles for which samplers have been enabled so far. */
    unsigned used;
    /* The elapsed time at the last step, in seconds. */
    double last_step_time;
};

/* Call it when a slice has just ended. */
struct ws_error *ws_schedule_samplers(struct ws_sampler_scheduler *scheduler);

/* Leaders of the groups of samplers that are to share the counters with the counting groups. */
struct ws_sampler_choice {
    const struct ws_sampler *at[WS_MAX_SAMPLER_GROUPS];
    size_t count;
};
/* Successive rounds go through the top-down groups. With no scheduler, there are none. */
struct ws_sampler_choice ws_samplers_for_round(const struct ws_sampler_scheduler *scheduler,
                                               int type, size_t round);
void ws_switch_sampler(struct ws_sampler_scheduler *scheduler, const struct ws_sampler *sampler,
                       bool on);
