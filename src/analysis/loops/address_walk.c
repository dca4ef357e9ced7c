#include "analysis/loops/address_walk.h"

#include "uarch/cache.h"
#include "uarch/model.h"

#include <math.h>
#include <stdlib.h>

#define MIN_REGULAR_SHARE 0.7

static void vote(struct ws_vote *votes, int64_t value)
{
    votes->total++;
    if (!votes->margin)
        votes->value = value;
    votes->margin = votes->value == value ? votes->margin + 1 : votes->margin - 1;
}

static bool is_decided(const struct ws_vote *votes)
{
    return votes->margin && 3 * votes->margin >= votes->total;
}

/* The remainder that is nearest to 0. */
static int64_t offset_in_stride(int64_t distance, int64_t stride)
{
    const int64_t size = llabs(stride);
    const int64_t rest = distance % size;
    if (llabs(rest) <= size / 2)
        return rest;
    return rest < 0 ? rest + size : rest - size;
}

static void end_run(struct ws_address_walk *walk, uint64_t address, int64_t jump)
{
    walk->ended_runs++;
    if (walk->run_start)
        vote(&walk->outer_stride, (int64_t)(address - walk->run_start));
    if (llabs(walk->step) >= WS_LINE && (jump < 0) != (walk->step < 0)) {
        vote(&walk->shift, offset_in_stride(jump, walk->step));
        walk->rewound_steps +=
            (uint64_t)llabs((jump - offset_in_stride(jump, walk->step)) / walk->step) + 1;
    }
    walk->run_start = address;
    walk->run_steps = 0;
}

void ws_walk_add(struct ws_address_walk *walk, uint32_t window, uint64_t address)
{
    const int64_t step = (int64_t)(address - walk->last);
    walk->last = address;
    ws_ranges_add(&walk->addresses, address, address);
    if (walk->window != window + 1) {
        walk->window = window + 1;
        walk->run_steps = 0;
        walk->run_start = 0;
        if (walk->sample_count < WS_LENGTH(walk->samples))
            walk->samples[walk->sample_count++] = address;
        return;
    }
    walk->steps++;
    if (walk->run_steps && step == walk->step) {
        walk->run_steps++;
        vote(&walk->stride, step);
    } else if (walk->run_steps > 1) {
        end_run(walk, address, step);
    } else {
        walk->run_start = walk->run_steps ? 0 : walk->run_start;
        walk->step = step;
        walk->run_steps = 1;
    }
}

/* A run's first step, and the jump after its last, are not among the votes. */
bool ws_walk_is_regular(const struct ws_address_walk *walk)
{
    return is_decided(&walk->stride) &&
           walk->stride.margin + 2.0 * walk->ended_runs >= MIN_REGULAR_SHARE * walk->steps;
}

double ws_walk_outer_stride(const struct ws_address_walk *walk)
{
    if (is_decided(&walk->shift) && 2 * walk->shift.total >= walk->ended_runs)
        return (double)walk->shift.value;
    return is_decided(&walk->outer_stride) ? (double)walk->outer_stride.value : NAN;
}

double ws_walk_step_between_runs(const struct ws_address_walk *walk)
{
    return is_decided(&walk->outer_stride) ? (double)walk->outer_stride.value
                                           : ws_walk_outer_stride(walk);
}

double ws_walk_run_length(const struct ws_address_walk *walk)
{
    if (walk->shift.total && 2 * walk->shift.total >= walk->ended_runs)
        return (double)walk->rewound_steps / walk->shift.total;
    return (double)walk->steps / fmax(walk->ended_runs, walk->ended_runs ? 1 : walk->sample_count);
}

bool ws_walk_changes_column(const struct ws_address_walk *walk)
{
    uint32_t moved = 0;
    for (uint32_t i = 1; walk->stride.value && i < walk->sample_count; i++)
        moved += llabs(offset_in_stride((int64_t)(walk->samples[i] - walk->samples[i - 1]),
                                        walk->stride.value)) >= WS_LINE;
    return moved && 3 * moved >= walk->sample_count;
}
