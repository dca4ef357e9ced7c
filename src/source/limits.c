#include "source/limits.h"

struct ws_error *ws_check_breakdowns(size_t intervals, size_t scopes)
{
    if (intervals + scopes > WS_MAX_BREAKDOWNS)
        return ws_error_input("it has more than %d intervals and scopes; split it",
                              WS_MAX_BREAKDOWNS);
    return NULL;
}

struct ws_error *ws_check_limits(const struct ws_measurement *measurement)
{
    const size_t intervals = measurement->counts.slice_ends.count;
    const size_t scopes = measurement->counts.scopes.count ? measurement->counts.scopes.count : 1;
    size_t counters = 0;
    size_t cells = 0;
    WS_EACH (group, measurement->counts.groups) {
        counters += group->counters.count;
        cells += group->counters.count * (group->series.count ? group->series.count : 1);
    }
    if (measurement->types.count > WS_MAX_CORE_TYPES)
        return ws_error_input("it has more than %d core types; split it", WS_MAX_CORE_TYPES);
    if (counters > WS_MAX_COUNTERS)
        return ws_error_input("it has more than %d events; split it", WS_MAX_COUNTERS);
    WS_TRY(ws_check_breakdowns(intervals, scopes));
    if (counters * scopes > WS_MAX_CELLS ||
        (cells + (measurement->counts.reported.count ? scopes : 0)) * intervals > WS_MAX_CELLS)
        return ws_error_input("it has more than %d counts in all; split it", WS_MAX_CELLS);
    return NULL;
}

struct ws_error *ws_check_saved_limits(const struct ws_measurement *measurement, uint64_t size)
{
    struct ws_measurement checked = *measurement;
    struct ws_counts *counts = &checked.counts;
    /* A saved interval or scope takes more than this, even with nothing but its readings. */
    uint64_t part_size = 8;
    WS_EACH (group, counts->groups)
        part_size += 2 * group->counters.count;
    if ((counts->slice_ends.count + counts->scopes.count) * part_size <= size)
        counts->slice_ends.count = counts->scopes.count = 0;
    return ws_check_limits(&checked);
}
