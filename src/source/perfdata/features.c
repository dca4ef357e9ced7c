/* Reads the header's feature sections, and the records that replace them in pipe mode. */
#include "source/perfdata/metadata.h"

#include <signal.h>

enum {
    BUILD_ID_FIELD_SIZE = 24,
};

typedef void reader(struct ws_recording *recording, struct ws_cursor *cursor);

static const char *take_string(struct ws_recording *recording, struct ws_cursor *cursor)
{
    struct ws_cursor field = ws_take_part(cursor, ws_take32(cursor));
    const char *text = ws_take_text(&field);
    return *text ? ws_copy(&recording->arena, text) : NULL;
}

static void read_build_id(struct ws_recording *recording, uint16_t misc, struct ws_cursor *cursor)
{
    ws_take32(cursor);
    const uint8_t *field = ws_take(cursor, 1, BUILD_ID_FIELD_SIZE);
    const char *path = ws_take_text(cursor);
    const unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
    if (cursor->failed || mode == PERF_RECORD_MISC_GUEST_KERNEL ||
        mode == PERF_RECORD_MISC_GUEST_USER)
        return;
    struct ws_build_id id = {.size = WS_MAX_BUILD_ID_SIZE};
    if (misc & WS_MISC_BUILD_ID_SIZE && field[WS_MAX_BUILD_ID_SIZE] < WS_MAX_BUILD_ID_SIZE)
        id.size = field[WS_MAX_BUILD_ID_SIZE];
    memcpy(id.bytes, field, id.size);
    /* perf lists the kernel under its vmlinux path if it found that file. */
    bool kernel = mode == PERF_RECORD_MISC_KERNEL && strstr(path, "vmlinux");
    struct ws_recorded_file *file =
        ws_recording_file(recording, kernel ? "[kernel.kallsyms]" : path);
    if (!file || memcmp(id.bytes, &(struct ws_build_id){0}.bytes, sizeof(id.bytes)) == 0)
        return;
    file->ambiguous |= file->build_id.size && memcmp(file->build_id.bytes, id.bytes, id.size) != 0;
    file->build_id = id;
}

static void read_build_ids(struct ws_recording *recording, struct ws_cursor *cursor)
{
    while (cursor->left) {
        ws_take32(cursor);
        uint16_t misc = ws_take16(cursor);
        struct ws_cursor entry =
            ws_take_part(cursor, (uint64_t)ws_take16(cursor) - sizeof(struct perf_event_header));
        read_build_id(recording, misc, &entry);
    }
}

static void read_event_names(struct ws_recording *recording, struct ws_cursor *cursor)
{
    const uint32_t count = ws_take32(cursor);
    const uint32_t attr_size = ws_take32(cursor);
    for (uint32_t i = 0; i < count && !cursor->failed; i++) {
        ws_take(cursor, attr_size, 1);
        const uint32_t id_count = ws_take32(cursor);
        const char *name = take_string(recording, cursor);
        struct ws_cursor ids = ws_take_part(cursor, (uint64_t)id_count * sizeof(uint64_t));
        WS_PUSH(&recording->arena, recording->described,
                (struct ws_event_label){.number = ws_take64(&ids), .name = name});
    }
}

static void read_pmus(struct ws_recording *recording, struct ws_cursor *cursor)
{
    for (uint32_t left = ws_take32(cursor); left && !cursor->failed; left--) {
        struct ws_event_label pmu = {.number = ws_take32(cursor)};
        pmu.name = take_string(recording, cursor);
        if (pmu.name)
            WS_PUSH(&recording->arena, recording->pmus, pmu);
    }
}

/* No figure depends on it, so a malformed one does not make the file damaged. */
static void read_command_line(struct ws_recording *recording, struct ws_cursor *section)
{
    struct ws_cursor cursor = *section;
    recording->command_line.count = 0;
    for (uint32_t left = ws_take32(&cursor); left && !cursor.failed; left--) {
        const char *word = take_string(recording, &cursor);
        if (word)
            WS_PUSH(&recording->arena, recording->command_line, word);
    }
}

