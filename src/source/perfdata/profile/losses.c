/* Warns of what a profile lacks: lost samples, skipped traces and incomplete stacks. */
#include "source/perfdata/profile/aggregator.h"

#include <inttypes.h>
#include <math.h>

static WS_PRINTF(2, 3) void warn(struct ws_aggregator *aggregator, const char *format, ...)
{
    struct ws_profile *profile = aggregator->profile;
    va_list arguments;
    va_start(arguments, format);
    WS_PUSH(&profile->arena, profile->warnings, ws_vformat(&profile->arena, format, arguments));
    va_end(arguments);
}

static void warn_of_lost_samples(struct ws_aggregator *aggregator)
{
    struct ws_sample_totals *totals = &aggregator->profile->totals;
    uint64_t overflowed = aggregator->lost_records;
    uint64_t dropped = aggregator->dropped_samples;
    /* With PERF_FORMAT_LOST, perf ends by repeating the buffers' losses in an untimed record. */
    if (!(aggregator->recording->events.at->attr.read_format & WS_FORMAT_LOST))
        dropped += aggregator->lost_samples;
    else if (aggregator->lost_samples > overflowed)
        overflowed = aggregator->lost_samples;
    totals->lost = overflowed + dropped;
    const char *cause = ", so busy moments count for too little. Record with a lower -F, or larger "
                        "buffers (-m)";
    if (!overflowed)
        cause = ". The hardware or the kernel dropped them, as when precise events overflow "
                "together. Sample fewer events at once, or less often";
    else if (dropped)
        cause = ws_format(&aggregator->arena,
                          "%s. The hardware or the kernel dropped %" PRIu64
                          " of them, which no buffer would save",
                          cause, dropped);
    if (totals->lost)
        warn(aggregator, "%" PRIu64 " %s lost (%.1f%% of all)%s.", totals->lost,
             totals->lost == 1 ? "sample was" : "samples were",
             100 * (double)totals->lost / ((double)totals->lost + (double)totals->records), cause);
    if (totals->throttled)
        warn(aggregator,
             "The kernel throttled sampling %" PRIu64 " %s, which leaves gaps. Record with a lower "
             "-F or a higher -c.",
             totals->throttled, totals->throttled == 1 ? "time" : "times");
}

/* The periods of a rare event stay short, and those of any other soon grow a thousandfold. */
static bool has_ramps(const struct ws_aggregator *aggregator, const struct ws_sampled_event *event)
{
    enum {
        MIN_GROWTH = 100,
        /* A start distorts about eight periods, and they matter if they are a tenth of all. */
        SAMPLES_PER_HARMLESS_RAMP = 80,
    };
    const size_t position = (size_t)(event - aggregator->profile->events.at);
    const struct ws_per_event_state *state = &aggregator->per_event[position];
    uint64_t ramps = 0;
    WS_EACH (ramp, aggregator->ramps)
        ramps += ramp->key.event == position;
    return state->first_period && ramps * SAMPLES_PER_HARMLESS_RAMP > event->records &&
           (double)state->squared_periods >
               MIN_GROWTH * (double)state->first_period * (double)event->cost.period;
}

/* Any event loses a partial period, which is much only beside a few samples. */
static bool misses_count(const struct ws_sampled_event *event)
{
    const double tolerance = 0.1;
    const double counted = (double)event->multiplexing.counted;
    const double sampled = (double)event->multiplexing.sampled;
    const double period =
        event->records ? sampled / (double)event->records : (double)event->setup.rate;
    return counted > 0 && event->setup.rate &&
           fabs(counted - sampled) > tolerance * counted + 2 * period;
}

static void warn_of_periods(struct ws_aggregator *aggregator)
{
    const struct ws_profile *profile = aggregator->profile;
    struct ws_arena *arena = &aggregator->arena;
    ws_strings ramping = {0};
    ws_strings incomplete = {0};
    WS_EACH (event, profile->events) {
        if (has_ramps(aggregator, event))
            ws_strings_add_nocase(arena, &ramping, event->name);
        if (misses_count(event))
            ws_strings_addf(arena, &incomplete, "%.0f%% of %s",
                            100 * (double)event->multiplexing.sampled /
                                (double)event->multiplexing.counted,
                            event->name);
    }
    if (ramping.count)
        warn(aggregator,
             "The shares of %s may be far off. For a frequency, the kernel starts each task at a "
             "tiny period and then overshoots, and these tasks ended before it settled. Record "
             "with a fixed period (-c).",
             ws_strings_join(arena, &ramping, ", ", " and "));
    if (incomplete.count && !aggregator->options->accounts_for_counts && !profile->totals.lost &&
        !profile->totals.throttled)
        warn(aggregator,
             "The samples stand for %s that were counted, so the shares may be off. A task gets no "
             "sample for its last period on each CPU; record with a higher -F or a lower -c.",
             ws_strings_join(arena, &incomplete, ", ", " and "));
}

