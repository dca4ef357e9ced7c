/* libdw, which is loaded when DWARF is first needed, and the handles that it has given out. */
#pragma once

#include "elf/binary.h"
#include "elf/packed_dwarf.h"

#ifdef WS_HAVE_LIBDW
#include "base/library.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

/* clang-format off */
#define WS_LIBDW_FUNCTIONS(X) \
    X(dwarf_begin_elf) X(dwarf_end) X(dwarf_setalt) \
    X(dwarf_get_units) X(dwarf_cu_info) X(dwarf_ranges) X(dwarf_child) X(dwarf_siblingof) \
    X(dwarf_next_unit) X(dwarf_offdie) X(dwarf_dieoffset) X(dwarf_hasattr) X(dwarf_getabbrev) \
    X(dwarf_getabbrevattr) X(dwarf_getsrclines) \
    X(dwarf_tag) X(dwarf_attr) X(dwarf_attr_integrate) X(dwarf_formstring) X(dwarf_formudata) \
    X(dwarf_getsrc_die) X(dwarf_lineno) X(dwarf_linesrc) X(dwarf_getsrcfiles) X(dwarf_filesrc) \
    X(dwarf_formref_die) X(dwarf_diecu) X(dwarf_srclang) X(dwarf_haspc) X(dwarf_cu_getdwarf) \
    X(dwarf_aggregate_size) X(dwarf_getlocation) X(dwarf_getlocations) \
    X(dwarf_getcfi) X(dwarf_getcfi_elf) X(dwarf_cfi_end) X(dwarf_cfi_addrframe) \
    X(dwarf_frame_info) X(dwarf_frame_cfa) X(dwarf_frame_register)
/* clang-format on */
WS_LIBRARY(ws_libdw, "libdw.so.1", "libdw1", WS_LIBDW_FUNCTIONS)

/* Valid once ws_libdw_load() has succeeded. */
extern struct ws_libdw ws_libdw;

static inline const char *ws_die_text(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return ws_libdw.dwarf_formstring(ws_libdw.dwarf_attr_integrate(die, name, &attribute));
}

static inline bool ws_die_has(Dwarf_Die *die, unsigned name)
{
    return ws_libdw.dwarf_hasattr(die, name);
}

static inline bool ws_die_number(Dwarf_Die *die, unsigned name, Dwarf_Word *value)
{
    Dwarf_Attribute attribute;
    return ws_libdw.dwarf_formudata(ws_libdw.dwarf_attr(die, name, &attribute), value) == 0;
}

/* The entry that an attribute refers to. `target` may be `die`. */
static inline bool ws_die_follow(Dwarf_Die *die, unsigned name, Dwarf_Die *target)
{
    Dwarf_Attribute attribute;
    return ws_libdw.dwarf_formref_die(ws_libdw.dwarf_attr_integrate(die, name, &attribute), target);
}

#define WS_EACH_CHILD(child, parent)                                                \
    for (Dwarf_Die child,                                                           \
         *child##_found = ws_libdw.dwarf_child(parent, &(child)) ? NULL : &(child); \
         child##_found;                                                             \
         child##_found = ws_libdw.dwarf_siblingof(&(child), &(child)) ? NULL : &(child))

typedef WS_VEC(Dwarf_Die) ws_dies;
/* The functions that are inlined at the address, from the innermost, and then the one around them.
 */
ws_dies ws_dwarf_functions(struct ws_binary *binary, uint64_t address, struct ws_arena *arena);

/*
 * A new handle on the file's DWARF, or NULL. A handle is not thread-safe, but several share nothing
 * that changes. Each part must be filled before it is read.
 */
Dwarf *ws_libdw_begin(struct ws_symbols *symbols, struct ws_image *image);
/* Fills a part of a file that has a handle, and of the file with which it shares entries. */
bool ws_libdw_fill(struct ws_image *image, enum ws_dwarf_part part);
/* Returns `inflated`. If that is false, it leaves a note that the file is damaged. */
bool ws_libdw_check(struct ws_image *image, bool inflated);
/* For a file that has a handle. NULL if libdw has all of it already. */
struct ws_packed_dwarf *ws_libdw_packed(const struct ws_image *image);

/* Each is NULL where the file has no such thing, or the library is absent. */
Dwarf_CFI *ws_libdw_eh_frame(struct ws_symbols *symbols, struct ws_image *image);
Dwarf_CFI *ws_libdw_debug_frame(struct ws_symbols *symbols, struct ws_image *image);
#endif

/* Loads it, or leaves a note that says why not. */
bool ws_libdw_load(struct ws_symbols *symbols);
/* Calls ws_packed_dwarf_prefetch() if the file is compressed. Accepts NULL. */
void ws_libdw_prefetch(struct ws_symbols *symbols, struct ws_image *image);
/* The image of a located binary, or its debug file, that has .debug_SECTION; or NULL. */
struct ws_image *ws_image_with_dwarf(struct ws_binary *binary, const char *section);
/* As ws_binary_source(), for a file. Without `with_lines`, it gives only the functions. */
void ws_dwarf_source(struct ws_binary *binary, uint64_t address, bool with_lines,
                     struct ws_arena *arena, ws_source_lines *lines);
