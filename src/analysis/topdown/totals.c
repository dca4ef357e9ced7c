#include "analysis/topdown/totals.h"

#include "analysis/topdown/view.h"
#include "analysis/topdown/windows.h"
#include "base/text.h"
#include "catalog/spelling.h"

#include <linux/perf_event.h>
#include <math.h>
#include <string.h>

/* Less time off the CPU than this, in seconds, may be only the program's start-up. */
#define MIN_OFF_CPU_SECONDS 0.01

struct event_copy {
    const struct ws_group *group;
    size_t counter;
};

/* An event that several groups counted is shown once, with the best coverage that it had. */
struct listed_event {
    /* All of its total but the numbers. */
    struct ws_total blank;
    WS_VEC(struct event_copy) copies;
    /* Uncore PMUs that share a name each count their own traffic, so their counts are added. */
    bool adds_copies;
    bool is_task_clock;
};

struct ws_event_list {
    const struct ws_measurement *measurement;
    WS_VEC(struct listed_event) events;
};

static struct ws_total total_of(const struct ws_measurement *measurement, struct ws_window window,
                                const struct listed_event *event)
{
    struct ws_total total = event->blank;
    struct ws_sum sum = {0};
    WS_EACH (each, event->copies) {
        const struct ws_sum copy =
            ws_scaled_group_sum(measurement, each->group, each->counter, window);
        const double boxes = sum.scaled + copy.scaled;
        sum = ws_sum_copies(sum, copy);
        sum.scaled = event->adds_copies ? boxes : sum.scaled;
        const double running = copy.running < copy.enabled ? copy.running / copy.enabled : 1;
        if (copy.running > 0 && running > total.running)
            total.running = running;
    }
    /* A task that slept throughout truly counted 0, unlike a group that was not scheduled. */
    bool asleep = sum.enabled <= 0 && measurement->run.target == WS_TARGET_TASKS &&
                  measurement->run.source != WS_SOURCE_IMPORTED &&
                  ws_window_seconds(measurement, window) > 0;
    if (total.state == WS_EVENT_COUNTED && sum.running <= 0 && !asleep)
        total.state = WS_EVENT_NOT_SCHEDULED;
    if (asleep)
        total.running = 1;
    total.value = sum.scaled / ws_window_runs(&measurement->counts, window);
    return total;
}

static bool is_task_clock(const char *name)
{
    WS_SCOPED_ARENA(scratch);
    struct ws_spelling spelling;
    struct ws_event_code code;
    ws_error_destroy(ws_spelling_parse(&scratch, name, &spelling));
    return spelling.name && ws_generic_event_find(spelling.name, &code) &&
           code.type == PERF_TYPE_SOFTWARE && code.config == PERF_COUNT_SW_TASK_CLOCK;
}

static struct listed_event new_event(const struct ws_run_info *run,
                                     const struct ws_counter *counter, bool shared)
{
    return (struct listed_event){.blank = {.name = counter->name,
                                           .unit = ws_unit_named(counter->unit),
                                           .state = WS_EVENT_ABSENT,
                                           .shared = shared,
                                           .simulated = !shared && run->model},
                                 .adds_copies = shared && run->source == WS_SOURCE_IMPORTED &&
                                                strchr(counter->name, '/'),
                                 .is_task_clock = shared && is_task_clock(counter->name)};
}

static void add_core_type(struct ws_arena *arena, struct ws_event_list *list, ws_name_map *by_name,
                          int type)
{
    const struct ws_measurement *measurement = list->measurement;
    const bool shared = type == WS_NO_TYPE;
    WS_EACH (group, measurement->counts.groups) {
        /* The last counters serve only the confidence intervals and the self-check. */
        const size_t shown = ws_is_window_group(&measurement->run, group) ? WS_SQUARES_COUNTER
                                                                          : group->counters.count;
        for (size_t i = 0; group->type == type && i < shown; i++) {
            const struct ws_counter *counter = &group->counters.at[i];
            int position = ws_name_map_get_nocase(by_name, counter->name);
            if (position < 0 || !list->events.count) {
                position = (int)list->events.count;
                if (!WS_APPEND(arena, list->events, new_event(&measurement->run, counter, shared)))
                    return;
                ws_name_map_set_nocase(arena, by_name, counter->name, position);
            }
            struct listed_event *event = &list->events.at[position];
            if (event->blank.shared != shared)
                continue;
            WS_PUSH(arena, event->copies, (struct event_copy){group, i});
            if (counter->state < event->blank.state)
                event->blank.state = counter->state;
        }
    }
}

