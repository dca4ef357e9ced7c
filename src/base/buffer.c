#include "base/buffer.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* A mapping grows without a copy, and returns its memory when freed. ASan guards only malloc(). */
#ifdef WS_SANITIZE
static const size_t MIN_MAPPED_SIZE = SIZE_MAX;
#else
static const size_t MIN_MAPPED_SIZE = 64 << 10;
#endif

struct ws_buffer_owner {
    void *memory;
    size_t size;
};

void ws_buffer_release(void *owner)
{
    struct ws_buffer_owner *own = owner;
    if (!own)
        return;
    if (own->size >= MIN_MAPPED_SIZE)
        munmap(own->memory, own->size);
    else
        free(own->memory);
    *own = (struct ws_buffer_owner){0};
}

static void *resized(const struct ws_buffer_owner *owner, size_t size)
{
    if (size < MIN_MAPPED_SIZE)
        return realloc(owner->memory, size);
    const bool is_mapped = owner->size >= MIN_MAPPED_SIZE;
    void *memory =
        is_mapped ? mremap(owner->memory, owner->size, size, MREMAP_MAYMOVE)
                  : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return NULL;
    if (!is_mapped && owner->memory) {
        memcpy(memory, owner->memory, owner->size);
        free(owner->memory);
    }
    return memory;
}

bool ws_buffer_grow(struct ws_arena *arena, struct ws_buffer_owner **owner, void *elements,
                    size_t *capacity, size_t wanted, size_t size)
{
    if (!*owner)
        *owner = ws_arena_alloc_object(arena, sizeof(**owner), ws_buffer_release);
    const size_t grown = wanted > 2 * *capacity ? wanted : 2 * *capacity;
    size_t bytes = 0;
    void *memory =
        *owner && !__builtin_mul_overflow(grown, size, &bytes) ? resized(*owner, bytes) : NULL;
    if (!memory) {
        ws_arena_fail(arena);
        return false;
    }
    **owner = (struct ws_buffer_owner){.memory = memory, .size = bytes};
    memcpy(elements, &memory, sizeof(memory));
    *capacity = grown;
    return true;
}

void ws_buffer_give(struct ws_arena *arena, struct ws_buffer_owner *owner)
{
    struct ws_buffer_owner *heir =
        owner ? ws_arena_alloc_object(arena, sizeof(*heir), ws_buffer_release) : NULL;
    if (heir) {
        *heir = *owner;
        *owner = (struct ws_buffer_owner){0};
    }
}
