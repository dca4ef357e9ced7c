/*
 * Samples that the first pass has decoded. Where each has a stack copy that the query ignores, they
 * are a small part of the file, and keeping them costs less than reading it again.
 */
#pragma once

#include "source/perfdata/records.h"
#include "source/perfdata/sample.h"

struct ws_batched_sample {
    struct ws_record record;
    /* Its time on the timeline. */
    uint64_t time;
    /* Why it could not be decoded, or NULL. */
    const char *problem;
    struct ws_sample sample;
};

struct ws_sample_block {
    /* Each one's `time` is the number of its record. */
    struct ws_batched_sample *at;
    size_t count;
};

struct ws_kept_samples {
    struct ws_arena arena;
    /* The first pass's iterator, into whose mappings the samples point. */
    struct ws_records records;
    /* Every sample so far is here. Otherwise none is. */
    bool complete;
    WS_VEC(struct ws_sample_block) blocks;
};

void ws_kept_samples_deinit(struct ws_kept_samples *kept);
/* Call it for each of the iterator's records while `complete`, which it may clear. */
void ws_keep_sample(struct ws_kept_samples *kept, const struct ws_record *record, uint64_t ordinal);
