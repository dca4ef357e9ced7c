#include "analysis/topdown/cross_checks.h"

#include "analysis/topdown/dead_counters.h"
#include "base/amounts.h"
#include "base/text.h"

#include <math.h>

/* Counts that were multiplexed may disagree by this factor. */
#define TOLERANCE 1.15
/* The slots a cycle of the widest cores: of Intel's hybrid CPUs, and of any. */
#define MAX_HYBRID_WIDTH 8.0
#define MAX_WIDTH 10.0
/* Where branches were not counted, this share of the instructions may be fused with another. */
#define MAX_FUSED 0.3
/* No misprediction wastes more than a full reorder buffer and the restart, in cycles. */
#define MAX_MISPREDICT_CYCLES 100.0

static double value_of(struct ws_calculator *calculator, const char *name)
{
    const struct ws_definition *definition = ws_core_definition(calculator->view->core, name);
    return definition ? ws_calculate_value(calculator, definition) : NAN;
}

void ws_check_miss_ratios(struct ws_calculator *calculator, struct ws_topdown *topdown)
{
    WS_EACH (metric, topdown->metrics) {
        if (metric->value > 1 && metric->caveats.count &&
            calculator->view->measurement->run.source == WS_SOURCE_IMPORTED &&
            ws_ends_with_nocase(metric->name, "_miss_ratio"))
            ws_metric_reject(metric, ws_format(calculator->arena,
                                               "its events give %.2f misses for each access, so "
                                               "they do not count the same accesses",
                                               metric->value));
    }
}

/* A core that was only inferred may be narrower than the real one. */
static double max_width(struct ws_calculator *calculator)
{
    const struct ws_view *view = calculator->view;
    const double counted =
        value_of(calculator, "total_slots") / value_of(calculator, "cycle_count");
    const double known = view->measurement->run.cpu ? value_of(calculator, "width") : NAN;
    const char *pmu = view->measurement->types.at[view->type].pmu;
    if (isfinite(counted) || isfinite(known))
        return fmax(counted, known);
    return pmu && ws_skip_prefix_nocase(pmu, "cpu_") ? MAX_HYBRID_WIDTH : MAX_WIDTH;
}

/* Each instruction that retires takes a slot, except a branch that is fused with its comparison. */
static const char *why_too_little_retires(struct ws_calculator *calculator,
                                          const struct ws_topdown *topdown)
{
    const struct ws_metric_value *retiring = ws_metric_values_find(&topdown->nodes, "retiring");
    const double ipc = ws_topdown_metric(topdown, "ipc");
    if (!ws_metric_available(retiring) || ws_node_whole(retiring).kind != WS_UNIT_SLOTS ||
        isnan(ipc))
        return NULL;
    const double branches =
        value_of(calculator, "all_branches") / value_of(calculator, "instruction_count");
    const double width = max_width(calculator);
    const double least = 100 * ipc * (1 - (isnan(branches) ? MAX_FUSED : branches)) / width;
    /* perf rounds its percentages, and so a point is allowed too. */
    if (!(TOLERANCE * fmax(retiring->value, retiring->high) + 1 < least))
        return NULL;
    return ws_format(calculator->arena,
                     "retiring is %.1f%%, but %.2f instructions a cycle need at least %.0f%% of "
                     "%.0f slots, so the tree is in doubt. Multiplexing can cause that; measure "
                     "again with fewer events, and without -d or -ddd",
                     retiring->value, ipc, least, width);
}

static void withhold(struct ws_arena *arena, struct ws_topdown *topdown, const char *reason)
{
    topdown->verdict = (struct ws_verdict){.reason = reason};
    WS_EACH (node, topdown->nodes) {
        if (ws_metric_available(node))
            ws_strings_add(arena, &node->caveats, "The counts beside the tree contradict it.");
    }
}

/* Bad speculation that mispredictions cannot explain is machine clears. */
static void check_bad_speculation(struct ws_calculator *calculator, struct ws_topdown *topdown)
{
    struct ws_arena *arena = calculator->arena;
    struct ws_verdict *verdict = &topdown->verdict;
    if (!ws_strcaseeq(verdict->path.at[0], "bad_speculation") ||
        ws_strings_find_nocase(&verdict->path, "machine_clears") >= 0)
        return;
    const double misses = value_of(calculator, "mispredicted_branches");
    const double percent = 100 * misses / value_of(calculator, "cycle_count");
    const struct ws_metric_value *node = ws_metric_values_find(&topdown->nodes, "bad_speculation");
    if (!(MAX_MISPREDICT_CYCLES * percent < node->value / 2))
        return;
    const char *evidence =
        ws_format(arena, "%s branch misses at %.0f cycles each are only %s of the cycles",
                  ws_amount_text(arena, misses, WS_NO_UNIT), WS_TYPICAL_MISPREDICT_CYCLES,
                  ws_fine_percent(arena, WS_TYPICAL_MISPREDICT_CYCLES * percent));
    if (verdict->path.count > 1) {
        withhold(arena, topdown,
                 ws_format(arena,
                           "the tree blames mispredictions, but %s; measure again with "
                           "fewer events",
                           evidence));
        return;
    }
    const struct ws_definition *clears =
        ws_core_definition(calculator->view->core, "machine_clears");
    verdict->meaning = ws_format(arena, "It is not branches: %s. That points to machine clears. %s",
                                 evidence, clears->meaning);
    verdict->advice = clears->advice;
    verdict->next.count = 0;
}

void ws_cross_check_verdict(struct ws_calculator *calculator, struct ws_topdown *topdown)
{
    const struct ws_view *view = calculator->view;
    if (view->measurement->run.source != WS_SOURCE_IMPORTED || !view->groups.count ||
        !topdown->verdict.path.count)
        return;
    const char *reason = why_too_little_retires(calculator, topdown);
    if (reason)
        withhold(calculator->arena, topdown, reason);
    else
        check_bad_speculation(calculator, topdown);
}
