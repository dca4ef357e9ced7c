/* What a page keeps of the call stacks: two flame graphs, and each function's calls. */
#pragma once

#include "model/hotspots.h"

struct ws_stack_function {
    /* The first frame with the same name and module, which stands for all of them. */
    uint32_t same_as;
    /* Its position in the page's list plus one, once it is there. */
    uint32_t number;
    /* The last stack that was added to `total`, plus one, so that recursion counts once. */
    uint32_t last_stack;
    /* Both hold if it is inlined only in some places. */
    bool is_inlined;
    bool is_called;
    /* In itself, and with all that it calls. */
    double self;
    double total;
};

struct ws_page_stacks {
    struct ws_arena *scratch;
    const struct ws_hotspots *hotspots;
    /* Costs are periods, or samples if the event has no periods. */
    bool by_samples;
    double total;
    /* One for each of the frame names. */
    struct ws_stack_function *functions;
};

static inline double ws_stack_cost(const struct ws_page_stacks *stacks,
                                   const struct ws_named_stack *stack)
{
    if (!stack->frames.count)
        return 0;
    return (double)(stacks->by_samples ? stack->cost.samples : stack->cost.period);
}

struct ws_flame_frame {
    /* The position of the frame above plus one; 0 at the top. */
    uint32_t parent;
    uint32_t function;
    /* Of the stacks that pass through it, and of those that end in it. */
    double total;
    double self;
};

struct ws_flame_graph {
    /* Each comes after its parent. */
    WS_VEC(struct ws_flame_frame) frames;
    /* The cost of the widest frame that was left out, or 0. */
    double widest_left_out;
};

/*
 * flame_graph.c. Keeps the widest `limit` frames. A bottom-up graph starts from the functions in
 * which the stacks end, and keeps up to `limit` of those besides.
 */
struct ws_flame_graph ws_build_flame_graph(const struct ws_page_stacks *stacks, bool bottom_up,
                                           size_t limit);

struct ws_call_edge {
    struct {
        /* A function plus one; 0 where the callee is a stack's outermost frame. */
        uint32_t caller;
        uint32_t callee;
    } key;
    uint32_t last_stack;
    double cost;
};
typedef WS_VEC(struct ws_call_edge) ws_call_edges;

/* call_edges.c. Sets each function's costs, and returns all calls, the costliest first. */
ws_call_edges ws_sum_calls(const struct ws_page_stacks *stacks);
