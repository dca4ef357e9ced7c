#include "source/perfdata/profile/resolver.h"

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
        return cached->key.address;
    struct ws_validity held = WS_ALWAYS;
    const uint64_t offset =
        ws_binary_offset_at(binary, cached->key.address, time, &held.from, &held.until);
    ws_validity_narrow(&cached->validity, held.from, held.until);
    return offset;
}

static void fill(struct ws_resolver *resolver, const struct ws_task_sample *current,
                 struct ws_cached_address *cached)
{
    struct ws_aggregator *aggregator = resolver->aggregator;
    const struct ws_address_key key = cached->key;
    const struct ws_address_space *space = NULL;
    *cached = (struct ws_cached_address){.key = key, .validity = WS_ALWAYS};
    if (key.owner == WS_OF_KERNEL) {
        space = &aggregator->timeline.kernel;
        cached->module = WS_KERNEL_MODULE;
    } else if (key.owner == WS_OF_GUEST) {
        cached->module = WS_GUEST_MODULE;
    } else {
        space = current->task->space;
        cached->module = WS_UNKNOWN_MODULE;
        cached->validity = current->task->validity;
    }
    const struct ws_mapping *mapping =
        ws_address_space_find(space, key.address, current->time, &cached->validity);
    if (mapping)
        cached->module = mapping->module;
    uint64_t offset = key.address + (mapping ? mapping->bias : 0);
    if (mapping && mapping->executable && aggregator->profile->modules.at[cached->module]->jitdump)
        offset = offset_in_jit(aggregator, cached, current->time);
    cached->location = cached->module == WS_UNKNOWN_MODULE && resolver->merges_unknown
                           ? WS_UNKNOWN_LOCATION
                           : ws_profile_location(resolver->profile, cached->module, offset);
}

void ws_empty_address_cache(struct ws_resolver *resolver)
{
    struct ws_table *table = &resolver->addresses.table;
    WS_EACH (cached, resolver->addresses)
        ws_flush_cached_cost(resolver->aggregator, cached);
    if (table->count)
        memset(table->slots, 0, table->slot_count * sizeof(*table->slots));
    table->count = 0;
}

struct ws_cached_address *ws_resolve_slowly(struct ws_resolver *resolver,
                                            const struct ws_task_sample *current,
                                            struct ws_address_key key,
                                            struct ws_cached_address *cached)
{
    if (!cached && resolver->addresses.count == WS_MAX_CACHED_ADDRESSES)
        ws_empty_address_cache(resolver);
    if (!cached)
        cached = ws_table_add(&resolver->addresses.table, &key, sizeof(key), sizeof(*cached));
    if (!cached) {
        ws_arena_fail(&resolver->profile->arena);
        return &resolver->spare;
    }
    ws_flush_cached_cost(resolver->aggregator, cached);
    fill(resolver, current, cached);
    return cached;
}

static void resolver_deinit(void *object)
{
    struct ws_resolver *resolver = object;
    ws_table_deinit(&resolver->addresses.table);
}

struct ws_resolver *ws_resolver_create(struct ws_arena *arena, struct ws_aggregator *aggregator,
                                       struct ws_profile *profile)
{
    struct ws_resolver *resolver = ws_arena_alloc_object(arena, sizeof(*resolver), resolver_deinit);
    if (resolver) {
        resolver->aggregator = aggregator;
        resolver->profile = profile;
    }
    return resolver;
}
