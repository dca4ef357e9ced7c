/* The loops that time a core. They are in assembly, so as to be the same in every build. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define WS_TIMED_LOOP __attribute__((noinline, no_sanitize("address", "undefined")))

enum {
    /* The operations in each round of a loop. */
    WS_LOOP_STEPS = 120
};

/* Reads a byte of each line, in order. */
void ws_loop_read(const char *memory, size_t size);

/* Chains of dependent operations. */
void ws_loop_add(size_t rounds);
void ws_loop_multiply(size_t rounds);
/* Each step of these two is a division with a quotient of 28 bits, and an OR. */
void ws_loop_divide_32(size_t rounds);
void ws_loop_divide_64(size_t rounds);
void ws_loop_float_add(size_t rounds);
void ws_loop_float_multiply(size_t rounds);
void ws_loop_float_divide_32(size_t rounds);
void ws_loop_float_divide_64(size_t rounds);
/* Follows a circular chain of pointers, and returns where it stopped. */
void *ws_loop_load(void *link, size_t rounds);

/* Atomic additions to one counter. */
void ws_loop_atomic(size_t rounds);

/* Independent operations: some that only the width limits, and integer ones. Give 4n rounds. */
void ws_loop_wide(size_t rounds);
void ws_loop_independent_adds(size_t rounds);

/* Independent multiply-adds of vectors. They exist on x86-64 only, and need AVX-512. */
void ws_loop_fused_256(size_t rounds);
void ws_loop_fused_512(size_t rounds);

/* Branches that go by those bits of a random number that `mask` keeps. */
void ws_loop_branches(uint64_t seed, uint64_t mask, size_t rounds);
