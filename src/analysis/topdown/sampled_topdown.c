#include "analysis/topdown/sampled_topdown.h"

#include "analysis/topdown/sanity.h"
#include "analysis/topdown/verdict.h"
#include "base/text.h"

#include <math.h>

/*
 * Limits on the confidence interval's half-width, in percentage points: for showing a node, for
 * reporting a tie, and for applying the core file's checks.
 */
#define MAX_MARGIN 25.0
#define MAX_TIE_MARGIN 10.0
#define MAX_CHECKED_MARGIN 5.0
/* The limit for a metric, as a fraction of its value. */
#define MAX_METRIC_MARGIN 0.5

static const char too_few[] = "too few samples";

static double margin_of(const struct ws_metric_value *metric)
{
    return isnan(metric->low) ? INFINITY
                              : fmax(metric->high - metric->value, metric->value - metric->low);
}

static double widest_at_level_1(const ws_metric_values *nodes)
{
    double widest = 0;
    WS_EACH (node, *nodes) {
        if (node->level == 1 && ws_metric_available(node))
            widest = fmax(widest, margin_of(node));
    }
    return widest;
}

static void add_ipc(struct ws_calculator *calculator, struct ws_topdown *topdown)
{
    const struct ws_definition *definition = ws_core_definition(calculator->view->core, "ipc");
    if (!definition || !ws_expand(&calculator->expander, definition)->expression)
        return;
    struct ws_metric_value ipc = ws_calculate(calculator, definition);
    if (ws_metric_available(&ipc) && margin_of(&ipc) > MAX_METRIC_MARGIN * ipc.value)
        ws_metric_withdraw(&ipc, too_few);
    WS_PUSH(calculator->arena, topdown->metrics, ipc);
}

static void withdraw_imprecise(struct ws_topdown *topdown)
{
    if (widest_at_level_1(&topdown->nodes) > MAX_MARGIN)
        topdown->verdict.reason = too_few;
    WS_EACH (node, topdown->nodes) {
        const bool imprecise = topdown->verdict.reason || margin_of(node) > MAX_MARGIN;
        if (ws_metric_available(node) ? imprecise : node->cause == WS_UNAVAILABLE_ZERO_DIVISOR)
            ws_metric_withdraw(node, too_few);
    }
}

static void keep_steps(struct ws_calculator *calculator, struct ws_verdict *verdict, size_t steps)
{
    const ws_strings path = verdict->path;
    *verdict = (struct ws_verdict){0};
    for (size_t i = 0; i < steps; i++)
        ws_extend_verdict(calculator->arena, calculator->view->core, verdict, path.at[i]);
}

/* Sampling error can lift a share over its threshold, so its whole interval must be over. */
static void require_significance(struct ws_calculator *calculator, struct ws_topdown *topdown)
{
    const struct ws_core *core = calculator->view->core;
    struct ws_verdict *verdict = &topdown->verdict;
    for (size_t step = 0; step < verdict->path.count; step++) {
        const struct ws_metric_value *node =
            ws_metric_values_find(&topdown->nodes, verdict->path.at[step]);
        if (ws_strcaseeq(verdict->path.at[step], "retiring") ||
            node->low > ws_core_definition(core, node->name)->threshold)
            continue;
        if (step || verdict->path.count > 1)
            keep_steps(calculator, verdict, step ? step : 1);
        if (!step)
            WS_PUSH(calculator->arena, verdict->rivals, "retiring");
    }
}

static void drop_imprecise_tie(struct ws_arena *arena, struct ws_topdown *topdown)
{
    const struct ws_verdict *verdict = &topdown->verdict;
    if (verdict->path.count != 1 || !verdict->rivals.count ||
        widest_at_level_1(&topdown->nodes) <= MAX_TIE_MARGIN)
        return;
    const struct ws_metric_value *leader =
        ws_metric_values_find(&topdown->nodes, verdict->path.at[0]);
    const struct ws_metric_value *second =
        ws_metric_values_find(&topdown->nodes, verdict->rivals.at[0]);
    topdown->verdict = (struct ws_verdict){
        .reason = ws_format(arena, "%s to tell %s from %s", too_few, ws_lower(arena, leader->label),
                            ws_lower(arena, second->label)),
    };
}

/* Deeper levels were not asked for, so nodes whose events were not sampled are left out. */
static void drop_unsampled(struct ws_topdown *topdown)
{
    size_t kept = 0;
    WS_EACH (node, topdown->nodes) {
        const bool unsampled = node->beyond_core || node->cause == WS_UNAVAILABLE_MISSING_EVENTS;
        if (!node->parent || !unsampled)
            topdown->nodes.at[kept++] = *node;
    }
    topdown->nodes.count = kept;
}

void ws_topdown_from_samples(struct ws_calculator *calculator, const ws_strings *caveats,
                             struct ws_topdown *topdown)
{
    struct ws_arena *arena = calculator->arena;
    *topdown = (struct ws_topdown){.window = calculator->view->window};
    add_ipc(calculator, topdown);
    ws_calculate_tree(calculator, &topdown->nodes);
    withdraw_imprecise(topdown);
    /* The core file's checks do not allow for sampling error. */
    const double slack = widest_at_level_1(&topdown->nodes);
    if (!topdown->verdict.reason)
        ws_check_tree(arena, topdown,
                      slack > MAX_CHECKED_MARGIN ? NULL : ws_failed_check(calculator), slack);
    if (topdown->impossible && topdown->verdict.reason)
        topdown->verdict.reason =
            ws_format(arena, "%s, which few samples or skid can cause", topdown->verdict.reason);
    ws_check_metrics(arena, topdown);
    ws_choose_verdict(arena, calculator->view->core, topdown);
    require_significance(calculator, topdown);
    drop_imprecise_tie(arena, topdown);
    drop_unsampled(topdown);
    ws_add_caveats(arena, topdown, caveats);
}
