/* Tables with a row for each interval, thread, core or cgroup. */
#include "base/amounts.h"
#include "report/packed_rows.h"
#include "report/sections.h"

enum {
    TIME_WIDTH = 9,
    MAX_NAME_WIDTH = 26,
    /* Intervals are printed as they end, so their names get a fixed width. */
    STREAMED_CORE_WIDTH = 13,
    STREAMED_SCOPE_WIDTH = 16
};

/* One interval or scope. */
struct entry {
    /* NULL for an interval, which is named by its time. */
    const char *name;
    double time;
    /* How many rows of counts it has. */
    size_t rows;
};

/* A table whose rows are packed, without their names, as the entries are evaluated. */
struct breakdown {
    struct ws_report *report;
    int name_width;
    bool has_trees;
    bool with_ipc;
    struct ws_topdown_columns columns;
    WS_BUFFER(struct entry) entries;
    struct ws_packed_rows trees;
    struct ws_packed_rows counts;
    /* An empty table with the columns of the counts. */
    struct ws_report_table *count_table;
    /* The trees have their counts below them. */
    bool nests_counts;
};

static struct breakdown *new_breakdown(struct ws_report *report, int name_width)
{
    static const struct ws_metric_value ipc = {.name = "ipc"};
    struct breakdown *breakdown =
        WS_CLONE(report->arena, (struct breakdown){.report = report,
                                                   .name_width = name_width,
                                                   .trees.arena = report->arena,
                                                   .counts.arena = report->arena});
    if (breakdown)
        ws_include_metric(report, &breakdown->columns, &ipc);
    return breakdown;
}

static const char *time_of(struct ws_arena *arena, double time)
{
    static const char padding[] = "       ";
    const char *number = ws_fixed(arena, time, 3);
    const size_t length = strlen(number);
    return ws_concat(
        arena, ws_concat(arena, length < sizeof(padding) ? padding + length : "", number), " s");
}

static void add_ipc(struct ws_report *report, struct ws_report_table *table,
                    const struct ws_topdown *topdown)
{
    struct ws_cell ipc = ws_metric_cell(ws_metric_values_find(&topdown->metrics, "ipc"));
    ipc.decimals = 2;
    if (!isnan(ipc.value))
        WS_ADD_ROW(report, table, {.text = ""}, ipc, {.prefix = "instructions a cycle"});
}

static void add_entry(struct breakdown *breakdown, const struct ws_result *result,
                      const struct ws_topdown *topdown, const char *name)
{
    WS_SCRATCH_ARENA(scratch, breakdown->report->arena);
    struct ws_report report = {.arena = &scratch};
    if (breakdown->has_trees) {
        struct ws_report_row row = {0};
        WS_ADD_CELLS(&report, &row, {.text = ""});
        ws_add_topdown_cells(&report, &row, &breakdown->columns, topdown);
        ws_pack_row(&breakdown->trees, row.cells.at, row.cells.count);
        breakdown->nests_counts = result->measurement->run.selection.events;
    }
    struct ws_report_table counts = {0};
    if (!breakdown->has_trees || breakdown->nests_counts)
        ws_add_counts(&report, &counts, "", topdown, result->type <= 0);
    if (!breakdown->has_trees && breakdown->with_ipc)
        add_ipc(&report, &counts, topdown);
    WS_EACH (row, counts.rows)
        ws_pack_row(&breakdown->counts, row->cells.at, row->cells.count);
    WS_BUFFER_PUSH(breakdown->report->arena, breakdown->entries,
                   (struct entry){.name = name, .time = topdown->time, .rows = counts.rows.count});
}

static struct ws_report_row named_row(const struct ws_packed_rows *packed,
                                      struct ws_packed_cursor *cursor, const char *name)
{
    const struct ws_report_row row = ws_unpack_row(packed, cursor);
    row.cells.at->text = name;
    return row;
}

static void generate_rows(const void *source, ws_row_visitor *visit, void *context)
{
    const struct breakdown *breakdown = source;
    struct ws_packed_cursor trees = {0};
    struct ws_packed_cursor counts = {0};
    WS_EACH (entry, breakdown->entries) {
        WS_SCRATCH_ARENA(scratch, breakdown->report->arena);
        const char *name = entry->name ? entry->name : time_of(&scratch, entry->time);
        struct ws_report_table nested = *breakdown->count_table;
        for (size_t i = 0; i < entry->rows; i++) {
            const struct ws_report_row row = named_row(&breakdown->counts, &counts, name);
            if (breakdown->has_trees)
                ws_add_row(&(struct ws_report){.arena = &scratch}, &nested, row.cells.at,
                           row.cells.count);
            else
                visit(context, &row);
        }
        if (breakdown->has_trees) {
            struct ws_report_row row = named_row(&breakdown->trees, &trees, name);
            row.nested = breakdown->nests_counts ? &nested : NULL;
            visit(context, &row);
        }
    }
}

