#include "uarch/calibrate_loops.h"

#include "uarch/cache.h"
#include "uarch/model.h"

#define REPEAT(count, text) ".rept " #count "\n" text "\n.endr\n"
_Static_assert(WS_LOOP_STEPS == 120, "the counts below add up to it");

#if defined(__x86_64__)
#define FLOAT "x"
#define ADD "add %1, %0"
#define MULTIPLY "imul %1, %0"
#define DIVIDE_32 "xor %%edx, %%edx\n div %k1\n or %k2, %k0"
#define DIVIDE_64 "xor %%edx, %%edx\n div %1\n or %2, %0"
#define DIVIDEND "a"
#define REMAINDER "rdx"
#define FLOAT_ADD "addsd %1, %0"
#define FLOAT_MULTIPLY "mulsd %1, %0"
#define FLOAT_DIVIDE_32 "divss %1, %0"
#define FLOAT_DIVIDE_64 "divsd %1, %0"
#define LOAD "mov (%0), %0"
#define INDEPENDENT_ADD "test %k0, %k0"
/* With a mix of instructions, the rate depends on how they fall into the op cache's entries. */
#define FOUR_WIDE REPEAT(4, "nop")
#define SCRATCH "cc"
#define BRANCH "shr $1, %0\n jc 1f\n nop\n 1: .p2align 4"
#elif defined(__aarch64__)
#define FLOAT "w"
#define ADD "add %0, %0, %1"
#define MULTIPLY "mul %0, %0, %1"
#define DIVIDE_32 "udiv %w0, %w0, %w1\n orr %w0, %w0, %w2"
#define DIVIDE_64 "udiv %0, %0, %1\n orr %0, %0, %2"
#define DIVIDEND "r"
#define REMAINDER "cc"
#define FLOAT_ADD "fadd %d0, %d0, %d1"
#define FLOAT_MULTIPLY "fmul %d0, %d0, %d1"
#define FLOAT_DIVIDE_32 "fdiv %s0, %s0, %s1"
#define FLOAT_DIVIDE_64 "fdiv %d0, %d0, %d1"
#define LOAD "ldr %0, [%0]"
#define INDEPENDENT_ADD "add x1, %0, %0"
/* NOPs would not do, as Arm's cores fuse them. */
#define FOUR_WIDE "add x1, %0, %0\n ldr w2, [%0]\n add x3, %0, %0\n add v0.8b, v1.8b, v2.8b"
#define SCRATCH "x1", "x2", "x3", "v0"
#define BRANCH "lsr %0, %0, 1\n tbnz %0, 0, 1f\n nop\n 1: .p2align 4"
#endif

WS_TIMED_LOOP void ws_loop_read(const char *memory, size_t size)
{
    for (size_t at = 0; at < size; at += WS_LINE)
        (void)*(const volatile char *)(memory + at);
}

#ifdef ADD
/* NOLINTBEGIN(bugprone-macro-parentheses): types and instructions take none. */
#define CHAIN(name, type, kind, instruction, first, operand) \
    WS_TIMED_LOOP void name(size_t rounds)                   \
    {                                                        \
        type value = first;                                  \
        while (rounds--)                                     \
            __asm__ volatile(REPEAT(120, instruction)        \
                             : "+&" kind(value)              \
                             : kind((type)operand)           \
                             : "cc");                        \
    }
#define DIVISIONS(name, instructions)                                      \
    WS_TIMED_LOOP void name(size_t rounds)                                 \
    {                                                                      \
        uint64_t value = INT32_MAX;                                        \
        while (rounds--)                                                   \
            __asm__ volatile(REPEAT(120, instructions)                     \
                             : "+&" DIVIDEND(value)                        \
                             : "r"(UINT64_C(7)), "r"(UINT64_C(0x70000000)) \
                             : REMAINDER);                                 \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

/* Adding a register takes one cycle on every core, whereas some cores fold added constants. */
CHAIN(ws_loop_add, uint64_t, "r", ADD, 1, rounds)
CHAIN(ws_loop_multiply, uint64_t, "r", MULTIPLY, 3, 0x9e3779b97f4a7c15)
DIVISIONS(ws_loop_divide_32, DIVIDE_32)
DIVISIONS(ws_loop_divide_64, DIVIDE_64)
/* The operands are near 1, so that values stay normal, and not round, which some dividers exploit.
 */
CHAIN(ws_loop_float_add, double, FLOAT, FLOAT_ADD, 1.7, 1.0001)
CHAIN(ws_loop_float_multiply, double, FLOAT, FLOAT_MULTIPLY, 1.7, 1.0001)
CHAIN(ws_loop_float_divide_32, float, FLOAT, FLOAT_DIVIDE_32, 1.7F, 1.0001)
CHAIN(ws_loop_float_divide_64, double, FLOAT, FLOAT_DIVIDE_64, 1.7, 1.0001)

WS_TIMED_LOOP void *ws_loop_load(void *link, size_t rounds)
{
    while (rounds--)
        __asm__ volatile(REPEAT(120, LOAD) : "+r"(link) : : "memory");
    return link;
}

WS_TIMED_LOOP void ws_loop_atomic(size_t rounds)
{
    static uint64_t counter;
    for (size_t step = 0; step < rounds * WS_LOOP_STEPS; step++)
        __atomic_fetch_add(&counter, 1, __ATOMIC_RELAXED);
}

/* These two do four rounds at a time, so that the loop's own branch hardly counts. */
WS_TIMED_LOOP void ws_loop_wide(size_t rounds)
{
    static const uint64_t loaded;
    for (size_t round = 0; round < rounds; round += 4)
        __asm__ volatile(REPEAT(120, FOUR_WIDE) : : "r"(&loaded) : SCRATCH);
}

WS_TIMED_LOOP void ws_loop_independent_adds(size_t rounds)
{
    for (size_t round = 0; round < rounds; round += 4)
        __asm__ volatile(REPEAT(480, INDEPENDENT_ADD) : : "r"(rounds) : SCRATCH);
}

WS_TIMED_LOOP void ws_loop_branches(uint64_t seed, uint64_t mask, size_t rounds)
{
    for (size_t third = 0; third < 3 * rounds; third++) {
        uint64_t bits = seed & mask;
        seed = ws_fibonacci_hash(seed ^ seed >> 29) + 1;
        __asm__ volatile(REPEAT(40, BRANCH) : "+r"(bits) : : "cc");
    }
}
#endif

#ifdef __x86_64__
/* Twelve sums keep two units busy. The registers are zeroed, since denormal values are slow. */
#define MULTIPLY_ADDS(name, kind)                                                                 \
    WS_TIMED_LOOP void name(size_t rounds)                                                        \
    {                                                                                             \
        __asm__ volatile("vzeroall\n 1: .rept 10\n .irp sum, 0,1,2,3,4,5,6,7,8,9,10,11\n"         \
                         "vfmadd231ps %%" kind "14, %%" kind "15, %%" kind "\\sum\n"              \
                         ".endr\n .endr\n dec %0\n jnz 1b\n vzeroupper"                           \
                         : "+r"(rounds)                                                           \
                         :                                                                        \
                         : "cc", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7",  \
                           "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15"); \
    }
MULTIPLY_ADDS(ws_loop_fused_256, "ymm")
MULTIPLY_ADDS(ws_loop_fused_512, "zmm")
#endif
