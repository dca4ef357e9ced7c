/* A comparison: its inputs, the answer, and tables of what changed. */
#include "report/reports.h"

#include "base/amounts.h"
#include "base/text.h"
#include "report/sections.h"
#include "source/saved/saved.h"

enum {
    INPUTS_IN_TABLE = 4,
    MAX_FUNCTIONS = 10,
};

struct table_builder {
    struct ws_report *report;
    struct ws_arena *arena;
    const struct ws_comparison *comparison;
    /* What the tables have used, and the legend must explain. Obstacles are numbered from 1. */
    ws_strings obstacles;
    bool has_abbreviation;
    bool has_approximation;
    bool has_cycle_share;
    bool has_simulated;
};

static struct ws_column value_column(const char *title)
{
    return (struct ws_column){.title = title, .type = WS_CELL_AMOUNT};
}

static struct ws_column change_column(const char *title)
{
    return (struct ws_column){.title = title, .type = WS_CELL_CHANGE};
}

static struct ws_cell value_cell(struct table_builder *builder, const struct ws_estimate *estimate)
{
    const double per_second = ws_unit_per_second(estimate->unit);
    struct ws_cell cell = isnan(per_second)
                              ? ws_amount_cell(estimate->value, estimate->unit)
                              : ws_amount_cell(estimate->value / per_second, WS_SECONDS);
    cell.approximate = estimate->approximate && !isnan(estimate->value);
    builder->has_approximation |= cell.approximate;
    return cell;
}

static struct ws_cell cell_of(struct table_builder *builder, const struct ws_compared *compared,
                              size_t column)
{
    const struct ws_estimate estimate = compared->estimates[column];
    struct ws_cell cell = value_cell(builder, &estimate);
    if (ws_is_miss_ratio(compared) && !isnan(estimate.value))
        cell = (struct ws_cell){
            .text = ws_format(builder->arena, "%s%s%%", cell.approximate ? "~" : "",
                              ws_amount_text(builder->arena, 100 * estimate.value, WS_NO_UNIT))};
    return cell;
}

static const char *refer_to(struct table_builder *builder, const char *obstacle)
{
    ws_strings_add(builder->arena, &builder->obstacles, obstacle);
    return ws_format(builder->arena, " (%d)", ws_strings_find(&builder->obstacles, obstacle) + 1);
}

/* What to say in place of the change; NULL if there is one to show. */
static const char *lack_of_change(struct table_builder *builder, const struct ws_change *change,
                                  bool brief)
{
    if (isnan(change->difference))
        return "";
    if (change->obstacle)
        return ws_concat(builder->arena, "see", refer_to(builder, change->obstacle));
    if (change->significant != WS_NO)
        return NULL;
    builder->has_abbreviation |= brief;
    return brief ? "n.s." : "no significant change";
}

static struct ws_cell change_cell(struct table_builder *builder, const struct ws_change *change,
                                  bool brief)
{
    const char *words = lack_of_change(builder, change, brief);
    const double margin = ws_margin(change->percent, change->percent_low, change->percent_high);
    if (words)
        return (struct ws_cell){.text = words};
    if (isnan(change->percent))
        return (struct ws_cell){.text = change->difference > 0 ? "new" : NULL};
    if (change->percent >= 1000)
        return (struct ws_cell){
            .text = ws_format(builder->arena, "%.0f times", 1 + change->percent / 100)};
    /* A lopsided interval's longer side would seem to reach past 0, or below -100%. */
    const bool past_everything = change->percent - margin < -100 && change->percent_high > -99.5;
    if ((margin >= fabs(change->percent) || past_everything) && margin < 1000)
        return (struct ws_cell){.text = ws_format(builder->arena, "%+.0f to %+.0f%%",
                                                  change->percent_low, change->percent_high)};
    struct ws_cell cell = ws_amount_cell(change->percent, WS_PERCENT);
    cell.decimals = !(margin >= 10) && change->percent < 100;
    if (margin < 1000)
        cell.margin = margin;
    return cell;
}

/* The base's value, the column's, and the change between them. */
static void add_pair(struct table_builder *builder, struct ws_report_row *row,
                     const struct ws_compared *compared, size_t column, bool brief)
{
    const int base = builder->comparison->columns.at[column].base;
    WS_ADD_CELLS(builder->report, row, cell_of(builder, compared, (size_t)base),
                 cell_of(builder, compared, column),
                 change_cell(builder, &compared->changes[column], brief));
}

