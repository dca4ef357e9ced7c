#include "analysis/analyse.h"

#include "analysis/annotate/excerpts.h"
#include "analysis/estimates/plain_counts.h"
#include "analysis/findings/findings.h"
#include "analysis/hotspots/blame.h"
#include "analysis/hotspots/portable.h"
#include "analysis/profile.h"
#include "analysis/restore.h"
#include "analysis/topdown/core_types.h"
#include "analysis/topdown/evaluate.h"
#include "analysis/topdown/formula_trace.h"
#include "analysis/topdown/plans.h"
#include "analysis/topdown/regions.h"
#include "analysis/topdown/reported_percentages.h"
#include "analysis/topdown/timeline.h"
#include "analysis/topdown/unexplained.h"
#include "analysis/topdown/warnings.h"
#include "base/text.h"
#include "catalog/selection.h"
#include "elf/binaries.h"

static bool has_data(const struct ws_measurement *measurement, int type, struct ws_window window)
{
    WS_EACH (group, measurement->counts.groups) {
        bool ours =
            group->type == type || (group->type == WS_NO_TYPE && measurement->types.count < 2);
        if (ours && group->counters.count && ws_group_sum(group, 0, window).enabled > 0)
            return true;
    }
    return ws_has_reported_percentages(&measurement->counts, type, window);
}

static void withhold_if_ambiguous(struct ws_arena *arena, const struct ws_core_choice *choice,
                                  struct ws_topdown *topdown)
{
    if (!choice->ambiguous)
        return;
    const char *reason = ws_format(
        arena, "the events fit %s, which read them differently; say which it was with --cpu",
        ws_strings_join(arena, &choice->candidates, ", ", " and "));
    WS_EACH (node, topdown->nodes)
        ws_metric_withdraw(node, reason);
    topdown->verdict = (struct ws_verdict){.reason = reason};
    topdown->impossible = false;
}

/* Evaluates parts of one core type's counts. */
struct part_evaluator {
    struct ws_view view;
    enum ws_tree_source source;
    const struct ws_core_choice *choice;
};

static struct ws_topdown evaluate_part(struct ws_arena *arena, struct part_evaluator *evaluator,
                                       struct ws_window window)
{
    struct ws_topdown topdown;
    struct ws_error *error =
        ws_topdown_evaluate(arena, &evaluator->view, window, evaluator->source, &topdown, NULL);
    if (!error)
        error = ws_apply_self_check_to_part(arena, &evaluator->view, &topdown);
    if (error)
        ws_arena_fail(arena);
    ws_error_destroy(error);
    withhold_if_ambiguous(arena, evaluator->choice, &topdown);
    return topdown;
}

static struct ws_topdown evaluate_interval(void *evaluator, struct ws_arena *arena, size_t index)
{
    return evaluate_part(arena, evaluator, ws_slice_window(WS_ALL_SCOPES, index));
}

static void *copy_evaluator(const void *source, struct ws_arena *arena)
{
    const struct part_evaluator *original = source;
    const struct ws_view *view = &original->view;
    struct part_evaluator *copy = WS_CLONE(
        arena, (struct part_evaluator){.source = original->source, .choice = original->choice});
    if (!copy || ws_view_init(&copy->view, arena, view->measurement, view->type, view->core))
        return NULL;
    ws_keep_plans(arena, &copy->view);
    return copy;
}

static void add_scopes(struct ws_arena *arena, struct part_evaluator *evaluator,
                       struct ws_result *result)
{
    const struct ws_measurement *measurement = result->measurement;
    struct ws_window window = result->whole.window;
    for (window.scope = 0; (size_t)window.scope < measurement->counts.scopes.count;
         window.scope++) {
        if (has_data(measurement, result->type, window))
            WS_PUSH(arena, result->scopes, evaluate_part(arena, evaluator, window));
    }
}

