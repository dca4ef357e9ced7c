/*
 * What the parsers of the `perf stat` layouts share. They add rows to a capture, which holds one
 * run. Keywords and event names ignore case; cgroups and thread names keep it.
 */
#pragma once

#include "catalog/catalog.h"
#include "model/measurement.h"
#include "source/perfstat/tokens.h"

#include <math.h>

/* The interval and the scope (a CPU, core, thread or cgroup, or NULL) that a row belongs to. */
struct ws_row_key {
    /* The end of the interval, in seconds; NAN without -I. */
    double time;
    const char *scope;
};

/* What lies between a row and the one above it. perf itself prints nothing there. */
enum ws_row_gap {
    WS_GAP_NONE,
    WS_GAP_BLANK,
    WS_GAP_TEXT,
};

struct ws_capture_row {
    struct ws_row_key key;
    struct ws_counter counter;
    double value;
    /* These two are NAN if the layout does not print them. */
    double running_percent;
    double running_ns;
    /* perf prints a metric on the first event of its group, so this hints at a group's start. */
    bool has_metric;
    /* The row is of -x and has a field for the unit, which an old perf does not print. */
    bool has_unit_field;
    /* Only perf would print such a line. */
    bool certain;
    uint8_t gap;
    /* Its line number in the file. */
    int line;
};

/* A top-down percentage or a ratio that perf computed and printed. */
struct ws_reported_row {
    struct ws_row_key key;
    const char *pmu;
    const char *node;
    double value;
    bool has_percent_sign;
    /* `node` then names the ratio, and the value is in percent. */
    bool is_ratio;
    size_t rows_above;
};

struct ws_capture {
    /* What the header says was measured; NULL without a header. */
    const char *target;
    int runs;
    /* Only the other tools' readers set these. `cpu` is a name in the catalog, or NULL. */
    enum ws_tool tool;
    const char *cpu;
    /* The tool's name for this run among those of the file, or NULL. */
    const char *label;
    double elapsed;
    double elapsed_error;
    double user;
    double system;
    WS_VEC(struct ws_capture_row) rows;
    WS_VEC(struct ws_reported_row) reported;
    /* A long capture's earlier intervals are moved here from those two; otherwise it is NULL. */
    struct ws_count_table *table;
    double last_time;
    /* Some row of -x has a field for the unit. */
    bool has_unit_fields;
    /* Some line is laid out as only perf would, so this is not the program's own output. */
    bool certain;
    /* It comes right after a capture with intervals, and may be that one's --summary. */
    bool follows_intervals;
    /* The position of its first line, which orders captures of different layouts. */
    size_t position;
    ws_strings warnings;
};
typedef WS_VEC(struct ws_capture) ws_captures;

static inline bool ws_capture_has_values(const struct ws_capture *capture)
{
    return capture->rows.count || capture->reported.count || capture->table;
}

struct ws_capture_reader {
    /* Owns the captures. */
    struct ws_arena *arena;
    /* This is emptied between lines, so nothing in it may be kept. */
    struct ws_arena *scratch;
    struct ws_tokenizer *tokenizer;
    /* A speculative parse has no catalog, and never moves its rows to a table. */
    bool is_speculative;
    struct ws_catalog *catalog;
    /* The generic core, which knows the names of the top-down nodes. */
    const struct ws_core *vocabulary;
    /* The separator of -x; NULL in the other layouts. */
    const char *separator;

    ws_captures captures;
    /* How many rows and figures it has added. */
    size_t values;
    /* The current line's position, and whether it begins with the time of an interval. */
    size_t position;
    bool is_timed;
    /* The parser's error stands only if no header of perf's follows. */
    bool error_is_doubtful;
    /* The current line's number, and what lies between it and the last row. */
    int line;
    enum ws_row_gap gap;
    /* The parser found that the current line is not perf's. */
    bool passed_over;
    /* The numbers of the lines that have the count of a known event, but belong to no run. */
    ws_ints *unread;
    /* The line lies between a header and its footer, where all output is perf's. */
    bool in_block;
    /* The next row starts another capture. */
    bool finished;
    /* A line with only a metric belongs to the last row while that is open, and to this PMU. */
    bool row_is_open;
    const char *pmu;
    /* The last row's cgroup, or NULL. perf does not repeat it on the lines of further metrics. */
    const char *cgroup;
    /* The node of each column in a table of metrics; NULL for other metrics. */
    ws_strings columns;
    /* The table's heading has columns for the time or the scope in front of those. */
    bool columns_have_key;
    /* Where the capture's figures begin that came since its last row, and its last heading. */
    size_t figures_since_row;
    size_t figures_since_heading;
};

#define WS_PERF_HEADER "Performance counter stats for "

/* Each parses one cleaned line, and ignores a line that is not in its layout. */
typedef struct ws_error *ws_line_reader(struct ws_capture_reader *reader, const char *line,
                                        size_t length);
ws_line_reader ws_read_text_line;
ws_line_reader ws_read_csv_line;
ws_line_reader ws_read_json_line;

