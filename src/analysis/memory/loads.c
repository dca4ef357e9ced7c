#include "analysis/memory/loads.h"

#include "analysis/memory/load_table.h"

static bool leads_with_misses(const struct ws_profile *profile, const int *column_of)
{
    for (size_t i = 0; column_of && i < profile->events.count; i++) {
        if (!column_of[i])
            return ws_counts_data_misses(&profile->events.at[i]);
    }
    return false;
}

struct ws_load_report *ws_report_loads(struct ws_code *code, const int *column_of, bool wanted,
                                       bool raw)
{
    const struct ws_profile *profile = code->binaries->profile;
    struct ws_load_report *report = WS_NEW(code->arena, struct ws_load_report, 1);
    if (report && profile->simulated_width) {
        ws_fill_simulated_loads(code, false, &report->loads);
        ws_fill_simulated_loads(code, true, &report->stores);
        return report;
    }
    const bool is_subject = profile->accesses.meant || leads_with_misses(profile, column_of);
    if (!wanted && !is_subject)
        return NULL;
    const struct ws_load_source loads =
        ws_choose_load_source(code->arena, profile, column_of, false);
    const struct ws_load_source stores =
        ws_choose_load_source(code->arena, profile, column_of, true);
    if (!report || (!wanted && !loads.event && !stores.event))
        return NULL;
    report->is_subject = is_subject;
    const double whole = ws_fill_load_table(code, &loads, raw, &report->loads);
    ws_fill_load_table(code, &stores, raw, &report->stores);
    ws_explain_loads(code, &loads, column_of, report);
    ws_find_shared_lines(code, &loads, whole, column_of, report);
    return report;
}
