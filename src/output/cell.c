#include "output/cell.h"

#include "base/amounts.h"

static const char *digits(struct ws_arena *arena, double value, int decimals)
{
    return decimals ? ws_fixed(arena, value, decimals) : ws_grouped(arena, value);
}

static const char *value_text(struct ws_arena *arena, enum ws_cell_type type, double value,
                              int decimals)
{
    switch (type) {
    case WS_CELL_FLAG:
        return value != 0 ? "yes" : "no";
    case WS_CELL_CHANGE:
        return ws_format(arena, "%+.*f", decimals, value);
    case WS_CELL_COUNT:
        if (value >= 999.95e6)
            return ws_format(arena, "%.1f G", value / 1e9);
        return value >= 999999.5 ? ws_format(arena, "%.1f M", value / 1e6)
                                 : digits(arena, value, decimals);
    case WS_CELL_SECONDS:
        return value < 1e-4 ? ws_format(arena, "%.1f us", 1e6 * value) : ws_duration(arena, value);
    default:
        return digits(arena, value, decimals);
    }
}

struct ws_cell_text ws_cell_text(struct ws_arena *arena, const struct ws_column *column,
                                 const struct ws_cell *cell, bool unicode)
{
    struct ws_cell_text text = {.prefix = cell->prefix ? cell->prefix : "",
                                .body = cell->text ? cell->text : "",
                                .tail = cell->suffix ? cell->suffix : ""};
    if (!cell->has_value)
        return text;
    if (isnan(cell->value)) {
        text.body = "n/a";
        return text;
    }
    const struct ws_unit unit = cell->unit.kind ? cell->unit : column->unit;
    const int decimals = cell->decimals ? cell->decimals : column->decimals;
    const char *after = "";
    if (column->type == WS_CELL_AMOUNT) {
        text.body = ws_amount_text(arena, cell->value, unit);
    } else {
        text.body = value_text(arena, column->type, cell->value, decimals);
        if (unit.kind)
            after = ws_unit_is_percent(unit) ? unit.name : ws_concat(arena, " ", unit.name);
    }
    if (cell->approximate)
        text.body = ws_concat(arena, "~", text.body);
    if (!isnan(cell->margin))
        after = ws_format(arena, "%s%s%s%s", after, *after || decimals ? " " : "",
                          unicode ? "±" : "+-", digits(arena, cell->margin, decimals));
    if (column->aligns_digits)
        text.tail = ws_concat(arena, after, text.tail);
    else
        text.body = ws_concat(arena, text.body, after);
    return text;
}

const char *ws_column_title(const struct ws_column *column, bool unicode)
{
    if (column->type == WS_CELL_MARGIN && column->title)
        return unicode ? "±" : "+/-";
    return column->title;
}
