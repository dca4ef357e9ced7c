#include "base/blocks.h"

#include <stdalign.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

/* AddressSanitizer guards only what comes from malloc(). */
#ifdef WS_SANITIZE
static const size_t MIN_MAPPED_SIZE = SIZE_MAX;
#else
static const size_t MIN_MAPPED_SIZE = WS_HUGE_PAGE / 2;
#endif

/* It lies just before the block. */
struct header {
    /* NULL if the block came from calloc(). */
    alignas(max_align_t) void *mapping;
    size_t mapped_size;
};

static void *map_block(size_t size)
{
    /* A short tail takes small pages. */
    const size_t tail = size % WS_HUGE_PAGE;
    size += tail < WS_HUGE_PAGE / 4 ? 0 : WS_HUGE_PAGE - tail;
    char *start =
        mmap(NULL, size + WS_HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
        return NULL;
    const size_t skipped = -(uintptr_t)start % WS_HUGE_PAGE;
    madvise(start + skipped, size, MADV_HUGEPAGE);
    struct header *block = (void *)(start + skipped + WS_CACHE_LINE);
    block[-1] = (struct header){.mapping = start, .mapped_size = size + WS_HUGE_PAGE};
    return block;
}

void *ws_block_alloc(size_t count, size_t size)
{
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2)
        return NULL;
    if (bytes >= MIN_MAPPED_SIZE)
        return map_block(WS_CACHE_LINE + bytes);
    struct header *header = calloc(1, sizeof(*header) + bytes);
    return header ? header + 1 : NULL;
}

void *ws_small_block(size_t size)
{
    struct header *header = malloc(sizeof(*header) + size);
    if (!header)
        return NULL;
    header->mapping = NULL;
    return header + 1;
}

void ws_block_free(void *block)
{
    struct header *header = block ? (struct header *)block - 1 : NULL;
    if (header && header->mapping)
        munmap(header->mapping, header->mapped_size);
    else
        free(header);
}