static struct ws_error *analyse_type(struct ws_arena *arena, const struct ws_core_choice *choice,
                                     struct ws_window window, struct ws_result *result)
{
    const struct ws_measurement *measurement = result->measurement;
    struct ws_view view;
    WS_TRY(ws_view_init(&view, arena, measurement, result->type, choice->core));
    enum ws_tree_source source = choice->ambiguous || choice->contradicted
                                     ? WS_TREE_FROM_COUNTS
                                     : WS_TREE_FROM_COUNTS_OR_REPORTED;
    bool reported = false;
    WS_TRY(ws_topdown_evaluate(arena, &view, window, source, &result->whole, &reported));
    bool whole = window.first == 0 && window.end == measurement->counts.slice_ends.count;
    if (whole && window.scope == WS_ALL_SCOPES)
        WS_TRY(ws_apply_self_check(arena, &view, &result->whole));
    withhold_if_ambiguous(arena, choice, &result->whole);
    ws_weigh_core_type(arena, &view, result);
    ws_add_result_warnings(arena, &view, choice, reported, result);
    struct part_evaluator *parts =
        WS_CLONE(arena, (struct part_evaluator){.view = view, .source = source, .choice = choice});
    if (!parts)
        return &ws_enomem;
    if (measurement->counts.scopes.count || measurement->counts.slicing == WS_SLICES_INTERVALS)
        ws_keep_plans(arena, &parts->view);
    add_scopes(arena, parts, result);
    if (whole && measurement->counts.slicing == WS_SLICES_INTERVALS)
        result->intervals = (struct ws_intervals){.count = window.end,
                                                  .evaluate = evaluate_interval,
                                                  .copy = copy_evaluator,
                                                  .source = parts};
    if (whole)
        WS_TRY(ws_analyse_regions(arena, choice->core, result));
    return ws_arena_error(arena);
}

/* Samples with no counts beside them bring their own tree, if they have one. */
static struct ws_error *analyse_samples_alone(struct ws_catalog *catalog, struct ws_result *result)
{
    const struct ws_measurement *measurement = result->measurement;
    const struct ws_run_info *run = &measurement->run;
    const struct ws_core_file *cpu = run->cpu ? ws_catalog_file(catalog, run->cpu) : NULL;
    const char *pmu = ws_pmu_of(result);
    result->cpu = run->cpu;
    result->core = cpu ? ws_cpu_core_name(cpu, pmu) : NULL;
    result->title = cpu ? cpu->title : run->machine.description;
    if (!result->hotspots || !result->hotspots->whole)
        return NULL;
    const struct ws_core *core = NULL;
    WS_TRY(ws_catalog_core(catalog, result->core, &core));
    ws_restore_hotspots(core, result->hotspots);
    result->whole = *result->hotspots->whole;
    return NULL;
}

static void describe_core(struct ws_arena *arena, const struct ws_core_choice *choice,
                          struct ws_result *result)
{
    result->cpu = choice->cpu;
    result->core = choice->core_name;
    result->title = choice->title;
    result->candidates = choice->candidates;
    WS_EACH (path, choice->core->user_files)
        WS_PUSH(arena, result->catalogs, *path);
    WS_EACH (path, choice->core->catalogs)
        WS_PUSH(arena, result->catalogs, *path);
}

/* `saved` supplies the values whose catalogs are missing now. */
static struct ws_error *analyse_counts(struct ws_arena *arena, struct ws_catalog *catalog,
                                       struct ws_window window, const ws_results *saved,
                                       struct ws_result *results, size_t types)
{
    const struct ws_measurement *measurement = results->measurement;
    const struct ws_selection *selection = &measurement->run.selection;
    struct ws_core_choice *choices = WS_NEW(arena, struct ws_core_choice, types);
    const struct ws_core **cores = WS_NEW(arena, const struct ws_core *, types);
    if (!choices || !cores)
        return &ws_enomem;
    WS_TRY(ws_choose_cores(arena, catalog, measurement, choices));
    for (size_t type = 0; type < types; type++)
        cores[type] = choices[type].core;
    if (measurement->run.source != WS_SOURCE_TIMER && !selection->checked)
        WS_TRY(ws_selection_check(selection, cores, types));
    for (size_t type = 0; type < types; type++) {
        const struct ws_core_choice *choice = &choices[type];
        struct ws_result *result = &results[type];
        describe_core(arena, choice, result);
        WS_TRY(analyse_type(arena, choice, window, result));
        if (type < saved->count)
            WS_TRY(ws_restore_saved(arena, choice->core, &saved->at[type], result));
        WS_TRY(ws_answer_plain_counts(arena, catalog, choice, result));
        if (result->hotspots)
            ws_restore_hotspots(choice->core, result->hotspots);
        /* The shares of a filtered profile are not those of the run that the verdict is about. */
        if (selection->blame && !(result->hotspots && result->hotspots->filtered))
            ws_attribute(arena, result);
    }
    return ws_arena_error(arena);
}

