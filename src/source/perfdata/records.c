#include "source/perfdata/records.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

enum {
    HEADER_SIZE = sizeof(struct perf_event_header),
    /* Normal reads are small enough to stay in L2; resynchronising after damage needs more. */
    DEFAULT_WINDOW = 128 << 10,
    WINDOW_SIZE = 320 << 10,
    MAPPED_STEP = 1 << 20,
    /* After damage, reading resumes where this many records in a row look valid. */
    RESYNC_RECORDS = 3,
    /* Both leave room for the types that later kernels and perfs will add. */
    LAST_KERNEL_RECORD = 31,
    LAST_USER_RECORD = 99,
};

#define WARN_OF_DAMAGE(records, ...) \
    ((records)->ignores_damage ? (void)0 : ws_recording_damage((records)->recording, __VA_ARGS__))

static const struct ws_record_extent *current_extent(const struct ws_records *records)
{
    return &records->recording->extents.at[records->extent];
}

static size_t available(const struct ws_record_window *window)
{
    return (size_t)(window->end - window->at);
}

static uint64_t lesser(uint64_t one, uint64_t other)
{
    return one < other ? one : other;
}

/* This and the next add up to `size` bytes to the window, and return how many. */
static size_t read_more(struct ws_records *records, size_t size)
{
    struct ws_record_window *window = &records->window;
    const size_t kept = available(window);
    window->at = memmove(window->buffer, window->at, kept);
    const size_t got =
        ws_read_at(current_extent(records)->file, records->filled, window->buffer + kept, size);
    window->end = window->buffer + kept + got;
    return got;
}

static size_t map_more(struct ws_records *records, struct ws_mapped_file *mapped, size_t size)
{
    struct ws_record_window *window = &records->window;
    if (records->filled >= mapped->size || ws_mapped_file_is_cut(mapped))
        return 0;
    const size_t got = lesser(size, mapped->size - records->filled);
    window->at = mapped->bytes + records->filled - available(window);
    window->end = mapped->bytes + records->filled + got;
    ws_mapped_file_advance(mapped, records->filled, got);
    return got;
}

/* Buffers `wanted` bytes if the extent has them, and returns how many are buffered. */
static size_t fill(struct ws_records *records, size_t wanted)
{
    const struct ws_record_extent *extent = current_extent(records);
    const size_t kept = available(&records->window);
    if (kept >= wanted || records->filled >= extent->end)
        return kept;
    const size_t room = (wanted > UINT16_MAX + 1 ? WINDOW_SIZE : DEFAULT_WINDOW) - kept;
    const uint64_t left = extent->end - records->filled;
    struct ws_mapped_file *mapped = records->mappings ? &records->mappings[records->extent] : NULL;
    const size_t got = mapped && mapped->bytes
                           ? map_more(records, mapped, lesser(MAPPED_STEP, left))
                           : read_more(records, lesser(room, left));
    records->filled += got;
    if (records->observer.advance)
        records->observer.advance(records->observer.context, got,
                                  ws_recording_size(records->recording));
    return kept + got;
}

/* Returns false if the extent ends first. */
static bool skip(struct ws_records *records, uint64_t size)
{
    struct ws_record_window *window = &records->window;
    if (size <= available(window)) {
        window->at += size;
        return true;
    }
    size -= available(window);
    window->at = window->end;
    uint64_t left = current_extent(records)->end - records->filled;
    records->filled += lesser(size, left);
    return size <= left;
}

/* Returns false if this cannot be a record's header. The body may not all be buffered yet. */
static bool parse_header(const struct ws_recording *recording, uint8_t *bytes,
                         struct ws_record *record)
{
    struct ws_cursor cursor = {.at = bytes, .left = HEADER_SIZE, .swapped = recording->swapped};
    record->type = ws_take32(&cursor);
    record->misc = ws_take16(&cursor);
    size_t size = ws_take16(&cursor);
    bool wide = recording->simpleperf && record->type > WS_SIMPLEPERF_FIRST_RECORD &&
                record->type <= WS_SIMPLEPERF_LAST_RECORD;
    size |= wide ? (size_t)record->misc << 16 : 0;
    record->body = bytes + HEADER_SIZE;
    record->size = size - HEADER_SIZE;
    return size >= HEADER_SIZE &&
           (wide || (record->type > 0 && record->type <= LAST_KERNEL_RECORD) ||
            (record->type >= WS_RECORD_ATTR && record->type <= LAST_USER_RECORD));
}

