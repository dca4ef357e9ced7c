#include "base/buffer.h"

#include <stdlib.h>
#include <string.h>

void ws_buffer_release(void *owner)
{
    void **memory = owner;
    if (memory) {
        free(*memory);
        *memory = NULL;
    }
}

bool ws_buffer_grow(struct ws_arena *arena, void ***owner, void *elements, size_t *capacity,
                    size_t wanted, size_t size)
{
    if (!*owner)
        *owner = ws_arena_alloc_object(arena, sizeof(**owner), ws_buffer_release);
    const size_t grown = wanted > 2 * *capacity ? wanted : 2 * *capacity;
    void *memory = *owner ? reallocarray(**owner, grown, size) : NULL;
    if (!memory) {
        ws_arena_fail(arena);
        return false;
    }
    **owner = memory;
    memcpy(elements, &memory, sizeof(memory));
    *capacity = grown;
    return true;
}
