/*
 * Growable arrays for large data. A WS_VEC leaves its outgrown copies in the arena; a buffer is
 * resized in place, and can be freed before the arena that owns it.
 */
#pragma once

#include "base/arena.h"

struct ws_buffer_owner;

/* Start with it zeroed. WS_EACH walks it. New elements are not zeroed. */
#define WS_BUFFER(type)                \
    struct {                           \
        __typeof__(type) *at;          \
        size_t count;                  \
        size_t capacity;               \
        struct ws_buffer_owner *owner; \
    }

bool ws_buffer_grow(struct ws_arena *arena, struct ws_buffer_owner **owner, void *elements,
                    size_t *capacity, size_t wanted, size_t size);
void ws_buffer_release(void *owner);
/* Hands a buffer's memory to another arena. The buffer can no longer grow. */
void ws_buffer_give(struct ws_arena *arena, struct ws_buffer_owner *owner);

/* Makes room for `wanted` elements in all, and returns false when memory is out. */
#define WS_BUFFER_RESERVE(arena, buffer, wanted)                                      \
    ((wanted) <= (buffer).capacity ||                                                 \
     ws_buffer_grow(arena, &(buffer).owner, &(buffer).at, &(buffer).capacity, wanted, \
                    sizeof(__typeof__(*(buffer).at))))

/* A failure is left to ws_arena_error(). */
#define WS_BUFFER_PUSH(arena, buffer, ...)                     \
    (WS_BUFFER_RESERVE(arena, buffer, (buffer).count + 1)      \
         ? (void)((buffer).at[(buffer).count++] = __VA_ARGS__) \
         : (void)0)

#define WS_BUFFER_FREE(buffer) \
    (ws_buffer_release((buffer).owner), (buffer).at = NULL, (buffer).count = (buffer).capacity = 0)
