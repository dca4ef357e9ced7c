/* The state that the steps of ws_aggregate() share. */
#pragma once

#include "source/perfdata/profile/aggregate.h"
#include "source/perfdata/profile/data_objects.h"
#include "source/perfdata/profile/kept_samples.h"
#include "source/perfdata/profile/timeline.h"
#include "source/perfdata/sample.h"

#include <pthread.h>

/* A cached thread, which is valid while its name and its address space stay the same. */
struct ws_task {
    int pid;
    int tid;
    struct ws_validity validity;
    const struct ws_address_space *space;
    uint32_t context;
    bool wanted;
};

/* An integer, so that a sum does not depend on the order of its terms. It saturates. */
__extension__ typedef unsigned __int128 ws_squares;

static inline void ws_add_squares(ws_squares *sum, ws_squares more)
{
    if (__builtin_add_overflow(*sum, more, sum))
        *sum = ~(ws_squares)0;
}

/* Where a thread can begin to read the file. */
struct ws_file_part {
    uint64_t offset;
    uint64_t records_before;
};

/* What the hot loop needs to know about an event, and what it adds up for it. */
struct ws_per_event_state {
    bool wanted;
    bool precise;
    /* Whether its samples' operations are decoded, and whether their memory accesses are kept. */
    bool operations;
    bool accesses;
    /* Whether its samples show where the kernel was entered: as page faults, or by registers. */
    bool faults;
    bool calls;
    /* The positions of the events that are derived from its IBS or SPE samples. */
    uint32_t first_derived;
    uint32_t derived_count;
    ws_squares squared_periods;
    /* In frequency mode, a period up to this may be the one that a task started at; or 0. */
    uint64_t first_period;
};

/* A counter in frequency mode that was seen at its first period. */
struct ws_period_ramp {
    struct {
        uint64_t event;
        int tid;
        int cpu;
    } key;
};

struct ws_last_read {
    struct {
        uint64_t id;
        int64_t tid;
    } key;
    uint64_t count;
    bool seen;
};

/* One thread in one slice of time: its samples' time, and what its kernel entries may have taken.
 */
struct ws_kernel_slice {
    struct {
        int64_t tid;
        uint64_t number;
    } key;
    double sampled_ns;
    double claimed_ns;
};

struct ws_kernel_claim {
    struct {
        uint32_t slice;
        uint32_t entry;
    } key;
    double time_ns;
};

struct ws_faulted_block {
    struct {
        int pid;
        uint32_t entry;
        uint64_t number;
    } key;
};

struct ws_deferred_chain {
    /* The kernel makes it of a CPU's number and that CPU's counter, so tasks never share one. */
    struct {
        uint64_t cookie;
    } key;
    /* A position in `deferred.chains`. */
    uint32_t chain;
};

typedef WS_VEC(uint64_t) ws_chain_words;

/* These counts are kept for the warnings. */
struct ws_stack_counts {
    uint64_t unwound;
    uint64_t unwound_partly;
    /* The samples whose deferred part is not in the recording. */
    uint64_t lack_deferred_part;
};

struct ws_aggregator {
    struct ws_arena arena;
    struct ws_recording *recording;
    const struct ws_aggregate_options *options;
    struct ws_profile *profile;
    struct ws_binaries *binaries;
    /* The second pass holds it while it uses the binaries. It is recursive. */
    pthread_mutex_t binaries_lock;
    struct ws_kept_samples kept;
    struct ws_timeline timeline;

    /* What the first pass found. */
    uint64_t record_count;
    bool compressed;
    WS_VEC(struct ws_file_part) parts;

    struct ws_per_event_state *per_event;
    /* Indexed by module; NULL if modules are not filtered. */
    bool *wanted_modules;
    struct ws_validity wanted_times;
    /* The profile's names after the first pass, if commands are filtered. */
    ws_strings filtered_names;
    WS_TABLE(struct ws_last_read) last_reads;
    WS_TABLE(struct ws_period_ramp) ramps;
    struct ws_object_finder objects;
    struct {
        WS_TABLE(struct ws_kernel_slice) slices;
        WS_TABLE(struct ws_kernel_claim) claims;
        WS_TABLE(struct ws_faulted_block) blocks;
    } kernel;
    struct {
        WS_TABLE(struct ws_deferred_chain) cookies;
        ws_interner chains;
        /* The chain that is being read. */
        ws_chain_words words;
    } deferred;

