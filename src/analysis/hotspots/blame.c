#include "analysis/hotspots/blame.h"

#include "analysis/hotspots/advice.h"
#include "base/order.h"
#include "base/text.h"

#include <math.h>

enum {
    MAX_ROWS = 5,
    MAX_ROWS_OF_TIME = 8,
    MIN_SAMPLES = 5,
};
#define MIN_PERCENT 2.0
/* In a flat profile, the first few are worth seeing though they are small. */
#define MIN_IF_FLAT 0.5
#define FLAT 25.0

/* Whether the node is on the verdict's path, and is not a last step that has rivals. */
static bool is_sure_of(const struct ws_verdict *verdict, const char *node)
{
    const int step = ws_strings_find_nocase(&verdict->path, node);
    return step >= 0 && !(verdict->rivals.count && (size_t)step + 1 == verdict->path.count);
}

enum ws_blame_kind ws_blame_kind_for(const struct ws_verdict *verdict, bool possible)
{
    const char *first = verdict->path.count ? verdict->path.at[0] : NULL;
    if (ws_strcaseeq(first, "bad_speculation") && !is_sure_of(verdict, "machine_clears"))
        return WS_BLAME_BRANCHES;
    if (is_sure_of(verdict, "memory_bound"))
        return WS_BLAME_LOADS;
    /* Contended cache lines also cause machine clears. */
    const bool may_be_memory =
        is_sure_of(verdict, "machine_clears") ||
        (ws_strcaseeq(first, "backend_bound") && !is_sure_of(verdict, "core_bound"));
    return possible && may_be_memory ? WS_BLAME_LOADS : WS_BLAME_FUNCTIONS;
}

static void add_cost(const struct ws_result *result, struct ws_blame *blame)
{
    const struct ws_run_info *run = &result->measurement->run;
    const ws_strings *path = &result->whole.verdict.path;
    const struct ws_metric_value *node = ws_verdict_node(&result->whole);
    if (!node || ws_strcaseeq(path->at[0], "retiring") ||
        (node->unit.kind != WS_UNIT_NONE && node->unit.kind != WS_UNIT_CYCLES))
        return;
    double seconds = ws_topdown_metric(&result->whole, "on_cpu_seconds");
    const double on_type = ws_core_type_percent(result);
    if (!isnan(on_type))
        seconds = seconds * on_type / 100;
    /* The shares are of the mode that was counted. */
    const double mode = ws_core_privilege(run) == WS_PRIVILEGE_USER ? run->user : run->system;
    if (ws_core_privilege(run) != WS_PRIVILEGE_ALL)
        seconds *= run->user + run->system > 0 ? mode / (run->user + run->system) : NAN;
    blame->of_seconds = seconds;
    blame->seconds = seconds * node->value / 100;
}

static const struct ws_sampled_event *time_event(const struct ws_hotspots *hotspots)
{
    const struct ws_sampled_event *event =
        hotspots->columns.count ? ws_column_event(hotspots, 0) : NULL;
    return event && (event->mechanism == WS_BY_TIMER || ws_counts_cycles(event)) ? event : NULL;
}

static struct ws_blamed blame_function(const struct ws_sampled_event *event,
                                       const struct ws_hist_row *row, double percent)
{
    struct ws_blamed blamed = {.percent = percent, .attribution = WS_INFERRED, .function = row};
    if (row->hot_insns.count) {
        blamed.site = row->hot_insns.at->site;
        blamed.attribution = row->hot_insns.at->attribution;
    }
    blamed.site.module = row->cells[WS_KEY_MODULE];
    blamed.site.function = row->cells[WS_KEY_FUNCTION];
    if (event->mechanism == WS_BY_SIMULATION)
        blamed.attribution = WS_SIMULATED;
    blamed.source = blamed.attribution == WS_EXACT ? ws_mechanism_names[event->mechanism] : NULL;
    return blamed;
}

static int by_share(const void *left, const void *right)
{
    const struct ws_blamed *one = left;
    const struct ws_blamed *other = right;
    const int order = WS_COMPARE(other->percent, one->percent);
    return order ? order : WS_COMPARE(one->function, other->function);
}

/* The part of the samples that the tree is about. A model's leaves out those in the kernel. */
static double share_of_samples(const struct ws_run_info *run)
{
    const bool narrower = ws_core_privilege(run) != run->privilege && run->user > 0;
    return narrower ? run->user / (run->user + run->system) : 1;
}

/*
 * Ranks the functions by their share of the time multiplied by their own share of the node. Returns
 * false if a function without a tree could rank first.
 */
static bool blame_node(struct ws_arena *arena, const struct ws_result *result,
                       const struct ws_metric_value *node, struct ws_blame *blame)
{
    const struct ws_hotspots *hotspots = result->hotspots;
    const struct ws_sampled_event *event = time_event(hotspots);
    double covered = 0;
    double held = 0;
    double largest_unknown = 0;
    blame->rows.count = 0;
    WS_EACH (row, hotspots->functions) {
        const struct ws_metric_value *own =
            row->topdown ? ws_metric_values_find(&row->topdown->nodes, node->name) : NULL;
        const double share = ws_share_of(event, row->self[0]).percent;
        if (!own || isnan(own->value)) {
            largest_unknown = fmax(largest_unknown, share);
            continue;
        }
        covered += share;
        held += share * own->value / 100;
        WS_PUSH(arena, blame->rows, blame_function(event, row, share * own->value / 100));
    }
    /* The functions without a tree get the rest of the node, up to their share of the time. */
    const double whole = fmin(fmax(node->value * share_of_samples(&result->measurement->run), held),
                              held + 100 - covered);
    WS_SORT(blame->rows, by_share);
    if (!blame->rows.count || !(held > 0) ||
        fmin(largest_unknown, whole - held) > blame->rows.at->percent)
        return false;
    WS_EACH (row, blame->rows)
        row->percent *= 100 / whole;
    blame->kind = WS_BLAME_FUNCTIONS;
    blame->measure =
        ws_format(arena, "%s %s", ws_lower(arena, node->label), ws_node_whole(node).name);
    return true;
}

