#include "analysis/topdown/worked_formula.h"

#include "base/text.h"

enum {
    /* A longer part gets a line of its own, since a vendor's formula can run to pages. */
    MAX_PART_LENGTH = 300,
    /* Nobody would read a longer formula, and writing it takes quadratic time. */
    MAX_STEPS = 10000,
};

/* How tightly an operator binds, as in the formulas of core files. */
enum precedence {
    CHOICE,
    OR,
    XOR,
    AND,
    COMPARISON,
    SUM,
    PRODUCT,
    ATOM,
};

static const struct {
    const char *text;
    enum precedence precedence;
} OPERATORS[] = {
    [WS_OP_ADD] = {"+", SUM},
    [WS_OP_SUBTRACT] = {"-", SUM},
    [WS_OP_MULTIPLY] = {"*", PRODUCT},
    [WS_OP_DIVIDE] = {"/", PRODUCT},
    [WS_OP_RATIO] = {"ratio", ATOM},
    [WS_OP_MIN] = {"min", ATOM},
    [WS_OP_MAX] = {"max", ATOM},
    [WS_OP_LESS] = {"<", COMPARISON},
    [WS_OP_AT_MOST] = {"<=", COMPARISON},
    [WS_OP_GREATER] = {">", COMPARISON},
    [WS_OP_AT_LEAST] = {">=", COMPARISON},
    [WS_OP_EQUAL] = {"==", COMPARISON},
    [WS_OP_UNEQUAL] = {"!=", COMPARISON},
    [WS_OP_AND] = {"and", AND},
    [WS_OP_OR] = {"or", OR},
    [WS_OP_XOR] = {"^", XOR},
    [WS_OP_IF] = {"if", CHOICE},
};

struct written_part {
    const char *text;
    enum precedence precedence;
};

/* A line of the formula, or with no `text` a count. */
struct definition {
    const char *name;
    const char *unique_name;
    const char *text;
    double count;
};

struct worker {
    struct ws_arena *arena;
    WS_VEC(struct definition) definitions;
};

/* One name can have several values, from several groups. Each later one gets a number. */
static struct written_part define(struct worker *worker, struct definition new)
{
    int copies = 0;
    WS_EACH (old, worker->definitions) {
        if (!ws_streq(old->name, new.name))
            continue;
        if (new.text ? ws_streq(old->text, new.text) : !old->text && old->count == new.count)
            return (struct written_part){old->unique_name, ATOM};
        copies++;
    }
    new.unique_name = copies ? ws_format(worker->arena, "%s#%d", new.name, copies + 1) : new.name;
    WS_PUSH(worker->arena, worker->definitions, new);
    return (struct written_part){new.unique_name, ATOM};
}

static const char *operand(struct ws_arena *arena, struct written_part part,
                           unsigned least_precedence)
{
    return part.precedence < least_precedence ? ws_format(arena, "(%s)", part.text) : part.text;
}

static struct written_part apply(struct ws_arena *arena, enum ws_operator op,
                                 const struct written_part *operands)
{
    const char *sign = OPERATORS[op].text;
    const enum precedence own = OPERATORS[op].precedence;
    if (own == ATOM)
        return (struct written_part){
            ws_format(arena, "%s(%s, %s)", sign, operands[0].text, operands[1].text), own};
    if (own == CHOICE)
        return (struct written_part){ws_format(arena, "%s if %s else %s",
                                               operand(arena, operands[1], OR),
                                               operand(arena, operands[0], OR), operands[2].text),
                                     own};
    /* Languages differ on chains of comparisons, so those get parentheses on both sides. */
    return (struct written_part){ws_format(arena, "%s %s %s",
                                           operand(arena, operands[0], own + (own == COMPARISON)),
                                           sign, operand(arena, operands[1], own + 1)),
                                 own};
}

static struct written_part part_of(struct worker *worker, const struct ws_binding *binding,
                                   const struct ws_step *step, const struct written_part *operands)
{
    if (step->op == WS_OP_NUMBER)
        return (struct written_part){ws_format(worker->arena, "%.10g", step->number), ATOM};
    if (step->op != WS_OP_EVENT)
        return apply(worker->arena, step->op, operands);
    const struct ws_bound_count *input = &binding->inputs.at[step->input];
    return define(worker,
                  (struct definition){.name = input->merged->events.at[input->counter]->name,
                                      .count = input->value});
}

struct ws_worked_formula ws_work_formula(struct ws_arena *arena, const char *name,
                                         const struct ws_binding *binding)
{
    struct ws_worked_formula formula = {.value = ws_binding_value(binding)};
    struct worker worker = {.arena = arena};
    struct written_part *stack =
        binding->steps.count <= MAX_STEPS
            ? WS_NEW(arena, struct written_part, binding->steps.count + WS_MAX_OPERANDS)
            : NULL;
    if (!stack)
        return formula;
    struct written_part *top = stack;
    WS_EACH (step, binding->steps) {
        top -= step->operand_count;
        *top = part_of(&worker, binding, step, top);
        if (step->name || strlen(top->text) > MAX_PART_LENGTH)
            *top = define(&worker, (struct definition){.name = step->name ? step->name : "part",
                                                       .text = top->text});
        top++;
    }
    ws_strings_addf(arena, &formula.lines, "%s = %s", name, stack->text);
    for (size_t i = worker.definitions.count; i-- > 0;) {
        const struct definition *line = &worker.definitions.at[i];
        if (line->text)
            ws_strings_addf(arena, &formula.lines, "%s = %s", line->unique_name, line->text);
    }
    WS_EACH (each, worker.definitions) {
        if (!each->text)
            WS_PUSH(arena, formula.counts,
                    (struct ws_used_count){.name = each->unique_name, .count = each->count});
    }
    return formula;
}
