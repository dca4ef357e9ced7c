/* Decides what to count, and in which groups. */
#pragma once

#include "source/pmu/sampling/plan.h"

struct ws_plan_options {
    const ws_requests *requests;
    /* Tasks are counted separately on each CPU. */
    bool tasks_by_cpu;
    /* Everything on some CPUs is counted. */
    bool whole_cpus;
    /* Counting in kernel mode is not permitted. */
    bool kernel_denied;
    bool no_multiplex;
    /* Plan time slices for the caller to switch, in place of an order for the kernel to rotate. */
    bool time_sliced;
    /* The samplers that will share the counters, or NULL. */
    const struct ws_sampling_plan *sampling;
};

/*
 * Plans for the measurement's selection, target and privilege. It adds the core types to the
 * measurement, and one group for each planned one, in the same order.
 */
struct ws_error *ws_plan_measurement(struct ws_arena *arena, const struct ws_machine *machine,
                                     const struct ws_plan_options *options,
                                     struct ws_measurement *measurement, struct ws_plan *plan);
