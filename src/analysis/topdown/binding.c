#include "analysis/topdown/binding.h"

#include <math.h>

struct binder {
    struct ws_arena *arena;
    const struct ws_view *view;
    struct ws_binding *binding;
};

/* The node or metric being bound. Each is bound by itself, so that it has one value everywhere. */
struct metric {
    ws_event_set events;
    /* Counts from several groups are scaled to the time base's count of this clock event. */
    const struct ws_event *clock;
    const struct ws_merged_group *time_base;
};

static void bind_metric(struct binder *binder, const struct ws_expression *formula);

static void emit(struct binder *binder, struct ws_step step)
{
    WS_PUSH(binder->arena, binder->binding->steps, step);
}

static void emit_count(struct binder *binder, const struct ws_merged_group *merged,
                       const struct ws_event *event)
{
    struct ws_binding *binding = binder->binding;
    size_t counter = (size_t)ws_view_find(binder->view, merged, event);
    size_t input = 0;
    while (input < binding->inputs.count && (binding->inputs.at[input].merged != merged ||
                                             binding->inputs.at[input].counter != counter))
        input++;
    if (input == binding->inputs.count)
        WS_PUSH(binder->arena, binding->inputs,
                (struct ws_bound_count){
                    .merged = merged, .counter = counter, .value = merged->totals[counter]});
    emit(binder, (struct ws_step){.op = WS_OP_EVENT, .input = input});
}

static void emit_event(struct binder *binder, struct metric *metric,
                       const struct ws_merged_group *merged, const struct ws_event *event)
{
    emit_count(binder, merged, event);
    int clock = metric->clock ? ws_view_find(binder->view, merged, metric->clock) : -1;
    if (clock < 0 || merged->totals[clock] <= 0)
        return;
    if (!metric->time_base)
        metric->time_base = merged;
    if (metric->time_base == merged)
        return;
    emit_count(binder, merged, metric->clock);
    emit(binder, (struct ws_step){.op = WS_OP_DIVIDE, .operand_count = 2});
    emit_count(binder, metric->time_base, metric->clock);
    emit(binder, (struct ws_step){.op = WS_OP_MULTIPLY, .operand_count = 2});
}

static size_t usable(const struct ws_view *view, const struct ws_merged_group *merged,
                     const ws_event_set *events)
{
    size_t count = 0;
    WS_EACH (event, *events)
        count += ws_view_find(view, merged, *event) >= 0;
    return count;
}

/*
 * Among the groups that have all of `events`, prefers the one with most of the metric's events,
 * then one with the clock, then the one that ran longest.
 */
static const struct ws_merged_group *
best_group(const struct ws_view *view, const ws_event_set *events, const struct metric *metric)
{
    const struct ws_merged_group *best = NULL;
    size_t best_rank = 0;
    WS_EACH (merged, view->groups) {
        if (usable(view, merged, events) < events->count)
            continue;
        bool timed = metric->clock && ws_view_find(view, merged, metric->clock) >= 0;
        const size_t rank = 2 * usable(view, merged, &metric->events) + timed;
        if (!best || rank > best_rank ||
            (rank == best_rank && ws_ran_clearly_longer(merged, best))) {
            best = merged;
            best_rank = rank;
        }
    }
    return best;
}

/* Binds the largest subexpressions whose events are all in one group to that group. */
static void bind_part(struct binder *binder, struct metric *metric,
                      const struct ws_expression *part, const struct ws_merged_group *merged)
{
    if (!merged && part->op != WS_OP_NUMBER && part->op != WS_OP_METRIC) {
        ws_event_set events = {0};
        ws_expression_events(binder->arena, part, false, &events);
        merged = best_group(binder->view, &events, metric);
    }
    if (part->op == WS_OP_METRIC) {
        bind_metric(binder, part->operands[0]);
    } else if (part->op == WS_OP_EVENT && merged) {
        emit_event(binder, metric, merged, part->event);
    } else if (part->op == WS_OP_EVENT) {
        emit(binder, (struct ws_step){.op = WS_OP_NUMBER, .number = NAN});
    } else {
        struct ws_step step = {.op = part->op, .number = part->number};
        while (step.operand_count < WS_MAX_OPERANDS && part->operands[step.operand_count])
            bind_part(binder, metric, part->operands[step.operand_count++], merged);
        emit(binder, step);
    }
    if (part->name && binder->binding->steps.count)
        binder->binding->steps.at[binder->binding->steps.count - 1].name = part->name;
}

/* Chooses the clock event that shares a group with most of these events. */
static const struct ws_event *choose_clock(const struct ws_view *view, const ws_event_set *events)
{
    const struct ws_event *best = NULL;
    size_t best_count = 0;
    WS_EACH (name, view->core->clocks) {
        const struct ws_event *clock = ws_core_event(view->core, *name);
        size_t count = 0;
        WS_EACH (event, *events) {
            bool together = false;
            WS_EACH (merged, view->groups)
                together |= clock && ws_view_find(view, merged, clock) >= 0 &&
                            ws_view_find(view, merged, *event) >= 0;
            count += together;
        }
        if (count > best_count) {
            best = clock;
            best_count = count;
        }
    }
    return best;
}

static void bind_metric(struct binder *binder, const struct ws_expression *formula)
{
    struct metric metric = {0};
    ws_expression_events(binder->arena, formula, false, &metric.events);
    const struct ws_merged_group *whole = best_group(binder->view, &metric.events, &metric);
    if (!whole)
        metric.clock = choose_clock(binder->view, &metric.events);
    bind_part(binder, &metric, formula, whole);
}

struct ws_error *ws_bind(struct ws_arena *arena, const struct ws_view *view,
                         const struct ws_expression *formula, struct ws_binding *binding)
{
    *binding = (struct ws_binding){0};
    bind_metric(&(struct binder){.arena = arena, .view = view, .binding = binding}, formula);
    binding->stack = WS_NEW(arena, double, binding->steps.count + WS_MAX_OPERANDS);
    return ws_arena_error(arena);
}

void ws_binding_refresh(struct ws_binding *binding)
{
    WS_EACH (input, binding->inputs)
        input->value = input->merged->totals[input->counter];
}

void ws_binding_drop_floor(struct ws_binding *binding)
{
    const size_t count = binding->steps.count;
    if (count > 2 && binding->steps.at[count - 1].op == WS_OP_MAX &&
        binding->steps.at[count - 2].op == WS_OP_NUMBER)
        binding->steps.count -= 2;
}

double ws_binding_value(const struct ws_binding *binding)
{
    double *top = binding->stack;
    WS_EACH (step, binding->steps) {
        top -= step->operand_count;
        if (step->op == WS_OP_NUMBER)
            *top = step->number;
        else if (step->op == WS_OP_EVENT)
            *top = binding->inputs.at[step->input].value;
        else
            *top = ws_operator_apply(step->op, top);
        top++;
    }
    return binding->stack[0];
}