/* These return NULL when memory is out. */
struct ws_capture *ws_capture_begin(struct ws_capture_reader *reader);
struct ws_capture *ws_capture_current(struct ws_capture_reader *reader);
/*
 * The capture that a row with this key belongs to, or NULL to drop the row. A new run begins when
 * the time goes backwards, appears or disappears.
 */
struct ws_capture *ws_capture_at(struct ws_capture_reader *reader, struct ws_row_key key,
                                 bool certain);

static inline struct ws_capture_row ws_row_at(struct ws_row_key key)
{
    return (struct ws_capture_row){.key = key, .running_percent = NAN, .running_ns = NAN};
}

/* Sets the value or the state. The unit must be set. */
struct ws_error *ws_row_set_count(struct ws_capture_row *row, const struct ws_token *event,
                                  const struct ws_token *count);
/* Adds a row of this event, in the reader's cgroup. `certain`: only perf would print its line. */
void ws_capture_add_row(struct ws_capture_reader *reader, const struct ws_capture_row *row,
                        struct ws_token *event, bool certain);
/* Adds the rows and figures of a speculative parse, and goes on from where that ended. */
void ws_capture_adopt(struct ws_capture_reader *reader, const struct ws_capture_reader *ahead,
                      int lines_before);
/* The text of a word, made to last as long as the captures. It may be NULL. */
static inline const char *ws_capture_keep(const struct ws_capture_reader *reader, const char *word)
{
    return reader->tokenizer->has_uncached_word ? ws_copy(reader->tokenizer->arena, word) : word;
}

/* The node that a label such as "%  tma_retiring" or "Frontend Bound" names, or NULL. */
const char *ws_capture_node(struct ws_capture_reader *reader, struct ws_token *label);
/* Whether the label is that of a node, or of a ratio such as "l1d_miss_rate". */
bool ws_capture_names_figure(struct ws_capture_reader *reader, struct ws_row_key key,
                             struct ws_token *label);
/* Adds a figure that perf printed, if the label names one. */
void ws_capture_add_reported(struct ws_capture_reader *reader, struct ws_row_key key,
                             struct ws_token *label, double value);
/* Notes the PMU of a heading such as "TopdownL1 (cpu_core)". */
void ws_capture_start_metric_group(struct ws_capture_reader *reader, const char *heading);
/* Adds a row of a table of metrics, whose last fields are the columns. */
struct ws_error *ws_capture_add_table_row(struct ws_capture_reader *reader, struct ws_row_key key,
                                          struct ws_token *const *fields, size_t count);

/* Appends the reader's cgroup, if any, to a scope, which may be NULL. The result lasts. */
const char *ws_scope_in_cgroup(const struct ws_capture_reader *reader, const char *scope);
/* Whether any core in the catalog has the event. A miss is slow, since it loads every core. */
bool ws_capture_knows_event(const struct ws_capture_reader *reader, const char *name);
/* The same, but it remembers the answer. */
bool ws_is_known_event(const struct ws_capture_reader *reader, struct ws_token *name);
/* Fails if a word of a line without a count names a known event, whose count must be damaged. */
struct ws_error *ws_check_uncounted_event(const struct ws_capture_reader *reader,
                                          struct ws_token *word);
/* Fails if a core event has an unknown unit, since that word must be its damaged count. */
struct ws_error *ws_capture_check_unit(const struct ws_capture_reader *reader,
                                       const struct ws_token *scope, const struct ws_token *unit,
                                       struct ws_token *event);

/* The token as a name in a row or a key: NULL if it is empty. */
static inline const char *ws_name_of(const struct ws_capture_reader *reader,
                                     const struct ws_token *token)
{
    if (!ws_token_is(token, WS_WORD))
        token = ws_word_at(reader->tokenizer, token->text, token->length);
    return token->length ? token->text : NULL;
}

/* Sets the cgroup of the next row and of the figures that follow it. The token may be empty. */
static inline void ws_set_cgroup(struct ws_capture_reader *reader, const struct ws_token *cgroup)
{
    reader->cgroup = cgroup->length ? ws_capture_keep(reader, ws_name_of(reader, cgroup)) : NULL;
}

/* Drops the rows that are the program's own output, though they look like perf's. */
void ws_drop_foreign_rows(const struct ws_capture_reader *reader, struct ws_capture *capture);
/*
 * Splits each of the reader's captures that holds several runs, merges a --summary into its
 * intervals, and drops what is the program's own output.
 */
void ws_split_runs(struct ws_capture_reader *reader);
/* Adds a line that no parser took to the reader's `unread`, if it has a known event's count. */
void ws_note_if_count(const struct ws_capture_reader *reader, const char *text, int line);
/* Sorts the numbers, and returns the warning that names them. */
const char *ws_describe_unread(struct ws_arena *arena, ws_ints *unread);
/* Converts a capture into a measurement, which the arena owns. It uses up the capture's table. */
struct ws_error *ws_capture_to_measurement(struct ws_arena *arena, const struct ws_capture *capture,
                                           struct ws_measurement *measurement);
