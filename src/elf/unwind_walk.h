/* The state of one unwinding, which unwind.c and unwind_fallback.c share. */
#pragma once

#include "elf/cfi_eval.h"
#include "elf/unwind.h"

enum {
    NONE = -1,
    PC = -2,
};

/* Registers by DWARF's numbers. */
struct convention {
    size_t word_size;
    int stack_pointer;
    int frame_pointer;
    /* What DWARF expressions call the instruction pointer, and the link register; or NONE. */
    int instruction_pointer;
    int link;
    /* For each bit of perf's mask; NULL where the two numberings agree up to `perf_pc`. */
    const int *from_perf;
    int perf_pc;
    int perf_count;
};

struct code_place {
    /* NULL if nothing is mapped there. */
    struct ws_binary *binary;
    uint64_t offset;
};

struct walk {
    const struct ws_unwind_request *request;
    enum ws_architecture architecture;
    const struct convention *convention;
    struct ws_frame_state state;
    uint64_t first_frame_pointer;
    uint64_t pc;
    /* `pc` is where the thread was stopped, and not where a call returns to. */
    bool interrupted;

    /* These describe the frame at `pc`, and the one that it called. */
    struct code_place code;
    struct code_place callee;
    const struct ws_cfi_row *row;
    bool in_go;
    bool outermost;
    bool by_frame_pointer;

    /* For an address for which the request has no place. */
    struct ws_unwind_site uncached;
};

enum step {
    STEP_TAKEN,
    STEP_OUTERMOST,
    STEP_STUCK
};

static inline void set_register(struct ws_frame_state *state, int number, uint64_t value)
{
    if (number < 0)
        return;
    state->registers[number] = state->word_size == 4 ? (uint32_t)value : value;
    state->known |= UINT32_C(1) << number;
}

static inline struct code_place ws_code_place(const struct walk *walk, uint64_t address)
{
    struct code_place place = {0};
    place.binary = walk->request->locate(walk->request->context, address, &place.offset);
    return place;
}

/* Without the signature that pointer authentication puts above the address, or the Thumb bit. */
uint64_t ws_plain_address(const struct walk *walk, uint64_t address);

/* These, like ws_code_place(), need the request's lock. NULL if the place has no function. */
const struct ws_symbol *ws_function_at(struct code_place place);
/* A return address lies in a mapping and, where its code can be seen, after a call. */
bool ws_could_return_to(const struct walk *walk, uint64_t address);
bool ws_is_arm64_signal_return(const struct walk *walk);
enum step ws_step_over_arm64_signal(struct walk *walk);
enum step ws_step_by_frame_pointer(struct walk *walk);
enum step ws_step_without_rule(struct walk *walk);
