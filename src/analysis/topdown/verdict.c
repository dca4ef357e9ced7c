#include "analysis/topdown/verdict.h"

#include "analysis/topdown/sanity.h"
#include "base/text.h"

#include <math.h>

/*
 * A lead of fewer points than this decides nothing where no confidence interval shows the error, or
 * where the interval omits a model's own.
 */
#define MIN_LEAD 3.0
#define MAX_SUGGESTIONS 4

static const char retiring[] = "retiring";

struct chooser {
    struct ws_arena *arena;
    const struct ws_core *core;
    const ws_metric_values *nodes;
    struct ws_verdict *verdict;
};

static double threshold(const struct chooser *chooser, const struct ws_metric_value *node)
{
    return ws_core_definition(chooser->core, node->name)->threshold;
}

static bool is_stall_under(const struct ws_metric_value *node, const char *parent)
{
    return ws_strcaseeq(node->parent, parent) && !ws_strcaseeq(node->name, retiring);
}

/*
 * Shares in different units cannot be ranked, so only the unit of the first node above its
 * threshold is considered.
 */
static const struct ws_metric_value *find_leader(const struct chooser *chooser, const char *parent)
{
    const struct ws_metric_value *leader = NULL;
    WS_EACH (node, *chooser->nodes) {
        if (is_stall_under(node, parent) && node->value > threshold(chooser, node) &&
            (!leader || (ws_unit_equal(node->unit, leader->unit) && node->value > leader->value)))
            leader = node;
    }
    return leader;
}

/* Finds an unavailable sibling that could exceed the leader, given the unexplained share. */
static const struct ws_metric_value *unknown_sibling(const struct chooser *chooser,
                                                     const char *parent,
                                                     const struct ws_metric_value *leader)
{
    const struct ws_metric_value *above =
        parent ? ws_metric_values_find(chooser->nodes, parent) : NULL;
    double left = above && leader && ws_unit_equal(above->unit, leader->unit) ? above->value : 100;
    WS_EACH (node, *chooser->nodes) {
        if (ws_strcaseeq(node->parent, parent) && ws_metric_available(node) &&
            (!leader || ws_unit_equal(node->unit, leader->unit)))
            left -= node->value;
    }
    WS_EACH (node, *chooser->nodes) {
        if (is_stall_under(node, parent) && !ws_metric_available(node) && !node->beyond_core &&
            !node->below_threshold && left > threshold(chooser, node) &&
            (!leader || left > leader->value))
            return node;
    }
    return NULL;
}

/* Without a leader, this finds the level 1 stalls whose intervals cross their thresholds. */
static void find_rivals(const struct chooser *chooser, const struct ws_metric_value *leader)
{
    double lead = -INFINITY;
    if (leader)
        lead = (isnan(leader->low) ? leader->value : leader->low) -
               (leader->simulated || isnan(leader->low)) * MIN_LEAD;
    WS_EACH (node, *chooser->nodes) {
        const double high = isnan(node->high) ? node->value : node->high;
        if (node != leader && is_stall_under(node, leader ? leader->parent : NULL) &&
            (!leader || ws_unit_equal(node->unit, leader->unit)) && high >= lead &&
            high > threshold(chooser, node))
            WS_PUSH(chooser->arena, chooser->verdict->rivals, node->name);
    }
}

static const char *explain_no_verdict(const struct chooser *chooser,
                                      const struct ws_metric_value *unknown)
{
    bool complete = false;
    double sum = ws_level_1_sum(chooser->nodes, &complete);
    const char *label = ws_lower(chooser->arena, unknown->label);
    if (sum > 0)
        return ws_format(chooser->arena,
                         "the level 1 figures that are known add up to only %.0f%%, and the rest "
                         "could be %s",
                         sum, label);
    if (unknown->cause == WS_UNAVAILABLE_MISSING_EVENTS)
        return ws_format(chooser->arena, "%s %s", label, unknown->reason);
    return unknown->reason;
}

