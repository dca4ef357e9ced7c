/* Limits on `perf stat` output and saved results. docs/formats.md lists them all. */
#pragma once

#include "model/measurement.h"

enum {
    WS_MAX_RESULTS = 100000,
    WS_MAX_CORE_TYPES = 64,
    WS_MAX_COUNTERS = 4096,
    /* A run adds some counts of its own, and its saved result must stay within the limit above. */
    WS_MAX_PLANNED_COUNTERS = 4000,
    WS_MAX_BREAKDOWNS = 1000000,
    WS_MAX_CELLS = 50000000,
};

/* A saved result may have any number of intervals and scopes, if its `size` bytes can hold them. */
struct ws_error *ws_check_saved_limits(const struct ws_measurement *measurement, uint64_t size);
/* Even a tiny file can name so many intervals and scopes that analysis exhausts memory. */
struct ws_error *ws_check_limits(const struct ws_measurement *measurement);
/* The part of that check which a reader can make as it goes. */
struct ws_error *ws_check_breakdowns(size_t intervals, size_t scopes);
