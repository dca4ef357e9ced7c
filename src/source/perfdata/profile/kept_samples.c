#include "source/perfdata/profile/kept_samples.h"

enum {
    BLOCK_SAMPLES = (4 << 20) / sizeof(struct ws_batched_sample),
    /* With perf's usual 8 KB of stack, this is enough for a file of over 2 GB. */
    MAX_BLOCKS = 16,
};

void ws_kept_samples_deinit(struct ws_kept_samples *kept)
{
    ws_records_deinit(&kept->records);
    ws_arena_deinit(&kept->arena);
    *kept = (struct ws_kept_samples){0};
}

static struct ws_batched_sample *append(struct ws_kept_samples *kept)
{
    struct ws_sample_block *block =
        kept->blocks.count ? &kept->blocks.at[kept->blocks.count - 1] : NULL;
    if (!block || block->count == BLOCK_SAMPLES) {
        if (kept->blocks.count == MAX_BLOCKS)
            return NULL;
        const struct ws_sample_block empty = {
            .at = WS_NEW(&kept->arena, struct ws_batched_sample, BLOCK_SAMPLES)};
        block = empty.at ? WS_APPEND(&kept->arena, kept->blocks, empty) : NULL;
    }
    return block ? &block->at[block->count++] : NULL;
}

/* A decompressed record is soon overwritten. Without stacks, only its registers are still used. */
static bool detach(struct ws_arena *arena, struct ws_sample *sample)
{
    struct ws_words *registers = &sample->registers;
    if (!sample->has_more)
        return true;
    if (sample->reads.count || sample->branches.count || sample->raw.left)
        return false;
    sample->chain = (struct ws_words){0};
    sample->stack = (struct ws_cursor){0};
    if (registers->count)
        registers->bytes =
            ws_arena_clone(arena, registers->bytes, registers->count * sizeof(uint64_t));
    return !arena->failed;
}

static bool keep(struct ws_kept_samples *kept, const struct ws_record *record, uint64_t ordinal)
{
    /* A trace has samples of its own, and a new event may change how earlier ones are decoded. */
    if (record->type != PERF_RECORD_SAMPLE)
        return record->type != WS_RECORD_AUXTRACE && record->type != WS_RECORD_ATTR;
    struct ws_batched_sample *batched = ws_extent_is_mapped(&kept->records) ? append(kept) : NULL;
    if (!batched)
        return false;
    batched->time = ordinal;
    return !ws_sample_decode(kept->records.recording, record, &batched->sample) &&
           (ws_record_lasts(&kept->records) || detach(&kept->arena, &batched->sample));
}

void ws_keep_sample(struct ws_kept_samples *kept, const struct ws_record *record, uint64_t ordinal)
{
    kept->complete = keep(kept, record, ordinal);
    if (kept->complete)
        return;
    kept->blocks = (__typeof__(kept->blocks)){0};
    ws_arena_deinit(&kept->arena);
}
