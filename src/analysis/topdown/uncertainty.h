/* Confidence intervals for a formula's value; docs/topdown.md outlines the method. */
#pragma once

#include "analysis/topdown/binding.h"

/* Whether any of the counts was estimated from a part of the time. */
bool ws_binding_multiplexed(const struct ws_binding *binding);

/* The longest time for which one of the counts was not scheduled, as a fraction of the window. */
double ws_binding_longest_gap(const struct ws_view *view, const struct ws_binding *binding);

/* Returns a group with a caveat whose scaling does not cancel out of the value, or NULL. */
const struct ws_merged_group *ws_binding_unreliable_group(struct ws_binding binding);

/* Half the width of the 95% confidence interval, or NAN without an estimate of the variance. */
double ws_binding_margin(struct ws_arena *arena, const struct ws_view *view,
                         struct ws_binding *binding);
