#include "source/perfstat/count_table.h"

#include "base/order.h"
#include "base/text.h"
#include "source/limits.h"

struct ws_count_table *ws_new_count_table(struct ws_arena *arena)
{
    return WS_CLONE(arena, (struct ws_count_table){.arena = arena,
                                                   .scope_addresses.table.arena = arena,
                                                   .column_addresses.table.arena = arena,
                                                   .kinds.table.arena = arena});
}

static size_t slices_of(const struct ws_count_table *table)
{
    return table->ends.count ? table->ends.count - table->first_is_cut - table->last_is_cut : 1;
}

static size_t add_scope(struct ws_count_table *table, const char *name)
{
    const int position = ws_name_map_get(&table->scope_names, name);
    if (position >= 0 || !WS_APPEND(table->arena, table->scopes, name))
        return position < 0 ? 0 : (size_t)position;
    ws_name_map_set(table->arena, &table->scope_names, name, (int)table->scopes.count - 1);
    return table->scopes.count - 1;
}

static inline size_t scope_of(struct ws_count_table *table, const char *name)
{
    const size_t known = table->scope_addresses.count;
    struct ws_name_position *scope = WS_ROW(table->arena, table->scope_addresses, name);
    if (scope && table->scope_addresses.count > known)
        scope->position = add_scope(table, name ? name : "other");
    return scope ? scope->position : 0;
}

/* Appends a column for the row's event. NULL if there is no room. */
static struct ws_count_column *add_column(struct ws_count_table *table,
                                          const struct ws_capture_row *row)
{
    table->is_too_large |= table->columns.count == WS_MAX_COUNTERS;
    const struct ws_count_column column = {
        .counter = row->counter, .has_metric = row->has_metric, .untimed = isnan(row->running_ns)};
    return table->is_too_large ? NULL : WS_APPEND(table->arena, table->columns, column);
}

static struct ws_count_column *first_column_of(struct ws_count_table *table,
                                               const struct ws_capture_row *row)
{
    const char *name = row->counter.name;
    struct ws_name_position *address = WS_FIND_ROW(table->column_addresses, name);
    if (address)
        return &table->columns.at[address->position];
    int position = ws_name_map_get_nocase(&table->first_columns, name);
    if (position < 0) {
        position = (int)table->columns.count;
        if (!add_column(table, row))
            return NULL;
        ws_name_map_set_nocase(table->arena, &table->first_columns, name, position);
    }
    address = WS_ROW(table->arena, table->column_addresses, name);
    if (address)
        address->position = (size_t)position;
    return &table->columns.at[position];
}

static bool has_cell_now(const struct ws_count_column *column, size_t scope)
{
    return scope < column->last_cells.count &&
           column->last_cells.at[scope] > column->interval_start;
}

/* A row goes to the first column of its name whose cell is still free. */
static struct ws_count_column *column_for(struct ws_count_table *table,
                                          const struct ws_capture_row *row, size_t scope)
{
    struct ws_count_column *column = first_column_of(table, row);
    while (column && has_cell_now(column, scope)) {
        if (!column->next_copy) {
            column->next_copy = table->columns.count;
            return add_column(table, row);
        }
        column = &table->columns.at[column->next_copy];
    }
    return column;
}

static void check_size(struct ws_count_table *table)
{
    const size_t scopes = table->rows_have_scopes ? table->scopes.count : 1;
    table->is_too_large |= table->columns.count * scopes * slices_of(table) > WS_MAX_CELLS;
}

static bool add_cell(struct ws_count_table *table, const struct ws_capture_row *row, size_t scope)
{
    struct ws_count_column *column = column_for(table, row, scope);
    if (column && column->last_cells.count <= scope)
        check_size(table);
    if (!column || table->is_too_large ||
        !WS_BUFFER_RESERVE(table->arena, column->cells, column->cells.count + 1) ||
        !WS_BUFFER_RESERVE(table->arena, column->last_cells, scope + 1))
        return false;
    while (column->last_cells.count <= scope)
        column->last_cells.at[column->last_cells.count++] = 0;
    struct ws_count_cell *cell = &column->cells.at[column->cells.count];
    column->is_unsorted |= column->cells.count > column->interval_start && cell[-1].scope > scope;
    *cell = (struct ws_count_cell){.value = row->value,
                                   .running_percent = row->running_percent,
                                   .running_ns = row->running_ns,
                                   .slice = (uint32_t)slices_of(table) - 1,
                                   .scope = scope & 0xfffffff,
                                   .state = row->counter.state & 0xf};
    column->last_cells.at[scope] = (uint32_t)++column->cells.count;
    if (row->counter.state < column->counter.state)
        column->counter.state = row->counter.state;
    return true;
}

/* perf sorts the threads of each event by their counts. */
static void sort_interval(struct ws_count_table *table, struct ws_count_column *column)
{
    WS_SCRATCH_ARENA(scratch, table->arena);
    const size_t count = column->cells.count - column->interval_start;
    struct ws_count_cell *cells = column->cells.at + column->interval_start;
    const struct ws_count_cell *unsorted = ws_arena_clone(&scratch, cells, count * sizeof(*cells));
    for (size_t scope = 0; unsorted && scope < column->last_cells.count; scope++) {
        if (has_cell_now(column, scope))
            *cells++ = unsorted[column->last_cells.at[scope] - 1 - column->interval_start];
    }
}

