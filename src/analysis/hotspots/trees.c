#include "analysis/hotspots/trees.h"

#include "analysis/hotspots/code.h"
#include "analysis/hotspots/tables.h"
#include "analysis/topdown/sampled_topdown.h"
#include "analysis/topdown/sampled_view.h"
#include "base/text.h"

#include <linux/perf_event.h>

enum {
    /* Loop-free code of at most this many bytes ends before an interrupt arrives. */
    SHORT_FUNCTION = 512,
    /* The fewest events that any core makes a tree from. */
    MIN_TREE_EVENTS = 3,
};
#define HARMLESS_LOSS 0.01

struct evaluator {
    struct ws_arena scratch;
    struct ws_labels *labels;
    struct ws_hotspots *hotspots;
    struct ws_sampled_view view;
    struct ws_calculator calculator;
    struct ws_code code;
    /* The caveats that apply to every function. */
    ws_strings caveats;
};

static void evaluator_deinit(struct evaluator *evaluator)
{
    ws_code_deinit(&evaluator->code);
    ws_arena_deinit(&evaluator->scratch);
}

/* A file's ID is that of its first CPU, but Arm's PMUs are often named after their cores. */
static const char *core_name(struct ws_arena *arena, struct ws_catalog *catalog,
                             const struct ws_measurement *measurement, const char *pmu)
{
    const struct ws_core_file *cpu =
        measurement->run.cpu ? ws_catalog_file(catalog, measurement->run.cpu) : NULL;
    if (cpu && (cpu->parts.count || measurement->types.count < 2))
        return ws_cpu_core_name(cpu, pmu);
    const char *rest = pmu && ws_skip_prefix_nocase(pmu, "armv") ? strchr(pmu, '_') : NULL;
    const ws_strings words = ws_strings_split(arena, rest ? rest : "", "_");
    cpu = ws_catalog_file(catalog, ws_strings_join(arena, &words, "-", "-"));
    return cpu && !cpu->parts.count ? cpu->name : NULL;
}

/* `chosen` is from --cpu, and overrules what the recording says. */
static struct ws_core_type describe_type(struct ws_arena *arena, struct ws_catalog *catalog,
                                         const struct ws_cpu_choice *chosen,
                                         const struct ws_measurement *measurement, int position,
                                         const struct ws_hotspots *hotspots)
{
    struct ws_core_type type = {.revision = -1};
    if (measurement->types.count)
        type = measurement->types.at[position];
    WS_EACH (event, hotspots->events) {
        const struct ws_sampler_totals *totals = &event->multiplexing;
        if (!type.core && !chosen->file && totals->core && ws_catalog_file(catalog, totals->core))
            type = (struct ws_core_type){.pmu = type.pmu,
                                         .core = totals->core,
                                         .revision = totals->revision,
                                         .slots = totals->slots,
                                         .guessed = totals->guessed};
    }
    if (type.core)
        return type;
    type.core = core_name(arena, catalog, measurement, type.pmu);
    struct ws_cpu_choice recorded = {.revision = -1};
    if (measurement->run.machine.id)
        recorded = ws_catalog_identify(catalog, measurement->run.machine.id);
    if (recorded.file && ws_strcaseeq(recorded.file->name, type.core))
        type.revision = recorded.revision;
    if (chosen->file && chosen->revision >= 0)
        type.revision = chosen->revision;
    const bool is_identified =
        recorded.file && (measurement->types.count < 2 || recorded.file->parts.count);
    type.guessed = chosen->file && is_identified && recorded.file != chosen->file;
    return type;
}

static bool has_level_1(struct ws_calculator *calculator)
{
    WS_EACH (node, calculator->view->core->definitions) {
        if ((*node)->kind == WS_NODE && !(*node)->parent &&
            ws_expand(&calculator->expander, *node)->expression)
            return true;
    }
    return false;
}

