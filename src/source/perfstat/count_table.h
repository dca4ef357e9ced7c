/*
 * A capture's rows in compact form: a column for each event, with a cell for each interval and
 * scope that has a row. A long capture's rows are moved here as they are read.
 */
#pragma once

#include "source/perfstat/capture.h"

struct ws_count_cell {
    double value;
    /* These two are NAN if the layout does not print them. */
    double running_percent;
    double running_ns;
    uint32_t slice;
    unsigned scope : 28;
    unsigned state : 4;
};

/* One event of perf's command line, over all scopes and intervals. A repeat gets its own. */
struct ws_count_column {
    /* As in its first row, but with the best state of any. */
    struct ws_counter counter;
    bool has_metric;
    bool untimed;
    /* The next column with this name, or 0. */
    size_t next_copy;
    /* Sorted by slice, and then by scope. */
    WS_BUFFER(struct ws_count_cell) cells;
    /* Where the current interval's cells begin, and whether they came in another order. */
    size_t interval_start;
    bool is_unsorted;
    /* For each scope, one more than the position of its last cell. */
    WS_BUFFER(uint32_t) last_cells;
};

/* The figures that perf printed for one node or ratio of one PMU. */
struct ws_figure_kind {
    struct {
        const char *node;
        const char *pmu;
        uint64_t is_ratio;
    } key;
};

/* The position of a name, by the address of its text, which is faster to look up. */
struct ws_name_position {
    struct {
        const char *name;
    } key;
    size_t position;
};
typedef WS_TABLE(struct ws_name_position) ws_name_positions;

struct ws_count_table {
    struct ws_arena *arena;
    /* When each interval ended. One that was cut short is among these, and is no slice. */
    WS_BUFFER(double) ends;
    bool first_is_cut;
    bool last_is_cut;
    size_t last_interval_rows;
    bool has_threads;

    ws_strings scopes;
    bool rows_have_scopes;
    ws_name_map scope_names;
    ws_name_positions scope_addresses;
    WS_VEC(struct ws_count_column) columns;
    ws_name_map first_columns;
    ws_name_positions column_addresses;

    WS_TABLE(struct ws_figure_kind) kinds;
    /* In the order of their slices. Each has its kind's position in place of its type. */
    WS_BUFFER(struct ws_reported_percentage) figures;
    /* An old perf printed fractions. */
    bool has_percentages;
    /* It passed the limits, and takes no more rows. */
    bool is_too_large;
};

/* NULL when memory is out. */
struct ws_count_table *ws_new_count_table(struct ws_arena *arena);
/*
 * Adds the capture's rows and figures, which must be of whole intervals, and at least the first two
 * if there are as many. `is_end` says that no more follow. The names must last as the table does.
 */
void ws_count_table_add(struct ws_count_table *table, const struct ws_capture *capture,
                        bool is_end);
struct ws_error *ws_count_table_error(const struct ws_count_table *table);

struct ws_event_total {
    double sum;
    size_t rows;
};
struct ws_event_total ws_count_table_total(const struct ws_count_table *table, const char *name);