static void add_cells(struct ws_count_table *table, const struct ws_capture_row *rows, size_t count,
                      bool is_slice)
{
    bool added = true;
    for (size_t i = 0; added && i < count; i++) {
        const size_t scope = table->rows_have_scopes ? scope_of(table, rows[i].key.scope) : 0;
        added = !is_slice || add_cell(table, &rows[i], scope);
    }
    WS_EACH (column, table->columns) {
        if (column->is_unsorted)
            sort_interval(table, column);
        column->is_unsorted = false;
        column->interval_start = column->cells.count;
    }
    check_size(table);
}

static size_t rows_of_interval(const struct ws_capture_row *rows, size_t count)
{
    size_t length = 0;
    while (length < count && !(rows[length].key.time > rows->key.time))
        length++;
    return length;
}

/* A paste often cuts the first or last interval short, which would distort its events' ratios. */
static void add_rows(struct ws_count_table *table, const struct ws_capture_row *rows, size_t count,
                     bool is_end)
{
    for (size_t length = 0; count && !table->is_too_large; rows += length, count -= length) {
        length = rows_of_interval(rows, count);
        bool is_cut = false;
        if (!table->ends.count) {
            const char *scope = rows->key.scope;
            /* perf leaves out a thread's events that counted nothing. */
            table->has_threads =
                scope && ws_scope_kind(scope) == WS_SCOPE_ALONE && !ws_scope_is_cpu(scope);
            is_cut = table->first_is_cut =
                !table->has_threads && length < rows_of_interval(rows + length, count - length);
        } else if (is_end && length == count) {
            is_cut = table->last_is_cut = !table->has_threads && length < table->last_interval_rows;
        }
        if (!isnan(rows->key.time))
            WS_BUFFER_PUSH(table->arena, table->ends, rows->key.time);
        table->last_interval_rows = length;
        add_cells(table, rows, length, !is_cut);
    }
}

/* Returns false for a time outside the slices. `slice` holds the last answer, to try first. */
static bool find_slice(const struct ws_count_table *table, double time, size_t *slice)
{
    if (!table->ends.count)
        return true;
    const double *ends = table->ends.at + table->first_is_cut;
    const size_t last = slices_of(table) - 1;
    if (time < ends[0] || time > ends[last])
        return false;
    if (time != ends[*slice])
        WS_PARTITION(*slice, 0, last, ends[*slice] < time);
    return true;
}

static void add_figures(struct ws_count_table *table, const struct ws_capture *capture)
{
    size_t slice = 0;
    WS_EACH (row, capture->reported) {
        const struct ws_figure_kind *kind =
            WS_ROW(table->arena, table->kinds, row->node, row->pmu, row->is_ratio);
        table->has_percentages |=
            !row->is_ratio && (row->has_percent_sign || fabs(row->value) > 1.05);
        if (!find_slice(table, row->key.time, &slice))
            continue;
        WS_BUFFER_PUSH(table->arena, table->figures,
                       (struct ws_reported_percentage){
                           .type = (int)WS_POSITION(table->kinds, kind),
                           .scope = row->key.scope ? (uint32_t)scope_of(table, row->key.scope) : 0,
                           .slice = (uint32_t)slice,
                           .percent = row->value});
    }
}

void ws_count_table_add(struct ws_count_table *table, const struct ws_capture *capture, bool is_end)
{
    for (size_t i = 0; !table->rows_have_scopes && i < capture->rows.count; i++) {
        table->rows_have_scopes = capture->rows.at[i].key.scope;
        /* The rows so far are in the first scope. */
        if (table->rows_have_scopes && table->columns.count)
            scope_of(table, NULL);
    }
    add_rows(table, capture->rows.at, capture->rows.count, is_end);
    for (size_t i = 0; !table->columns.count && i < capture->reported.count; i++) {
        const double time = capture->reported.at[i].key.time;
        if (!isnan(time) && (!table->ends.count || time > table->ends.at[table->ends.count - 1]))
            WS_BUFFER_PUSH(table->arena, table->ends, time);
    }
    if (!table->is_too_large && !table->arena->failed)
        add_figures(table, capture);
    table->is_too_large |= table->figures.count > WS_MAX_CELLS;
}

struct ws_error *ws_count_table_error(const struct ws_count_table *table)
{
    WS_TRY(ws_arena_error(table->arena));
    if (table->is_too_large)
        return ws_error_input("it has more than %d events, or %d counts in all; split it",
                              WS_MAX_COUNTERS, WS_MAX_CELLS);
    return ws_check_breakdowns(slices_of(table), table->scopes.count);
}

struct ws_event_total ws_count_table_total(const struct ws_count_table *table, const char *name)
{
    struct ws_event_total total = {0};
    WS_EACH (column, table->columns) {
        if (!ws_strcaseeq(column->counter.name, name))
            continue;
        total.rows += column->cells.count;
        WS_EACH (cell, column->cells)
            total.sum += cell->value;
    }
    return total;
}
