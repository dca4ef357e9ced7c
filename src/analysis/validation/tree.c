/* Checks that each node of levels 1 and 2 is high where a benchmark raises it, and low elsewhere.
 */
#include "analysis/validation/checks.h"

#include "base/text.h"

/* In percent of the slots. A smaller parent's division is mostly noise. */
#define MIN_PARENT 2.0
/* In points. Multiplexing can put a node this far beyond its range. */
#define RANGE_SLACK 10.0

/*
 * The bounds are wide, since they must hold on every core. Where a benchmark may not have its
 * effect on some core, no value is wrong.
 */
static const struct expectation {
    const char *node;
    /* The bounds are in percent of this node, or if it is NULL of the slots. */
    const char *whole;
    enum ws_benchmark_id benchmark;
    struct ws_bounds bounds;
} expectations[] = {
    {"retiring", NULL, WS_BENCHMARK_ADDITIONS, WS_AT_LEAST(50, 25)},
    {"retiring", NULL, WS_BENCHMARK_MULTIPLIES, WS_AT_MOST(25, 40)},
    {"retiring", NULL, WS_BENCHMARK_POINTERS, WS_AT_MOST(15, 30)},
    {"light_operations", "retiring", WS_BENCHMARK_ADDITIONS, WS_AT_LEAST(80, 50)},
    {"light_operations", "retiring", WS_BENCHMARK_MICROCODE, WS_AT_MOST(50, 95)},
    {"heavy_operations", "retiring", WS_BENCHMARK_MICROCODE, WS_AT_LEAST(50, 5)},
    {"heavy_operations", "retiring", WS_BENCHMARK_ADDITIONS, WS_AT_MOST(20, 50)},
    {"frontend_bound", NULL, WS_BENCHMARK_FAR_JUMPS, WS_AT_LEAST(50, 25)},
    {"frontend_bound", NULL, WS_BENCHMARK_MULTIPLIES, WS_AT_MOST(15, 35)},
    {"frontend_bound", NULL, WS_BENCHMARK_POINTERS, WS_AT_MOST(15, 35)},
    {"fetch_latency", "frontend_bound", WS_BENCHMARK_FAR_JUMPS, WS_AT_LEAST(60, 30)},
    {"fetch_latency", "frontend_bound", WS_BENCHMARK_NEAR_JUMPS, WS_AT_MOST(75, INFINITY)},
    {"fetch_bandwidth", "frontend_bound", WS_BENCHMARK_NEAR_JUMPS, WS_AT_LEAST(25, -INFINITY)},
    {"fetch_bandwidth", "frontend_bound", WS_BENCHMARK_FAR_JUMPS, WS_AT_MOST(40, 70)},
    {"bad_speculation", NULL, WS_BENCHMARK_BRANCHES, WS_AT_LEAST(20, 5)},
    {"bad_speculation", NULL, WS_BENCHMARK_ADDITIONS, WS_AT_MOST(10, 25)},
    {"bad_speculation", NULL, WS_BENCHMARK_MULTIPLIES, WS_AT_MOST(5, 15)},
    {"branch_mispredicts", "bad_speculation", WS_BENCHMARK_BRANCHES, WS_AT_LEAST(80, 50)},
    {"branch_mispredicts", "bad_speculation", WS_BENCHMARK_FLUSHES, WS_AT_MOST(60, INFINITY)},
    {"machine_clears", "bad_speculation", WS_BENCHMARK_FLUSHES, WS_AT_LEAST(40, -INFINITY)},
    {"machine_clears", "bad_speculation", WS_BENCHMARK_BRANCHES, WS_AT_MOST(20, 50)},
    {"backend_bound", NULL, WS_BENCHMARK_MULTIPLIES, WS_AT_LEAST(50, 30)},
    {"backend_bound", NULL, WS_BENCHMARK_POINTERS, WS_AT_LEAST(70, 40)},
    {"backend_bound", NULL, WS_BENCHMARK_FAR_JUMPS, WS_AT_MOST(20, 40)},
    {"memory_bound", "backend_bound", WS_BENCHMARK_POINTERS, WS_AT_LEAST(70, 40)},
    {"memory_bound", "backend_bound", WS_BENCHMARK_MULTIPLIES, WS_AT_MOST(20, 50)},
    {"core_bound", "backend_bound", WS_BENCHMARK_MULTIPLIES, WS_AT_LEAST(70, 40)},
    {"core_bound", "backend_bound", WS_BENCHMARK_POINTERS, WS_AT_MOST(30, 60)},
    {"resource_bound", "backend_bound", WS_BENCHMARK_POINTERS, WS_AT_LEAST(60, 30)},
    {"resource_bound", NULL, WS_BENCHMARK_FAR_JUMPS, WS_AT_MOST(20, 40)},
};

