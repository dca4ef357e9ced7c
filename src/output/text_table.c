/* Lays a table out in the width of a terminal. */
#include "output/text.h"

#include "output/cell.h"

#include <string.h>

enum {
    GAP = 2,
    INDENT = 2,
    MIN_CUT_WIDTH = 7,
    /* Where a cell starts once it has moved to the next line. */
    MIN_CONTINUATION = 4,
    DEFAULT_CONTINUATION = 10,
};

/* Where a column lies on the line. A right-aligned cell's tail hangs beyond the width. */
struct extent {
    int start;
    int width;
    int tail;
};

struct layout {
    struct ws_terminal terminal;
    const struct ws_report_table *table;
    struct extent *extents;
    size_t indented_column;
    /* How much of the current line is written. Spaces are put off, so that no line ends in one. */
    int position;
};

static int max(int one, int other)
{
    return one > other ? one : other;
}

static struct ws_cell_text text_of(const struct layout *layout, const struct ws_report_row *row,
                                   size_t column)
{
    struct ws_arena *arena = layout->terminal.arena;
    struct ws_cell_text text = ws_cell_text(arena, &layout->table->columns.at[column],
                                            &row->cells.at[column], layout->terminal.unicode);
    if (row->indent && column == layout->indented_column)
        text.prefix = ws_format(arena, "%*s%s", INDENT * row->indent, "", text.prefix);
    return text;
}

/* A name may take what a wide terminal has to spare, or half of it where others cannot give way. */
static int max_width_of(const struct layout *layout, const struct ws_column *column)
{
    const int spare = max(layout->terminal.columns - WS_COLUMNS, 0);
    if (!column->max_width || column->type != WS_CELL_NAME)
        return column->max_width;
    return column->max_width + (column->overflow == WS_OVERFLOW_CUT ? spare : spare / 2);
}

static void widen(struct layout *layout, size_t index, struct ws_cell_text text)
{
    const struct ws_column *column = &layout->table->columns.at[index];
    struct extent *extent = &layout->extents[index];
    int width = ws_width(&layout->terminal, text.prefix) + ws_width(&layout->terminal, text.body);
    if (ws_is_right_aligned(column))
        extent->tail = max(extent->tail, ws_width(&layout->terminal, text.tail));
    else
        width += ws_width(&layout->terminal, text.tail);
    const int limit = max_width_of(layout, column);
    if (limit && width > limit)
        width = column->overflow == WS_OVERFLOW_OWN_LINE ? 0 : limit;
    extent->width = max(extent->width, width);
}

static void measure_row(void *context, const struct ws_report_row *row)
{
    WS_SCOPED_ARENA(scratch);
    struct layout layout = *(struct layout *)context;
    layout.terminal.arena = &scratch;
    for (size_t i = 0; i < row->cells.count; i++) {
        const struct ws_column *column = &layout.table->columns.at[i];
        const bool is_final =
            (layout.table->generate && !layout.table->sample && ws_is_right_aligned(column)) ||
            (column->max_width && layout.extents[i].width >= max_width_of(&layout, column));
        if (column->title && !is_final)
            widen(&layout, i, text_of(&layout, row, i));
    }
}

/* Returns the width of the table. A numeric column with a minimum width needs only one space. */
static int position_columns(struct layout *layout)
{
    int end = 0;
    for (size_t i = 0; i < layout->table->columns.count; i++) {
        const struct ws_column *column = &layout->table->columns.at[i];
        struct extent *extent = &layout->extents[i];
        if (!column->title)
            continue;
        const int gap = ws_is_right_aligned(column) && column->min_width ? 1 : GAP;
        extent->start = end ? end + gap : 0;
        end = extent->start + extent->width + extent->tail;
    }
    return end;
}

/* The column that is widest for its limit gives way, until the table fits. */
static void fit_columns(struct layout *layout)
{
    const size_t last = layout->table->columns.count - 1;
    const struct ws_column *columns = layout->table->columns.at;
    int excess = position_columns(layout) - layout->terminal.columns;
    if (!ws_is_right_aligned(&columns[last]) && columns[last].overflow != WS_OVERFLOW_CUT &&
        !columns[last].max_width)
        excess -= layout->extents[last].width;
    for (struct extent *widest = NULL; excess > 0; excess--, widest->width--) {
        double largest = 0;
        for (size_t i = 0; i <= last; i++) {
            struct extent *extent = &layout->extents[i];
            const int limit = columns[i].max_width;
            const double ratio = (double)extent->width / (limit ? limit : WS_COLUMNS);
            if ((columns[i].overflow == WS_OVERFLOW_CUT || (i == last && limit)) &&
                extent->width > MIN_CUT_WIDTH && ratio > largest) {
                largest = ratio;
                widest = extent;
            }
        }
        if (largest == 0)
            break;
    }
    position_columns(layout);
}

static void put(struct layout *layout, int start, const char *text)
{
    FILE *stream = layout->terminal.stream;
    for (; layout->position < start; layout->position++)
        putc_unlocked(' ', stream);
    for (; *text >= ' ' && *text <= '~'; text++, layout->position++)
        putc_unlocked(*text, stream);
    if (*text) {
        fputs(ws_shown(&layout->terminal, text), stream);
        layout->position += ws_width(&layout->terminal, text);
    }
}

static void end_line(struct layout *layout)
{
    if (layout->position)
        putc_unlocked('\n', layout->terminal.stream);
    layout->position = 0;
}

