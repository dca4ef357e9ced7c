#include "analysis/topdown/view.h"

#include "analysis/topdown/dead_counters.h"
#include "catalog/spelling.h"

#include <linux/perf_event.h>
#include <math.h>

/* This is about one multiplexing interval. */
#define MIN_BUCKET_NS 4e6

static struct ws_spelling spelling_of(struct ws_arena *arena, const struct ws_run_info *run,
                                      const struct ws_counter *counter)
{
    struct ws_spelling spelling;
    ws_error_destroy(ws_spelling_parse(arena, counter->name, &spelling));
    if (run->source != WS_SOURCE_IMPORTED && spelling.privilege == WS_PRIVILEGE_ALL)
        spelling.privilege = run->privilege;
    return spelling;
}

/* User and kernel counts must never meet in one ratio, so only the commonest kind is used. */
static enum ws_privilege main_privilege(struct ws_arena *arena, const struct ws_view *view)
{
    const struct ws_measurement *measurement = view->measurement;
    if (measurement->run.source != WS_SOURCE_IMPORTED && !measurement->run.selection.events_only)
        return measurement->run.privilege;
    size_t votes[WS_LENGTH(ws_privilege_names)] = {0};
    enum ws_privilege commonest = measurement->run.privilege;
    WS_EACH (group, measurement->counts.groups) {
        WS_EACH (counter, group->counters) {
            enum ws_privilege privilege = spelling_of(arena, &measurement->run, counter).privilege;
            if (group->type == view->type && ++votes[privilege] > votes[commonest])
                commonest = privilege;
        }
    }
    return commonest;
}

static const struct ws_event *resolve(struct ws_arena *arena, struct ws_view *view,
                                      const struct ws_counter *counter, enum ws_privilege privilege)
{
    struct ws_spelling spelling = spelling_of(arena, &view->measurement->run, counter);
    const struct ws_event *event = NULL;
    if (spelling.privilege == privilege && !spelling.other_context) {
        event = ws_event_from_text(arena, view->core, counter->name);
        /* A name= term overrides what perf prints, but not always. */
        if (!event && spelling.label)
            event = ws_event_from_text(arena, view->core, spelling.label);
    }
    struct ws_event_code unused;
    bool generic = spelling.name && ws_generic_event_find(spelling.name, &unused);
    if (event && spelling.name && !generic && ws_core_event(view->core, spelling.name))
        view->recognised += 1 + (ws_core_event_by_code(view->core, event->code) != NULL);
    view->has_core_events |= event && event->code.type == PERF_TYPE_RAW && !generic;
    if (event)
        return event;
    return WS_CLONE(arena, (struct ws_event){.name = counter->name,
                                             .code = ws_event_code_of_name(counter->name)});
}

static bool is_copy(const struct ws_merged_group *merged, const struct ws_group *group,
                    const ws_event_set *events)
{
    bool same = merged->events.count == events->count;
    for (size_t i = 0; same && i < events->count; i++)
        same = ws_event_code_equal(merged->events.at[i]->code, events->at[i]->code) &&
               merged->copies.at[0]->counters.at[i].state == group->counters.at[i].state;
    return same;
}

static struct ws_error *add_group(struct ws_view *view, struct ws_arena *arena,
                                  const struct ws_group *group, enum ws_privilege privilege)
{
    ws_event_set events = {0};
    WS_EACH (counter, group->counters)
        WS_PUSH(arena, events, resolve(arena, view, counter, privilege));
    WS_TRY(ws_arena_error(arena));
    struct ws_merged_group *merged = NULL;
    WS_EACH (known, view->groups) {
        if (is_copy(known, group, &events))
            merged = known;
    }
    if (!merged)
        merged =
            WS_APPEND(arena, view->groups,
                      (struct ws_merged_group){.events = events,
                                               .totals = WS_NEW(arena, double, events.count),
                                               .roles = WS_NEW(arena, uint32_t, events.count)});
    if (merged)
        WS_PUSH(arena, merged->copies, group);
    return ws_arena_error(arena);
}

struct ws_error *ws_view_init(struct ws_view *view, struct ws_arena *arena,
                              const struct ws_measurement *measurement, int type,
                              const struct ws_core *core)
{
    *view = (struct ws_view){.measurement = measurement, .type = type, .core = core};
    enum ws_privilege privilege = main_privilege(arena, view);
    WS_EACH (group, measurement->counts.groups) {
        if (group->type == type && type != WS_NO_TYPE && group->counters.count)
            WS_TRY(add_group(view, arena, group, privilege));
    }
    ws_view_move(view, ws_counts_whole(&measurement->counts));
    return NULL;
}

struct ws_sum ws_sum_copies(struct ws_sum sum, struct ws_sum copy)
{
    double running = sum.running + copy.running;
    if (copy.running > 0)
        sum.scaled += (copy.scaled - sum.scaled) * (copy.running / running);
    return (struct ws_sum){.enabled = copy.enabled > sum.enabled ? copy.enabled : sum.enabled,
                           .running = running,
                           .raw = sum.raw + copy.raw,
                           .scaled = sum.scaled};
}

struct ws_sum ws_merged_group_sum(const struct ws_merged_group *merged, size_t counter,
                                  struct ws_window window)
{
    struct ws_sum sum = {0};
    WS_EACH (group, merged->copies)
        sum = ws_sum_copies(sum, ws_group_sum(*group, counter, window));
    return sum;
}

void ws_merged_group_sum_slices(const struct ws_merged_group *merged, size_t counter,
                                struct ws_window window, struct ws_sum *sums)
{
    ws_group_sum_slices(merged->copies.at[0], counter, window, sums);
    for (size_t copy = 1; copy < merged->copies.count; copy++) {
        struct ws_sum more[WS_SLICES_AT_ONCE];
        ws_group_sum_slices(merged->copies.at[copy], counter, window, more);
        for (size_t i = 0; i < window.end - window.first; i++)
            sums[i] = ws_sum_copies(sums[i], more[i]);
    }
}

