#include "analysis/topdown/plans.h"

#include "analysis/topdown/totals.h"
#include "base/text.h"

#include <string.h>

enum {
    /* Multiplexing can leave other events uncounted in every interval. */
    MAX_PLANS = 64,
    MAX_GROUPS = 128,
};

struct kept_plan {
    struct ws_formula_plan *plan;
    /* What the plan depends on, and what its bindings also depend on. */
    const uint8_t *states;
    const uint8_t *choices;
};

struct group_pair {
    const struct ws_merged_group *later;
    const struct ws_merged_group *earlier;
};

struct ws_formula_plans {
    struct ws_arena *arena;
    WS_VEC(struct kept_plan) kept;
    /* The groups that have an event in common, between which a binding must choose. */
    WS_VEC(struct group_pair) rivals;
    /* The counts of the core's clocks, which a binding may divide by. */
    WS_VEC(const double *) clocks;
    /* The description of the current window. */
    uint8_t *states;
    size_t state_count;
    uint8_t *choices;
};

static bool reads_seconds(const struct ws_expression *expression)
{
    bool reads =
        expression && expression->op == WS_OP_NAME && ws_strcaseeq(expression->name, "seconds");
    for (size_t i = 0; expression && !reads && i < WS_MAX_OPERANDS; i++)
        reads = reads_seconds(expression->operands[i]);
    return reads;
}

/* A window's length becomes a constant in the formulas that read it. */
static bool depends_on_length(const struct ws_core *core)
{
    WS_EACH (definition, core->definitions) {
        WS_EACH (formula, (*definition)->formulas) {
            if (reads_seconds(formula->expression) || reads_seconds(formula->when))
                return true;
        }
    }
    return false;
}

static bool share_an_event(const struct ws_merged_group *one, const struct ws_merged_group *other)
{
    WS_EACH (event, one->events) {
        if (ws_event_set_find(&other->events, *event) >= 0)
            return true;
    }
    return false;
}

static void add_group(struct ws_formula_plans *plans, const struct ws_view *view,
                      struct ws_merged_group *merged)
{
    merged->states = WS_NEW(plans->arena, enum ws_event_state, merged->events.count);
    plans->state_count += merged->events.count;
    for (const struct ws_merged_group *earlier = view->groups.at; earlier < merged; earlier++) {
        if (share_an_event(merged, earlier))
            WS_PUSH(plans->arena, plans->rivals, (struct group_pair){merged, earlier});
    }
    WS_EACH (name, view->core->clocks) {
        const struct ws_event *clock = ws_core_event(view->core, *name);
        const int counter = clock ? ws_event_set_find(&merged->events, clock) : -1;
        if (counter >= 0)
            WS_PUSH(plans->arena, plans->clocks, &merged->totals[counter]);
    }
}

void ws_keep_plans(struct ws_arena *arena, struct ws_view *view)
{
    view->event_list = ws_find_totals(arena, view->measurement, view->type);
    if (view->groups.count > MAX_GROUPS || depends_on_length(view->core))
        return;
    struct ws_formula_plans *plans =
        WS_CLONE(arena, (struct ws_formula_plans){.arena = arena, .state_count = 1});
    if (!plans)
        return;
    WS_EACH (merged, view->groups)
        add_group(plans, view, merged);
    plans->states = WS_NEW(arena, uint8_t, plans->state_count);
    plans->choices = WS_NEW(arena, uint8_t, plans->rivals.count + plans->clocks.count);
    view->plans = arena->failed ? NULL : plans;
    ws_view_move(view, view->window);
}

static void describe_window(struct ws_formula_plans *plans, const struct ws_view *view,
                            const struct ws_facts *facts)
{
    uint8_t *next = plans->states;
    bool was_enabled = false;
    WS_EACH (merged, view->groups) {
        was_enabled |= merged->enabled > 0;
        for (size_t i = 0; i < merged->events.count; i++)
            *next++ = (uint8_t)merged->states[i];
    }
    *next = (uint8_t)(was_enabled | (facts->whole_cores == 0) << 1);
    next = plans->choices;
    WS_EACH (pair, plans->rivals)
        *next++ = ws_ran_clearly_longer(pair->later, pair->earlier);
    WS_EACH (clock, plans->clocks)
        *next++ = **clock > 0;
}

static struct ws_formula_plan *new_plan(struct ws_arena *arena, const struct ws_core *core)
{
    const size_t count = core->definitions.count;
    struct ws_formula_plan plan = {.arena = arena,
                                   .expansions = WS_NEW(arena, struct ws_expansion *, count),
                                   .ideal_expansions = WS_NEW(arena, struct ws_expansion *, count),
                                   .values = WS_NEW(arena, struct ws_planned_value *, count)};
    return plan.expansions && plan.ideal_expansions && plan.values ? WS_CLONE(arena, plan) : NULL;
}

struct ws_formula_plan *ws_plan_for(struct ws_arena *scratch, const struct ws_view *view,
                                    const struct ws_facts *facts)
{
    struct ws_formula_plans *plans = view->plans;
    if (!plans)
        return new_plan(scratch, view->core);
    describe_window(plans, view, facts);
    const size_t choice_count = plans->rivals.count + plans->clocks.count;
    WS_EACH (kept, plans->kept) {
        if (memcmp(kept->states, plans->states, plans->state_count) == 0) {
            kept->plan->keeps_bindings = memcmp(kept->choices, plans->choices, choice_count) == 0;
            return kept->plan;
        }
    }
    if (plans->kept.count == MAX_PLANS)
        return new_plan(scratch, view->core);
    const struct kept_plan kept = {
        .plan = new_plan(plans->arena, view->core),
        .states = ws_arena_clone(plans->arena, plans->states, plans->state_count),
        .choices = ws_arena_clone(plans->arena, plans->choices, choice_count)};
    if (!kept.plan || plans->arena->failed || !WS_APPEND(plans->arena, plans->kept, kept))
        return new_plan(scratch, view->core);
    kept.plan->is_kept = kept.plan->keeps_bindings = true;
    return kept.plan;
}
