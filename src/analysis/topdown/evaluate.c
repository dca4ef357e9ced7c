#include "analysis/topdown/evaluate.h"

#include "analysis/topdown/calculator.h"
#include "analysis/topdown/cross_checks.h"
#include "analysis/topdown/dead_counters.h"
#include "analysis/topdown/memory.h"
#include "analysis/topdown/reported_percentages.h"
#include "analysis/topdown/sanity.h"
#include "analysis/topdown/totals.h"
#include "analysis/topdown/verdict.h"
#include "analysis/topdown/windows.h"
#include "catalog/selection.h"

struct ws_error *ws_topdown_evaluate(struct ws_arena *arena, struct ws_view *view,
                                     struct ws_window window, enum ws_tree_source source,
                                     struct ws_topdown *topdown, bool *used_reported)
{
    const struct ws_measurement *measurement = view->measurement;
    *topdown = (struct ws_topdown){
        .window = window,
        .scope = window.scope == WS_ALL_SCOPES ? NULL : measurement->counts.scopes.at[window.scope],
        .time = ws_counts_slice_start(&measurement->counts, window.end),
    };
    WS_SCRATCH_ARENA(scratch, arena);
    ws_view_move(view, window);
    struct ws_calculator calculator = ws_calculator_for(arena, &scratch, view);
    ws_calculate_metrics(&calculator, &topdown->metrics);
    ws_take_reported_metrics(arena, view, &topdown->metrics);
    ws_check_metrics(arena, topdown);
    ws_check_miss_ratios(&calculator, topdown);
    ws_add_totals(arena,
                  view->event_list ? view->event_list
                                   : ws_find_totals(&scratch, measurement, view->type),
                  topdown);
    ws_mark_dead_totals(view, topdown);

    ws_calculate_tree(&calculator, &topdown->nodes);
    /* With only -e, the tree is shown only if those events happen to give one. */
    if (measurement->run.selection.events_only && !ws_topdown_known_nodes(topdown))
        topdown->nodes.count = 0;
    bool reported = source == WS_TREE_FROM_COUNTS_OR_REPORTED &&
                    (!ws_topdown_known_nodes(topdown) || ws_reported_says_more(view, topdown)) &&
                    ws_take_reported_percentages(arena, view, &topdown->nodes);
    if (used_reported)
        *used_reported = reported;
    ws_check_tree(arena, topdown, reported ? NULL : ws_failed_check(&calculator), 0);
    ws_withdraw_dependent_metrics(&calculator, topdown);
    const bool simulated = measurement->run.model;
    WS_EACH (node, topdown->nodes)
        node->simulated = simulated;
    if (measurement->run.runahead)
        ws_weigh_windows(arena, measurement, topdown);
    ws_choose_verdict(arena, view->core, topdown);
    /* A view of many windows makes the rows of tables, which have no suggestions. */
    if (!view->event_list)
        ws_suggest_next(&calculator, topdown);
    ws_cross_check_verdict(&calculator, topdown);
    if (ws_selection_wants_memory(&measurement->run.selection))
        ws_answer_memory(&calculator, topdown);
    else if (simulated)
        ws_answer_memory_unasked(&calculator, topdown);
    WS_EACH (metric, topdown->metrics)
        metric->simulated =
            simulated && (measurement->run.simulation || !ws_is_time_metric(metric));
    return ws_arena_error(arena);
}
