/* Iterates over a recording's records in file order, decompressing them and skipping damage. */
#pragma once

#include "base/blocks.h"
#include "source/perfdata/inflate.h"
#include "source/perfdata/mapped_file.h"
#include "source/perfdata/recording.h"

enum {
    WS_SIMPLEPERF_FIRST_RECORD = 32768,
    WS_SIMPLEPERF_EVENT_ID = 32774,
    WS_SIMPLEPERF_LAST_RECORD = 32799,
};

/* A record is valid until the next one is read. */
struct ws_record {
    uint32_t type;
    uint16_t misc;
    /* Decoding may swap the body's bytes in place, so decode a record only once. */
    uint8_t *body;
    size_t size;
    /* Its offset in the file; for a compressed record, the offset of the enclosing one. */
    uint64_t offset;
};

/* Reports progress: it is called with the size of each chunk that is read. */
struct ws_read_observer {
    void (*advance)(void *context, uint64_t bytes, uint64_t file_size);
    void *context;
};

/* The iterator. Set `recording` and optionally the next two members, and zero the rest. */
struct ws_records {
    struct ws_recording *recording;
    struct ws_read_observer observer;
    /* Another reading warns of the damage, so this one leaves the recording unchanged. */
    bool ignores_damage;

    size_t extent;
    struct ws_record_window window;
    /* The file offset of the window's end. */
    uint64_t filled;
    /* The file is neither swapped nor compressed, so samples can be read in place. */
    bool direct;
    /* For each extent, if the samples have stack copies. The window then lies in the mapping. */
    struct ws_mapped_file *mappings;
    struct ws_inflater *inflater;
    /* Why reading stopped early, or NULL. The caller takes it. */
    struct ws_error *error;
};

void ws_records_deinit(struct ws_records *records);
bool ws_records_next_slowly(struct ws_records *records, struct ws_record *record);
/* Fails if a mapped file was cut. Call it after the last use of records that last. */
struct ws_error *ws_records_check_mappings(const struct ws_records *records);
/* Skips to where records seem to begin and returns that offset; or `limit` if there is none. */
uint64_t ws_records_guess_start(struct ws_records *records, uint64_t limit);
/* Skips records that another iterator has read, up to an offset in the same extent. */
void ws_records_skip_to(struct ws_records *records, uint64_t offset);

static inline bool ws_extent_is_mapped(const struct ws_records *records)
{
    return records->mappings && records->mappings[records->extent].bytes;
}

/* Whether the last record stays valid for as long as the iterator does. */
static inline bool ws_record_lasts(const struct ws_records *records)
{
    return records->direct && ws_extent_is_mapped(records);
}

static inline uint64_t ws_records_offset(const struct ws_records *records)
{
    return records->filled - (uint64_t)(records->window.end - records->window.at);
}

/*
 * Samples with stack copies are mostly of one size, and too far apart for the CPU to foresee. This
 * asks for the start of a later one, and the end of the one before it.
 */
__attribute__((always_inline)) static inline void
ws_prefetch_record(const struct ws_record_window *window, ptrdiff_t size)
{
    enum {
        RECORDS_AHEAD = 6,
        HEAD_SIZE = 128
    };
    if (window->end - window->at <= (RECORDS_AHEAD + 1) * size)
        return;
    for (ptrdiff_t at = -16; at < HEAD_SIZE; at += WS_CACHE_LINE)
        __builtin_prefetch(window->at + RECORDS_AHEAD * size + at);
}

/* Returns false at the end. The inline part handles the common case of a buffered sample. */
static inline bool ws_records_next(struct ws_records *records, struct ws_record *record)
{
    struct ws_record_window *window = &records->window;
    struct perf_event_header header;
    if (!records->direct || window->end - window->at < (ptrdiff_t)sizeof(header))
        return ws_records_next_slowly(records, record);
    memcpy(&header, window->at, sizeof(header));
    if (header.type != PERF_RECORD_SAMPLE || header.size < sizeof(header) ||
        header.size > window->end - window->at)
        return ws_records_next_slowly(records, record);
    *record = (struct ws_record){.type = header.type,
                                 .misc = header.misc,
                                 .body = window->at + sizeof(header),
                                 .size = header.size - sizeof(header),
                                 .offset = ws_records_offset(records)};
    window->at += header.size;
    if (records->mappings)
        ws_prefetch_record(window, header.size);
    return true;
}

static inline struct ws_cursor ws_record_cursor(const struct ws_recording *recording,
                                                const struct ws_record *record)
{
    return (struct ws_cursor){
        .at = record->body, .left = record->size, .swapped = recording->swapped};
}

static inline bool ws_is_in_kernel(const struct ws_record *record)
{
    return (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
}
