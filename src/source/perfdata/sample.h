/* Decodes PERF_RECORD_SAMPLE. */
#pragma once

#include "model/module.h"
#include "model/operation.h"
#include "source/perfdata/records.h"

/* 64-bit words inside a record, in our byte order, perhaps unaligned. */
struct ws_words {
    const uint8_t *bytes;
    size_t count;
};

static inline uint64_t ws_word(struct ws_words words, size_t position)
{
    return ws_load64(words.bytes + position * sizeof(uint64_t));
}

/* A field that the event does not record is empty or 0, or -1 for the task and the CPU. */
struct ws_sample {
    uint32_t event;
    uint16_t misc;
    int pid;
    int tid;
    int cpu;
    uint64_t time;
    uint64_t ip;
    uint64_t period;
    uint64_t data_address;

    /* The fields below are set only if `has_more`, which keeps plain samples cheap to decode. */
    bool has_more;
    struct ws_words reads;
    struct ws_words chain;
    struct ws_words branches;
    struct ws_words registers;
    bool registers_are_32_bit;
    struct ws_cursor raw;
    struct ws_cursor stack;
    uint64_t weight;
    uint64_t data_source;
};

/* Returns NULL, or a clause that says what is wrong with the record. */
const char *ws_sample_decode(struct ws_recording *recording, const struct ws_record *record,
                             struct ws_sample *sample);
/* Whether the samples have no field beyond `has_more` but a call chain. */
bool ws_has_only_chain(const struct perf_event_attr *attr);
/* The same as ws_sample_decode(), but quicker, for a caller that does not read `chain`. */
const char *ws_sample_decode_flat(struct ws_recording *recording, const struct ws_record *record,
                                  struct ws_sample *sample);

/*
 * Fills in the general registers of a 64-bit task, numbered as in isa/effects.h, and returns a bit
 * for each. `mask` is the event's sample_regs_user.
 */
uint32_t ws_sample_general_registers(const struct ws_sample *sample, uint64_t mask,
                                     enum ws_architecture architecture, uint64_t *values);

/* A counter of the group that was read with the sample. */
struct ws_sample_read {
    uint64_t id;
    uint64_t count;
};
/* Returns false if `position` is past the last counter. */
bool ws_sample_read(const struct ws_recording *recording, const struct ws_sample *sample,
                    size_t position, struct ws_sample_read *read);

struct ws_branch_entry {
    uint64_t from;
    uint64_t to;
    /* Hardware that does not report predictions sets neither of these. */
    bool mispredicted;
    bool predicted;
    bool wrong_path;
    /* A transaction's abort, which is no branch instruction. */
    bool aborted;
    unsigned cycles;
};

enum {
    WS_BRANCH_WORDS = 3
};
/* Entry 0 is the most recent branch. */
static inline struct ws_branch_entry ws_sample_branch(const struct ws_sample *sample,
                                                      size_t position)
{
    const size_t first = WS_BRANCH_WORDS * position;
    const uint64_t flags = ws_word(sample->branches, first + 2);
    return (struct ws_branch_entry){
        .from = ws_word(sample->branches, first),
        .to = ws_word(sample->branches, first + 1),
        .mispredicted = ws_bits(flags, 0, 1),
        .predicted = ws_bits(flags, 1, 1),
        .aborted = ws_bits(flags, 3, 1),
        .cycles = (unsigned)ws_bits(flags, 4, 16),
        .wrong_path = ws_bits(flags, 24, 2) == 1,
    };
}

/* The sampled operation, from IBS's registers if the sample has them, or else from DATA_SRC. */
struct ws_operation ws_sample_operation(const struct ws_recording *recording,
                                        const struct ws_sample *sample);
