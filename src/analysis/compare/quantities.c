#include "analysis/compare/quantities.h"

#include "analysis/topdown/calculator.h"
#include "analysis/topdown/evaluate.h"
#include "analysis/topdown/formula_trace.h"
#include "base/statistics.h"
#include "base/text.h"

#include <linux/perf_event.h>
#include <math.h>

/* A different address layout changes simulated values, so their 95% margins are at least these. */
#define MIN_SIMULATED_MARGIN 0.01
#define MIN_SIMULATED_POINTS 0.5

const char *const ws_total_names[] = {"time", "cpu_time", "cycles", "instructions", "ipc"};

/* While quantities are listed, `error` is a 95% margin. It becomes a standard error afterwards. */
struct listing {
    struct ws_arena *arena;
    const struct ws_result *result;
    const struct ws_topdown *topdown;
    struct ws_view *view;
    ws_quantities *quantities;
};

static struct ws_estimate estimate_of(const struct ws_metric_value *metric)
{
    if (!metric)
        return (struct ws_estimate){.value = NAN, .error = NAN};
    return (struct ws_estimate){.value = metric->value,
                                .error = (metric->high - metric->low) / 2,
                                .degrees_of_freedom = NAN,
                                .unit = metric->unit,
                                .approximate = metric->caveats.count > 0,
                                .simulated = metric->simulated};
}

static struct ws_estimate metric_estimate(const struct listing *listing, const char *name)
{
    return estimate_of(ws_metric_values_find(&listing->topdown->metrics, name));
}

static void add(const struct listing *listing, struct ws_compared row, struct ws_estimate estimate)
{
    if (!isnan(estimate.value) || row.kind == WS_ROW_SHARE)
        WS_PUSH(listing->arena, *listing->quantities,
                (struct ws_quantity){.row = row, .estimate = estimate});
}

static void add_total(const struct listing *listing, const char *name, const char *label,
                      struct ws_unit unit, struct ws_estimate estimate)
{
    estimate.unit = unit;
    add(listing, (struct ws_compared){.kind = WS_ROW_TOTAL, .name = name, .label = label},
        estimate);
}

static bool is_timer(const struct ws_sampled_event *event)
{
    return event->mechanism == WS_BY_TIMER;
}

static bool counts_instructions(const struct ws_sampled_event *event)
{
    return ws_skip_prefix_nocase(event->name, "instructions") ||
           (event->type == PERF_TYPE_HARDWARE && event->config == PERF_COUNT_HW_INSTRUCTIONS);
}

/* A recording has no counts, but its periods add up to them. */
static struct ws_estimate sampled_total(const struct listing *listing,
                                        bool (*matches)(const struct ws_sampled_event *))
{
    const struct ws_hotspots *sampled = listing->result->hotspots;
    for (size_t i = 0; sampled && !listing->view->groups.count && i < sampled->columns.count; i++) {
        const struct ws_sampled_event *event = ws_column_event(sampled, i);
        if (matches(event))
            return (struct ws_estimate){
                .value = (double)event->cost.period, .error = NAN, .approximate = true};
    }
    return estimate_of(NULL);
}

static struct ws_estimate counted_total(const struct listing *listing, const char *name,
                                        bool (*matches)(const struct ws_sampled_event *))
{
    const struct ws_definition *definition = ws_core_definition(listing->view->core, name);
    if (!definition || !listing->view->groups.count)
        return sampled_total(listing, matches);
    struct ws_calculator calculator =
        ws_calculator_for(listing->arena, listing->arena, listing->view);
    const struct ws_metric_value metric = ws_calculate(&calculator, definition);
    struct ws_estimate estimate = estimate_of(&metric);
    estimate.simulated = listing->result->measurement->run.model;
    return estimate;
}

static double printed_margin(const struct ws_measurement *measurement, const char *name,
                             double value)
{
    WS_EACH (group, measurement->counts.groups) {
        WS_EACH (counter, group->counters) {
            if (ws_skip_prefix_nocase(counter->name, name) && counter->relative_error > 0)
                return ws_t_95(measurement->run.runs - 1) * counter->relative_error * value;
        }
    }
    return NAN;
}

