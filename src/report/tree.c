/* The top-down tree, the verdict, and why nodes are missing. */
#include "base/text.h"
#include "report/sections.h"

/* Below this, a simulated node's margin is far smaller than the model's own error. */
#define MIN_SIMULATED_MARGIN 0.5
/* If the places shown have less of the time than this, no local change helps much. */
#define FLAT_PERCENT 35.0

/* A level that nobody asked for and that has no values at all is left out. */
static bool is_shown(const struct ws_result *result, const struct ws_topdown *topdown,
                     const struct ws_metric_value *node)
{
    if (node->level == 1 || node->level <= result->measurement->run.selection.level ||
        node->impossible)
        return true;
    WS_EACH (sibling, topdown->nodes) {
        if (ws_strcaseeq(sibling->parent, node->parent) && ws_metric_available(sibling))
            return true;
    }
    return false;
}

/* Above the places, a branch of the tree is opened only if it leads to the verdict or was asked
 * for. */
static bool is_folded(const struct ws_report *report, const struct ws_result *result,
                      const struct ws_metric_value *node, const char *category)
{
    const struct ws_selection *asked = &result->measurement->run.selection;
    const struct ws_verdict *verdict = &result->whole.verdict;
    if (node->level == 1 || !result->places.count || report->options.verbose || asked->level ||
        asked->drill || ws_selection_has_names(asked) || node->impossible)
        return false;
    return result->tree_is_secondary || (ws_strings_find_nocase(&verdict->path, category) < 0 &&
                                         ws_strings_find_nocase(&verdict->rivals, category) < 0);
}

static const char *mark_of(const struct ws_topdown *topdown, const struct ws_metric_value *node)
{
    const struct ws_verdict *verdict = &topdown->verdict;
    if (ws_strings_find_nocase(&verdict->rivals, node->name) >= 0)
        return ws_rivalry_of(topdown, node->name) == WS_RIVALRY_TIE ? "tied" : "close";
    if (node != ws_verdict_node(topdown))
        return NULL;
    if (verdict->doubtful)
        return "doubtful";
    if (verdict->rivals.count)
        return ws_verdict_is_tied(topdown) ? "tied" : "close";
    return ws_strcaseeq(verdict->path.at[0], "retiring") ? NULL : "bottleneck";
}

void ws_report_tree(struct ws_report *report, const struct ws_result *result,
                    const struct ws_topdown *topdown)
{
    if (!ws_topdown_known_nodes(topdown))
        return;
    struct ws_report_block tree = {.kind = WS_BLOCK_TREE};
    const char *category = NULL;
    WS_EACH (node, topdown->nodes) {
        if (node->level <= 1)
            category = node->name;
        if (!is_shown(result, topdown, node) || is_folded(report, result, node, category))
            continue;
        struct ws_cell share = ws_metric_cell(node);
        const double margin = ws_margin(node->value, node->low, node->high);
        if (!node->simulated || margin >= MIN_SIMULATED_MARGIN)
            share.margin = margin;
        const bool on_path = ws_strings_find_nocase(&topdown->verdict.path, node->name) >= 0;
        WS_PUSH(report->arena, tree.nodes,
                (struct ws_tree_node){.label = node->label,
                                      .level = node->level,
                                      .category = category,
                                      .share = share,
                                      .whole = node->unit.name,
                                      .on_verdict_path = on_path && !result->tree_is_secondary,
                                      .mark = result->tree_is_secondary ? NULL
                                                                        : mark_of(topdown, node)});
    }
    if (topdown->unexplained_percent > 0)
        WS_PUSH(report->arena, tree.nodes,
                (struct ws_tree_node){.label = "Unexplained",
                                      .level = 1,
                                      .share = ws_number_cell(topdown->unexplained_percent)});
    ws_add_block(report, tree);
}

static const char *labels_of(struct ws_arena *arena, const struct ws_topdown *topdown,
                             const ws_strings *names, const char *separator, const char *last)
{
    ws_strings labels = {0};
    WS_EACH (name, *names)
        WS_PUSH(arena, labels, ws_node_label(topdown, *name));
    return ws_strings_join(arena, &labels, separator, last);
}

static const char *rivalry_sentence(struct ws_arena *arena, enum ws_rivalry rivalry,
                                    const char *leader, const char *rivals)
{
    if (rivalry == WS_RIVALRY_TIE)
        return ws_format(arena,
                         "It is a tie: the confidence intervals overlap, so %s could be the answer "
                         "too.",
                         rivals);
    if (rivalry == WS_RIVALRY_THRESHOLD && ws_strcaseeq(leader, "retiring"))
        return ws_format(
            arena, "Within its confidence interval, %s could be large enough to matter.", rivals);
    if (rivalry == WS_RIVALRY_THRESHOLD)
        return "Within its confidence interval, this stall could be too small to matter.";
    if (rivalry == WS_RIVALRY_MODEL)
        return ws_format(arena,
                         "Its confidence interval nearly meets that of %s, and the model's own "
                         "error could close the gap.",
                         rivals);
    return ws_format(arena,
                     "The lead over %s is small, and there are no confidence intervals to show "
                     "whether it is real.",
                     rivals);
}

