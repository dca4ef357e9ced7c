/*
 * A hash table that keeps its rows in insertion order, so that a row's position identifies its key.
 * A row begins with its `key`, which is a whole number of 64-bit words without padding.
 */
#pragma once

#include "base/arena.h"
#include "base/cursor.h"

struct ws_table {
    void *rows;
    size_t count;
    /* A used slot has 32 bits of the hash in its upper half, and the row's position + 1 below. */
    uint64_t *slots;
    size_t slot_count;
    /* If set before the first row is added, the arena owns the memory: omit ws_table_deinit(). */
    struct ws_arena *arena;
};

/* Start with it zeroed. WS_EACH walks it. Adding a row may move the others. */
#define WS_TABLE(type)            \
    union {                       \
        struct ws_table table;    \
        struct {                  \
            __typeof__(type) *at; \
            size_t count;         \
        };                        \
    }

void ws_table_deinit(struct ws_table *table);
/* Adds a zeroed row for a key that is not there; NULL when memory is out. */
void *ws_table_add(struct ws_table *table, const void *key, size_t key_size, size_t row_size);

static inline uint64_t ws_hash_step(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32;
}

static inline uint64_t ws_hash(const void *bytes, size_t size)
{
    uint64_t hash = size;
    size_t at = 0;
    for (; at + sizeof(uint64_t) <= size; at += sizeof(uint64_t))
        hash = ws_hash_step(hash, ws_load64((const char *)bytes + at));
    /* Without the copy, clang's analyzer takes the later bytes of a key's member for unset. */
    uint8_t tail[sizeof(uint64_t)];
    const size_t left = size % sizeof(tail);
    if (left)
        memcpy(tail, (const char *)bytes + at, left);
    for (size_t i = 0; i < left; i++)
        hash = ws_hash_step(hash, tail[i]);
    return ws_hash_step(hash, 0);
}

__attribute__((always_inline)) static inline void *
ws_table_find(const struct ws_table *table, const void *key, size_t key_size, size_t row_size)
{
    const uint32_t hash = (uint32_t)ws_hash(key, key_size);
    const size_t mask = table->slot_count - 1;
    for (size_t at = hash & mask; table->slots && table->slots[at]; at = (at + 1) & mask) {
        char *row = (char *)table->rows + ((uint32_t)table->slots[at] - 1) * row_size;
        if (table->slots[at] >> 32 == hash && memcmp(row, key, key_size) == 0)
            return row;
    }
    return NULL;
}

/* Adds the row if it is not there. `owner` remembers a failure. */
__attribute__((always_inline)) static inline void *ws_table_row(struct ws_arena *owner,
                                                                struct ws_table *table,
                                                                const void *key, size_t key_size,
                                                                size_t row_size)
{
    void *row = ws_table_find(table, key, key_size, row_size);
    if (!row)
        row = ws_table_add(table, key, key_size, row_size);
    if (!row)
        ws_arena_fail(owner);
    return row;
}

/* The row for a key, given as the members of an initialiser. NULL when memory is out. */
#define WS_ROW(owner, rows, ...)                                                     \
    ((__typeof__((rows).at))ws_table_row(owner, &(rows).table,                       \
                                         &(__typeof__((rows).at->key)){__VA_ARGS__}, \
                                         sizeof((rows).at->key), sizeof(*(rows).at)))
/* NULL if there is none. */
#define WS_FIND_ROW(rows, ...)                                                        \
    ((__typeof__((rows).at))ws_table_find(&(rows).table,                              \
                                          &(__typeof__((rows).at->key)){__VA_ARGS__}, \
                                          sizeof((rows).at->key), sizeof(*(rows).at)))
/* A row's position. For NULL it is 0, since the owner has already recorded the failure. */
#define WS_POSITION(rows, row) ((row) ? (uint32_t)((row) - (rows).at) : 0)

/* Gives each distinct string of bytes a number, from 0 up, and keeps one copy of it. */
struct ws_interned {
    struct {
        uint64_t hash;
        uint32_t size;
        /* Tells apart strings with the same hash and size. */
        uint32_t collision;
    } key;
    /* In the arena, and followed by a NUL. */
    const void *bytes;
};
typedef WS_TABLE(struct ws_interned) ws_interner;

/* 0 when memory is out. */
uint32_t ws_intern(struct ws_arena *arena, ws_interner *interner, const void *bytes, size_t size);
uint32_t ws_intern_text(struct ws_arena *arena, ws_interner *interner, const char *text);
const char *ws_interned_text(const ws_interner *interner, uint32_t number);

/*
 * Maps names to positions, in an arena. Start with it zeroed. The names must outlive it.
 * Use either the exact functions or the _nocase ones on a map, never both.
 */
struct ws_name_row {
    struct {
        uint64_t hash;
        uint64_t collision;
    } key;
    const char *name;
    int position;
};
typedef WS_TABLE(struct ws_name_row) ws_name_map;

/* -1 if the name is not there. */
int ws_name_map_get(const ws_name_map *map, const char *name);
int ws_name_map_get_nocase(const ws_name_map *map, const char *name);
void ws_name_map_set(struct ws_arena *arena, ws_name_map *map, const char *name, int position);
void ws_name_map_set_nocase(struct ws_arena *arena, ws_name_map *map, const char *name,
                            int position);
/* Names that differ only in case have the same hash. */
uint64_t ws_name_hash(const char *name);
