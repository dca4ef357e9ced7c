#include "base/arena.h"

#include "base/blocks.h"

#include <stdalign.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* AddressSanitizer sees an overrun only if each allocation has a block of its own. */
#ifdef WS_SANITIZE
static const size_t SHARED_BLOCK_SIZE = 0;
#else
static const size_t SHARED_BLOCK_SIZE = 32768;
#endif
/* Most scratch arenas hold little, and malloc is fastest for blocks below a kilobyte. */
static const size_t FIRST_BLOCK_SIZE = 768;

struct ws_arena_block {
    struct ws_arena_block *next;
    alignas(max_align_t) char bytes[];
};

struct ws_arena_cleanup {
    struct ws_arena_cleanup *next;
    void (*deinit)(void *object);
    void *object;
};

static void free_blocks(struct ws_arena *arena, const struct ws_arena_block *kept)
{
    while (arena->blocks != kept) {
        struct ws_arena_block *next = arena->blocks->next;
        ws_block_free(arena->blocks);
        arena->blocks = next;
    }
}

void ws_arena_deinit(struct ws_arena *arena)
{
    for (const struct ws_arena_cleanup *each = arena->cleanups; each; each = each->next)
        each->deinit(each->object);
    free_blocks(arena, NULL);
    *arena = (struct ws_arena){.parent = arena->parent};
}

void ws_arena_rewind(struct ws_arena *arena, const struct ws_arena *earlier)
{
    free_blocks(arena, earlier->blocks);
    arena->next = earlier->next;
    arena->left = earlier->left;
}

void ws_arena_fail(struct ws_arena *arena)
{
    for (; arena; arena = arena->parent)
        arena->failed = true;
}

void ws_prefer_huge_pages(void *memory, size_t size)
{
    const size_t huge = WS_HUGE_PAGE;
    const size_t skipped = -(uintptr_t)memory % huge;
    if (size >= skipped + huge)
        madvise((char *)memory + skipped, (size - skipped) / huge * huge, MADV_HUGEPAGE);
}

static char *add_block(struct ws_arena *arena, size_t size, bool zeroed)
{
    struct ws_arena_block *block =
        zeroed ? ws_block_alloc(1, sizeof(*block) + size) : ws_small_block(sizeof(*block) + size);
    if (!block) {
        ws_arena_fail(arena);
        return NULL;
    }
    block->next = arena->blocks;
    arena->blocks = block;
    return block->bytes;
}

void *ws_arena_alloc(struct ws_arena *arena, size_t count, size_t size)
{
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > ((size_t)-1) / 2) {
        ws_arena_fail(arena);
        return NULL;
    }
    if (bytes >= SHARED_BLOCK_SIZE / 4)
        return add_block(arena, bytes, true);
    bytes = (bytes + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    if (!arena->next || bytes > arena->left) {
        const size_t room = arena->next ? SHARED_BLOCK_SIZE : bytes + FIRST_BLOCK_SIZE;
        char *block = add_block(arena, room, false);
        if (!block)
            return NULL;
        arena->next = block;
        arena->left = room;
    }
    void *memory = arena->next;
    arena->next += bytes;
    arena->left -= bytes;
    /* Most allocations are so small that a call of memset() would be most of their cost. */
    if (bytes <= 2 * alignof(max_align_t) && bytes) {
        memset((char *)memory + bytes - alignof(max_align_t), 0, alignof(max_align_t));
        return memset(memory, 0, alignof(max_align_t));
    }
    return memset(memory, 0, bytes);
}

void ws_arena_expect_many(struct ws_arena *arena, size_t next_size)
{
    const size_t size = WS_HUGE_PAGE - 2 * WS_CACHE_LINE;
    if (next_size + alignof(max_align_t) <= arena->left || next_size >= SHARED_BLOCK_SIZE / 4)
        return;
    arena->next = add_block(arena, size, true);
    arena->left = arena->next ? size : 0;
}

void *ws_arena_alloc_object(struct ws_arena *arena, size_t size, void (*deinit)(void *object))
{
    struct ws_arena_cleanup *cleanup = WS_NEW(arena, struct ws_arena_cleanup, 1);
    void *object = cleanup ? ws_arena_alloc(arena, 1, size) : NULL;
    if (object) {
        *cleanup =
            (struct ws_arena_cleanup){.next = arena->cleanups, .deinit = deinit, .object = object};
        arena->cleanups = cleanup;
    }
    return object;
}

struct ws_error *ws_arena_error(const struct ws_arena *arena)
{
    return arena->failed ? &ws_enomem : NULL;
}

void *ws_arena_clone(struct ws_arena *arena, const void *value, size_t size)
{
    void *copy = ws_arena_alloc(arena, 1, size);
    return copy ? memcpy(copy, value, size) : NULL;
}

const char *ws_copy(struct ws_arena *arena, const char *text)
{
    return text ? ws_copy_span(arena, text, strlen(text)) : NULL;
}

const char *ws_copy_span(struct ws_arena *arena, const char *text, size_t length)
{
    char *copy = WS_NEW(arena, char, length + 1);
    return copy ? memcpy(copy, text, length) : "";
}

const char *ws_concat(struct ws_arena *arena, const char *first, const char *second)
{
    if (!*first || !*second)
        return *first ? first : second;
    char *both = WS_NEW(arena, char, strlen(first) + strlen(second) + 1);
    if (!both)
        return "";
    stpcpy(stpcpy(both, first), second);
    return both;
}

char *ws_copy_writable(struct ws_arena *arena, const char *text)
{
    return ws_arena_clone(arena, text, strlen(text) + 1);
}

const char *ws_vformat(struct ws_arena *arena, const char *format, va_list arguments)
{
    char *text = NULL;
    if (vasprintf(&text, format, arguments) < 0) {
        ws_arena_fail(arena);
        return "";
    }
    const char *copy = ws_copy(arena, text);
    free(text);
    return copy;
}

const char *ws_format(struct ws_arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = ws_vformat(arena, format, arguments);
    va_end(arguments);
    return text;
}
