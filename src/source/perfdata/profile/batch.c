#include "source/perfdata/profile/batch.h"

#include "base/blocks.h"
#include "base/parallel.h"
#include "model/stack_walk.h"

enum {
    /* A batch stays in the L2 cache. */
    MAX_SAMPLES = 1024,
    MAX_BYTES = 256 << 10,
    /* Of records that are read in place. Those of all the batches should still be resident. */
    MAX_MAPPED_BYTES = WS_RESIDENT_BYTES / WS_PIPELINE_SLOTS,
};

static bool take_trace(struct ws_batch *batch, const struct ws_records *records,
                       const struct ws_record *record, uint64_t ordinal)
{
    if (!batch->trace && !(batch->trace = WS_NEW(&batch->arena, struct ws_spe_reader, 1)))
        return false;
    ws_spe_reader_init(batch->trace, records, record);
    batch->trace_ordinal = ordinal;
    return batch->has_trace = true;
}

bool ws_read_batch(struct ws_batch *batch, const struct ws_aggregator *aggregator,
                   struct ws_records *records, uint64_t *ordinal)
{
    if (!batch->bytes) {
        batch->bytes = WS_NEW(&batch->arena, uint8_t, MAX_BYTES + UINT16_MAX);
        batch->samples = WS_NEW(&batch->arena, struct ws_batched_sample, MAX_SAMPLES);
    }
    batch->count = 0;
    batch->has_trace = false;
    if (batch->arena.failed)
        return false;
    struct ws_record record;
    for (size_t used = 0, mapped = 0; used < MAX_BYTES && mapped < MAX_MAPPED_BYTES &&
                                      batch->count < MAX_SAMPLES &&
                                      ws_records_next(records, &record);) {
        ++*ordinal;
        if (record.type == WS_RECORD_AUXTRACE && aggregator->recording->trace == WS_TRACE_SPE)
            return take_trace(batch, records, &record, *ordinal);
        if (record.type != PERF_RECORD_SAMPLE)
            continue;
        struct ws_batched_sample *batched = &batch->samples[batch->count++];
        batched->record = record;
        batched->time = *ordinal;
        if (ws_record_lasts(records)) {
            mapped += record.size;
        } else {
            batched->record.body = memcpy(batch->bytes + used, record.body, record.size);
            used += record.size;
        }
    }
    return batch->count;
}

static bool start_reader(struct ws_batch *batch, struct ws_aggregator *aggregator)
{
    struct ws_arena *arena = &batch->arena;
    struct ws_profile *own = ws_profile_create(arena);
    struct ws_resolver *resolver = own ? ws_resolver_create(arena, aggregator, own) : NULL;
    batch->stacks = WS_NEW(arena, struct ws_batched_stack, MAX_SAMPLES);
    batch->reader = WS_NEW(arena, struct ws_stack_reader, 1);
    if (!resolver || arena->failed) {
        ws_arena_fail(arena);
        return false;
    }
    own->arena.parent = arena;
    WS_EACH (name, aggregator->filtered_names)
        ws_intern_text(&own->arena, &own->names, *name);
    resolver->merges_unknown = true;
    batch->reader->arena = arena;
    batch->reader->resolver = resolver;
    return true;
}

static void add_stack(struct ws_batch *batch, struct ws_batched_stack *stack, size_t count)
{
    const uint32_t *callers = batch->reader->callers;
    const size_t locations = batch->reader->resolver->profile->locations.count;
    const size_t end = batch->frames.count + count;
    if ((locations > batch->locations.capacity &&
         !WS_RESERVE(&batch->arena, batch->locations, locations)) ||
        (end > batch->frames.capacity && !WS_RESERVE(&batch->arena, batch->frames, end)))
        return;
    uint32_t *frames = batch->frames.at + batch->frames.count;
    const uint32_t *known = batch->locations.at;
    size_t done = 0;
    for (; done < count && known[callers[done]]; done++)
        frames[done] = known[callers[done]] - 1;
    *stack = (struct ws_batched_stack){.first = (uint32_t)batch->frames.count,
                                       .count = (uint32_t)count,
                                       .translated = done == count};
    if (stack->translated) {
        stack->hash = ws_hash(frames, count * sizeof(*frames));
        stack->key_hash = ws_interned_key_hash(stack->hash, count * sizeof(*frames));
    } else {
        memcpy(frames, callers, count * sizeof(*frames));
    }
    batch->frames.count = end;
}

