/*
 * Lists a binary's units in one pass over .debug_info. Those with an expected address are indexed
 * by other threads meanwhile, each with a libdw handle of its own; any other is indexed on first
 * use.
 */
#include "elf/dwarf_units.h"

#ifdef WS_HAVE_LIBDW
#include "base/order.h"
#include "base/parallel.h"

enum {
    /* How much of a unit is inflated to read its first entry, which has its ranges. */
    HEAD_SIZE = 4096,
    BATCH_SIZE = 256 << 10,
};

struct ws_debug_info {
    struct ws_image *image;
    WS_VEC(struct ws_dwarf_unit *) units;
    ws_spans spans;
};

/* The units that it has indexed stay with its handle and its arena. */
struct indexer {
    struct ws_arena arena;
    Dwarf *dwarf;
    WS_VEC(struct ws_dwarf_unit *) batch;
};

struct unit_pass {
    struct ws_arena *scratch;
    struct ws_symbols *symbols;
    struct ws_debug_info *info;
    Dwarf *dwarf;
    struct ws_packed_dwarf *packed;
    /* Sorted, with whether an earlier unit has each. */
    ws_addresses expected;
    bool *claimed;
    bool with_lines;
    /* Nothing may be left out. */
    bool keeps_all;

    /* The sets of .debug_aranges that no unit has used yet. */
    struct ws_cursor aranges;
    /* The last unit that was read, and its end. */
    Dwarf_CU *last;
    Dwarf_Off position;
    bool ended;
    struct indexer *indexers[WS_PIPELINE_SLOTS];
};

/* The expected addresses in the spans from `first` on that no earlier unit has. */
static ws_addresses claim_addresses(struct unit_pass *pass, size_t first)
{
    ws_addresses claimed = {0};
    for (size_t i = first; i < pass->info->spans.count; i++) {
        const struct ws_span *span = &pass->info->spans.at[i];
        size_t at = 0;
        WS_PARTITION(at, 0, pass->expected.count, pass->expected.at[at] < span->start);
        for (; at < pass->expected.count && pass->expected.at[at] < span->end; at++) {
            if (!pass->claimed[at])
                WS_PUSH(pass->scratch, claimed, pass->expected.at[at]);
            pass->claimed[at] = true;
        }
    }
    WS_SORT(claimed, ws_compare_u64);
    return claimed;
}

/* libdw follows such references by itself, as after LTO or dwz. */
static bool may_refer_to_other_units(Dwarf_Die *unit)
{
    size_t length = 0;
    Dwarf_Abbrev *abbreviation = NULL;
    for (Dwarf_Off at = 0;
         (abbreviation = ws_libdw.dwarf_getabbrev(unit, at, &length)) != DWARF_END_ABBREV;
         at += length) {
        if (!abbreviation)
            return true;
        unsigned form = 0;
        for (size_t i = 0; ws_libdw.dwarf_getabbrevattr(abbreviation, i, NULL, &form, NULL) == 0;
             i++) {
            if (form == DW_FORM_ref_addr || form == DW_FORM_indirect)
                return true;
        }
    }
    return false;
}

/* An entry that the head cuts short seems to have no child, or one beyond the head. */
static bool fits_in_head(Dwarf_Die *unit, Dwarf_Off head_end)
{
    Dwarf_Die child;
    return ws_libdw.dwarf_child(unit, &child) == 0 && ws_libdw.dwarf_dieoffset(&child) < head_end;
}

/*
 * The linker leaves the sets in the order of their units, but not every unit has one. Returns false
 * unless the next is this unit's, and is in the usual form for 64-bit addresses.
 */
static bool add_aranges(struct unit_pass *pass, struct ws_dwarf_unit *unit)
{
    struct ws_cursor rest = pass->aranges;
    struct ws_cursor set = ws_take_part(&rest, ws_take32(&rest));
    if (ws_take16(&set) != 2 || ws_take32(&set) != unit->start ||
        ws_take8(&set) != sizeof(uint64_t) || ws_take8(&set) != 0)
        return false;
    pass->aranges = rest;
    const size_t padding = 4;
    for (ws_take(&set, padding, 1); set.left;) {
        struct ws_span span = {.start = ws_take64(&set), .id = (uint32_t)pass->info->units.count};
        span.end = span.start + ws_take64(&set);
        ws_add_code_range(&pass->symbols->arena, unit, span, &pass->info->spans);
    }
    return true;
}