/* Whether a level-1 formula needs one of these events, other than cycles. */
static bool would_need(struct evaluator *evaluator, const ws_strings *names)
{
    const struct ws_core *core = evaluator->view.view.core;
    WS_EACH (name, *names) {
        const struct ws_event *event = ws_core_event(core, *name);
        if (event && (event->leader || ws_skip_prefix_nocase(*name, "TOPDOWN")))
            return true;
    }
    WS_EACH (node, core->definitions) {
        if ((*node)->kind != WS_NODE || (*node)->parent)
            continue;
        WS_EACH (missing, ws_expand(&evaluator->calculator.expander, *node)->missing) {
            if (ws_strings_find_nocase(names, missing->name) >= 0 &&
                ws_core_event(core, missing->name) != ws_core_event(core, "cycles"))
                return true;
        }
    }
    return false;
}

static void warn_of_unusable_events(struct evaluator *evaluator, ws_strings *warnings)
{
    struct ws_arena *arena = evaluator->labels->arena;
    const struct ws_sampled_view *view = &evaluator->view;
    if (would_need(evaluator, &view->only_read))
        ws_strings_add(arena, warnings,
                       "No function gets a top-down tree from events that were only read in a "
                       "group: a reading describes a window of time, not the function at its end. "
                       "Sample each on its own overflow: `whystall record --topdown -- COMMAND`.");
    if (view->of_both_threads.count)
        ws_strings_add(arena, warnings,
                       ws_format(arena,
                                 "No function's tree uses %s, which also counts the work of the "
                                 "core's other thread. `whystall record --topdown` picks others.",
                                 ws_strings_join(arena, &view->of_both_threads, ", ", " or ")));
}

static void add_gap_caveats(struct evaluator *evaluator)
{
    const struct ws_sample_totals *totals = &evaluator->labels->binaries->profile->totals;
    struct ws_arena *arena = evaluator->labels->arena;
    const ws_strings *miscounted = &evaluator->view.miscounted;
    if (miscounted->count)
        WS_PUSH(&evaluator->scratch, evaluator->caveats,
                ws_format(arena,
                          "The samples of %s did not add up to the count, and were scaled to it.",
                          ws_strings_join(arena, miscounted, ", ", " and ")));
    if (totals->throttled)
        WS_PUSH(&evaluator->scratch, evaluator->caveats,
                "The kernel throttled some events, which leaves gaps in their samples.");
    if ((double)totals->lost > HARMLESS_LOSS * (double)totals->records)
        WS_PUSH(&evaluator->scratch, evaluator->caveats,
                "Samples were lost, perhaps more of one event than of another.");
}

static bool is_short_lived(struct evaluator *evaluator, const struct ws_hist_row *row)
{
    const struct ws_site site = ws_location_site(evaluator->labels->binaries, row->location);
    if (row->inlined)
        return true;
    if (!site.function || site.function->size > SHORT_FUNCTION)
        return false;
    const uint64_t start = site.function->address;
    struct ws_instruction instruction = {0};
    for (uint64_t at = start; at < start + site.function->size; at += instruction.length) {
        if (!ws_code_instruction(&evaluator->code, site.binary, at, &instruction) ||
            (instruction.flow != WS_FLOW_CALL && ws_has_target(&instruction) &&
             instruction.target >= start && instruction.target <= at))
            return false;
    }
    return site.function->size > 0;
}

/* `row` is NULL for the whole recording. */
static struct ws_topdown *evaluate(struct evaluator *evaluator, const struct ws_hist_row *row)
{
    WS_SCOPED_ARENA(scratch);
    struct ws_topdown *topdown = WS_NEW(evaluator->labels->arena, struct ws_topdown, 1);
    ws_strings caveats = {0};
    WS_EACH (caveat, evaluator->caveats)
        WS_PUSH(&scratch, caveats, *caveat);
    if (row && is_short_lived(evaluator, row))
        WS_PUSH(&scratch, caveats,
                "A function that is inlined, or short and without a loop, is over so soon that "
                "skid mixes its events with those of its neighbours.");
    struct ws_calculator *calculator = &evaluator->calculator;
    calculator->scratch = &scratch;
    if (topdown)
        ws_topdown_from_samples(calculator, &caveats, topdown);
    calculator->scratch = &evaluator->scratch;
    evaluator->scratch.failed |= scratch.failed;
    return topdown;
}

