/* The index of a binary's DWARF: the unit at each address, and the functions in each unit. */
#pragma once

#include "elf/libdw.h"
#include "elf/symbols.h"

#ifdef WS_HAVE_LIBDW
enum {
    WS_NO_SCOPE = -1
};

/* A function, or one inlined copy of it. */
struct ws_dwarf_scope {
    Dwarf_Off entry;
    /* What it was inlined into. */
    int caller;
    /* source_lines.c looks this up on first use. */
    struct ws_scope_facts *facts;
};

struct ws_dwarf_unit {
    Dwarf_Die die;
    /* Its place in .debug_info, and that of its first entry. */
    Dwarf_Off start;
    Dwarf_Off end;
    Dwarf_Off offset;
    bool is_skeleton;
    /* Only its first entry has been inflated. */
    bool is_left_out;
    /* The expected addresses that it has, sorted. They last only until it is indexed. */
    ws_addresses expected;
    /* The linker leaves the lines of code that it discarded at address 0, up to here. */
    uint64_t discarded_end;

    bool indexed;
    /* The index has only the functions at the expected addresses. */
    bool is_partly_indexed;
    const char *comp_dir;
    /* It holds the scopes' entries. A split unit's is that of its .dwo file. */
    Dwarf *dwarf;
    struct ws_dwarf_scope *scopes;
    ws_spans spans;

    /* The last path that was made absolute. */
    const char *relative;
    const char *absolute;
};

/* Indexes at least the scopes at the sorted addresses; with none, all the scopes of the unit. */
void ws_index_scopes(struct ws_arena *arena, struct ws_dwarf_unit *unit, ws_addresses wanted);
/* Whether a unit's index serves for an address. */
bool ws_is_indexed_at(const struct ws_dwarf_unit *unit, uint64_t address);
/* Appends a range, unless the linker discarded its code. */
void ws_add_code_range(struct ws_arena *arena, struct ws_dwarf_unit *unit, struct ws_span span,
                       ws_spans *spans);
/* Appends an entry's ranges of code with an ID, and returns whether it has any. */
bool ws_add_code_ranges(struct ws_arena *arena, struct ws_dwarf_unit *unit, Dwarf_Die *die,
                        size_t id, ws_spans *spans);

/* The indexed unit that has the address; or NULL. */
struct ws_dwarf_unit *ws_dwarf_unit_at(struct ws_binary *binary, uint64_t address);
/* Makes a part of the DWARF of a binary that has a unit readable. False if it is damaged. */
bool ws_dwarf_require(struct ws_binary *binary, enum ws_dwarf_part part);
/* The path of the file that an attribute of an entry names, such as DW_AT_decl_file; or NULL. */
const char *ws_dwarf_file(struct ws_binary *binary, Dwarf_Die *unit, Dwarf_Die *die,
                          unsigned attribute);
#endif