const struct ws_event_list *ws_find_totals(struct ws_arena *arena,
                                           const struct ws_measurement *measurement, int type)
{
    struct ws_event_list list = {.measurement = measurement};
    ws_name_map by_name = {0};
    add_core_type(arena, &list, &by_name, WS_NO_TYPE);
    if (type != WS_NO_TYPE)
        add_core_type(arena, &list, &by_name, type);
    return WS_CLONE(arena, list);
}

void ws_add_metric(struct ws_arena *arena, struct ws_topdown *topdown, const char *name,
                   struct ws_unit unit, double value)
{
    if (value >= 0 && isfinite(value))
        WS_PUSH(arena, topdown->metrics,
                (struct ws_metric_value){.name = name,
                                         .label = name,
                                         .unit = unit,
                                         .value = value,
                                         .low = NAN,
                                         .high = NAN});
}

/* `on_cpu` is the task clock's count in seconds, or NAN. */
static void add_times(struct ws_arena *arena, const struct ws_measurement *measurement,
                      double on_cpu, struct ws_topdown *topdown)
{
    const struct ws_window *window = &topdown->window;
    double elapsed = ws_window_seconds(measurement, *window);
    ws_add_metric(arena, topdown, "elapsed_seconds", WS_SECONDS, elapsed);
    if (measurement->run.target == WS_TARGET_CPUS || measurement->run.partial_time)
        return;
    if (window->scope == WS_ALL_SCOPES &&
        window->end - window->first == measurement->counts.slice_ends.count) {
        ws_add_metric(arena, topdown, "user_seconds", WS_SECONDS, measurement->run.user);
        ws_add_metric(arena, topdown, "system_seconds", WS_SECONDS, measurement->run.system);
        if (isnan(on_cpu) && measurement->run.user >= 0 && measurement->run.system >= 0)
            on_cpu = measurement->run.user + measurement->run.system;
    }
    ws_add_metric(arena, topdown, "on_cpu_seconds", WS_SECONDS, on_cpu);
    if (elapsed <= 0 || isnan(on_cpu))
        return;
    ws_add_metric(arena, topdown, "cpus_utilized", WS_NO_UNIT, on_cpu / elapsed);
    ws_add_metric(arena, topdown, "off_cpu_seconds", WS_SECONDS, elapsed - on_cpu);
    if (on_cpu < elapsed / 2 && elapsed - on_cpu > MIN_OFF_CPU_SECONDS &&
        window->scope == WS_ALL_SCOPES)
        topdown->off_cpu =
            ws_format(arena,
                      "The program was off the CPU for %.0f%% of the time: asleep, "
                      "or waiting for I/O, a lock or a CPU. That matters more than any stall.",
                      100 * (1 - on_cpu / elapsed));
}

bool ws_is_time_metric(const struct ws_metric_value *metric)
{
    return metric->unit.kind == WS_UNIT_SECONDS || ws_streq(metric->name, "cpus_utilized");
}

void ws_add_totals(struct ws_arena *arena, const struct ws_event_list *events,
                   struct ws_topdown *topdown)
{
    if (!events ||
        !WS_RESERVE(arena, topdown->totals, topdown->totals.count + events->events.count))
        return;
    double on_cpu = NAN;
    WS_EACH (event, events->events) {
        const struct ws_total total = total_of(events->measurement, topdown->window, event);
        topdown->totals.at[topdown->totals.count++] = total;
        if (event->is_task_clock && total.state == WS_EVENT_COUNTED && isnan(on_cpu))
            on_cpu =
                (total.unit.kind == WS_UNIT_MILLISECONDS ? total.value * 1e6 : total.value) / 1e9;
    }
    add_times(arena, events->measurement, on_cpu, topdown);
}
