#include "analysis/compare/conditions.h"

#include "analysis/compare/gated_change.h"
#include "analysis/compare/quantities.h"
#include "base/amounts.h"
#include "base/text.h"
#include "model/simulated_events.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#define NO_POINTS "it is no percentage, and so has no points; write % for pp"

static bool parse_amount(const char *text, struct ws_condition *condition)
{
    char number[32] = {0};
    const size_t length = strspn(text, "+-.0123456789");
    const char *unit = text + length;
    memcpy(number, text, length < sizeof(number) ? length : 0);
    if (!*unit)
        condition->scale = WS_IN_ITS_UNIT;
    else if (ws_streq(unit, "%"))
        condition->scale = WS_IN_PERCENT;
    else if (ws_strcaseeq(unit, "pp"))
        condition->scale = WS_IN_POINTS;
    else
        return false;
    return ws_parse_double(number + (*number == '+'), &condition->amount);
}

struct ws_error *ws_parse_condition(struct ws_arena *arena, const char *text,
                                    struct ws_condition *condition)
{
    const ws_strings words = ws_strings_split(arena, text, " \t");
    const char *plain = ws_strings_join(arena, &words, "", "");
    const char *sign = plain + strcspn(plain, "<>");
    const char *amount = *sign ? sign + 1 + (sign[1] == '=') : sign;
    *condition = (struct ws_condition){.text = text,
                                       .name = ws_copy_span(arena, plain, (size_t)(sign - plain)),
                                       .direction = *sign == '>' ? 1 : -1};
    if (!*condition->name || !*sign || !parse_amount(amount, condition))
        return ws_error_input("'%s' is no condition; write one such as 'cycles>+3%%', 'ipc<-5%%' "
                              "or 'memory_bound>+2pp', in quotes",
                              text);
    if (condition->amount != 0 && *amount != (condition->direction > 0 ? '+' : '-'))
        return ws_error_input("'%s' must name a change: a rise as %s>+%s, or a fall as %s<-%s",
                              text, condition->name, amount + strspn(amount, "+-"), condition->name,
                              amount + strspn(amount, "+-"));
    return NULL;
}

/* Events are spelled in many ways, so only a plain word is sure to be none. */
static bool may_be_measured(const char *name, const ws_strings *events)
{
    for (const char *letter = name; *letter; letter++) {
        if (!isalpha((unsigned char)*letter) && *letter != '_')
            return true;
    }
    WS_EACH (event, *events) {
        if (strcasestr(*event, name))
            return true;
    }
    for (size_t event = 0; event < WS_SIMULATED_EVENTS; event++) {
        if (ws_strcaseeq(name, ws_simulated_event_names[event]))
            return true;
    }
    return ws_generic_event_find(name, &(struct ws_event_code){0}) ||
           ws_strcaseeq(name, "cpus_utilized") || ws_strcaseeq(name, "core_type_percent") ||
           ws_ends_with_nocase(name, "_per_second");
}

struct ws_error *ws_check_condition(struct ws_catalog *catalog,
                                    const struct ws_condition *condition, const ws_strings *events)
{
    struct ws_suggestion suggestion = {.typed = condition->name};
    for (size_t i = 0; i < WS_LENGTH(ws_total_names); i++) {
        ws_suggestion_offer(&suggestion, ws_total_names[i]);
        if (ws_strcaseeq(condition->name, ws_total_names[i]))
            return condition->scale == WS_IN_POINTS
                       ? ws_error_input("cannot judge '%s': %s", condition->text, NO_POINTS)
                       : NULL;
    }
    if (may_be_measured(condition->name, events) || ws_catalog_knows(catalog, &suggestion))
        return NULL;
    WS_SCOPED_ARENA(scratch);
    return ws_error_input("cannot judge '%s': nothing that is measured is named '%s'; %s",
                          condition->text, condition->name,
                          ws_suggestion_text(&scratch, &suggestion, "see `whystall list metrics`"));
}

struct gate {
    struct ws_arena *arena;
    const struct ws_comparison *comparison;
    struct ws_condition *condition;
};

/* For a node, a limit in percent applies to its cycles, and one in points to its share. */
static const struct ws_compared *row_named(const struct gate *gate, const char *name)
{
    const enum ws_row_kind kinds[] = {
        WS_ROW_TOTAL, gate->condition->scale == WS_IN_POINTS ? WS_ROW_SHARE : WS_ROW_COST,
        WS_ROW_METRIC, WS_ROW_EVENT};
    const struct ws_compared *row = NULL;
    for (size_t i = 0; !row && i < WS_LENGTH(kinds); i++)
        row = ws_find_compared(gate->comparison, kinds[i], name);
    return row;
}