static void warn_of_trace(struct ws_aggregator *aggregator)
{
    static const char *const traces[] = {"hardware", "Intel PT", "Intel BTS", "Arm ETM"};
    const uint32_t trace = aggregator->recording->trace;
    if (trace != WS_TRACE_SPE && aggregator->trace_bytes)
        warn(aggregator,
             "%" PRIu64 " bytes of %s trace were skipped. `perf inject --itrace=i100us` turns a "
             "trace into samples.",
             aggregator->trace_bytes, traces[trace < WS_LENGTH(traces) ? trace : 0]);
    if (trace == WS_TRACE_SPE && aggregator->trace_gaps)
        warn(aggregator,
             "SPE's buffer overflowed %" PRIu64 " times, and lost an unknown number of samples. "
             "Record with a higher -c.",
             aggregator->trace_gaps);
}

static const char *some_modules(struct ws_aggregator *aggregator)
{
    enum {
        MAX_NAMED = 6
    };
    const struct ws_profile *profile = aggregator->profile;
    ws_strings names = {0};
    WS_EACH (location, profile->locations) {
        if (names.count < MAX_NAMED && location != profile->locations.at)
            ws_strings_add(&aggregator->arena, &names,
                           profile->modules.at[location->key.module]->name);
    }
    return ws_strings_join(&aggregator->arena, &names, ", ", " and ");
}

static void warn_if_empty(struct ws_aggregator *aggregator)
{
    const struct ws_profile *profile = aggregator->profile;
    const struct ws_sample_filter *filter = &aggregator->options->filter;
    if (profile->entries.count || aggregator->trace_bytes)
        return;
    if (!profile->totals.records)
        warn(aggregator, aggregator->recording->has_counts
                             ? "This holds counts, not samples. Give whystall what `perf stat "
                               "report` prints."
                             : "There are no samples. The program may have ended before the first; "
                               "let it run longer, or raise -F.");
    else if (filter->modules.count && profile->locations.count > 1)
        warn(aggregator, "No sample passed the filters. Samples fell in modules such as %s.",
             some_modules(aggregator));
    else if (filter->start.kind == WS_MOMENT_ABSOLUTE || filter->stop.kind == WS_MOMENT_ABSOLUTE)
        warn(aggregator,
             "No sample passed the filters. The recording's clock runs from %.6f to %.6f; for "
             "seconds from its start, write --time +1,+2.",
             (double)aggregator->first_time / 1e9, (double)aggregator->last_time / 1e9);
    else
        warn(aggregator, "No sample passed the filters; see what there is with --sort pid,cpu.");
}

void ws_warn_of_losses(struct ws_aggregator *aggregator)
{
    WS_EACH (warning, aggregator->recording->warnings)
        warn(aggregator, "%s", *warning);
    warn_if_empty(aggregator);
    warn_of_lost_samples(aggregator);
    warn_of_periods(aggregator);
    warn_of_trace(aggregator);
    WS_EACH (event, aggregator->profile->events) {
        if (event->mechanism == WS_BY_COUNTING)
            warn(aggregator,
                 "%s was read at another event's samples. Each reading covers all that ran since "
                 "the last, so it may be charged to the wrong function. Sample it by itself.",
                 event->name);
    }
    const struct ws_stack_counts *stacks = &aggregator->stack_counts;
    if (stacks->lack_deferred_part)
        warn(
            aggregator,
            "%" PRIu64 " of the stacks lack their deferred user part, so outer functions count "
            "for too little. If that is many, record with larger buffers (-m), or without `defer`.",
            stacks->lack_deferred_part);
    if (stacks->unwound_partly > stacks->unwound / 20)
        warn(aggregator,
             "%.0f%% of the stacks could not be unwound to their end, so outer functions count for "
             "too little. That needs each binary, and for deep stacks a larger copy, such as "
             "--call-graph dwarf,32768.",
             100 * (double)stacks->unwound_partly / (double)stacks->unwound);
}
