/* Parses and evaluates the conditions of --fail-if. */
#pragma once

#include "catalog/catalog.h"
#include "model/comparison.h"

struct ws_error *ws_parse_condition(struct ws_arena *arena, const char *text,
                                    struct ws_condition *condition);
/* Before commands are run: fails if no run could be judged by it. `events` are those of -e. */
struct ws_error *ws_check_condition(struct ws_catalog *catalog,
                                    const struct ws_condition *condition, const ws_strings *events);
/* `vocabulary` resolves the aliases of nodes and metrics. */
void ws_evaluate_conditions(struct ws_arena *arena, const struct ws_core *vocabulary,
                            struct ws_comparison *comparison);