static void read_groups(struct ws_recording *recording, struct ws_cursor *cursor)
{
    for (uint32_t left = ws_take32(cursor); left && !cursor->failed; left--) {
        take_string(recording, cursor);
        const size_t leader = ws_take32(cursor);
        const uint32_t members = ws_take32(cursor);
        for (uint32_t i = 0; i < members && leader + i < recording->events.count; i++)
            recording->events.at[leader + i].index_in_group = i;
    }
}

/* The lists of CPUs that share a package come first, and then those that share a core. */
static void read_topology(struct ws_recording *recording, struct ws_cursor *cursor)
{
    for (uint32_t left = ws_take32(cursor); left && !cursor->failed; left--)
        ws_take_part(cursor, ws_take32(cursor));
    for (uint32_t left = ws_take32(cursor); left && !cursor->failed; left--) {
        const char *cpus = take_string(recording, cursor);
        if (cpus && recording->threads_in_core < 2)
            recording->threads_in_core = strpbrk(cpus, ",-") ? 2 : 1;
    }
}

static void read_sampler_totals(struct ws_recording *recording, struct ws_cursor *cursor)
{
    const uint32_t count = ws_take32(cursor);
    for (uint32_t i = 0; i < count && i < recording->events.count && !cursor->failed; i++) {
        struct ws_sampler_totals totals = {.enabled = ws_take64(cursor)};
        totals.running = ws_take64(cursor);
        totals.counted = ws_take64(cursor);
        totals.sampled = ws_take64(cursor);
        totals.core = take_string(recording, cursor);
        totals.type = take_string(recording, cursor);
        totals.revision = (int)(ws_take32(cursor) & UINT16_MAX) - 1;
        totals.slots = (int)(ws_take32(cursor) & UINT16_MAX);
        totals.guessed = ws_take32(cursor);
        if (!cursor->failed)
            recording->events.at[i].totals = totals;
    }
}

static void read_exit(struct ws_recording *recording, struct ws_cursor *cursor)
{
    struct ws_exit ending = {.known = ws_take32(cursor)};
    ending.code = (int)(ws_take32(cursor) & UINT8_MAX);
    ending.signal = (int)(ws_take32(cursor) % NSIG);
    ending.interrupted = ws_take32(cursor);
    if (!cursor->failed)
        recording->exit = ending;
}

bool ws_feature_is_read(uint64_t feature)
{
    return (feature >= WS_FEATURE_BUILD_ID && feature <= WS_FEATURE_CPU_TOPOLOGY) ||
           feature == WS_FEATURE_GROUP_DESC || feature == WS_FEATURE_EXIT ||
           feature == WS_FEATURE_SAMPLER_TOTALS || feature == WS_FEATURE_PMU_MAPPINGS ||
           feature == WS_FEATURE_SIMPLEPERF_FILE || feature == WS_FEATURE_SIMPLEPERF_META ||
           feature == WS_FEATURE_SIMPLEPERF_FILE2;
}

static void read_cpu_count(struct ws_recording *recording, struct ws_cursor *cursor)
{
    ws_take32(cursor);
    recording->cpus = (int)(ws_take32(cursor) & INT32_MAX);
}

void ws_read_feature(struct ws_recording *recording, uint64_t feature, struct ws_cursor *cursor)
{
    static reader *const readers[] = {
        [WS_FEATURE_BUILD_ID] = read_build_ids,
        [WS_FEATURE_NRCPUS] = read_cpu_count,
        [WS_FEATURE_CMDLINE] = read_command_line,
        [WS_FEATURE_EVENT_DESC] = read_event_names,
        [WS_FEATURE_CPU_TOPOLOGY] = read_topology,
        [WS_FEATURE_PMU_MAPPINGS] = read_pmus,
        [WS_FEATURE_GROUP_DESC] = read_groups,
        [WS_FEATURE_EXIT] = read_exit,
        [WS_FEATURE_SAMPLER_TOTALS] = read_sampler_totals,
    };
    const char **const texts[] = {[WS_FEATURE_HOSTNAME] = &recording->host,
                                  [WS_FEATURE_OSRELEASE] = &recording->release,
                                  [WS_FEATURE_ARCH] = &recording->machine,
                                  [WS_FEATURE_CPUDESC] = &recording->cpu_description,
                                  [WS_FEATURE_CPUID] = &recording->cpu_id};
    if (!cursor->left)
        return;
    if (feature < WS_LENGTH(texts) && texts[feature])
        *texts[feature] = take_string(recording, cursor);
    else if (feature < WS_LENGTH(readers) && readers[feature])
        readers[feature](recording, cursor);
    else
        ws_read_simpleperf_feature(recording, feature, cursor);
}

