/*
 * Which formulas apply, and which groups they read, depends on the states of the events and hardly
 * on their counts. So the many intervals of a long run share a few plans.
 */
#pragma once

#include "analysis/topdown/binding.h"
#include "model/result.h"

/* How a node or metric is computed. */
struct ws_planned_value {
    const struct ws_definition *definition;
    const struct ws_expansion *expansion;
    /* The result so far, which is final if there is no expression. */
    struct ws_metric_value blank;
    /* It has no steps until it is bound. */
    struct ws_binding binding;
};

struct ws_planned_entry {
    struct ws_planned_value *value;
    /* Metrics only: as in struct ws_metric_value. */
    const char *section;
};

struct ws_planned_list {
    bool is_made;
    WS_VEC(struct ws_planned_entry) entries;
};

/* The calculator fills it in as it goes. */
struct ws_formula_plan {
    struct ws_arena *arena;
    /* These three have an element for each of the core's definitions. */
    struct ws_expansion **expansions;
    struct ws_expansion **ideal_expansions;
    struct ws_planned_value **values;
    struct ws_planned_list nodes;
    struct ws_planned_list metrics;
    struct ws_planned_list checks;
    /* Other windows share it. A plan that is not kept reuses only its expansions. */
    bool is_kept;
    /* Its bindings hold for the view's window. */
    bool keeps_bindings;
};

/* Lets the windows that the view moves to from now on share their plans, which the arena owns. */
void ws_keep_plans(struct ws_arena *arena, struct ws_view *view);
/* The plan for the view's window, which is a new one in `scratch` if none is kept; or NULL. */
struct ws_formula_plan *ws_plan_for(struct ws_arena *scratch, const struct ws_view *view,
                                    const struct ws_facts *facts);
