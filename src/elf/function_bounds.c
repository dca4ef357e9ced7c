/* Where functions begin and end in a stripped file, from the FDEs in .eh_frame. */
#include "base/cursor.h"
#include "base/order.h"
#include "elf/binary.h"
#include "elf/symbols.h"

#include <inttypes.h>

/* Version 1, with the 32-bit encodings that every linker writes. */
static const uint8_t DEFAULT_HEADER[] = {1, 0x1b, 0x03, 0x3b};

enum {
    INDEX_COUNT_AT = 8,
    INDEX_ENTRIES_AT = 12,
};

static uint64_t take_relative(struct ws_cursor *cursor, uint64_t base)
{
    return base + (uint64_t)(int64_t)(int32_t)ws_take32(cursor);
}

static struct ws_cursor cursor_in(const struct ws_image *image, const struct ws_section *section,
                                  uint64_t address)
{
    struct ws_cursor cursor = {
        .at = section->bytes, .left = section->size, .swapped = image->swapped};
    ws_take(&cursor, address - section->address, 1);
    return cursor;
}

static int by_address(const void *left, const void *right)
{
    return WS_COMPARE(((const struct ws_symbol *)left)->address,
                      ((const struct ws_symbol *)right)->address);
}

/* A static program has no index. An FDE in an unusual encoding then seems to lie outside code. */
static void scan_fdes(struct ws_binary *binary, const struct ws_section *eh_frame)
{
    struct ws_cursor all = cursor_in(binary->image, eh_frame, eh_frame->address);
    while (all.left) {
        const uint64_t fields = eh_frame->address + eh_frame->size - all.left + 8;
        const uint32_t length = ws_take32(&all);
        struct ws_cursor entry = ws_take_part(&all, length);
        const bool is_fde = ws_take32(&entry) != 0;
        struct ws_symbol bounds = {.address = take_relative(&entry, fields)};
        bounds.size = ws_take32(&entry);
        const GElf_Phdr *segment = ws_image_segment(binary->image, bounds.address);
        if (is_fde && !entry.failed && bounds.size && segment && segment->p_flags & PF_X)
            WS_PUSH(&binary->arena, binary->fdes, bounds);
    }
    WS_SORT(binary->fdes, by_address);
}

static void find_fdes(struct ws_binary *binary)
{
    binary->fdes_found = true;
    binary->bodies.table.arena = &binary->arena;
    const struct ws_section *index = ws_image_section(binary->image, ".eh_frame_hdr");
    binary->eh_frame = ws_image_section(binary->image, ".eh_frame");
    if (!binary->eh_frame)
        return;
    if (!index && binary->image->type != ET_REL)
        scan_fdes(binary, binary->eh_frame);
    if (index && index->size >= INDEX_ENTRIES_AT &&
        memcmp(index->bytes, DEFAULT_HEADER, sizeof(DEFAULT_HEADER)) == 0)
        binary->fde_index = index;
}

/* An entry of the index is two addresses: the function's, and its FDE's. */
static uint64_t indexed_address(const struct ws_binary *binary, size_t position)
{
    const struct ws_section *index = binary->fde_index;
    struct ws_cursor cursor = cursor_in(
        binary->image, index, index->address + INDEX_ENTRIES_AT + position * sizeof(uint32_t));
    return take_relative(&cursor, index->address);
}

/* This and the next find the last function that starts at or before the address, if any. */
static struct ws_symbol search_index(const struct ws_binary *binary, uint64_t address)
{
    const struct ws_section *index = binary->fde_index;
    struct ws_cursor header = cursor_in(binary->image, index, index->address + INDEX_COUNT_AT);
    const size_t stated = ws_take32(&header);
    const size_t present = header.left / (2 * sizeof(uint32_t));
    size_t after = 0;
    WS_PARTITION(after, 0, stated < present ? stated : present,
                 indexed_address(binary, 2 * after) <= address);
    if (!after)
        return (struct ws_symbol){0};
    const uint64_t start = indexed_address(binary, 2 * after - 2);
    /* After its length and CIE pointer, an FDE repeats the start address and gives the size. */
    const uint64_t fields = indexed_address(binary, 2 * after - 1) + 8;
    struct ws_cursor fde = cursor_in(binary->image, binary->eh_frame, fields);
    const bool agrees = take_relative(&fde, fields) == start;
    return (struct ws_symbol){.address = start, .size = agrees ? ws_take32(&fde) : 0};
}

static struct ws_symbol search_list(const ws_symbol_list *fdes, uint64_t address)
{
    size_t after = 0;
    WS_PARTITION(after, 0, fdes->count, fdes->at[after].address <= address);
    return after ? fdes->at[after - 1] : (struct ws_symbol){0};
}

const struct ws_symbol *ws_binary_body(struct ws_binary *binary, uint64_t address)
{
    const struct ws_symbol *named = ws_binary_function(binary, address);
    if (named)
        return named;
    if (!binary->fdes_found)
        find_fdes(binary);
    struct ws_symbol body =
        binary->fde_index ? search_index(binary, address) : search_list(&binary->fdes, address);
    if (address - body.address >= body.size)
        return NULL;
    struct ws_arena *arena = &binary->arena;
    struct ws_kept_symbol *kept = WS_ROW(arena, binary->bodies, body.address);
    if (kept && !kept->shown) {
        body.name = ws_format(arena, "%s+0x%" PRIx64, binary->module->name, body.address);
        kept->shown = WS_CLONE(arena, body);
    }
    return kept ? kept->shown : NULL;
}
