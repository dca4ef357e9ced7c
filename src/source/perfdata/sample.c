#include "source/perfdata/sample.h"

/* Older kernel headers lack these. */
#define BRANCH_HW_INDEX (1U << 17)
#define BRANCH_COUNTERS (1U << 19)

#define READ_TIMES (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)
#define RARER_FIELDS                                                                         \
    (PERF_SAMPLE_READ | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW | PERF_SAMPLE_BRANCH_STACK | \
     PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER | PERF_SAMPLE_WEIGHT_TYPE |              \
     PERF_SAMPLE_DATA_SRC)

#define INLINE __attribute__((always_inline)) static inline

INLINE struct ws_words take_words(const struct ws_record *record, struct ws_cursor *cursor,
                                  uint64_t count, size_t words_each)
{
    const uint8_t *first = ws_take(cursor, count, words_each * sizeof(uint64_t));
    struct ws_words words = {.bytes = first, .count = first ? count * words_each : 0};
    for (size_t i = 0; cursor->swapped && i < words.count; i++) {
        uint64_t word = __builtin_bswap64(ws_word(words, i));
        memcpy(record->body + (first - record->body) + i * sizeof(word), &word, sizeof(word));
    }
    return words;
}

static size_t words_per_read(uint64_t format)
{
    return 1 + (size_t)__builtin_popcountll(format & (PERF_FORMAT_ID | WS_FORMAT_LOST));
}

INLINE struct ws_words take_reads(const struct ws_record *record, struct ws_cursor *cursor,
                                  uint64_t format)
{
    const size_t times = (size_t)__builtin_popcountll(format & READ_TIMES);
    if (!(format & PERF_FORMAT_GROUP)) {
        take_words(record, cursor, 1, times + words_per_read(format));
        return (struct ws_words){0};
    }
    const uint64_t count = ws_take64(cursor);
    ws_take(cursor, times, sizeof(uint64_t));
    return take_words(record, cursor, count, words_per_read(format));
}

/* A big-endian compiler fills bit fields from the top. */
static void mirror_branch_flags(const struct ws_record *record, struct ws_words branches)
{
    static const unsigned widths[] = {1, 1, 1, 1, 16, 4, 2};
    for (size_t at = WS_BRANCH_WORDS - 1; at < branches.count; at += WS_BRANCH_WORDS) {
        uint64_t flags = 0;
        unsigned first = 0;
        for (size_t i = 0; i < WS_LENGTH(widths); first += widths[i++])
            flags |= ws_bits(ws_word(branches, at), 64 - first - widths[i], widths[i]) << first;
        memcpy(record->body + (branches.bytes - record->body) + at * sizeof(flags), &flags,
               sizeof(flags));
    }
}

INLINE struct ws_words take_branches(const struct ws_record *record, struct ws_cursor *cursor,
                                     uint64_t kinds)
{
    const uint64_t count = ws_take64(cursor);
    if (kinds & BRANCH_HW_INDEX)
        ws_take64(cursor);
    struct ws_words branches = take_words(record, cursor, count, WS_BRANCH_WORDS);
    if (cursor->swapped)
        mirror_branch_flags(record, branches);
    if (kinds & BRANCH_COUNTERS)
        ws_take(cursor, count, sizeof(uint64_t));
    return branches;
}

INLINE struct ws_cursor take_stack(struct ws_cursor *cursor)
{
    struct ws_cursor stack = ws_take_part(cursor, ws_take64(cursor));
    const uint64_t filled = stack.left ? ws_take64(cursor) : 0;
    if (filled < stack.left)
        stack.left = filled;
    return stack;
}

INLINE void take_more(const struct ws_record *record, struct ws_cursor *cursor,
                      const struct perf_event_attr *attr, struct ws_sample *sample)
{
    const uint64_t fields = attr->sample_type;
    const struct ws_words none = {0};
    sample->reads =
        fields & PERF_SAMPLE_READ ? take_reads(record, cursor, attr->read_format) : none;
    sample->chain =
        fields & PERF_SAMPLE_CALLCHAIN ? take_words(record, cursor, ws_take64(cursor), 1) : none;
    sample->raw =
        fields & PERF_SAMPLE_RAW ? ws_take_part(cursor, ws_take32(cursor)) : (struct ws_cursor){0};
    sample->branches = fields & PERF_SAMPLE_BRANCH_STACK
                           ? take_branches(record, cursor, attr->branch_sample_type)
                           : none;
    const uint64_t abi = fields & PERF_SAMPLE_REGS_USER ? ws_take64(cursor) : 0;
    sample->registers_are_32_bit = abi == PERF_SAMPLE_REGS_ABI_32;
    sample->registers =
        abi ? take_words(record, cursor, (uint64_t)__builtin_popcountll(attr->sample_regs_user), 1)
            : none;
    sample->stack = fields & PERF_SAMPLE_STACK_USER ? take_stack(cursor) : (struct ws_cursor){0};
    sample->weight = fields & PERF_SAMPLE_WEIGHT_TYPE ? ws_take64(cursor) : 0;
    if (fields & PERF_SAMPLE_WEIGHT_STRUCT)
        sample->weight = (uint32_t)sample->weight;
    sample->data_source = fields & PERF_SAMPLE_DATA_SRC ? ws_take64(cursor) : 0;
}

