#include "analysis/profile.h"

#include "analysis/branches/branches.h"
#include "analysis/hotspots/missing_names.h"
#include "analysis/hotspots/tables.h"
#include "analysis/hotspots/trees.h"
#include "analysis/lines/cut_stacks.h"
#include "analysis/memory/loads.h"
#include "base/order.h"
#include "base/text.h"
#include "model/stack_walk.h"

struct tabulation {
    struct ws_catalog *catalog;
    const struct ws_query *query;
    struct ws_measurement *measurement;
    struct ws_labels *labels;
};

/* JSON names an event's costs, so two columns may not share a name. */
static const char *distinct_name(struct ws_arena *arena, const struct ws_hotspots *hotspots,
                                 const char *name)
{
    const char *distinct = name;
    for (size_t i = 0, copy = 1; i < hotspots->columns.count; i++) {
        if (ws_streq(ws_column_event(hotspots, i)->name, distinct))
            distinct = ws_format(arena, "%s#%zu", name, ++copy);
    }
    return distinct;
}

/* An event of no core type goes with the first, as do the totals that no event owns. */
static void choose_columns(struct ws_arena *arena, const struct ws_profile *profile, int type,
                           int *column_of, struct ws_hotspots *hotspots)
{
    hotspots->totals = type ? (struct ws_sample_totals){0} : profile->totals;
    hotspots->totals.records = 0;
    for (size_t i = 0; i < profile->events.count; i++) {
        struct ws_sampled_event event = profile->events.at[i];
        column_of[i] = -1;
        if (event.core_type != type || (event.source && !event.records))
            continue;
        hotspots->totals.records += event.source ? 0 : event.records;
        if (event.cost.samples) {
            event.name = distinct_name(arena, hotspots, event.name);
            column_of[i] = (int)hotspots->columns.count;
        }
        if (WS_APPEND(arena, hotspots->events, event) && event.cost.samples)
            WS_PUSH(arena, hotspots->columns, (int)hotspots->events.count - 1);
    }
}

static void resolve_location(struct ws_labels *labels, uint32_t index,
                             struct ws_resolved_location *all)
{
    struct ws_resolved_location *location = &all[index];
    if (location->lines.count)
        return;
    location->address = ws_location_site(labels->binaries, index).address;
    const struct ws_frame_span frames = ws_location_frames(labels, index);
    for (uint32_t i = 0; i < frames.count; i++) {
        const struct ws_frame *frame = &labels->frames.at[frames.first + i];
        WS_PUSH(labels->arena, location->lines,
                (struct ws_source_line){.function = labels->functions.at[frame->function].full_name,
                                        .file = frame->file,
                                        .line = frame->line});
    }
}

static void resolve_locations(struct ws_labels *labels, struct ws_hotspots *hotspots)
{
    const struct ws_profile *profile = labels->binaries->profile;
    hotspots->profile = profile;
    hotspots->locations =
        WS_NEW(labels->arena, struct ws_resolved_location, profile->locations.count);
    WS_EACH (entry, profile->entries) {
        if (!hotspots->locations || hotspots->column_of[entry->key.event] < 0)
            continue;
        const struct ws_numbers callers = ws_walk_callers(profile, entry);
        resolve_location(labels, entry->key.location, hotspots->locations);
        for (size_t i = 0; i < callers.count; i++)
            resolve_location(labels, callers.at[i], hotspots->locations);
    }
}

static int by_weight(const void *left, const void *right)
{
    const struct ws_named_stack *one = left;
    const struct ws_named_stack *other = right;
    return WS_COMPARE(other->cost.period, one->cost.period);
}

static void limit_stacks(struct ws_arena *arena, struct ws_hotspots *hotspots, size_t limit,
                         ws_strings *warnings)
{
    WS_SORT(hotspots->stacks, by_weight);
    struct ws_cost left_out = {0};
    for (size_t i = limit; i < hotspots->stacks.count; i++)
        ws_cost_add(&left_out, hotspots->stacks.at[i].cost);
    if (!left_out.samples)
        return;
    WS_PUSH(arena, *warnings,
            ws_format(arena,
                      "Only the %zu costliest of %zu stacks are listed, which leaves out %.1f%%. "
                      "--folded on the recording gives all.",
                      limit, hotspots->stacks.count,
                      ws_share_of(ws_column_event(hotspots, 0), left_out).percent));
    hotspots->stacks.count = limit;
}

/* An event that was multiplexed is scaled to all of the time that it was enabled. */
static void add_cycles(const struct ws_hotspots *hotspots, size_t columns, ws_hist_rows *rows)
{
    size_t column = 0;
    while (column < columns && !ws_counts_cycles(ws_column_event(hotspots, column)))
        column++;
    if (column == columns)
        return;
    const struct ws_sampler_totals *totals = &ws_column_event(hotspots, column)->multiplexing;
    const bool multiplexed = totals->running && totals->running < totals->enabled / 50 * 49;
    const double scale = multiplexed ? (double)totals->enabled / (double)totals->running : 1;
    WS_EACH (row, *rows)
        row->cycles = round(scale * (double)row->self[column].period);
}

