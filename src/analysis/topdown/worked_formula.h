/* Writes a bound formula out as text, with the very counts that it was bound to. */
#pragma once

#include "analysis/topdown/binding.h"
#include "model/formula_trace.h"

struct ws_worked_formula ws_work_formula(struct ws_arena *arena, const char *name,
                                         const struct ws_binding *binding);
