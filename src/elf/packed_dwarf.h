/*
 * Compressed DWARF, which is inflated only as far as it is needed. Left to itself, libdw inflates
 * every section when it opens the file. Here it reads an ELF file in memory instead, whose sections
 * have their full sizes but hold zeros, and so take no memory, until they are filled.
 */
#pragma once

#include "base/cursor.h"
#include "elf/image.h"

enum ws_dwarf_part {
    WS_DWARF_FRAMES,
    /* What entries refer to: abbreviations, strings, addresses, ranges and type units. */
    WS_DWARF_TABLES,
    /* .debug_info. */
    WS_DWARF_ENTRIES,
    WS_DWARF_LINES,
    WS_DWARF_LOCATIONS,
};

struct ws_packed_dwarf;

/* NULL unless it is a 64-bit file in this machine's byte order that zlib has compressed. */
struct ws_packed_dwarf *ws_packed_dwarf_open(struct ws_arena *arena, const struct ws_image *image);
/* After libdw has opened the real file, this says that it failed to inflate a section. */
bool ws_has_compressed_dwarf(const struct ws_image *image);
/*
 * Starts filling the entries and their tables on another thread, if they are as small as the C
 * library's. Call it before any function below.
 */
void ws_packed_dwarf_prefetch(struct ws_packed_dwarf *packed);
/* The file for libdw to read. It waits for that thread, so call it before any function below. */
Elf *ws_packed_dwarf_elf(struct ws_packed_dwarf *packed);
/* Fills a part unless it is full. False if it is damaged. Accepts NULL, which is always full. */
bool ws_packed_dwarf_fill(struct ws_packed_dwarf *packed, enum ws_dwarf_part part);
/* .debug_aranges, once the tables are filled. Accepts NULL, which has none. */
struct ws_cursor ws_packed_aranges(const struct ws_packed_dwarf *packed);

/*
 * These make one pass over .debug_info, and fill only some of it. Each goes on from where the last
 * stopped, up to an offset. They accept NULL too, and do nothing if the section is full.
 */
void ws_packed_entries_keep(struct ws_packed_dwarf *packed, uint64_t end);
/* Returns whether it left anything out. */
bool ws_packed_entries_skip(struct ws_packed_dwarf *packed, uint64_t end);
/* Skips the rest, and returns false if the section is damaged. */
bool ws_packed_entries_finish(struct ws_packed_dwarf *packed);
/* After the pass, fills a range that it left out. False if that fails. */
bool ws_packed_entries_restore(struct ws_packed_dwarf *packed, uint64_t start, uint64_t end);
