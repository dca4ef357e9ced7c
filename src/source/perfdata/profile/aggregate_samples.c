/* The step of the second pass that resolves each sample's address and adds up its cost. */
#include "base/table_prefetch.h"
#include "source/perfdata/profile/batch.h"

static uint32_t context_on_cpu(struct ws_profile *profile, const struct ws_task *task, int cpu)
{
    if (profile->arena.failed)
        return 0;
    const struct ws_context own = profile->contexts.at[task->context];
    const struct ws_context *context =
        WS_ROW(&profile->arena, profile->contexts, .pid = own.key.pid, .tid = own.key.tid,
               .cpu = cpu, .name = own.key.name);
    return WS_POSITION(profile->contexts, context);
}

/* What a sample's cost is attributed to. */
struct attribution {
    /* It passed the filters. */
    bool wanted;
    /* Precision was asked for, and this sample lacks it. */
    bool inexact;
    uint32_t context;
    uint32_t location;
    uint32_t callers;
    /* The sample's entry in the address cache; NULL if the sample may have callers. */
    struct ws_cached_address *cached;
};

__attribute__((always_inline)) static inline void add_cost(struct ws_aggregator *aggregator,
                                                           const struct attribution *attribution,
                                                           uint32_t event, uint64_t period)
{
    struct ws_profile *profile = aggregator->profile;
    struct ws_per_event_state *state = &aggregator->per_event[event];
    if (!attribution->wanted || !state->wanted)
        return;
    struct ws_sampled_event *sampled = &profile->events.at[event];
    const struct ws_cost cost = {.samples = 1, .period = period};
    ws_add_squares(&state->squared_periods, (ws_squares)period * period);
    ws_cost_add(&sampled->cost, cost);
    struct ws_inexact *inexact = attribution->inexact
                                     ? WS_ROW(&profile->arena, profile->inexact, .event = event,
                                              .location = attribution->location)
                                     : NULL;
    if (inexact)
        ws_cost_add(&inexact->cost, cost);
    struct ws_cached_address *cached = attribution->cached;
    if (cached && cached->event == event + 1 && cached->context == attribution->context) {
        ws_cost_add(&cached->pending, cost);
        return;
    }
    ws_queue_entry(aggregator, (struct ws_hist_entry){.key = {.event = event,
                                                              .context = attribution->context,
                                                              .location = attribution->location,
                                                              .callers = attribution->callers},
                                                      .cost = cost});
    if (cached) {
        ws_flush_cached_cost(aggregator, cached);
        cached->event = event + 1;
        cached->context = attribution->context;
    }
}

/*
 * Counters may have started long before the file did, as with --switch-output. A first reading is
 * then scaled down to one period of the sampling event.
 */
static uint64_t first_reading(struct ws_recording *recording, const struct ws_sample *sample,
                              uint64_t count)
{
    struct ws_sample_read own;
    for (size_t i = 0; sample->period > 1 && ws_sample_read(recording, sample, i, &own); i++) {
        if (ws_recording_event(recording, own.id) == (int)sample->event &&
            own.count / 2 > sample->period)
            return (uint64_t)((double)count * (double)sample->period / (double)own.count);
    }
    return count;
}

/* Each member of a group is charged what it has counted since its last reading. */
static void add_reads(struct ws_aggregator *aggregator, const struct ws_sample *sample,
                      const struct attribution *attribution)
{
    struct ws_recording *recording = aggregator->recording;
    const bool per_thread = recording->events.at[sample->event].attr.inherit;
    struct ws_sample_read read;
    for (size_t i = 0; ws_sample_read(recording, sample, i, &read); i++) {
        const int event = ws_recording_event(recording, read.id);
        struct ws_last_read *last = WS_ROW(&aggregator->arena, aggregator->last_reads,
                                           .id = read.id, .tid = per_thread ? sample->tid : 0);
        if (event < 0 || (uint32_t)event == sample->event || !last)
            continue;
        const uint64_t count =
            last->seen ? read.count : first_reading(recording, sample, read.count);
        if (count > last->count)
            add_cost(aggregator, attribution, (uint32_t)event, count - last->count);
        last->count = read.count;
        last->seen = true;
    }
}

static void count_branches(struct ws_sample_totals *totals, const struct ws_sample *sample)
{
    const size_t count = sample->branches.count / WS_BRANCH_WORDS;
    totals->branch_entries += count;
    for (size_t i = 0; i < count; i++) {
        const struct ws_branch_entry entry = ws_sample_branch(sample, i);
        totals->empty_entries += !entry.from && !entry.to;
        totals->mispredicted_entries += entry.mispredicted;
    }
}