static bool is_total(const struct table_builder *builder, const struct ws_compared *compared)
{
    return compared->kind == WS_ROW_TOTAL ||
           ((compared->kind == WS_ROW_METRIC || compared->kind == WS_ROW_EVENT) &&
            (compared->asked || builder->report->options.verbose));
}

/* Ends a metric's row with the part of its unit that its values do not show. */
static void add_unit(struct table_builder *builder, struct ws_report_table *table,
                     struct ws_report_row *row, const struct ws_compared *compared)
{
    struct ws_unit unit = WS_NO_UNIT;
    for (size_t i = 0; !unit.name && i < builder->comparison->columns.count; i++)
        unit = compared->estimates[i].unit;
    if (!row || compared->kind != WS_ROW_METRIC || !unit.name || ws_is_miss_ratio(compared) ||
        !isnan(ws_unit_per_second(unit)))
        return;
    const char *words = ws_unit_is_percent(unit) ? ws_skip_prefix(unit.name, "% ") : unit.name;
    if (words && table->columns.count == row->cells.count)
        WS_ADD_COLUMNS(builder->report, table, {.title = ""});
    if (words)
        WS_ADD_CELLS(builder->report, row, {.text = words});
}

static void add_totals_or_functions(struct table_builder *builder, size_t column, bool functions)
{
    struct ws_report *report = builder->report;
    const struct ws_comparison_column *own = &builder->comparison->columns.at[column];
    struct ws_report_table table = {0};
    WS_ADD_COLUMNS(
        report, &table,
        {.title = "", .type = functions ? WS_CELL_NAME : WS_CELL_TEXT, .overflow = WS_OVERFLOW_CUT},
        value_column(builder->comparison->columns.at[own->base].letter), value_column(own->letter),
        change_column("Change"));
    WS_EACH (compared, builder->comparison->rows) {
        const bool is_figure = is_total(builder, compared) || compared->changes[column].notable;
        if (!(functions ? compared->kind == WS_ROW_FUNCTION : is_figure) ||
            !ws_is_in_pair(compared, own->base, column) ||
            (functions && !report->options.verbose && table.rows.count == MAX_FUNCTIONS))
            continue;
        const struct ws_unit unit = compared->estimates[column].unit;
        if (functions && !table.rows.count && table.columns.count)
            table.columns.at->title =
                ws_format(builder->arena, "Functions that moved, in %s",
                          unit.kind == WS_UNIT_SECONDS ? "CPU time" : unit.name);
        struct ws_report_row *row = WS_ADD_ROW(
            report, &table,
            {.text = compared->label,
             .suffix = ws_is_simulated_beside_measured(builder->comparison, compared, column)
                           ? ", simulated"
                           : NULL});
        add_pair(builder, row, compared, column, functions);
        add_unit(builder, &table, row, compared);
    }
    if (functions)
        ws_show_names_in(report, &table, 0);
    ws_add_table_section(report, &table);
}

/* Most shares are of slots, which the title says. */
static bool is_cycle_share(struct table_builder *builder, const struct ws_compared *compared,
                           size_t column)
{
    const bool of_cycles = compared->kind == WS_ROW_SHARE &&
                           compared->estimates[column].unit.kind == WS_UNIT_PERCENT_OF_CYCLES;
    builder->has_cycle_share |= of_cycles;
    return of_cycles;
}

static struct ws_report_row *add_node_row(struct table_builder *builder,
                                          struct ws_report_table *table,
                                          const struct ws_compared *compared, const char *suffix)
{
    struct ws_report_row *row =
        WS_ADD_ROW(builder->report, table, {.text = compared->label, .suffix = suffix});
    row->indent = compared->level > 1 ? compared->level - 1 : 0;
    return row;
}

