#include "session/validation_trials.h"

#include "analysis/analyse.h"
#include "base/order.h"
#include "catalog/spelling.h"
#include "session/stat.h"

#include <string.h>

/* Windows that miss more of the time describe the program's start, and not the benchmark. */
#define MAX_UNCOVERED_PERCENT 50

static struct ws_error *run_stat(struct ws_trial_run *run, struct ws_arena *scratch,
                                 struct ws_stat_options *options,
                                 struct ws_measurement *measurement)
{
    options->command = run->command;
    options->repeats = 1;
    options->privilege = WS_PRIVILEGE_USER;
    WS_TRY(
        ws_stat(run->machine->kernel, run->catalog, scratch, options, measurement, &run->status));
    run->interrupted = measurement->run.interrupted;
    return NULL;
}

static void keep_encoding(struct ws_trial_run *run, struct ws_arena *scratch, const char *name)
{
    const struct ws_event *event =
        ws_event_from_text(scratch, run->machine->types.at[run->type].core, name);
    if (event && !ws_find_encoding(run->core, event->name))
        WS_PUSH(run->arena, run->core->encodings,
                (struct ws_event_encoding){.name = ws_copy(run->arena, event->name),
                                           .config = event->code.config,
                                           .config1 = event->code.config1});
}

static int by_node_name(const void *left, const void *right)
{
    return strcmp(((const struct ws_modelled_node *)left)->name,
                  ((const struct ws_modelled_node *)right)->name);
}

/* A benchmark is steady, so its slices are added up. */
static void keep_group(struct ws_trial_run *run, struct ws_arena *scratch,
                       const struct ws_group *group, struct ws_window whole)
{
    struct ws_group kept = {0};
    WS_EACH (counter, group->counters) {
        WS_PUSH(run->arena, kept.counters,
                (struct ws_counter){.name = ws_copy(run->arena, counter->name),
                                    .state = counter->state});
        keep_encoding(run, scratch, counter->name);
    }
    double *sums = ws_group_edit(run->arena, &kept, 0, 0);
    for (size_t i = 0; sums && i < kept.counters.count; i++) {
        const struct ws_sum sum = ws_group_sum(group, i, whole);
        sums[WS_ENABLED] = sum.enabled;
        sums[WS_RUNNING] = sum.running;
        sums[WS_FIRST_COUNT + i] = sum.raw;
    }
    WS_PUSH(run->arena, run->trial->counts.groups, kept);
}

struct ws_error *ws_count_trial(struct ws_trial_run *run)
{
    WS_SCRATCH_ARENA(scratch, run->arena);
    struct ws_stat_options options = {.selection.level = 2};
    if (run->trial->kind == WS_TRIAL_COUNTS) {
        options.selection = (struct ws_selection){.events = true, .events_only = true};
        WS_PUSH(&scratch, options.events, "cycles,instructions,branches,branch-misses");
    }
    struct ws_measurement measurement;
    WS_TRY(run_stat(run, &scratch, &options, &measurement));
    WS_EACH (group, measurement.counts.groups) {
        if (group->type == run->type && group->counters.count)
            keep_group(run, &scratch, group, ws_counts_whole(&measurement.counts));
    }
    WS_PUSH(run->arena, run->trial->counts.slice_ends, measurement.run.elapsed);
    if (measurement.run.no_counters || !run->trial->counts.groups.count)
        run->trial->failure = WS_TRIAL_NO_COUNTERS;
    return NULL;
}

struct ws_error *ws_model_trial(struct ws_trial_run *run)
{
    WS_SCRATCH_ARENA(scratch, run->arena);
    struct ws_stat_options options = {.source = WS_CHOOSE_RUNAHEAD, .selection.level = 2};
    struct ws_measurement measurement;
    ws_results results = {0};
    WS_TRY(run_stat(run, &scratch, &options, &measurement));
    WS_TRY(ws_analyse(&scratch, run->catalog, &measurement, &(struct ws_query){0}, &results));
    const struct ws_topdown *topdown = &results.at->whole;
    const struct ws_runahead *facts = measurement.run.runahead;
    struct ws_model_evidence *model = &run->trial->model;
    model->title = ws_copy(run->arena, measurement.run.model->title);
    model->windows = facts->windows;
    model->ipc = NAN;
    if (facts->uncovered_percent > MAX_UNCOVERED_PERCENT)
        return NULL;
    model->ipc = ws_topdown_metric(topdown, "ipc");
    /* The clock has a check of its own, so the time that it found unexplained is left out. */
    const double explained = 1 - topdown->unexplained_percent / 100;
    WS_EACH (node, topdown->nodes) {
        if (ws_metric_available(node))
            WS_PUSH(run->arena, model->nodes,
                    (struct ws_modelled_node){ws_copy(run->arena, node->name),
                                              node->value / explained});
    }
    /* A saved file is read in this order, and must be judged as this run is. */
    WS_SORT(model->nodes, by_node_name);
    if (facts->checked_loops.count) {
        model->loop = *facts->checked_loops.at;
        model->loop.function = model->loop.module = NULL;
        model->loop.address = 0;
    }
    return NULL;
}
