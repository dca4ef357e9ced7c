#include "analysis/topdown/calculator.h"

#include "analysis/topdown/uncertainty.h"
#include "base/text.h"
#include "catalog/selection.h"

#include <ctype.h>
#include <math.h>

/* A count that was off for more than this fraction of the run gets no confidence interval. */
#define MAX_GAP 0.25

/* perf names sockets, dies and cores as in "S0" and "S0-D0-C1". */
static bool is_core_or_socket(const char *scope)
{
    return scope[0] == 'S' && isdigit((unsigned char)scope[1]);
}

struct ws_calculator ws_calculator_for(struct ws_arena *arena, struct ws_arena *scratch,
                                       struct ws_view *view)
{
    static const struct ws_core_type no_type = {.revision = -1};
    const struct ws_measurement *measurement = view->measurement;
    struct ws_expander ideal = {
        .arena = scratch,
        .core = view->core,
        .facts = ws_facts_of(&measurement->run,
                             view->type < 0 ? &no_type : &measurement->types.at[view->type]),
    };
    double seconds = ws_window_seconds(measurement, view->window);
    ideal.facts.seconds = seconds > 0 ? seconds : NAN;
    /* The counts of one thread, cgroup or CPU do not cover whole cores. */
    if (view->window.scope != WS_ALL_SCOPES &&
        !is_core_or_socket(measurement->counts.scopes.at[view->window.scope]))
        ideal.facts.whole_cores = 0;
    struct ws_formula_plan *plan = ws_plan_for(scratch, view, &ideal.facts);
    ideal.arena = plan ? plan->arena : scratch;
    ideal.done = plan ? plan->ideal_expansions : NULL;
    struct ws_expander expander = ideal;
    expander.done = plan ? plan->expansions : NULL;
    expander.oracle = ws_view_state;
    expander.context = view;
    return (struct ws_calculator){.arena = arena,
                                  .scratch = scratch,
                                  .view = view,
                                  .expander = expander,
                                  .ideal = ideal,
                                  .plan = plan};
}

struct ws_metric_value ws_metric_of(const struct ws_core *core,
                                    const struct ws_definition *definition)
{
    return (struct ws_metric_value){
        .name = definition->name,
        .label = definition->label,
        .unit = ws_unit_named(definition->unit),
        .level = definition->kind == WS_NODE ? ws_core_level(core, definition) : 0,
        .parent = definition->parent,
        .value = NAN,
        .low = NAN,
        .high = NAN,
    };
}

/* Why nothing at all can be computed over the view, or NULL. */
static const char *why_no_counts(const struct ws_view *view)
{
    if (ws_lacks_core_counts(&view->measurement->run))
        return "there are no hardware counters";
    if (!view->core->name)
        return "there are no top-down events by name; if there are raw codes, give --cpu";
    bool counted_any = false;
    bool was_enabled = false;
    WS_EACH (merged, view->groups) {
        counted_any |= merged->copies.at[0]->counters.at->state == WS_EVENT_COUNTED;
        was_enabled |= merged->enabled > 0;
    }
    if (counted_any && !was_enabled)
        return view->measurement->types.count > 1 ? "nothing ran on this core type" : "nothing ran";
    return NULL;
}

/* A node's formula gives a fraction, which is shown as a percentage. */
static double scale_of(const struct ws_definition *definition)
{
    return definition->kind == WS_NODE ? 100 : 1;
}

static void add_confidence_interval(const struct ws_calculator *calculator,
                                    const struct ws_definition *definition,
                                    struct ws_binding *binding, struct ws_metric_value *metric)
{
    const struct ws_view *view = calculator->view;
    double margin = scale_of(definition) * ws_binding_margin(calculator->scratch, view, binding);
    double gap = view->measurement->run.selection.drill ? ws_binding_longest_gap(view, binding) : 0;
    if (gap > MAX_GAP) {
        WS_PUSH(calculator->arena, metric->caveats,
                "The verdict led here for only a part of the run, so much of the run was not "
                "counted; -n counts a node throughout.");
    } else if (isfinite(margin)) {
        metric->low = metric->value - margin;
        metric->high = metric->value + margin;
    } else if (view->measurement->run.source == WS_SOURCE_PMU && ws_binding_multiplexed(binding) &&
               view->window.first == 0 &&
               view->window.end == view->measurement->counts.slice_ends.count &&
               view->measurement->counts.slicing == WS_SLICES_INTERNAL &&
               !view->measurement->run.ranks) {
        WS_PUSH(calculator->arena, metric->caveats,
                "The counters were multiplexed, and the run was too short to tell how much that "
                "matters; use -r or --no-multiplex.");
    }
}

