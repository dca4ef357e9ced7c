#include "analysis/topdown/dead_counters.h"

#include "base/text.h"

#include <math.h>

/* Within this many cycles, or this much CPU time, every unavoidable event must have occurred. */
#define CYCLES_THAT_TRIGGER_ALL 1e6
#define SECONDS_THAT_TRIGGER_ALL 0.01
/* A multiplexed counter can miss the start-up, where a tight loop has nearly all of its misses. */
#define CYCLES_THAT_TRIGGER_MISSES 1e9

/* A core that reports stalled cycles is at least about this wide. */
#define TYPICAL_WIDTH 4.0
/* Backend stalls below this share of the cycles are as good as none. */
#define NO_STALLS 0.01
/* The share of the cycles that may be neither work, nor a stall, nor a misprediction. */
#define MAX_UNACCOUNTED 0.4

enum role {
    CYCLES,
    INSTRUCTIONS,
    FRONTEND_STALLS,
    BACKEND_STALLS,
    /* Any work triggers the events before this. The misses can be 0 only for a short time. */
    BRANCH_MISSES = 11,
    ROLES = 16,
    /* The counter has the kernel's generic code for backend stalls, and not the core's own. */
    GENERIC_BACKEND_STALLS = ROLES,
    /* Set once the roles are found, so that a counter with none is not searched again. */
    LOOKED_AT,
};

static const char *const role_names[ROLES] = {[CYCLES] = "cycles",
                                              [INSTRUCTIONS] = "instructions",
                                              [FRONTEND_STALLS] = "stalled-cycles-frontend",
                                              [BACKEND_STALLS] = "stalled-cycles-backend",
                                              "branches",
                                              "ref-cycles",
                                              "bus-cycles",
                                              "L1-dcache-loads",
                                              "L1-icache-loads",
                                              "dTLB-loads",
                                              "branch-loads",
                                              [BRANCH_MISSES] = "branch-misses",
                                              "branch-load-misses",
                                              "cache-references",
                                              "cache-misses",
                                              "L1-dcache-load-misses"};

static bool has_generic_code(const struct ws_event *event, const char *name)
{
    struct ws_event_code code;
    return ws_generic_event_find(name, &code) && ws_event_code_equal(code, event->code);
}

static uint32_t find_roles(const struct ws_core *core, const struct ws_event *event)
{
    uint32_t roles = 1U << LOOKED_AT;
    for (unsigned role = 0; role < ROLES; role++) {
        const struct ws_event *own = ws_core_event(core, role_names[role]);
        if (has_generic_code(event, role_names[role]) ||
            (own && ws_event_code_equal(own->code, event->code)))
            roles |= 1U << role;
    }
    return roles | (uint32_t)has_generic_code(event, role_names[BACKEND_STALLS])
                       << GENERIC_BACKEND_STALLS;
}

/* Whether the counter has any of the roles from `first` to `last`. */
static bool has_role(const struct ws_view *view, const struct ws_merged_group *merged,
                     size_t counter, enum role first, enum role last)
{
    if (!merged->roles[counter])
        merged->roles[counter] = find_roles(view->core, merged->events.at[counter]);
    return ws_bits(merged->roles[counter], first, last + 1 - first);
}

static bool is_unavoidable(const struct ws_view *view, const struct ws_merged_group *merged,
                           size_t counter)
{
    return merged->events.at[counter]->trigger == WS_TRIGGER_ALWAYS ||
           has_role(view, merged, counter, CYCLES, BRANCH_MISSES - 1);
}

static bool was_counted(const struct ws_merged_group *merged, size_t counter)
{
    return merged->running > 0 &&
           merged->copies.at[0]->counters.at[counter].state == WS_EVENT_COUNTED;
}

/* The largest and the smallest count of the unavoidable events; NAN if none was counted. */
static void find_work(const struct ws_view *view, double *most, double *least)
{
    *most = *least = NAN;
    WS_EACH (merged, view->groups) {
        for (size_t i = 0; i < merged->events.count; i++) {
            if (!was_counted(merged, i) || !is_unavoidable(view, merged, i))
                continue;
            *most = fmax(*most, merged->totals[i]);
            *least = fmin(*least, merged->totals[i]);
        }
    }
}

/* The CPU time tells that this core type ran only if there is no other. */
static bool clock_shows_work(const struct ws_view *view)
{
    const struct ws_measurement *measurement = view->measurement;
    if (measurement->types.count > 1 || view->window.scope != WS_ALL_SCOPES ||
        view->window.end - view->window.first < measurement->counts.slice_ends.count)
        return false;
    double seconds = measurement->run.user;
    WS_EACH (group, measurement->counts.groups) {
        const struct ws_counter *counter = group->counters.at;
        if (group->counters.count && ws_skip_prefix_nocase(counter->name, "task-clock"))
            seconds =
                fmax(seconds, ws_group_sum(group, 0, view->window).scaled /
                                  fmin(ws_unit_per_second(ws_unit_named(counter->unit)), 1e9));
    }
    return seconds >= SECONDS_THAT_TRIGGER_ALL;
}

