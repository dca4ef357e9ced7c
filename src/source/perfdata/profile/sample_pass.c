/* The second pass over a recording, which reads the samples. */
#include "base/parallel.h"
#include "source/perfdata/profile/batch.h"

struct sample_pass {
    struct ws_aggregator *aggregator;
    struct ws_records records;
    uint64_t ordinal;
    struct ws_batch batches[WS_PIPELINE_SLOTS];
};

static void pass_deinit(struct sample_pass *pass)
{
    ws_records_deinit(&pass->records);
    for (size_t i = 0; i < WS_PIPELINE_SLOTS; i++)
        ws_arena_deinit(&pass->batches[i].arena);
}

static bool read_batch(void *context, size_t slot)
{
    struct sample_pass *pass = context;
    return ws_read_batch(&pass->batches[slot], pass->aggregator, &pass->records, &pass->ordinal);
}

static void decode_batch(void *context, size_t slot)
{
    struct sample_pass *pass = context;
    ws_decode_batch(&pass->batches[slot], pass->aggregator);
}

static void add_batch(void *context, size_t slot)
{
    struct sample_pass *pass = context;
    ws_add_batch(pass->aggregator, &pass->batches[slot]);
}

static struct ws_error *add_kept_samples(struct ws_aggregator *aggregator)
{
    WS_EACH (block, aggregator->kept.blocks) {
        for (size_t i = 0; i < block->count && !aggregator->timeline.untimed; i++)
            block->at[i].time = block->at[i].sample.time;
        ws_add_batch(aggregator, &(struct ws_batch){.samples = block->at, .count = block->count});
    }
    WS_TRY(ws_records_check_mappings(&aggregator->kept.records));
    ws_kept_samples_deinit(&aggregator->kept);
    return NULL;
}

static struct ws_error *read_in_batches(struct ws_aggregator *aggregator)
{
    WS_CLEANUP(pass_deinit)
    struct sample_pass pass = {.aggregator = aggregator,
                               .records = {.recording = aggregator->recording,
                                           .observer = aggregator->options->observer,
                                           .ignores_damage = true}};
    ws_run_pipeline(&(struct ws_stages){
        .read = read_batch,
        .work = decode_batch,
        .commit = add_batch,
        .context = &pass,
        .max_threads = !aggregator->options->stacks && !aggregator->compressed ? 1 : 0});
    struct ws_stack_counts *counts = &aggregator->stack_counts;
    for (size_t i = 0; i < WS_PIPELINE_SLOTS; i++) {
        const struct ws_stack_reader *reader = pass.batches[i].reader;
        aggregator->arena.failed |= pass.batches[i].arena.failed;
        if (!reader)
            continue;
        counts->unwound += reader->counts.unwound;
        counts->unwound_partly += reader->counts.unwound_partly;
        counts->lack_deferred_part += reader->counts.lack_deferred_part;
    }
    WS_TRY(pass.records.error);
    WS_TRY(ws_arena_error(&aggregator->arena));
    WS_TRY(ws_records_check_mappings(&pass.records));
    return pass.ordinal == aggregator->record_count ? NULL
                                                    : ws_error_changed(aggregator->recording->name);
}

struct ws_error *ws_read_samples(struct ws_aggregator *aggregator)
{
    if (ws_aggregate_in_parts(aggregator))
        return NULL;
    aggregator->resolver = ws_resolver_create(&aggregator->arena, aggregator, aggregator->profile);
    WS_TRY(ws_arena_error(&aggregator->arena));
    WS_TRY(aggregator->kept.complete ? add_kept_samples(aggregator) : read_in_batches(aggregator));
    ws_flush_costs(aggregator);
    return NULL;
}