static bool records_begin_here(struct ws_records *records)
{
    size_t left = fill(records, (size_t)RESYNC_RECORDS * (UINT16_MAX + 1));
    uint8_t *at = records->window.at;
    for (int i = 0; i < RESYNC_RECORDS && (left || !i); i++) {
        struct ws_record record;
        if (left < HEADER_SIZE || !parse_header(records->recording, at, &record) ||
            record.size > left - HEADER_SIZE)
            return false;
        if (record.type <= LAST_KERNEL_RECORD && (!record.size || record.size % HEADER_SIZE))
            return false;
        at += HEADER_SIZE + record.size;
        left -= HEADER_SIZE + record.size;
    }
    return true;
}

static void skip_damage(struct ws_records *records)
{
    const uint64_t offset = ws_records_offset(records);
    bool text = true;
    do {
        text = text && (isprint(*records->window.at) || isspace(*records->window.at));
        records->window.at++;
    } while (!records_begin_here(records) && available(&records->window));
    uint64_t size = ws_records_offset(records) - offset;
    const char *what = text && size > HEADER_SIZE
                           ? "of text are mixed into the records, as after `2>&1`"
                           : "are no records";
    WARN_OF_DAMAGE(records, offset, "%" PRIu64 " bytes %s, and were skipped", size, what);
}

static void report_truncation(struct ws_records *records, uint64_t offset)
{
    WARN_OF_DAMAGE(records, offset, "the file ends inside a record");
    skip(records, UINT64_MAX);
}

/* Some records are followed by bytes that their size leaves out. */
static uint64_t trailing_size(const struct ws_recording *recording, const struct ws_record *record)
{
    struct ws_cursor cursor = ws_record_cursor(recording, record);
    if (record->type == WS_RECORD_AUXTRACE)
        return ws_take64(&cursor);
    return record->type == WS_RECORD_TRACING_DATA && !recording->simpleperf ? ws_take32(&cursor)
                                                                            : 0;
}

static bool next_in_file(struct ws_records *records, struct ws_record *record)
{
    for (size_t left = 0; (left = fill(records, UINT16_MAX + 1));) {
        record->offset = ws_records_offset(records);
        const bool has_header = left >= HEADER_SIZE;
        if (has_header && !parse_header(records->recording, records->window.at, record)) {
            skip_damage(records);
        } else if (has_header && record->size > UINT16_MAX - HEADER_SIZE) {
            /* Only simpleperf's copies of kallsyms and trace formats are so long. */
            if (!skip(records, HEADER_SIZE + record->size))
                report_truncation(records, record->offset);
        } else if (!has_header || record->size > left - HEADER_SIZE) {
            report_truncation(records, record->offset);
        } else {
            records->window.at += HEADER_SIZE + record->size;
            if (!skip(records, trailing_size(records->recording, record)))
                report_truncation(records, record->offset);
            return true;
        }
    }
    return false;
}

static bool next_inflated(struct ws_records *records, struct ws_record *record)
{
    struct ws_inflater *inflater = records->inflater;
    struct ws_record_window *window = &inflater->window;
    const char *problem = NULL;
    while (!inflater->broken && !problem) {
        bool has_header = available(window) >= HEADER_SIZE;
        if (has_header &&
            (!parse_header(records->recording, window->at, record) || record->size > UINT16_MAX)) {
            problem = "it holds something other than records";
        } else if (has_header && record->size <= available(window) - HEADER_SIZE) {
            record->offset = inflater->offset;
            window->at += HEADER_SIZE + record->size;
            return true;
        } else if (!ws_inflate(inflater, &problem)) {
            break;
        }
    }
    if (problem)
        WARN_OF_DAMAGE(records, inflater->offset, "the compressed part was read no further, as %s",
                       problem);
    inflater->broken |= problem != NULL;
    return false;
}