static void add_tree(struct table_builder *builder, size_t column)
{
    struct ws_report *report = builder->report;
    const struct ws_comparison *comparison = builder->comparison;
    const struct ws_comparison_column *own = &comparison->columns.at[column];
    const char *base = comparison->columns.at[own->base].letter;
    const struct ws_compared *cycles = ws_find_compared(comparison, WS_ROW_TOTAL, "cycles");
    const bool has_costs = cycles && ws_is_in_pair(cycles, own->base, column);
    struct ws_report_table table = {0};
    WS_ADD_COLUMNS(report, &table,
                   {.title = cycles && ws_is_simulated_beside_measured(comparison, cycles, column)
                                 ? "Slots, simulated"
                                 : "Share of slots",
                    .overflow = WS_OVERFLOW_CUT},
                   value_column(base), value_column(own->letter),
                   {.title = "Points", .type = WS_CELL_CHANGE, .decimals = 1});
    if (has_costs)
        WS_ADD_COLUMNS(report, &table, value_column(ws_concat(builder->arena, "Cycles ", base)),
                       value_column(own->letter), change_column("Change"));
    WS_EACH (share, comparison->rows) {
        if (share->kind != WS_ROW_SHARE || !ws_is_in_pair(share, own->base, column))
            continue;
        const char *lack = lack_of_change(builder, &share->changes[column], true);
        struct ws_report_row *row = add_node_row(
            builder, &table, share, is_cycle_share(builder, share, column) ? " (c)" : NULL);
        row->strong = ws_strcaseeq(share->name, own->most_changed);
        WS_ADD_CELLS(report, row, value_cell(builder, &share->estimates[own->base]),
                     value_cell(builder, &share->estimates[column]),
                     lack ? (struct ws_cell){.text = lack}
                          : ws_number_cell(share->changes[column].difference));
        const struct ws_compared *cost = ws_find_compared(comparison, WS_ROW_COST, share->name);
        if (has_costs && cost)
            add_pair(builder, row, cost, column, true);
    }
    ws_add_table_section(report, &table);
}

static const char *comparability(const struct table_builder *builder,
                                 const struct ws_compared *compared)
{
    bool direct = false;
    bool indirect = false;
    for (size_t i = 0; i < builder->comparison->columns.count; i++) {
        indirect |= compared->changes[i].obstacle != NULL;
        direct |= !compared->changes[i].obstacle && !isnan(compared->changes[i].difference);
    }
    if (direct)
        return indirect ? "in part" : "yes";
    return indirect ? "no" : NULL;
}

/* Inputs from different cores or sources stand side by side, without their changes. */
static void add_side_by_side(struct table_builder *builder, size_t first)
{
    struct ws_report *report = builder->report;
    const struct ws_comparison *comparison = builder->comparison;
    const size_t count = comparison->columns.count;
    const size_t end = first + INPUTS_IN_TABLE < count ? first + INPUTS_IN_TABLE : count;
    struct ws_report_table table = {0};
    WS_ADD_COLUMNS(report, &table, {.title = "", .overflow = WS_OVERFLOW_CUT});
    struct ws_report_row *row = WS_ADD_ROW(report, &table, {.text = "Width, in slots"});
    for (size_t i = first; i < end; i++) {
        WS_ADD_COLUMNS(report, &table, value_column(comparison->columns.at[i].letter));
        WS_ADD_CELLS(report, row, ws_number_cell(comparison->columns.at[i].formula_trace.width));
    }
    WS_ADD_COLUMNS(report, &table, {.title = "Direct?", .right_aligned = true});
    WS_EACH (compared, comparison->rows) {
        if (compared->kind != WS_ROW_SHARE && !is_total(builder, compared))
            continue;
        row = add_node_row(builder, &table, compared, NULL);
        for (size_t i = first; i < end; i++) {
            struct ws_cell cell = cell_of(builder, compared, i);
            const bool is_known = !isnan(compared->estimates[i].value);
            if (is_known && is_cycle_share(builder, compared, i))
                cell.prefix = "(c) ";
            if (is_known && ws_is_simulated_beside_measured(comparison, compared, i)) {
                cell.prefix = "(s) ";
                builder->has_simulated = true;
            }
            if (compared->changes[i].obstacle)
                cell.suffix = refer_to(builder, compared->changes[i].obstacle);
            WS_ADD_CELLS(report, row, cell);
        }
        WS_ADD_CELLS(report, row, {.text = comparability(builder, compared)});
        add_unit(builder, &table, row, compared);
    }
    ws_add_table_section(report, &table);
}

static const char *events_text(struct ws_arena *arena, const struct ws_comparison_column *column,
                               size_t position)
{
    const ws_metric_values *nodes = &column->result->whole.nodes;
    const struct ws_metric_value *parent = ws_metric_values_find(nodes, nodes->at[position].parent);
    ws_strings names = {0};
    WS_EXTEND(arena, names, column->formula_trace.nodes.at[position].events);
    if (!names.count)
        return "percentages, without their counts";
    ws_strings_sort(&names);
    const ws_strings inherited =
        parent ? column->formula_trace.nodes.at[parent - nodes->at].events : (ws_strings){0};
    ws_strings own = {0};
    WS_EACH (name, names) {
        if (ws_strings_find_nocase(&inherited, *name) < 0)
            WS_PUSH(arena, own, *name);
    }
    if (inherited.count < 2 || own.count + inherited.count != names.count)
        return ws_strings_join(arena, &names, ", ", ", ");
    return ws_format(arena, "the parent's%s%s", own.count ? ", and " : "",
                     ws_strings_join(arena, &own, ", ", ", "));
}

