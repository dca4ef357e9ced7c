/* Groups of columns that several tables have: a row's fields, a tree's level 1, an instruction. */
#include "report/sections.h"

#include "base/directory.h"
#include "base/text.h"

#include <ctype.h>
#include <inttypes.h>

enum {
    FIELD_WIDTH = 8,
    NODE_WIDTH = 6,
    METRIC_WIDTH = 5,
    MAX_ACRONYM_LENGTH = 4,
    INSTRUCTION_WIDTH = 26,
};

static struct ws_column field_column(const struct ws_field *field)
{
    return (struct ws_column){.key = field->key,
                              .title = field->title,
                              .type = field->decimals ? WS_CELL_NUMBER : WS_CELL_COUNT,
                              .unit = ws_unit_named(field->unit),
                              .decimals = field->decimals,
                              .min_width = FIELD_WIDTH};
}

ws_field_list ws_add_field_columns(struct ws_report *report, struct ws_report_table *table,
                                   const struct ws_field *fields, const void *rows, size_t count,
                                   size_t row_size)
{
    ws_field_list shown = {0};
    WS_EACH_FIELD (field, fields) {
        bool known = false;
        for (size_t i = 0; field->title && !known && i < count; i++)
            known = !isnan(ws_field_get(field, (const char *)rows + i * row_size));
        if (known && WS_APPEND(report->arena, shown, field))
            WS_ADD_COLUMNS(report, table, field_column(field));
    }
    return shown;
}

struct ws_cell ws_field_cell(const struct ws_field *field, const void *source)
{
    const double value = ws_field_get(field, source);
    return isnan(value) ? (struct ws_cell){.text = "-"} : ws_number_cell(value);
}

struct ws_column ws_fixed_name_column(const char *title, int width)
{
    struct ws_column column = ws_name_column(title, width, WS_OVERFLOW_OWN_LINE);
    column.min_width = width;
    column.keeps_start = true;
    return column;
}

const char *ws_node_label(const struct ws_topdown *topdown, const char *name)
{
    const struct ws_metric_value *node = ws_metric_values_find(&topdown->nodes, name);
    return node ? node->label : name;
}

struct ws_cell ws_metric_cell(const struct ws_metric_value *metric)
{
    struct ws_cell cell = ws_number_cell(metric ? metric->value : NAN);
    cell.approximate = metric && metric->caveats.count;
    return cell;
}

void ws_keep_caveats(struct ws_report *report, const struct ws_metric_value *metric)
{
    WS_EACH (caveat, metric->caveats)
        ws_strings_add(report->arena, &report->caveats, *caveat);
}

void ws_include_metric(struct ws_report *report, struct ws_topdown_columns *columns,
                       const struct ws_metric_value *metric)
{
    ws_metric_list *list = metric->level ? &columns->nodes : &columns->metrics;
    WS_EACH (included, *list) {
        if (ws_strcaseeq((*included)->name, metric->name))
            return;
    }
    /* An interval's values do not last, so the column has a copy. */
    const struct ws_metric_value *copy = WS_CLONE(report->arena, *metric);
    if (copy)
        WS_PUSH(report->arena, *list, copy);
}

void ws_include_nodes(struct ws_report *report, struct ws_topdown_columns *columns,
                      const struct ws_topdown *topdown)
{
    WS_EACH (node, topdown->nodes) {
        if (node->level == 1 && (!columns->with_margins || ws_metric_available(node)))
            ws_include_metric(report, columns, node);
    }
}

static const char *node_title(struct ws_arena *arena, const struct ws_metric_value *node)
{
    static const char *const titles[][2] = {{"retiring", "Retire"},
                                            {"frontend_bound", "Front"},
                                            {"bad_speculation", "BadSpec"},
                                            {"backend_bound", "Back"}};
    for (size_t i = 0; i < WS_LENGTH(titles); i++) {
        if (ws_strcaseeq(node->name, titles[i][0]))
            return titles[i][1];
    }
    return ws_copy_span(arena, node->label, strcspn(node->label, " "));
}

/* A short name, such as ipc or mpki, is an acronym, and makes a narrower title than its label. */
static const char *metric_title(struct ws_arena *arena, const struct ws_metric_value *metric)
{
    char *title =
        strlen(metric->name) <= MAX_ACRONYM_LENGTH ? ws_copy_writable(arena, metric->name) : NULL;
    for (char *at = title; at && *at; at++)
        *at = (char)toupper((unsigned char)*at);
    return title ? title : metric->label;
}

void ws_add_topdown_columns(struct ws_report *report, struct ws_report_table *table,
                            const struct ws_topdown_columns *columns)
{
    WS_EACH (node, columns->nodes) {
        const char *title = node_title(report->arena, *node);
        WS_ADD_COLUMNS(report, table,
                       columns->with_margins ? ws_number_column(title, 0, NODE_WIDTH)
                                             : ws_percent_column(title, 1, NODE_WIDTH));
    }
    WS_EACH (metric, columns->metrics) {
        const char *title = metric_title(report->arena, *metric);
        WS_ADD_COLUMNS(report, table,
                       ws_unit_is_percent((*metric)->unit)
                           ? ws_percent_column(title, 2, METRIC_WIDTH)
                           : ws_number_column(title, 2, METRIC_WIDTH));
    }
    if (columns->nodes.count)
        WS_ADD_COLUMNS(report, table, {.title = "Verdict", .overflow = WS_OVERFLOW_CUT});
}

