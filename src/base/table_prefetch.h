/* For loops that know their next keys, and so can hide the cache misses of a large table. */
#pragma once

#include "base/table.h"

static inline void ws_prefetch_row(const struct ws_table *table, const void *key, size_t key_size)
{
    if (table->slots)
        __builtin_prefetch(&table->slots[ws_hash(key, key_size) & (table->slot_count - 1)]);
}

/* In both, `hash` is ws_hash() of the bytes. */
static inline void ws_prefetch_interned(const ws_interner *interner, uint64_t hash, size_t size)
{
    const struct ws_interned row = {.key = {.hash = hash, .size = (uint32_t)size}};
    ws_prefetch_row(&interner->table, &row.key, sizeof(row.key));
}

uint32_t ws_intern_hashed(struct ws_arena *arena, ws_interner *interner, const void *bytes,
                          size_t size, uint64_t hash);
