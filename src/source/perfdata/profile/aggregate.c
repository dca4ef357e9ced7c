#include "source/perfdata/profile/aggregate.h"

#include "source/perfdata/profile/aggregator.h"

static void aggregator_deinit(struct ws_aggregator *aggregator)
{
    ws_kept_samples_deinit(&aggregator->kept);
    ws_arena_deinit(&aggregator->arena);
}

static struct ws_error *require_field(const struct ws_aggregator *aggregator, uint64_t field,
                                      const char *what, const char *fix)
{
    const struct ws_recording *recording = aggregator->recording;
    WS_EACH (event, recording->events) {
        if (event->attr.sample_type & field || event->kind == WS_PMU_SPE)
            return NULL;
    }
    return ws_error_input("the samples of %s have no %s; %s", recording->name, what, fix);
}

static struct ws_error *prepare_filters(struct ws_aggregator *aggregator)
{
    const struct ws_sample_filter *filter = &aggregator->options->filter;
    struct ws_profile *profile = aggregator->profile;
    if (ws_filters_time(filter))
        WS_TRY(require_field(aggregator, PERF_SAMPLE_TIME, "times", "leave out --time"));
    if (filter->cpus.count || aggregator->options->by_cpu)
        WS_TRY(require_field(aggregator, PERF_SAMPLE_CPU, "CPU numbers",
                             "record with --sample-cpu, -a or -C"));
    profile->filtered = ws_filters_samples(filter);
    aggregator->wanted_times = ws_filter_times(
        filter, aggregator->last_time ? aggregator->first_time : 0, aggregator->last_time);
    for (uint32_t i = 0; filter->commands.count && i < profile->names.count; i++)
        WS_PUSH(&aggregator->arena, aggregator->filtered_names,
                ws_interned_text(&profile->names, i));
    if (filter->modules.count)
        aggregator->wanted_modules = WS_NEW(&aggregator->arena, bool, profile->modules.count);
    for (size_t i = 0; aggregator->wanted_modules && i < profile->modules.count; i++)
        aggregator->wanted_modules[i] = ws_filter_takes_module(filter, profile->modules.at[i]);
    return ws_arena_error(&aggregator->arena);
}

struct ws_error *ws_aggregate(struct ws_recording *recording,
                              const struct ws_aggregate_options *options,
                              struct ws_profile *profile, struct ws_binaries *binaries)
{
    WS_CLEANUP(aggregator_deinit)
    struct ws_aggregator state = {.recording = recording,
                                  .options = options,
                                  .profile = profile,
                                  .binaries = binaries,
                                  .binaries_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP,
                                  .first_time = UINT64_MAX};
    struct ws_aggregator *aggregator = &state;
    aggregator->last_reads.table.arena = &aggregator->arena;
    aggregator->ramps.table.arena = &aggregator->arena;
    /* Thread samples point to their address spaces. */
    ws_timeline_init(&aggregator->timeline,
                     options->thread_samples ? &profile->arena : &aggregator->arena, recording,
                     profile);
    WS_TRY(ws_arena_error(&profile->arena));

    WS_TRY(ws_read_sideband(aggregator));
    WS_TRY(ws_describe_events(aggregator));
    WS_TRY(prepare_filters(aggregator));
    ws_prepare_accesses(aggregator);
    ws_prepare_kernel_entries(aggregator);
    WS_TRY(ws_read_samples(aggregator));
    ws_finish_events(aggregator);
    ws_finish_kernel_entries(aggregator);
    ws_warn_of_losses(aggregator);
    profile->seconds =
        aggregator->last_time ? (double)(aggregator->last_time - aggregator->first_time) / 1e9 : -1;
    WS_TRY(ws_arena_error(&aggregator->arena));
    return ws_arena_error(&profile->arena);
}