static struct ws_arena *plan_arena(const struct ws_calculator *calculator)
{
    return calculator->plan->is_kept ? calculator->plan->arena : calculator->scratch;
}

static void explain_absence(struct ws_calculator *calculator, struct ws_planned_value *planned)
{
    const struct ws_view *view = calculator->view;
    struct ws_metric_value *metric = &planned->blank;
    metric->reason = why_no_counts(view);
    if (!metric->reason && planned->expansion->missing.count)
        metric->cause = WS_UNAVAILABLE_MISSING_EVENTS;
    struct ws_arena *arena =
        calculator->plan->is_kept ? calculator->plan->arena : calculator->arena;
    if (!metric->reason)
        metric->reason = ws_expansion_reason(arena, planned->expansion);
    metric->beyond_core =
        view->core->name &&
        !ws_expansion_possible(ws_expand(&calculator->ideal, planned->definition));
}

/* NULL when memory is out. */
static struct ws_planned_value *plan_value(struct ws_calculator *calculator,
                                           const struct ws_definition *definition)
{
    const struct ws_core *core = calculator->view->core;
    struct ws_formula_plan *plan = calculator->plan;
    if (!plan)
        return NULL;
    const int position = plan->is_kept ? ws_core_position(core, definition->name) : -1;
    if (position >= 0 && plan->values[position])
        return plan->values[position];
    struct ws_planned_value *planned = WS_CLONE(
        plan_arena(calculator),
        (struct ws_planned_value){.definition = definition,
                                  .expansion = ws_expand(&calculator->expander, definition),
                                  .blank = ws_metric_of(core, definition)});
    if (planned && !planned->expansion->expression)
        explain_absence(calculator, planned);
    if (position >= 0)
        plan->values[position] = planned;
    return planned;
}

static bool bind(struct ws_calculator *calculator, struct ws_planned_value *planned,
                 struct ws_binding *binding)
{
    const struct ws_formula_plan *plan = calculator->plan;
    if (plan->keeps_bindings && planned->binding.steps.count) {
        *binding = planned->binding;
        ws_binding_refresh(binding);
        return true;
    }
    if (ws_bind(plan->keeps_bindings ? plan->arena : calculator->scratch, calculator->view,
                planned->expansion->expression, binding))
        return false;
    if (plan->keeps_bindings)
        planned->binding = *binding;
    return true;
}

static struct ws_metric_value compute(struct ws_calculator *calculator,
                                      struct ws_planned_value *planned, bool with_interval)
{
    const struct ws_view *view = calculator->view;
    const struct ws_definition *definition = planned->definition;
    const struct ws_expansion *expansion = planned->expansion;
    struct ws_metric_value metric = planned->blank;
    struct ws_binding binding;
    if (!expansion->expression)
        return metric;
    if (!bind(calculator, planned, &binding)) {
        ws_metric_withdraw(&metric, ws_enomem.message);
        return metric;
    }
    metric.value = scale_of(definition) * ws_binding_value(&binding);
    if (!isfinite(metric.value)) {
        ws_metric_withdraw(&metric, "an event that it divides by never occurred");
        metric.cause = WS_UNAVAILABLE_ZERO_DIVISOR;
        return metric;
    }
    if (definition->max_value > 0 && metric.value > definition->max_value) {
        ws_metric_reject(&metric, ws_format(calculator->arena,
                                            "the counts are impossible: it is %.4g", metric.value));
        return metric;
    }
    const struct ws_merged_group *unreliable = ws_binding_unreliable_group(binding);
    if (unreliable && unreliable->caveat_is_fatal) {
        ws_metric_withdraw(&metric, unreliable->caveat);
        return metric;
    }
    if (unreliable)
        WS_PUSH(calculator->arena, metric.caveats, unreliable->caveat);
    metric.lower_bound = expansion->formula && expansion->formula->lower_bound;
    WS_EXTEND(calculator->arena, metric.caveats, expansion->caveats);
    if (!definition->headline && view->type >= 0 && view->measurement->types.at[view->type].guessed)
        ws_strings_addf(calculator->arena, &metric.caveats,
                        "These formulas (%s) are not known to fit this core.", view->core->title);
    if (with_interval && !view->skips_margins)
        add_confidence_interval(calculator, definition, &binding, &metric);
    return metric;
}

