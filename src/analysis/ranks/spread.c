/* Finds the minimum, median and maximum of each metric over the ranks, and the outliers. */
#include "analysis/ranks/sum.h"

#include "analysis/topdown/calculator.h"
#include "analysis/topdown/infer_core.h"
#include "analysis/topdown/sanity.h"
#include "analysis/topdown/totals.h"
#include "base/order.h"
#include "base/text.h"

#include <math.h>

enum {
    MIN_FOR_OUTLIERS = 3,
    MAX_OUTLIERS = 100,
};
/* An outlier is this many median absolute deviations from the median, and beyond these minima. */
#define DEVIATIONS 7.5
#define MIN_POINTS 5.0
#define MIN_FRACTION 0.1
#define MIN_SECONDS 0.01

struct rank_value {
    double value;
    /* The index in the list of ranks. */
    size_t position;
};

struct rank_metric {
    struct ws_spread spread;
    WS_VEC(struct rank_value) values;
};
typedef WS_VEC(struct rank_metric) metrics;

static void add_value(struct ws_arena *arena, metrics *all, size_t position, struct ws_spread names,
                      double value)
{
    if (isnan(value))
        return;
    struct rank_metric *found = NULL;
    WS_EACH (metric, *all) {
        if (ws_strcaseeq(metric->spread.name, names.name))
            found = metric;
    }
    if (!found)
        found = WS_APPEND(arena, *all, (struct rank_metric){.spread = names});
    if (found)
        WS_PUSH(arena, found->values, (struct rank_value){.value = value, .position = position});
}

/* This computes only what is needed, which is several times faster than ws_topdown_evaluate(). */
static struct ws_error *add_rank(struct ws_arena *arena, const struct ws_core *core,
                                 const struct ws_measurement *measurement, int type,
                                 size_t position, metrics *all)
{
    WS_SCOPED_ARENA(scratch);
    struct ws_view view;
    WS_TRY(ws_view_init(&view, &scratch, measurement, type, core));
    struct ws_calculator calculator = ws_calculator_for(&scratch, &scratch, &view);
    struct ws_topdown topdown = {.window = view.window};
    ws_add_totals(&scratch, ws_find_totals(&scratch, measurement, WS_NO_TYPE), &topdown);
    const struct ws_spread time = {.name = "time", .label = "Time", .unit = WS_SECONDS};
    const struct ws_spread cpu_time = {.name = "cpu_time", .label = "CPU time", .unit = WS_SECONDS};
    add_value(arena, all, position, time, ws_topdown_metric(&topdown, "elapsed_seconds"));
    add_value(arena, all, position, cpu_time, ws_topdown_metric(&topdown, "on_cpu_seconds"));
    const struct ws_definition *ipc = ws_core_definition(core, "ipc");
    if (ipc)
        add_value(arena, all, position, (struct ws_spread){.name = ipc->name, .label = ipc->label},
                  ws_calculate(&calculator, ipc).value);
    ws_calculate_tree(&calculator, &topdown.nodes);
    ws_check_tree(&scratch, &topdown, NULL, 0);
    WS_EACH (node, topdown.nodes) {
        const struct ws_spread names = {
            .name = node->name, .label = node->label, .unit = WS_PERCENT};
        if (node->level <= 2)
            add_value(arena, all, position, names, node->value);
    }
    return ws_arena_error(&scratch);
}

static int by_value(const void *left, const void *right)
{
    const struct rank_value *one = left;
    const struct rank_value *other = right;
    const int order = WS_COMPARE(one->value, other->value);
    return order ? order : WS_COMPARE(one->position, other->position);
}

static double median_of(const struct rank_value *sorted, size_t count)
{
    return (sorted[(count - 1) / 2].value + sorted[count / 2].value) / 2;
}

