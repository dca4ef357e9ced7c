#include "source/perfdata/profile/resolver.h"

#include "base/blocks.h"

#include <stdio.h>
#include <time.h>

static uint32_t name_of(struct ws_profile *profile, const struct ws_task_epoch *thread, int tid)
{
    if (thread && thread->name)
        return thread->name;
    char name[16] = "swapper";
    if (tid)
        snprintf(name, sizeof(name), ":%d", tid);
    return ws_intern_text(&profile->arena, &profile->names, name);
}

void ws_find_task_slowly(struct ws_resolver *resolver, struct ws_task *task, uint64_t time)
{
    const struct ws_aggregate_options *options = resolver->aggregator->options;
    struct ws_timeline *timeline = &resolver->aggregator->timeline;
    struct ws_profile *profile = resolver->profile;
    task->validity = WS_ALWAYS;
    const struct ws_task_epoch *thread =
        ws_timeline_epoch(timeline, WS_OF_THREAD, task->tid, time, &task->validity);
    const struct ws_task_epoch *process =
        ws_timeline_epoch(timeline, WS_OF_PROCESS, task->pid, time, &task->validity);
    const uint32_t name = name_of(profile, thread, task->tid);
    task->space = process ? process->space : NULL;
    task->wanted = ws_filter_takes_task(&options->filter, task->pid, task->tid,
                                        ws_interned_text(&profile->names, name));
    task->context = ws_profile_context(profile, options->by_command ? name : 0,
                                       options->by_process ? task->pid : -1,
                                       options->by_thread ? task->tid : -1, -1);
}

/* A jitdump's times tell what reused memory held, if the samples were timed by the same clock. */
static uint64_t offset_in_jit(struct ws_aggregator *aggregator, struct ws_cached_address *cached,
                              uint64_t time)
{
    const struct perf_event_attr *attr = &aggregator->recording->events.at->attr;
    WS_LOCK_BINARIES(aggregator);
    struct ws_binary *binary = ws_module_binary(aggregator->binaries, cached->module);
    if (!binary || aggregator->timeline.untimed || !attr->use_clockid ||
        attr->clockid != CLOCK_MONOTONIC)
        return cached->address;
    struct ws_validity held = WS_ALWAYS;
    const uint64_t offset =
        ws_binary_offset_at(binary, cached->address, time, &held.from, &held.until);
    ws_validity_narrow(&cached->validity, held.from, held.until);
    return offset;
}

void ws_resolve_slowly(struct ws_resolver *resolver, struct ws_cached_address *cached,
                       uint64_t time)
{
    struct ws_aggregator *aggregator = resolver->aggregator;
    ws_flush_cached_cost(aggregator, cached);
    cached->validity = WS_ALWAYS;
    const struct ws_mapping *mapping =
        ws_address_space_find(cached->space, cached->address, time, &cached->validity);
    if (mapping)
        cached->module = mapping->module;
    else if (cached->space == &aggregator->timeline.kernel)
        cached->module = WS_KERNEL_MODULE;
    else
        cached->module = cached->space == &aggregator->guest ? WS_GUEST_MODULE : WS_UNKNOWN_MODULE;
    uint64_t offset = cached->address + (mapping ? mapping->bias : 0);
    if (mapping && mapping->executable && aggregator->profile->modules.at[cached->module]->jitdump)
        offset = offset_in_jit(aggregator, cached, time);
    cached->location = cached->module == WS_UNKNOWN_MODULE && resolver->merges_unknown
                           ? WS_UNKNOWN_LOCATION
                           : ws_profile_location(resolver->profile, cached->module, offset);
}

struct ws_resolver *ws_resolver_create(struct ws_arena *arena, struct ws_aggregator *aggregator,
                                       struct ws_profile *profile, size_t max_addresses)
{
    enum {
        MIN_LINES = 1 << 10,
        FILE_BYTES_PER_LINE = 256
    };
    size_t lines = MIN_LINES;
    while (lines < max_addresses &&
           lines * FILE_BYTES_PER_LINE < ws_recording_size(aggregator->recording))
        lines *= 2;
    struct ws_resolver *resolver = WS_NEW(arena, struct ws_resolver, 1);
    /* One more leaves room for aligning them. */
    char *memory = ws_arena_alloc(arena, lines + 1, sizeof(*resolver->addresses));
    if (!resolver || !memory)
        return NULL;
    resolver->aggregator = aggregator;
    resolver->profile = profile;
    resolver->addresses = (void *)(memory + -(uintptr_t)memory % WS_CACHE_LINE);
    resolver->address_mask = lines - 1;
    return resolver;
}