/* Appends an empty result for each core type, and returns the first; NULL when memory is out. */
static struct ws_result *add_results(struct ws_arena *arena,
                                     const struct ws_measurement *measurement, ws_results *results,
                                     size_t *count)
{
    *count = measurement->types.count ? measurement->types.count : 1;
    for (size_t type = 0; type < *count; type++)
        WS_PUSH(arena, *results,
                (struct ws_result){.measurement = measurement,
                                   .type = measurement->types.count ? (int)type : WS_NO_TYPE});
    return arena->failed ? NULL : &results->at[results->count - *count];
}

static struct ws_error *add_page_details(struct ws_arena *arena, struct ws_catalog *catalog,
                                         struct ws_binaries *binaries, const struct ws_query *query,
                                         struct ws_result *result)
{
    WS_TRY(ws_trace_formulas(arena, catalog, result, &result->formula_trace));
    WS_TRY(ws_build_timeline(arena, catalog, result));
    return result->measurement->profile ? ws_take_excerpts(arena, binaries, &query->profile, result)
                                        : NULL;
}

struct ws_error *ws_analyse(struct ws_arena *arena, struct ws_catalog *catalog,
                            const struct ws_measurement *measurement, const struct ws_query *query,
                            ws_results *results)
{
    struct ws_measurement *applied = ws_query_apply(arena, query, measurement);
    size_t count = 0;
    struct ws_result *added = applied ? add_results(arena, applied, results, &count) : NULL;
    if (!added)
        return &ws_enomem;
    WS_TRY(ws_analyse_profile(arena, catalog, query, measurement->binaries, applied, added, count));
    const bool same_cpu = ws_strcaseeq(applied->run.cpu, measurement->run.cpu);
    if (applied->counts.groups.count || !added->hotspots)
        WS_TRY(analyse_counts(arena, catalog, ws_counts_whole(&applied->counts),
                              same_cpu ? &query->saved : &(ws_results){0}, added, count));
    for (size_t type = 0; type < count; type++) {
        if (!applied->counts.groups.count && added->hotspots)
            WS_TRY(analyse_samples_alone(catalog, &added[type]));
        WS_TRY(ws_find_lines_and_findings(arena, catalog, measurement->binaries, &query->profile,
                                          type < query->saved.count ? &query->saved.at[type] : NULL,
                                          &added[type]));
        if (query->profile.for_page)
            WS_TRY(add_page_details(arena, catalog, measurement->binaries, query, &added[type]));
    }
    if (applied->profile && applied->profile->is_only_copy && query->profile.portable)
        added->portable_profile = ws_portable_profile(arena, measurement->binaries);
    return ws_finish_lookups(arena, measurement->binaries, &applied->warnings);
}

struct ws_error *ws_analyse_window(struct ws_arena *arena, struct ws_catalog *catalog,
                                   const struct ws_measurement *measurement,
                                   struct ws_window window, ws_results *results)
{
    size_t count = 0;
    struct ws_result *added = add_results(arena, measurement, results, &count);
    return added ? analyse_counts(arena, catalog, window, &(ws_results){0}, added, count)
                 : &ws_enomem;
}