static void add_operation(struct ws_aggregator *aggregator, const struct ws_sample *sample,
                          const struct ws_operation *operation,
                          const struct attribution *attribution)
{
    const struct ws_per_event_state *state = &aggregator->per_event[sample->event];
    if (aggregator->options->branches && attribution->wanted &&
        (operation->flags & (WS_OP_BRANCH | WS_OP_CANCELLED)) == WS_OP_BRANCH &&
        sample->misc & PERF_RECORD_MISC_EXACT_IP)
        ws_aggregate_branch_operation(aggregator, sample->event, attribution->location, operation);
    for (uint32_t i = 0; i < state->derived_count && !(operation->flags & WS_OP_CANCELLED); i++) {
        struct ws_sampled_event *event = &aggregator->profile->events.at[state->first_derived + i];
        if (!(operation->flags & event->flag))
            continue;
        event->records++;
        event->exact += (sample->misc & PERF_RECORD_MISC_EXACT_IP) != 0;
        add_cost(aggregator, attribution, state->first_derived + i, sample->period);
    }
}

/*
 * An SPE sample has an `operation` and no `batch`. Any other has that position in the batch, and
 * its operation is decoded from it if needed.
 */
__attribute__((always_inline)) static inline void
add_sample(struct ws_aggregator *aggregator, const struct ws_sample *sample, uint64_t time,
           struct ws_batch *batch, size_t position, const struct ws_operation *operation)
{
    struct ws_profile *profile = aggregator->profile;
    const struct ws_task_sample current = ws_find_task(aggregator->resolver, sample, time);
    profile->events.at[sample->event].records++;
    profile->events.at[sample->event].exact += (sample->misc & PERF_RECORD_MISC_EXACT_IP) != 0;
    ws_note_time(aggregator, sample->time);
    if (sample->period <= aggregator->per_event[sample->event].first_period)
        WS_ROW(&aggregator->arena, aggregator->ramps, .event = sample->event, .tid = sample->tid,
               .cpu = sample->cpu);

    struct attribution attribution = {.wanted = ws_passes_filters(aggregator, &current),
                                      .inexact = aggregator->per_event[sample->event].precise &&
                                                 !(sample->misc & PERF_RECORD_MISC_EXACT_IP),
                                      .context = current.task->context};
    if (attribution.wanted) {
        attribution.cached =
            ws_resolve(aggregator->resolver, &current, ws_sample_mode(sample), sample->ip);
        attribution.location = attribution.cached->location;
        attribution.wanted = ws_wants_module(aggregator, attribution.cached->module);
    }
    if (attribution.wanted && aggregator->options->by_cpu)
        attribution.context = context_on_cpu(profile, current.task, sample->cpu);
    if (attribution.wanted && aggregator->options->stacks && batch && sample->has_more) {
        attribution.callers = ws_intern_batched_stack(batch, position, profile);
        attribution.cached = NULL;
    }
    if (attribution.wanted && aggregator->per_event[sample->event].calls)
        ws_aggregate_kernel_entry(aggregator, sample, attribution.location, attribution.callers);
    if (attribution.wanted && aggregator->per_event[sample->event].faults) {
        ws_aggregate_fault(aggregator, sample, attribution.location, attribution.callers);
        if (aggregator->options->faults_only_as_entries) {
            profile->events.at[sample->event].records--;
            return;
        }
    }
    add_cost(aggregator, &attribution, sample->event, sample->period);
    if (aggregator->options->thread_samples && attribution.wanted)
        ws_aggregate_thread_sample(aggregator, &current, attribution.location, attribution.callers);
    if (sample->has_more && sample->reads.count)
        add_reads(aggregator, sample, &attribution);
    if (sample->has_more && sample->branches.count)
        count_branches(&profile->totals, sample);
    if (aggregator->per_event[sample->event].operations) {
        const struct ws_operation decoded =
            operation ? *operation : ws_sample_operation(aggregator->recording, sample);
        add_operation(aggregator, sample, &decoded, &attribution);
        if (attribution.wanted && aggregator->per_event[sample->event].accesses)
            ws_aggregate_access(aggregator, &current, &decoded, attribution.location);
    }
    /* This comes last, since resolving other addresses may evict the sample's cache entry. */
    if (sample->has_more && sample->branches.count && aggregator->options->branches &&
        ws_passes_filters(aggregator, &current))
        ws_aggregate_branch_records(aggregator, &current);
}

