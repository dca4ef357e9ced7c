#include "source/perfdata/record_runs.h"

enum {
    /* A file with more than this of other records is mostly left to the one reader. */
    MAX_COPIED_BYTES = 16 << 20
};

void ws_record_range_init(struct ws_record_range *range, const struct ws_recording *recording,
                          uint64_t start, uint64_t end)
{
    *range = (struct ws_record_range){
        .view = {.name = recording->name,
                 .extents = {.at = &range->extent, .count = 1},
                 .swapped = recording->swapped,
                 .simpleperf = recording->simpleperf},
        .extent = {.file = recording->extents.at->file, .start = start, .end = end},
        .records = {.recording = &range->view, .ignores_damage = true}};
}

static void run_deinit(void *object)
{
    struct ws_record_run *run = object;
    ws_arena_deinit(&run->arena);
}

struct ws_record_run *ws_record_run_create(struct ws_arena *owner,
                                           const struct ws_recording *recording, uint64_t start,
                                           uint64_t limit)
{
    struct ws_record_run *run = ws_arena_alloc_object(owner, sizeof(*run), run_deinit);
    if (!run)
        return NULL;
    ws_record_range_init(&run->range, recording, start, recording->extents.at->end);
    run->limit = limit;
    return run;
}

static bool copy_other(struct ws_record_run *run, struct ws_record record, size_t *copied)
{
    *copied += sizeof(struct ws_run_record) + record.size;
    if (record.type == WS_RECORD_AUXTRACE || record.type == WS_RECORD_TRACING_DATA ||
        *copied > MAX_COPIED_BYTES)
        return false;
    record.body = ws_arena_clone(&run->arena, record.body, record.size);
    return record.body &&
           WS_APPEND(&run->arena, run->others,
                     (struct ws_run_record){.record = record, .ordinal = run->count + 1});
}

void ws_record_run_scan(struct ws_record_run *run)
{
    WS_CLEANUP(ws_records_deinit) struct ws_records records = run->range.records;
    uint64_t end = run->start = ws_records_guess_start(&records, run->limit);
    size_t copied = 0;
    for (struct ws_record record; end < run->limit && ws_records_next(&records, &record) &&
                                  records.direct && record.offset == end;) {
        if (record.type == PERF_RECORD_SAMPLE)
            run->has_kernel_samples |= ws_is_in_kernel(&record);
        else if (!copy_other(run, record, &copied))
            break;
        run->count++;
        end += sizeof(struct perf_event_header) + record.size;
    }
    run->end = end;
    ws_error_destroy(records.error);
}
