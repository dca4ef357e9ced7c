#include "analysis/lines/causes.h"

#include "base/text.h"

#include <math.h>

#define NOTABLE_PERCENT 20.0
#define MAJORITY_PERCENT 50.0
/* Retiring this share of the slots, and this many points more than any stall, is running well. */
#define BUSY_PERCENT 40.0
#define CLEAR_LEAD 10.0
/* The whole run's tree is that of a line with this share of the time. */
#define NEARLY_ALL_PERCENT 75.0

static const struct {
    const char *node;
    const char *words;
} node_words[] = {
    {"retiring", "The core is not stalled here; it has many instructions to run"},
    {"heavy_operations", "The core is not stalled here, but many of the instructions are complex"},
    {"frontend_bound", "The core waits for its instructions to be fetched and decoded"},
    {"fetch_latency", "The core waits for its instructions to arrive"},
    {"bad_speculation", "The core does work that it must throw away"},
    {"branch_mispredicts", "The core guesses its branches wrongly, and must start again"},
    {"backend_bound", "It waits for memory or for arithmetic"},
    {"memory_bound", "It waits for memory"},
    {"core_bound",
     "It waits for slow operations, or for ones that each need the last one's result"},
    {"smt_contention", "It waits for the core's other hardware thread"},
};

static const char *words_for(const char *node)
{
    for (size_t i = 0; i < WS_LENGTH(node_words); i++) {
        if (ws_strcaseeq(node_words[i].node, node))
            return node_words[i].words;
    }
    return NULL;
}

static const char *share_of_node(struct ws_arena *arena, const struct ws_topdown *topdown,
                                 const char *name)
{
    const struct ws_metric_value *node = ws_metric_values_find(&topdown->nodes, name);
    char *label = ws_copy_writable(arena, name);
    for (char *at = label; at && (at = strchr(at, '_'));)
        *at = ' ';
    return node && !isnan(node->value) ? ws_format(arena, "%s %.0f%%", label, node->value) : label;
}

/* A verdict names any stall above its threshold, even where useful work takes far more. */
static bool is_seldom_stalled(const struct ws_topdown *topdown)
{
    const struct ws_metric_value *retiring = ws_metric_values_find(&topdown->nodes, "retiring");
    const struct ws_metric_value *stall =
        ws_metric_values_find(&topdown->nodes, topdown->verdict.path.at[0]);
    return retiring && stall && stall != retiring && retiring->value >= BUSY_PERCENT &&
           retiring->value > stall->value + CLEAR_LEAD;
}

static void explain_tree(struct ws_arena *arena, const struct ws_topdown *topdown,
                         struct ws_place *place)
{
    const struct ws_verdict *verdict = &topdown->verdict;
    if (verdict->doubtful) {
        WS_PUSH(arena, place->causes,
                "The model disagrees with the clock here, so the cause is not known.");
        return;
    }
    if (is_seldom_stalled(topdown)) {
        ws_strings_addf(arena, &place->causes,
                        "The core is seldom stalled here; it has many instructions to run (%s).",
                        share_of_node(arena, topdown, "retiring"));
        place->advice = "Do less work: a better algorithm or data structure, or fewer calls.";
        return;
    }
    /* A step that has rivals is not known, but the one above it is. */
    size_t steps = verdict->path.count - (verdict->rivals.count > 0);
    while (steps && !words_for(verdict->path.at[steps - 1]))
        steps--;
    if (!steps) {
        ws_strings shares = {0};
        WS_PUSH(arena, shares, share_of_node(arena, topdown, verdict->path.at[0]));
        WS_EACH (rival, verdict->rivals)
            WS_PUSH(arena, shares, share_of_node(arena, topdown, *rival));
        ws_strings_addf(arena, &place->causes, "No one cause stands out (%s).",
                        ws_strings_join(arena, &shares, ", ", ", "));
        return;
    }
    const char *node = verdict->path.at[steps - 1];
    ws_strings_addf(arena, &place->causes, "%s (%s).", words_for(node),
                    share_of_node(arena, topdown, node));
    const char *level = ws_stall_level_sentence(topdown->memory.level, topdown->memory.limit);
    if (level && ws_strcaseeq(node, "memory_bound"))
        WS_PUSH(arena, place->causes, level);
}

