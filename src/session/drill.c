#include "session/drill.h"

#include "analysis/analyse.h"
#include "base/text.h"

struct ws_drill_node {
    int type;
    const char *name;
    size_t times_counted;
};

/* NULL if no group counts the node's children. */
static struct ws_drill_node *find_node(struct ws_drill *drill, const struct ws_plan *plan, int type,
                                       const char *name)
{
    WS_EACH (node, drill->nodes) {
        if (node->type == type && ws_strcaseeq(node->name, name))
            return node;
    }
    WS_EACH (group, plan->groups) {
        if (group->type == type && ws_strcaseeq(group->drill_node, name))
            return WS_APPEND(drill->arena, drill->nodes,
                             (struct ws_drill_node){.type = type, .name = group->drill_node});
    }
    return NULL;
}

/*
 * Rotates among the nodes on the verdict's path and its rivals, so that each level is
 * counted throughout the run.
 */
static const char *next_drill_node(struct ws_drill *drill, const struct ws_plan *plan,
                                   const struct ws_result *result)
{
    const ws_strings *lists[] = {&result->whole.verdict.path, &result->whole.verdict.rivals};
    /* With room for every node, appending moves none. */
    if (!WS_RESERVE(drill->arena, drill->nodes, plan->groups.count))
        return NULL;
    struct ws_drill_node *chosen = NULL;
    for (size_t i = 0; i < WS_LENGTH(lists); i++) {
        WS_EACH (name, *lists[i]) {
            struct ws_drill_node *node = find_node(drill, plan, result->type, *name);
            if (node && (!chosen || node->times_counted < chosen->times_counted))
                chosen = node;
        }
    }
    if (!chosen)
        return NULL;
    chosen->times_counted++;
    return chosen->name;
}

struct ws_error *ws_drill_step(struct ws_drill *drill, struct ws_counters *counters, size_t slice)
{
    WS_SCOPED_ARENA(scratch);
    struct ws_measurement so_far = *counters->measurement;
    so_far.counts.slicing = WS_SLICES_INTERNAL;
    so_far.counts.scopes.count = 0;
    so_far.counts.slice_ends = (ws_doubles){
        .at = WS_NEW(&scratch, double, slice + 1), .count = slice + 1, .capacity = slice + 1};
    if (!(so_far.run.elapsed > 0))
        so_far.run.elapsed = 1;
    WS_TRY(ws_arena_error(&scratch));
    ws_results results = {0};
    WS_TRY(ws_analyse_window(&scratch, drill->catalog, &so_far, ws_counts_whole(&so_far.counts),
                             &results));
    WS_EACH (result, results) {
        if (result->type != WS_NO_TYPE)
            ws_counters_set_drill_node(counters, result->type,
                                       next_drill_node(drill, counters->plan, result));
    }
    return NULL;
}

void ws_drill_finish(const struct ws_plan *plan, struct ws_measurement *measurement)
{
    for (size_t i = 0; i < plan->groups.count; i++) {
        struct ws_group *group = &measurement->counts.groups.at[i];
        if (plan->groups.at[i].drill_node &&
            ws_group_sum(group, 0, ws_counts_whole(&measurement->counts)).running <= 0)
            group->counters.count = group->series.count = 0;
    }
}
