#include "analysis/restore.h"

#include "base/text.h"
#include "model/saved_parts.h"

static void take_labels(const struct ws_core *core, const ws_metric_values *fresh,
                        ws_metric_values *metrics)
{
    WS_EACH (metric, *metrics) {
        const struct ws_metric_value *current = ws_metric_values_find(fresh, metric->name);
        const struct ws_definition *known = ws_core_definition(core, metric->name);
        if (current)
            metric->name = current->name;
        if (current || known)
            metric->label = current ? current->label : known->label;
    }
}

void ws_restore_hotspots(const struct ws_core *core, const struct ws_hotspots *hotspots)
{
    const ws_metric_values none = {0};
    if (hotspots->whole) {
        take_labels(core, &none, &hotspots->whole->nodes);
        take_labels(core, &none, &hotspots->whole->metrics);
    }
    WS_EACH (row, hotspots->functions) {
        if (row->topdown)
            take_labels(core, &none, &row->topdown->nodes);
    }
}

static void restore_topdown(const struct ws_core *core, const struct ws_topdown *saved,
                            struct ws_topdown *fresh)
{
    ws_metric_values metrics = saved->metrics;
    take_labels(core, &fresh->metrics, &metrics);
    if (metrics.count)
        fresh->metrics = metrics;
    ws_metric_values nodes = saved->nodes;
    take_labels(core, &fresh->nodes, &nodes);
    fresh->nodes = nodes;
    fresh->verdict = saved->verdict;
    fresh->memory = saved->memory;
    fresh->impossible = false;
}

struct interval_restorer {
    const struct ws_core *core;
    struct ws_saved_parts *saved;
    struct ws_intervals fresh;
};

static struct ws_topdown restore_interval(void *source, struct ws_arena *arena, size_t index)
{
    const struct interval_restorer *restorer = source;
    struct ws_topdown topdown = ws_interval_at(arena, &restorer->fresh, index);
    const struct ws_topdown saved =
        restorer->saved->read(restorer->saved, arena, WS_SAVED_INTERVALS, index);
    restore_topdown(restorer->core, &saved, &topdown);
    return topdown;
}

static struct ws_error *restore_parts(struct ws_arena *arena, const struct ws_core *core,
                                      struct ws_saved_parts *saved, struct ws_result *fresh)
{
    WS_TRY(saved->open(saved));
    const size_t scopes = saved->counts[WS_SAVED_SCOPES];
    for (size_t i = 0; scopes == fresh->scopes.count && i < scopes; i++) {
        const struct ws_topdown scope = saved->read(saved, arena, WS_SAVED_SCOPES, i);
        restore_topdown(core, &scope, &fresh->scopes.at[i]);
    }
    struct interval_restorer *restorer = WS_CLONE(
        arena, (struct interval_restorer){.core = core, .saved = saved, .fresh = fresh->intervals});
    if (restorer && saved->counts[WS_SAVED_INTERVALS] == fresh->intervals.count)
        fresh->intervals = (struct ws_intervals){
            .count = fresh->intervals.count, .evaluate = restore_interval, .source = restorer};
    return NULL;
}

struct ws_error *ws_restore_saved(struct ws_arena *arena, const struct ws_core *core,
                                  const struct ws_result *saved, struct ws_result *fresh)
{
    bool lacks_catalog = saved && saved->catalogs.count && !fresh->catalogs.count;
    bool lacks_the_rest = saved && ws_topdown_known_nodes(&saved->whole) &&
                          !ws_topdown_known_nodes(&fresh->whole) && !fresh->whole.impossible;
    if (!lacks_catalog && !lacks_the_rest)
        return NULL;
    restore_topdown(core, &saved->whole, &fresh->whole);
    if (!fresh->title || !ws_strcaseeq(fresh->core, saved->core))
        fresh->title = saved->cpu;
    fresh->cpu = saved->cpu;
    fresh->core = saved->core;
    fresh->candidates = saved->candidates;
    fresh->catalogs = saved->catalogs;
    fresh->warnings = saved->warnings;
    return saved->saved_parts ? restore_parts(arena, core, saved->saved_parts, fresh) : NULL;
}
