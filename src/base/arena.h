/*
 * An arena owns everything allocated from it, and frees it all at once.
 *
 * A failed allocation is remembered. Text functions then return "" and appends do nothing, so a
 * stage checks only the pointers that it writes through, and ends with ws_arena_error().
 */
#pragma once

#include "base/error.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

struct ws_arena {
    struct ws_arena_block *blocks;
    struct ws_arena_cleanup *cleanups;
    char *next;
    size_t left;
    bool failed;
    /* Optional. It fails whenever this arena does. */
    struct ws_arena *parent;
};

void ws_arena_deinit(struct ws_arena *arena);
/* Declares an arena that is freed at the end of the scope. */
#define WS_SCOPED_ARENA(name) WS_CLEANUP(ws_arena_deinit) struct ws_arena name = {0}
/* The same, for work on behalf of `owner`, to which a failed allocation is reported at once. */
#define WS_SCRATCH_ARENA(name, owner) \
    WS_CLEANUP(ws_arena_deinit) struct ws_arena name = {.parent = (owner)}

/*
 * Frees what was allocated since `earlier` was copied from the arena. None of that may have come
 * from ws_arena_alloc_object(), because no `deinit` is called.
 */
void ws_arena_rewind(struct ws_arena *arena, const struct ws_arena *earlier);

/*
 * Allocates a zeroed object that owns other resources. The arena calls `deinit` on it before it
 * frees any memory, the newest object first. NULL when memory is out.
 */
void *ws_arena_alloc_object(struct ws_arena *arena, size_t size, void (*deinit)(void *object));

/* Zeroed memory, or NULL. */
void *ws_arena_alloc(struct ws_arena *arena, size_t count, size_t size);
#define WS_NEW(arena, type, count) ((type *)ws_arena_alloc(arena, count, sizeof(type)))

/* Says that megabytes of small allocations follow, so that they come from a huge page. */
void ws_arena_expect_many(struct ws_arena *arena, size_t next_size);

/* A copy of a variable or a compound literal, or NULL. */
void *ws_arena_clone(struct ws_arena *arena, const void *value, size_t size);
#define WS_CLONE(arena, ...) \
    ((__typeof__(__VA_ARGS__) *)ws_arena_clone(arena, &(__VA_ARGS__), sizeof(__VA_ARGS__)))

/* Asks for huge pages under a large block, which saves faults and TLB misses. */
void ws_prefer_huge_pages(void *memory, size_t size);

/* Records that memory ran out, in the arena and its parents. */
void ws_arena_fail(struct ws_arena *arena);
struct ws_error *ws_arena_error(const struct ws_arena *arena);

const char *ws_copy(struct ws_arena *arena, const char *text);
const char *ws_copy_span(struct ws_arena *arena, const char *text, size_t length);
/* Returns one of the two itself if the other is empty. */
const char *ws_concat(struct ws_arena *arena, const char *first, const char *second);
/* A copy that the caller may modify, or NULL. */
char *ws_copy_writable(struct ws_arena *arena, const char *text);
WS_PRINTF(2, 3) const char *ws_format(struct ws_arena *arena, const char *format, ...);
WS_PRINTF(2, 0)
const char *ws_vformat(struct ws_arena *arena, const char *format, va_list arguments);
