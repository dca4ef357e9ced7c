/* Results: what analysis yields and every renderer reads. */
#pragma once

#include "base/unit.h"
#include "model/annotation.h"
#include "model/blame.h"
#include "model/estimates.h"
#include "model/findings.h"
#include "model/formula_trace.h"
#include "model/hotspots.h"
#include "model/loops.h"
#include "model/measurement.h"
#include "model/places.h"
#include "model/region.h"
#include "model/simulation.h"

/* Why a value is unavailable, where analysis depends on it. Saved results do not keep this. */
enum ws_unavailable_cause {
    WS_UNAVAILABLE_UNSPECIFIED,
    /* Its events were not counted. The reason is a phrase that can follow the value's label. */
    WS_UNAVAILABLE_MISSING_EVENTS,
    WS_UNAVAILABLE_ZERO_DIVISOR,
};

/* A node of the tree, in percent, or a metric, in its unit. */
struct ws_metric_value {
    const char *name;
    const char *label;
    /* For a node, what it is a percentage of; none then means slots. See ws_node_whole(). */
    struct ws_unit unit;
    /* Nodes only. Level 1 has no parent. */
    int level;
    const char *parent;

    /* NAN if unavailable; `reason` then says why. */
    double value;
    const char *reason;
    enum ws_unavailable_cause cause;
    /* The 95% interval; NAN where there is none. */
    double low;
    double high;
    /* Why the value is approximate; empty if it is measured. */
    ws_strings caveats;
    bool simulated;
    /* The true value is at least this. */
    bool lower_bound;
    /* It was withdrawn because the counts cannot be right. */
    bool impossible;
    /* The core has no events for it, so it is missing on every machine. */
    bool beyond_core;
    /* The tool that measured it left it out for being small, so it cannot be the verdict. */
    bool below_threshold;
    /* Metrics only: the group, or "" for -M, under which the user asked for it; or NULL. */
    const char *section;
};
typedef WS_VEC(struct ws_metric_value) ws_metric_values;

enum ws_quality {
    WS_QUALITY_MEASURED,
    WS_QUALITY_APPROXIMATE,
    WS_QUALITY_SIMULATED,
    WS_QUALITY_UNAVAILABLE,
};
extern const char *const ws_quality_names[4];

/* An event's count, scaled, for showing. */
struct ws_total {
    const char *name;
    struct ws_unit unit;
    enum ws_event_state state;
    double value;
    /* The share of the time that it was counting. */
    double running;
    /* It belongs to no core type, so every result of the input has it. */
    bool shared;
    bool simulated;
};

struct ws_verdict {
    /* Node names from level 1 down; empty if there is no verdict, and `reason` says why. */
    ws_strings path;
    const char *reason;
    /* The nodes that cannot be told from the path's last step. */
    ws_strings rivals;
    const char *meaning;
    const char *advice;
    /* The model that gave it disagrees with the clock. */
    bool doubtful;
    /* A caution contradicts any advice that would follow from it. */
    bool withholds_advice;
    /* The options that would say more, such as "-m memory". */
    ws_strings next;
};

/* The part of the memory hierarchy that causes most of the stalls. */
enum ws_stall_level {
    WS_STALL_LEVEL_UNKNOWN,
    WS_STALL_LEVEL_L1,
    WS_STALL_LEVEL_L2,
    WS_STALL_LEVEL_L3,
    WS_STALL_LEVEL_DRAM,
    WS_STALL_LEVEL_BEYOND_L2,
    WS_STALL_LEVEL_TLB,
    WS_STALL_LEVEL_STORES,
    WS_STALL_LEVELS
};

enum ws_memory_limit {
    WS_MEMORY_LIMIT_UNKNOWN,
    WS_MEMORY_LIMIT_LATENCY,
    WS_MEMORY_LIMIT_BANDWIDTH,
    WS_MEMORY_LIMITS
};

/* The name of an unknown level or limit is NULL. */
extern const char *const ws_stall_level_names[WS_STALL_LEVELS];
extern const char *const ws_memory_limit_names[WS_MEMORY_LIMITS];

