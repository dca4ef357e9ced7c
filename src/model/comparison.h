/* Results side by side, and how each differs from the first; docs/compare.md has the rules. */
#pragma once

#include "model/formula_trace.h"
#include "model/result.h"

/* Where the estimate of a result's run-to-run variance comes from. */
enum ws_noise_basis {
    WS_BASIS_ONE_RUN,
    WS_BASIS_REPEATS,
    WS_BASIS_SIMULATION,
};
extern const char *const ws_noise_basis_names[3];

/* One input on one core type. */
struct ws_comparison_column {
    const struct ws_result *result;
    /* "A", "B" and so on. */
    const char *letter;
    /* The index of the column that it is compared with, or -1 if there is none. */
    int base;
    /* Its core type had almost none of the time in any input, so it has no values. */
    bool negligible;
    enum ws_noise_basis basis;
    struct ws_formula_trace formula_trace;
    /* The node whose cost changed most, or NULL. */
    const char *most_changed;
};

enum ws_row_kind {
    /* time, cpu_time, cycles, instructions and ipc. */
    WS_ROW_TOTAL,
    /* A node has both of these: its share, and that share of the cycles. */
    WS_ROW_SHARE,
    WS_ROW_COST,
    WS_ROW_METRIC,
    WS_ROW_EVENT,
    WS_ROW_FUNCTION,
};
extern const char *const ws_row_kind_names[6];

struct ws_estimate {
    /* NAN if the column lacks it. */
    double value;
    /* The standard error and its degrees of freedom are NAN if the variance is unknown. */
    double error;
    double degrees_of_freedom;
    struct ws_unit unit;
    bool approximate;
    bool simulated;
};

/* The change from the base to a column, with 95% confidence intervals. Unknown values are NAN. */
struct ws_change {
    double difference;
    double low;
    double high;
    double percent;
    double percent_low;
    double percent_high;
    enum ws_tristate significant;
    /* Why the two do not compare directly, as a phrase; NULL if they do. */
    const char *obstacle;
    /* An event or a miss ratio changed enough to be shown without being asked for. */
    bool notable;
};

struct ws_compared {
    enum ws_row_kind kind;
    const char *name;
    const char *label;
    /* Nodes only. */
    int level;
    const char *parent;
    /* Metrics and events: the user named it. */
    bool asked;
    /* Functions only: by column, whether it moved there. */
    bool *moved;
    /* One of each for each column. */
    struct ws_estimate *estimates;
    struct ws_change *changes;
};

/* A --fail-if, such as "cycles>+3%". */
struct ws_condition {
    const char *text;
    const char *name;
    /* It fails on a rise if this is positive, and on a fall if it is negative. */
    int direction;
    double amount;
    enum {
        WS_IN_PERCENT,
        WS_IN_POINTS,
        WS_IN_ITS_UNIT
    } scale;

    /* Whether it holds for some column, which is unknown if it could not be evaluated, and why. */
    enum ws_tristate holds;
    const char *explanation;
};
typedef WS_VEC(struct ws_condition) ws_conditions;

struct ws_comparison {
    /* There is a column for each, in this order. */
    ws_results results;
    WS_VEC(struct ws_comparison_column) columns;
    /* Sorted by kind. Each node is followed by its subtree. Only changed functions have rows. */
    WS_VEC(struct ws_compared) rows;
    /* The cores or the sources differ, so it is no plain before and after. */
    bool across;
    /* The answer and its qualifications, as sentences. */
    ws_strings summary;
    ws_strings notes;
    ws_conditions conditions;
};

/* Returns NULL if there is none. Only a function's name is matched with its case. */
struct ws_compared *ws_find_compared(const struct ws_comparison *comparison, enum ws_row_kind kind,
                                     const char *name);
/* The new row's values start unknown. Returns NULL when memory is out. */
struct ws_compared *ws_insert_row(struct ws_arena *arena, struct ws_comparison *comparison,
                                  size_t position, struct ws_compared row);
/* Whether the row belongs to that column's changes. `base` may be -1. */
bool ws_is_in_pair(const struct ws_compared *row, int base, size_t column);
/* Whether it is a fraction of accesses, which is shown as a percentage. */
bool ws_is_miss_ratio(const struct ws_compared *row);
/* Whether the value needs a mark of its own, since other values of its column were measured. */
bool ws_is_simulated_beside_measured(const struct ws_comparison *comparison,
                                     const struct ws_compared *row, size_t column);
/* Returns the notes, and then each warning after the letters of the columns that have it. */
ws_strings ws_comparison_warnings(struct ws_arena *arena, const struct ws_comparison *comparison);