static bool is_wanted(struct ws_resolver *resolver, const struct ws_task_sample *current)
{
    const struct ws_aggregator *aggregator = resolver->aggregator;
    const struct ws_sample *sample = current->sample;
    return ws_passes_filters(aggregator, current) &&
           (!aggregator->wanted_modules ||
            ws_wants_module(
                aggregator,
                ws_resolve(resolver, current, ws_sample_mode(sample), sample->ip)->module));
}

/* Each step of an unwinding waits for the one before, so it would meet its misses one by one. */
__attribute__((always_inline)) static inline void
prefetch_stack_copy(const struct ws_batched_sample *batched)
{
    enum {
        USUAL_DEPTH = 2048
    };
    const struct ws_cursor *stack = &batched->sample.stack;
    if (batched->problem || !batched->sample.has_more)
        return;
    for (size_t at = 0; at < stack->left && at < USUAL_DEPTH; at += WS_CACHE_LINE)
        __builtin_prefetch(stack->at + at);
}

static void find_stacks(struct ws_batch *batch)
{
    struct ws_resolver *resolver = batch->reader->resolver;
    batch->frames.count = 0;
    for (size_t i = 0; i < batch->count; i++) {
        const struct ws_batched_sample *batched = &batch->samples[i];
        batch->stacks[i] = (struct ws_batched_stack){0};
        if (i + 1 < batch->count)
            prefetch_stack_copy(batched + 1);
        if (batched->problem || !batched->sample.has_more)
            continue;
        const struct ws_task_sample current =
            ws_find_task(resolver, &batched->sample, batched->time);
        const size_t count =
            is_wanted(resolver, &current) ? ws_read_callers(batch->reader, &current) : 0;
        if (count)
            add_stack(batch, &batch->stacks[i], count);
    }
}

void ws_decode_batch(struct ws_batch *batch, struct ws_aggregator *aggregator)
{
    const bool untimed = aggregator->timeline.untimed;
    for (size_t i = 0; i < batch->count; i++) {
        struct ws_batched_sample *batched = &batch->samples[i];
        batched->problem = (aggregator->options->stacks ? ws_sample_decode : ws_sample_decode_flat)(
            aggregator->recording, &batched->record, &batched->sample);
        if (!untimed)
            batched->time = batched->sample.time;
    }
    if (aggregator->options->stacks && (batch->reader || start_reader(batch, aggregator)))
        find_stacks(batch);
}

/* The profile numbers its locations as the samples first use them, whichever reader met them. */
static void translate(struct ws_batch *batch, uint32_t *frames, size_t count,
                      struct ws_profile *profile)
{
    const struct ws_location *own = batch->reader->resolver->profile->locations.at;
    for (size_t i = 0; i < count; i++) {
        uint32_t *known = &batch->locations.at[frames[i]];
        if (!*known)
            *known = 1 + ws_profile_location(profile, (uint32_t)own[frames[i]].key.module,
                                             own[frames[i]].key.offset);
        frames[i] = *known - 1;
    }
}

static void prefetch_stacks(const struct ws_batch *batch, size_t position,
                            const struct ws_table *known)
{
    const size_t step = WS_PREFETCH_STEP;
    if (position + 3 * step >= batch->count)
        return;
    const struct ws_batched_stack *stack = &batch->stacks[position];
    ws_prefetch_slot(known, stack[3 * step].key_hash);
    ws_prefetch_row(known, stack[2 * step].key_hash, sizeof(struct ws_interned));
    const struct ws_interned *row = ws_prefetch_row(known, stack[step].key_hash, sizeof(*row));
    if (row)
        ws_prefetch_callers(row);
}

uint32_t ws_intern_batched_stack(struct ws_batch *batch, size_t position,
                                 struct ws_profile *profile)
{
    prefetch_stacks(batch, position, &profile->callers.table);
    const struct ws_batched_stack *stack = &batch->stacks[position];
    if (!stack->count)
        return 0;
    uint32_t *frames = batch->frames.at + stack->first;
    const size_t size = stack->count * sizeof(*frames);
    if (!stack->translated)
        translate(batch, frames, stack->count, profile);
    return ws_intern_hashed(&profile->arena, &profile->callers, frames, size,
                            stack->translated ? stack->hash : ws_hash(frames, size));
}