static void start_inflating(struct ws_records *records, const struct ws_record *record)
{
    records->direct = false;
    struct ws_error *error = records->inflater ? NULL : ws_inflater_create(&records->inflater);
    if (error) {
        records->error = ws_error_wrap(error, "%s is compressed", records->recording->name);
        return;
    }
    struct ws_cursor payload = ws_record_cursor(records->recording, record);
    if (record->type == WS_RECORD_COMPRESSED2) {
        uint64_t size = ws_take64(&payload);
        if (size < payload.left)
            payload.left = size;
    }
    records->inflater->input = payload;
    records->inflater->offset = record->offset;
}

static void start_extent(struct ws_records *records)
{
    records->window.at = records->window.end = records->window.buffer;
    records->direct = !records->recording->swapped;
    if (records->extent == records->recording->extents.count)
        return;
    records->filled = current_extent(records)->start;
    if (records->mappings)
        records->mappings[records->extent] = ws_map_file(current_extent(records)->file);
}

struct ws_error *ws_records_check_mappings(const struct ws_records *records)
{
    for (size_t i = 0; records->mappings && i < records->recording->extents.count; i++) {
        if (ws_mapped_file_is_cut(&records->mappings[i]))
            return ws_error_changed(records->recording->name);
    }
    return NULL;
}

static void end_extent(struct ws_records *records)
{
    records->error = ws_records_check_mappings(records);
    const struct ws_inflater *inflater = records->inflater;
    if (inflater && !inflater->broken && available(&inflater->window))
        WARN_OF_DAMAGE(records, inflater->offset, "the compressed part ends inside a record");
    ws_inflater_destroy(records->inflater);
    records->inflater = NULL;
    records->extent++;
    start_extent(records);
}

static void start_reading(struct ws_records *records)
{
    records->window.buffer = malloc(WINDOW_SIZE);
    records->error = records->window.buffer ? NULL : &ws_enomem;
    /* A swapped record is decoded by changing it. */
    if (ws_has_stack_copies(records->recording) && !records->recording->swapped)
        records->mappings = calloc(records->recording->extents.count, sizeof(*records->mappings));
    start_extent(records);
}

bool ws_records_next_slowly(struct ws_records *records, struct ws_record *record)
{
    if (!records->window.buffer)
        start_reading(records);
    while (!records->error && records->extent < records->recording->extents.count) {
        if (records->inflater && next_inflated(records, record))
            return true;
        if (!next_in_file(records, record))
            end_extent(records);
        else if (record->type == WS_RECORD_COMPRESSED || record->type == WS_RECORD_COMPRESSED2)
            start_inflating(records, record);
        else
            return true;
    }
    return false;
}

uint64_t ws_records_guess_start(struct ws_records *records, uint64_t limit)
{
    start_reading(records);
    /* The kernel's records are whole words, and none is longer than this. */
    const uint64_t last = ws_records_offset(records) + UINT16_MAX;
    while (!records->error && ws_records_offset(records) < last) {
        if (records_begin_here(records))
            return ws_records_offset(records);
        if (!skip(records, sizeof(uint64_t)))
            break;
    }
    return limit;
}

void ws_records_skip_to(struct ws_records *records, uint64_t offset)
{
    const uint64_t filled = records->filled;
    skip(records, offset - ws_records_offset(records));
    if (records->observer.advance)
        records->observer.advance(records->observer.context, records->filled - filled,
                                  ws_recording_size(records->recording));
}

void ws_records_deinit(struct ws_records *records)
{
    ws_inflater_destroy(records->inflater);
    free(records->window.buffer);
    for (size_t i = 0; records->mappings && i < records->recording->extents.count; i++)
        ws_unmap_file(&records->mappings[i]);
    free(records->mappings);
}