static struct ws_error *add_functions(struct tabulation *tabulation, int type,
                                      struct ws_hotspots *hotspots)
{
    const struct ws_profile_query *options = &tabulation->query->profile;
    struct ws_labels *labels = tabulation->labels;
    const struct ws_profile *profile = labels->binaries->profile;
    struct ws_table_shape shape = options->table;
    shape.keys = ws_table_keys(&(struct ws_hotspots){0});
    shape.hierarchy = false;
    shape.children &= profile->has_stacks;
    if (options->functions || (options->trees && profile->simulated_width))
        ws_tabulate(labels, hotspots, &shape, &hotspots->functions);
    if (options->hot_instructions)
        ws_find_hot_insns(labels, options->syntax, hotspots);
    if (options->trees && profile->simulated_width)
        WS_TRY(ws_find_simulated_trees(labels, tabulation->catalog, tabulation->measurement,
                                       shape.charge_inlined, hotspots));
    else if (options->trees)
        WS_TRY(ws_find_trees(labels, tabulation->catalog, tabulation->query,
                             tabulation->measurement, type, hotspots));
    add_cycles(hotspots, hotspots->columns.count, &hotspots->functions);
    return NULL;
}

static void add_rows_and_stacks(struct tabulation *tabulation, struct ws_hotspots *hotspots)
{
    const struct ws_profile_query *options = &tabulation->query->profile;
    struct ws_labels *labels = tabulation->labels;
    const bool has_stacks = labels->binaries->profile->has_stacks;
    struct ws_table_shape shape = options->table;
    shape.children &= has_stacks;
    if (shape.keys.count)
        ws_tabulate(labels, hotspots, &shape, &hotspots->rows);
    add_cycles(hotspots, hotspots->columns.count, &hotspots->rows);
    if (options->call_tree ? options->call_tree == WS_YES && has_stacks : shape.children)
        ws_call_tree_build(labels, hotspots);
    add_cycles(hotspots, hotspots->columns.count > 0, &hotspots->call_tree);
    if (options->stacks || (options->for_page && has_stacks))
        ws_name_stacks(labels, hotspots);
    if (options->max_stacks)
        limit_stacks(labels->arena, hotspots, options->max_stacks,
                     &tabulation->measurement->warnings);
    if (options->locations)
        resolve_locations(labels, hotspots);
}

static void add_branches_and_loads(struct tabulation *tabulation, struct ws_hotspots *hotspots)
{
    const struct ws_profile_query *options = &tabulation->query->profile;
    WS_CLEANUP(ws_code_deinit)
    struct ws_code code = {.arena = tabulation->labels->arena,
                           .binaries = tabulation->labels->binaries,
                           .syntax = options->syntax};
    const bool loads_wanted =
        options->loads == WS_YES || (options->for_page && !code.binaries->profile->is_only_copy);
    if (options->loads != WS_NO)
        hotspots->loads = ws_report_loads(&code, hotspots->column_of, loads_wanted, options->raw);
    if (options->branches != WS_NO)
        hotspots->branches = ws_report_branches(&code, hotspots->column_of,
                                                options->branches == WS_YES, options->raw);
}

/*
 * The saved tables were made while the binaries were at hand, and from data that the saved profile
 * lacks. So they are used wherever they still answer the query.
 */
static struct ws_error *tabulate(struct tabulation *tabulation, int type,
                                 const struct ws_hotspots *saved, struct ws_hotspots *hotspots)
{
    const struct ws_profile_query *options = &tabulation->query->profile;
    struct ws_arena *arena = tabulation->labels->arena;
    const struct ws_profile *profile = tabulation->measurement->profile;
    int *column_of = WS_NEW(arena, int, profile->events.count + 1);
    if (!column_of)
        return &ws_enomem;
    *hotspots =
        (struct ws_hotspots){.filtered = profile->filtered,
                             .unused_stacks = profile->has_stacks && !profile->is_only_copy &&
                                              !ws_query_wants_stacks(options),
                             .column_of = column_of};
    choose_columns(arena, profile, type, column_of, hotspots);
    WS_TRY(ws_arena_error(arena));
    if (saved && (profile->filtered || saved->columns.count != hotspots->columns.count))
        saved = NULL;
    if (saved && !options->table.children && !options->table.charge_inlined &&
        !options->table.functions.count) {
        hotspots->functions = saved->functions;
        hotspots->whole = saved->whole;
        hotspots->hidden = options->table.keys.count || saved->keys.count ? 0 : saved->hidden;
    } else {
        WS_TRY(add_functions(tabulation, type, hotspots));
    }
    hotspots->keys = options->table.keys;
    hotspots->hierarchy = options->table.hierarchy;
    add_rows_and_stacks(tabulation, hotspots);
    if (options->callers_of)
        WS_TRY(ws_find_callers(tabulation->labels, options->callers_of, hotspots));
    if (saved) {
        hotspots->branches = saved->branches;
        hotspots->loads = saved->loads;
    } else if ((hotspots->columns.count || !type) &&
               (!profile->is_saved || profile->simulated_width)) {
        add_branches_and_loads(tabulation, hotspots);
    }
    return ws_arena_error(arena);
}

