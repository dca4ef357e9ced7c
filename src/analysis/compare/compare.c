#include "analysis/compare/compare.h"

#include "analysis/compare/changes.h"
#include "analysis/compare/conditions.h"
#include "analysis/compare/functions.h"
#include "analysis/compare/notable.h"
#include "analysis/compare/pairing.h"
#include "analysis/compare/quantities.h"
#include "analysis/compare/summary.h"
#include "analysis/topdown/formula_trace.h"
#include "base/text.h"

#include <math.h>
#include <string.h>

static const char *letter_for(struct ws_arena *arena, size_t position)
{
    const char letter = (char)('A' + position % 26);
    return position < 26 ? ws_format(arena, "%c", letter)
                         : ws_format(arena, "%c%zu", letter, position / 26 + 1);
}

static int rank_of_total(const struct ws_compared *row)
{
    return WS_FIND_NAME(ws_total_names, row->name);
}

/* A new row goes after the last row of its kind, or of its parent's subtree. */
static size_t position_for(const struct ws_comparison *comparison, const struct ws_compared *row)
{
    const struct ws_compared *rows = comparison->rows.at;
    const struct ws_compared *parent =
        row->parent ? ws_find_compared(comparison, row->kind, row->parent) : NULL;
    size_t position = parent ? (size_t)(parent - rows) + 1 : 0;
    while (position < comparison->rows.count && rows[position].kind <= row->kind &&
           (!parent || rows[position].level > parent->level) &&
           (row->kind != WS_ROW_TOTAL || rank_of_total(&rows[position]) < rank_of_total(row)))
        position++;
    return position;
}

/* A row with no value in any column stays only if it has a child. */
static void drop_unknown_rows(struct ws_comparison *comparison)
{
    struct ws_compared *rows = comparison->rows.at;
    for (size_t i = comparison->rows.count; i-- > 0;) {
        const size_t later = comparison->rows.count - i - 1;
        bool keep = later && ws_strcaseeq(rows[i + 1].parent, rows[i].name);
        for (size_t column = 0; column < comparison->columns.count; column++)
            keep |= !isnan(rows[i].estimates[column].value);
        if (keep)
            continue;
        memmove(&rows[i], &rows[i + 1], later * sizeof(*rows));
        comparison->rows.count--;
    }
}

static struct ws_error *add_columns(struct ws_arena *arena, struct ws_catalog *catalog,
                                    struct ws_comparison *comparison)
{
    WS_EACH (result, comparison->results) {
        struct ws_comparison_column column = {
            .result = result, .letter = letter_for(arena, comparison->columns.count)};
        WS_TRY(ws_trace_formulas(arena, catalog, result, &column.formula_trace));
        WS_PUSH(arena, comparison->columns, column);
    }
    WS_TRY(ws_arena_error(arena));
    ws_pair_columns(comparison);
    return NULL;
}

struct ws_error *ws_compare(struct ws_arena *arena, struct ws_catalog *catalog,
                            struct ws_comparison *comparison)
{
    WS_TRY(add_columns(arena, catalog, comparison));
    for (size_t i = 0; i < comparison->columns.count; i++) {
        ws_quantities quantities = {0};
        WS_TRY(ws_list_quantities(arena, catalog, &comparison->columns.at[i], &quantities));
        if (comparison->columns.at[i].negligible)
            continue;
        WS_EACH (quantity, quantities) {
            const struct ws_compared *own = &quantity->row;
            struct ws_compared *row = ws_find_compared(comparison, own->kind, own->name);
            if (!row)
                row = ws_insert_row(arena, comparison, position_for(comparison, own), *own);
            if (!row)
                return &ws_enomem;
            row->estimates[i] = quantity->estimate;
            row->asked |= own->asked;
        }
    }
    drop_unknown_rows(comparison);
    ws_add_moved_functions(arena, comparison);
    WS_EACH (row, comparison->rows) {
        for (size_t i = 0; i < comparison->columns.count; i++) {
            if (comparison->columns.at[i].base >= 0)
                row->changes[i] = ws_change_in_row(arena, comparison, row, i);
        }
    }
    ws_mark_notable_changes(arena, comparison);
    ws_summarise_comparison(arena, comparison);
    const struct ws_core *vocabulary = NULL;
    WS_TRY(ws_catalog_core(catalog, NULL, &vocabulary));
    ws_evaluate_conditions(arena, vocabulary, comparison);
    return ws_arena_error(arena);
}
