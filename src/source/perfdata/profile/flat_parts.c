/*
 * The second pass over a long recording of whose samples only the addresses matter. Each sample
 * then takes so little work that handing it to another thread would cost more. So each thread adds
 * up one part of the file in a profile of its own, and those are merged in the order of the file.
 */
#include "base/parallel.h"
#include "source/perfdata/profile/batch.h"
#include "source/perfdata/record_runs.h"

enum {
    SAMPLES_AT_ONCE = 256
};

struct flat_part {
    struct ws_aggregator aggregator;
    struct ws_record_range range;
    /* The number of records before the part; and then the number of the last that was read. */
    uint64_t ordinal;
    size_t part_count;
    /* A sample could not be decoded, which only the usual pass reports in order. */
    bool has_problem;
};

static bool can_read_in_parts(const struct ws_aggregator *aggregator)
{
    const struct ws_aggregate_options *options = aggregator->options;
    const struct ws_recording *recording = aggregator->recording;
    bool can = aggregator->parts.count > 1 && !aggregator->compressed && !options->stacks &&
               !options->thread_samples && !options->kernel_entries && !recording->trace &&
               !recording->damaged;
    for (size_t i = 0; i < recording->events.count; i++)
        can &= ws_has_only_chain(&recording->events.at[i].attr) &&
               !aggregator->per_event[i].operations;
    WS_EACH (module, aggregator->profile->modules)
        can &= !(*module)->jitdump;
    return can;
}

static void part_deinit(void *object)
{
    struct flat_part *part = object;
    ws_records_deinit(&part->range.records);
    ws_error_destroy(part->range.records.error);
    ws_arena_deinit(&part->aggregator.arena);
}

/* The first part's progress stands for that of all. */
static void show_progress(void *context, uint64_t bytes, uint64_t part_size)
{
    const struct flat_part *part = context;
    const struct ws_read_observer *observer = &part->aggregator.options->observer;
    (void)part_size;
    observer->advance(observer->context, bytes * part->part_count,
                      ws_recording_size(part->aggregator.recording));
}

static bool start_profile(struct ws_aggregator *own, const struct ws_aggregator *whole)
{
    struct ws_profile *profile = own->profile = ws_profile_create(&own->arena);
    const size_t events = whole->profile->events.count;
    own->per_event =
        ws_arena_clone(&own->arena, whole->per_event, events * sizeof(*own->per_event));
    if (!profile || !own->per_event)
        return false;
    profile->arena.parent = &own->arena;
    profile->modules = whole->profile->modules;
    WS_EXTEND(&profile->arena, profile->events, whole->profile->events);
    for (uint32_t i = 0; i < whole->profile->names.count; i++)
        ws_intern_text(&profile->arena, &profile->names,
                       ws_interned_text(&whole->profile->names, i));
    own->resolver = ws_resolver_create(&own->arena, own, profile);
    return !own->arena.failed;
}

struct flat_pass {
    const struct ws_aggregator *whole;
    struct flat_part *parts[WS_MAX_THREADS];
};

static size_t decode_next(struct flat_part *part, struct ws_batched_sample *samples)
{
    struct ws_aggregator *own = &part->aggregator;
    size_t count = 0;
    for (struct ws_record record;
         count < SAMPLES_AT_ONCE && ws_records_next(&part->range.records, &record);) {
        part->ordinal++;
        if (record.type != PERF_RECORD_SAMPLE)
            continue;
        struct ws_sample *sample = &samples[count].sample;
        if (ws_sample_decode_flat(own->recording, &record, sample)) {
            part->has_problem = true;
            return 0;
        }
        samples[count++].time = own->timeline.untimed ? part->ordinal : sample->time;
    }
    return count;
}

static void read_part(void *context, size_t position)
{
    const struct flat_pass *pass = context;
    struct flat_part *part = pass->parts[position];
    struct ws_batched_sample samples[SAMPLES_AT_ONCE] = {0};
    struct ws_batch batch = {.samples = samples};
    if (!start_profile(&part->aggregator, pass->whole))
        return;
    while ((batch.count = decode_next(part, samples)))
        ws_add_batch(&part->aggregator, &batch);
    ws_flush_costs(&part->aggregator);
}

