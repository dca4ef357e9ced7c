/* Writes a report's data as CSV, under a line of the columns' keys. */
#include "base/amounts.h"
#include "base/text.h"
#include "output/formats.h"

#include <ctype.h>
#include <string.h>

struct writer {
    FILE *stream;
    const char *separator;
    const struct ws_report_table *table;
};

/* A long table is millions of short pieces, for which locking the stream is too slow. */
static void put(const struct writer *writer, const char *text)
{
    for (; *text; text++)
        putc_unlocked(*text, writer->stream);
}

static void put_quoted(const struct writer *writer, const char *text)
{
    if (!strchr(text, '"') && !strstr(text, writer->separator)) {
        fputs_unlocked(text, writer->stream);
        return;
    }
    putc_unlocked('"', writer->stream);
    for (const char *quote = NULL; (quote = strchr(text, '"')); text = quote + 1) {
        fwrite_unlocked(text, 1, (size_t)(quote + 1 - text), writer->stream);
        putc_unlocked('"', writer->stream);
    }
    fputs_unlocked(text, writer->stream);
    putc_unlocked('"', writer->stream);
}

/* A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first. */
static void put_text(const struct writer *writer, const char *text)
{
    const char *end = text;
    while (*end >= ' ' && *end <= '~' && *end != '"' && *end != *writer->separator)
        end++;
    if (!*end && (!*text || isalnum((unsigned char)*text))) {
        fwrite_unlocked(text, 1, (size_t)(end - text), writer->stream);
        return;
    }
    WS_SCOPED_ARENA(scratch);
    text = ws_printable(&scratch, text);
    const char *first = text + strspn(text, " ");
    put_quoted(writer, *first && strchr("=+-@", *first) ? ws_concat(&scratch, "'", text) : text);
}

static void put_number(const struct writer *writer, double number)
{
    WS_SCOPED_ARENA(scratch);
    put_quoted(writer, ws_fixed(&scratch, number,
                                number == floor(number) ? 0 : 4 + 3 * (fabs(number) < 0.1)));
}

static void end_cell(const struct writer *writer, size_t column)
{
    put(writer, column + 1 < writer->table->columns.count ? writer->separator : "\n");
}

static void put_row(void *context, const struct ws_report_row *row)
{
    const struct writer *writer = context;
    for (size_t i = 0; i < writer->table->columns.count; i++) {
        const struct ws_cell cell = i < row->cells.count ? row->cells.at[i] : (struct ws_cell){0};
        if (cell.text)
            put_text(writer, cell.text);
        else if (cell.has_value && writer->table->columns.at[i].type == WS_CELL_FLAG)
            put_text(writer, cell.value != 0 ? "yes" : "no");
        else if (cell.has_value && !isnan(cell.value))
            put_number(writer, cell.value);
        end_cell(writer, i);
    }
}

struct ws_error *ws_write_csv(struct ws_sink *sink, const struct ws_report *report)
{
    struct writer writer = {.stream = sink->stream,
                            .separator = sink->separator ? sink->separator : ",",
                            .table = &report->data};
    for (size_t i = 0; !sink->started && i < report->data.columns.count; i++) {
        put_text(&writer, report->data.columns.at[i].key);
        end_cell(&writer, i);
    }
    sink->started = true;
    ws_each_row(&report->data, put_row, &writer);
    return NULL;
}