struct ws_metric_value ws_calculate(struct ws_calculator *calculator,
                                    const struct ws_definition *definition)
{
    struct ws_planned_value *planned = plan_value(calculator, definition);
    if (planned)
        return compute(calculator, planned, true);
    struct ws_metric_value metric = ws_metric_of(calculator->view->core, definition);
    ws_metric_withdraw(&metric, ws_enomem.message);
    return metric;
}

double ws_calculate_value(struct ws_calculator *calculator, const struct ws_definition *definition)
{
    struct ws_planned_value *planned = plan_value(calculator, definition);
    return planned ? compute(calculator, planned, false).value : NAN;
}

/* Empties the list and returns true, unless a kept plan already has it. */
static bool starts_list(const struct ws_calculator *calculator, struct ws_planned_list *list)
{
    if (list->is_made && calculator->plan->is_kept)
        return false;
    *list = (struct ws_planned_list){.is_made = true};
    return true;
}

static void add_entry(struct ws_calculator *calculator, struct ws_planned_list *list,
                      struct ws_planned_value *planned, const char *section)
{
    if (planned)
        WS_PUSH(plan_arena(calculator), list->entries, (struct ws_planned_entry){planned, section});
}

/* It leaves room for `more` values that are added later. */
static void compute_list(struct ws_calculator *calculator, const struct ws_planned_list *list,
                         size_t more, ws_metric_values *values)
{
    if (!WS_RESERVE(calculator->arena, *values, values->count + list->entries.count + more))
        return;
    WS_EACH (entry, list->entries) {
        struct ws_metric_value *value = &values->at[values->count++];
        *value = compute(calculator, entry->value, true);
        value->section = entry->section;
    }
}

/*
 * With no level given, an imported or drilled tree goes as deep as its counts allow. Most siblings
 * must have been counted, or a lone one could be mistaken for the largest.
 */
static bool has_counted_children(struct ws_calculator *calculator, const char *parent)
{
    const struct ws_measurement *measurement = calculator->view->measurement;
    if (measurement->run.selection.level ||
        (measurement->run.source != WS_SOURCE_IMPORTED && !measurement->run.selection.drill))
        return false;
    size_t possible = 0;
    size_t counted = 0;
    WS_EACH (node, calculator->view->core->definitions) {
        if ((*node)->kind != WS_NODE || !ws_strcaseeq((*node)->parent, parent))
            continue;
        possible += ws_expansion_possible(ws_expand(&calculator->ideal, *node));
        counted += ws_expand(&calculator->expander, *node)->expression != NULL;
    }
    return 2 * counted > possible;
}

static void plan_subtree(struct ws_calculator *calculator, const char *parent, int level)
{
    const struct ws_core *core = calculator->view->core;
    const struct ws_selection *selection = &calculator->view->measurement->run.selection;
    bool all = level <= ws_selection_level(selection) || has_counted_children(calculator, parent);
    WS_EACH (member, core->definitions) {
        const struct ws_definition *node = *member;
        if (node->kind != WS_NODE || !ws_strcaseeq(node->parent, parent))
            continue;
        if (!all && !ws_selection_names(core, selection, node))
            continue;
        struct ws_planned_value *planned = plan_value(calculator, node);
        if (!planned || (!node->expected && (planned->blank.beyond_core || !core->name)))
            continue;
        add_entry(calculator, &calculator->plan->nodes, planned, NULL);
        plan_subtree(calculator, node->name, level + 1);
    }
}

