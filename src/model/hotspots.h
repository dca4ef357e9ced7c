/* The part of a result that comes from samples: where the events happened. */
#pragma once

#include "catalog/core.h"
#include "model/branches.h"
#include "model/loads.h"
#include "model/profile.h"

/* A table has a cell for every row and event, so thousands of tracepoints would exhaust memory. */
enum {
    WS_MAX_COLUMNS = 256
};

enum ws_sort_key {
    WS_KEY_COMMAND,
    WS_KEY_PID,
    WS_KEY_TID,
    WS_KEY_CPU,
    WS_KEY_MODULE,
    WS_KEY_FUNCTION,
    WS_KEY_LINE,
    WS_SORT_KEYS
};
/* These are the names in --sort and in JSON. */
extern const char *const ws_sort_key_names[WS_SORT_KEYS];
/* Accepts any of perf's names for a key. Returns -1 for an unknown name. */
int ws_sort_key_named(const char *name);

/* The slow arithmetic that has advice of its own. */
enum ws_arithmetic {
    WS_ARITHMETIC_OTHER,
    WS_ARITHMETIC_DIVISION,
    WS_ARITHMETIC_SQUARE_ROOT,
};
extern const char *const ws_arithmetic_names[3];

struct ws_hot_insn {
    struct ws_code_site site;
    /* Its share of its function's cost. */
    double percent;
    enum ws_attribution attribution;
    enum ws_arithmetic arithmetic;
};

struct ws_hist_row {
    /* NULL for the keys that it does not have. */
    const char *cells[WS_SORT_KEYS];
    bool inlined;
    /* In a hierarchy or a call tree, each row is followed by those below it. */
    int depth;
    /* Each has a cost for each column. `total` includes the callees, and may be NULL. */
    struct ws_cost *self;
    struct ws_cost *total;
    /* Any one of the profile's locations that the row covers. */
    uint32_t location;
    /* A function's own tree, IPC and verdict; NULL if the events give none. */
    struct ws_topdown *topdown;
    /* Its hottest instructions, where they were looked for. */
    WS_VEC(struct ws_hot_insn) hot_insns;
    /* Its own cycles, scaled for multiplexing; NAN if no event counts them. */
    double cycles;
};
typedef WS_VEC(struct ws_hist_row) ws_hist_rows;

/* Whether a row's function name only stands in for a symbol. Saved rows keep no flag for that. */
bool ws_is_unnamed_code(const char *function);

static const struct ws_field ws_hist_row_fields[] = {
    WS_FIELD(struct ws_hist_row, cycles, .key = "cycles"),
    {0},
};

/* A call stack by its functions' names, from the outermost in. */
struct ws_named_stack {
    /* NULL if commands were not kept apart. */
    const char *command;
    /* Positions in `frame_names`. */
    struct ws_numbers frames;
    /* Its cost in the first column. */
    struct ws_cost cost;
};

/* Tells apart the frames that have one name. */
struct ws_frame_origin {
    const char *module;
    bool inlined;
};

/* A location with its symbols, for exports that list every address. */
struct ws_resolved_location {
    uint64_t address;
    /* The innermost first. Each has a function, and there is at least one. */
    ws_source_lines lines;
};

struct ws_hotspots {
    ws_sampled_events events;
    /* The positions of the events that have a cost. */
    ws_ints columns;
    struct ws_sample_totals totals;
    bool filtered;
    /* There are call stacks that were not asked for. */
    bool unused_stacks;
    /* The tree of all samples together, or NULL. */
    struct ws_topdown *whole;
    /* The core whose formulas gave that tree. A saved result does not keep it. */
    struct ws_core_type whole_type;

    /* The table that was asked for, costliest first; no keys if it was not. */
    ws_ints keys;
    bool hierarchy;
    ws_hist_rows rows;
    ws_hist_rows functions;
    /* How many rows, or else functions, --top left out. */
    size_t hidden;
    /* Rows with a lower share of every event were left out. */
    double min_percent;
    /* The paths of calls that hold most of the first column. */
    ws_hist_rows call_tree;
    /* The function that was asked about, and below it its callers. Costs are that function's. */
    ws_hist_rows callers;
    WS_VEC(struct ws_named_stack) stacks;
    ws_strings frame_names;
    /* One for each name, unless the stacks were read from a saved result. */
    WS_VEC(struct ws_frame_origin) frame_origins;

    /* Each is NULL if there is no such table. */
    struct ws_branch_report *branches;
    struct ws_load_report *loads;

    /* For pprof: the profile, each of its locations resolved, and each event's column or -1. */
    const struct ws_profile *profile;
    struct ws_resolved_location *locations;
    const int *column_of;
};

static inline const struct ws_sampled_event *ws_column_event(const struct ws_hotspots *hotspots,
                                                             size_t column)
{
    return &hotspots->events.at[hotspots->columns.at[column]];
}

/* The table to show: the one that was asked for, or else that of functions. */
ws_hist_rows ws_table_rows(const struct ws_hotspots *hotspots);
ws_ints ws_table_keys(const struct ws_hotspots *hotspots);

/* Fails if the profile does not keep tasks apart by that key. `name` is its file's name. */
struct ws_error *ws_check_task_key(const struct ws_profile *profile, enum ws_sort_key key,
                                   const char *name);
/* The error for a file without a profile. `saved` may be NULL. `action` is such as "sorted". */
struct ws_error *ws_error_no_profile(const char *name, const struct ws_hotspots *saved,
                                     const char *action);

/* A share of an event in percent, with its 95% interval. */
struct ws_share {
    double percent;
    double low;
    double high;
};
struct ws_share ws_share_of(const struct ws_sampled_event *event, struct ws_cost cost);
/* How far its addresses can be trusted: "exact", "partly exact", "imprecise" or "simulated". */
const char *ws_event_precision(const struct ws_sampled_event *event);
bool ws_counts_cycles(const struct ws_sampled_event *event);

/*
 * Keeps the first rows under each parent; if `lenient`, also any that are costly in a later column.
 */
void ws_keep_top(struct ws_hotspots *hotspots, size_t limit, bool lenient);
/* Keeps the rows that have this share of any event, with their calls if those are counted. */
void ws_keep_above(struct ws_hotspots *hotspots, double percent);