/* Nodes that have the same events share a line. */
static void add_events(struct ws_report *report, const struct ws_comparison_column *column)
{
    struct ws_arena *arena = report->arena;
    const ws_metric_values *nodes = &column->result->whole.nodes;
    const char *lead = ws_concat(arena, column->letter, " ");
    if (nodes->count && nodes->at->simulated) {
        ws_add_note(report, lead, "The slots of a model, and no events.");
        return;
    }
    ws_headings lists = {0};
    for (size_t i = 0; i < nodes->count; i++) {
        if (ws_metric_available(&nodes->at[i]))
            ws_group_by_heading(arena, &lists, events_text(arena, column, i), nodes->at[i].label);
    }
    WS_EACH (list, lists)
        ws_add_note(report, lead, "%s: %s", ws_strings_join(arena, &list->names, ", ", ", "),
                    list->text);
}

static void add_input(struct ws_report *report, const struct ws_comparison_column *column)
{
    struct ws_arena *arena = report->arena;
    const struct ws_result *result = column->result;
    const struct ws_run_info *run = &result->measurement->run;
    const struct ws_metric_value *verdict = ws_verdict_node(&result->whole);
    struct ws_report_block *note = ws_add_note(report, ws_concat(arena, column->letter, "  "), "%s",
                                               ws_measured_on(arena, result));
    note->name = run->input;
    WS_PUSH(arena, note->facts, ws_source_words[run->source]);
    const double share = ws_core_type_percent(result);
    if (!isnan(share))
        ws_strings_addf(arena, &note->facts, "%s of the time%s", ws_fine_percent(arena, share),
                        column->negligible ? ", not compared" : "");
    if (run->runs > 1)
        WS_PUSH(arena, note->facts, ws_format(arena, "%d runs", run->runs));
    if (verdict)
        WS_PUSH(
            arena, note->facts,
            ws_concat(arena, ws_lower(arena, verdict->label), ws_verdict_suffix(&result->whole)));
}

/* The core types of one input share its command. */
static void add_inputs(struct ws_report *report, const struct ws_comparison *comparison)
{
    WS_EACH (column, comparison->columns) {
        const struct ws_measurement *measurement = column->result->measurement;
        const bool last_of_input =
            column + 1 == comparison->columns.at + comparison->columns.count ||
            column[1].result->measurement != measurement;
        add_input(report, column);
        if (last_of_input && measurement->run.command)
            ws_add_note(report, "   Command: ", "%s", "")->name = measurement->run.command;
    }
}

static void add_legend(struct table_builder *builder)
{
    struct ws_arena *arena = builder->arena;
    ws_strings parts = {0};
    if (builder->has_abbreviation)
        WS_PUSH(arena, parts, "n.s. is no significant change, and confidence intervals are 95%.");
    if (builder->has_approximation)
        WS_PUSH(arena, parts, "~ is approximate; `whystall report` says why.");
    if (builder->has_cycle_share)
        WS_PUSH(arena, parts, "(c) is a share of cycles, and not of slots.");
    if (builder->has_simulated)
        WS_PUSH(arena, parts, "(s) is simulated, and not measured.");
    if (builder->obstacles.count)
        WS_PUSH(arena, parts, "These do not compare directly with the first input:");
    ws_add_section(builder->report);
    if (parts.count)
        ws_add_paragraph(builder->report, "%s", ws_strings_join(arena, &parts, " ", " "));
    for (size_t i = 0; i < builder->obstacles.count; i++)
        ws_add_note(builder->report, ws_format(arena, "(%zu) ", i + 1), "%s",
                    builder->obstacles.at[i]);
}

static void add_answer(struct ws_report *report, const struct ws_comparison *comparison)
{
    static const char *const leads[] = {
        [WS_UNKNOWN] = "Undecided: ", [WS_NO] = "Passed: ", [WS_YES] = "FAILED: "};
    if (comparison->summary.count) {
        const char *summary = ws_strings_join(report->arena, &comparison->summary, " ", " ");
        ws_add_section(report);
        ws_add_paragraph(report, "%s", summary)->strong = true;
    }
    WS_EACH (condition, comparison->conditions)
        ws_add_note(report, leads[condition->holds], ": %s.", condition->explanation)->name =
            condition->text;
}