static void add_table(struct breakdown *breakdown, const char *title)
{
    struct ws_report *report = breakdown->report;
    const struct ws_packed_rows *rows =
        breakdown->has_trees ? &breakdown->trees : &breakdown->counts;
    struct ws_report_table *sample = WS_NEW(report->arena, struct ws_report_table, 1);
    breakdown->count_table = ws_counts_table(report, breakdown->name_width);
    if (!rows->rows.count || report->arena->failed)
        return;
    struct ws_report_table table = {0};
    if (breakdown->has_trees) {
        WS_ADD_COLUMNS(report, &table, ws_fixed_name_column(title, breakdown->name_width));
        ws_add_topdown_columns(report, &table, &breakdown->columns);
    } else {
        table = *breakdown->count_table;
    }
    ws_add_widest_rows(report, rows, sample);
    if (breakdown->nests_counts && sample->rows.count)
        sample->rows.at->nested = breakdown->count_table;
    table.generate = generate_rows;
    table.source = breakdown;
    table.sample = sample;
    ws_add_table(report, &table);
}

/* Adds the columns that the entry needs, and returns whether the rows so far then lack some. */
static bool widen(struct breakdown *breakdown, const struct ws_topdown *topdown, const char *name)
{
    const size_t length = name ? strlen(name) : 0;
    if (length > (size_t)breakdown->name_width && length <= MAX_NAME_WIDTH)
        breakdown->name_width = (int)length;
    const size_t nodes = breakdown->columns.nodes.count;
    const bool had_trees = breakdown->has_trees;
    ws_include_nodes(breakdown->report, &breakdown->columns, topdown);
    breakdown->has_trees = had_trees || ws_topdown_known_nodes(topdown) > 0;
    return breakdown->entries.count && breakdown->has_trees &&
           (!had_trees || breakdown->columns.nodes.count > nodes);
}

/* The first entry nearly always shows which columns there are. If a later one adds any, it
 * restarts. */
static void add_breakdown(struct ws_report *report, const struct ws_result *result, bool intervals)
{
    const size_t count = intervals ? result->intervals.count : result->scopes.count;
    struct breakdown *breakdown = count ? new_breakdown(report, TIME_WIDTH) : NULL;
    if (!breakdown)
        return;
    breakdown->has_trees = result->measurement->run.model;
    breakdown->with_ipc = true;
    while (breakdown->entries.count < count && !report->arena->failed) {
        WS_SCRATCH_ARENA(scratch, report->arena);
        const size_t i = breakdown->entries.count;
        const struct ws_topdown topdown =
            intervals ? ws_interval_at(&scratch, &result->intervals, i) : result->scopes.at[i];
        if (widen(breakdown, &topdown,
                  intervals ? time_of(&scratch, topdown.time) : topdown.scope)) {
            breakdown->entries.count = 0;
            ws_packed_rows_clear(&breakdown->trees);
            ws_packed_rows_clear(&breakdown->counts);
        } else {
            add_entry(breakdown, result, &topdown, topdown.scope);
        }
    }
    ws_add_section(report);
    add_table(breakdown, intervals ? "     Time" : "");
}

void ws_report_breakdowns(struct ws_report *report, const struct ws_result *result)
{
    add_breakdown(report, result, true);
    add_breakdown(report, result, false);
}

/* The trees of a live run's last interval: one for each scope, or else the whole. */
static ws_topdown_list streamed_parts(struct ws_result *result)
{
    return result->measurement->counts.scopes.count
               ? result->scopes
               : (ws_topdown_list){.at = &result->whole, .count = 1};
}

void ws_report_interval_rows(struct ws_report *report, const ws_results *results)
{
    struct breakdown *breakdown = results->count ? new_breakdown(report, TIME_WIDTH) : NULL;
    if (!breakdown)
        return;
    const struct ws_measurement *measurement = results->at->measurement;
    const struct ws_run_info *run = &measurement->run;
    if (measurement->counts.scopes.count)
        breakdown->name_width += STREAMED_SCOPE_WIDTH;
    else if (measurement->types.count > 1)
        breakdown->name_width += STREAMED_CORE_WIDTH;
    breakdown->has_trees =
        (run->source == WS_SOURCE_PMU || run->model) && !run->selection.events_only;
    WS_EACH (result, *results) {
        WS_EACH (topdown, streamed_parts(result))
            ws_include_nodes(report, &breakdown->columns, topdown);
    }
    WS_EACH (result, *results) {
        const char *core = measurement->types.count > 1 ? result->core : NULL;
        WS_EACH (topdown, streamed_parts(result)) {
            const char *where = topdown->scope ? topdown->scope : core;
            const char *time = time_of(report->arena, topdown->time);
            add_entry(breakdown, result, topdown,
                      where ? ws_format(report->arena, "%s %s", time, where) : time);
        }
    }
    add_table(breakdown, "     Time");
}