static const char *explain_absence(const struct gate *gate, const char *name)
{
    const struct ws_compared *share = ws_find_compared(gate->comparison, WS_ROW_SHARE, name);
    if (share && !isnan(share->estimates->value))
        return "the inputs have no cycles to weigh it by; give a change of its share, such as +2pp";
    if (ws_strcaseeq(name, "time") && ws_find_compared(gate->comparison, WS_ROW_TOTAL, "cpu_time"))
        return "the inputs have no time by the wall clock; use cpu_time or cycles";
    if (share || ws_strcaseeq(name, "cycles") || ws_strcaseeq(name, "instructions") ||
        ws_strcaseeq(name, "ipc"))
        return "the inputs lack it; where there are no counters, use time, or --source simulate";
    struct ws_suggestion suggestion = {.typed = name};
    WS_EACH (row, gate->comparison->rows) {
        if (row->kind != WS_ROW_FUNCTION)
            ws_suggestion_offer(&suggestion, row->name);
    }
    return ws_format(gate->arena, "the inputs have no '%s'; %s", name,
                     ws_suggestion_text(gate->arena, &suggestion,
                                        "measure it with -n, -M or -e, or see the names with -v"));
}

static const char *change_text(const struct gate *gate, const struct ws_compared *row,
                               size_t column, double change)
{
    const char *text = ws_format(gate->arena, "%+.1f%%", change);
    if (gate->condition->scale == WS_IN_POINTS)
        text = ws_format(gate->arena, "%+.1f points", change);
    else if (gate->condition->scale == WS_IN_ITS_UNIT)
        text = ws_format(gate->arena, "%s%s", change > 0 ? "+" : "",
                         ws_amount_text(gate->arena, change, row->estimates[column].unit));
    return ws_format(gate->arena, "%s in %s%s", isinf(change) ? "up from 0" : text,
                     gate->comparison->columns.at[column].letter,
                     ws_is_simulated_beside_measured(gate->comparison, row, column) ? " (simulated)"
                                                                                    : "");
}

static enum ws_tristate judge(const struct gate *gate, const struct ws_compared *row, size_t column,
                              const struct ws_gated_change *gated, const char **explanation)
{
    const struct ws_condition *condition = gate->condition;
    const struct ws_change *change = &gated->change;
    const struct ws_comparison_column *columns = gate->comparison->columns.at;
    const size_t lacking =
        isnan(row->estimates[column].value) ? column : (size_t)columns[column].base;
    const struct ws_unit unit = row->estimates[column].unit;
    *explanation = NULL;
    if (isnan(change->difference))
        *explanation = ws_format(gate->arena, "%s lacks it", columns[lacking].letter);
    else if (change->obstacle)
        *explanation =
            ws_format(gate->arena, "it does not compare directly (%s)", change->obstacle);
    else if (condition->scale == WS_IN_POINTS && !ws_unit_is_percent(unit))
        *explanation = NO_POINTS;
    if (*explanation)
        return WS_UNKNOWN;
    double size = change->difference;
    if (condition->scale == WS_IN_PERCENT && size != 0)
        size = isnan(change->percent) ? copysign(INFINITY, size) : change->percent;
    *explanation = change_text(gate, row, column, size);
    if (gated->basis)
        *explanation = ws_format(gate->arena, "%s (%s)", *explanation, gated->basis);
    if (!(condition->direction * size > condition->direction * condition->amount))
        return WS_NO;
    if (change->significant == WS_YES)
        return WS_YES;
    const char *doubt = "but nothing shows whether that is noise; measure with -r 5";
    if (change->significant == WS_NO)
        doubt = columns[column].basis == WS_BASIS_SIMULATION
                    ? "which is past the limit but within the simulator's margin; measure with -r "
                      "10 instead, or raise the limit"
                    : "which is past the limit but within the noise; measure with more runs";
    *explanation = ws_format(gate->arena, "%s, %s", *explanation, doubt);
    return WS_UNKNOWN;
}

