#include "base/table.h"

#include "base/blocks.h"
#include "base/table_prefetch.h"

#include <stdlib.h>

enum {
    INITIAL_SLOTS = 64,
    /* A search stays short while at most half of the slots are taken. */
    SLOTS_PER_ROW = 2,
    MANY_STRINGS = 1 << 14
};

void ws_table_deinit(struct ws_table *table)
{
    ws_block_free(table->rows);
    ws_block_free(table->slots);
    *table = (struct ws_table){0};
}

static void insert_slot(uint64_t *slots, size_t count, uint64_t slot)
{
    size_t at = slot >> 32 & (count - 1);
    while (slots[at])
        at = (at + 1) & (count - 1);
    slots[at] = slot;
}

static void *allocate(const struct ws_table *table, size_t count, size_t size)
{
    return table->arena ? ws_arena_alloc(table->arena, count, size) : ws_block_alloc(count, size);
}

static void release(const struct ws_table *table, void *block)
{
    if (!table->arena)
        ws_block_free(block);
}

static bool grow(struct ws_table *table, size_t row_size)
{
    /* An arena never frees the old arrays, so there the table grows in fewer, larger steps. */
    const size_t factor = table->arena ? 4 : 2;
    size_t count = table->slot_count ? factor * table->slot_count : INITIAL_SLOTS;
    void *rows = count <= UINT32_MAX ? allocate(table, count / SLOTS_PER_ROW, row_size) : NULL;
    if (!rows)
        return false;
    if (table->count)
        memcpy(rows, table->rows, table->count * row_size);
    release(table, table->rows);
    table->rows = rows;
    uint64_t *slots = allocate(table, count, sizeof(*slots));
    if (!slots)
        return false;
    /* A fresh page that is read before it is written faults twice, and interrupts other CPUs. */
    memset(slots, 0, count * sizeof(*slots));
    for (size_t i = 0; i < table->slot_count; i++) {
        if (table->slots[i])
            insert_slot(slots, count, table->slots[i]);
    }
    release(table, table->slots);
    table->slots = slots;
    table->slot_count = count;
    return true;
}

void *ws_table_add(struct ws_table *table, const void *key, size_t key_size, size_t row_size)
{
    if (table->count >= table->slot_count / SLOTS_PER_ROW && !grow(table, row_size))
        return NULL;
    char *row = (char *)table->rows + table->count++ * row_size;
    memset(row, 0, row_size);
    insert_slot(table->slots, table->slot_count, ws_hash(key, key_size) << 32 | table->count);
    return memcpy(row, key, key_size);
}

uint32_t ws_intern_hashed(struct ws_arena *arena, ws_interner *interner, const void *bytes,
                          size_t size, uint64_t hash)
{
    for (uint32_t collision = 0;; collision++) {
        struct ws_interned *row = WS_ROW(arena, *interner, hash, (uint32_t)size, collision);
        if (row && !row->bytes) {
            if (interner->count > MANY_STRINGS)
                ws_arena_expect_many(arena, size + 1);
            char *copy = WS_NEW(arena, char, size + 1);
            row->bytes = copy ? memcpy(copy, bytes, size) : NULL;
            return WS_POSITION(*interner, row);
        }
        if (!row || memcmp(row->bytes, bytes, size) == 0)
            return WS_POSITION(*interner, row);
    }
}

uint32_t ws_intern(struct ws_arena *arena, ws_interner *interner, const void *bytes, size_t size)
{
    return ws_intern_hashed(arena, interner, bytes, size, ws_hash(bytes, size));
}

uint32_t ws_intern_text(struct ws_arena *arena, ws_interner *interner, const char *text)
{
    return ws_intern(arena, interner, text, strlen(text));
}

const char *ws_interned_text(const ws_interner *interner, uint32_t number)
{
    return number < interner->count && interner->at[number].bytes ? interner->at[number].bytes : "";
}

uint64_t ws_name_hash(const char *name)
{
    /* In each byte, the bit that tells upper from lower case is set. */
    const uint64_t lower_case = UINT64_C(0x2020202020202020);
    const size_t length = strlen(name);
    uint64_t hash = length;
    size_t at = 0;
    for (; at + sizeof(uint64_t) <= length; at += sizeof(uint64_t))
        hash = ws_hash_step(hash, ws_load64(name + at) | lower_case);
    uint64_t tail = 0;
    for (; at < length; at++)
        tail = tail << 8 | (unsigned char)name[at];
    return ws_hash_step(hash, tail | lower_case);
}

/* Returns the name's row or NULL, and puts the key that the name has or would get in `wanted`. */
static struct ws_name_row *find_name(const ws_name_map *map, const char *name, bool nocase,
                                     struct ws_name_row *wanted)
{
    wanted->key.hash = nocase ? ws_name_hash(name) : ws_hash(name, strlen(name));
    for (wanted->key.collision = 0;; wanted->key.collision++) {
        struct ws_name_row *row = WS_FIND_ROW(*map, wanted->key.hash, wanted->key.collision);
        if (!row || (nocase ? strcasecmp(row->name, name) : strcmp(row->name, name)) == 0)
            return row;
    }
}

static int get_name(const ws_name_map *map, const char *name, bool nocase)
{
    struct ws_name_row wanted;
    const struct ws_name_row *row = find_name(map, name, nocase, &wanted);
    return row ? row->position : -1;
}

static void set_name(struct ws_arena *arena, ws_name_map *map, const char *name, bool nocase,
                     int position)
{
    struct ws_name_row wanted = {.name = name, .position = position};
    struct ws_name_row *row = find_name(map, name, nocase, &wanted);
    map->table.arena = arena;
    if (!row)
        row = ws_table_add(&map->table, &wanted.key, sizeof(wanted.key), sizeof(wanted));
    if (row)
        *row = wanted;
}

int ws_name_map_get(const ws_name_map *map, const char *name)
{
    return get_name(map, name, false);
}

int ws_name_map_get_nocase(const ws_name_map *map, const char *name)
{
    return get_name(map, name, true);
}

void ws_name_map_set(struct ws_arena *arena, ws_name_map *map, const char *name, int position)
{
    set_name(arena, map, name, false, position);
}

void ws_name_map_set_nocase(struct ws_arena *arena, ws_name_map *map, const char *name,
                            int position)
{
    set_name(arena, map, name, true, position);
}
