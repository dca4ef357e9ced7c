#include "session/multiplexer.h"

#include "base/clock.h"
#include "source/runahead/background.h"

#include <math.h>

/* Time slices grow with the run, over the range of the kernel's usual multiplexing intervals. */
#define MIN_SLICE WS_MILLISECOND
#define MAX_SLICE (4 * WS_MILLISECOND)
/* A switch that calls for longer slices is mostly of sleeping threads, which it does not slow. */
#define MAX_SLICE_WITH_SPARE_CPU (16 * WS_MILLISECOND)

enum {
    SLICES_IN_A_RUN = 2000,
    SLICES_IN_AN_INTERVAL = 32,
    /* Switching takes one part in this many of the tasks' CPU time... */
    CPU_TIME_PER_SWITCH_TIME = 50,
    /* ...and, however many CPUs they keep busy, one part in this many of the wall time. */
    WALL_TIME_PER_SWITCH_TIME = 5,
    /* Samplers have at most half of the time, so they take up to a twentieth of it to switch. */
    SAMPLING_PER_SWITCH_TIME = 10,
};

/* A time slice has the plan's number for counting groups, or -1 - n for the nth sampler group. */
enum {
    NO_SLICE = 0
};

/* What it takes to switch on and off. The lesser of the last two times ignores a preemption. */
struct switch_cost {
    uint64_t last;
    uint64_t usual;
};

struct sampler_slice {
    /* The time that it has passed up, towards a time slice that is worth its switching. */
    uint64_t credit;
    size_t times_taken;
};

struct ws_rotation {
    int type;
    /* The time slices that are wanted at present. */
    ws_ints level_1;
    ws_ints others;
    /* What is left of this round, which is taken from the end. */
    ws_ints round;
    int current;
    /* The one that is on, or NULL. */
    const struct ws_sampler *sampler;
    /* Since the start of the run; 0 until the first time slice has been given its length. */
    uint64_t slice_end;
    struct switch_cost groups_cost;
    struct switch_cost sampler_cost;
    struct sampler_slice sampler_slices[WS_MAX_SAMPLER_GROUPS];
};

static uint64_t now_of(const struct ws_multiplexer *multiplexer)
{
    struct ws_kernel *kernel = multiplexer->counters->machine->kernel;
    return kernel->now(kernel);
}

static bool is_wanted(const struct ws_rotation *rotation, int slice)
{
    return ws_ints_contain(&rotation->level_1, slice) || ws_ints_contain(&rotation->others, slice);
}

/* Level 1's groups come first in the plan, so a time slice that has any is listed as theirs. */
static void list_slices(struct ws_multiplexer *multiplexer, struct ws_rotation *rotation,
                        const struct ws_sampler_scheduler *samplers)
{
    rotation->level_1.count = rotation->others.count = 0;
    WS_EACH (group, multiplexer->counters->plan->groups) {
        ws_ints *list = group->level_1 ? &rotation->level_1 : &rotation->others;
        if (group->type == rotation->type && group->time_slice &&
            ws_counters_want(multiplexer->counters, group) &&
            !is_wanted(rotation, group->time_slice))
            WS_PUSH(multiplexer->arena, *list, group->time_slice);
    }
    const size_t sampler_groups = ws_samplers_for_round(samplers, rotation->type, 0).count;
    for (size_t i = 0; i < sampler_groups; i++)
        WS_PUSH(multiplexer->arena, rotation->others, -1 - (int)i);
}

static size_t draw(struct ws_multiplexer *multiplexer, size_t choices)
{
    return (size_t)(ws_random_fraction(&multiplexer->random) * (double)choices);
}

static void shuffle(struct ws_multiplexer *multiplexer, int *slices, size_t count)
{
    for (; count > 1; count--) {
        const size_t other = draw(multiplexer, count);
        const int last = slices[count - 1];
        slices[count - 1] = slices[other];
        slices[other] = last;
    }
}

/* Level 1's time slices are repeated until they are at least half of a round. */
static size_t level_1_slices(size_t level_1, size_t others)
{
    return level_1 && others > level_1 ? (others + level_1 - 1) / level_1 * level_1 : level_1;
}

/*
 * Pairs each time slice of level 1 with another, which spreads it evenly over the round. The round
 * starts at a random place, so that at any moment each time slice is as likely as its share of the
 * time.
 */
