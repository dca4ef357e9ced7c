/* The formulas and event counts behind a result's nodes. */
#pragma once

#include "catalog/event.h"

/* A count that a formula reads. A second count of one event is named as in "cycles#2". */
struct ws_used_count {
    const char *name;
    /* It is scaled for multiplexing and averaged over the runs. */
    double count;
};

/* A formula as it was evaluated, so that its lines and its counts give its value. */
struct ws_worked_formula {
    /* Each is "name = formula", and is followed by those that it refers to. */
    ws_strings lines;
    WS_VEC(struct ws_used_count) counts;
    /* A node's is a fraction. */
    double value;
};

struct ws_node_trace {
    const char *name;
    const char *meaning;
    const char *advice;
    /* In percent. */
    double threshold;
    ws_strings events;
    /* It has no lines unless the node's value came from these counts. */
    struct ws_worked_formula formula;
};

struct ws_formula_trace {
    /* Slots per cycle, or NAN if unknown. */
    double width;
    enum ws_vendor vendor;
    /* These are in the order of the result's nodes. */
    WS_VEC(struct ws_node_trace) nodes;
    /* The nodes that only functions have, without their formulas. */
    WS_VEC(struct ws_node_trace) function_nodes;
};