static void evaluate_all(struct evaluator *evaluator, bool trees)
{
    struct ws_hotspots *hotspots = evaluator->hotspots;
    struct ws_topdown *none = WS_NEW(evaluator->labels->arena, struct ws_topdown, 1);
    if (!none)
        return;
    none->verdict.reason = "too few samples";
    add_gap_caveats(evaluator);
    const bool enough = ws_sampled_view_move(&evaluator->view, NULL) >= WS_MIN_SAMPLES;
    hotspots->whole = enough ? evaluate(evaluator, NULL) : none;
    WS_EACH (row, hotspots->functions) {
        const bool hot = ws_sampled_view_move(&evaluator->view, row->self) >= WS_MIN_SAMPLES;
        row->topdown = hot ? evaluate(evaluator, row) : none;
        if (!trees && row->topdown)
            *row->topdown = (struct ws_topdown){.metrics = row->topdown->metrics};
    }
    if (!trees && hotspots->whole)
        *hotspots->whole = (struct ws_topdown){.metrics = hotspots->whole->metrics};
}

static size_t raw_events(const struct ws_hotspots *hotspots)
{
    size_t count = 0;
    WS_EACH (event, hotspots->events)
        count += event->type == PERF_TYPE_RAW && event->mechanism != WS_BY_COUNTING;
    return count;
}

struct ws_error *ws_find_trees(struct ws_labels *labels, struct ws_catalog *catalog,
                               const struct ws_query *query, struct ws_measurement *measurement,
                               int type, struct ws_hotspots *hotspots)
{
    struct ws_arena *arena = labels->arena;
    const struct ws_profile_query *options = &query->profile;
    if (hotspots->columns.count < 2)
        return NULL;
    WS_CLEANUP(evaluator_deinit)
    struct evaluator evaluator = {.labels = labels, .hotspots = hotspots};
    evaluator.code = (struct ws_code){.arena = &evaluator.scratch, .binaries = labels->binaries};
    const struct ws_core_type described =
        describe_type(&evaluator.scratch, catalog, &query->cpu, measurement, type, hotspots);
    if (!described.core && raw_events(hotspots) >= MIN_TREE_EVENTS)
        ws_strings_add(arena, &measurement->warnings,
                       "The file does not say which core this is. If these are its top-down "
                       "events, --cpu gives each function a tree.");
    const struct ws_core *core = NULL;
    WS_TRY(ws_catalog_core(catalog, described.core, &core));
    WS_TRY(ws_sampled_view_init(&evaluator.view, &evaluator.scratch, measurement, described, core,
                                hotspots));
    evaluator.calculator = ws_calculator_for(arena, &evaluator.scratch, &evaluator.view.view);
    /*
     * The results point to text in the expansions, which must therefore outlive the scratch arena.
     */
    evaluator.calculator.expander.arena = arena;
    warn_of_unusable_events(&evaluator, &measurement->warnings);
    const struct ws_definition *ipc = ws_core_definition(core, "ipc");
    const bool trees = has_level_1(&evaluator.calculator);
    if (!trees && !(ipc && ws_expand(&evaluator.calculator.expander, ipc)->expression))
        return ws_arena_error(&evaluator.scratch);
    struct ws_table_shape shape = {.keys = ws_table_keys(&(struct ws_hotspots){.filtered = false}),
                                   .charge_inlined = options->table.charge_inlined,
                                   .functions = options->table.functions};
    if (!options->functions)
        ws_tabulate(labels, hotspots, &shape, &hotspots->functions);
    evaluate_all(&evaluator, trees);
    hotspots->whole_type = described;
    return ws_arena_error(&evaluator.scratch);
}
