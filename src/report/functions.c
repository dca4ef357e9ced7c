/* Each hot function's level 1, metrics and verdict, a row each. */
#include "base/text.h"
#include "report/sections.h"

enum {
    MAX_NAME_WIDTH = 24,
    /* What the name and the nodes may take together, so that the verdict still fits. */
    NAME_AND_NODES_WIDTH = 46,
    NODE_WIDTH = 7,
    MAX_REMARK_WIDTH = 40,
};

static const char *name_of(const struct ws_hist_row *function)
{
    return function->cells[WS_KEY_FUNCTION] ? function->cells[WS_KEY_FUNCTION] : "";
}

static bool has_values(const struct ws_topdown *topdown)
{
    WS_EACH (metric, topdown->metrics) {
        if (ws_metric_available(metric))
            return true;
    }
    return ws_topdown_known_nodes(topdown) || topdown->impossible;
}

static void add_remarks(struct ws_report *report, const struct ws_hist_row *function)
{
    struct ws_arena *arena = report->arena;
    const struct ws_topdown *topdown = function->topdown;
    const char *name = ws_name_end(arena, name_of(function), MAX_REMARK_WIDTH);
    if (topdown->verdict.reason)
        ws_add_note(report, "  ", ": %s.", topdown->verdict.reason)->name = name;
    if (topdown->unexplained_percent > 0)
        ws_add_note(report, "  ", ": %.0f%% of its time is unexplained.",
                    topdown->unexplained_percent)
            ->name = name;
    else if (topdown->verdict.doubtful)
        ws_add_note(report, "  ", ": doubtful, since the model is far slower than the clock.")
            ->name = name;
    const char *rivals = ws_rivals_text(arena, topdown);
    if (rivals)
        ws_add_note(report, "  ", ": %s", rivals)->name = name;
    WS_EACH (node, topdown->nodes) {
        if (node->level == 1)
            ws_keep_caveats(report, node);
    }
    WS_EACH (metric, topdown->metrics)
        ws_keep_caveats(report, metric);
}

static void add_table(struct ws_report *report, const struct ws_sampled_event *event,
                      const ws_hist_rows *functions, const struct ws_topdown_columns *columns)
{
    const int room = NAME_AND_NODES_WIDTH - NODE_WIDTH * (int)columns->nodes.count;
    const int width = (int)fmax(fmin(room, MAX_NAME_WIDTH), sizeof("Function"));
    struct ws_report_table table = {0};
    WS_ADD_COLUMNS(report, &table, ws_percent_column("Share", 1, 6),
                   ws_name_column("Function", width, WS_OVERFLOW_OWN_LINE));
    const ws_field_list fields =
        WS_ADD_FIELD_COLUMNS(report, &table, ws_hist_row_fields, *functions);
    ws_add_topdown_columns(report, &table, columns);
    double rest = 100;
    WS_EACH (function, *functions) {
        const double percent = ws_share_of(event, *function->self).percent;
        struct ws_report_row *row =
            WS_ADD_ROW(report, &table, ws_number_cell(percent), {.text = name_of(function)});
        WS_EACH (field, fields)
            WS_ADD_CELLS(report, row, ws_field_cell(*field, function));
        ws_add_topdown_cells(report, row, columns, function->topdown);
        rest -= percent;
    }
    if (rest > 0.05)
        WS_ADD_ROW(report, &table, ws_number_cell(rest), {.prefix = "elsewhere"});
    ws_add_table_section(report, &table);
}

bool ws_report_functions(struct ws_report *report, const struct ws_hotspots *hotspots,
                         size_t max_rows)
{
    ws_hist_rows functions = {0};
    struct ws_topdown_columns columns = {.with_margins = true};
    WS_EACH (function, hotspots->functions) {
        if (functions.count == max_rows || !function->topdown || !has_values(function->topdown))
            continue;
        WS_PUSH(report->arena, functions, *function);
        ws_include_nodes(report, &columns, function->topdown);
        WS_EACH (metric, function->topdown->metrics) {
            if (ws_metric_available(metric))
                ws_include_metric(report, &columns, metric);
        }
    }
    if (!functions.count)
        return false;
    ws_strings names = {0};
    WS_EACH (function, functions)
        WS_PUSH(report->arena, names, name_of(function));
    ws_shown_names(report, &names);
    for (size_t i = 0; i < names.count; i++)
        functions.at[i].cells[WS_KEY_FUNCTION] = names.at[i];
    add_table(report, ws_column_event(hotspots, 0), &functions, &columns);
    WS_EACH (function, functions)
        add_remarks(report, function);
    return columns.nodes.count > 0;
}