static void read_attr_record(struct ws_recording *recording, struct ws_cursor *cursor)
{
    struct ws_cursor start = *cursor;
    ws_take32(&start);
    uint32_t size = ws_take32(&start);
    struct ws_cursor attr = ws_take_part(cursor, size ? size : PERF_ATTR_SIZE_VER0);
    ws_read_event(recording, &attr, cursor);
    cursor->failed |= attr.failed;
}

static void read_update(struct ws_recording *recording, struct ws_cursor *cursor)
{
    const uint64_t kind = ws_take64(cursor);
    int event = ws_recording_event(recording, ws_take64(cursor));
    if (recording->events.count == 1)
        event = 0;
    const char *name = kind == WS_EVENT_UPDATE_NAME && event >= 0 ? ws_take_text(cursor) : "";
    if (*name)
        recording->events.at[event].name = ws_copy(&recording->arena, name);
}

static void read_clock(struct ws_recording *recording, struct ws_cursor *cursor)
{
    struct ws_time_conversion clock = {.shift = ws_take64(cursor)};
    clock.multiplier = ws_take64(cursor);
    clock.zero = ws_take64(cursor);
    clock.known = !cursor->failed && clock.shift < 64 && clock.multiplier;
    struct ws_cursor newer = *cursor;
    clock.cycles = ws_take64(&newer);
    clock.mask = ws_take64(&newer);
    ws_take8(&newer);
    const bool wraps = ws_take8(&newer);
    if (!wraps)
        clock.mask = 0;
    recording->clock = clock;
}

static void read_trace_kind(struct ws_recording *recording, struct ws_cursor *cursor)
{
    recording->trace = ws_take32(cursor);
    ws_take32(cursor);
    if (recording->trace != WS_TRACE_SPE)
        return;
    /* The first layout has the PMU's type and one more word; later ones begin with a version. */
    struct ws_cursor words = *cursor;
    ws_take(&words, words.left > 2 * sizeof(uint64_t) ? 2 : 0, sizeof(uint64_t));
    recording->trace_pmu = ws_take64(&words);
}

static void read_simpleperf_ids(struct ws_recording *recording, struct ws_cursor *cursor)
{
    for (uint64_t left = ws_take64(cursor); left && cursor->left; left--) {
        uint64_t event = ws_take64(cursor);
        ws_add_event_id(recording, ws_take64(cursor), event);
    }
}

void ws_read_description(struct ws_recording *recording, const struct ws_record *record)
{
    static reader *const readers[] = {
        [WS_RECORD_ATTR] = read_attr_record,         [WS_RECORD_EVENT_TYPE] = ws_read_event_type,
        [WS_RECORD_AUXTRACE_INFO] = read_trace_kind, [WS_RECORD_EVENT_UPDATE] = read_update,
        [WS_RECORD_TIME_CONV] = read_clock,
    };
    struct ws_cursor cursor = ws_record_cursor(recording, record);
    recording->has_counts |= record->type == WS_RECORD_STAT;
    if (record->type < WS_LENGTH(readers) && readers[record->type])
        readers[record->type](recording, &cursor);
    else if (record->type == WS_RECORD_BUILD_ID)
        read_build_id(recording, record->misc, &cursor);
    else if (record->type == WS_RECORD_FEATURE)
        ws_read_feature(recording, ws_take64(&cursor), &cursor);
    else if (record->type == WS_SIMPLEPERF_EVENT_ID)
        read_simpleperf_ids(recording, &cursor);
    if (cursor.failed)
        ws_recording_damage(recording, record->offset, "a record of type %u is malformed",
                            record->type);
}
