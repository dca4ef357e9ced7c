/* Builds the call tree. Only the stacks of costly paths are walked, one level at a time. */
#include "analysis/hotspots/tables.h"
#include "base/order.h"
#include "model/stack_walk.h"

enum {
    /* A call is in the tree if its cost exceeds the total divided by this. */
    MIN_SHARE_DIVISOR = 50,
    MAX_TREE_DEPTH = 100,
    PREFETCH_DISTANCE = 24,
};

#define ENDED UINT32_MAX

/* An entry's stack, walked from the outermost frame inwards. */
struct walker {
    const uint32_t *callers;
    const struct ws_hist_entry *entry;
    /* The locations still to walk, with the sampled one, and the frames left at this location. */
    uint16_t locations_left;
    uint16_t frames_left;
    uint32_t frame;
    uint32_t function;
};

struct callee {
    uint32_t function;
    struct ws_cost cost;
    /* The range of its walkers, once they are grouped. */
    size_t first;
    size_t count;
};
typedef WS_VEC(struct callee) callee_list;

struct call_tree_builder {
    struct ws_arena *scratch;
    struct ws_labels *labels;
    struct ws_hotspots *hotspots;
    uint64_t min_period;
    /* Indexed by function, for the current walkers. `seen` lists the functions that occur. */
    callee_list callees;
    WS_VEC(uint32_t) seen;
    /* A buffer as large as the walkers, for grouping them. */
    struct walker *spare;
};

static inline void step(struct ws_labels *labels, struct walker *walker)
{
    if (!walker->frames_left && walker->locations_left) {
        walker->locations_left--;
        const struct ws_frame_span frames = ws_location_frames(
            labels, walker->locations_left ? walker->callers[walker->locations_left - 1]
                                           : walker->entry->key.location);
        walker->frames_left = frames.count < UINT16_MAX ? (uint16_t)frames.count : UINT16_MAX;
        walker->frame = frames.first;
    }
    walker->function = walker->frames_left
                           ? labels->frames.at[walker->frame + --walker->frames_left].function
                           : ENDED;
}

static int by_cost(const void *left, const void *right)
{
    const struct callee *one = left;
    const struct callee *other = right;
    return one->cost.period != other->cost.period ? WS_COMPARE(other->cost.period, one->cost.period)
                                                  : WS_COMPARE(one->function, other->function);
}

/* Puts the walkers of each heavy callee together, in their old order, and drops the rest. */
static callee_list group_by_callee(struct call_tree_builder *builder, struct walker *walkers,
                                   size_t count)
{
    callee_list heavy = {0};
    const size_t functions = builder->labels->functions.count;
    if (builder->labels->arena->failed ||
        !WS_RESERVE(builder->scratch, builder->callees, functions) ||
        !WS_RESERVE(builder->scratch, builder->seen, functions))
        return heavy;
    size_t seen = 0;
    for (size_t i = 0; i < count; i++) {
        if (i + PREFETCH_DISTANCE < count)
            __builtin_prefetch(walkers[i + PREFETCH_DISTANCE].entry);
        struct callee *callee = &builder->callees.at[walkers[i].function];
        if (!callee->count++)
            builder->seen.at[seen++] = callee->function = walkers[i].function;
        ws_cost_add(&callee->cost, walkers[i].entry->cost);
    }
    size_t kept = 0;
    for (size_t i = 0; i < seen; i++) {
        struct callee *callee = &builder->callees.at[builder->seen.at[i]];
        callee->first = kept;
        if (callee->cost.period <= builder->min_period)
            callee->count = 0;
        kept += callee->count;
        if (callee->count)
            WS_PUSH(builder->scratch, heavy, *callee);
    }
    for (size_t i = 0; seen > 1 && i < count; i++) {
        struct callee *callee = &builder->callees.at[walkers[i].function];
        if (callee->count)
            builder->spare[callee->first++] = walkers[i];
    }
    memcpy(walkers, builder->spare, seen > 1 ? kept * sizeof(*walkers) : 0);
    for (size_t i = 0; i < seen; i++)
        builder->callees.at[builder->seen.at[i]] = (struct callee){0};
    WS_SORT(heavy, by_cost);
    return heavy;
}

/* Steps past the function, which may call itself, and returns how many walkers go on. */
static size_t descend(struct ws_labels *labels, struct walker *walkers, size_t count,
                      struct ws_cost *self)
{
    size_t remaining = 0;
    for (size_t i = 0; i < count; i++) {
        if (i + PREFETCH_DISTANCE < count) {
            const struct walker *later = &walkers[i + PREFETCH_DISTANCE];
            __builtin_prefetch(later->callers + later->locations_left);
            __builtin_prefetch(later->entry);
        }
        struct walker walker = walkers[i];
        while (walker.function == walkers[i].function)
            step(labels, &walker);
        if (walker.function == ENDED)
            ws_cost_add(self, walker.entry->cost);
        else
            walkers[remaining++] = walker;
    }
    return remaining;
}

static void add_callees(struct call_tree_builder *builder, struct walker *walkers, size_t count,
                        int depth)
{
    struct ws_arena *arena = builder->labels->arena;
    const size_t columns = builder->hotspots->columns.count;
    const callee_list callees = group_by_callee(builder, walkers, count);
    WS_EACH (callee, callees) {
        const struct ws_function_label *label = &builder->labels->functions.at[callee->function];
        struct ws_hist_row row = {.inlined = label->inlined, .depth = depth};
        ws_fields_clear(ws_hist_row_fields, &row);
        row.cells[WS_KEY_MODULE] = label->module->name;
        row.cells[WS_KEY_FUNCTION] = label->full_name;
        row.self = WS_NEW(arena, struct ws_cost, 2 * columns);
        if (!row.self)
            return;
        row.total = row.self + columns;
        *row.total = callee->cost;
        WS_PUSH(arena, builder->hotspots->call_tree, row);
        const size_t below =
            descend(builder->labels, walkers + callee->first, callee->count, row.self);
        if (depth < MAX_TREE_DEPTH)
            add_callees(builder, walkers + callee->first, below, depth + 1);
    }
}

void ws_call_tree_build(struct ws_labels *labels, struct ws_hotspots *hotspots)
{
    const struct ws_profile *profile = labels->binaries->profile;
    if (!hotspots->columns.count)
        return;
    WS_SCOPED_ARENA(scratch);
    struct call_tree_builder builder = {
        .scratch = &scratch, .labels = labels, .hotspots = hotspots};
    builder.min_period = ws_column_event(hotspots, 0)->cost.period / MIN_SHARE_DIVISOR;
    builder.spare = WS_NEW(&scratch, struct walker, profile->entries.count);
    struct walker *walkers = WS_NEW(&scratch, struct walker, profile->entries.count);
    size_t count = 0;
    WS_EACH (entry, profile->entries) {
        const struct ws_numbers callers = ws_walk_callers(profile, entry);
        if (!walkers || !builder.spare || hotspots->column_of[entry->key.event] != 0)
            continue;
        walkers[count] = (struct walker){
            .callers = callers.at, .entry = entry, .locations_left = (uint16_t)(callers.count + 1)};
        step(labels, &walkers[count++]);
    }
    if (count)
        add_callees(&builder, walkers, count, 0);
    labels->arena->failed |= scratch.failed;
}