static enum ws_tristate holds_in_column(const struct gate *gate, const struct ws_compared *row,
                                        size_t column, const char **explanation)
{
    const struct ws_comparison *comparison = gate->comparison;
    struct ws_gated_change gated = {.change = row->changes[column]};
    const enum ws_tristate answer = judge(gate, row, column, &gated, explanation);
    if (gated.change.obstacle || !ws_change_with_kernel(comparison, row, column, &gated))
        return answer;
    /* An uncertain estimate of the kernel's time can only withhold a pass. */
    if (answer != WS_NO && gated.change.significant != WS_YES)
        return answer;
    return judge(gate, row, column, &gated, explanation);
}

/* With no counters, cycles are absent or are run-ahead's, which leave out the kernel. */
static bool takes_cpu_time(const struct gate *gate, const struct ws_compared *cycles, size_t column)
{
    const struct ws_comparison *comparison = gate->comparison;
    return ws_strcaseeq(gate->condition->name, "cycles") &&
           !comparison->columns.at[column].result->measurement->run.simulation &&
           !ws_has_counted_cycles(comparison, cycles, column);
}

static enum ws_tristate holds_by_cpu_time(const struct gate *gate, size_t column,
                                          const char **explanation)
{
    const struct ws_compared *row = ws_find_compared(gate->comparison, WS_ROW_TOTAL, "cpu_time");
    if (!row || gate->condition->scale != WS_IN_PERCENT) {
        *explanation = row ? "no cycles were counted; give the limit in percent, to judge CPU time"
                           : explain_absence(gate, "cycles");
        return WS_UNKNOWN;
    }
    const struct ws_gated_change gated = ws_cycles_from_cpu_time(gate->comparison, row, column);
    return judge(gate, row, column, &gated, explanation);
}

/* On a hybrid CPU, a core type that one of the runs never used is skipped. */
static bool is_unused_core_type(const struct ws_comparison *comparison,
                                const struct ws_compared *row, size_t column)
{
    const struct ws_measurement *measurement = comparison->columns.at[column].result->measurement;
    for (size_t i = 0; isnan(row->changes[column].difference) && i < comparison->columns.count;
         i++) {
        if (comparison->columns.at[i].result->measurement == measurement &&
            !isnan(row->changes[i].difference))
            return true;
    }
    return false;
}

static void evaluate_condition(const struct gate *gate, const struct ws_core *vocabulary)
{
    struct ws_condition *condition = gate->condition;
    const struct ws_definition *known = ws_core_definition(vocabulary, condition->name);
    const struct ws_compared *row = row_named(gate, condition->name);
    if (!row && known)
        row = row_named(gate, known->name);
    if (!row && !ws_strcaseeq(condition->name, "cycles")) {
        condition->explanation = explain_absence(gate, known ? known->name : condition->name);
        return;
    }
    ws_strings explanations[3] = {0};
    for (size_t i = 0; i < gate->comparison->columns.count; i++) {
        const char *explanation = NULL;
        if (gate->comparison->columns.at[i].base < 0 ||
            gate->comparison->columns.at[i].negligible ||
            (row && is_unused_core_type(gate->comparison, row, i)))
            continue;
        const enum ws_tristate answer = !row || takes_cpu_time(gate, row, i)
                                            ? holds_by_cpu_time(gate, i, &explanation)
                                            : holds_in_column(gate, row, i, &explanation);
        ws_strings_add(gate->arena, &explanations[answer], explanation);
    }
    if (explanations[WS_YES].count)
        condition->holds = WS_YES;
    else
        condition->holds = explanations[WS_UNKNOWN].count ? WS_UNKNOWN : WS_NO;
    condition->explanation =
        ws_strings_join(gate->arena, &explanations[condition->holds], "; ", "; ");
}

/* A run that stopped early looks cheap, whatever it would have cost. */
static const char *describe_failures(struct ws_arena *arena, const struct ws_comparison *comparison)
{
    ws_strings failures = {0};
    WS_EACH (column, comparison->columns) {
        const char *phrase = ws_exit_phrase(arena, column->result->measurement->run.exit);
        if (phrase)
            ws_strings_addf(arena, &failures, "%s is a run that %s", column->letter, phrase);
    }
    return failures.count ? ws_strings_join(arena, &failures, "; ", "; ") : NULL;
}

void ws_evaluate_conditions(struct ws_arena *arena, const struct ws_core *vocabulary,
                            struct ws_comparison *comparison)
{
    const char *failures = describe_failures(arena, comparison);
    WS_EACH (condition, comparison->conditions) {
        const struct gate gate = {.arena = arena, .comparison = comparison, .condition = condition};
        if (failures)
            condition->explanation = failures;
        else
            evaluate_condition(&gate, vocabulary);
    }
}
