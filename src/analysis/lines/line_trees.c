#include "analysis/lines/line_trees.h"

#include "base/text.h"

#include <math.h>

#define MIN_PERCENT 1.0
/* A model that gives a line less than this part of its measured time has missed its cause. */
#define MIN_MODELLED 0.4
/* A function's tree stands for a line that is mostly in it, and has most of it or its one cause. */
#define MAJORITY 0.6

struct function_sum {
    double percent;
    /* All that the model counted in it, and what of that is on no line without the callers. */
    struct ws_simulated_part all;
    struct ws_simulated_events in_library;
};

struct line_model {
    struct ws_simulated_part part;
    /* The real function that gives it most of its time in user mode. */
    const struct ws_function_part *main;
};

struct tree_finder {
    struct ws_line_table *table;
    const struct ws_profile *profile;
    struct function_sum *functions;
    size_t function_count;
    struct line_model *lines;
    size_t line_count;
    double slots;
    double percent;
};

/* NULL for a function that has no samples. */
static struct function_sum *function_at(const struct tree_finder *finder, uint32_t location)
{
    const uint32_t label = ws_charged_function(&finder->table->code->plain, location, false);
    return label < finder->function_count && finder->functions[label].percent > 0
               ? &finder->functions[label]
               : NULL;
}

/* A line is credited with windows by its share of the slots, though it may have been in all. */
static void add_events(struct line_model *line, const struct function_sum *function,
                       const struct ws_simulated_events *events, double scale)
{
    const double share = scale * (double)ws_slots_from(events, 0) /
                         fmax((double)ws_slots_from(&function->all.events, 0), 1);
    for (size_t i = 0; i < WS_SIMULATED_EVENTS; i++)
        line->part.events.of[i] += (uint64_t)(scale * (double)events->of[i]);
    line->part.windows += share * function->all.windows;
    line->part.squares += share * function->all.squares;
}

static void sum_functions(struct tree_finder *finder)
{
    WS_EACH (part, finder->table->parts) {
        struct line_model *line = &finder->lines[part->key.line];
        finder->functions[part->key.function].percent += part->percent;
        finder->percent += part->percent;
        if (!line->main || part->percent > line->main->percent)
            line->main = part;
    }
    WS_EACH (entry, finder->profile->simulated) {
        struct function_sum *function = function_at(finder, entry->key.location);
        finder->slots += (double)ws_slots_from(&entry->events, 0);
        if (function)
            ws_add_events(&function->all.events, &entry->events);
    }
    WS_EACH (entry, finder->profile->function_windows) {
        struct function_sum *function = function_at(finder, (uint32_t)entry->key.location);
        if (function) {
            function->all.windows += entry->windows;
            function->all.squares += entry->squares;
        }
    }
}

/* A model's instructions have no callers, so a library's are shared out as its samples were. */
static void share_out_events(struct tree_finder *finder)
{
    struct ws_line_table *table = finder->table;
    WS_EACH (entry, finder->profile->simulated) {
        struct function_sum *function = function_at(finder, entry->key.location);
        if (!function || (function->percent < MIN_PERCENT / 10 && !table->by_program))
            continue;
        const struct ws_user_line where =
            table->by_program ? (struct ws_user_line){.owner = WS_OWNER_UNKNOWN}
                              : ws_user_line_of(table->code, entry->key.location, 0);
        const bool needs_callers =
            where.owner != WS_OWNER_USER && (where.owner != WS_OWNER_PACKAGE || !where.file);
        const struct ws_line_sum *sum = needs_callers ? NULL : ws_line_sum_of(table, &where);
        const size_t position = sum ? WS_POSITION(table->lines, sum) : SIZE_MAX;
        if (position < finder->line_count)
            add_events(&finder->lines[position], function, &entry->events, 1);
        else if (needs_callers)
            ws_add_events(&function->in_library, &entry->events);
    }
    WS_EACH (part, table->parts) {
        const struct function_sum *function = &finder->functions[part->key.function];
        add_events(&finder->lines[part->key.line], function, &function->in_library,
                   part->percent / fmax(function->percent, 1e-9));
    }
}

