#include "analysis/restore.h"

#include "base/text.h"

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

static void restore_topdowns(const struct ws_core *core, const ws_topdown_list *saved,
                             ws_topdown_list *fresh)
{
    for (size_t i = 0; saved->count == fresh->count && i < saved->count; i++)
        restore_topdown(core, &saved->at[i], &fresh->at[i]);
}

struct interval_restorer {
    const struct ws_core *core;
    ws_topdown_list saved;
    struct ws_intervals fresh;
};

static struct ws_topdown restore_interval(void *source, struct ws_arena *arena, size_t index)
{
    const struct interval_restorer *restorer = source;
    struct ws_topdown topdown = ws_interval_at(arena, &restorer->fresh, index);
    restore_topdown(restorer->core, &restorer->saved.at[index], &topdown);
    return topdown;
}

static void restore_intervals(struct ws_arena *arena, const struct ws_core *core,
                              const ws_topdown_list *saved, struct ws_intervals *fresh)
{
    struct interval_restorer *restorer =
        WS_CLONE(arena, (struct interval_restorer){.core = core, .saved = *saved, .fresh = *fresh});
    if (restorer && saved->count == fresh->count)
        *fresh = (struct ws_intervals){
            .count = fresh->count, .evaluate = restore_interval, .source = restorer};
}

void ws_restore_saved(struct ws_arena *arena, const struct ws_core *core,
                      const struct ws_result *saved, struct ws_result *fresh)
{
    bool lacks_catalog = saved && saved->catalogs.count && !fresh->catalogs.count;
    bool lacks_the_rest = saved && ws_topdown_known_nodes(&saved->whole) &&
                          !ws_topdown_known_nodes(&fresh->whole) && !fresh->whole.impossible;
    if (!lacks_catalog && !lacks_the_rest)
        return;
    restore_topdown(core, &saved->whole, &fresh->whole);
    restore_intervals(arena, core, &saved->saved_intervals, &fresh->intervals);
    restore_topdowns(core, &saved->scopes, &fresh->scopes);
    if (!fresh->title || !ws_strcaseeq(fresh->core, saved->core))
        fresh->title = saved->cpu;
    fresh->cpu = saved->cpu;
    fresh->core = saved->core;
    fresh->candidates = saved->candidates;
    fresh->catalogs = saved->catalogs;
    fresh->warnings = saved->warnings;
}
