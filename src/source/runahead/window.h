/* A window: the instructions that a paused thread is about to run, with the addresses that they
 * access. */
#pragma once

#include "model/runahead.h"
#include "source/runahead/executor/mappings.h"
#include "uarch/trace.h"

#include <stdbool.h>
#include <stddef.h>

struct ws_window_block {
    /* Its `offset` is into the file, or is the address where there is no file. */
    struct ws_traced_block traced;
    /* As /proc/PID/maps names its mapping, such as a file or [vdso]; "" for anonymous memory. */
    const char *path;
    /* A hash of all the rest, by which a block is known again in a later window. */
    uint64_t serial;
};

static inline uint32_t ws_traced_code_size(const struct ws_traced_block *traced)
{
    uint32_t size = 0;
    for (size_t i = 0; i < traced->instruction_count; i++)
        size += traced->lengths[i];
    return size;
}

struct ws_window_trace {
    int pid;
    int tid;
    /* The process's, in order of address, from just before the pause. */
    ws_program_mappings mappings;
    /* Addresses of pages that the program had never touched. The window may not have used all. */
    const uint64_t *untouched_pages;
    size_t untouched_page_count;
    const struct ws_window_block *blocks;
    size_t block_count;
    /*
     * For each execution of a block, its position in `blocks` and then the address of each of its
     * accesses. As in the simulator's traces, a string instruction is a block for each iteration.
     * Where the window ends within a block, the instructions that ran are a block of their own.
     * An address is below 2^56.
     */
    const uint64_t *words;
    size_t word_count;
    uint64_t instructions;
    enum ws_window_end end;
    /* The address of the instruction that was not run. */
    uint64_t end_address;
};

enum {
    WS_MAX_SHORT_LOOP_BLOCKS = 16
};

/* Whether time ran out early in a small loop, as it does where each iteration needs another page.
 */
static inline bool ws_is_short_loop_window(const struct ws_window_trace *trace)
{
    return trace->end == WS_WINDOW_OUT_OF_TIME && trace->instructions < 100000 &&
           trace->block_count <= WS_MAX_SHORT_LOOP_BLOCKS;
}
