/*
 * A report is all that a writer knows: sections of paragraphs, trees and typed tables for people,
 * and the parts from which the formats for other programs are written.
 */
#pragma once

#include "base/json_writer.h"
#include "base/unit.h"

#include <math.h>

enum ws_cell_type {
    WS_CELL_TEXT,
    /* A name from outside, such as a symbol. Markdown shows it as code. */
    WS_CELL_NAME,
    /* Words separated by spaces, which JSON has as a list. */
    WS_CELL_WORDS,
    /* Yes for any value but 0. */
    WS_CELL_FLAG,
    /* The rest are numeric, and are aligned to the right. */
    WS_CELL_NUMBER,
    /* A number that is always shown with its sign. */
    WS_CELL_CHANGE,
    /* Half of a confidence interval. The writer titles the column with its plus-minus sign. */
    WS_CELL_MARGIN,
    /* Whole below a million, and then as "1.2 M". */
    WS_CELL_COUNT,
    /* Three significant digits, as "3.66 G". */
    WS_CELL_AMOUNT,
    WS_CELL_SECONDS,
};

/* What a terminal does with text that is too wide. */
enum ws_overflow {
    /* It moves to the next line if it would pass the edge. */
    WS_OVERFLOW_NEXT_LINE,
    /* The column narrows until the table fits, and the text is cut. */
    WS_OVERFLOW_CUT,
    /* It keeps its line, and the rest of the row moves to the next. */
    WS_OVERFLOW_OWN_LINE,
    WS_OVERFLOW_WRAP,
    WS_OVERFLOW_NONE,
};

struct ws_column {
    /* For CSV and JSON. */
    const char *key;
    /* For people, who are not shown a column without one. */
    const char *title;
    /* A title above this column's and that of the one before it. */
    const char *pair_title;
    enum ws_cell_type type;
    struct ws_unit unit;
    int decimals;
    /* The rest is for layout. A width of 0 sets no limit. */
    bool right_aligned;
    int min_width;
    int max_width;
    enum ws_overflow overflow;
    /* A name that is cut keeps its end, which has the method or the line, unless this is set. */
    bool keeps_start;
    /* Only the digits are aligned; the unit and the margin follow them. */
    bool aligns_digits;
};

/* A zeroed cell is blank. */
struct ws_cell {
    const char *text;
    bool has_value;
    bool approximate;
    /* Where this and `unit` are set, they replace the column's. */
    int decimals;
    struct ws_unit unit;
    /* NAN if it is unavailable. */
    double value;
    /* From the value to the far end of its 95% confidence interval; NAN if none is shown. */
    double margin;
    /* Shown to people before and after the text or the value, which is cut before these are. */
    const char *prefix;
    const char *suffix;
};

struct ws_report_row {
    /* Those that are missing at the end are blank. */
    WS_VEC(struct ws_cell) cells;
    /* By how many levels the first left-aligned cell is indented. */
    int indent;
    bool strong;
    /* Phrases, and a table, that are shown below the row. */
    ws_strings details;
    const struct ws_report_table *nested;
};

typedef void ws_row_visitor(void *context, const struct ws_report_row *row);

struct ws_report_table {
    WS_VEC(struct ws_column) columns;
    WS_VEC(struct ws_report_row) rows;
    /*
     * A table that can be large stores no rows, and makes each from `source` when it is written.
     * Its numeric columns need a `min_width`, unless it has a sample.
     */
    void (*generate)(const void *source, ws_row_visitor *visit, void *context);
    const void *source;
    /* If set, its rows are as wide and as detailed as any generated, and are measured instead. */
    const struct ws_report_table *sample;
    /* A terminal does without the titles. */
    bool hides_titles;
    /* On a terminal, details start at this column, after this text. */
    size_t details_column;
    const char *details_lead;
};

