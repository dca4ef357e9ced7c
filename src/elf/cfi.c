#include "elf/cfi.h"

#include "elf/libdw.h"

#ifdef WS_HAVE_LIBDW
#include "base/table.h"

#include <stdlib.h>
#include <string.h>

struct cached_cfi_row {
    /* The offset in the module. */
    uint64_t key;
    const struct ws_cfi_row *row;
};

struct ws_cfi {
    Dwarf_CFI *eh_frame;
    Dwarf_CFI *debug_frame;
    bool debug_frame_tried;
    bool of_go;
    WS_TABLE(struct cached_cfi_row) cache;
    /* A program has only some hundreds of different rows, which then stay in the CPU's cache. */
    ws_interner lists;
    ws_interner rows;
};

static void keep_expression(struct ws_arena *arena, const Dwarf_Op *ops, size_t count,
                            struct ws_cfi_rule *rule)
{
    struct ws_dwarf_op *operations = WS_NEW(arena, struct ws_dwarf_op, count);
    for (size_t i = 0; operations && i < count; i++) {
        operations[i] = (struct ws_dwarf_op){
            .code = ops[i].atom, .first = ops[i].number, .second = ops[i].number2};
        if (ops[i].atom != DW_OP_bra && ops[i].atom != DW_OP_skip)
            continue;
        /* A jump's distance in bytes becomes the position of its target. */
        const uint64_t jump_size = 3;
        uint64_t target = ops[i].offset + jump_size + (uint64_t)(int64_t)(int16_t)ops[i].number;
        operations[i].first = 0;
        while (operations[i].first < count && ops[operations[i].first].offset != target)
            operations[i].first++;
    }
    rule->operations = operations;
    rule->operation_count = operations ? count : 0;
}

static struct ws_cfi_rule cfa_rule(struct ws_arena *arena, const Dwarf_Op *ops, size_t count)
{
    if (count == 1 && ops[0].atom == DW_OP_bregx && ops[0].number < WS_FRAME_REGISTERS)
        return (struct ws_cfi_rule){
            .kind = WS_CFI_REGISTER, .base = (uint16_t)ops[0].number, .offset = ops[0].number2};
    struct ws_cfi_rule rule = {.kind = WS_CFI_VAL_EXPRESSION};
    keep_expression(arena, ops, count, &rule);
    return rule;
}

static struct ws_cfi_rule register_rule(struct ws_arena *arena, const Dwarf_Op *ops, size_t count)
{
    if (ops[0].atom == DW_OP_call_frame_cfa &&
        (count == 1 || (count == 2 && ops[1].atom == DW_OP_plus_uconst)))
        return (struct ws_cfi_rule){.kind = WS_CFI_OFFSET,
                                    .offset = count == 2 ? ops[1].number : 0};
    if (count == 1 && ops[0].atom == DW_OP_regx)
        return (struct ws_cfi_rule){.kind = ops[0].number < WS_FRAME_REGISTERS ? WS_CFI_REGISTER
                                                                               : WS_CFI_UNDEFINED,
                                    .base = (uint16_t)ops[0].number};
    bool is_value = ops[count - 1].atom == DW_OP_stack_value;
    struct ws_cfi_rule rule = {.kind = is_value ? WS_CFI_VAL_EXPRESSION : WS_CFI_EXPRESSION};
    keep_expression(arena, ops, count - is_value, &rule);
    return rule;
}

static int register_count(enum ws_architecture architecture)
{
    if (architecture == WS_ARCH_ARM64)
        return WS_FRAME_REGISTERS;
    return architecture == WS_ARCH_X86 ? 9 : 17;
}

/* Returns the one copy of these bytes, or NULL. */
static const void *intern(struct ws_arena *arena, ws_interner *interner, const void *bytes,
                          size_t size)
{
    const uint32_t number = ws_intern(arena, interner, bytes, size);
    return arena->failed ? NULL : interner->at[number].bytes;
}

/*
 * A register without a rule is taken to keep its value, as the compilers' own unwinders take it.
 * libdw calls some of those undefined, among them x86's rbx.
 */