void ws_extend_verdict(struct ws_arena *arena, const struct ws_core *core,
                       struct ws_verdict *verdict, const char *name)
{
    const struct ws_definition *node = ws_core_definition(core, name);
    WS_PUSH(arena, verdict->path, node->name);
    if (node->meaning)
        verdict->meaning = node->meaning;
    if (node->advice)
        verdict->advice = node->advice;
}

void ws_choose_verdict(struct ws_arena *arena, const struct ws_core *core,
                       struct ws_topdown *topdown)
{
    const struct chooser chooser = {
        .arena = arena, .core = core, .nodes = &topdown->nodes, .verdict = &topdown->verdict};
    if (topdown->verdict.reason || !topdown->nodes.count)
        return;
    const struct ws_metric_value *leader = find_leader(&chooser, NULL);
    const struct ws_metric_value *unknown = unknown_sibling(&chooser, NULL, leader);
    bool any_known = false;
    WS_EACH (node, topdown->nodes)
        any_known |= node->level == 1 && ws_metric_available(node);
    if (unknown || !any_known) {
        topdown->verdict.reason =
            explain_no_verdict(&chooser, unknown ? unknown : topdown->nodes.at);
        return;
    }
    /* With no stall above its threshold, the verdict is retiring. */
    ws_extend_verdict(arena, core, &topdown->verdict, leader ? leader->name : retiring);
    find_rivals(&chooser, leader);
    if (!leader)
        leader = ws_metric_values_find(&topdown->nodes, retiring);
    while (leader && !topdown->verdict.rivals.count) {
        const char *parent = leader->name;
        leader = find_leader(&chooser, parent);
        if (!leader || unknown_sibling(&chooser, parent, leader))
            break;
        ws_extend_verdict(arena, core, &topdown->verdict, leader->name);
        find_rivals(&chooser, leader);
    }
}

static bool is_possible(struct ws_calculator *calculator, const struct ws_definition *definition)
{
    return ws_expansion_possible(ws_expand(&calculator->ideal, definition));
}

static bool has_members(struct ws_calculator *calculator, const char *group)
{
    WS_EACH (member, calculator->view->core->definitions) {
        if (ws_strings_find_nocase(&(*member)->groups, group) >= 0 &&
            is_possible(calculator, *member))
            return true;
    }
    return false;
}

static bool has_unseen_children(struct ws_calculator *calculator, const struct ws_topdown *topdown,
                                const char *parent)
{
    WS_EACH (child, calculator->view->core->definitions) {
        if (ws_strcaseeq((*child)->parent, parent) && is_possible(calculator, *child) &&
            !ws_metric_values_find(&topdown->nodes, (*child)->name))
            return true;
    }
    return false;
}

void ws_suggest_next(struct ws_calculator *calculator, struct ws_topdown *topdown)
{
    const struct ws_core *core = calculator->view->core;
    const struct ws_selection *selection = &calculator->view->measurement->run.selection;
    struct ws_verdict *verdict = &topdown->verdict;
    /* Run-ahead has already simulated all that it can. */
    if (!verdict->path.count || !core->name || calculator->view->measurement->run.runahead)
        return;
    if (!selection->drill &&
        has_unseen_children(calculator, topdown, verdict->path.at[verdict->path.count - 1]))
        WS_PUSH(calculator->arena, verdict->next, "--drill");
    const struct ws_definition *node = NULL;
    for (size_t step = verdict->path.count; step-- > 0 && !(node && node->next.count);)
        node = ws_core_definition(core, verdict->path.at[step]);
    for (size_t i = 0; node && i < node->next.count && verdict->next.count < MAX_SUGGESTIONS; i++) {
        const char *group = node->next.at[i];
        if (ws_strings_find_nocase(&selection->groups, group) < 0 && has_members(calculator, group))
            ws_strings_addf(calculator->arena, &verdict->next, "-m %s", group);
    }
}
