/* Ties each event of a formula to one count, so that ratios use counts from the same time. */
#pragma once

#include "analysis/topdown/view.h"

/* One count that a formula reads. */
struct ws_bound_count {
    const struct ws_merged_group *merged;
    size_t counter;
    double value;
};

struct ws_step {
    enum ws_operator op;
    size_t operand_count;
    double number;
    size_t input;
    /* The node, metric or `let` whose value this step gives, or NULL. */
    const char *name;
};

/* A formula in postfix order. The inputs' values may be changed between evaluations. */
struct ws_binding {
    WS_VEC(struct ws_bound_count) inputs;
    WS_VEC(struct ws_step) steps;
    double *stack;
};

/* The formula must have been expanded against this view. */
struct ws_error *ws_bind(struct ws_arena *arena, const struct ws_view *view,
                         const struct ws_expression *formula, struct ws_binding *binding);
/* Takes the inputs' values from the window that the view has moved to. */
void ws_binding_refresh(struct ws_binding *binding);
/* Removes an outer max(..., NUMBER), which would hide the effect of changing an input. */
void ws_binding_drop_floor(struct ws_binding *binding);
/* Returns NAN after a division by zero. */
double ws_binding_value(const struct ws_binding *binding);
