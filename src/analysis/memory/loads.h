/* From a profile to its tables of memory accesses; see docs/report.md. */
#pragma once

#include "analysis/hotspots/code.h"
#include "model/loads.h"

/*
 * Uses the events whose `column_of` is not negative, or all if that is NULL. Returns NULL if the
 * profile was not recorded for memory accesses, unless the tables are `wanted`. With `raw`, it also
 * lists the sampled addresses.
 */
struct ws_load_report *ws_report_loads(struct ws_code *code, const int *column_of, bool wanted,
                                       bool raw);
