/* Builds a profile's events: the recording's own, and those derived from IBS and SPE samples. */
#include "base/text.h"
#include "catalog/spelling.h"
#include "model/hotspots.h"
#include "source/perfdata/profile/aggregator.h"

#include <math.h>

static const struct {
    const char *name;
    enum ws_operation_flag flag;
    bool of_fetches;
} derived_events[] = {
    {"branches", WS_OP_BRANCH, false},           {"branch-misses", WS_OP_MISPREDICTED, false},
    {"l1d-misses", WS_OP_L1_MISS, false},        {"llc-misses", WS_OP_LLC_MISS, false},
    {"dtlb-misses", WS_OP_TLB_MISS, false},      {"l1i-misses", WS_OP_FETCH_MISS, true},
    {"itlb-misses", WS_OP_FETCH_TLB_MISS, true},
};

static enum ws_mechanism mechanism_of(const struct ws_recorded_event *event)
{
    const struct perf_event_attr *attr = &event->attr;
    if (event->kind != WS_PMU_PLAIN)
        return event->kind == WS_PMU_SPE ? WS_BY_SPE : WS_BY_IBS;
    if (attr->type == PERF_TYPE_TRACEPOINT || attr->type == PERF_TYPE_BREAKPOINT)
        return WS_BY_SOFTWARE;
    if (attr->type != PERF_TYPE_SOFTWARE)
        return WS_BY_OVERFLOW;
    if (attr->config == PERF_COUNT_SW_CPU_CLOCK || attr->config == PERF_COUNT_SW_TASK_CLOCK)
        return WS_BY_TIMER;
    return attr->config == PERF_COUNT_SW_DUMMY ? WS_BY_TRACKING : WS_BY_SOFTWARE;
}

static struct ws_sampled_event describe(struct ws_arena *arena,
                                        const struct ws_recorded_event *event, uint32_t position)
{
    const struct perf_event_attr *attr = &event->attr;
    const bool generic = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
    const bool of_core = event->pmu && ws_is_core_pmu(event->pmu);
    struct ws_sampler_totals totals = event->totals;
    totals.core = ws_copy(arena, totals.core);
    totals.type = ws_copy(arena, totals.type);
    const char *pmu = of_core && !ws_strcaseeq(event->pmu, "cpu") ? event->pmu : NULL;
    return (struct ws_sampled_event){
        .name = ws_copy(arena, event->name),
        .pmu = totals.type ? totals.type : ws_copy(arena, pmu),
        .mechanism = mechanism_of(event),
        .type = of_core && !generic ? PERF_TYPE_RAW : attr->type,
        .config = generic ? (uint32_t)attr->config : attr->config,
        .config1 = attr->config1,
        .setup = {.group = position - event->index_in_group,
                  .excluded = (unsigned)(attr->exclude_user << 1 | attr->exclude_kernel),
                  .rate = attr->sample_period,
                  .by_frequency = attr->freq && attr->sample_freq},
        .multiplexing = totals,
    };
}

/* Linux starts at 1, IBS at 16, and Intel's driver at this number over the frequency. */
static uint64_t first_period(const struct perf_event_attr *attr)
{
    const uint64_t intel = 256000;
    const uint64_t ibs = 16;
    if (!attr->freq || !attr->sample_freq || attr->type == PERF_TYPE_SOFTWARE ||
        attr->type == PERF_TYPE_TRACEPOINT)
        return 0;
    return intel / attr->sample_freq + ibs;
}

