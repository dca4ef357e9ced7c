#include "analysis/topdown/formula_trace.h"

#include "analysis/topdown/calculator.h"
#include "analysis/topdown/infer_core.h"
#include "analysis/topdown/sampled_view.h"
#include "analysis/topdown/worked_formula.h"
#include "base/text.h"

#include <math.h>

/* In percentage points. A saved result's values are rounded. */
#define SAME_VALUE 0.001

struct ws_error *ws_view_of_result(struct ws_arena *arena, struct ws_catalog *catalog,
                                   const struct ws_result *result, struct ws_view *view)
{
    const struct ws_measurement *measurement = result->measurement;
    struct ws_core_choice *choices =
        WS_NEW(arena, struct ws_core_choice, measurement->types.count + 1);
    if (!choices)
        return &ws_enomem;
    const struct ws_core **core = &choices[result->type < 0 ? 0 : result->type].core;
    if (measurement->counts.groups.count || !result->hotspots)
        WS_TRY(ws_choose_cores(arena, catalog, measurement, choices));
    else
        WS_TRY(ws_catalog_core(catalog, result->core, core));
    return ws_view_init(view, arena, measurement, result->type, *core);
}

struct tracer {
    struct ws_arena *arena;
    const struct ws_result *result;
    struct ws_calculator calculator;
};

static struct ws_node_trace describe_node(const struct ws_core *core, const char *name)
{
    const struct ws_definition *definition = ws_core_definition(core, name);
    if (!definition)
        return (struct ws_node_trace){.name = name, .threshold = NAN};
    return (struct ws_node_trace){.name = name,
                                  .meaning = definition->meaning,
                                  .advice = definition->advice,
                                  .threshold = definition->threshold};
}

/* A value may instead be one that another tool reported, or that was saved from other formulas. */
static bool comes_from(const struct ws_topdown *whole, const struct ws_metric_value *node,
                       double fraction)
{
    return node->impossible || whole->unexplained_percent > 0 ||
           fabs(fmin(fmax(100 * fraction, 0), 100) - node->value) < SAME_VALUE;
}

static struct ws_error *trace_node(struct tracer *tracer, const struct ws_metric_value *node,
                                   struct ws_node_trace *trace)
{
    const struct ws_view *view = tracer->calculator.view;
    *trace = describe_node(view->core, node->name);
    const struct ws_definition *definition = ws_core_definition(view->core, node->name);
    const struct ws_expression *expression =
        definition ? ws_expand(&tracer->calculator.expander, definition)->expression : NULL;
    if (!expression)
        return NULL;
    ws_event_set events = {0};
    ws_expression_events(tracer->arena, expression, true, &events);
    WS_EACH (event, events)
        WS_PUSH(tracer->arena, trace->events, ws_copy(tracer->arena, (*event)->name));
    struct ws_binding binding;
    WS_TRY(ws_bind(tracer->arena, view, expression, &binding));
    if (comes_from(&tracer->result->whole, node, ws_binding_value(&binding)))
        trace->formula = ws_work_formula(tracer->arena, node->name, &binding);
    return NULL;
}

static void add_function_nodes(const struct tracer *tracer, struct ws_formula_trace *trace)
{
    const struct ws_result *result = tracer->result;
    ws_strings names = {0};
    for (size_t i = 0; result->hotspots && i < result->hotspots->functions.count; i++) {
        const struct ws_topdown *topdown = result->hotspots->functions.at[i].topdown;
        for (size_t j = 0; topdown && j < topdown->nodes.count; j++) {
            if (!ws_metric_values_find(&result->whole.nodes, topdown->nodes.at[j].name))
                ws_strings_add(tracer->arena, &names, topdown->nodes.at[j].name);
        }
    }
    WS_EACH (name, names)
        WS_PUSH(tracer->arena, trace->function_nodes,
                describe_node(tracer->calculator.view->core, *name));
}

static double count_of(const struct ws_view *view, const struct ws_event *event)
{
    WS_EACH (merged, view->groups) {
        const int counter = ws_view_find(view, merged, event);
        if (counter >= 0)
            return merged->totals[counter];
    }
    return NAN;
}

static double width_of(struct ws_expander expander, const struct ws_core *core)
{
    expander.core = core;
    expander.done = NULL;
    const struct ws_definition *width = ws_core_definition(core, "width");
    const struct ws_expression *value = width ? ws_expand(&expander, width)->expression : NULL;
    return value && value->op == WS_OP_NUMBER ? value->number : NAN;
}

/* The width is unknown if the candidate CPUs for imported counts differ in it. */
static struct ws_error *find_width(const struct tracer *tracer, struct ws_catalog *catalog,
                                   double *width)
{
    const struct ws_result *result = tracer->result;
    const struct ws_measurement *measurement = result->measurement;
    const struct ws_core *core = tracer->calculator.view->core;
    *width = width_of(tracer->calculator.ideal, core);
    const struct ws_event *slots = ws_core_event(core, "slots");
    const struct ws_event *cycles = ws_core_event(core, "cycles");
    if (measurement->run.model && slots && cycles)
        *width = round(count_of(tracer->calculator.view, slots) /
                       count_of(tracer->calculator.view, cycles));
    WS_EACH (name, result->candidates) {
        const struct ws_core_file *cpu = ws_catalog_file(catalog, *name);
        const char *pmu = result->type < 0 ? NULL : measurement->types.at[result->type].pmu;
        const char *part = cpu ? ws_cpu_core_name(cpu, pmu) : NULL;
        if (part)
            WS_TRY(ws_catalog_core(catalog, part, &core));
        if (width_of(tracer->calculator.ideal, core) != *width)
            *width = NAN;
    }
    return NULL;
}

struct ws_error *ws_trace_formulas(struct ws_arena *arena, struct ws_catalog *catalog,
                                   const struct ws_result *result,
                                   struct ws_formula_trace *formula_trace)
{
    struct ws_view view;
    WS_TRY(ws_view_of_result(arena, catalog, result, &view));
    struct ws_sampled_view sampled;
    const bool from_samples = !view.groups.count && result->hotspots && result->hotspots->whole;
    if (from_samples) {
        WS_TRY(ws_sampled_view_init(&sampled, arena, result->measurement,
                                    result->hotspots->whole_type, view.core, result->hotspots));
        ws_sampled_view_move(&sampled, NULL);
    }
    WS_SCRATCH_ARENA(scratch, arena);
    struct tracer tracer = {
        .arena = arena,
        .result = result,
        .calculator = ws_calculator_for(arena, &scratch, from_samples ? &sampled.view : &view)};
    const struct ws_core *core = view.core;
    if (result->measurement->run.model && result->measurement->types.count)
        WS_TRY(ws_catalog_core(catalog, result->measurement->types.at->core, &core));
    *formula_trace = (struct ws_formula_trace){.vendor = core->vendor};
    WS_TRY(find_width(&tracer, catalog, &formula_trace->width));
    WS_EACH (node, result->whole.nodes) {
        struct ws_node_trace trace;
        WS_TRY(trace_node(&tracer, node, &trace));
        WS_PUSH(arena, formula_trace->nodes, trace);
    }
    add_function_nodes(&tracer, formula_trace);
    return ws_arena_error(arena);
}
