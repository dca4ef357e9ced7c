/* Parses and evaluates formulas. One grammar covers core files and the vendors' dialects. */
#pragma once

#include "base/arena.h"

enum ws_operator {
    WS_OP_NUMBER,
    WS_OP_NAME,
    /* These two appear only in expanded formulas. */
    WS_OP_EVENT,
    /* Another node or metric, whose formula is the operand. */
    WS_OP_METRIC,

    WS_OP_ADD,
    WS_OP_SUBTRACT,
    WS_OP_MULTIPLY,
    WS_OP_DIVIDE,
    /* A division that gives 0 where the divisor is 0. */
    WS_OP_RATIO,
    WS_OP_MIN,
    WS_OP_MAX,
    WS_OP_LESS,
    WS_OP_AT_MOST,
    WS_OP_GREATER,
    WS_OP_AT_LEAST,
    WS_OP_EQUAL,
    WS_OP_UNEQUAL,
    WS_OP_AND,
    WS_OP_OR,
    WS_OP_XOR,
    /* The operands are the condition, the value if it holds, and the value if not. */
    WS_OP_IF,
};

enum {
    WS_MAX_OPERANDS = 3,
    WS_MAX_EXPRESSION_DEPTH = 1000,
    WS_MAX_EXPRESSION_SIZE = 200000
};

struct ws_expression {
    enum ws_operator op;
    /* Bounded, so that walking an expression cannot overflow the stack or take for ever. */
    unsigned depth;
    unsigned size;
    double number;
    /* In an expanded formula, the node, metric or `let` that this part stands for, if any. */
    const char *name;
    const struct ws_event *event;
    const struct ws_expression *operands[WS_MAX_OPERANDS];
};

/* On failure, `offset`, unless it is NULL, is where in the text it went wrong. */
struct ws_error *ws_expression_parse(struct ws_arena *arena, const char *text,
                                     const struct ws_expression **expression, size_t *offset);

/* Copies the pattern into the arena and sets its depth and size. NULL past the limits. */
const struct ws_expression *ws_expression_create(struct ws_arena *arena,
                                                 struct ws_expression pattern);

/* Applies an operator. NAN means unknown: arithmetic propagates it, and comparisons follow C. */
double ws_operator_apply(enum ws_operator op, const double operands[WS_MAX_OPERANDS]);