static struct ws_topdown *tree_of_function(const struct tree_finder *finder,
                                           const struct ws_hotspots *hotspots, uint32_t label)
{
    const struct ws_function_label *function = &finder->table->code->plain.functions.at[label];
    for (size_t i = 0; hotspots && i < hotspots->functions.count; i++) {
        const struct ws_hist_row *row = &hotspots->functions.at[i];
        if (ws_streq(row->cells[WS_KEY_FUNCTION], function->name) &&
            ws_streq(row->cells[WS_KEY_MODULE], function->module->name))
            return row->topdown;
    }
    return NULL;
}

static bool has_one_cause(const struct ws_topdown *topdown)
{
    const struct ws_metric_value *node = ws_verdict_node(topdown);
    return node && node->value >= 100 * MAJORITY;
}

/* The usual advice on a node is about the code that stalls, which a library's is not the user's to
 * change. */
static void choose_advice(const struct ws_line_sum *sum, struct ws_topdown *topdown)
{
    struct ws_verdict *verdict = &topdown->verdict;
    const bool waits_for_memory = ws_strings_find_nocase(&verdict->path, "memory_bound") >= 0;
    const bool is_back_end = ws_strings_find_nocase(&verdict->path, "backend_bound") >= 0;
    if (waits_for_memory && topdown->memory.advice)
        verdict->advice = topdown->memory.advice;
    if (verdict->doubtful || verdict->rivals.count ||
        (!waits_for_memory && (is_back_end || 2 * sum->in_callees > sum->percent)))
        verdict->advice = NULL;
    if (!waits_for_memory)
        topdown->memory = (struct ws_memory_answer){0};
}

static struct ws_error *find_tree(const struct tree_finder *finder, struct ws_catalog *catalog,
                                  const struct ws_result *result, size_t position)
{
    struct ws_arena *arena = finder->table->code->plain.arena;
    struct ws_line_sum *sum = &finder->table->lines.at[position];
    const struct line_model *line = &finder->lines[position];
    const double in_user_mode = sum->percent - sum->in_kernel - sum->asleep;
    if (!line->main || in_user_mode < MIN_PERCENT)
        return NULL;
    struct ws_topdown *of_function =
        tree_of_function(finder, result->hotspots, line->main->key.function);
    const double modelled = (double)ws_slots_from(&line->part.events, 0) / fmax(finder->slots, 1);
    const bool is_modelled = modelled >= MIN_MODELLED * in_user_mode / finder->percent;
    const bool is_function =
        of_function && line->main->percent >= MAJORITY * in_user_mode &&
        (line->main->percent >= MAJORITY * finder->functions[line->main->key.function].percent ||
         has_one_cause(of_function));
    if (!is_modelled && !is_function)
        return NULL;
    if (!(sum->topdown = WS_NEW(arena, struct ws_topdown, 1)))
        return &ws_enomem;
    if (is_modelled) {
        const struct ws_core *core = NULL;
        WS_TRY(ws_catalog_core(catalog, WS_SIMULATOR_CORE, &core));
        WS_TRY(ws_simulated_tree(arena, core, result->measurement, &line->part, sum->topdown));
        sum->topdown->verdict.doubtful = of_function && of_function->verdict.doubtful &&
                                         line->main->percent >= (1 - MAJORITY) * in_user_mode;
    }
    if (is_function && !sum->topdown->verdict.path.count)
        *sum->topdown = *of_function;
    choose_advice(sum, sum->topdown);
    return NULL;
}

struct ws_error *ws_find_line_trees(struct ws_line_table *table, struct ws_catalog *catalog,
                                    const struct ws_result *result)
{
    struct tree_finder finder = {.table = table,
                                 .profile = result->measurement->profile,
                                 .function_count = table->code->plain.functions.count,
                                 .line_count = table->lines.count};
    finder.functions = WS_NEW(&table->scratch, struct function_sum, finder.function_count + 1);
    finder.lines = WS_NEW(&table->scratch, struct line_model, finder.line_count + 1);
    if (!finder.functions || !finder.lines)
        return &ws_enomem;
    sum_functions(&finder);
    share_out_events(&finder);
    for (size_t i = 0; i < finder.line_count; i++)
        WS_TRY(find_tree(&finder, catalog, result, i));
    return ws_arena_error(&table->scratch);
}
