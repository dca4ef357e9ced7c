/* Call stacks from a sample's registers and its copy of the stack, by DWARF's frame rules. */
#pragma once

#include "elf/symbols.h"

#include <pthread.h>

/* What unwinding has learnt about one address of code. Start with it zeroed. */
struct ws_unwind_site {
    /* NULL if nothing is mapped there. */
    struct ws_binary *binary;
    uint64_t offset;
    const struct ws_cfi_row *row;
    enum ws_architecture architecture;
    bool known;
    bool in_go;
    bool outermost;
};

struct ws_unwind_request {
    /* The machine's, and whether the task is a 32-bit one on it. */
    enum ws_architecture architecture;
    bool is_32_bit;
    /* One 64-bit value, perhaps unaligned, for each bit of perf's register mask. */
    uint64_t register_mask;
    const uint8_t *registers;
    /* From the stack pointer up. */
    const uint8_t *stack;
    size_t stack_size;
    /* The return addresses that the kernel found by frame pointers, as for `registers`; or none. */
    const uint8_t *chain;
    size_t chain_count;
    /* Adds 1 to the addresses of signal frames, so that every caller is at its address less 1. */
    bool as_return_addresses;
    /* The binary at a run-time address, and the offset in it; or NULL. */
    struct ws_binary *(*locate)(void *context, uint64_t address, uint64_t *offset);
    /* Optional: the caller's place for the site at an address, valid until the next call; or NULL.
     */
    struct ws_unwind_site *(*site)(void *context, uint64_t address);
    void *context;
    /*
     * Optional: a recursive mutex, which is held while `locate` runs or a binary is used. Once the
     * sites are known, a stack with frame rules throughout needs neither, so threads can unwind
     * side by side.
     */
    pthread_mutex_t *lock;
};

struct ws_unwound {
    size_t count;
    /* It reached the outermost frame. */
    bool complete;
};

/* Writes the instruction pointer, and then each return address outwards. */
struct ws_unwound ws_unwind(const struct ws_unwind_request *request, uint64_t *addresses,
                            size_t max_count);
