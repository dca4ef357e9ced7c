/* Finds a sample's task and the locations of its addresses, through caches. */
#pragma once

#include "source/perfdata/profile/aggregator.h"

enum {
    WS_CACHED_TASKS = 1 << 8,
    WS_MAX_CACHED_ADDRESSES = 1 << 15,
};

#define WS_OF_KERNEL (UINT64_C(1) << 32)
#define WS_OF_GUEST (UINT64_C(2) << 32)

/* An entry of the address cache. It is as large as one CPU cache line. */
struct ws_cached_address {
    struct ws_address_key {
        uint64_t address;
        /* A process's ID, WS_OF_KERNEL or WS_OF_GUEST. */
        uint64_t owner;
    } key;
    struct ws_validity validity;
    uint32_t location;
    uint32_t module;
    /*
     * After the first, samples without callers add up here until this entry is evicted. The first
     * goes to the profile, so the order of its entries does not depend on the cache. The event is
     * its position plus one, or 0.
     */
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
    /* It is emptied when it has WS_MAX_CACHED_ADDRESSES. */
    WS_TABLE(struct ws_cached_address) addresses;
    /* The result once memory is out. */
    struct ws_cached_address spare;
};

/* It lasts as long as the arena. NULL when memory is out. */
struct ws_resolver *ws_resolver_create(struct ws_arena *arena, struct ws_aggregator *aggregator,
                                       struct ws_profile *profile);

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
        ws_queue_entry(aggregator, (struct ws_hist_entry){.key = {.event = cached->event - 1,
                                                                  .context = cached->context,
                                                                  .location = cached->location},
                                                          .cost = cached->pending});
    cached->pending = (struct ws_cost){0};
}

/* Empties the address cache, and queues its pending costs. */
void ws_empty_address_cache(struct ws_resolver *resolver);

/* `cached` is the key's entry, which holds for other times; or NULL. */
struct ws_cached_address *ws_resolve_slowly(struct ws_resolver *resolver,
                                            const struct ws_task_sample *current,
                                            struct ws_address_key key,
                                            struct ws_cached_address *cached);

/* `mode` is a PERF_RECORD_MISC_* CPU mode. */
static inline struct ws_address_key ws_address_key(unsigned mode, int pid, uint64_t address)
{
    uint64_t owner = (uint32_t)pid;
    if (mode != PERF_RECORD_MISC_USER && mode != PERF_RECORD_MISC_CPUMODE_UNKNOWN)
        owner = mode == PERF_RECORD_MISC_KERNEL ? WS_OF_KERNEL : WS_OF_GUEST;
    return (struct ws_address_key){.address = address, .owner = owner};
}

/* The result is valid until the next call. */
static inline struct ws_cached_address *ws_resolve(struct ws_resolver *resolver,
                                                   const struct ws_task_sample *current,
                                                   unsigned mode, uint64_t address)
{
    const struct ws_address_key key = ws_address_key(mode, current->task->pid, address);
    struct ws_cached_address *cached = WS_FIND_ROW(resolver->addresses, key.address, key.owner);
    return cached && ws_validity_contains(cached->validity, current->time)
               ? cached
               : ws_resolve_slowly(resolver, current, key, cached);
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