static void add_times(const struct listing *listing, struct ws_estimate ipc)
{
    const struct ws_measurement *measurement = listing->result->measurement;
    const struct ws_run_info *run = &measurement->run;
    struct ws_estimate time = metric_estimate(listing, "elapsed_seconds");
    time.error = run->elapsed_error > 0 ? ws_t_95(run->runs - 1) * run->elapsed_error : NAN;
    add_total(listing, "time", "Time", WS_SECONDS, time);
    struct ws_estimate busy = metric_estimate(listing, "on_cpu_seconds");
    busy.error = printed_margin(measurement, "task-clock", busy.value);
    if (isnan(busy.value)) {
        busy = sampled_total(listing, is_timer);
        busy.value /= 1e9;
    }
    if (run->simulation) {
        busy.simulated = true;
        busy.value = run->user;
        busy.error = busy.value * ipc.error / ipc.value;
    }
    add_total(listing, "cpu_time", run->simulation ? "CPU time in user mode" : "CPU time",
              WS_SECONDS, busy);
}

static void add_nodes(const struct listing *listing, struct ws_estimate cycles)
{
    /* A loop's pace is not measured in every run, and that alone must not move a share or a gate.
     */
    const double explained = 1 - listing->topdown->unexplained_percent / 100;
    WS_EACH (node, listing->topdown->nodes) {
        struct ws_compared row = {.kind = WS_ROW_SHARE,
                                  .name = node->name,
                                  .label = node->label,
                                  .level = node->level,
                                  .parent = node->parent};
        struct ws_estimate share = estimate_of(node);
        share.value /= explained;
        share.error /= explained;
        share.unit = ws_unit_percent_of(listing->arena, ws_node_whole(node));
        add(listing, row, share);
        if (share.unit.kind != WS_UNIT_PERCENT_OF_SLOTS &&
            share.unit.kind != WS_UNIT_PERCENT_OF_CYCLES)
            continue;
        row.kind = WS_ROW_COST;
        add(listing, row,
            (struct ws_estimate){
                .value = share.value * cycles.value / 100,
                .error = hypot(share.error * cycles.value, share.value * cycles.error) / 100,
                .degrees_of_freedom = NAN,
                .unit = WS_CYCLES,
                .approximate = share.approximate || cycles.approximate,
                .simulated = share.simulated});
    }
}

/* perf scales a core type's counts up to the whole run, which would hide a move between types. */
static struct ws_estimate unscaled(const struct listing *listing, struct ws_estimate count)
{
    const double share = ws_core_type_percent(listing->result) / 100;
    if (listing->result->measurement->run.source == WS_SOURCE_IMPORTED && share < 1) {
        count.value *= share;
        count.error *= share;
        count.approximate |= share < WS_FULL_COVERAGE;
    }
    return count;
}

static void list(const struct listing *listing)
{
    const struct ws_measurement *measurement = listing->result->measurement;
    struct ws_estimate cycles =
        unscaled(listing, counted_total(listing, "cycle_count", ws_counts_cycles));
    struct ws_estimate instructions =
        unscaled(listing, counted_total(listing, "instruction_count", counts_instructions));
    const struct ws_estimate ipc = metric_estimate(listing, "ipc");
    /* The tracer counts instructions exactly. Only their timing is sampled. */
    if (measurement->run.simulation) {
        cycles.error = cycles.value * ipc.error / ipc.value;
        instructions.error = 0;
    }
    add_times(listing, ipc);
    add_total(listing, "cycles", "Cycles", WS_CYCLES, cycles);
    add_total(listing, "instructions", "Instructions", ws_unit_named("instructions"), instructions);
    add_total(listing, "ipc", "Instructions a cycle", WS_NO_UNIT, ipc);
    add_nodes(listing, cycles);
    WS_EACH (metric, listing->topdown->metrics) {
        const struct ws_compared row = {.kind = WS_ROW_METRIC,
                                        .name = metric->name,
                                        .label = metric->label,
                                        .asked = metric->section != NULL};
        if (!ws_strcaseeq(metric->name, "ipc") && !ws_ends_with_nocase(metric->name, "_seconds"))
            add(listing, row, estimate_of(metric));
    }
    WS_EACH (total, listing->topdown->totals) {
        const struct ws_compared row = {.kind = WS_ROW_EVENT,
                                        .name = total->name,
                                        .label = total->name,
                                        .asked = measurement->run.selection.events};
        const struct ws_estimate count = {
            .value = total->value,
            .error = printed_margin(measurement, total->name, total->value),
            .unit = total->unit,
            .simulated = total->simulated};
        if (total->state == WS_EVENT_COUNTED)
            add(listing, row, total->shared ? count : unscaled(listing, count));
    }
}

/* Welford's running sums. */
struct moments {
    double count;
    double mean;
    double squares;
};