/* A sentence on the level that most waits are for; NULL if that is unknown. */
const char *ws_stall_level_sentence(enum ws_stall_level level, enum ws_memory_limit limit);

/* The answer to "is it memory-bound?". Its numbers are among the tree's metrics. */
struct ws_memory_answer {
    /* NULL if it was not asked. */
    const char *summary;
    enum ws_tristate bound;
    enum ws_stall_level level;
    enum ws_memory_limit limit;
    const char *advice;
    ws_strings cannot_tell;
    const char *caution;
};

/* The analysis of one window of the counts. */
struct ws_topdown {
    struct ws_window window;
    /* The scope's name, if the window is one scope. */
    const char *scope;
    /* When the window ends, in seconds. */
    double time;
    /* Each node is followed by its subtree. */
    ws_metric_values nodes;
    ws_metric_values metrics;
    WS_VEC(struct ws_total) totals;
    /* Measured time that a model's causes do not account for. With level 1, it makes 100. */
    double unexplained_percent;
    struct ws_verdict verdict;
    struct ws_memory_answer memory;
    /* The counts contradict each other, so the reader should see them. */
    bool impossible;
    /* A caution that the program was mostly off the CPU, shown before the tree; or NULL. */
    const char *off_cpu;
};
typedef WS_VEC(struct ws_topdown) ws_topdown_list;

/* A run can have a million intervals, so each one's result is computed when it is needed. */
struct ws_intervals {
    size_t count;
    /* The result lives in the arena, which fails when memory is out. */
    struct ws_topdown (*evaluate)(void *source, struct ws_arena *arena, size_t index);
    /* Optional. Makes a source that another thread can use; NULL when memory is out. */
    void *(*copy)(const void *source, struct ws_arena *arena);
    void *source;
};

static inline struct ws_topdown ws_interval_at(struct ws_arena *arena,
                                               const struct ws_intervals *intervals, size_t index)
{
    return intervals->evaluate(intervals->source, arena, index);
}

/* A node, a metric or an event's rate through time. */
struct ws_timeline_series {
    const char *name;
    const char *unit;
    /* A node's level, and otherwise 0. */
    int level;
    bool approximate;
    /* There is one for each point, which is NAN if unknown. */
    double *values;
};

struct ws_time_series {
    /* The intervals, which are joined if there are many. */
    ws_topdown_list points;
    size_t intervals_per_point;
    WS_VEC(struct ws_timeline_series) series;
    /* The spans between the changes of behaviour; none if nothing changed. */
    ws_topdown_list phases;
};

/* A region in one thread, or in all. */
struct ws_region_part {
    struct ws_region_time time;
    /* How long it ran on this core type, in the unit of the readings. */
    double enabled;
    /* The share of that time in which the least scheduled group counted; NAN without groups. */
    double counted_percent;
    /* Why all of its values are approximate. */
    ws_strings caveats;
    struct ws_topdown topdown;
};

struct ws_region_result {
    const struct ws_region *region;
    struct ws_region_part whole;
    WS_VEC(struct ws_region_part) threads;
};

/* One input on one core type. */
struct ws_result {
    /* This has the query's overrides applied. The results of one input share it. */
    const struct ws_measurement *measurement;
    int type;
    /* Catalog names, NULL if unknown. They differ on a CPU with several core types. */
    const char *cpu;
    const char *core;
    const char *title;
    /* The CPUs that the events fit, where the CPU was not given. */
    ws_strings candidates;
    /* The vendors' and users' files that the formulas came from. */
    ws_strings catalogs;

