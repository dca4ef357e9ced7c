/*
 * The second pass takes the samples in batches. Any thread decodes a batch and finds its stacks,
 * and then the batches are added to the profile in the order of the file. So the profile does not
 * depend on the number of threads.
 */
#pragma once

#include "source/perfdata/profile/callchain.h"
#include "source/perfdata/spe.h"

/* A sample's callers, in the batch's `frames`. */
struct ws_batched_stack {
    uint32_t first;
    uint32_t count;
    /* They are the profile's locations, and the hashes are set; or else the reader's. */
    bool translated;
    uint64_t hash;
    uint64_t key_hash;
};

/* Start with it zeroed. It is used for many batches, so that its caches stay warm. */
struct ws_batch {
    struct ws_arena arena;
    /* The bodies of the samples' records. */
    uint8_t *bytes;
    struct ws_batched_sample *samples;
    size_t count;
    /* An SPE trace that follows the samples, and the number of its record. */
    bool has_trace;
    struct ws_spe_reader *trace;
    uint64_t trace_ordinal;

    /* These are used only if the options ask for stacks. */
    struct ws_stack_reader *reader;
    struct ws_batched_stack *stacks;
    WS_VEC(uint32_t) frames;
    /* For each of the reader's locations, the profile's plus one; or 0 if that is not known yet. */
    WS_VEC(uint32_t) locations;
};

/* `ordinal` counts the records. Returns false at the end, and when memory is out. */
bool ws_read_batch(struct ws_batch *batch, const struct ws_aggregator *aggregator,
                   struct ws_records *records, uint64_t *ordinal);
/* Decodes the samples and finds their callers. It changes nothing in the aggregator. */
void ws_decode_batch(struct ws_batch *batch, struct ws_aggregator *aggregator);
/* The number of a sample's list of callers in the profile. */
uint32_t ws_intern_batched_stack(struct ws_batch *batch, size_t position,
                                 struct ws_profile *profile);

/* aggregate_samples.c: some costs reach the profile only in ws_flush_costs(). */
void ws_add_batch(struct ws_aggregator *aggregator, struct ws_batch *batch);
void ws_flush_costs(struct ws_aggregator *aggregator);
/* Adds the costs to the profile's entries of the same keys. */
void ws_add_entries(struct ws_profile *profile, const struct ws_hist_entry *more, size_t count);