static void derive(struct ws_aggregator *aggregator, size_t position)
{
    struct ws_profile *profile = aggregator->profile;
    const enum ws_recorded_pmu kind = aggregator->recording->events.at[position].kind;
    struct ws_per_event_state *state = &aggregator->per_event[position];
    state->precise =
        kind != WS_PMU_PLAIN || aggregator->recording->events.at[position].attr.precise_ip;
    state->first_period = first_period(&aggregator->recording->events.at[position].attr);
    state->first_derived = (uint32_t)profile->events.count;
    for (size_t i = 0; kind != WS_PMU_PLAIN && i < WS_LENGTH(derived_events); i++) {
        const struct ws_sampled_event source = profile->events.at[position];
        if (derived_events[i].of_fetches == (kind == WS_PMU_IBS_FETCH))
            WS_PUSH(&profile->arena, profile->events,
                    (struct ws_sampled_event){.name = derived_events[i].name,
                                              .mechanism = source.mechanism,
                                              .type = UINT32_MAX,
                                              .source = source.name,
                                              .flag = derived_events[i].flag});
    }
    state->derived_count = (uint32_t)profile->events.count - state->first_derived;
}

static struct ws_error *choose_events(struct ws_aggregator *aggregator)
{
    const ws_sampled_events *events = &aggregator->profile->events;
    const ws_strings *asked = &aggregator->options->filter.events;
    for (size_t i = 0; i < events->count; i++)
        aggregator->per_event[i].wanted = !asked->count;
    WS_EACH (typed, *asked) {
        ws_strings names = {0};
        bool found = false;
        for (size_t i = 0; i < events->count; i++) {
            const bool named = ws_names_event(*typed, events->at[i].name);
            ws_strings_add_nocase(&aggregator->arena, &names, events->at[i].name);
            aggregator->per_event[i].wanted |= named;
            found |= named;
        }
        if (!found)
            return ws_error_input("%s has no event '%s'; it has %s", aggregator->recording->name,
                                  *typed,
                                  ws_strings_join(&aggregator->arena, &names, ", ", " and "));
    }
    return NULL;
}

struct ws_error *ws_describe_events(struct ws_aggregator *aggregator)
{
    struct ws_profile *profile = aggregator->profile;
    const struct ws_recording *recording = aggregator->recording;
    if (!recording->events.count)
        return ws_error_input("%s ends at offset %llu without describing an event, so no sample "
                              "can be read; record or copy it again",
                              recording->name, (unsigned long long)recording->extents.at->end);
    aggregator->per_event = WS_NEW(&aggregator->arena, struct ws_per_event_state,
                                   recording->events.count * (1 + WS_LENGTH(derived_events)));
    WS_EACH (event, recording->events) {
        WS_PUSH(&profile->arena, profile->events,
                describe(&profile->arena, event, (uint32_t)(event - recording->events.at)));
        profile->has_stacks |=
            (event->attr.sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER)) != 0;
    }
    if (!aggregator->per_event || profile->arena.failed)
        return &ws_enomem;
    for (size_t i = 0; i < recording->events.count; i++)
        derive(aggregator, i);
    return choose_events(aggregator);
}

static void limit_columns(struct ws_profile *profile)
{
    size_t columns = 0;
    WS_EACH (event, profile->events) {
        if (event->cost.samples && ++columns > WS_MAX_COLUMNS)
            event->cost = (struct ws_cost){0};
    }
    if (columns > WS_MAX_COLUMNS)
        WS_PUSH(
            &profile->arena, profile->warnings,
            ws_format(&profile->arena,
                      "Only the first %d of %zu sampled events are shown; choose others with -e.",
                      WS_MAX_COLUMNS, columns));
}

/* precise_ip is only a request, so the samples' exact flag decides whether PEBS took them. */
void ws_finish_events(struct ws_aggregator *aggregator)
{
    WS_EACH (event, aggregator->profile->events) {
        const double squares =
            (double)aggregator->per_event[event - aggregator->profile->events.at].squared_periods;
        const double period = (double)event->cost.period;
        event->effective_samples = squares > 0 ? round(100 * period * period / squares) / 100
                                               : (double)event->cost.samples;
        if (!event->records && event->cost.samples)
            event->mechanism = WS_BY_COUNTING;
        else if (event->mechanism == WS_BY_OVERFLOW && event->exact)
            event->mechanism = WS_BY_PEBS;
        if (!event->source)
            aggregator->profile->totals.records += event->records;
    }
    limit_columns(aggregator->profile);
}