/*
 * An SPE record names its thread only if it was recorded with privilege. Otherwise the CPU's
 * context switches tell the thread, or failing that the AUXTRACE record.
 */
static void find_spe_task(struct ws_aggregator *aggregator, const struct ws_spe_reader *reader,
                          struct ws_sample *sample, uint64_t time)
{
    struct ws_timeline *timeline = &aggregator->timeline;
    const struct ws_task_epoch *epoch = NULL;
    if (sample->tid < 0 && sample->time)
        epoch = ws_timeline_epoch(timeline, WS_OF_CPU, sample->cpu, time, &WS_ALWAYS);
    if (sample->tid < 0)
        sample->tid = epoch ? epoch->tid : reader->tid;
    if (!epoch)
        epoch = ws_timeline_epoch(timeline, WS_OF_THREAD, sample->tid, time, &WS_ALWAYS);
    sample->pid = epoch ? epoch->pid : sample->tid;
}

static void add_spe_samples(struct ws_aggregator *aggregator, struct ws_spe_reader *reader,
                            uint64_t ordinal)
{
    const struct ws_recorded_event *event = NULL;
    WS_EACH (recorded, aggregator->recording->events) {
        if (!event && recorded->kind == WS_PMU_SPE)
            event = recorded;
    }
    if (!event)
        return;
    struct ws_sample sample = {
        .event = (uint32_t)(event - aggregator->recording->events.at),
        .period = event->attr.freq || !event->attr.sample_period ? 1 : event->attr.sample_period,
    };
    for (struct ws_operation operation; ws_spe_next_record(reader, &sample, &operation);) {
        /* Without a time, the best guess is the state in which the recording ended. */
        uint64_t time = sample.time ? sample.time : UINT64_MAX - 1;
        if (aggregator->timeline.untimed)
            time = ordinal;
        find_spe_task(aggregator, reader, &sample, time);
        add_sample(aggregator, &sample, time, NULL, 0, &operation);
    }
}

void ws_add_entries(struct ws_profile *profile, const struct ws_hist_entry *more, size_t count)
{
    const size_t step = WS_PREFETCH_STEP;
    struct ws_table *entries = &profile->entries.table;
    for (size_t i = 0; i < count; i++) {
        if (i + 2 * step < count) {
            ws_prefetch_slot(entries, ws_hash(&more[i + 2 * step].key, sizeof(more->key)));
            ws_prefetch_row(entries, ws_hash(&more[i + step].key, sizeof(more->key)),
                            sizeof(*more));
        }
        struct ws_hist_entry *entry =
            ws_table_row(&profile->arena, entries, &more[i].key, sizeof(more->key), sizeof(*more));
        if (entry)
            ws_cost_add(&entry->cost, more[i].cost);
    }
}

static void add_queued_entries(struct ws_aggregator *aggregator)
{
    ws_add_entries(aggregator->profile, aggregator->queued.at, aggregator->queued.count);
    aggregator->queued.count = 0;
}

static inline uint64_t hash_of_address(const struct ws_batched_sample *batched)
{
    const struct ws_sample *sample = &batched->sample;
    const struct ws_address_key key =
        ws_address_key(ws_sample_mode(sample), sample->pid, sample->ip);
    return ws_hash(&key, sizeof(key));
}

void ws_add_batch(struct ws_aggregator *aggregator, struct ws_batch *batch)
{
    const size_t count = batch->arena.failed ? 0 : batch->count;
    const size_t step = WS_PREFETCH_STEP;
    const struct ws_table *addresses = &aggregator->resolver->addresses.table;
    for (size_t i = 0; i < count; i++) {
        if (i + 2 * step < count) {
            ws_prefetch_slot(addresses, hash_of_address(&batch->samples[i + 2 * step]));
            ws_prefetch_row(addresses, hash_of_address(&batch->samples[i + step]),
                            sizeof(struct ws_cached_address));
        }
        const struct ws_batched_sample *batched = &batch->samples[i];
        if (batched->problem)
            ws_recording_damage(aggregator->recording, batched->record.offset, "%s",
                                batched->problem);
        else
            add_sample(aggregator, &batched->sample, batched->time, batch, i, NULL);
    }
    if (batch->has_trace)
        add_spe_samples(aggregator, batch->trace, batch->trace_ordinal);
    add_queued_entries(aggregator);
}

void ws_flush_costs(struct ws_aggregator *aggregator)
{
    ws_empty_address_cache(aggregator->resolver);
    add_queued_entries(aggregator);
}
