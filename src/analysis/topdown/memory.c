#include "analysis/topdown/memory.h"

#include "base/text.h"
#include "catalog/memory_traffic.h"
#include "catalog/spelling.h"

#include <math.h>

/* These are in the order of enum ws_stall_level, from WS_STALL_LEVEL_L1. */
static const char *const levels[] = {"memory_l1",    "memory_l2",        "memory_l3",
                                     "memory_dram",  "memory_beyond_l2", "memory_tlb",
                                     "memory_stores"};
static const char *const limits[] = {"memory_latency", "memory_bandwidth"};

/* With fewer L1 misses per thousand instructions, no level is named unless the stalls are large. */
#define MIN_L1_MPKI 1.0

struct analysis {
    struct ws_arena *arena;
    const struct ws_core *core;
    struct ws_topdown *topdown;
    struct ws_memory_answer *answer;
};

static const struct ws_metric_value *find_metric(const struct analysis *analysis, const char *name)
{
    const struct ws_metric_value *metric = ws_metric_values_find(&analysis->topdown->metrics, name);
    return ws_metric_available(metric) ? metric : NULL;
}

static const struct ws_metric_value *largest(const struct analysis *analysis,
                                             const char *const *names, size_t count,
                                             const struct ws_metric_value *except)
{
    const struct ws_metric_value *best = NULL;
    for (size_t i = 0; i < count; i++) {
        const struct ws_metric_value *metric = find_metric(analysis, names[i]);
        if (metric && metric != except && metric->value > 0 &&
            (!best || (ws_unit_equal(metric->unit, best->unit) && metric->value > best->value)))
            best = metric;
    }
    return best;
}

/* "tied with" or "close to"; NULL if the leader is clearly ahead. */
static const char *nearness(const struct ws_metric_value *leader,
                            const struct ws_metric_value *second)
{
    if (!second || fmax(second->high, second->value) < fmin(leader->low, leader->value))
        return NULL;
    return ws_intervals_overlap(leader, second) ? "tied with" : "close to";
}

static double traffic(struct ws_arena *scratch, const struct ws_topdown *topdown, bool writes)
{
    double mebibytes = NAN;
    int best = WS_NOT_TRAFFIC;
    WS_EACH (total, topdown->totals) {
        struct ws_spelling spelling = {0};
        bool is_write = false;
        if (total->state == WS_EVENT_COUNTED && total->unit.kind == WS_UNIT_MEBIBYTES)
            ws_error_destroy(ws_spelling_parse(scratch, total->name, &spelling));
        int kind = ws_traffic_kind(spelling.pmu, spelling.name, &is_write);
        if (kind == WS_NOT_TRAFFIC || kind > best || is_write != writes)
            continue;
        mebibytes = (kind < best ? 0 : mebibytes) + total->value;
        best = kind;
    }
    return mebibytes;
}

static bool add_traffic(struct ws_calculator *calculator, struct ws_topdown *topdown, bool writes)
{
    double seconds = ws_window_seconds(calculator->view->measurement, topdown->window);
    struct ws_metric_value metric = {
        .name = writes ? "dram_write_gb_per_second" : "dram_read_gb_per_second",
        .label = writes ? "DRAM writes" : "DRAM reads",
        .unit = ws_unit_named("GB/s, by the whole machine"),
        .value = traffic(calculator->scratch, topdown, writes) * 1048576 / 1e9 / seconds,
        .low = NAN,
        .high = NAN,
        .section = "memory",
    };
    bool known = seconds > 0 && ws_metric_available(&metric);
    if (known)
        WS_PUSH(calculator->arena, topdown->metrics, metric);
    return known;
}

static void cannot_tell(const struct analysis *analysis, const char *what)
{
    WS_PUSH(analysis->arena, analysis->answer->cannot_tell, what);
}

static void list_unknowns(const struct analysis *analysis)
{
    if (!find_metric(analysis, "memory_stall"))
        cannot_tell(analysis, "how much time is lost to memory");
    ws_strings unseen = {0};
    bool outer = find_metric(analysis, "memory_beyond_l2") != NULL;
    for (size_t i = 0; i < WS_LENGTH(levels); i++) {
        const size_t level = WS_STALL_LEVEL_L1 + i;
        bool covered = level == WS_STALL_LEVEL_BEYOND_L2 ||
                       (outer && (level == WS_STALL_LEVEL_L3 || level == WS_STALL_LEVEL_DRAM));
        if (!covered && !find_metric(analysis, levels[i]))
            WS_PUSH(analysis->arena, unseen, ws_core_definition(analysis->core, levels[i])->label);
    }
    if (unseen.count)
        cannot_tell(analysis, ws_format(analysis->arena, "the part of %s",
                                        ws_strings_join(analysis->arena, &unseen, ", ", " or ")));
    if (outer)
        cannot_tell(analysis, "L3 from DRAM");
    if (!find_metric(analysis, limits[0]) || !find_metric(analysis, limits[1]))
        cannot_tell(analysis, "latency from bandwidth");
}

