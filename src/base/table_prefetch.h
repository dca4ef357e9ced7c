/* For loops that know their next keys, and so can hide the cache misses of a large table. */
#pragma once

#include "base/table.h"

/*
 * A lookup reads a slot, then its row and, in an interner, the row's bytes. Each address comes from
 * the load before, so a loop asks for them in steps, which are this many keys apart.
 */
enum {
    WS_PREFETCH_STEP = 8
};

/* In these two, `hash` is ws_hash() of the key. */
static inline void ws_prefetch_slot(const struct ws_table *table, uint64_t hash)
{
    if (table->slots)
        __builtin_prefetch(&table->slots[hash & (table->slot_count - 1)]);
}

/* Returns the row that is likely to have the key, or NULL. */
static inline const void *ws_prefetch_row(const struct ws_table *table, uint64_t hash,
                                          size_t row_size)
{
    const size_t mask = table->slot_count - 1;
    for (size_t at = hash & mask; table->slots && table->slots[at]; at = (at + 1) & mask) {
        if (table->slots[at] >> 32 != (uint32_t)hash)
            continue;
        const char *row = (char *)table->rows + ((uint32_t)table->slots[at] - 1) * row_size;
        __builtin_prefetch(row);
        return row;
    }
    return NULL;
}

/* In these two, `hash` is ws_hash() of the bytes. The first returns the hash of their row's key. */
static inline uint64_t ws_interned_key_hash(uint64_t hash, size_t size)
{
    const struct ws_interned row = {.key = {.hash = hash, .size = (uint32_t)size}};
    return ws_hash(&row.key, sizeof(row.key));
}

uint32_t ws_intern_hashed(struct ws_arena *arena, ws_interner *interner, const void *bytes,
                          size_t size, uint64_t hash);
