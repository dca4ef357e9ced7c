#include "model/comparison.h"

#include "base/text.h"

#include <math.h>
#include <string.h>

const char *const ws_noise_basis_names[] = {"one run", "repeats", "simulation"};
const char *const ws_row_kind_names[] = {"total", "share", "cost", "metric", "event", "function"};

struct ws_compared *ws_find_compared(const struct ws_comparison *comparison, enum ws_row_kind kind,
                                     const char *name)
{
    WS_EACH (row, comparison->rows) {
        if (row->kind == kind &&
            (kind == WS_ROW_FUNCTION ? ws_streq(row->name, name) : ws_strcaseeq(row->name, name)))
            return row;
    }
    return NULL;
}

struct ws_compared *ws_insert_row(struct ws_arena *arena, struct ws_comparison *comparison,
                                  size_t position, struct ws_compared row)
{
    const size_t columns = comparison->columns.count;
    const struct ws_estimate unknown = {.value = NAN, .error = NAN, .degrees_of_freedom = NAN};
    const struct ws_change unknown_change = {.difference = NAN,
                                             .low = NAN,
                                             .high = NAN,
                                             .percent = NAN,
                                             .percent_low = NAN,
                                             .percent_high = NAN};
    row.estimates = WS_NEW(arena, struct ws_estimate, columns);
    row.changes = WS_NEW(arena, struct ws_change, columns);
    if (!row.estimates || !row.changes || !WS_APPEND(arena, comparison->rows, row))
        return NULL;
    for (size_t i = 0; i < columns; i++) {
        row.estimates[i] = unknown;
        row.changes[i] = unknown_change;
    }
    struct ws_compared *at = comparison->rows.at + position;
    memmove(at + 1, at, (comparison->rows.count - 1 - position) * sizeof(*at));
    *at = row;
    return at;
}

bool ws_is_in_pair(const struct ws_compared *row, int base, size_t column)
{
    if (base < 0 || row->moved)
        return base >= 0 && row->moved[column];
    return !isnan(row->estimates[base].value) || !isnan(row->estimates[column].value);
}

bool ws_is_miss_ratio(const struct ws_compared *row)
{
    return row->kind == WS_ROW_METRIC && (ws_ends_with_nocase(row->name, "_miss_ratio") ||
                                          ws_ends_with_nocase(row->name, "_misprediction_ratio"));
}

bool ws_is_simulated_beside_measured(const struct ws_comparison *comparison,
                                     const struct ws_compared *row, size_t column)
{
    return row->estimates[column].simulated &&
           !comparison->columns.at[column].result->measurement->run.simulation;
}

ws_strings ws_comparison_warnings(struct ws_arena *arena, const struct ws_comparison *comparison)
{
    ws_strings all = {0};
    WS_EACH (note, comparison->notes)
        WS_PUSH(arena, all, *note);
    ws_headings said = {0};
    WS_EACH (column, comparison->columns) {
        if (column->negligible)
            continue;
        ws_strings own = {0};
        /* The cautions are already in the summary, so they count as given. */
        WS_EACH (caution, column->result->cautions)
            WS_PUSH(arena, own, *caution);
        if (ws_exit_is_bad(column->result->measurement->run.exit))
            WS_PUSH(arena, own, ws_exit_warning(arena, column->result->measurement->run.exit));
        const size_t given = own.count;
        ws_result_add_warnings(arena, column->result, &own);
        for (size_t i = given; i < own.count; i++)
            ws_group_by_heading(arena, &said, own.at[i], column->letter);
    }
    WS_EACH (warning, said)
        WS_PUSH(arena, all,
                ws_format(arena, "%s: %s", ws_strings_join(arena, &warning->names, ", ", ", "),
                          warning->text));
    return all;
}
