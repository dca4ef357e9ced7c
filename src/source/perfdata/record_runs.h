/*
 * Lets several threads read one long file. Only the record before tells where a record begins, so
 * each thread guesses. Its run of records counts only if the reader of the whole file arrives at
 * exactly that offset.
 */
#pragma once

#include "source/perfdata/records.h"

/* An iterator over a range of a recording with one extent. It never changes the recording. */
struct ws_record_range {
    struct ws_recording view;
    struct ws_record_extent extent;
    struct ws_records records;
};

/* The range must not move afterwards. Its `records` need ws_records_deinit(). */
void ws_record_range_init(struct ws_record_range *range, const struct ws_recording *recording,
                          uint64_t start, uint64_t end);

struct ws_run_record {
    struct ws_record record;
    /* Its number in the run, from 1. */
    uint64_t ordinal;
};

/* Records that follow each other without a gap. None is damaged, compressed or a trace. */
struct ws_record_run {
    struct ws_arena arena;
    struct ws_record_range range;
    /* The scan stops at the first record from this offset on, if not before. */
    uint64_t limit;

    uint64_t start;
    uint64_t end;
    uint64_t count;
    bool has_kernel_samples;
    /* Copies of the records that are not samples. */
    WS_VEC(struct ws_run_record) others;
};

/* The run will begin at about `start`. It lasts as long as the arena; NULL when memory is out. */
struct ws_record_run *ws_record_run_create(struct ws_arena *owner,
                                           const struct ws_recording *recording, uint64_t start,
                                           uint64_t limit);
/* Finds the run, which may be empty. Any thread may call it. */
void ws_record_run_scan(struct ws_record_run *run);
