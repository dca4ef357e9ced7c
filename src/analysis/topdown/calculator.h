/* Computes a core's nodes and metrics over a view. */
#pragma once

#include "analysis/topdown/plans.h"

/* It works on the view's current window. Results go in `arena`, and temporary data in `scratch`. */
struct ws_calculator {
    struct ws_arena *arena;
    struct ws_arena *scratch;
    struct ws_view *view;
    struct ws_expander expander;
    /* Expands as if every event had been counted. */
    struct ws_expander ideal;
    /* NULL when memory is out. */
    struct ws_formula_plan *plan;
};

struct ws_calculator ws_calculator_for(struct ws_arena *arena, struct ws_arena *scratch,
                                       struct ws_view *view);

/* Returns the definition's names and unit, with no value yet. */
struct ws_metric_value ws_metric_of(const struct ws_core *core,
                                    const struct ws_definition *definition);
struct ws_metric_value ws_calculate(struct ws_calculator *calculator,
                                    const struct ws_definition *definition);

/* Only the value, which saves the time of its confidence interval. */
double ws_calculate_value(struct ws_calculator *calculator, const struct ws_definition *definition);

/* Adds the nodes that the core has or is expected to have, down to the selected level. */
void ws_calculate_tree(struct ws_calculator *calculator, ws_metric_values *nodes);
/* Adds the metrics that the counts allow. */
void ws_calculate_metrics(struct ws_calculator *calculator, ws_metric_values *metrics);
/* Withdraws the metrics that are built on nodes which the checks have rejected. */
void ws_withdraw_dependent_metrics(struct ws_calculator *calculator, struct ws_topdown *topdown);
/* Returns the message of the core file's first failed check, or NULL. */
const char *ws_failed_check(struct ws_calculator *calculator);
