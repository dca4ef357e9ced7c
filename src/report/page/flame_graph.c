/*
 * Merges call stacks into a flame graph of their widest frames. The graph grows a level at a time,
 * so that nothing is visited under a frame that is already too thin to be kept.
 */
#include "base/order.h"
#include "report/page/stacks.h"

enum {
    /* How many stacks ahead the next function is prefetched. */
    PREFETCH_DISTANCE = 16
};

/* A stack that has more frames. */
struct open_stack {
    const uint32_t *next;
    double cost;
    uint32_t left;
    /* The last frame that it reached, as a `parent`. */
    uint32_t frame;
};

struct ranked_frame {
    double total;
    uint32_t position;
};

struct flame_builder {
    struct ws_arena *scratch;
    const struct ws_page_stacks *stacks;
    bool bottom_up;
    WS_VEC(struct ws_flame_frame) frames;
    /* The stacks that are at one frame are together, so finding a child needs no hash table. */
    WS_VEC(struct open_stack) cursors;
    struct open_stack *spare_cursors;
    /* For each function, the position of its latest frame plus one. */
    uint32_t *latest;
    /* The widest frames of the first `ranked`, in order; one more than will be kept. */
    WS_VEC(struct ranked_frame) widest;
    size_t ranked;
    /* There are enough frames of this width, so no later one that is as thin can be kept. */
    double too_thin;
};

static struct ws_flame_frame *child_frame(struct flame_builder *builder, uint32_t parent,
                                          uint32_t function)
{
    uint32_t *latest = &builder->latest[function];
    if (*latest && builder->frames.at[*latest - 1].parent == parent)
        return &builder->frames.at[*latest - 1];
    struct ws_flame_frame *frame =
        WS_APPEND(builder->scratch, builder->frames,
                  (struct ws_flame_frame){.parent = parent, .function = function});
    *latest = frame ? (uint32_t)builder->frames.count : 0;
    return frame;
}

/* Moves each stack one frame on. */
static void add_level(struct flame_builder *builder)
{
    const struct ws_stack_function *functions = builder->stacks->functions;
    const struct open_stack *end = builder->cursors.at + builder->cursors.count;
    WS_EACH (cursor, builder->cursors) {
        if (end - cursor > PREFETCH_DISTANCE)
            __builtin_prefetch(cursor[PREFETCH_DISTANCE].next);
        struct ws_flame_frame *frame =
            child_frame(builder, cursor->frame, functions[*cursor->next].same_as);
        if (!frame)
            return;
        frame->total += cursor->cost;
        cursor->frame = (uint32_t)(frame - builder->frames.at) + 1;
        if (--cursor->left == 0)
            frame->self += cursor->cost;
        else
            cursor->next += builder->bottom_up ? -1 : 1;
    }
}

static bool goes_on(const struct flame_builder *builder, const struct open_stack *cursor)
{
    return cursor->left && builder->frames.at[cursor->frame - 1].total > builder->too_thin;
}

/* Keeps the stacks that go on, and sorts them by their frames, which are those from `first`. */
static void regroup(struct flame_builder *builder, size_t first)
{
    WS_SCOPED_ARENA(temporary);
    const size_t frames = builder->frames.count - first;
    uint32_t *starts = WS_NEW(&temporary, uint32_t, frames + 1);
    builder->scratch->failed |= temporary.failed;
    if (!starts || builder->scratch->failed) {
        builder->cursors.count = 0;
        return;
    }
    WS_EACH (cursor, builder->cursors)
        starts[cursor->frame - first] += goes_on(builder, cursor);
    for (size_t i = 0; i < frames; i++)
        starts[i + 1] += starts[i];
    struct open_stack *sorted = builder->spare_cursors;
    WS_EACH (cursor, builder->cursors) {
        if (goes_on(builder, cursor))
            sorted[starts[cursor->frame - first - 1]++] = *cursor;
    }
    builder->spare_cursors = builder->cursors.at;
    builder->cursors.at = sorted;
    builder->cursors.count = starts[frames];
}