static void draw_round(struct ws_multiplexer *multiplexer, struct ws_rotation *rotation)
{
    ws_ints *level_1 = &rotation->level_1;
    ws_ints *others = &rotation->others;
    const size_t pairs =
        level_1->count ? level_1_slices(level_1->count, others->count) : others->count;
    WS_SCOPED_ARENA(scratch);
    ws_ints order = {0};
    shuffle(multiplexer, others->at, others->count);
    for (size_t i = 0; i < pairs; i++) {
        const size_t pair = order.count;
        if (level_1->count && i % level_1->count == 0)
            shuffle(multiplexer, level_1->at, level_1->count);
        if (level_1->count)
            WS_PUSH(&scratch, order, level_1->at[i % level_1->count]);
        if (i < others->count)
            WS_PUSH(&scratch, order, others->at[i]);
        if (order.count > pair)
            shuffle(multiplexer, order.at + pair, order.count - pair);
    }
    const size_t first = draw(multiplexer, order.count);
    for (size_t i = 0; i < order.count; i++)
        WS_PUSH(multiplexer->arena, rotation->round, order.at[(first + i) % order.count]);
}

/*
 * A command may end within milliseconds, so level 1 goes first. If it fits one time slice, it keeps
 * the counters for long enough to count such a command exactly, and the others then catch up.
 */
static void plan_first_round(struct ws_multiplexer *multiplexer, struct ws_rotation *rotation)
{
    const size_t head_start = rotation->level_1.count == 1 ? MAX_SLICE / MIN_SLICE : 1;
    const ws_ints *others = &rotation->others;
    for (size_t i = others->count ? ws_later(others->count, head_start) : 0; i-- > 0;)
        WS_PUSH(multiplexer->arena, rotation->round, others->at[i % others->count]);
    for (size_t i = rotation->level_1.count * head_start; i-- > 0;)
        WS_PUSH(multiplexer->arena, rotation->round,
                rotation->level_1.at[i % rotation->level_1.count]);
}

static int next_slice(struct ws_multiplexer *multiplexer, struct ws_rotation *rotation)
{
    for (;;) {
        if (!rotation->round.count)
            draw_round(multiplexer, rotation);
        if (!rotation->round.count)
            return NO_SLICE;
        const int slice = rotation->round.at[--rotation->round.count];
        if (is_wanted(rotation, slice))
            return slice;
    }
}

struct ws_error *ws_multiplexer_begin(struct ws_multiplexer *multiplexer,
                                      struct ws_counters *counters)
{
    multiplexer->counters = counters;
    multiplexer->random += now_of(multiplexer);
    const size_t types = counters->plan->time_sliced ? counters->measurement->types.count : 0;
    for (size_t type = multiplexer->rotations.count; type < types; type++)
        WS_PUSH(multiplexer->arena, multiplexer->rotations,
                (struct ws_rotation){.type = (int)type});
    WS_EACH (rotation, multiplexer->rotations) {
        list_slices(multiplexer, rotation, NULL);
        /* Repeats go on with the round, or each group would see the same part of every run. */
        if (!multiplexer->repeated)
            plan_first_round(multiplexer, rotation);
        rotation->current = next_slice(multiplexer, rotation);
        rotation->slice_end = 0;
        ws_counters_set_time_slice(counters, rotation->type, rotation->current);
    }
    return ws_arena_error(multiplexer->arena);
}

static uint64_t slice_length(const struct ws_multiplexer *multiplexer,
                             const struct ws_rotation *rotation, uint64_t elapsed)
{
    uint64_t length = ws_sooner(elapsed / SLICES_IN_A_RUN, MAX_SLICE);
    if (multiplexer->interval_ns)
        length = ws_sooner(length, multiplexer->interval_ns / SLICES_IN_AN_INTERVAL);
    const struct ws_counters *counters = multiplexer->counters;
    const double busy_cpus = fmax(counters->tracked_time / (double)(elapsed + 1), 1);
    const uint64_t cost = rotation->groups_cost.usual;
    uint64_t for_cpu_time = (uint64_t)((double)cost * CPU_TIME_PER_SWITCH_TIME / busy_cpus);
    if (busy_cpus + 1 < (double)counters->machine->online.count)
        for_cpu_time = ws_sooner(for_cpu_time, MAX_SLICE_WITH_SPARE_CPU);
    return ws_later(ws_later(length, MIN_SLICE),
                    ws_later(for_cpu_time, cost * WALL_TIME_PER_SWITCH_TIME));
}

static void note_cost(struct switch_cost *cost, uint64_t time)
{
    cost->usual = ws_sooner(time, cost->last);
    cost->last = time;
}