static const struct ws_cfi_row *translate(struct ws_binary *binary, Dwarf_Frame *frame, bool of_go)
{
    struct ws_arena *arena = &binary->symbols->arena;
    struct ws_cfi_row row = {.of_go = of_go};
    Dwarf_Op *ops = NULL;
    size_t count = 0;
    int return_register = ws_libdw.dwarf_frame_info(frame, NULL, NULL, &row.signal);
    int registers = register_count(ws_binary_architecture(binary));
    if (return_register < 0 || return_register >= registers ||
        ws_libdw.dwarf_frame_cfa(frame, &ops, &count) != 0 || !count)
        return NULL;
    row.cfa = cfa_rule(arena, ops, count);
    row.return_register = (uint8_t)return_register;

    struct ws_cfi_rule changes[WS_FRAME_REGISTERS];
    for (int number = 0; number < registers; number++) {
        Dwarf_Op room[3];
        struct ws_cfi_rule change = {.kind = WS_CFI_UNDEFINED};
        if (ws_libdw.dwarf_frame_register(frame, number, room, &ops, &count) == 0) {
            if (!count && ops && number == return_register)
                row.outermost = true;
            if (!count)
                continue;
            change = register_rule(arena, ops, count);
        }
        change.target = (uint16_t)number;
        /* The unwinder always sets the stack pointer to the CFA, so that rule is left out. */
        if (change.kind != WS_CFI_VAL_EXPRESSION || change.operation_count != 1 ||
            change.operations[0].code != DW_OP_call_frame_cfa)
            changes[row.change_count++] = change;
    }
    row.changes = intern(arena, &binary->cfi->lists, changes, row.change_count * sizeof(*changes));
    return intern(arena, &binary->cfi->rows, &row, sizeof(row));
}

static const struct ws_cfi_row *row_from(struct ws_binary *binary, Dwarf_CFI *table,
                                         uint64_t address)
{
    Dwarf_Frame *frame = NULL;
    if (!table || ws_libdw.dwarf_cfi_addrframe(table, address, &frame) != 0)
        return NULL;
    const struct ws_cfi_row *row =
        translate(binary, frame, binary->cfi->of_go && table == binary->cfi->debug_frame);
    free(frame);
    return row;
}

static const struct ws_cfi_row *find_row(struct ws_binary *binary, uint64_t offset)
{
    struct ws_cfi *cfi = binary->cfi;
    uint64_t address = ws_binary_address(binary, offset);
    const struct ws_cfi_row *row = row_from(binary, cfi->eh_frame, address);
    if (row)
        return row;
    if (!cfi->debug_frame_tried) {
        cfi->debug_frame_tried = true;
        cfi->debug_frame =
            ws_libdw_debug_frame(binary->symbols, ws_image_with_dwarf(binary, "frame"));
    }
    return row_from(binary, cfi->debug_frame, address);
}

/* Not inlined, so that a hit in the cache saves no registers. */
__attribute__((noinline)) static const struct ws_cfi_row *add_row(struct ws_binary *binary,
                                                                  uint64_t offset)
{
    struct ws_arena *arena = &binary->symbols->arena;
    if (!binary->cfi) {
        if (!(binary->cfi = WS_NEW(arena, struct ws_cfi, 1)))
            return NULL;
        binary->cfi->cache.table.arena = binary->cfi->lists.table.arena =
            binary->cfi->rows.table.arena = arena;
        ws_binary_locate(binary);
        binary->cfi->of_go = ws_image_section(binary->image, ".go.buildinfo");
        if (binary->image && !ws_image_lacks_code(binary->image))
            binary->cfi->eh_frame = ws_libdw_eh_frame(binary->symbols, binary->image);
        ws_binary_prefetch(binary);
    }
    struct cached_cfi_row *cached = WS_ROW(arena, binary->cfi->cache, offset);
    if (cached)
        cached->row = find_row(binary, offset);
    return cached ? cached->row : NULL;
}

const struct ws_cfi_row *ws_cfi_row_at(struct ws_binary *binary, uint64_t offset)
{
    const struct cached_cfi_row *cached =
        binary->cfi ? WS_FIND_ROW(binary->cfi->cache, offset) : NULL;
    return cached ? cached->row : add_row(binary, offset);
}

bool ws_cfi_is_of_go(const struct ws_binary *binary)
{
    return binary->cfi && binary->cfi->of_go;
}
#else
bool ws_cfi_is_of_go(const struct ws_binary *binary)
{
    return ws_image_section(binary->image, ".go.buildinfo");
}

const struct ws_cfi_row *ws_cfi_row_at(struct ws_binary *binary, uint64_t offset)
{
    (void)offset;
    ws_libdw_load(binary->symbols);
    return NULL;
}
#endif