struct ws_window ws_slice_window(int scope, size_t slice)
{
    return (struct ws_window){.scope = scope, .first = slice, .end = slice + 1};
}

double ws_window_runs(const struct ws_counts *counts, struct ws_window window)
{
    return counts->slicing == WS_SLICES_RUNS ? fmax(1, (double)(window.end - window.first)) : 1;
}

double ws_window_seconds(const struct ws_measurement *measurement, struct ws_window window)
{
    if (window.first == 0 && window.end == measurement->counts.slice_ends.count)
        return measurement->run.elapsed;
    return measurement->counts.slice_ends.at[window.end - 1] -
           ws_counts_slice_start(&measurement->counts, window.first);
}

/*
 * --drill changes each group's share of the time during the run, so one scale factor would favour
 * some phases. Time slices are joined into buckets instead, and each is scaled by itself.
 */
static double scale_by_bucket(const struct ws_merged_group *merged, size_t counter,
                              struct ws_window window)
{
    double total = 0;
    double rate = 0;
    struct ws_sum bucket = {0};
    for (size_t slice = window.first; slice < window.end; slice++) {
        bucket = ws_sum_spans(
            bucket, ws_merged_group_sum(merged, counter, ws_slice_window(window.scope, slice)));
        if (bucket.running < MIN_BUCKET_NS && (slice + 1 < window.end || bucket.running <= 0))
            continue;
        rate = bucket.raw / bucket.running;
        total += rate * bucket.enabled;
        bucket = (struct ws_sum){0};
    }
    return total + rate * bucket.enabled;
}

/*
 * Level 1 has the counters to itself at first, so one scale factor would give a program's start-up
 * too much weight. The first slice is then scaled by itself.
 */
struct ws_sum ws_scaled_group_sum(const struct ws_measurement *measurement,
                                  const struct ws_group *group, size_t counter,
                                  struct ws_window window)
{
    struct ws_sum sum = ws_group_sum(group, counter, window);
    if (!measurement->run.random_multiplexing || window.first || window.end < 2 ||
        measurement->counts.slicing == WS_SLICES_RUNS)
        return sum;
    const struct ws_sum first = ws_group_sum(group, counter, ws_slice_window(window.scope, 0));
    window.first++;
    const struct ws_sum rest = ws_group_sum(group, counter, window);
    if (rest.running > 0 && first.running * rest.enabled > rest.running * first.enabled &&
        2 * first.running > first.enabled)
        sum.scaled = first.scaled + rest.scaled;
    return sum;
}

double ws_merged_group_coverage(const struct ws_merged_group *merged)
{
    return merged->running < merged->enabled ? merged->running / merged->enabled : 1;
}

bool ws_ran_clearly_longer(const struct ws_merged_group *merged,
                           const struct ws_merged_group *other)
{
    return ws_merged_group_coverage(merged) > ws_merged_group_coverage(other) + 0.05;
}

static enum ws_event_state find_state(const struct ws_view *view,
                                      const struct ws_merged_group *merged, size_t counter)
{
    enum ws_event_state state = merged->copies.at[0]->counters.at[counter].state;
    if (state != WS_EVENT_COUNTED)
        return state;
    if (merged->running <= 0)
        return WS_EVENT_NOT_SCHEDULED;
    return ws_is_dead_counter(view, merged, counter) ? WS_EVENT_DEAD : WS_EVENT_COUNTED;
}

void ws_view_move(struct ws_view *view, struct ws_window window)
{
    view->window = window;
    WS_EACH (merged, view->groups) {
        for (size_t i = 0; i < merged->events.count; i++) {
            struct ws_sum sum = {0};
            WS_EACH (group, merged->copies)
                sum = ws_sum_copies(sum, ws_scaled_group_sum(view->measurement, *group, i, window));
            if (view->measurement->run.selection.drill)
                sum.scaled = scale_by_bucket(merged, i, window);
            merged->enabled = sum.enabled;
            merged->running = sum.running;
            merged->totals[i] = sum.scaled / ws_window_runs(&view->measurement->counts, window);
        }
    }
    WS_EACH (merged, view->groups) {
        for (size_t i = 0; merged->states && i < merged->events.count; i++)
            merged->states[i] = find_state(view, merged, i);
    }
}

static enum ws_event_state state_in_group(const struct ws_view *view,
                                          const struct ws_merged_group *merged, int counter)
{
    if (counter < 0)
        return WS_EVENT_ABSENT;
    return merged->states ? merged->states[counter] : find_state(view, merged, (size_t)counter);
}

int ws_view_find(const struct ws_view *view, const struct ws_merged_group *merged,
                 const struct ws_event *event)
{
    int counter = ws_event_set_find(&merged->events, event);
    return state_in_group(view, merged, counter) == WS_EVENT_COUNTED ? counter : -1;
}

enum ws_event_state ws_view_state(void *context, const struct ws_event *event)
{
    const struct ws_view *view = context;
    enum ws_event_state best = WS_EVENT_ABSENT;
    WS_EACH (merged, view->groups) {
        enum ws_event_state state =
            state_in_group(view, merged, ws_event_set_find(&merged->events, event));
        if (state < best)
            best = state;
    }
    /* An event without a code cannot be counted live, so its absence is not the machine's fault. */
    const struct ws_run_info *run = &view->measurement->run;
    if (event->code.type == WS_TYPE_NAME_ONLY && run->source != WS_SOURCE_IMPORTED && !run->model)
        return WS_EVENT_UNDEFINED;
    return best;
}
