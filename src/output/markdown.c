/* Writes a report's sections in GitHub's Markdown, in which no text from outside is markup. */
#include "base/text.h"
#include "output/cell.h"
#include "output/formats.h"
#include "output/text.h"

#include <ctype.h>
#include <string.h>

struct table_writer {
    FILE *stream;
    const struct ws_report_table *table;
    bool has_details;
};

/* A word joiner keeps a mention, a reference or an address from becoming a link. */
static void put_text(FILE *stream, struct ws_arena *arena, const char *text)
{
    for (text = *text ? ws_printable(arena, text) : text; *text; text++) {
        if (*text == ' ' || (isalnum((unsigned char)*text) && (*text | 0x20) != 'w')) {
            putc_unlocked(*text, stream);
            continue;
        }
        const bool links =
            strchr("@#", *text) || ws_skip_prefix(text, ":/") || ws_skip_prefix_nocase(text, "ww.");
        if (strchr("\\`*_[]<>&|~$#!", *text))
            putc_unlocked('\\', stream);
        putc_unlocked(*text, stream);
        fputs_unlocked(links ? "&#8288;" : "", stream);
    }
}

/* In a table even code must escape its bars, and a backslash before one would undo that. */
static void put_code(FILE *stream, struct ws_arena *arena, const char *text, bool in_table)
{
    text = ws_printable(arena, text);
    size_t fence = 1;
    for (const char *tick = text; (tick = strchr(tick, '`')); tick++) {
        if (strspn(tick, "`") >= fence)
            fence = strspn(tick, "`") + 1;
    }
    const char *padding = fence > 1 || !*text ? " " : "";
    for (size_t i = 0; i < fence; i++)
        putc_unlocked('`', stream);
    fputs_unlocked(padding, stream);
    for (; *text; text++) {
        if (in_table && (*text == '|' || (*text == '\\' && text[1] == '|')))
            fputs_unlocked(*text == '|' ? "\\|" : "\\x5c", stream);
        else
            putc_unlocked(*text, stream);
    }
    fputs_unlocked(padding, stream);
    for (size_t i = 0; i < fence; i++)
        putc_unlocked('`', stream);
}

/* Our own sentences have commands between backquotes. */
static void put_sentence(FILE *stream, struct ws_arena *arena, const char *text, bool in_table)
{
    for (;;) {
        const char *open = strchr(text, '`');
        const char *close = open ? strchr(open + 1, '`') : NULL;
        if (!close || close == open + 1 || close[1] == '`')
            break;
        put_text(stream, arena, ws_copy_span(arena, text, (size_t)(open - text)));
        put_code(stream, arena, ws_copy_span(arena, open + 1, (size_t)(close - open - 1)),
                 in_table);
        text = close + 1;
    }
    put_text(stream, arena, text);
}

static void put_cell(FILE *stream, struct ws_arena *arena, const struct ws_column *column,
                     const struct ws_cell *cell, bool strong)
{
    const struct ws_cell_text text = ws_cell_text(arena, column, cell, true);
    const char *emphasis = strong && *text.body ? "**" : "";
    fputs_unlocked(emphasis, stream);
    put_text(stream, arena, text.prefix);
    if (column->type == WS_CELL_NAME && !cell->has_value && *text.body)
        put_code(stream, arena, text.body, true);
    else
        put_sentence(stream, arena, text.body, true);
    put_text(stream, arena, text.tail);
    fputs_unlocked(emphasis, stream);
}

/* What a terminal shows below the row goes into one more cell. */
static void put_details(FILE *stream, struct ws_arena *arena, const struct ws_report_row *row)
{
    put_sentence(stream, arena, ws_strings_join(arena, &row->details, "; ", "; "), true);
    for (size_t i = 0; row->nested && i < row->nested->rows.count; i++) {
        const struct ws_report_row *inner = &row->nested->rows.at[i];
        fputs_unlocked(i ? ";" : "", stream);
        for (size_t column = 0; column < inner->cells.count; column++) {
            putc_unlocked(' ', stream);
            put_cell(stream, arena, &row->nested->columns.at[column], &inner->cells.at[column],
                     false);
        }
    }
}