static double value_of(const ws_metric_values *nodes, const char *name)
{
    const struct ws_metric_value *node = ws_metric_values_find(nodes, name);
    return node ? node->value : NAN;
}

double ws_own_share(const ws_metric_values *nodes, const char *name)
{
    const double taken = value_of(nodes, "smt_contention");
    return value_of(nodes, name) / (1 - fmin(fmax(taken, 0), 75) / 100);
}

static bool raises(const struct expectation *expectation)
{
    return isinf(expectation->bounds.high);
}

/* `label` is put before the benchmark's name, and may be empty. */
static void observe(struct ws_open_check *check, const struct expectation *expectation,
                    const ws_metric_values *nodes, const char *label)
{
    struct ws_arena *arena = check->judge->arena;
    const char *benchmark = ws_benchmark_names[expectation->benchmark];
    const double whole = expectation->whole ? ws_own_share(nodes, expectation->whole) : 100;
    if (!(whole >= MIN_PARENT)) {
        ws_add_clause(check, WS_UNCHECKED, "%s is too small to divide on %s", expectation->whole,
                      benchmark);
        return;
    }
    const char *of = expectation->whole ? ws_concat(arena, " of ", expectation->whole) : "";
    ws_observe(check, 100 * ws_own_share(nodes, expectation->node) / whole,
               ws_format(arena, "%%%s%s on %s", of, label, benchmark), expectation->bounds);
}

void ws_observe_bottleneck(struct ws_open_check *check, enum ws_benchmark_id benchmark,
                           const ws_metric_values *nodes)
{
    for (size_t i = 0; i < WS_LENGTH(expectations); i++) {
        const struct expectation *each = &expectations[i];
        if (each->benchmark == benchmark && raises(each) &&
            ws_metric_values_find(nodes, each->node))
            observe(check, each, nodes,
                    ws_concat(check->judge->arena, each->whole ? " is " : " ", each->node));
    }
}

static void add_events(struct ws_open_check *check, const struct ws_counted_trial *tree,
                       const char *name)
{
    WS_EACH (node, tree->trace.nodes) {
        for (size_t i = 0; ws_streq(node->name, name) && i < node->events.count; i++)
            ws_strings_add(check->judge->arena, &check->events, node->events.at[i]);
    }
}

static void observe_counted(struct ws_open_check *check, const struct expectation *expectation)
{
    const struct ws_counted_trial *tree = &check->judge->trees[expectation->benchmark];
    if (!ws_require_trial(check, WS_TRIAL_TREE, expectation->benchmark))
        return;
    const struct ws_metric_value *node = ws_metric_values_find(&tree->nodes, expectation->node);
    add_events(check, tree, expectation->node);
    if (!node || !ws_metric_available(node))
        ws_add_clause(check, WS_UNCHECKED, "it is unavailable: %s",
                      node && node->reason ? node->reason : "it was not counted");
    /* Beside resource_bound, core_bound has only a part of the stalls on arithmetic. */
    else if (ws_streq(node->name, "core_bound") && raises(expectation) &&
             ws_metric_values_find(&tree->nodes, "resource_bound"))
        ws_add_clause(check, WS_UNCHECKED, "no benchmark is built to raise it on this core");
    else
        observe(check, expectation, &tree->nodes, "");
}

/* Each instruction of `additions` takes one slot, which checks the core's width too. */
static void observe_slots(struct ws_open_check *check)
{
    const struct ws_judge *judge = check->judge;
    const struct ws_counted_trial *tree = &judge->trees[WS_BENCHMARK_ADDITIONS];
    if (!tree->result || ws_trust_in(judge, "instructions") != WS_TRUSTED)
        return;
    const double slots = value_of(&tree->nodes, "retiring") / 100 * tree->trace.width /
                         ws_topdown_metric(&tree->result->whole, "ipc");
    /* Intel gives a thread only half of the slots while its sibling runs. */
    const bool halves =
        judge->core->vendor == WS_VENDOR_INTEL && judge->validation->machine.smt_on != WS_NO;
    if (!isnan(slots))
        ws_observe(check, slots, " slots for each instruction of additions",
                   (struct ws_bounds){0.75, 0.9, halves ? 2.2 : 1.1, halves ? 2.5 : 1.3});
}