struct ws_tree_node {
    const char *label;
    int level;
    /* The name of its level 1 node, which gives its bar a colour. */
    const char *category;
    /* In percent. */
    struct ws_cell share;
    /* What the share is of; NULL for slots, which get a bar. */
    const char *whole;
    bool on_verdict_path;
    /* "bottleneck", "tied", "close", "doubtful" or NULL. */
    const char *mark;
};

enum ws_block_kind {
    WS_BLOCK_PARAGRAPH,
    WS_BLOCK_HEADING,
    /* Notes that follow one another make a list. */
    WS_BLOCK_NOTE,
    WS_BLOCK_TREE,
    WS_BLOCK_TABLE,
    /* A table of code, which every format keeps in a fixed-width font. */
    WS_BLOCK_LISTING,
};

struct ws_report_block {
    enum ws_block_kind kind;
    bool starts_section;
    /* A note's label with the space after it, such as "Try: "; NULL for a bullet. */
    const char *lead;
    /* Text is a name from outside or NULL, then our own words, then a list of short facts. */
    const char *before_name;
    const char *name;
    const char *text;
    ws_strings facts;
    bool strong;
    /* It stays on one line, so that a script can match it. */
    bool unwrapped;
    WS_VEC(struct ws_tree_node) nodes;
    struct ws_report_table table;
};

/* Each format is written from one of these parts of a report. */
enum ws_report_part {
    WS_PART_SECTIONS = 1 << 0,
    WS_PART_DATA = 1 << 1,
    WS_PART_DOCUMENT = 1 << 2,
    WS_PART_PAGE = 1 << 3,
    WS_PART_SERIES = 1 << 4,
    WS_PART_STACKS = 1 << 5,
    WS_PART_PROFILE = 1 << 6,
};

/* The columns of WS_PART_SERIES. The rows of one metric follow one another. */
enum {
    WS_METRIC_NAME,
    WS_METRIC_HELP,
    WS_METRIC_TYPE,
    WS_METRIC_VALUE,
    WS_METRIC_FIRST_LABEL,
};

struct ws_report_options {
    bool verbose;
    /* Numbers of samples are shown in place of shares. */
    bool sample_counts;
    /* Only these tables were asked for, so they are shown in full. */
    bool branches;
    bool loads;
    bool lines;
    bool loops;
    /* An option shaped the table of samples; --symbols chose its rows. */
    bool shaped;
    bool symbols;
    /* No instructions are folded, and no line of code is cut. */
    bool full;
};

/* The samples of one core type, for the formats that export them raw. */
struct ws_raw_profile {
    const struct ws_hotspots *hotspots;
    /* NULL unless the CPU has several core types. */
    const char *pmu;
};

/* Set the first three members. The report refers to what it was made from. */
struct ws_report {
    struct ws_arena *arena;
    struct ws_report_options options;
    /* The part to make. Others may be left empty. */
    enum ws_report_part part;

    /* WS_PART_SECTIONS. */
    WS_VEC(struct ws_report_block) blocks;
    /* WS_PART_DATA or WS_PART_SERIES. */
    struct ws_report_table data;
    /* WS_PART_DOCUMENT and WS_PART_PAGE. */
    void (*write_document)(struct ws_json *json, const struct ws_report *report);
    /* Every limit on what the page holds is divided by `size_divisor`. */
    void (*write_page)(struct ws_json *json, const void *object, size_t size_divisor);
    const void *object;
    /* WS_PART_STACKS and WS_PART_PROFILE. The seconds are negative if unknown. */
    WS_VEC(struct ws_raw_profile) profiles;
    double seconds;
    /* What must be said beside a format that has no place for it. */
    ws_strings warnings;

    /* Why the figures so far are approximate. */
    ws_strings caveats;
    bool section_pending;
    /* These stand in for a new row or block when memory is out. */
    struct ws_report_row spare_row;
    struct ws_report_block spare_block;
};

void ws_each_row(const struct ws_report_table *table, ws_row_visitor *visit, void *context);

