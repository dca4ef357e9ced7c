/* Finds a sample's task and the locations of its addresses, through direct-mapped caches. */
#pragma once

#include "source/perfdata/profile/aggregator.h"

enum {
    WS_CACHED_TASKS = 1 << 8
};

/* An entry of the address cache. It is as large as one CPU cache line. */
struct ws_cached_address {
    uint64_t address;
    const struct ws_address_space *space;
    struct ws_validity validity;
    uint32_t location;
    uint32_t module;
    /* Samples without callers add up here, and reach the profile when this entry is evicted. */
    uint32_t event;
    uint32_t context;
    struct ws_cost pending;
};

/* One thread uses it at a time. */
struct ws_resolver {
    struct ws_aggregator *aggregator;
    /* It gets the locations, the contexts and the names. */
    struct ws_profile *profile;
    /* Every address that no mapping covers is WS_UNKNOWN_LOCATION. */
    bool merges_unknown;
    struct ws_task tasks[WS_CACHED_TASKS];
    /* The address cache has address_mask + 1 entries, which is a power of two. */
    struct ws_cached_address *addresses;
    size_t address_mask;
};

/* It lasts as long as the arena. NULL when memory is out. */
struct ws_resolver *ws_resolver_create(struct ws_arena *arena, struct ws_aggregator *aggregator,
                                       struct ws_profile *profile, size_t max_addresses);

/* Fills a task whose pid and tid have been set. */
void ws_find_task_slowly(struct ws_resolver *resolver, struct ws_task *task, uint64_t time);

/* The task is valid until the next call. */
static inline struct ws_task_sample ws_find_task(struct ws_resolver *resolver,
                                                 const struct ws_sample *sample, uint64_t time)
{
    struct ws_task *task = &resolver->tasks[(unsigned)sample->tid % WS_CACHED_TASKS];
    if (task->tid != sample->tid || task->pid != sample->pid ||
        !ws_validity_contains(task->validity, time)) {
        *task = (struct ws_task){.pid = sample->pid, .tid = sample->tid};
        ws_find_task_slowly(resolver, task, time);
    }
    return (struct ws_task_sample){.sample = sample, .task = task, .time = time};
}

static inline void ws_queue_entry(struct ws_aggregator *aggregator, struct ws_hist_entry entry)
{
    __typeof__(aggregator->queued) *queued = &aggregator->queued;
    if (queued->count < queued->capacity ||
        WS_RESERVE(&aggregator->arena, *queued, queued->count + 1))
        queued->at[queued->count++] = entry;
}

static inline void ws_flush_cached_cost(struct ws_aggregator *aggregator,
                                        struct ws_cached_address *cached)
{
    if (cached->pending.samples)
        ws_queue_entry(aggregator, (struct ws_hist_entry){.key = {.event = cached->event,
                                                                  .context = cached->context,
                                                                  .location = cached->location},
                                                          .cost = cached->pending});
    cached->pending = (struct ws_cost){0};
}

/* Fills a line whose address and space have been set. */
void ws_resolve_slowly(struct ws_resolver *resolver, struct ws_cached_address *cached,
                       uint64_t time);

/* The index depends on the pid, not the space, so that it can be prefetched without the task. */
static inline struct ws_cached_address *ws_address_line(const struct ws_resolver *resolver,
                                                        unsigned mode, int pid, uint64_t address)
{
    const uint64_t owner = mode == PERF_RECORD_MISC_KERNEL ? 0 : (uint64_t)pid << 32;
    return &resolver->addresses[ws_hash_step(address, owner) & resolver->address_mask];
}

/* `mode` is a PERF_RECORD_MISC_* CPU mode. The result is valid until the next call. */
static inline struct ws_cached_address *ws_resolve(struct ws_resolver *resolver,
                                                   const struct ws_task_sample *current,
                                                   unsigned mode, uint64_t address)
{
    const struct ws_aggregator *aggregator = resolver->aggregator;
    const struct ws_address_space *space = current->task->space;
    if (mode != PERF_RECORD_MISC_USER && mode != PERF_RECORD_MISC_CPUMODE_UNKNOWN)
        space = mode == PERF_RECORD_MISC_KERNEL ? &aggregator->timeline.kernel : &aggregator->guest;
    struct ws_cached_address *cached = ws_address_line(resolver, mode, current->task->pid, address);
    if (cached->address != address || cached->space != space ||
        !ws_validity_contains(cached->validity, current->time)) {
        cached->address = address;
        cached->space = space;
        ws_resolve_slowly(resolver, cached, current->time);
    }
    return cached;
}

static inline unsigned ws_sample_mode(const struct ws_sample *sample)
{
    return sample->misc & PERF_RECORD_MISC_CPUMODE_MASK;
}

/* All the filters but those of modules and events. */
static inline bool ws_passes_filters(const struct ws_aggregator *aggregator,
                                     const struct ws_task_sample *current)
{
    const ws_ints *cpus = &aggregator->options->filter.cpus;
    return current->task->wanted &&
           ws_validity_contains(aggregator->wanted_times, current->sample->time) &&
           (!cpus->count || ws_ints_contain(cpus, current->sample->cpu));
}

static inline bool ws_wants_module(const struct ws_aggregator *aggregator, uint32_t module)
{
    return !aggregator->wanted_modules || aggregator->wanted_modules[module];
}