static void blame_functions(struct ws_arena *arena, const struct ws_result *result,
                            struct ws_blame *blame)
{
    const struct ws_hotspots *hotspots = result->hotspots;
    const struct ws_sampled_event *event = time_event(hotspots);
    const ws_strings *path = &result->whole.verdict.path;
    if (!event || event->cost.samples < MIN_SAMPLES)
        return;
    blame->samples = (double)event->cost.samples;
    for (size_t step = path->count; step-- > 0;) {
        const struct ws_metric_value *node =
            ws_metric_values_find(&result->whole.nodes, path->at[step]);
        if (node && blame_node(arena, result, node, blame))
            return;
    }
    blame->kind = WS_BLAME_TIME;
    blame->measure = event->mechanism == WS_BY_TIMER ? "CPU time" : "cycles";
    blame->rows.count = 0;
    WS_EACH (row, hotspots->functions)
        WS_PUSH(arena, blame->rows,
                blame_function(event, row, ws_share_of(event, row->self[0]).percent));
}

static struct ws_blamed blame_instruction(struct ws_code_site site, double percent,
                                          enum ws_attribution attribution, const char *source)
{
    return (struct ws_blamed){.site = site,
                              .percent = percent,
                              .attribution = attribution,
                              .source = attribution == WS_EXACT ? source : NULL};
}

static void blame_branches(struct ws_arena *arena, const struct ws_branch_report *report,
                           struct ws_blame *blame)
{
    if (!report || !(report->misses >= MIN_SAMPLES) || !report->rows.count ||
        !(report->rows.at->percent >= MIN_PERCENT))
        return;
    *blame = (struct ws_blame){
        .kind = WS_BLAME_BRANCHES, .measure = "mispredictions", .samples = report->misses};
    WS_EACH (row, report->rows)
        WS_PUSH(arena, blame->rows,
                blame_instruction(row->site, row->percent, row->attribution, report->source));
}

/* Every program has some load that misses most. It is to blame only if the time goes there too. */
static bool takes_the_time(const struct ws_blame *blame, const struct ws_load *load)
{
    const struct ws_code_site *hottest = blame->rows.count ? &blame->rows.at->site : NULL;
    return hottest && hottest->instruction && hottest->address == load->site.address &&
           ws_streq(hottest->module, load->site.module);
}

static void blame_loads(struct ws_arena *arena, const struct ws_load_report *report, bool sure,
                        struct ws_blame *blame)
{
    const struct ws_load_table *table = report ? &report->loads : NULL;
    if (!table || !(table->samples >= MIN_SAMPLES) || !table->rows.count ||
        !(table->rows.at->percent >= MIN_PERCENT) ||
        !(sure || takes_the_time(blame, table->rows.at)))
        return;
    *blame = (struct ws_blame){.kind = WS_BLAME_LOADS,
                               .measure = ws_load_measure(report, table),
                               .samples = table->samples};
    WS_EACH (row, table->rows)
        WS_PUSH(arena, blame->rows,
                blame_instruction(row->site, row->percent, row->attribution, table->source));
}

static void add_rows(struct ws_arena *arena, const struct ws_result *result, struct ws_blame *blame)
{
    const struct ws_verdict *verdict = &result->whole.verdict;
    const enum ws_blame_kind sure = ws_blame_kind_for(verdict, false);
    blame_functions(arena, result, blame);
    if (sure == WS_BLAME_BRANCHES)
        blame_branches(arena, result->hotspots->branches, blame);
    /* No load causes a wait for the store buffer. */
    else if (ws_blame_kind_for(verdict, true) == WS_BLAME_LOADS &&
             !is_sure_of(verdict, "store_bound") &&
             !(result->measurement->run.model &&
               result->whole.memory.level == WS_STALL_LEVEL_STORES))
        blame_loads(arena, result->hotspots->loads, sure == WS_BLAME_LOADS, blame);
    const size_t limit = verdict->path.count ? MAX_ROWS : MAX_ROWS_OF_TIME;
    const bool flat = blame->rows.count && blame->rows.at->percent < FLAT;
    size_t kept = 0;
    while (kept < blame->rows.count && kept < limit &&
           (!kept || blame->rows.at[kept].percent >= (flat ? MIN_IF_FLAT : MIN_PERCENT)))
        kept++;
    blame->rows.count = kept;
}

void ws_attribute(struct ws_arena *arena, struct ws_result *result)
{
    struct ws_blame *blame = WS_NEW(arena, struct ws_blame, 1);
    if (!blame)
        return;
    if (result->hotspots)
        add_rows(arena, result, blame);
    blame->seconds = blame->of_seconds = NAN;
    add_cost(result, blame);
    if (blame->rows.count && !result->whole.verdict.withholds_advice)
        blame->advice = ws_instruction_advice(arena, result, blame);
    result->blame = blame;
}
