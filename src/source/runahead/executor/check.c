#include "source/runahead/executor/check.h"

#include "base/table.h"

#include <string.h>

/*
 * A prefetch or a masked access can name any address, and arm64 ignores the top byte. Without that
 * byte, no sum of an address and a size or stride overflows.
 */
#define ADDRESS_MASK (UINT64_MAX >> 8)

typedef WS_VEC(struct ws_window_block) window_blocks;

/* NULL if they are not all in the shared memory. */
static const uint8_t *take_bytes(struct ws_arena *arena, const struct ws_copy_shared *shared,
                                 uint32_t at, size_t size)
{
    uint8_t *bytes =
        at + size <= sizeof(shared->block_bytes) ? WS_NEW(arena, uint8_t, size + 1) : NULL;
    return bytes ? memcpy(bytes, shared->block_bytes + at, size) : NULL;
}

static bool is_consistent(const struct ws_traced_block *block, size_t size)
{
    if (!block->lengths || !block->code || !block->accesses || !block->instruction_count ||
        block->instruction_count > WS_COPY_BLOCK_INSTRUCTIONS ||
        block->access_count > WS_COPY_BLOCK_ACCESSES)
        return false;
    for (size_t i = 0; i < block->instruction_count; i++) {
        if (!block->lengths[i] || block->lengths[i] > WS_COPY_INSTRUCTION_BYTES)
            return false;
    }
    for (size_t i = 0; i < block->access_count; i++) {
        if ((block->accesses[i] & ~(unsigned)WS_TRACED_STORE) >= block->instruction_count)
            return false;
    }
    return ws_traced_code_size(block) == size;
}

/* A hash needs no memory, and outlasts both the copy's cache and the copy. */
static uint64_t serial_of(const struct ws_window_block *block, size_t size)
{
    const struct ws_traced_block *traced = &block->traced;
    const uint64_t parts[] = {
        traced->address,
        traced->offset,
        ws_hash(traced->lengths, traced->instruction_count),
        ws_hash(traced->code, size),
        ws_hash(traced->accesses, traced->access_count),
        ws_hash(block->path, strlen(block->path)),
    };
    return ws_hash(parts, sizeof(parts));
}

static bool take_block(struct ws_arena *arena, const struct ws_copy_shared *shared, uint64_t number,
                       const ws_program_mappings *mappings, window_blocks *blocks)
{
    const struct ws_copy_block from =
        *(const volatile struct ws_copy_block *)&shared->blocks[number];
    const struct ws_program_mapping *mapping = ws_find_program_mapping(mappings, from.address);
    if (!mapping)
        return false;
    struct ws_window_block block = {
        .traced = {.address = from.address,
                   .offset = from.address - mapping->start + mapping->offset,
                   .instruction_count = from.instruction_count,
                   .access_count = from.access_count,
                   .lengths = take_bytes(arena, shared, from.lengths, from.instruction_count),
                   .code = take_bytes(arena, shared, from.code, from.size),
                   .accesses = take_bytes(arena, shared, from.accesses, from.access_count)},
        .path = mapping->path};
    if (!is_consistent(&block.traced, from.size))
        return false;
    block.serial = serial_of(&block, from.size);
    return WS_APPEND(arena, *blocks, block);
}

bool ws_check_trace(struct ws_checked_trace *checked, const struct ws_copy_shared *shared,
                    const ws_program_mappings *mappings, uint64_t max_instructions,
                    struct ws_window_trace *trace)
{
    ws_arena_deinit(&checked->arena);
    checked->arena = (struct ws_arena){0};
    const size_t count = shared->word_count;
    const uint32_t end = shared->end;
    if (count > WS_COPY_MAX_WORDS || end >= WS_WINDOW_ENDS)
        return false;
    memset(checked->positions, 0, sizeof(checked->positions));
    uint64_t *words = memcpy(checked->words, shared->words, count * sizeof(*words));
    window_blocks blocks = {0};
    uint64_t instructions = 0;
    size_t at = 0;
    while (at < count) {
        if (words[at] >= WS_COPY_MAX_BLOCKS)
            return false;
        uint32_t *position = &checked->positions[words[at]];
        if (!*position || !blocks.at) {
            if (!take_block(&checked->arena, shared, words[at], mappings, &blocks))
                return false;
            *position = (uint32_t)blocks.count;
        }
        const struct ws_traced_block *block = &blocks.at[*position - 1].traced;
        words[at] = *position - 1;
        instructions += block->instruction_count;
        const size_t next = at + 1U + block->access_count;
        for (at++; at < next && at < count; at++)
            words[at] &= ADDRESS_MASK;
        at = next;
    }
    *trace = (struct ws_window_trace){.blocks = blocks.at,
                                      .block_count = blocks.count,
                                      .words = words,
                                      .word_count = count,
                                      .instructions = instructions,
                                      .end = end,
                                      .end_address = shared->end_address};
    return at == count && instructions <= max_instructions;
}