    /* These counts are kept for the warnings. */
    uint64_t lost_records;
    /* The sums of the LOST_SAMPLES records without a time, and of those with one. */
    uint64_t lost_samples;
    uint64_t dropped_samples;
    uint64_t trace_gaps;
    uint64_t trace_bytes;
    struct ws_stack_counts stack_counts;

    /* These change with each sample, so they lie apart from what other threads read. */
    uint64_t first_time;
    uint64_t last_time;
    struct ws_resolver *resolver;
    /* A batch's entries wait here, so that their rows in the profile can be prefetched. */
    WS_VEC(struct ws_hist_entry) queued;
};

/* A sample, with its task and its time on the timeline. */
struct ws_task_sample {
    const struct ws_sample *sample;
    const struct ws_task *task;
    uint64_t time;
};

static inline void ws_note_time(struct ws_aggregator *aggregator, uint64_t time)
{
    if (time && time < aggregator->first_time)
        aggregator->first_time = time;
    if (time > aggregator->last_time)
        aggregator->last_time = time;
}

static inline pthread_mutex_t *ws_lock_binaries(struct ws_aggregator *aggregator)
{
    pthread_mutex_lock(&aggregator->binaries_lock);
    return &aggregator->binaries_lock;
}

static inline void ws_unlock_binaries(pthread_mutex_t **lock)
{
    pthread_mutex_unlock(*lock);
}

/* Holds the binaries' lock until the end of the scope. */
#define WS_LOCK_BINARIES(aggregator) \
    WS_CLEANUP(ws_unlock_binaries)   \
    __attribute__((unused)) pthread_mutex_t *held_lock = ws_lock_binaries(aggregator)

/* sideband_pass.c: the first pass. */
struct ws_error *ws_read_sideband(struct ws_aggregator *aggregator);
/* events.c: the profile's events, before and after the second pass. */
struct ws_error *ws_describe_events(struct ws_aggregator *aggregator);
void ws_finish_events(struct ws_aggregator *aggregator);
/* sample_pass.c: the second pass. */
struct ws_error *ws_read_samples(struct ws_aggregator *aggregator);
/* flat_parts.c: a quicker second pass. If it returns false, it has changed nothing. */
bool ws_aggregate_in_parts(struct ws_aggregator *aggregator);
/* deferred_chains.c: the first pass keeps the deferred parts, and the second joins them on. */
void ws_keep_deferred_chain(struct ws_aggregator *aggregator, const struct ws_sideband *sideband);
/* aggregate_branches.c */
void ws_aggregate_branch_records(struct ws_aggregator *aggregator,
                                 const struct ws_task_sample *current);
void ws_aggregate_branch_operation(struct ws_aggregator *aggregator, uint32_t event,
                                   uint32_t location, const struct ws_operation *operation);
/* aggregate_accesses.c: the first chooses the events, and must follow ws_describe_events(). */
void ws_prepare_accesses(struct ws_aggregator *aggregator);
void ws_aggregate_access(struct ws_aggregator *aggregator, const struct ws_task_sample *current,
                         const struct ws_operation *operation, uint32_t location);
/* aggregate_threads.c */
void ws_aggregate_thread_sample(struct ws_aggregator *aggregator,
                                const struct ws_task_sample *current, uint32_t location,
                                uint32_t callers);
/* aggregate_kernel.c: the first chooses the events, and must follow ws_describe_events(). */
void ws_prepare_kernel_entries(struct ws_aggregator *aggregator);
void ws_aggregate_fault(struct ws_aggregator *aggregator, const struct ws_sample *sample,
                        uint32_t location, uint32_t callers);
void ws_aggregate_kernel_entry(struct ws_aggregator *aggregator, const struct ws_sample *sample,
                               uint32_t location, uint32_t callers);
void ws_finish_kernel_entries(struct ws_aggregator *aggregator);
/* losses.c: adds warnings about what the profile lacks. */
void ws_warn_of_losses(struct ws_aggregator *aggregator);