static bool is_false_zero(const struct ws_view *view, const struct ws_merged_group *merged,
                          size_t counter)
{
    const bool is_miss = has_role(view, merged, counter, BRANCH_MISSES, ROLES - 1);
    if (!is_miss && !is_unavoidable(view, merged, counter))
        return false;
    double most = NAN;
    double least = NAN;
    find_work(view, &most, &least);
    if (!(most >= CYCLES_THAT_TRIGGER_ALL) && !clock_shows_work(view))
        return false;
    if (!is_miss)
        return true;
    if (ws_merged_group_sum(merged, counter, ws_counts_whole(&view->measurement->counts)).raw > 0)
        return false;
    return least == 0 || most >= CYCLES_THAT_TRIGGER_MISSES ||
           ws_merged_group_coverage(merged) >= WS_FULL_COVERAGE;
}

/* NAN unless it was counted, and above 0. */
static double positive_count(const struct ws_view *view, enum role role)
{
    WS_EACH (merged, view->groups) {
        for (size_t i = 0; i < merged->events.count; i++) {
            if (merged->totals[i] > 0 && has_role(view, merged, i, role, role))
                return merged->totals[i];
        }
    }
    return NAN;
}

/* Each is for one cycle. */
struct cycle_use {
    double instructions;
    double backend_stalls;
    /* Frontend stalls and mispredictions. */
    double other_losses;
};

static struct cycle_use cycle_use_of(const struct ws_view *view)
{
    const double cycles = positive_count(view, CYCLES);
    const double mispredicted =
        WS_TYPICAL_MISPREDICT_CYCLES * fmax(positive_count(view, BRANCH_MISSES), 0);
    return (struct cycle_use){.instructions = positive_count(view, INSTRUCTIONS) / cycles,
                              .backend_stalls = positive_count(view, BACKEND_STALLS) / cycles,
                              .other_losses =
                                  (positive_count(view, FRONTEND_STALLS) + mispredicted) / cycles};
}

static double left_to_backend(struct cycle_use use)
{
    return 1 - use.instructions / TYPICAL_WIDTH - use.other_losses;
}

/*
 * A cycle that stalls at neither end takes in at least one instruction. On some CPUs the kernel's
 * generic event counts something else than backend stalls, and falls far short of that.
 */
static bool misses_backend_stalls(const struct ws_view *view)
{
    const struct cycle_use use = cycle_use_of(view);
    return 1 - use.instructions - use.other_losses - use.backend_stalls > MAX_UNACCOUNTED ||
           (use.backend_stalls < NO_STALLS && left_to_backend(use) > MAX_UNACCOUNTED);
}

bool ws_is_dead_counter(const struct ws_view *view, const struct ws_merged_group *merged,
                        size_t counter)
{
    if (view->measurement->run.source != WS_SOURCE_IMPORTED || !merged->roles)
        return false;
    if (merged->totals[counter] <= 0)
        return is_false_zero(view, merged, counter);
    return has_role(view, merged, counter, GENERIC_BACKEND_STALLS, GENERIC_BACKEND_STALLS) &&
           misses_backend_stalls(view);
}

void ws_mark_dead_totals(struct ws_view *view, struct ws_topdown *topdown)
{
    WS_EACH (merged, view->groups) {
        for (size_t i = 0; i < merged->events.count; i++) {
            if (!was_counted(merged, i) || !ws_is_dead_counter(view, merged, i) ||
                ws_view_state(view, merged->events.at[i]) == WS_EVENT_COUNTED)
                continue;
            WS_EACH (total, topdown->totals) {
                if (ws_strcaseeq(total->name, merged->copies.at[0]->counters.at[i].name))
                    total->state = WS_EVENT_DEAD;
            }
        }
    }
}

static const char *explain_backend_stalls(struct ws_arena *arena, const struct ws_view *view,
                                          const char *name)
{
    const struct cycle_use use = cycle_use_of(view);
    return ws_format(arena,
                     "%s does not count this CPU's backend stalls, and is left out. It has %.2g%% "
                     "of the cycles, but %.2f instructions a cycle, frontend stalls and "
                     "mispredictions leave about %.0f%% to the back end.",
                     name, 100 * use.backend_stalls, use.instructions,
                     10 * round(10 * left_to_backend(use)));
}

void ws_explain_dead_counters(struct ws_arena *arena, const struct ws_view *view,
                              const struct ws_topdown *topdown, ws_strings *warnings)
{
    const bool imported = view->measurement->run.source == WS_SOURCE_IMPORTED;
    ws_strings zeros = {0};
    WS_EACH (total, topdown->totals) {
        if (total->state != WS_EVENT_DEAD)
            continue;
        if (imported && total->value > 0)
            WS_PUSH(arena, *warnings, explain_backend_stalls(arena, view, total->name));
        else
            WS_PUSH(arena, zeros, total->name);
    }
    if (zeros.count && !view->measurement->run.no_counters)
        ws_strings_addf(arena, warnings, "Dead counters, which read 0 %s: %s.",
                        imported ? "although any program that runs triggers them"
                                 : "on a loop that must trigger them",
                        ws_strings_join(arena, &zeros, ", ", ", "));
}
