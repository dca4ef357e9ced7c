#include "catalog/expand.h"

#include "base/text.h"
#include "catalog/spelling.h"

#include <math.h>
#include <string.h>

static const double *find_fact(const struct ws_facts *facts, const char *name)
{
    const struct {
        const char *name;
        const double *value;
    } named[] = {
        {"smt_on", &facts->smt_on},     {"whole_cores", &facts->whole_cores},
        {"revision", &facts->revision}, {"reported_slots", &facts->reported_slots},
        {"seconds", &facts->seconds},   {"tsc_hz", &facts->tsc_hz},
    };
    for (size_t i = 0; i < WS_LENGTH(named); i++) {
        if (ws_strcaseeq(name, named[i].name))
            return named[i].value;
    }
    return NULL;
}

bool ws_is_fact(const char *name)
{
    return find_fact(&(struct ws_facts){0}, name) != NULL;
}

/* The state of expanding one of a definition's formulas. */
struct attempt {
    struct ws_expander *expander;
    struct ws_expansion result;
    /* Conditions may compare a fact that is unknown; formulas cannot use one. */
    bool in_condition;
};

static const struct ws_expression *add_missing(struct attempt *attempt, const char *name,
                                               enum ws_event_state state)
{
    WS_EACH (known, attempt->result.missing) {
        if (ws_strcaseeq(known->name, name))
            return NULL;
    }
    WS_PUSH(attempt->expander->arena, attempt->result.missing,
            (struct ws_missing){.name = name, .state = state});
    return NULL;
}

static const struct ws_expression *create(struct attempt *attempt, struct ws_expression pattern)
{
    const struct ws_expression *made = ws_expression_create(attempt->expander->arena, pattern);
    return made ? made : add_missing(attempt, "a shorter formula", WS_EVENT_UNDEFINED);
}

static const struct ws_expression *number(struct attempt *attempt, double value)
{
    return create(attempt, (struct ws_expression){.op = WS_OP_NUMBER, .number = value});
}

static const struct ws_expression *expand_reference(struct attempt *attempt,
                                                    const struct ws_definition *definition)
{
    const struct ws_expansion *inner = ws_expand(attempt->expander, definition);
    if (!inner->expression) {
        WS_EACH (missing, inner->missing)
            add_missing(attempt, missing->name, missing->state);
        if (!inner->missing.count)
            add_missing(attempt, definition->name, WS_EVENT_UNDEFINED);
        return NULL;
    }
    WS_EACH (caveat, inner->caveats)
        ws_strings_add(attempt->expander->arena, &attempt->result.caveats, *caveat);
    if (definition->kind == WS_LET) {
        struct ws_expression named = *inner->expression;
        named.name = named.name ? named.name : definition->name;
        return create(attempt, named);
    }
    return create(attempt, (struct ws_expression){.op = WS_OP_METRIC,
                                                  .name = definition->name,
                                                  .operands = {inner->expression}});
}

/*
 * Formulas cannot use an event with :u, :k or percore, since all of their events are counted in the
 * measurement's own mode and scope.
 */
static bool has_own_scope(struct ws_arena *arena, const char *name)
{
    struct ws_spelling spelling = {0};
    if (strpbrk(name, ":/"))
        ws_error_destroy(ws_spelling_parse(arena, name, &spelling));
    return spelling.privilege != WS_PRIVILEGE_ALL || spelling.per_core;
}

static const struct ws_expression *expand_name(struct attempt *attempt, const char *name)
{
    struct ws_expander *expander = attempt->expander;
    const struct ws_definition *definition = ws_core_definition(expander->core, name);
    if (definition && definition->kind != WS_GROUP)
        return expand_reference(attempt, definition);
    const double *fact = find_fact(&expander->facts, name);
    if (fact && isnan(*fact) && !attempt->in_condition)
        return add_missing(attempt, name, WS_EVENT_ABSENT);
    if (fact)
        return number(attempt, *fact);
    const char *asked = ws_skip_prefix_nocase(name, "has_event(");
    const char *text = asked ? ws_copy_span(expander->arena, asked, strcspn(asked, ")")) : name;
    const struct ws_event *event = has_own_scope(expander->arena, text)
                                       ? NULL
                                       : ws_event_from_text(expander->arena, expander->core, text);
    enum ws_event_state state = event ? WS_EVENT_COUNTED : WS_EVENT_UNDEFINED;
    if (event && expander->oracle)
        state = expander->oracle(expander->context, event);
    if (asked)
        return number(attempt, state == WS_EVENT_COUNTED);
    if (state != WS_EVENT_COUNTED)
        return add_missing(attempt, event ? event->name : name, state);
    return create(attempt, (struct ws_expression){.op = WS_OP_EVENT, .event = event});
}