static void switch_sampler(struct ws_multiplexer *multiplexer, struct ws_rotation *rotation,
                           struct ws_sampler_scheduler *samplers, const struct ws_sampler *sampler,
                           bool on)
{
    const uint64_t before = now_of(multiplexer);
    ws_switch_sampler(samplers, sampler, on);
    note_cost(&rotation->sampler_cost, 2 * (now_of(multiplexer) - before));
}

/* Once sampling has stopped, there is no scheduler, and every sampler is off already. */
static void switch_to(struct ws_multiplexer *multiplexer, struct ws_rotation *rotation,
                      struct ws_sampler_scheduler *samplers, int slice,
                      const struct ws_sampler *sampler)
{
    if (samplers && rotation->sampler && rotation->sampler != sampler)
        switch_sampler(multiplexer, rotation, samplers, rotation->sampler, false);
    const bool counted = rotation->current > 0;
    const bool counts = slice > 0;
    if (slice != rotation->current && (counted || counts)) {
        const uint64_t before = now_of(multiplexer);
        ws_counters_set_time_slice(multiplexer->counters, rotation->type,
                                   counts ? slice : NO_SLICE);
        note_cost(&rotation->groups_cost,
                  (counted && counts ? 1 : 2) * (now_of(multiplexer) - before));
    }
    if (sampler && rotation->sampler != sampler)
        switch_sampler(multiplexer, rotation, samplers, sampler, true);
    rotation->current = slice;
    rotation->sampler = sampler;
}

/*
 * Returns the time slice's length. A sampler has an event for each CPU in each task, and so may
 * cost far more to switch than a group. It then keeps its share of the time in fewer and longer
 * time slices.
 */
static uint64_t start_slice(struct ws_multiplexer *multiplexer, struct ws_rotation *rotation,
                            struct ws_sampler_scheduler *samplers, uint64_t length)
{
    int slice = next_slice(multiplexer, rotation);
    for (; slice < 0; slice = next_slice(multiplexer, rotation)) {
        const size_t position = (size_t)(-1 - slice);
        struct sampler_slice *state = &rotation->sampler_slices[position];
        state->credit += length;
        if (state->credit < SAMPLING_PER_SWITCH_TIME * rotation->sampler_cost.usual)
            continue;
        const struct ws_sampler_choice choice =
            ws_samplers_for_round(samplers, rotation->type, state->times_taken++);
        switch_to(multiplexer, rotation, samplers, slice, choice.at[position]);
        length = state->credit;
        state->credit = 0;
        return length;
    }
    switch_to(multiplexer, rotation, samplers, slice, NULL);
    return length;
}

/* Returns whether it has more to switch. */
static bool rotate(struct ws_multiplexer *multiplexer, struct ws_rotation *rotation,
                   struct ws_sampler_scheduler *samplers, uint64_t start)
{
    const uint64_t elapsed = now_of(multiplexer) - start;
    const uint64_t length = slice_length(multiplexer, rotation, elapsed);
    if (!rotation->slice_end)
        rotation->slice_end = elapsed + length;
    if (elapsed < rotation->slice_end)
        return true;
    list_slices(multiplexer, rotation, samplers);
    const size_t slices = rotation->level_1.count + rotation->others.count;
    if (!slices || (slices == 1 && is_wanted(rotation, rotation->current)))
        return false;
    const uint64_t granted = start_slice(multiplexer, rotation, samplers, length);
    rotation->slice_end = now_of(multiplexer) - start + granted;
    return true;
}

uint64_t ws_multiplexer_poll(struct ws_multiplexer *multiplexer,
                             struct ws_sampler_scheduler *samplers, uint64_t start)
{
    uint64_t due = UINT64_MAX;
    WS_EACH (rotation, multiplexer->rotations) {
        if (rotate(multiplexer, rotation, samplers, start))
            due = ws_sooner(due, start + rotation->slice_end);
    }
    return due;
}

size_t ws_round_length(const struct ws_plan *plan, int type)
{
    size_t level_1 = 0;
    size_t others = WS_MAX_SAMPLER_GROUPS;
    int last_slice = 0;
    WS_EACH (group, plan->groups) {
        if (group->type != type || group->drill_node || group->role != WS_GROUP_COUNTS ||
            group->events.at->state != WS_EVENT_COUNTED ||
            (group->time_slice && group->time_slice <= last_slice))
            continue;
        last_slice = group->time_slice;
        level_1 += group->level_1;
        others += !group->level_1;
    }
    return level_1_slices(level_1, others) + others;
}
