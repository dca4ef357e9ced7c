/*
 * The memory that whystall shares with the copy, which is the confined process that runs a window.
 * The copy can write all of it, so whystall checks whatever it reads here.
 */
#pragma once

#include "source/runahead/executor.h"
#include "source/runahead/executor/handoff.h"

enum {
    /* The unit of copying, whatever the size of the host's pages. */
    WS_COPY_PAGE = 4096,
    WS_COPY_MAX_PAGES = 4096,
    WS_COPY_MAX_WORDS = 1 << 20,
    WS_COPY_MAX_BLOCKS = 1 << 16,
    WS_COPY_BLOCK_BYTES = 3 << 20,
    WS_COPY_BLOCK_INSTRUCTIONS = 50,
    WS_COPY_BLOCK_ACCESSES = 64,
    WS_COPY_INSTRUCTION_BYTES = 15
};

/* A struct ws_traced_block, with positions in `block_bytes` for its pointers. */
struct ws_copy_block {
    uint64_t address;
    uint32_t lengths;
    uint32_t code;
    uint32_t accesses;
    uint16_t size;
    uint8_t instruction_count;
    uint8_t access_count;
};

/* The two sides take turns: each writes a message and then signals the other. */
enum ws_copy_message {
    /* From whystall. */
    WS_COPY_PREPARE,
    WS_COPY_RUN,
    /* From the copy. whystall answers by adding the page, or by setting `denial`. */
    WS_COPY_NEEDS_PAGE,
    WS_COPY_DONE,
    /* It could not start; see `failure`. */
    WS_COPY_FAILED
};

struct ws_copy_shared {
    struct ws_handoff whystall;
    struct ws_handoff copy;
    alignas(64) _Atomic uint32_t message;
    _Atomic uint32_t denial;
    _Atomic uint64_t wanted_page;
    /* whystall also adds pages unasked, while the copy runs. */
    _Atomic uint32_t page_count;

    alignas(64) int parent;
    char failure[256];
    /* How much of `pages` and `words` to fault in before the pause. */
    uint32_t expected_pages;
    uint32_t expected_words;
    struct ws_window_limits limits;
    /* At the window's start, and then at its end. */
    struct ws_thread_state state;

    _Atomic uint32_t end;
    _Atomic uint32_t word_count;
    _Atomic uint64_t end_address;

    /* Each page's address plus its rights. */
    uint64_t page_labels[WS_COPY_MAX_PAGES];
    uint8_t page_used[WS_COPY_MAX_PAGES];
    struct ws_copy_block blocks[WS_COPY_MAX_BLOCKS];
    uint8_t block_bytes[WS_COPY_BLOCK_BYTES];
    /* As in struct ws_window_trace. */
    uint64_t words[WS_COPY_MAX_WORDS];
    alignas(WS_COPY_PAGE) uint8_t pages[WS_COPY_MAX_PAGES][WS_COPY_PAGE];
};

static inline uint64_t ws_page_of(uint64_t address)
{
    return address & ~(uint64_t)(WS_COPY_PAGE - 1);
}

/* Takes now the page faults that would otherwise fall in the pause. */
static inline void ws_fault_in(const void *memory, size_t size)
{
    for (size_t at = 0; at < size; at += WS_COPY_PAGE)
        (void)((const volatile uint8_t *)memory)[at];
}