static struct ws_cell verdict_cell(const struct ws_topdown *topdown)
{
    const struct ws_metric_value *last = ws_verdict_node(topdown);
    if (last)
        return (struct ws_cell){.text = last->label, .suffix = ws_verdict_suffix(topdown)};
    if (topdown->impossible)
        return (struct ws_cell){.text = "impossible counts"};
    return (struct ws_cell){.text = topdown->verdict.reason ? "no verdict" : NULL};
}

void ws_add_topdown_cells(struct ws_report *report, struct ws_report_row *row,
                          const struct ws_topdown_columns *columns,
                          const struct ws_topdown *topdown)
{
    WS_EACH (column, columns->nodes) {
        const struct ws_metric_value *node =
            ws_metric_values_find(&topdown->nodes, (*column)->name);
        struct ws_cell cell = ws_metric_cell(node);
        if (columns->with_margins && node && !node->simulated)
            cell.margin = fmax(ws_margin(node->value, node->low, node->high), 1);
        WS_ADD_CELLS(report, row, cell);
    }
    WS_EACH (column, columns->metrics)
        WS_ADD_CELLS(report, row,
                     ws_metric_cell(ws_metric_values_find(&topdown->metrics, (*column)->name)));
    if (columns->nodes.count)
        WS_ADD_CELLS(report, row, verdict_cell(topdown));
}

/* The function's name is the text, so that it is what is cut. */
static struct ws_cell site_cell(struct ws_arena *arena, const struct ws_code_site *site)
{
    struct ws_cell cell = {.text = site->function ? site->function : site->module};
    if (site->file && site->line)
        cell.suffix = ws_format(arena, "  %s:%d", ws_base_name(site->file), site->line);
    else if (site->function && !ws_is_unnamed_code(site->function))
        cell.suffix = ws_format(arena, "  %s", site->module);
    return cell;
}

const char *ws_site_text(struct ws_arena *arena, const struct ws_code_site *site)
{
    const struct ws_cell cell = site_cell(arena, site);
    return cell.suffix ? ws_format(arena, "%s%s", cell.text, cell.suffix) : cell.text;
}

const char *ws_site_instruction(struct ws_arena *arena, const struct ws_code_site *site)
{
    return site->instruction ? ws_format(arena, "%" PRIx64 ": %s", site->address, site->instruction)
                             : ws_format(arena, "0x%" PRIx64, site->address);
}

void ws_add_site_columns(struct ws_report *report, struct ws_report_table *table, const char *title)
{
    table->details_column = table->columns.count;
    table->details_lead = "  ";
    WS_ADD_COLUMNS(report, table,
                   {.title = title,
                    .type = WS_CELL_NAME,
                    .min_width = INSTRUCTION_WIDTH,
                    .max_width = INSTRUCTION_WIDTH,
                    .keeps_start = true},
                   {.title = "Where", .type = WS_CELL_NAME});
}

struct ws_report_row *ws_add_site_row(struct ws_report *report, struct ws_report_table *table,
                                      const ws_field_list *fields, const void *source,
                                      const struct ws_code_site *site)
{
    struct ws_report_row *row = ws_add_row(report, table, NULL, 0);
    WS_EACH (field, *fields)
        WS_ADD_CELLS(report, row, ws_field_cell(*field, source));
    WS_ADD_CELLS(report, row, {.text = ws_site_instruction(report->arena, site)},
                 site_cell(report->arena, site));
    return row;
}

void ws_report_unattributed(struct ws_report *report, const char *heading,
                            const ws_unattributed_list *list, size_t max_rows)
{
    struct ws_report_table table = {.hides_titles = true};
    WS_ADD_COLUMNS(report, &table, ws_percent_column("Share", 1, FIELD_WIDTH),
                   {.title = "Samples", .type = WS_CELL_COUNT, .min_width = FIELD_WIDTH});
    ws_add_site_columns(report, &table, "What");
    struct ws_unattributed rest = {0};
    WS_EACH (entry, *list) {
        if (table.rows.count >= max_rows || entry->samples < 0.5 ||
            (table.rows.count && max_rows < list->count && entry->percent < 1)) {
            rest.percent += entry->percent;
            rest.samples += entry->samples;
            continue;
        }
        struct ws_cell what = {.prefix = ws_unattributed_reason_names[entry->reason]};
        if (!entry->reason)
            what.text = ws_site_instruction(report->arena, &entry->site);
        WS_ADD_ROW(report, &table, ws_number_cell(entry->percent), ws_number_cell(entry->samples),
                   what, site_cell(report->arena, &entry->site));
    }
    if (rest.samples >= 0.5) {
        const char *more = ws_format(report->arena, "in %zu more", list->count - table.rows.count);
        WS_ADD_ROW(report, &table, ws_number_cell(rest.percent), ws_number_cell(rest.samples),
                   {.prefix = more});
    }
    if (!table.rows.count)
        return;
    ws_show_names_in(report, &table, table.columns.count - 1);
    ws_add_section(report);
    ws_add_paragraph(report, "%s", heading);
    ws_add_table(report, &table);
}