static void add_sections(struct ws_report *report, const struct ws_comparison *comparison)
{
    struct table_builder builder = {
        .report = report, .arena = report->arena, .comparison = comparison};
    add_inputs(report, comparison);
    add_answer(report, comparison);
    for (size_t i = 0; i < comparison->columns.count; i++) {
        if (comparison->across && i % INPUTS_IN_TABLE == 0) {
            add_side_by_side(&builder, i);
        } else if (!comparison->across && comparison->columns.at[i].base >= 0 &&
                   !comparison->columns.at[i].negligible) {
            add_totals_or_functions(&builder, i, false);
            add_tree(&builder, i);
            add_totals_or_functions(&builder, i, true);
        }
    }
    add_legend(&builder);
    bool has_tree = false;
    WS_EACH (result, comparison->results)
        has_tree |= ws_topdown_known_nodes(&result->whole) > 0;
    if (has_tree && (comparison->across || report->options.verbose)) {
        ws_add_section(report);
        ws_add_paragraph(report, "The events behind each row:");
        WS_EACH (column, comparison->columns)
            add_events(report, column);
    }
    const ws_strings warnings = ws_comparison_warnings(report->arena, comparison);
    ws_add_section(report);
    if (warnings.count)
        ws_add_paragraph(report, "Notes:");
    WS_EACH (warning, warnings)
        ws_add_note(report, NULL, "%s", *warning);
}

enum {
    CHANGE_COLUMNS = 18
};

static void visit_change(const struct ws_comparison *comparison, const struct ws_compared *compared,
                         size_t column, ws_row_visitor *visit, void *context)
{
    static const char *const answers[] = {[WS_UNKNOWN] = NULL, [WS_NO] = "no", [WS_YES] = "yes"};
    const int base = comparison->columns.at[column].base;
    const struct ws_change *change = &compared->changes[column];
    const struct ws_run_info *before = &comparison->results.at[base].measurement->run;
    const struct ws_run_info *after = &comparison->results.at[column].measurement->run;
    const struct ws_estimate *old = &compared->estimates[base];
    const struct ws_estimate *new = &compared->estimates[column];
    struct ws_cell cells[CHANGE_COLUMNS] = {
        {.text = before->input},
        {.text = ws_source_names[old->simulated ? WS_SOURCE_SIMULATED : before->source]},
        {.text = after->input},
        {.text = ws_source_names[new->simulated ? WS_SOURCE_SIMULATED : after->source]},
        {.text = comparison->results.at[column].core},
        {.text = ws_row_kind_names[compared->kind]},
        {.text = compared->name},
        {.text = isnan(new->value) ? old->unit.name : new->unit.name},
        ws_number_cell(old->value),
        ws_number_cell(new->value),
        ws_number_cell(change->difference),
        ws_number_cell(change->low),
        ws_number_cell(change->high),
        ws_number_cell(change->percent),
        ws_number_cell(change->percent_low),
        ws_number_cell(change->percent_high),
        {.text = answers[change->significant]},
        {.text = change->obstacle},
    };
    WS_VISIT_CELLS(visit, context, cells);
}

static void visit_failure(const struct ws_run_info *run, ws_row_visitor *visit, void *context)
{
    WS_SCOPED_ARENA(scratch);
    struct ws_cell cells[CHANGE_COLUMNS] = {
        [2] = {.text = run->input},
        [3] = {.text = ws_source_names[run->source]},
        [5] = {.text = "exit"},
        [6] = {.text = ws_exit_phrase(&scratch, run->exit)},
    };
    if (ws_exit_is_bad(run->exit))
        WS_VISIT_CELLS(visit, context, cells);
}

static void generate_changes(const void *source, ws_row_visitor *visit, void *context)
{
    const struct ws_comparison *comparison = source;
    WS_EACH (result, comparison->results)
        visit_failure(&result->measurement->run, visit, context);
    for (size_t i = 0; i < comparison->columns.count; i++) {
        WS_EACH (compared, comparison->rows) {
            if (ws_is_in_pair(compared, comparison->columns.at[i].base, i))
                visit_change(comparison, compared, i, visit, context);
        }
    }
}

static void write_document(struct ws_json *json, const struct ws_report *report)
{
    ws_json_open(json, NULL, '{');
    ws_write_comparison(json, report->object);
    ws_json_close(json, '}');
}

void ws_report_comparison(struct ws_report *report, const struct ws_comparison *comparison)
{
    report->write_document = write_document;
    report->object = report->data.source = comparison;
    report->data.generate = generate_changes;
    ws_add_data_columns(report,
                        "base base_source input source core kind name unit before after difference "
                        "low high percent percent_low percent_high significant not_direct");
    if (report->part == WS_PART_SECTIONS)
        add_sections(report, comparison);
}