static void add_run(const ws_quantities *whole, const ws_quantities *run, struct moments *moments)
{
    WS_EACH (one, *run) {
        for (size_t i = 0; i < whole->count && !isnan(one->estimate.value); i++) {
            if (whole->at[i].row.kind != one->row.kind ||
                !ws_strcaseeq(whole->at[i].row.name, one->row.name))
                continue;
            const double step = one->estimate.value - moments[i].mean;
            moments[i].mean += step / ++moments[i].count;
            moments[i].squares += step * (one->estimate.value - moments[i].mean);
        }
    }
}

static double min_simulated_margin(const struct ws_quantity *quantity, double cycles)
{
    const struct ws_estimate *estimate = &quantity->estimate;
    const double margin = ws_unit_is_percent(estimate->unit)
                              ? MIN_SIMULATED_POINTS
                              : MIN_SIMULATED_MARGIN * fabs(estimate->value);
    return quantity->row.kind == WS_ROW_COST ? hypot(margin, MIN_SIMULATED_POINTS / 100 * cycles)
                                             : margin;
}

static struct ws_error *set_errors_from_runs(const struct listing *whole)
{
    const ws_quantities *all = whole->quantities;
    struct moments *moments = WS_NEW(whole->arena, struct moments, all->count + 1);
    if (!moments)
        return &ws_enomem;
    for (size_t run = 0; run < whole->result->measurement->counts.slice_ends.count; run++) {
        WS_SCRATCH_ARENA(scratch, whole->arena);
        struct ws_topdown topdown;
        ws_quantities own = {0};
        WS_TRY(ws_topdown_evaluate(&scratch, whole->view, ws_slice_window(WS_ALL_SCOPES, run),
                                   WS_TREE_FROM_COUNTS, &topdown, NULL));
        list(&(struct listing){.arena = &scratch,
                               .result = whole->result,
                               .topdown = &topdown,
                               .view = whole->view,
                               .quantities = &own});
        add_run(all, &own, moments);
    }
    double cycles = 0;
    for (size_t i = 0; i < all->count; i++) {
        struct ws_estimate *estimate = &all->at[i].estimate;
        const double count = moments[i].count;
        estimate->degrees_of_freedom = count - 1;
        estimate->error = count > 1 ? sqrt(moments[i].squares / (count - 1) / count) : NAN;
        if (all->at[i].row.kind == WS_ROW_TOTAL && estimate->unit.kind == WS_UNIT_CYCLES)
            cycles = estimate->value;
        /* A model can give every run the same value, which does not make it exact. */
        if (estimate->simulated && count > 1)
            estimate->error = fmax(estimate->error,
                                   min_simulated_margin(&all->at[i], cycles) / ws_t_95(INFINITY));
    }
    return NULL;
}

static void set_error_from_margin(const struct ws_comparison_column *column,
                                  struct ws_quantity *quantity)
{
    const struct ws_run_info *run = &column->result->measurement->run;
    struct ws_estimate *estimate = &quantity->estimate;
    estimate->degrees_of_freedom = run->runs - 1;
    if (column->basis == WS_BASIS_SIMULATION) {
        const double min_margin = min_simulated_margin(quantity, run->simulation->cycles);
        /* A simulated event keeps no variance, so its error is known only without sampling. */
        const bool known =
            quantity->row.kind != WS_ROW_EVENT || run->simulation->detailed_percent == 100;
        estimate->error = known ? fmax(estimate->error, min_margin) : NAN;
        estimate->degrees_of_freedom = INFINITY;
    }
    estimate->error /=
        column->basis == WS_BASIS_ONE_RUN ? NAN : ws_t_95(estimate->degrees_of_freedom);
}

struct ws_error *ws_list_quantities(struct ws_arena *arena, struct ws_catalog *catalog,
                                    struct ws_comparison_column *column, ws_quantities *quantities)
{
    const struct ws_measurement *measurement = column->result->measurement;
    struct ws_view view;
    WS_TRY(ws_view_of_result(arena, catalog, column->result, &view));
    const struct listing listing = {.arena = arena,
                                    .result = column->result,
                                    .topdown = &column->result->whole,
                                    .view = &view,
                                    .quantities = quantities};
    list(&listing);
    column->basis = measurement->run.runs > 1 ? WS_BASIS_REPEATS : WS_BASIS_ONE_RUN;
    if (measurement->run.simulation)
        column->basis = WS_BASIS_SIMULATION;
    else if (measurement->counts.slicing == WS_SLICES_RUNS &&
             measurement->counts.slice_ends.count > 1)
        return set_errors_from_runs(&listing);
    WS_EACH (quantity, *quantities)
        set_error_from_margin(column, quantity);
    return NULL;
}