static const struct ws_expression *expand(struct attempt *attempt,
                                          const struct ws_expression *expression)
{
    if (expression->op == WS_OP_NUMBER)
        return expression;
    if (expression->op == WS_OP_NAME)
        return expand_name(attempt, expression->name);
    struct ws_expression copy = {.op = expression->op};
    double constants[WS_MAX_OPERANDS] = {0};
    bool complete = true;
    bool constant = true;
    for (size_t i = 0; i < WS_MAX_OPERANDS && expression->operands[i]; i++) {
        const struct ws_expression *operand = expand(attempt, expression->operands[i]);
        copy.operands[i] = operand;
        complete &= operand != NULL;
        constant &= operand && operand->op == WS_OP_NUMBER;
        constants[i] = operand ? operand->number : 0;
        /* The branch that is not taken needs no events. */
        if (i == 0 && operand && constant && expression->op == WS_OP_IF)
            return expand(attempt, expression->operands[islessgreater(operand->number, 0) ? 1 : 2]);
    }
    if (!complete)
        return NULL;
    return constant ? number(attempt, ws_operator_apply(copy.op, constants))
                    : create(attempt, copy);
}

static bool applies(struct ws_expander *expander, const struct ws_formula *formula)
{
    if (!formula->when)
        return true;
    struct attempt attempt = {.expander = expander, .in_condition = true};
    const struct ws_expression *condition = expand(&attempt, formula->when);
    return condition && condition->op == WS_OP_NUMBER && islessgreater(condition->number, 0);
}

/*
 * How far a formula is from being usable. The nearest is the one reported, so an event that failed
 * to count ranks before one that was not requested, and that before one that the core lacks.
 */
static size_t distance(const struct ws_expansion *expansion)
{
    size_t sum = 0;
    WS_EACH (missing, expansion->missing) {
        if (missing->state == WS_EVENT_UNDEFINED)
            sum += 10000;
        else
            sum += missing->state == WS_EVENT_ABSENT ? 100 : 1;
    }
    return sum;
}

static struct ws_expansion choose(struct ws_expander *expander,
                                  const struct ws_definition *definition)
{
    struct ws_expansion nearest = {0};
    WS_EACH (formula, definition->formulas) {
        if (!applies(expander, formula))
            continue;
        struct attempt attempt = {.expander = expander, .result.formula = formula};
        if (formula->caveat)
            WS_PUSH(expander->arena, attempt.result.caveats, formula->caveat);
        attempt.result.expression = expand(&attempt, formula->expression);
        if (attempt.result.expression)
            return attempt.result;
        if (!nearest.missing.count || distance(&attempt.result) < distance(&nearest))
            nearest.missing = attempt.result.missing;
    }
    return nearest;
}

const struct ws_expansion *ws_expand(struct ws_expander *expander,
                                     const struct ws_definition *definition)
{
    static const struct ws_expansion nothing = {0};
    const struct ws_core *core = expander->core;
    if (!expander->done)
        expander->done = WS_NEW(expander->arena, struct ws_expansion *, core->definitions.count);
    int position = ws_core_position(core, definition->name);
    if (!expander->done || position < 0)
        return &nothing;
    if (!expander->done[position]) {
        struct ws_expansion expansion = choose(expander, definition);
        expander->done[position] = WS_CLONE(expander->arena, expansion);
    }
    return expander->done[position] ? expander->done[position] : &nothing;
}

bool ws_expansion_possible(const struct ws_expansion *expansion)
{
    WS_EACH (missing, expansion->missing) {
        if (missing->state == WS_EVENT_UNDEFINED)
            return false;
    }
    return expansion->expression || expansion->missing.count;
}

const char *ws_expansion_reason(struct ws_arena *arena, const struct ws_expansion *expansion)
{
    static const char *const causes[] = {
        [WS_EVENT_NOT_SCHEDULED] = "never got a counter",
        [WS_EVENT_UNSUPPORTED] = "not supported here",
        [WS_EVENT_DENIED] = "not permitted",
        [WS_EVENT_DEAD] = "dead: it misses what it should count",
        [WS_EVENT_ABSENT] = "not counted",
        [WS_EVENT_UNDEFINED] = "not to be had on this core",
    };
    ws_strings clauses = {0};
    for (size_t state = WS_EVENT_NOT_SCHEDULED; state < WS_LENGTH(causes); state++) {
        ws_strings names = {0};
        WS_EACH (missing, expansion->missing) {
            if (missing->state == state)
                WS_PUSH(arena, names, missing->name);
        }
        if (names.count)
            ws_strings_addf(arena, &clauses, "%s (%s)",
                            ws_strings_join(arena, &names, ", ", " and "), causes[state]);
    }
    if (!expansion->missing.count)
        return "this core has no events for it";
    return ws_format(arena, "needs %s", ws_strings_join(arena, &clauses, ", ", ", and "));
}

void ws_expression_events(struct ws_arena *arena, const struct ws_expression *expression,
                          bool with_metrics, ws_event_set *events)
{
    if (expression->op == WS_OP_EVENT)
        ws_event_set_add(arena, events, expression->event);
    if (expression->op == WS_OP_METRIC && !with_metrics)
        return;
    for (size_t i = 0; i < WS_MAX_OPERANDS && expression->operands[i]; i++)
        ws_expression_events(arena, expression->operands[i], with_metrics, events);
}
