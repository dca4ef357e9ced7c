#include "analysis/topdown/timeline.h"

#include "analysis/topdown/evaluate.h"
#include "analysis/topdown/formula_trace.h"
#include "analysis/topdown/phases.h"
#include "analysis/topdown/plans.h"
#include "analysis/topdown/unexplained.h"
#include "base/text.h"

#include <math.h>

enum {
    /* More intervals than this are joined. */
    MAX_POINTS = 1000
};

/* A new phase moves a node by this many points, or the IPC or the busy CPUs by this factor. */
#define MIN_STEP 5.0
#define MIN_FACTOR 1.25
/* Added before taking a logarithm, so that small changes near 0 do not count as large ratios. */
#define FLOOR 0.1

struct series_builder {
    struct ws_arena *arena;
    const struct ws_result *result;
    struct ws_time_series *timeline;
    struct ws_view view;
    bool has_trees;
};

/* It is evaluated from the counts, since a mean of percentages would overweight idle intervals. */
static struct ws_error *add_window(struct series_builder *builder, size_t first, size_t end,
                                   ws_topdown_list *topdowns)
{
    struct ws_topdown *topdown = WS_APPEND(builder->arena, *topdowns, (struct ws_topdown){0});
    if (!topdown)
        return &ws_enomem;
    WS_TRY(
        ws_topdown_evaluate(builder->arena, &builder->view,
                            (struct ws_window){.scope = WS_ALL_SCOPES, .first = first, .end = end},
                            WS_TREE_FROM_COUNTS_OR_REPORTED, topdown, NULL));
    WS_TRY(ws_apply_self_check_to_part(builder->arena, &builder->view, topdown));
    /* A tree that was withheld from every interval stays so. */
    if (!builder->has_trees) {
        topdown->nodes.count = 0;
        topdown->verdict = (struct ws_verdict){0};
    }
    return NULL;
}

static void add_figure(struct series_builder *builder, const struct ws_metric_value *figure,
                       bool node)
{
    const ws_topdown_list *points = &builder->timeline->points;
    struct ws_timeline_series series = {.name = figure->name,
                                        .unit = figure->unit.name,
                                        .level = node ? figure->level : 0,
                                        .values = WS_NEW(builder->arena, double, points->count)};
    bool known = false;
    for (size_t i = 0; series.values && i < points->count; i++) {
        const struct ws_topdown *point = &points->at[i];
        const struct ws_metric_value *own =
            ws_metric_values_find(node ? &point->nodes : &point->metrics, figure->name);
        series.values[i] = own ? own->value : NAN;
        series.approximate |= own && own->caveats.count;
        known |= ws_metric_available(own);
    }
    if (known)
        WS_PUSH(builder->arena, builder->timeline->series, series);
}

static void add_rate(struct series_builder *builder, const struct ws_total *whole)
{
    const ws_topdown_list *points = &builder->timeline->points;
    const char *unit =
        whole->unit.name ? ws_format(builder->arena, "%s a second", whole->unit.name) : "a second";
    struct ws_timeline_series series = {
        .name = whole->name, .unit = unit, .values = WS_NEW(builder->arena, double, points->count)};
    for (size_t i = 0; series.values && i < points->count; i++) {
        const struct ws_topdown *point = &points->at[i];
        const double seconds = ws_window_seconds(builder->result->measurement, point->window);
        series.values[i] = NAN;
        WS_EACH (total, point->totals) {
            if (ws_strcaseeq(total->name, whole->name) && total->state == WS_EVENT_COUNTED &&
                seconds > 0)
                series.values[i] = total->value / seconds;
        }
    }
    if (series.values && whole->state == WS_EVENT_COUNTED)
        WS_PUSH(builder->arena, builder->timeline->series, series);
}

static bool marks_phases(const char *metric)
{
    return ws_strcaseeq(metric, "ipc") || ws_strcaseeq(metric, "cpus_utilized");
}

static void add_series(struct series_builder *builder)
{
    const struct ws_topdown *whole = &builder->result->whole;
    WS_EACH (node, whole->nodes)
        add_figure(builder, node, true);
    WS_EACH (metric, whole->metrics) {
        if (metric->section || marks_phases(metric->name))
            add_figure(builder, metric, false);
    }
    const bool rates = !builder->has_trees || builder->result->measurement->run.selection.events;
    for (size_t i = 0; rates && i < whole->totals.count; i++)
        add_rate(builder, &whole->totals.at[i]);
}

static struct ws_error *add_phases(struct series_builder *builder)
{
    WS_SCOPED_ARENA(scratch);
    const ws_topdown_list *points = &builder->timeline->points;
    ws_signals signals = {0};
    WS_EACH (series, builder->timeline->series) {
        if (series->level == 1 || series->level == 2)
            WS_PUSH(&scratch, signals,
                    (struct ws_signal){.values = series->values, .min_step = MIN_STEP});
        double *logs = marks_phases(series->name) ? WS_NEW(&scratch, double, points->count) : NULL;
        for (size_t i = 0; logs && i < points->count; i++)
            logs[i] = log(series->values[i] + FLOOR);
        if (logs)
            WS_PUSH(&scratch, signals,
                    (struct ws_signal){.values = logs, .min_step = log(MIN_FACTOR)});
    }
    ws_ints ends = ws_find_phase_changes(&scratch, &signals, points->count);
    if (ends.count)
        WS_PUSH(&scratch, ends, (int)points->count);
    size_t first = 0;
    WS_EACH (point, ends) {
        const size_t end = points->at[*point - 1].window.end;
        WS_TRY(add_window(builder, first, end, &builder->timeline->phases));
        first = end;
    }
    return ws_arena_error(&scratch);
}

struct ws_error *ws_build_timeline(struct ws_arena *arena, struct ws_catalog *catalog,
                                   struct ws_result *result)
{
    const struct ws_intervals *intervals = &result->intervals;
    if (!intervals->count)
        return NULL;
    struct ws_time_series *timeline = &result->timeline;
    struct series_builder builder = {.arena = arena, .result = result, .timeline = timeline};
    WS_TRY(ws_view_of_result(arena, catalog, result, &builder.view));
    ws_keep_plans(arena, &builder.view);
    for (size_t i = 0; !builder.has_trees && i < intervals->count; i++) {
        WS_SCRATCH_ARENA(scratch, arena);
        const struct ws_topdown interval = ws_interval_at(&scratch, intervals, i);
        builder.has_trees = ws_topdown_known_nodes(&interval) > 0;
    }
    const size_t joined = (intervals->count + MAX_POINTS - 1) / MAX_POINTS;
    timeline->intervals_per_point = joined;
    for (size_t i = 0; joined == 1 && i < intervals->count; i++)
        WS_PUSH(arena, timeline->points, ws_interval_at(arena, intervals, i));
    for (size_t first = 0; joined > 1 && first < intervals->count; first += joined) {
        const size_t end = first + joined < intervals->count ? first + joined : intervals->count;
        WS_TRY(add_window(&builder, first, end, &timeline->points));
    }
    add_series(&builder);
    return add_phases(&builder);
}
