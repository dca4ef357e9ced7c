/* Computes what needs no core file: each event's total, and the elapsed and CPU times. */
#pragma once

#include "model/result.h"

/* The events that a core type's results show, and their counters. NULL when memory is out. */
const struct ws_event_list *ws_find_totals(struct ws_arena *arena,
                                           const struct ws_measurement *measurement, int type);
/* Fills in the totals, the time metrics and `off_cpu` for `topdown->window`. */
void ws_add_totals(struct ws_arena *arena, const struct ws_event_list *events,
                   struct ws_topdown *topdown);
/* Adds a metric without a confidence interval, unless its value is negative or unknown. */
void ws_add_metric(struct ws_arena *arena, struct ws_topdown *topdown, const char *name,
                   struct ws_unit unit, double value);
/* Whether it is one of the time metrics, which come from the clock and not from the core. */
bool ws_is_time_metric(const struct ws_metric_value *metric);
