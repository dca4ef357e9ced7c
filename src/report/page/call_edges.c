/* Adds up the cost of each function, and of each call from one function to another. */
#include "base/order.h"
#include "report/page/stacks.h"

static int by_cost(const void *left, const void *right)
{
    const struct ws_call_edge *one = left;
    const struct ws_call_edge *other = right;
    int order = WS_COMPARE(other->cost, one->cost);
    order = order ? order : WS_COMPARE(one->key.caller, other->key.caller);
    return order ? order : WS_COMPARE(one->key.callee, other->key.callee);
}

ws_call_edges ws_sum_calls(const struct ws_page_stacks *stacks)
{
    WS_TABLE(struct ws_call_edge) edges = {0};
    uint32_t number = 0;
    WS_EACH (stack, stacks->hotspots->stacks) {
        const double cost = ws_stack_cost(stacks, stack);
        uint32_t caller = 0;
        number++;
        for (size_t i = 0; cost > 0 && i < stack->frames.count; i++) {
            const uint32_t callee = stacks->functions[stack->frames.at[i]].same_as;
            struct ws_stack_function *function = &stacks->functions[callee];
            function->total += function->last_stack == number ? 0 : cost;
            function->last_stack = number;
            struct ws_call_edge *edge = WS_ROW(stacks->scratch, edges, caller, callee);
            if (edge && edge->last_stack != number) {
                edge->cost += cost;
                edge->last_stack = number;
            }
            caller = callee + 1;
        }
        if (caller)
            stacks->functions[caller - 1].self += cost;
    }
    ws_call_edges sorted = {0};
    WS_EXTEND(stacks->scratch, sorted, edges);
    ws_table_deinit(&edges.table);
    WS_SORT(sorted, by_cost);
    return sorted;
}
