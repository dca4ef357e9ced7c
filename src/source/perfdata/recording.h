/* An open perf.data: what its header says, and where its records are. */
#pragma once

#include "base/input.h"
#include "base/table.h"
#include "model/exit.h"
#include "model/profile.h"
#include "source/perfdata/layout.h"

enum ws_recorded_pmu {
    WS_PMU_PLAIN,
    WS_PMU_IBS_OP,
    WS_PMU_IBS_FETCH,
    WS_PMU_SPE
};

struct ws_recorded_event {
    /* Fields that the recorder did not have are 0. */
    struct perf_event_attr attr;
    /* This is NULL until ws_resolve_events(), unless the file names the event. */
    const char *name;
    /* Its PMU's name, where the file says. */
    const char *pmu;
    enum ws_recorded_pmu kind;
    /* Its position in its group; 0 for the leader. */
    uint32_t index_in_group;
    struct ws_sampler_totals totals;
};

struct ws_recorded_id {
    uint64_t key;
    uint32_t event;
};

struct ws_event_label {
    uint64_t number;
    const char *name;
};

/* What the file knows about a path, apart from its mappings. */
struct ws_recorded_file {
    struct ws_build_id build_id;
    /* Two different files had this path, so the build ID cannot be trusted. */
    bool ambiguous;
    uint64_t inode;
    /* simpleperf embeds symbols in the recording. */
    bool has_symbols;
    struct ws_embedded_symbols embedded;
    /* The symbols' bias is relative to the start of the mapping. */
    bool from_mapping;
    /* The symbols have run-time addresses. */
    bool absolute;
};

/* Converts a hardware clock to the records' time, as perf's TIME_CONV record describes. */
struct ws_time_conversion {
    bool known;
    uint64_t shift;
    uint64_t multiplier;
    uint64_t zero;
    /* For a clock that wraps; the mask is 0 otherwise. */
    uint64_t cycles;
    uint64_t mask;
};

/* A range of a file that holds records. `perf record --threads` writes a file for each thread. */
struct ws_record_extent {
    int file;
    uint64_t start;
    uint64_t end;
};

struct ws_recording {
    struct ws_arena arena;
    const char *name;
    struct ws_input input;
    uint64_t file_size;
    WS_VEC(struct ws_record_extent) extents;
    /* When it was last written, in seconds since 1970. */
    int64_t written;
    bool swapped;
    bool piped;
    bool simpleperf;
    struct ws_exit exit;

    WS_VEC(struct ws_recorded_event) events;
    WS_TABLE(struct ws_recorded_id) ids;
    /* The ID's word index from the start of a sample, and from the end of other records; or -1. */
    int id_word;
    int trailing_id_word;
    /* Names by type. */
    WS_VEC(struct ws_event_label) pmus;
    /* Names by config, from recorders older than EVENT_DESC. */
    WS_VEC(struct ws_event_label) event_types;
    /* Names by first ID, from EVENT_DESC, which a pipe may hold before its events. */
    WS_VEC(struct ws_event_label) described;

    /* NULL where the file does not say. */
    const char *host;
    const char *release;
    const char *machine;
    const char *cpu_id;
    const char *cpu_description;
    /* The recorder's own arguments. */
    ws_strings command_line;
    int cpus;
    /* The copy of /proc/kallsyms that `perf record --kcore` keeps beside it, or NULL. */
    const char *kallsyms;
    /* The most hardware threads that a core has, but no more than 2; 0 if unknown. */
    int threads_in_core;
    /* ws_resolve_events() parses these from cpu_id; those of other architectures are 0. */
    unsigned cpu_family;
    unsigned cpu_model;
    unsigned cpu_stepping;
    unsigned cpu_implementer;
    /* A path's number in `paths` is its position in `files`. */
    ws_interner paths;
    WS_VEC(struct ws_recorded_file) files;

    /* The kind of AUX trace (an enum ws_perf_trace, or 0), and the type of its PMU. */
    uint32_t trace;
    uint64_t trace_pmu;
    struct ws_time_conversion clock;
    bool has_counts;

    ws_strings warnings;
    /* How many warnings of damage have been given. */
    size_t damaged;
};

void ws_recording_deinit(struct ws_recording *recording);

/* The size of all its records in the file, in bytes. */
uint64_t ws_recording_size(const struct ws_recording *recording);
bool ws_has_stack_copies(const struct ws_recording *recording);
enum ws_architecture ws_recording_architecture(const struct ws_recording *recording);
/* The entry for a path, made if need be; NULL when memory is out. */
struct ws_recorded_file *ws_recording_file(struct ws_recording *recording, const char *path);
/* Maps a sample ID to the event at that position, if there is one. */
void ws_add_event_id(struct ws_recording *recording, uint64_t id, uint64_t event);
/* The position of the event with that sample ID, or -1. */
int ws_recording_event(struct ws_recording *recording, uint64_t id);
/* Warns of damage at an offset. Repeats are dropped, and the number of warnings is limited. */
WS_PRINTF(3, 4)
void ws_recording_damage(struct ws_recording *recording, uint64_t offset, const char *format, ...);