/* The prefix stays whole. The body is cut first, down to half of the room, and then the tail. */
static const char *cut(const struct ws_terminal *terminal, const struct ws_column *column,
                       struct ws_cell_text text, int room)
{
    struct ws_arena *arena = terminal->arena;
    room = max(room - ws_width(terminal, text.prefix), MIN_CUT_WIDTH);
    const int body_room = max(room - ws_width(terminal, text.tail), room / 2);
    if (column->type != WS_CELL_NAME || column->keeps_start) {
        const char *body = ws_shortened(terminal, text.body, body_room);
        return ws_concat(arena, text.prefix,
                         ws_shortened(terminal, ws_concat(arena, body, text.tail), room));
    }
    const char *body = ws_end_of(terminal, text.body, body_room);
    const int gap = (int)strspn(text.tail, " ");
    const char *tail = text.tail + gap;
    if (*tail)
        tail = ws_end_of(terminal, tail, room - ws_width(terminal, body) - gap);
    return ws_format(arena, "%s%s%*s%s", text.prefix, body, gap, "", tail);
}

static int details_start(const struct layout *layout)
{
    return layout->extents[layout->table->details_column].start;
}

static void put_left(struct layout *layout, size_t index, struct ws_cell_text text, bool is_last)
{
    const struct ws_terminal *terminal = &layout->terminal;
    const struct ws_column *column = &layout->table->columns.at[index];
    const struct extent extent = layout->extents[index];
    const char *whole =
        ws_concat(terminal->arena, text.prefix, ws_concat(terminal->arena, text.body, text.tail));
    const int width = ws_width(terminal, whole);
    int start = max(extent.start, layout->position ? layout->position + GAP : 0);
    const int room = terminal->columns - start;
    if (column->overflow == WS_OVERFLOW_OWN_LINE && width > extent.width) {
        put(layout, start, cut(terminal, column, text, room));
        end_line(layout);
    } else if (column->overflow == WS_OVERFLOW_CUT && room >= MIN_CUT_WIDTH) {
        const int own_room = is_last ? room : extent.width;
        put(layout, start, width <= own_room ? whole : cut(terminal, column, text, own_room));
    } else if (width <= room || column->overflow == WS_OVERFLOW_NONE) {
        put(layout, start, whole);
    } else {
        if (column->overflow != WS_OVERFLOW_WRAP) {
            end_line(layout);
            start =
                layout->table->details_lead ? details_start(layout) + INDENT : DEFAULT_CONTINUATION;
            start = max((int)fmin(start, terminal->columns - width), MIN_CONTINUATION);
        }
        if (column->type == WS_CELL_NAME) {
            put(layout, start, cut(terminal, column, text, terminal->columns - start));
            return;
        }
        put(layout, start, "");
        ws_wrap(terminal, start, whole);
        layout->position = 0;
    }
}

static void put_cell(struct layout *layout, size_t index, struct ws_cell_text text)
{
    const struct extent extent = layout->extents[index];
    if (!*text.prefix && !*text.body && !*text.tail)
        return;
    if (!ws_is_right_aligned(&layout->table->columns.at[index])) {
        put_left(layout, index, text, index + 1 == layout->table->columns.count);
        return;
    }
    const char *body = ws_concat(layout->terminal.arena, text.prefix, text.body);
    const int start = extent.start + extent.width - ws_width(&layout->terminal, body);
    put(layout, max(start, layout->position ? layout->position + 1 : 0), body);
    put(layout, 0, text.tail);
}

static void print_row(void *context, const struct ws_report_row *row)
{
    WS_SCOPED_ARENA(scratch);
    struct layout layout = *(struct layout *)context;
    const struct ws_report_table *table = layout.table;
    layout.terminal.arena = &scratch;
    if (row->strong)
        ws_emphasis(&layout.terminal, true);
    for (size_t i = 0; i < row->cells.count; i++) {
        if (table->columns.at[i].title)
            put_cell(&layout, i, text_of(&layout, row, i));
    }
    if (row->strong)
        ws_emphasis(&layout.terminal, false);
    end_line(&layout);
    if (row->details.count)
        ws_phrases(&layout.terminal,
                   ws_format(&scratch, "%*s%s", details_start(&layout), "", table->details_lead),
                   &row->details, "; ");
    if (row->nested)
        ws_print_table(&layout.terminal, row->nested, true);
}

static struct ws_cell_text title_text(const char *title)
{
    return (struct ws_cell_text){.prefix = "", .body = title ? title : "", .tail = ""};
}

static void print_titles(struct layout *layout)
{
    const struct ws_report_table *table = layout->table;
    ws_emphasis(&layout->terminal, true);
    for (size_t i = 0; i < table->columns.count; i++)
        put_cell(layout, i, title_text(table->columns.at[i].pair_title));
    end_line(layout);
    for (size_t i = 0; i < table->columns.count; i++)
        put_cell(layout, i,
                 title_text(ws_column_title(&table->columns.at[i], layout->terminal.unicode)));
    ws_emphasis(&layout->terminal, false);
    end_line(layout);
}

void ws_print_table(const struct ws_terminal *terminal, const struct ws_report_table *table,
                    bool titles)
{
    struct layout layout = {
        .terminal = *terminal,
        .table = table,
        .extents = WS_NEW(terminal->arena, struct extent, table->columns.count),
    };
    if (!layout.extents || !table->columns.count)
        return;
    for (size_t i = table->columns.count; i-- > 0;) {
        const struct ws_column *column = &table->columns.at[i];
        layout.extents[i].width = column->min_width;
        if (!table->hides_titles)
            widen(&layout, i, title_text(ws_column_title(column, terminal->unicode)));
        if (!ws_is_right_aligned(column))
            layout.indented_column = i;
    }
    ws_each_row(table->sample ? table->sample : table, measure_row, &layout);
    fit_columns(&layout);
    if (titles && !table->hides_titles)
        print_titles(&layout);
    ws_each_row(table, print_row, &layout);
}