/* A live run knows the kernel's time without samples, and a recording does not. */
static bool lacks_kernel_time(const struct ws_profile *profile)
{
    const unsigned excludes_kernel = 1;
    WS_EACH (event, profile->events) {
        if (event->cost.samples && (event->mechanism == WS_BY_TIMER || ws_counts_cycles(event)))
            return !profile->is_only_copy && event->setup.excluded & excludes_kernel;
    }
    return false;
}

static void add_warnings(struct ws_arena *arena, const struct ws_profile_query *options,
                         struct ws_labels *labels, struct ws_measurement *measurement)
{
    const struct ws_profile *profile = measurement->profile;
    ws_strings warnings = {0};
    WS_EACH (warning, profile->warnings)
        WS_PUSH(arena, warnings, *warning);
    if (profile->filtered && measurement->counts.groups.count)
        WS_PUSH(arena, warnings,
                "The filter applies only to the samples; the counts and their tree are of the "
                "whole run.");
    if (ws_query_wants_stacks(options) && !profile->has_stacks && !profile->is_only_copy)
        WS_PUSH(arena, warnings,
                "The samples have no call stacks; record with -g or --call-graph dwarf.");
    else if ((options->table.children || options->call_tree == WS_YES) && !profile->has_stacks)
        WS_PUSH(arena, warnings,
                "This result has no call stacks; `whystall run` takes them, except under the "
                "simulator or with --call-graph none.");
    else if (ws_query_wants_stacks(options) || options->for_page)
        ws_warn_of_cut_stacks(labels, &warnings);
    if (lacks_kernel_time(profile))
        WS_PUSH(arena, warnings,
                "The kernel was not sampled, so the shares are of the time in user mode.");
    ws_warn_of_binaries(arena, labels->binaries, &warnings);
    ws_advise_on_names(arena, labels->binaries, &warnings);
    WS_EACH (warning, warnings)
        ws_strings_add(arena, &measurement->warnings, *warning);
}

static void limit_rows(const struct ws_profile_query *options, struct ws_hotspots *hotspots)
{
    if (options->loads == WS_NO)
        hotspots->loads = NULL;
    if (options->branches == WS_NO)
        hotspots->branches = NULL;
    if (options->min_percent > 0)
        ws_keep_above(hotspots, options->min_percent);
    if (options->top)
        ws_keep_top(hotspots, options->top, options->top_is_lenient);
}

struct ws_error *ws_analyse_profile(struct ws_arena *arena, struct ws_catalog *catalog,
                                    const struct ws_query *query, struct ws_binaries *binaries,
                                    struct ws_measurement *measurement, struct ws_result *results,
                                    size_t count)
{
    const struct ws_profile_query *options = &query->profile;
    const struct ws_profile *profile = measurement->profile;
    const bool tabulates =
        profile && (!profile->is_saved || profile->filtered || ws_query_needs_profile(options));
    const bool stacks =
        ws_query_wants_stacks(options) || (options->for_page && profile && profile->has_stacks);
    WS_CLEANUP(ws_labels_deinit)
    struct ws_labels labels = {.arena = arena,
                               .binaries = binaries,
                               .inlined =
                                   options->table.charge_inlined || (stacks && !options->no_inline),
                               .lines = options->locations || options->callers_of ||
                                        ws_ints_contain(&options->table.keys, WS_KEY_LINE)};
    struct tabulation tabulation = {
        .catalog = catalog, .query = query, .measurement = measurement, .labels = &labels};
    size_t rows = 0;
    size_t callers = 0;
    for (size_t type = 0; type < count; type++) {
        struct ws_hotspots *saved =
            type < query->saved.count ? query->saved.at[type].hotspots : NULL;
        struct ws_hotspots *hotspots = tabulates ? WS_NEW(arena, struct ws_hotspots, 1) : saved;
        if (!hotspots)
            continue;
        if (tabulates)
            WS_TRY(tabulate(&tabulation, (int)type, saved, hotspots));
        rows += ws_table_rows(hotspots).count;
        callers += hotspots->callers.count;
        limit_rows(options, hotspots);
        results[type].hotspots = hotspots;
    }
    if (!tabulates)
        return NULL;
    if (options->callers_of && !callers)
        return ws_error_no_callers(&labels, options->callers_of);
    add_warnings(arena, options, &labels, measurement);
    if (!rows && options->table.functions.count)
        WS_PUSH(arena, measurement->warnings,
                "No sample fell in those functions; see their whole names without --symbols.");
    WS_TRY(ws_binaries_error(binaries));
    return ws_arena_error(arena);
}