static void put_row(void *context, const struct ws_report_row *row)
{
    WS_SCOPED_ARENA(scratch);
    const struct table_writer *writer = context;
    int indent = row->indent;
    for (size_t i = 0; i < writer->table->columns.count; i++) {
        const struct ws_column *column = &writer->table->columns.at[i];
        if (!column->title)
            continue;
        fputs_unlocked("| ", writer->stream);
        for (; indent > 0 && !ws_is_right_aligned(column); indent--)
            fputs_unlocked("&emsp;", writer->stream);
        if (i < row->cells.count)
            put_cell(writer->stream, &scratch, column, &row->cells.at[i], row->strong);
        putc_unlocked(' ', writer->stream);
    }
    if (writer->has_details) {
        fputs_unlocked("| ", writer->stream);
        put_details(writer->stream, &scratch, row);
        putc_unlocked(' ', writer->stream);
    }
    fputs_unlocked("|\n", writer->stream);
}

static void put_table(FILE *stream, struct ws_arena *arena, const struct ws_report_table *table)
{
    struct table_writer writer = {.stream = stream, .table = table};
    WS_EACH (row, (table->sample ? table->sample : table)->rows)
        writer.has_details |= row->details.count || row->nested;
    const char *rule = "";
    WS_EACH (column, table->columns) {
        if (!column->title)
            continue;
        fputs_unlocked("| ", stream);
        if (column->pair_title)
            put_text(stream, arena, ws_concat(arena, column->pair_title, " "));
        put_text(stream, arena, ws_column_title(column, true));
        putc_unlocked(' ', stream);
        rule = ws_concat(arena, rule, ws_is_right_aligned(column) ? "|---:" : "|:---");
    }
    fprintf(stream, writer.has_details ? "| Details |\n%s|:---|\n" : "|\n%s|\n", rule);
    ws_each_row(table, put_row, &writer);
}

static void put_tree(FILE *stream, struct ws_arena *arena, const struct ws_report_block *tree)
{
    struct ws_report scratch = {.arena = arena};
    struct ws_report_table table = {0};
    WS_ADD_COLUMNS(&scratch, &table, {.title = "Node"}, ws_percent_column("Share", 1, 0),
                   {.title = ""});
    WS_EACH (node, tree->nodes) {
        struct ws_cell share = node->share;
        if (node->whole && !isnan(share.value))
            share.suffix = ws_concat(arena, " of ", node->whole);
        struct ws_report_row *row =
            WS_ADD_ROW(&scratch, &table, {.text = node->label}, share, {.text = node->mark});
        row->indent = node->level - 1;
        row->strong = node->on_verdict_path;
    }
    put_table(stream, arena, &table);
}

/* No line of a listing can close the fence: each has more on it, or is indented too far. */
static void put_listing(FILE *stream, struct ws_arena *arena, const struct ws_report_table *table)
{
    fputs_unlocked("```\n", stream);
    ws_print_table(
        &(struct ws_terminal){
            .stream = stream, .columns = WS_COLUMNS, .unicode = true, .arena = arena},
        table, true);
    fputs_unlocked("```\n", stream);
}

static void put_paragraph(FILE *stream, struct ws_arena *arena, const struct ws_report_block *block)
{
    if (block->kind != WS_BLOCK_PARAGRAPH)
        fputs_unlocked(block->kind == WS_BLOCK_HEADING ? "### " : "- ", stream);
    const ws_strings lead = ws_strings_split(arena, block->lead ? block->lead : "", " ");
    if (lead.count) {
        fputs_unlocked("**", stream);
        put_text(stream, arena, ws_strings_join(arena, &lead, " ", " "));
        fputs_unlocked("** ", stream);
    }
    fputs_unlocked(block->strong ? "**" : "", stream);
    if (block->before_name)
        put_text(stream, arena, block->before_name);
    if (block->name)
        put_code(stream, arena, block->name, false);
    put_sentence(stream, arena, block->text, false);
    WS_EACH (fact, block->facts)
        put_text(stream, arena, ws_concat(arena, " · ", *fact));
    fputs_unlocked(block->strong ? "**\n" : "\n", stream);
}

struct ws_error *ws_write_markdown(struct ws_sink *sink, const struct ws_report *report)
{
    WS_EACH (block, report->blocks) {
        if (block > report->blocks.at &&
            (block->kind != WS_BLOCK_NOTE || block[-1].kind != WS_BLOCK_NOTE))
            putc_unlocked('\n', sink->stream);
        if (block->kind == WS_BLOCK_TREE)
            put_tree(sink->stream, report->arena, block);
        else if (block->kind == WS_BLOCK_TABLE)
            put_table(sink->stream, report->arena, &block->table);
        else if (block->kind == WS_BLOCK_LISTING)
            put_listing(sink->stream, report->arena, &block->table);
        else
            put_paragraph(sink->stream, report->arena, block);
    }
    return NULL;
}