bool ws_has_only_chain(const struct perf_event_attr *attr)
{
    return !(attr->sample_type & RARER_FIELDS & ~(uint64_t)PERF_SAMPLE_CALLCHAIN);
}

INLINE void take_head(struct ws_cursor *cursor, const struct perf_event_attr *attr,
                      struct ws_sample *sample)
{
    const uint64_t fields = attr->sample_type;
    if (fields & PERF_SAMPLE_IDENTIFIER)
        ws_take64(cursor);
    sample->ip = fields & PERF_SAMPLE_IP ? ws_take64(cursor) : 0;
    sample->pid = fields & PERF_SAMPLE_TID ? (int)ws_take32(cursor) : -1;
    sample->tid = fields & PERF_SAMPLE_TID ? (int)ws_take32(cursor) : -1;
    sample->time = fields & PERF_SAMPLE_TIME ? ws_take64(cursor) : 0;
    sample->data_address = fields & PERF_SAMPLE_ADDR ? ws_take64(cursor) : 0;
    if (fields & PERF_SAMPLE_ID)
        ws_take64(cursor);
    if (fields & PERF_SAMPLE_STREAM_ID)
        ws_take64(cursor);
    sample->cpu = -1;
    if (fields & PERF_SAMPLE_CPU) {
        sample->cpu = (int)ws_take32(cursor);
        ws_take32(cursor);
    }
    if (fields & PERF_SAMPLE_PERIOD)
        sample->period = ws_take64(cursor);
    else
        sample->period = attr->freq || !attr->sample_period ? 1 : attr->sample_period;
}

INLINE const char *decode(struct ws_recording *recording, const struct ws_record *record,
                          struct ws_sample *sample, bool swapped, bool with_chain)
{
    struct ws_cursor cursor = {.at = record->body, .left = record->size, .swapped = swapped};
    int event = recording->events.count ? 0 : -1;
    if (recording->id_word >= 0) {
        struct ws_cursor id = cursor;
        ws_take(&id, (uint64_t)recording->id_word, sizeof(uint64_t));
        event = ws_recording_event(recording, ws_take64(&id));
    }
    if (event < 0)
        return "a sample belongs to no event";
    const struct perf_event_attr *attr = &recording->events.at[event].attr;
    const uint64_t fields = attr->sample_type;
    sample->event = (uint32_t)event;
    sample->misc = record->misc;
    take_head(&cursor, attr, sample);
    sample->has_more = fields & RARER_FIELDS;
    if (!with_chain && (fields & RARER_FIELDS) == PERF_SAMPLE_CALLCHAIN) {
        sample->has_more = false;
        ws_take(&cursor, ws_take64(&cursor), sizeof(uint64_t));
    } else if (sample->has_more) {
        take_more(record, &cursor, attr, sample);
    }
    return cursor.failed ? "a sample is shorter than its fields" : NULL;
}

const char *ws_sample_decode(struct ws_recording *recording, const struct ws_record *record,
                             struct ws_sample *sample)
{
    /* decode() is inlined, so that the native byte order needs no checks. */
    return recording->swapped ? decode(recording, record, sample, true, true)
                              : decode(recording, record, sample, false, true);
}

const char *ws_sample_decode_flat(struct ws_recording *recording, const struct ws_record *record,
                                  struct ws_sample *sample)
{
    return recording->swapped ? ws_sample_decode(recording, record, sample)
                              : decode(recording, record, sample, false, false);
}

bool ws_sample_read(const struct ws_recording *recording, const struct ws_sample *sample,
                    size_t position, struct ws_sample_read *read)
{
    const uint64_t format = recording->events.at[sample->event].attr.read_format;
    const size_t first = position * words_per_read(format);
    if (!sample->has_more || first >= sample->reads.count || !(format & PERF_FORMAT_ID))
        return false;
    *read = (struct ws_sample_read){.id = ws_word(sample->reads, first + 1),
                                    .count = ws_word(sample->reads, first)};
    return true;
}

uint32_t ws_sample_general_registers(const struct ws_sample *sample, uint64_t mask,
                                     enum ws_architecture architecture, uint64_t *values)
{
    /* The numbers of asm/perf_regs.h. On arm64 they are the encoding's. */
    static const uint8_t x86[] = {0, 2, 3, 1, 7, 6, 4, 5, 16, 17, 18, 19, 20, 21, 22, 23};
    const bool is_x86 = architecture == WS_ARCH_X86_64;
    if (!sample->has_more || !sample->registers.count || sample->registers_are_32_bit ||
        (!is_x86 && architecture != WS_ARCH_ARM64))
        return 0;
    uint32_t known = 0;
    for (unsigned number = 0; number < (is_x86 ? WS_LENGTH(x86) : 32); number++) {
        const uint64_t bit = UINT64_C(1) << (is_x86 ? x86[number] : number);
        const size_t position = (size_t)__builtin_popcountll(mask & (bit - 1));
        if (mask & bit && position < sample->registers.count) {
            values[number] = ws_word(sample->registers, position);
            known |= UINT32_C(1) << number;
        }
    }
    return known;
}