/* How far from the median an outlier must be. */
static double outlier_threshold(struct ws_arena *arena, const struct rank_metric *metric)
{
    const struct ws_spread *spread = &metric->spread;
    WS_VEC(struct rank_value) deviations = {0};
    WS_EACH (rank_value, metric->values)
        WS_PUSH(arena, deviations,
                (struct rank_value){.value = fabs(rank_value->value - spread->median)});
    WS_SORT(deviations, by_value);
    double min_distance =
        fmax(MIN_FRACTION * spread->median, spread->unit.kind == WS_UNIT_SECONDS ? MIN_SECONDS : 0);
    if (ws_unit_is_percent(spread->unit))
        min_distance = MIN_POINTS;
    return deviations.count < MIN_FOR_OUTLIERS
               ? INFINITY
               : fmax(DEVIATIONS * median_of(deviations.at, deviations.count), min_distance);
}

struct ranked_outlier {
    struct ws_outlier outlier;
    /* Its distance from the median, as a multiple of the outlier threshold. */
    double distance;
};

static int by_distance(const void *left, const void *right)
{
    const struct ranked_outlier *one = left;
    const struct ranked_outlier *other = right;
    const int order = WS_COMPARE(other->distance, one->distance);
    return order ? order : WS_COMPARE(one->outlier.rank, other->outlier.rank);
}

static struct ws_rank_summary summarise(struct ws_arena *arena, const ws_rank_list *ranks,
                                        metrics all)
{
    struct ws_rank_summary seen = {0};
    struct ranked_outlier *candidates = WS_NEW(arena, struct ranked_outlier, ranks->count);
    if (!candidates || arena->failed)
        return seen;
    WS_EACH (metric, all) {
        struct ws_spread *spread = &metric->spread;
        WS_SORT(metric->values, by_value);
        const struct rank_value *last = &metric->values.at[metric->values.count - 1];
        spread->min = metric->values.at->value;
        spread->min_rank = ranks->at[metric->values.at->position]->run.rank->number;
        spread->max = last->value;
        spread->max_rank = ranks->at[last->position]->run.rank->number;
        spread->median = median_of(metric->values.at, metric->values.count);
        const double threshold = outlier_threshold(arena, metric);
        WS_EACH (rank_value, metric->values) {
            const struct ws_rank *rank = ranks->at[rank_value->position]->run.rank;
            const double distance = fabs(rank_value->value - spread->median) / threshold;
            if (distance > fmax(candidates[rank_value->position].distance, 1))
                candidates[rank_value->position] =
                    (struct ranked_outlier){.outlier = {.rank = rank->number,
                                                        .host = rank->host,
                                                        .spread = seen.spreads.count,
                                                        .value = rank_value->value},
                                            .distance = distance};
        }
        WS_PUSH(arena, seen.spreads, *spread);
    }
    qsort(candidates, ranks->count, sizeof(*candidates), by_distance);
    for (size_t i = 0; i < ranks->count && candidates[i].distance > 0 && !arena->failed; i++) {
        if (i < MAX_OUTLIERS)
            WS_PUSH(arena, seen.outliers, candidates[i].outlier);
        seen.more_outliers += i >= MAX_OUTLIERS;
    }
    return seen;
}

struct ws_error *ws_find_spread(struct ws_arena *arena, struct ws_catalog *catalog,
                                const ws_rank_list *ranks, struct ws_measurement *sum)
{
    struct ws_core_choice *choices = WS_NEW(arena, struct ws_core_choice, sum->types.count + 1);
    if (!choices)
        return &ws_enomem;
    WS_TRY(ws_choose_cores(arena, catalog, sum, choices));
    for (size_t type = 0; !type || type < sum->types.count; type++) {
        metrics all = {0};
        for (size_t i = 0; i < ranks->count; i++)
            WS_TRY(add_rank(arena, choices[type].core, ranks->at[i],
                            sum->types.count ? (int)type : WS_NO_TYPE, i, &all));
        WS_PUSH(arena, sum->run.ranks->types, summarise(arena, ranks, all));
    }
    return ws_arena_error(arena);
}
