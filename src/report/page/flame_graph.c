/*
 * Merges call stacks into a flame graph of their widest frames. The graph grows a level at a time,
 * so that nothing is visited under a frame that is already too thin to be kept.
 */
#include "base/order.h"
#include "report/page/stacks.h"

/* A stack that has more frames, and the last frame that it reached, as a `parent`. */
struct open_stack {
    uint32_t stack;
    uint32_t frame;
};

struct ranked_frame {
    double total;
    uint32_t position;
};

struct flame_builder {
    struct ws_arena scratch;
    const struct ws_page_stacks *stacks;
    bool bottom_up;
    WS_TABLE(struct ws_flame_frame) frames;
    WS_VEC(struct open_stack) cursors;
    /* The widest frames of the first `ranked`, in order; one more than will be kept. */
    WS_VEC(struct ranked_frame) widest;
    size_t ranked;
    /* There are enough frames of this width, so no later one that is as thin can be kept. */
    double too_thin;
};

static void builder_deinit(struct flame_builder *builder)
{
    ws_table_deinit(&builder->frames.table);
    ws_arena_deinit(&builder->scratch);
}

static void add_level(struct flame_builder *builder, size_t depth)
{
    const struct ws_page_stacks *stacks = builder->stacks;
    size_t remaining = 0;
    WS_EACH (cursor, builder->cursors) {
        if (cursor->frame && builder->frames.at[cursor->frame - 1].total <= builder->too_thin)
            continue;
        const struct ws_named_stack *stack = &stacks->hotspots->stacks.at[cursor->stack];
        const size_t at = builder->bottom_up ? stack->frames.count - 1 - depth : depth;
        struct ws_flame_frame *frame = WS_ROW(&builder->scratch, builder->frames, cursor->frame,
                                              stacks->functions[stack->frames.at[at]].same_as);
        if (!frame)
            continue;
        frame->total += ws_stack_cost(stacks, stack);
        if (depth + 1 == stack->frames.count)
            frame->self += ws_stack_cost(stacks, stack);
        else
            builder->cursors.at[remaining++] = (struct open_stack){
                .stack = cursor->stack, .frame = WS_POSITION(builder->frames, frame) + 1};
    }
    builder->cursors.count = remaining;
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
            WS_PUSH(&builder->scratch, builder->widest,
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
        frame.key.parent = frame.key.parent ? numbers[frame.key.parent - 1] : 0;
        WS_PUSH(builder->stacks->scratch, graph.frames, frame);
        numbers[i] = (uint32_t)graph.frames.count;
    }
    return graph;
}

struct ws_flame_graph ws_build_flame_graph(const struct ws_page_stacks *stacks, bool bottom_up,
                                           size_t limit)
{
    WS_CLEANUP(builder_deinit)
    struct flame_builder builder = {.stacks = stacks, .bottom_up = bottom_up};
    const struct ws_hotspots *hotspots = stacks->hotspots;
    WS_RESERVE(&builder.scratch, builder.cursors, hotspots->stacks.count);
    WS_EACH (stack, hotspots->stacks) {
        if (ws_stack_cost(stacks, stack) > 0)
            WS_PUSH(&builder.scratch, builder.cursors,
                    (struct open_stack){.stack = (uint32_t)(stack - hotspots->stacks.at)});
    }
    add_level(&builder, 0);
    rank_new_frames(&builder, limit);
    ws_ints innermost = {0};
    for (size_t i = 0; bottom_up && i < builder.widest.count && i < limit; i++)
        WS_PUSH(&builder.scratch, innermost, (int)builder.widest.at[i].position);
    for (size_t depth = 1; builder.cursors.count; depth++) {
        add_level(&builder, depth);
        if (builder.frames.count - builder.ranked > limit)
            rank_new_frames(&builder, limit);
    }
    rank_new_frames(&builder, limit);
    uint32_t *numbers = WS_NEW(&builder.scratch, uint32_t, builder.frames.count + 1);
    stacks->scratch->failed |= builder.scratch.failed;
    if (!numbers || builder.scratch.failed)
        return (struct ws_flame_graph){0};
    for (size_t i = 0; i < builder.widest.count && i < limit; i++)
        numbers[builder.widest.at[i].position] = 1;
    WS_EACH (position, innermost)
        numbers[*position] = 1;
    return kept_frames(&builder, numbers);
}
