/* Zeroed blocks of memory. A large one lies on huge pages, which saves faults and TLB misses. */
#pragma once

#include <stddef.h>

enum {
    WS_HUGE_PAGE = 2 << 20,
    WS_CACHE_LINE = 64
};

/* NULL when memory is out. A large block begins at a cache line. */
void *ws_block_alloc(size_t count, size_t size);
/* A small block that is not zeroed, which is several times quicker to get. */
void *ws_small_block(size_t size);
/* Accepts NULL. */
void ws_block_free(void *block);
