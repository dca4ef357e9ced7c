#include "report/report.h"

#include "base/names.h"
#include "base/plain.h"

#include <string.h>

void ws_each_row(const struct ws_report_table *table, ws_row_visitor *visit, void *context)
{
    if (table->generate)
        table->generate(table->source, visit, context);
    WS_EACH (row, table->rows)
        visit(context, row);
}

void ws_add_section(struct ws_report *report)
{
    report->section_pending = true;
}

struct ws_report_block *ws_add_block(struct ws_report *report, struct ws_report_block block)
{
    block.starts_section = report->section_pending || block.kind == WS_BLOCK_HEADING;
    report->section_pending = false;
    struct ws_report_block *added = WS_APPEND(report->arena, report->blocks, block);
    return added ? added : &report->spare_block;
}

/* Declares `text` in a variadic function whose last named parameter is `format`. */
#define FORMAT_TEXT()                                                \
    va_list arguments;                                               \
    va_start(arguments, format);                                     \
    const char *text = ws_vformat(report->arena, format, arguments); \
    va_end(arguments)

void ws_add_heading(struct ws_report *report, const char *format, ...)
{
    FORMAT_TEXT();
    ws_add_block(report, (struct ws_report_block){.kind = WS_BLOCK_HEADING, .text = text});
}

struct ws_report_block *ws_add_paragraph(struct ws_report *report, const char *format, ...)
{
    FORMAT_TEXT();
    return ws_add_block(report, (struct ws_report_block){.text = text});
}

struct ws_report_block *ws_add_note(struct ws_report *report, const char *lead, const char *format,
                                    ...)
{
    FORMAT_TEXT();
    const struct ws_report_block note = {.kind = WS_BLOCK_NOTE, .lead = lead, .text = text};
    return ws_add_block(report, note);
}

void ws_add_each(struct ws_report *report, const char *lead, const ws_strings *texts)
{
    const enum ws_block_kind kind = lead ? WS_BLOCK_NOTE : WS_BLOCK_PARAGRAPH;
    WS_EACH (text, *texts)
        ws_add_block(report, (struct ws_report_block){.kind = kind, .lead = lead, .text = *text});
}

void ws_add_table(struct ws_report *report, const struct ws_report_table *table)
{
    if (table->rows.count || table->generate)
        ws_add_block(report, (struct ws_report_block){.kind = WS_BLOCK_TABLE, .table = *table});
}

void ws_add_table_section(struct ws_report *report, const struct ws_report_table *table)
{
    report->section_pending |= table->rows.count || table->generate;
    ws_add_table(report, table);
}

struct ws_column ws_number_column(const char *title, int decimals, int min_width)
{
    return (struct ws_column){
        .title = title, .type = WS_CELL_NUMBER, .decimals = decimals, .min_width = min_width};
}

struct ws_column ws_percent_column(const char *title, int decimals, int min_width)
{
    struct ws_column column = ws_number_column(title, decimals, min_width);
    column.unit = WS_PERCENT;
    return column;
}

struct ws_column ws_name_column(const char *title, int max_width, enum ws_overflow overflow)
{
    return (struct ws_column){
        .title = title, .type = WS_CELL_NAME, .max_width = max_width, .overflow = overflow};
}

void ws_add_columns(struct ws_report *report, struct ws_report_table *table,
                    const struct ws_column *columns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        WS_PUSH(report->arena, table->columns, columns[i]);
}

void ws_add_cells(struct ws_report *report, struct ws_report_row *row, const struct ws_cell *cells,
                  size_t count)
{
    if (!WS_RESERVE(report->arena, row->cells, row->cells.count + count))
        return;
    for (size_t i = 0; i < count; i++)
        row->cells.at[row->cells.count++] = cells[i];
}

void ws_add_data_columns(struct ws_report *report, const char *keys)
{
    const ws_strings list = ws_strings_split(report->arena, keys, " ");
    WS_EACH (key, list)
        WS_ADD_COLUMNS(report, &report->data, {.key = *key});
}

struct ws_report_row *ws_add_row(struct ws_report *report, struct ws_report_table *table,
                                 const struct ws_cell *cells, size_t count)
{
    struct ws_report_row row = {0};
    ws_add_cells(report, &row, cells, count);
    struct ws_report_row *added = WS_APPEND(report->arena, table->rows, row);
    return added ? added : &report->spare_row;
}

static void write_cell(struct ws_json *json, const struct ws_column *column,
                       const struct ws_cell *cell)
{
    WS_SCOPED_ARENA(scratch);
    if (cell->has_value && column->type == WS_CELL_FLAG) {
        ws_json_bool(json, column->key, cell->value != 0);
    } else if (cell->has_value) {
        ws_json_optional_number(json, column->key, cell->value);
    } else if (column->type == WS_CELL_WORDS) {
        const ws_strings words = ws_strings_split(&scratch, cell->text, " ");
        ws_json_strings(json, column->key, &words);
    } else {
        ws_json_optional_string(json, column->key, cell->text);
    }
}

void ws_write_data(struct ws_json *json, const char *key, const struct ws_report *report)
{
    ws_json_open(json, key, '[');
    WS_EACH (row, report->data.rows) {
        ws_json_open(json, NULL, '{');
        for (size_t i = 0; i < row->cells.count; i++)
            write_cell(json, &report->data.columns.at[i], &row->cells.at[i]);
        ws_json_close(json, '}');
    }
    ws_json_close(json, ']');
}

const char *ws_shown_name(const struct ws_report *report, const char *name)
{
    return report->options.verbose ? name : ws_readable_name(report->arena, name);
}

void ws_shown_names(const struct ws_report *report, ws_strings *names)
{
    if (!report->options.verbose)
        ws_readable_names(report->arena, names);
}

void ws_show_names_in(const struct ws_report *report, struct ws_report_table *table, size_t column)
{
    ws_strings names = {0};
    WS_EACH (row, table->rows)
        WS_PUSH(report->arena, names,
                column < row->cells.count ? row->cells.at[column].text : NULL);
    ws_shown_names(report, &names);
    for (size_t i = 0; i < names.count; i++) {
        if (names.at[i] && column < table->rows.at[i].cells.count)
            table->rows.at[i].cells.at[column].text = names.at[i];
    }
}

const char *ws_abbreviated(struct ws_arena *arena, const char *name, size_t max_characters)
{
    const char *kept = name;
    const char *end = name;
    for (size_t count = 1; *end && count <= max_characters; count++) {
        end += ws_character_length(end);
        if (count + sizeof("...") - 1 <= max_characters)
            kept = end;
    }
    return *end ? ws_format(arena, "%.*s...", (int)(kept - name), name) : name;
}

const char *ws_name_end(struct ws_arena *arena, const char *name, size_t max_characters)
{
    size_t left = 0;
    for (const char *at = name; *at; at += ws_character_length(at))
        left++;
    if (left <= max_characters)
        return name;
    for (; left && left + strlen("...") > max_characters; left--)
        name += ws_character_length(name);
    return ws_concat(arena, "...", name);
}