    struct ws_topdown whole;
    /* NULL unless the counts were imported, and give no verdict from slots. */
    struct ws_plain_answer *plain_answer;
    struct ws_intervals intervals;
    ws_topdown_list scopes;
    /* A result that was read from a file has these in the place of those two; or NULL. */
    struct ws_saved_parts *saved_parts;
    /* One for each region of the counts. */
    WS_VEC(struct ws_region_result) regions;
    /* NULL without samples. */
    struct ws_hotspots *hotspots;
    /* Both are empty unless the query asked for lines. The costliest comes first. */
    ws_line_costs lines;
    ws_findings findings;
    ws_places places;
    /* Empty unless the query asked for lines, and the run took windows. */
    ws_hot_loops loops;
    /* Windows were searched for loops, so an empty list means that none was hot. */
    bool sought_loops;
    /* Each row's `function` is a program's name. It is empty unless several took time. */
    ws_line_costs programs;
    /* Most of the time went to something that the tree does not show, so its verdict is no answer.
     */
    bool tree_is_secondary;
    /* Only `run` asks for it. */
    struct ws_blame *blame;
    /* NULL unless the query asked for them, and there is a profile. */
    const struct ws_excerpts *excerpts;
    /* The places or the excerpts quote a file that not every user may read. */
    bool quotes_private_source;
    /* These two are empty unless the query was for a page. */
    struct ws_formula_trace formula_trace;
    struct ws_time_series timeline;
    /* The profile as a saved result keeps it; only an input's first result has it. */
    const struct ws_profile *portable_profile;
    /* Warnings that are shown before the result, since they may invalidate it. */
    ws_strings cautions;
    ws_strings warnings;
};
typedef WS_VEC(struct ws_result) ws_results;

/* Adds all that must be said beside the result, its input's warnings too, unless already there. */
void ws_result_add_warnings(struct ws_arena *arena, const struct ws_result *result,
                            ws_strings *warnings);
/* Adds a note for each reason why some regions are approximate, or lack a verdict. */
void ws_add_region_notes(struct ws_arena *arena, const struct ws_result *result, ws_strings *notes);
/* The line that says why there are no hardware counts, or NULL. */
const char *ws_no_counters_line(struct ws_arena *arena, const struct ws_measurement *measurement);

/* NULL where the source names none. */
const char *ws_pmu_of(const struct ws_result *result);
/* Such as "the E-cores", or else the PMU's name. */
const char *ws_core_type_name(const struct ws_result *result);
/* Its share of the CPU time on a hybrid CPU; NAN if that is unknown, or the CPU is not hybrid. */
double ws_core_type_percent(const struct ws_result *result);
/* It had too little of the time for a verdict or any advice. The verdict's reason says so. */
bool ws_is_minor_core_type(const struct ws_result *result);

/* NULL unless it is a sum over ranks. */
const struct ws_rank_summary *ws_rank_summary_of(const struct ws_result *result);

struct ws_metric_value *ws_metric_values_find(const ws_metric_values *metrics, const char *name);
enum ws_quality ws_metric_quality(const struct ws_metric_value *metric);
/* What a node is a percentage of. */
struct ws_unit ws_node_whole(const struct ws_metric_value *node);
bool ws_metric_available(const struct ws_metric_value *metric);
size_t ws_topdown_known_nodes(const struct ws_topdown *topdown);
/* NAN if it is absent or unavailable. */
double ws_topdown_metric(const struct ws_topdown *topdown, const char *name);
/* The last step of the verdict's path, or NULL. */
const struct ws_metric_value *ws_verdict_node(const struct ws_topdown *topdown);
/* False unless both have a confidence interval. */
bool ws_intervals_overlap(const struct ws_metric_value *one, const struct ws_metric_value *other);

/* Why one of a verdict's rivals cannot be ruled out. Only the first is called a tie. */
enum ws_rivalry {
    WS_RIVALRY_TIE,
    /* One of the two is retiring, and the other's confidence interval spans its threshold. */
    WS_RIVALRY_THRESHOLD,
    /* The confidence intervals are apart, but by less than a model's own error. */
    WS_RIVALRY_MODEL,
    WS_RIVALRY_NO_INTERVAL,
    WS_RIVALRIES
};
enum ws_rivalry ws_rivalry_of(const struct ws_topdown *topdown, const char *rival);
/* Whether some rival is tied with the verdict. */
bool ws_verdict_is_tied(const struct ws_topdown *topdown);
/* What follows the verdict's label in a table: " (doubtful)", " (tie)", " (close)" or "". */
const char *ws_verdict_suffix(const struct ws_topdown *topdown);
void ws_metric_withdraw(struct ws_metric_value *metric, const char *reason);
/* Withdraws it as impossible. */
void ws_metric_reject(struct ws_metric_value *metric, const char *reason);