/* Reading a unit's first entry is slow, since libdw first decodes most of its abbreviations. */
static void add_ranges(struct unit_pass *pass, struct ws_dwarf_unit *unit)
{
    if (add_aranges(pass, unit))
        return;
    if (!pass->keeps_all && !fits_in_head(&unit->die, unit->start + HEAD_SIZE))
        ws_packed_entries_keep(pass->packed, pass->position);
    ws_add_code_ranges(&pass->symbols->arena, unit, &unit->die, pass->info->units.count,
                       &pass->info->spans);
}

/* Returns the unit if it has an expected address. */
static struct ws_dwarf_unit *add_unit(struct unit_pass *pass, struct ws_dwarf_unit found)
{
    struct ws_arena *arena = &pass->symbols->arena;
    struct ws_debug_info *info = pass->info;
    const size_t first_span = info->spans.count;
    if (pass->keeps_all)
        ws_packed_entries_keep(pass->packed, pass->position);
    add_ranges(pass, &found);
    const bool has_code = info->spans.count > first_span;
    found.expected = claim_addresses(pass, first_span);
    if (found.expected.count) {
        ws_packed_entries_keep(pass->packed, pass->position);
        pass->keeps_all = pass->keeps_all || may_refer_to_other_units(&found.die);
    }
    found.is_left_out = ws_packed_entries_skip(pass->packed, pass->position);

    struct ws_dwarf_unit *unit = has_code ? WS_CLONE(arena, found) : NULL;
    if (unit && WS_APPEND(arena, info->units, unit))
        return found.expected.count ? unit : NULL;
    info->spans.count = first_span;
    return NULL;
}

/* Returns the unit if it has an expected address. */
static struct ws_dwarf_unit *read_unit(struct unit_pass *pass)
{
    const Dwarf_Off start = pass->position;
    ws_packed_entries_keep(pass->packed, start + HEAD_SIZE);
    struct ws_dwarf_unit unit = {0};
    uint8_t type = 0;
    pass->ended = ws_libdw.dwarf_next_unit(pass->dwarf, start, &pass->position, NULL, NULL, NULL,
                                           NULL, NULL, NULL, NULL) != 0 ||
                  ws_libdw.dwarf_get_units(pass->dwarf, pass->last, &pass->last, NULL, &type,
                                           &unit.die, NULL) != 0;
    if (pass->ended)
        return NULL;
    if (type != DW_UT_compile && type != DW_UT_skeleton) {
        ws_packed_entries_keep(pass->packed, pass->position);
        return NULL;
    }
    unit.is_skeleton = type == DW_UT_skeleton;
    unit.offset = ws_libdw.dwarf_dieoffset(&unit.die);
    unit.start = start;
    unit.end = pass->position;
    return add_unit(pass, unit);
}

static void indexer_deinit(void *object)
{
    struct indexer *indexer = object;
    ws_arena_deinit(&indexer->arena);
}

static struct indexer *indexer_in(struct unit_pass *pass, size_t slot)
{
    struct indexer **indexer = &pass->indexers[slot];
    if (!*indexer)
        *indexer = ws_arena_alloc_object(&pass->symbols->arena, sizeof(**indexer), indexer_deinit);
    return *indexer;
}

static bool read_batch(void *context, size_t slot)
{
    struct unit_pass *pass = context;
    struct indexer *indexer = NULL;
    for (uint64_t size = 0; size < BATCH_SIZE && !pass->ended;) {
        struct ws_dwarf_unit *unit = read_unit(pass);
        /* A split unit's file is opened on first use. */
        if (unit && !unit->is_skeleton && (indexer = indexer_in(pass, slot))) {
            WS_PUSH(&indexer->arena, indexer->batch, unit);
            size += unit->end - unit->start;
        }
    }
    /* A handle is costly with thousands of units, and after the last the pass's own is free. */
    if (indexer && !indexer->dwarf)
        indexer->dwarf =
            pass->ended ? pass->dwarf : ws_libdw_begin(pass->symbols, pass->info->image);
    return indexer;
}

static void index_batch(void *context, size_t slot)
{
    const struct unit_pass *pass = context;
    struct indexer *indexer = pass->indexers[slot];
    WS_EACH (each, indexer->batch) {
        struct ws_dwarf_unit *unit = *each;
        Dwarf_Die die;
        if (!ws_libdw.dwarf_offdie(indexer->dwarf, unit->offset, &die))
            continue;
        unit->die = die;
        ws_index_scopes(&indexer->arena, unit, unit->expected);
        /* libdw keeps the table with the unit. */
        Dwarf_Lines *lines = NULL;
        size_t count = 0;
        if (pass->with_lines)
            ws_libdw.dwarf_getsrclines(&unit->die, &lines, &count);
    }
}

static void end_batch(void *context, size_t slot)
{
    const struct unit_pass *pass = context;
    pass->indexers[slot]->batch.count = 0;
}

