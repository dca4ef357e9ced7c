#include "model/result.h"

#include "base/text.h"

#include <math.h>

#define MINOR_CORE_TYPE_PERCENT 5.0

const char *const ws_quality_names[] = {"measured", "approximate", "simulated", "unavailable"};
const char *const ws_stall_level_names[] = {NULL,   "L1",         "L2",  "L3",
                                            "DRAM", "L3 or DRAM", "TLB", "Stores"};
const char *const ws_memory_limit_names[] = {NULL, "latency", "bandwidth"};

const char *ws_no_counters_line(struct ws_arena *arena, const struct ws_measurement *measurement)
{
    return measurement->run.no_counters
               ? ws_format(arena, "No hardware counters: %s", measurement->run.no_counters)
               : NULL;
}

static const char *region_label(struct ws_arena *arena, const struct ws_region_result *found)
{
    const double counted = found->whole.counted_percent;
    const char *path = ws_region_path(arena, found->region);
    return counted > 0 && counted < 99.5
               ? ws_format(arena, "'%s' (%.0f%% counted)", path, ceil(counted))
               : ws_format(arena, "'%s'", path);
}

void ws_add_region_notes(struct ws_arena *arena, const struct ws_result *result, ws_strings *notes)
{
    enum {
        MAX_NAMED = 6
    };
    ws_headings headings = {0};
    WS_EACH (found, result->regions) {
        const struct ws_region_part *part = &found->whole;
        const char *reason = part->topdown.verdict.reason;
        WS_EACH (caveat, part->caveats)
            ws_group_by_heading(arena, &headings, *caveat, region_label(arena, found));
        if (reason && part->enabled > 0 && !ws_streq(reason, result->whole.verdict.reason))
            ws_group_by_heading(arena, &headings, ws_format(arena, "No verdict: %s.", reason),
                                region_label(arena, found));
    }
    WS_EACH (heading, headings) {
        ws_strings_add(arena, notes,
                       ws_format(arena, "%s %s: %s",
                                 heading->names.count > 1 ? "Each of the regions" : "Region",
                                 ws_strings_some(arena, &heading->names, MAX_NAMED),
                                 heading->text));
    }
}

void ws_result_add_warnings(struct ws_arena *arena, const struct ws_result *result,
                            ws_strings *warnings)
{
    const struct ws_verdict *verdict = &result->whole.verdict;
    if (ws_exit_is_bad(result->measurement->run.exit))
        ws_strings_add(arena, warnings, ws_exit_warning(arena, result->measurement->run.exit));
    WS_EACH (caution, result->cautions)
        ws_strings_add(arena, warnings, *caution);
    if (result->measurement->run.no_counters)
        ws_strings_add(arena, warnings, ws_no_counters_line(arena, result->measurement));
    WS_EACH (warning, result->warnings)
        ws_strings_add(arena, warnings, *warning);
    if (verdict->reason && !ws_lacks_core_counts(&result->measurement->run))
        ws_strings_add(arena, warnings, ws_format(arena, "No verdict: %s.", verdict->reason));
    const struct ws_load_report *loads = result->hotspots ? result->hotspots->loads : NULL;
    for (size_t i = 0; loads && i < loads->notes.count; i++)
        ws_strings_add(arena, warnings, loads->notes.at[i]);
    const struct ws_branch_report *branches = result->hotspots ? result->hotspots->branches : NULL;
    for (size_t i = 0; branches && i < branches->notes.count; i++)
        ws_strings_add(arena, warnings, branches->notes.at[i]);
    ws_add_region_notes(arena, result, warnings);
    WS_EACH (warning, result->measurement->warnings)
        ws_strings_add(arena, warnings, *warning);
}

const char *ws_pmu_of(const struct ws_result *result)
{
    return result->type == WS_NO_TYPE ? NULL : result->measurement->types.at[result->type].pmu;
}

const char *ws_core_type_name(const struct ws_result *result)
{
    const char *pmu = ws_pmu_of(result);
    if (ws_strcaseeq(pmu, "cpu_core"))
        return "the P-cores";
    if (ws_strcaseeq(pmu, "cpu_atom"))
        return "the E-cores";
    return pmu ? pmu : "this core type";
}

double ws_core_type_percent(const struct ws_result *result)
{
    return ws_topdown_metric(&result->whole, "core_type_percent");
}

bool ws_is_minor_core_type(const struct ws_result *result)
{
    return ws_core_type_percent(result) < MINOR_CORE_TYPE_PERCENT;
}

const struct ws_rank_summary *ws_rank_summary_of(const struct ws_result *result)
{
    const struct ws_merged_ranks *ranks = result->measurement->run.ranks;
    const size_t type = result->type < 0 ? 0 : (size_t)result->type;
    return ranks && type < ranks->types.count ? &ranks->types.at[type] : NULL;
}

