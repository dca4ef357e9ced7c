/* What `compare` adds to saved results. Nothing reads it back, since the results give it anew. */
#include "source/saved/saved.h"

#include <math.h>

static void write_answer(struct ws_json *json, const char *key, enum ws_tristate answer)
{
    if (answer == WS_UNKNOWN)
        ws_json_string(json, key, NULL);
    else
        ws_json_bool(json, key, answer == WS_YES);
}

static void write_change(struct ws_json *json, const struct ws_comparison *comparison,
                         size_t position, size_t column)
{
    const struct ws_compared *row = &comparison->rows.at[position];
    const int base = comparison->columns.at[column].base;
    const struct ws_change *change = &row->changes[column];
    const struct ws_estimate *before = &row->estimates[base];
    const struct ws_estimate *after = &row->estimates[column];
    const struct {
        const char *key;
        double value;
    } numbers[] = {
        {"base", base},
        {"result", (double)column},
        {"row", (double)position},
        {"before", before->value},
        {"after", after->value},
        {"difference", change->difference},
        {"low", change->low},
        {"high", change->high},
        {"percent", change->percent},
        {"percent_low", change->percent_low},
        {"percent_high", change->percent_high},
    };
    ws_json_open(json, NULL, '{');
    ws_json_string(json, "kind", ws_row_kind_names[row->kind]);
    ws_json_string(json, "name", row->name);
    ws_json_string(json, "label", row->label);
    ws_json_optional_string(json, "parent", row->parent);
    ws_json_optional_string(json, "unit",
                            isnan(after->value) ? before->unit.name : after->unit.name);
    for (size_t i = 0; i < WS_LENGTH(numbers); i++)
        ws_json_number(json, numbers[i].key, ws_json_rounded(numbers[i].value));
    write_answer(json, "significant", change->significant);
    ws_json_bool(json, "direct", !change->obstacle && !isnan(change->difference));
    ws_json_optional_string(json, "reason", change->obstacle);
    if (before->simulated || after->simulated)
        ws_json_bool(json, "simulated", true);
    if (before->approximate || after->approximate)
        ws_json_bool(json, "approximate", true);
    ws_json_close(json, '}');
}

/* A row has a value even for a result that is in no pair, which `changes` cannot give. */
static void write_row(struct ws_json *json, const struct ws_compared *row, size_t columns)
{
    ws_json_open(json, NULL, '{');
    ws_json_string(json, "kind", ws_row_kind_names[row->kind]);
    ws_json_string(json, "name", row->name);
    ws_json_string(json, "label", row->label);
    if (row->level)
        ws_json_number(json, "level", row->level);
    if (row->asked)
        ws_json_bool(json, "asked", true);
    bool notable = false;
    for (size_t i = 0; i < columns; i++)
        notable |= row->changes[i].notable;
    if (notable)
        ws_json_bool(json, "notable", true);
    ws_json_open(json, "cells", '[');
    for (size_t i = 0; i < columns; i++) {
        ws_json_open(json, NULL, '{');
        ws_json_number(json, "value", row->estimates[i].value);
        ws_json_optional_string(json, "unit", row->estimates[i].unit.name);
        if (row->estimates[i].simulated)
            ws_json_bool(json, "simulated", true);
        if (row->estimates[i].approximate)
            ws_json_bool(json, "approximate", true);
        ws_json_close(json, '}');
    }
    ws_json_close(json, ']');
    ws_json_close(json, '}');
}

static void write_column(struct ws_json *json, const struct ws_comparison_column *column)
{
    ws_json_open(json, NULL, '{');
    ws_json_string(json, "letter", column->letter);
    ws_json_number(json, "base", column->base < 0 ? NAN : (double)column->base);
    if (column->negligible)
        ws_json_bool(json, "negligible", true);
    ws_json_string(json, "noise_from", ws_noise_basis_names[column->basis]);
    ws_json_optional_string(json, "most_changed", column->most_changed);
    ws_json_number(json, "width", column->formula_trace.width);
    ws_json_open(json, "events", '{');
    WS_EACH (node, column->formula_trace.nodes)
        ws_json_optional_strings(json, node->name, &node->events);
    ws_json_close(json, '}');
    ws_json_close(json, '}');
}

void ws_write_comparison(struct ws_json *json, const struct ws_comparison *comparison)
{
    WS_SCOPED_ARENA(scratch);
    ws_write_results_member(json, &comparison->results);
    ws_json_open(json, "changes", '[');
    for (size_t i = 0; i < comparison->columns.count; i++) {
        const int base = comparison->columns.at[i].base;
        WS_EACH (row, comparison->rows) {
            if (ws_is_in_pair(row, base, i))
                write_change(json, comparison, (size_t)(row - comparison->rows.at), i);
        }
    }
    ws_json_close(json, ']');
    ws_json_open(json, "comparison", '{');
    ws_json_bool(json, "across", comparison->across);
    ws_json_strings(json, "summary", &comparison->summary);
    ws_json_open(json, "columns", '[');
    WS_EACH (column, comparison->columns)
        write_column(json, column);
    ws_json_close(json, ']');
    ws_json_open(json, "rows", '[');
    WS_EACH (row, comparison->rows)
        write_row(json, row, comparison->columns.count);
    ws_json_close(json, ']');
    ws_json_open(json, "conditions", '[');
    WS_EACH (condition, comparison->conditions) {
        ws_json_open(json, NULL, '{');
        ws_json_string(json, "condition", condition->text);
        write_answer(json, "holds", condition->holds);
        ws_json_string(json, "finding", condition->explanation);
        ws_json_close(json, '}');
    }
    ws_json_close(json, ']');
    ws_json_close(json, '}');
    const ws_strings warnings = ws_comparison_warnings(&scratch, comparison);
    ws_json_strings(json, "warnings", &warnings);
    json->failed |= scratch.failed;
}