/* A frame sorts before those under it, as it is at least as wide and was made before them. */
static int by_width(const void *left, const void *right)
{
    const struct ranked_frame *one = left;
    const struct ranked_frame *other = right;
    const int order = WS_COMPARE(other->total, one->total);
    return order ? order : WS_COMPARE(one->position, other->position);
}

static void rank_new_frames(struct flame_builder *builder, size_t limit)
{
    for (; builder->ranked < builder->frames.count; builder->ranked++) {
        const double total = builder->frames.at[builder->ranked].total;
        if (total > builder->too_thin)
            WS_PUSH(builder->scratch, builder->widest,
                    (struct ranked_frame){.total = total, .position = (uint32_t)builder->ranked});
    }
    WS_SORT(builder->widest, by_width);
    if (builder->widest.count > limit) {
        builder->widest.count = limit + 1;
        builder->too_thin = builder->widest.at[limit].total;
    }
}

/* `numbers` marks the frames to keep, and gets their new positions plus one. */
static struct ws_flame_graph kept_frames(const struct flame_builder *builder, uint32_t *numbers)
{
    struct ws_flame_graph graph = {.widest_left_out = builder->too_thin};
    for (size_t i = 0; i < builder->frames.count; i++) {
        struct ws_flame_frame frame = builder->frames.at[i];
        if (!numbers[i])
            continue;
        frame.parent = frame.parent ? numbers[frame.parent - 1] : 0;
        WS_PUSH(builder->stacks->scratch, graph.frames, frame);
        numbers[i] = (uint32_t)graph.frames.count;
    }
    return graph;
}

static void open_stacks(struct flame_builder *builder)
{
    const struct ws_hotspots *hotspots = builder->stacks->hotspots;
    builder->latest = WS_NEW(builder->scratch, uint32_t, hotspots->frame_names.count + 1);
    builder->spare_cursors = WS_NEW(builder->scratch, struct open_stack, hotspots->stacks.count);
    WS_RESERVE(builder->scratch, builder->cursors, hotspots->stacks.count);
    WS_EACH (stack, hotspots->stacks) {
        const double cost = ws_stack_cost(builder->stacks, stack);
        const size_t count = stack->frames.count;
        if (cost > 0 && !builder->scratch->failed)
            WS_PUSH(
                builder->scratch, builder->cursors,
                (struct open_stack){.next = stack->frames.at + (builder->bottom_up ? count - 1 : 0),
                                    .cost = cost,
                                    .left = (uint32_t)count});
    }
}

struct ws_flame_graph ws_build_flame_graph(const struct ws_page_stacks *stacks, bool bottom_up,
                                           size_t limit)
{
    WS_SCOPED_ARENA(scratch);
    struct flame_builder builder = {.scratch = &scratch, .stacks = stacks, .bottom_up = bottom_up};
    ws_ints innermost = {0};
    open_stacks(&builder);
    while (builder.cursors.count) {
        const size_t first = builder.frames.count;
        add_level(&builder);
        if (!first || builder.frames.count - builder.ranked > limit)
            rank_new_frames(&builder, limit);
        for (size_t i = 0; bottom_up && !first && i < builder.widest.count && i < limit; i++)
            WS_PUSH(&scratch, innermost, (int)builder.widest.at[i].position);
        regroup(&builder, first);
    }
    rank_new_frames(&builder, limit);
    uint32_t *numbers = WS_NEW(&scratch, uint32_t, builder.frames.count + 1);
    stacks->scratch->failed |= scratch.failed;
    if (!numbers || scratch.failed)
        return (struct ws_flame_graph){0};
    for (size_t i = 0; i < builder.widest.count && i < limit; i++)
        numbers[builder.widest.at[i].position] = 1;
    WS_EACH (position, innermost)
        numbers[*position] = 1;
    return kept_frames(&builder, numbers);
}
