/* Tables with a row for each interval, thread, core or cgroup. */
#include "base/amounts.h"
#include "base/parallel.h"
#include "base/text.h"
#include "report/packed_rows.h"
#include "report/sections.h"

#include <stdatomic.h>

enum {
    INTERVALS_PER_BATCH = 2048,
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

/* The rows of successive entries, packed without their names. One thread makes a batch. */
struct row_batch {
    struct ws_arena arena;
    WS_BUFFER(struct entry) entries;
    struct ws_packed_rows trees;
    struct ws_packed_rows counts;
};

struct breakdown {
    struct ws_report *report;
    int name_width;
    bool has_trees;
    bool with_ipc;
    /* The trees have their counts below them. */
    bool nests_counts;
    struct ws_topdown_columns columns;
    WS_VEC(struct row_batch *) batches;
    /* An empty table with the columns of the counts. */
    struct ws_report_table *count_table;
};

static struct breakdown *new_breakdown(struct ws_report *report, const struct ws_run_info *run)
{
    static const struct ws_metric_value ipc = {.name = "ipc"};
    struct breakdown *breakdown =
        WS_CLONE(report->arena, (struct breakdown){.report = report,
                                                   .name_width = TIME_WIDTH,
                                                   .has_trees = run->model,
                                                   .nests_counts = run->selection.events});
    if (breakdown)
        ws_include_metric(report, &breakdown->columns, &ipc);
    return breakdown;
}

static void batch_deinit(void *batch)
{
    ws_arena_deinit(&((struct row_batch *)batch)->arena);
}

/* NULL when memory is out. */
static struct row_batch *add_batch(struct breakdown *breakdown)
{
    struct ws_arena *arena = breakdown->report->arena;
    struct row_batch *batch = ws_arena_alloc_object(arena, sizeof(*batch), batch_deinit);
    if (!batch || !WS_APPEND(arena, breakdown->batches, batch))
        return NULL;
    batch->trees.arena = batch->counts.arena = &batch->arena;
    return batch;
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

static void add_entry(const struct breakdown *breakdown, struct row_batch *batch,
                      struct ws_arena *scratch, const struct ws_result *result,
                      const struct ws_topdown *topdown, const char *name)
{
    struct ws_report report = {.arena = scratch};
    if (breakdown->has_trees) {
        struct ws_report_row row = {0};
        WS_ADD_CELLS(&report, &row, {.text = ""});
        ws_add_topdown_cells(&report, &row, &breakdown->columns, topdown);
        ws_pack_row(&batch->trees, row.cells.at, row.cells.count);
    }
    struct ws_report_table counts = {0};
    if (!breakdown->has_trees || breakdown->nests_counts)
        ws_add_counts(&report, &counts, "", topdown, result->type <= 0);
    if (!breakdown->has_trees && breakdown->with_ipc)
        add_ipc(&report, &counts, topdown);
    WS_EACH (row, counts.rows)
        ws_pack_row(&batch->counts, row->cells.at, row->cells.count);
    WS_BUFFER_PUSH(&batch->arena, batch->entries,
                   (struct entry){.name = name, .time = topdown->time, .rows = counts.rows.count});
}

static struct ws_report_row named_row(const struct ws_packed_rows *packed,
                                      struct ws_packed_cursor *cursor, const char *name)
{
    const struct ws_report_row row = ws_unpack_row(packed, cursor);
    row.cells.at->text = name;
    return row;
}

static void generate_batch(const struct breakdown *breakdown, const struct row_batch *batch,
                           ws_row_visitor *visit, void *context)
{
    struct ws_packed_cursor trees = {0};
    struct ws_packed_cursor counts = {0};
    WS_EACH (entry, batch->entries) {
        WS_SCRATCH_ARENA(scratch, breakdown->report->arena);
        const char *name = entry->name ? entry->name : time_of(&scratch, entry->time);
        struct ws_report_table nested = *breakdown->count_table;
        for (size_t i = 0; i < entry->rows; i++) {
            const struct ws_report_row row = named_row(&batch->counts, &counts, name);
            if (breakdown->has_trees)
                ws_add_row(&(struct ws_report){.arena = &scratch}, &nested, row.cells.at,
                           row.cells.count);
            else
                visit(context, &row);
        }
        if (breakdown->has_trees) {
            struct ws_report_row row = named_row(&batch->trees, &trees, name);
            row.nested = breakdown->nests_counts ? &nested : NULL;
            visit(context, &row);
        }
    }
}

static void generate_rows(const void *source, ws_row_visitor *visit, void *context)
{
    const struct breakdown *breakdown = source;
    WS_EACH (batch, breakdown->batches)
        generate_batch(breakdown, *batch, visit, context);
}

static void add_table(struct breakdown *breakdown, const char *title)
{
    struct ws_report *report = breakdown->report;
    struct ws_report_table *sample = WS_NEW(report->arena, struct ws_report_table, 1);
    breakdown->count_table = ws_counts_table(report, breakdown->name_width);
    WS_EACH (batch, breakdown->batches) {
        if ((*batch)->arena.failed)
            ws_arena_fail(report->arena);
        if (sample)
            ws_add_widest_rows(report, breakdown->has_trees ? &(*batch)->trees : &(*batch)->counts,
                               sample);
    }
    if (!sample || !sample->rows.count || report->arena->failed)
        return;
    struct ws_report_table table = {0};
    if (breakdown->has_trees) {
        WS_ADD_COLUMNS(report, &table, ws_fixed_name_column(title, breakdown->name_width));
        ws_add_topdown_columns(report, &table, &breakdown->columns);
    } else {
        table = *breakdown->count_table;
    }
    if (breakdown->has_trees && breakdown->nests_counts)
        sample->rows.at->nested = breakdown->count_table;
    table.generate = generate_rows;
    table.source = breakdown;
    table.sample = sample;
    ws_add_table(report, &table);
}

static void make_room_for_name(struct breakdown *breakdown, const char *name)
{
    const size_t length = strlen(name);
    if (length > (size_t)breakdown->name_width && length <= MAX_NAME_WIDTH)
        breakdown->name_width = (int)length;
}

static void add_columns_for(struct breakdown *breakdown, const struct ws_topdown *topdown)
{
    ws_include_nodes(breakdown->report, &breakdown->columns, topdown);
    breakdown->has_trees |= ws_topdown_known_nodes(topdown) > 0;
}

static bool lacks_columns(const struct breakdown *breakdown, const struct ws_topdown *topdown)
{
    WS_EACH (node, topdown->nodes) {
        bool found = node->level != 1;
        WS_EACH (column, breakdown->columns.nodes)
            found =
                found || (*column)->name == node->name || ws_strcaseeq((*column)->name, node->name);
        if (!found)
            return true;
    }
    return !breakdown->has_trees && ws_topdown_known_nodes(topdown) > 0;
}

/* Evaluates a result's intervals in batches, until one needs a column that the table lacks. */
struct interval_packer {
    struct breakdown *breakdown;
    const struct ws_result *result;
    size_t next;
    /* The first such interval, or SIZE_MAX. */
    atomic_size_t misfit;
    struct interval_slot {
        struct ws_arena arena;
        struct ws_intervals intervals;
        struct row_batch *batch;
        size_t first;
        size_t misfit;
    } slots[WS_PIPELINE_SLOTS];
};

static bool start_batch(void *context, size_t number)
{
    struct interval_packer *packer = context;
    struct interval_slot *slot = &packer->slots[number];
    const struct ws_intervals *intervals = &packer->result->intervals;
    if (packer->next >= intervals->count || atomic_load(&packer->misfit) != SIZE_MAX)
        return false;
    if (!slot->intervals.source) {
        slot->intervals = *intervals;
        if (intervals->copy && intervals->count > INTERVALS_PER_BATCH)
            slot->intervals.source = intervals->copy(intervals->source, &slot->arena);
    }
    slot->batch = slot->intervals.source ? add_batch(packer->breakdown) : NULL;
    slot->first = packer->next;
    slot->misfit = SIZE_MAX;
    packer->next += INTERVALS_PER_BATCH;
    return slot->batch;
}

static void fill_batch(void *context, size_t number)
{
    struct interval_packer *packer = context;
    struct interval_slot *slot = &packer->slots[number];
    for (size_t i = slot->first; i < slot->first + INTERVALS_PER_BATCH && i < slot->intervals.count;
         i++) {
        WS_SCRATCH_ARENA(scratch, &slot->batch->arena);
        const struct ws_topdown topdown = ws_interval_at(&scratch, &slot->intervals, i);
        if (lacks_columns(packer->breakdown, &topdown)) {
            slot->misfit = i;
            return;
        }
        add_entry(packer->breakdown, slot->batch, &scratch, packer->result, &topdown, NULL);
    }
}

static void end_batch(void *context, size_t number)
{
    struct interval_packer *packer = context;
    if (packer->slots[number].misfit < atomic_load(&packer->misfit))
        atomic_store(&packer->misfit, packer->slots[number].misfit);
}

/* Returns the first interval that needs another column, or SIZE_MAX if all are packed. */
static size_t pack_intervals(struct breakdown *breakdown, const struct ws_result *result)
{
    WS_EACH (batch, breakdown->batches)
        batch_deinit(*batch);
    breakdown->batches.count = 0;
    struct interval_packer packer = {.breakdown = breakdown, .result = result, .misfit = SIZE_MAX};
    ws_run_pipeline(&(struct ws_stages){.read = start_batch,
                                        .work = fill_batch,
                                        .commit = end_batch,
                                        .context = &packer,
                                        .max_threads = result->intervals.copy ? 0 : 1});
    for (size_t i = 0; i < WS_LENGTH(packer.slots); i++) {
        if (packer.slots[i].arena.failed)
            ws_arena_fail(breakdown->report->arena);
        ws_arena_deinit(&packer.slots[i].arena);
    }
    return atomic_load(&packer.misfit);
}

/* The first interval nearly always has every column, so packing seldom starts again. */
static void add_intervals(struct breakdown *breakdown, const struct ws_result *result)
{
    struct ws_arena *arena = breakdown->report->arena;
    const ws_doubles *ends = &result->measurement->counts.slice_ends;
    make_room_for_name(breakdown, time_of(arena, ends->at[ends->count - 1]));
    for (size_t misfit = 0; misfit != SIZE_MAX && !arena->failed;) {
        const struct ws_topdown topdown = ws_interval_at(arena, &result->intervals, misfit);
        add_columns_for(breakdown, &topdown);
        misfit = pack_intervals(breakdown, result);
    }
}

static void add_scopes(struct breakdown *breakdown, const struct ws_result *result)
{
    WS_EACH (topdown, result->scopes) {
        make_room_for_name(breakdown, topdown->scope);
        add_columns_for(breakdown, topdown);
    }
    struct row_batch *batch = add_batch(breakdown);
    for (size_t i = 0; batch && i < result->scopes.count; i++) {
        WS_SCRATCH_ARENA(scratch, &batch->arena);
        add_entry(breakdown, batch, &scratch, result, &result->scopes.at[i],
                  result->scopes.at[i].scope);
    }
}

static void
add_breakdown(struct ws_report *report, const struct ws_result *result, const char *title,
              void (*add_rows)(struct breakdown *breakdown, const struct ws_result *result))
{
    struct breakdown *breakdown = new_breakdown(report, &result->measurement->run);
    if (!breakdown)
        return;
    breakdown->with_ipc = true;
    add_rows(breakdown, result);
    ws_add_section(report);
    add_table(breakdown, title);
}

void ws_report_breakdowns(struct ws_report *report, const struct ws_result *result)
{
    if (result->intervals.count)
        add_breakdown(report, result, "     Time", add_intervals);
    if (result->scopes.count)
        add_breakdown(report, result, "", add_scopes);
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
    struct breakdown *breakdown =
        results->count ? new_breakdown(report, &results->at->measurement->run) : NULL;
    struct row_batch *batch = breakdown ? add_batch(breakdown) : NULL;
    if (!batch)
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
            add_entry(breakdown, batch, report->arena, result, topdown,
                      where ? ws_format(report->arena, "%s %s", time, where) : time);
        }
    }
    add_table(breakdown, "     Time");
}