static bool is_at(const struct ws_code_site *site, const struct ws_place *place)
{
    if (place->where.line && !place->lines)
        return site->line == place->where.line && ws_streq(site->file, place->where.file);
    return ws_streq(site->function, place->where.function);
}

/* The branch, the load or the slow instruction that the verdict is blamed on, if it is this
 * place's. */
static void add_blamed(struct ws_arena *arena, const struct ws_blame *blame, struct ws_place *place)
{
    const struct ws_blamed *blamed = NULL;
    for (size_t i = blame ? blame->rows.count : 0; i-- > 0;) {
        if (is_at(&blame->rows.at[i].site, place))
            blamed = &blame->rows.at[i];
    }
    if (!blamed)
        return;
    if (blamed->site.instruction && !blamed->function && blamed->percent >= NOTABLE_PERCENT)
        ws_strings_addf(arena, &place->causes, "`%s` has %.0f%% of the %s (%s%s%s).",
                        blamed->site.instruction, blamed->percent, blame->measure,
                        ws_attribution_names[blamed->attribution], blamed->source ? ", by " : "",
                        blamed->source ? blamed->source : "");
    if (blamed == blame->rows.at && blame->advice)
        place->advice = blame->advice;
}

static void explain_user_time(struct ws_arena *arena, const struct ws_result *result,
                              const struct ws_line_cost *line, struct ws_place *place)
{
    const struct ws_verdict *of_run = &result->whole.verdict;
    const struct ws_topdown *own =
        line->topdown && line->topdown->verdict.path.count ? line->topdown : NULL;
    /* The counts of a whole run are finer than a function's samples, and a model's are not. */
    const bool is_whole = line->percent >= NEARLY_ALL_PERCENT && of_run->path.count &&
                          !(own && result->measurement->run.model);
    if (!is_whole && !own) {
        place->lacks_cause = of_run->path.count > 0;
        return;
    }
    const struct ws_topdown *topdown = is_whole ? &result->whole : own;
    if (own && ws_streq(own->verdict.path.at[0], topdown->verdict.path.at[0]))
        place->advice = own->verdict.advice;
    explain_tree(arena, topdown, place);
    /* The instruction is blamed for the whole run's verdict, which may not be this place's. */
    const bool agrees =
        of_run->path.count && ws_streq(of_run->path.at[0], topdown->verdict.path.at[0]);
    if (agrees && !topdown->verdict.doubtful && !is_seldom_stalled(topdown))
        add_blamed(arena, result->blame, place);
    if (of_run->withholds_advice && !result->tree_is_secondary)
        place->advice = NULL;
}

void ws_explain_place(struct ws_arena *arena, const struct ws_result *result,
                      const struct ws_line_cost *line, struct ws_place *place)
{
    if (line->where.owner == WS_OWNER_UNKNOWN)
        WS_PUSH(arena, place->causes, "No sample says where this time went.");
    else if (line->asleep_percent + line->kernel_percent <= MAJORITY_PERCENT)
        explain_user_time(arena, result, line, place);
    if (line->asleep_percent >= NOTABLE_PERCENT)
        ws_strings_addf(arena, &place->causes, "It is asleep for %.0f%% of its time.",
                        line->asleep_percent);
    if (line->kernel_percent >= NOTABLE_PERCENT && line->where.owner != WS_OWNER_KERNEL)
        ws_strings_addf(arena, &place->causes,
                        "The kernel takes %.0f%% of its time, for system calls or page faults.",
                        line->kernel_percent);
}