/* A stall share that is a lower bound cannot rule out memory, unless backend bound is low too. */
static const char *describe_share(const struct analysis *analysis,
                                  const struct ws_metric_value *stall)
{
    double threshold = ws_core_definition(analysis->core, "memory_bound")->threshold;
    const struct ws_metric_value *backend =
        ws_metric_values_find(&analysis->topdown->nodes, "backend_bound");
    if (!stall && ws_metric_available(backend) &&
        fmax(backend->high, backend->value) <= threshold) {
        analysis->answer->bound = WS_NO;
        return ws_format(analysis->arena, "No: the whole back end stalls for only %.0f%% of %s.",
                         backend->value, ws_node_whole(backend).name);
    }
    if (!stall)
        return find_metric(analysis, "l1d_cache_mpki")
                   ? "The time lost to memory cannot be told here; go by the misses."
                   : "These counts cannot tell.";
    bool may_be_higher =
        stall->lower_bound && (!ws_metric_available(backend) || backend->value > threshold);
    const char *word = "Perhaps";
    if (fmin(stall->low, stall->value) > threshold) {
        analysis->answer->bound = WS_YES;
        word = "Yes";
    } else if (fmax(stall->high, stall->value) <= threshold && !may_be_higher) {
        analysis->answer->bound = WS_NO;
        word = "No";
    }
    return ws_format(analysis->arena, "%s: %s%.0f%s are lost waiting for memory.", word,
                     stall->lower_bound ? "at least " : "", stall->value, stall->unit.name);
}

static const char *describe_cause(const struct analysis *analysis)
{
    struct ws_memory_answer *answer = analysis->answer;
    const struct ws_metric_value *level = largest(analysis, levels, WS_LENGTH(levels), NULL);
    /* The levels' shares add up to 100% even when there are too few misses to matter. */
    const struct ws_metric_value *misses = find_metric(analysis, "l1d_cache_mpki");
    bool matters = answer->bound == WS_YES || (misses && misses->value >= MIN_L1_MPKI);
    if (!level || answer->bound == WS_NO || !matters)
        return "";
    const struct ws_metric_value *second = largest(analysis, levels, WS_LENGTH(levels), level);
    answer->level = (enum ws_stall_level)(WS_STALL_LEVEL_L1 + WS_FIND_NAME(levels, level->name));
    answer->advice = ws_core_definition(analysis->core, level->name)->advice;
    const char *near = nearness(level, second);
    const char *text =
        ws_format(analysis->arena, " The largest part%s is %s%s.",
                  level->caveats.count ? ", by estimate," : "", level->label,
                  near ? ws_format(analysis->arena, ", %s %s", near, second->label) : "");
    bool outside =
        answer->level == WS_STALL_LEVEL_DRAM || answer->level == WS_STALL_LEVEL_BEYOND_L2;
    const struct ws_metric_value *limit = largest(analysis, limits, WS_LENGTH(limits), NULL);
    if (!outside || !limit || !find_metric(analysis, limits[0]) ||
        !find_metric(analysis, limits[1]))
        return text;
    near = nearness(limit, largest(analysis, limits, WS_LENGTH(limits), limit));
    if (near)
        return ws_format(analysis->arena, "%s Latency is %s bandwidth.", text, near);
    bool latency = ws_strcaseeq(limit->name, limits[0]);
    answer->limit = latency ? WS_MEMORY_LIMIT_LATENCY : WS_MEMORY_LIMIT_BANDWIDTH;
    answer->advice = ws_core_definition(analysis->core, limit->name)->advice;
    return ws_format(analysis->arena, "%s It is %s, not %s.", text,
                     ws_memory_limit_names[answer->limit], latency ? "bandwidth" : "latency");
}

void ws_answer_memory(struct ws_calculator *calculator, struct ws_topdown *topdown)
{
    const struct analysis analysis = {.arena = calculator->arena,
                                      .core = calculator->view->core,
                                      .topdown = topdown,
                                      .answer = &topdown->memory};
    bool has_traffic = add_traffic(calculator, topdown, false);
    has_traffic |= add_traffic(calculator, topdown, true);
    list_unknowns(&analysis);
    if (!has_traffic)
        cannot_tell(&analysis, "DRAM traffic in GB/s");
    const char *share = describe_share(&analysis, find_metric(&analysis, "memory_stall"));
    topdown->memory.summary =
        ws_format(calculator->arena, "%s%s", share, describe_cause(&analysis));
    topdown->memory.caution =
        calculator->view->measurement->run.model
            ? "Each stall is charged to what the oldest instruction waits for, in a model."
            : "A stall while a miss is outstanding is correlation, not proof of cause. The further "
              "out the miss, the safer it is to blame: DRAM nearly always, L1 often not.";
}

void ws_answer_memory_unasked(struct ws_calculator *calculator, struct ws_topdown *topdown)
{
    WS_EACH (member, calculator->view->core->definitions) {
        if ((*member)->kind == WS_METRIC && ws_skip_prefix_nocase((*member)->name, "memory_") &&
            !ws_metric_values_find(&topdown->metrics, (*member)->name) &&
            ws_expand(&calculator->expander, *member)->expression)
            WS_PUSH(calculator->arena, topdown->metrics, ws_calculate(calculator, *member));
    }
    ws_answer_memory(calculator, topdown);
}
