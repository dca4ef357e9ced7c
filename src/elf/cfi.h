/* DWARF call frame information, translated into rules that are quick to apply, and cached. */
#pragma once

#include "elf/symbols.h"

enum {
    /* By DWARF's numbers, the general registers of each architecture lie below this. */
    WS_FRAME_REGISTERS = 32
};

struct ws_dwarf_op {
    uint8_t code;
    uint64_t first;
    uint64_t second;
};

enum ws_cfi_rule_kind {
    /* Saved at the CFA plus `offset`. */
    WS_CFI_OFFSET,
    /* Register `base` plus `offset`. */
    WS_CFI_REGISTER,
    /* Saved at the address that the expression computes. */
    WS_CFI_EXPRESSION,
    /* The value that the expression computes. */
    WS_CFI_VAL_EXPRESSION,
    WS_CFI_UNDEFINED,
};

/* Rules and rows are compared as bytes, so they have no padding. */
struct ws_cfi_rule {
    enum ws_cfi_rule_kind kind;
    uint16_t target;
    uint16_t base;
    uint64_t offset;
    const struct ws_dwarf_op *operations;
    size_t operation_count;
};

struct ws_cfi_row {
    /* The canonical frame address: the stack pointer before the call. */
    struct ws_cfi_rule cfa;
    /* The registers that do not keep their values. */
    const struct ws_cfi_rule *changes;
    uint32_t change_count;
    uint8_t return_register;
    /* There is no caller. */
    bool outermost;
    /* The "caller" was interrupted by a signal, so its address is not one after a call. */
    bool signal;
    /* Go's linker wrote it. */
    bool of_go;
};

/* The row for an offset in the module, or NULL. */
const struct ws_cfi_row *ws_cfi_row_at(struct ws_binary *binary, uint64_t offset);
/* Whether Go's linker made the binary. Call it after ws_cfi_row_at(). */
bool ws_cfi_is_of_go(const struct ws_binary *binary);