static void merge_totals(struct ws_aggregator *whole, const struct ws_aggregator *part)
{
    for (size_t i = 0; i < whole->profile->events.count; i++) {
        struct ws_sampled_event *event = &whole->profile->events.at[i];
        const struct ws_sampled_event *more = &part->profile->events.at[i];
        event->records += more->records;
        event->exact += more->exact;
        ws_cost_add(&event->cost, more->cost);
        ws_add_squares(&whole->per_event[i].squared_periods, part->per_event[i].squared_periods);
    }
    WS_EACH (ramp, part->ramps)
        WS_ROW(&whole->arena, whole->ramps, ramp->key.event, ramp->key.tid, ramp->key.cpu);
    if (part->last_time) {
        ws_note_time(whole, part->first_time);
        ws_note_time(whole, part->last_time);
    }
}

static void swap_tables(struct ws_table *one, struct ws_table *other)
{
    const struct ws_table kept = *one;
    *one = *other;
    *other = kept;
}

static void merge_costs(struct ws_aggregator *whole, struct ws_aggregator *part)
{
    struct ws_profile *to = whole->profile;
    struct ws_profile *from = part->profile;
    const bool is_first = !to->contexts.count;
    uint32_t *contexts = WS_NEW(&part->arena, uint32_t, from->contexts.count);
    uint32_t *locations = WS_NEW(&part->arena, uint32_t, from->locations.count);
    if (!contexts || !locations)
        return;
    WS_EACH (context, from->contexts) {
        const char *name = ws_interned_text(&from->names, context->key.name);
        contexts[context - from->contexts.at] =
            ws_profile_context(to, ws_intern_text(&to->arena, &to->names, name), context->key.pid,
                               context->key.tid, context->key.cpu);
    }
    /* The first part's numbers stay as they are. */
    if (is_first) {
        swap_tables(&to->locations.table, &from->locations.table);
        swap_tables(&to->entries.table, &from->entries.table);
        swap_tables(&to->inexact.table, &from->inexact.table);
        return;
    }
    WS_EACH (location, from->locations)
        locations[location - from->locations.at] =
            ws_profile_location(to, (uint32_t)location->key.module, location->key.offset);
    WS_EACH (entry, from->entries) {
        entry->key.context = contexts[entry->key.context];
        entry->key.location = locations[entry->key.location];
    }
    ws_add_entries(to, from->entries.at, from->entries.count);
    WS_EACH (inexact, from->inexact) {
        struct ws_inexact *sum =
            WS_ROW(&to->arena, to->inexact, inexact->key.event, locations[inexact->key.location]);
        if (sum)
            ws_cost_add(&sum->cost, inexact->cost);
    }
}

static void start_part(struct flat_part *part, const struct ws_aggregator *whole, size_t position)
{
    const struct ws_file_part *bounds = &whole->parts.at[position];
    const bool is_last = position + 1 == whole->parts.count;
    part->aggregator = (struct ws_aggregator){.recording = whole->recording,
                                              .options = whole->options,
                                              .timeline = whole->timeline,
                                              .wanted_modules = whole->wanted_modules,
                                              .wanted_times = whole->wanted_times,
                                              .ramps.table.arena = &part->aggregator.arena,
                                              .first_time = UINT64_MAX};
    ws_record_range_init(&part->range, whole->recording, bounds->offset,
                         is_last ? whole->recording->extents.at->end : bounds[1].offset);
    part->ordinal = bounds->records_before;
    part->part_count = whole->parts.count;
    if (!position && whole->options->observer.advance)
        part->range.records.observer =
            (struct ws_read_observer){.advance = show_progress, .context = part};
}

bool ws_aggregate_in_parts(struct ws_aggregator *aggregator)
{
    if (!can_read_in_parts(aggregator))
        return false;
    WS_SCOPED_ARENA(scratch);
    struct flat_pass pass = {.whole = aggregator};
    const size_t count = aggregator->parts.count;
    for (size_t i = 0; i < count; i++) {
        if (!(pass.parts[i] = ws_arena_alloc_object(&scratch, sizeof(**pass.parts), part_deinit)))
            return false;
        start_part(pass.parts[i], aggregator, i);
    }
    ws_run_tasks(read_part, &pass, count);
    for (size_t i = 0; i < count; i++) {
        const struct flat_part *part = pass.parts[i];
        const uint64_t last =
            i + 1 < count ? aggregator->parts.at[i + 1].records_before : aggregator->record_count;
        if (part->has_problem || part->aggregator.arena.failed || part->ordinal != last)
            return false;
    }
    for (size_t i = 0; i < count; i++) {
        merge_totals(aggregator, &pass.parts[i]->aggregator);
        merge_costs(aggregator, &pass.parts[i]->aggregator);
        aggregator->arena.failed |= pass.parts[i]->aggregator.arena.failed;
    }
    return true;
}