/* The next block starts a section. A section that gets no block does not appear. */
void ws_add_section(struct ws_report *report);
/* The block that these return is valid until the next is added, and is never NULL. */
struct ws_report_block *ws_add_block(struct ws_report *report, struct ws_report_block block);
WS_PRINTF(2, 3)
struct ws_report_block *ws_add_paragraph(struct ws_report *report, const char *format, ...);
WS_PRINTF(3, 4)
struct ws_report_block *ws_add_note(struct ws_report *report, const char *lead, const char *format,
                                    ...);
/* It starts a section. */
WS_PRINTF(2, 3) void ws_add_heading(struct ws_report *report, const char *format, ...);
/* A note for each text; a paragraph if `lead` is NULL. */
void ws_add_each(struct ws_report *report, const char *lead, const ws_strings *texts);
/* A table without rows is left out. */
void ws_add_table(struct ws_report *report, const struct ws_report_table *table);
void ws_add_table_section(struct ws_report *report, const struct ws_report_table *table);
/* Adds a column to the data for each of the keys, which spaces separate. */
void ws_add_data_columns(struct ws_report *report, const char *keys);
/* Writes the data as a list of objects, without the cells that are blank or unavailable. */
void ws_write_data(struct ws_json *json, const char *key, const struct ws_report *report);

void ws_add_columns(struct ws_report *report, struct ws_report_table *table,
                    const struct ws_column *columns, size_t count);
void ws_add_cells(struct ws_report *report, struct ws_report_row *row, const struct ws_cell *cells,
                  size_t count);
/* The row is valid until the next is added, and is never NULL. */
struct ws_report_row *ws_add_row(struct ws_report *report, struct ws_report_table *table,
                                 const struct ws_cell *cells, size_t count);
/* These take the columns or the cells as their further arguments. */
#define WS_ADD_ROW(report, table, ...) \
    ws_add_row(report, table, WS_ARRAY_AND_COUNT(struct ws_cell, __VA_ARGS__))
#define WS_ADD_COLUMNS(report, table, ...) \
    ws_add_columns(report, table, WS_ARRAY_AND_COUNT(struct ws_column, __VA_ARGS__))
#define WS_ADD_CELLS(report, row, ...) \
    ws_add_cells(report, row, WS_ARRAY_AND_COUNT(struct ws_cell, __VA_ARGS__))
#define WS_ARRAY_AND_COUNT(type, ...) \
    (type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}) / sizeof(type)

/* For a table's `generate`: passes on a row whose cells are in an array. */
#define WS_VISIT_CELLS(visit, context, array) \
    visit(context, &(struct ws_report_row){.cells = {.at = (array), .count = WS_LENGTH(array)}})

struct ws_column ws_number_column(const char *title, int decimals, int min_width);
struct ws_column ws_percent_column(const char *title, int decimals, int min_width);
struct ws_column ws_name_column(const char *title, int max_width, enum ws_overflow overflow);

static inline struct ws_cell ws_number_cell(double value)
{
    return (struct ws_cell){.has_value = true, .value = value, .margin = NAN};
}

static inline struct ws_cell ws_amount_cell(double value, struct ws_unit unit)
{
    return (struct ws_cell){.has_value = true, .unit = unit, .value = value, .margin = NAN};
}

/* The longer side of an interval, which is the one shown after a plus-minus sign. */
static inline double ws_margin(double value, double low, double high)
{
    return fmax(high - value, value - low);
}

/* A function's name for people: folded, unless the report is verbose. It may be NULL. */
const char *ws_shown_name(const struct ws_report *report, const char *name);
/* The same, in place, for the names of one table, which stay distinct. */
void ws_shown_names(const struct ws_report *report, ws_strings *names);
/* The same for the text in one column of a table's stored rows. */
void ws_show_names_in(const struct ws_report *report, struct ws_report_table *table, size_t column);
/* The first characters of a long text, and the last of a long name, for use within a sentence. */
const char *ws_abbreviated(struct ws_arena *arena, const char *name, size_t max_characters);
const char *ws_name_end(struct ws_arena *arena, const char *name, size_t max_characters);