/* No benchmark can make a node negative, or larger than its parent. */
static void observe_range(struct ws_open_check *check, const char *parent)
{
    for (size_t i = 0; i < WS_BENCHMARKS && !check->clauses[WS_WRONG].count; i++) {
        const struct ws_counted_trial *tree = &check->judge->trees[i];
        const struct ws_metric_value *node = ws_metric_values_find(&tree->nodes, check->name);
        if (!node)
            continue;
        const double limit =
            parent && node->unit.kind == WS_UNIT_NONE ? value_of(&tree->nodes, parent) : 100;
        if (node->value < -RANGE_SLACK || node->value > limit + RANGE_SLACK) {
            add_events(check, tree, check->name);
            ws_add_clause(check, WS_WRONG, "%.0f%% on %s, where only 0 to %.0f%% is possible",
                          node->value, ws_benchmark_names[i], limit);
        }
    }
}

static void check_node(struct ws_judge *judge, const char *name, const char *parent)
{
    struct ws_open_check check = {.judge = judge, .area = "tree", .name = name};
    if (parent && ws_trust_in(judge, parent) == WS_WRONG) {
        ws_add_clause(&check, WS_UNCHECKED, "it is a part of %s, which is wrong", parent);
        ws_close_check(&check);
        return;
    }
    for (size_t i = 0; i < WS_LENGTH(expectations); i++) {
        if (ws_streq(expectations[i].node, name))
            observe_counted(&check, &expectations[i]);
    }
    if (ws_streq(name, "retiring"))
        observe_slots(&check);
    observe_range(&check, parent);
    if (parent && ws_trust_in(judge, parent) != WS_TRUSTED && !check.clauses[WS_UNCHECKED].count)
        ws_add_clause(&check, WS_UNCHECKED, "it is a part of %s, which is unchecked", parent);
    ws_close_check(&check);
}

/* Each node may be within its wide bounds, and the tree still be impossible. */
static void check_consistency(struct ws_judge *judge)
{
    struct ws_open_check check = {.judge = judge, .area = "tree", .name = "consistency"};
    for (enum ws_benchmark_id each = WS_BENCHMARK_ADDITIONS; each < WS_BENCHMARKS; each++) {
        if (!ws_require_trial(&check, WS_TRIAL_TREE, each))
            continue;
        const struct ws_topdown *topdown = &judge->trees[each].result->whole;
        const struct ws_metric_value *rejected = NULL;
        WS_EACH (node, topdown->nodes) {
            if (node->impossible && (!rejected || node->level == rejected->level)) {
                add_events(&check, &judge->trees[each], node->name);
                rejected = rejected ? rejected : node;
            }
        }
        if (rejected && !check.clauses[WS_WRONG].count)
            ws_add_clause(&check, WS_WRONG, "on %s, %s", ws_benchmark_names[each],
                          rejected->reason);
        else if (!rejected && ws_topdown_known_nodes(topdown))
            ws_add_clause(&check, WS_TRUSTED,
                          "no benchmark's tree is out of range or fails to add up");
        else if (!rejected)
            ws_add_clause(&check, WS_UNCHECKED, "there is no tree");
    }
    ws_close_check(&check);
}

void ws_check_nodes(struct ws_judge *judge)
{
    const ws_metric_values *nodes = NULL;
    for (size_t i = 0; i < WS_BENCHMARKS && !nodes; i++)
        nodes = judge->trees[i].result ? &judge->trees[i].nodes : NULL;
    for (size_t i = 0; nodes && i < nodes->count; i++)
        check_node(judge, nodes->at[i].name, nodes->at[i].parent);
    /* Without a tree, level 1 stands for all that went unchecked. */
    for (size_t i = 0; !nodes && i < WS_LENGTH(expectations); i++) {
        const struct expectation *each = &expectations[i];
        if (!each->whole && (!i || !ws_streq(each->node, each[-1].node)))
            check_node(judge, each->node, NULL);
    }
    check_consistency(judge);
}