struct ws_metric_value *ws_metric_values_find(const ws_metric_values *metrics, const char *name)
{
    WS_EACH (metric, *metrics) {
        if (ws_strcaseeq(metric->name, name))
            return metric;
    }
    return NULL;
}

enum ws_quality ws_metric_quality(const struct ws_metric_value *metric)
{
    if (!ws_metric_available(metric))
        return WS_QUALITY_UNAVAILABLE;
    if (metric->simulated)
        return WS_QUALITY_SIMULATED;
    return metric->caveats.count ? WS_QUALITY_APPROXIMATE : WS_QUALITY_MEASURED;
}

struct ws_unit ws_node_whole(const struct ws_metric_value *node)
{
    return node->unit.kind == WS_UNIT_NONE ? WS_SLOTS : node->unit;
}

bool ws_metric_available(const struct ws_metric_value *metric)
{
    return metric && !isnan(metric->value);
}

size_t ws_topdown_known_nodes(const struct ws_topdown *topdown)
{
    size_t known = 0;
    WS_EACH (node, topdown->nodes)
        known += ws_metric_available(node);
    return known;
}

double ws_topdown_metric(const struct ws_topdown *topdown, const char *name)
{
    const struct ws_metric_value *metric = ws_metric_values_find(&topdown->metrics, name);
    return metric ? metric->value : NAN;
}

bool ws_intervals_overlap(const struct ws_metric_value *one, const struct ws_metric_value *other)
{
    return one->low <= other->high && other->low <= one->high;
}

enum ws_rivalry ws_rivalry_of(const struct ws_topdown *topdown, const char *rival)
{
    const struct ws_metric_value *leader = ws_verdict_node(topdown);
    const struct ws_metric_value *other = ws_metric_values_find(&topdown->nodes, rival);
    if (ws_strcaseeq(rival, "retiring") || (leader && ws_strcaseeq(leader->name, "retiring")))
        return WS_RIVALRY_THRESHOLD;
    if (!leader || !other || isnan(leader->low) || isnan(other->low))
        return WS_RIVALRY_NO_INTERVAL;
    return ws_intervals_overlap(leader, other) ? WS_RIVALRY_TIE : WS_RIVALRY_MODEL;
}

bool ws_verdict_is_tied(const struct ws_topdown *topdown)
{
    WS_EACH (rival, topdown->verdict.rivals) {
        if (ws_rivalry_of(topdown, *rival) == WS_RIVALRY_TIE)
            return true;
    }
    return false;
}

const char *ws_verdict_suffix(const struct ws_topdown *topdown)
{
    if (topdown->verdict.doubtful)
        return " (doubtful)";
    if (!topdown->verdict.rivals.count)
        return "";
    return ws_verdict_is_tied(topdown) ? " (tie)" : " (close)";
}

const struct ws_metric_value *ws_verdict_node(const struct ws_topdown *topdown)
{
    const ws_strings *path = &topdown->verdict.path;
    return path->count ? ws_metric_values_find(&topdown->nodes, path->at[path->count - 1]) : NULL;
}

void ws_metric_withdraw(struct ws_metric_value *metric, const char *reason)
{
    metric->value = metric->low = metric->high = NAN;
    metric->caveats.count = 0;
    metric->lower_bound = metric->impossible = false;
    metric->reason = reason;
    metric->cause = WS_UNAVAILABLE_UNSPECIFIED;
}

void ws_metric_reject(struct ws_metric_value *metric, const char *reason)
{
    ws_metric_withdraw(metric, reason);
    metric->impossible = true;
}

const char *ws_stall_level_sentence(enum ws_stall_level level, enum ws_memory_limit limit)
{
    static const char *const sentences[WS_STALL_LEVELS] = {
        [WS_STALL_LEVEL_L1] =
            "The data is in the nearest cache, but each access waits for an earlier one.",
        [WS_STALL_LEVEL_L2] = "The data misses the nearest cache, and comes from the second (L2).",
        [WS_STALL_LEVEL_L3] =
            "The data misses the core's own caches, and comes from the shared one (L3).",
        [WS_STALL_LEVEL_DRAM] = "The data misses every cache, and comes from main memory (DRAM).",
        [WS_STALL_LEVEL_BEYOND_L2] = "The data misses the core's own caches.",
        [WS_STALL_LEVEL_TLB] =
            "The data is spread over more pages than the TLB has entries for (TLB misses).",
        [WS_STALL_LEVEL_STORES] = "Stores wait for the cache lines that they write.",
    };
    if (level == WS_STALL_LEVEL_DRAM && limit == WS_MEMORY_LIMIT_BANDWIDTH)
        return "The data streams from main memory (DRAM) as fast as that can deliver it.";
    return sentences[level];
}