void ws_calculate_tree(struct ws_calculator *calculator, ws_metric_values *nodes)
{
    if (!calculator->plan)
        return;
    if (starts_list(calculator, &calculator->plan->nodes))
        plan_subtree(calculator, NULL, 1);
    compute_list(calculator, &calculator->plan->nodes, 0, nodes);
}

static const char *section_of(const struct ws_core *core, const struct ws_selection *selection,
                              const struct ws_definition *definition)
{
    WS_EACH (name, selection->groups) {
        const struct ws_definition *group = ws_core_definition(core, *name);
        if (group && ws_strings_find_nocase(&definition->groups, group->name) >= 0)
            return group->name;
    }
    return ws_selection_names(core, selection, definition) ? "" : NULL;
}

static void plan_metrics(struct ws_calculator *calculator)
{
    const struct ws_core *core = calculator->view->core;
    const struct ws_selection *selection = &calculator->view->measurement->run.selection;
    WS_EACH (member, core->definitions) {
        const struct ws_definition *definition = *member;
        if (definition->kind != WS_METRIC)
            continue;
        const char *section = section_of(core, selection, definition);
        const struct ws_expression *formula =
            ws_expand(&calculator->expander, definition)->expression;
        bool part_of_memory_answer = ws_skip_prefix_nocase(definition->name, "memory_") &&
                                     ws_strings_find_nocase(&definition->groups, "memory") >= 0;
        if (!section && (!formula || formula->op == WS_OP_NUMBER || part_of_memory_answer))
            continue;
        struct ws_planned_value *planned = plan_value(calculator, definition);
        bool by_name = false;
        WS_EACH (name, selection->metrics)
            by_name |= ws_core_definition(core, *name) == definition;
        if (planned && (!planned->blank.beyond_core || by_name))
            add_entry(calculator, &calculator->plan->metrics, planned, section);
    }
}

void ws_calculate_metrics(struct ws_calculator *calculator, ws_metric_values *metrics)
{
    if (!calculator->plan)
        return;
    if (starts_list(calculator, &calculator->plan->metrics))
        plan_metrics(calculator);
    /* The elapsed time is always added. */
    compute_list(calculator, &calculator->plan->metrics, 1, metrics);
}

static const char *rejected_node(const struct ws_expression *expression,
                                 const struct ws_topdown *topdown)
{
    if (expression->op == WS_OP_METRIC) {
        const struct ws_metric_value *node =
            ws_metric_values_find(&topdown->nodes, expression->name);
        if (node && node->impossible)
            return node->reason;
        /* The verdict is chosen later, so a reason here means that the whole tree was rejected. */
        if (!node && topdown->verdict.reason)
            return topdown->verdict.reason;
    }
    const char *reason = NULL;
    for (size_t i = 0; !reason && i < WS_MAX_OPERANDS && expression->operands[i]; i++)
        reason = rejected_node(expression->operands[i], topdown);
    return reason;
}

void ws_withdraw_dependent_metrics(struct ws_calculator *calculator, struct ws_topdown *topdown)
{
    if (!topdown->impossible)
        return;
    WS_EACH (metric, topdown->metrics) {
        const struct ws_definition *definition =
            ws_core_definition(calculator->view->core, metric->name);
        const struct ws_expression *formula =
            definition ? ws_expand(&calculator->expander, definition)->expression : NULL;
        const char *reason = formula ? rejected_node(formula, topdown) : NULL;
        if (reason)
            ws_metric_reject(metric, reason);
    }
}

const char *ws_failed_check(struct ws_calculator *calculator)
{
    if (!calculator->plan)
        return NULL;
    struct ws_planned_list *checks = &calculator->plan->checks;
    if (starts_list(calculator, checks)) {
        WS_EACH (definition, calculator->view->core->definitions) {
            if ((*definition)->kind == WS_CHECK)
                add_entry(calculator, checks, plan_value(calculator, *definition), NULL);
        }
    }
    WS_EACH (check, checks->entries) {
        const struct ws_definition *definition = check->value->definition;
        if (compute(calculator, check->value, false).value == 0)
            return definition->meaning ? definition->meaning : definition->name;
    }
    return NULL;
}