/* Returns false if the section is damaged. */
static bool read_units(struct unit_pass *pass)
{
    ws_run_pipeline(&(struct ws_stages){
        .read = read_batch, .work = index_batch, .commit = end_batch, .context = pass});
    for (size_t i = 0; i < WS_PIPELINE_SLOTS; i++)
        pass->symbols->arena.failed |= pass->indexers[i] && pass->indexers[i]->arena.failed;
    return ws_packed_entries_finish(pass->packed) &&
           (!pass->keeps_all || ws_packed_dwarf_fill(pass->packed, WS_DWARF_ENTRIES));
}

static void list_units(struct ws_binary *binary, ws_addresses addresses, bool with_lines)
{
    struct ws_symbols *symbols = binary->symbols;
    struct ws_debug_info *info = binary->debug_info =
        WS_NEW(&symbols->arena, struct ws_debug_info, 1);
    ws_binary_locate(binary);
    struct ws_image *image = info ? ws_image_with_dwarf(binary, "info") : NULL;
    Dwarf *dwarf = ws_libdw_begin(symbols, image);
    if (!image || !dwarf || !ws_libdw_fill(image, WS_DWARF_TABLES))
        return;
    info->image = image;
    WS_SCRATCH_ARENA(scratch, &symbols->arena);
    struct unit_pass pass = {.scratch = &scratch,
                             .symbols = symbols,
                             .info = info,
                             .dwarf = dwarf,
                             .packed = ws_libdw_packed(image),
                             .aranges = ws_packed_aranges(ws_libdw_packed(image)),
                             .expected = addresses,
                             .claimed = WS_NEW(&scratch, bool, addresses.count),
                             .with_lines = with_lines && ws_libdw_fill(image, WS_DWARF_LINES),
                             .keeps_all = !ws_libdw_packed(image)};
    WS_SORT(addresses, ws_compare_u64);
    if (!pass.claimed || !ws_libdw_check(image, read_units(&pass)))
        info->spans.count = 0;
    ws_spans_sort(&symbols->arena, &info->spans);
    ws_spans_link(&info->spans);
}

void ws_binary_expect(struct ws_binary *binary, ws_addresses addresses, bool with_lines)
{
    if (!binary->debug_info)
        list_units(binary, addresses, with_lines);
}

bool ws_dwarf_require(struct ws_binary *binary, enum ws_dwarf_part part)
{
    return ws_libdw_fill(binary->debug_info->image, part);
}

const char *ws_dwarf_file(struct ws_binary *binary, Dwarf_Die *unit, Dwarf_Die *die,
                          unsigned attribute)
{
    Dwarf_Word number = 0;
    Dwarf_Files *files = NULL;
    return ws_die_number(die, attribute, &number) && ws_dwarf_require(binary, WS_DWARF_LINES) &&
                   ws_libdw.dwarf_getsrcfiles(unit, &files, NULL) == 0
               ? ws_libdw.dwarf_filesrc(files, number, NULL, NULL)
               : NULL;
}

/* Fills whatever the unit needs that the pass left out. */
static bool complete_unit(struct ws_image *image, const struct ws_dwarf_unit *unit)
{
    struct ws_packed_dwarf *packed = ws_libdw_packed(image);
    if (!packed || unit->indexed)
        return true;
    Dwarf_Die die = unit->die;
    if (may_refer_to_other_units(&die))
        return ws_packed_dwarf_fill(packed, WS_DWARF_ENTRIES);
    return !unit->is_left_out || ws_packed_entries_restore(packed, unit->start, unit->end);
}

struct ws_dwarf_unit *ws_dwarf_unit_at(struct ws_binary *binary, uint64_t address)
{
    ws_binary_expect(binary, (ws_addresses){0}, false);
    const struct ws_debug_info *info = binary->debug_info;
    const struct ws_span *span = info ? ws_spans_find(&info->spans, address) : NULL;
    if (!span)
        return NULL;
    /* Several units may claim one inline function. The linker kept the first unit's copy. */
    size_t first = span->id;
    while ((span = ws_spans_next(&info->spans, span, address)))
        if (span->id < first)
            first = span->id;
    struct ws_dwarf_unit *unit = info->units.at[first];
    if (ws_is_indexed_at(unit, address))
        return unit;
    if (!ws_libdw_check(info->image, complete_unit(info->image, unit)))
        return NULL;
    ws_index_scopes(&binary->symbols->arena, unit, (ws_addresses){0});
    return unit;
}
#else
void ws_binary_expect(struct ws_binary *binary, ws_addresses addresses, bool with_lines)
{
    (void)binary, (void)addresses, (void)with_lines;
}
#endif