const char *ws_rivals_text(struct ws_arena *arena, const struct ws_topdown *topdown)
{
    const ws_strings *path = &topdown->verdict.path;
    ws_strings sentences = {0};
    for (enum ws_rivalry rivalry = 0; path->count && rivalry < WS_RIVALRIES; rivalry++) {
        ws_strings names = {0};
        WS_EACH (rival, topdown->verdict.rivals) {
            if (ws_rivalry_of(topdown, *rival) == rivalry)
                WS_PUSH(arena, names, *rival);
        }
        if (names.count)
            WS_PUSH(arena, sentences,
                    rivalry_sentence(arena, rivalry, path->at[0],
                                     labels_of(arena, topdown, &names, ", ", " or ")));
    }
    return sentences.count ? ws_strings_join(arena, &sentences, " ", " ") : NULL;
}

static void add_verdict(struct ws_report *report, const struct ws_result *result)
{
    struct ws_arena *arena = report->arena;
    const struct ws_topdown *topdown = &result->whole;
    const struct ws_verdict *verdict = &topdown->verdict;
    const bool simulated = topdown->nodes.at->simulated;
    ws_add_paragraph(report, "%s%s. %s", labels_of(arena, topdown, &verdict->path, " > ", " > "),
                     verdict->doubtful ? " (doubtful)" : "",
                     verdict->meaning ? verdict->meaning : "");
    const char *rivals = ws_rivals_text(arena, topdown);
    if (rivals)
        ws_add_paragraph(report, "%s", rivals);
    const struct ws_memory_answer *memory = &topdown->memory;
    const char *level = ws_stall_level_sentence(memory->level, memory->limit);
    if (simulated && level && !result->places.count &&
        ws_strings_find_nocase(&verdict->path, "memory_bound") >= 0)
        ws_add_paragraph(report, "%s", level);
    if (result->blame)
        ws_report_cost(report, result);
}

const char *ws_overall_advice(const struct ws_result *result)
{
    double in_places = 0;
    WS_EACH (place, result->places) {
        if (place->advice)
            return NULL;
        in_places += place->percent;
    }
    if (!result->places.count && result->blame && result->blame->advice)
        return result->blame->advice;
    return in_places < FLAT_PERCENT ? result->whole.verdict.advice : NULL;
}

void ws_report_advice(struct ws_report *report, const struct ws_result *result)
{
    const struct ws_verdict *verdict = &result->whole.verdict;
    if (!verdict->path.count || !result->whole.nodes.count || result->tree_is_secondary)
        return;
    if (ws_overall_advice(result))
        ws_add_note(report, "Try: ", "%s", ws_overall_advice(result));
    if (verdict->next.count)
        ws_add_note(report, "Next: ", "%s with `%s`.",
                    result->whole.nodes.at->simulated ? "simulate" : "measure",
                    ws_strings_join(report->arena, &verdict->next, "`, `", "` or `"));
}

void ws_report_verdict(struct ws_report *report, const struct ws_result *result)
{
    const struct ws_topdown *topdown = &result->whole;
    ws_add_section(report);
    ws_report_tree(report, result, topdown);
    ws_add_section(report);
    if (result->tree_is_secondary && ws_topdown_known_nodes(topdown))
        ws_add_paragraph(report, "What follows matters more than any stall in this tree.");
    else if (topdown->verdict.path.count)
        add_verdict(report, result);
    else if (!result->tree_is_secondary)
        ws_add_paragraph(report, "No verdict: %s.", topdown->verdict.reason);
    if (!result->places.count && topdown->verdict.path.count) {
        if (result->blame)
            ws_report_blame(report, result);
        ws_report_advice(report, result);
    }
    if (!ws_topdown_known_nodes(topdown))
        return;
    /* Nodes that are missing for one reason share a note. */
    ws_headings reasons = {0};
    WS_EACH (node, topdown->nodes) {
        if (!ws_metric_available(node) && is_shown(result, topdown, node))
            ws_group_by_heading(report->arena, &reasons, node->reason, node->label);
    }
    WS_EACH (reason, reasons)
        ws_add_note(report, "n/a ", "%s: %s.",
                    ws_strings_join(report->arena, &reason->names, ", ", ", "), reason->text);
}
