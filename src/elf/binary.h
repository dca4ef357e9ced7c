/* The state behind the handles of symbols.h. It is private to this directory. */
#pragma once

#include "elf/image.h"
#include "elf/jit.h"
#include "elf/kallsyms.h"
#include "elf/symbol_options.h"

/* A file in the input's directory. */
struct ws_neighbour {
    const char *path;
    struct ws_build_id id;
};

struct ws_symbols {
    struct ws_arena arena;
    struct ws_symbol_options options;
    struct ws_provenance provenance;
    /* perf's build-ID cache, or NULL. */
    const char *cache;
    ws_strings notes;
    WS_VEC(struct ws_binary *) binaries;
    /* Every file that was mapped. Some may have been closed since. */
    WS_VEC(struct ws_image *) images;
    WS_VEC(struct ws_neighbour) neighbours;
    bool neighbours_listed;

    /* From ws_prefetch_debug_file(), until a binary takes it. */
    struct ws_image *prefetched;

    struct ws_binary *kernel;
    struct ws_image *vmlinux;
    /* From --kallsyms or --symfs; from the build-ID cache; and the running kernel's. */
    struct ws_kallsyms given_kallsyms;
    struct ws_kallsyms cached_kallsyms;
    struct ws_kallsyms live_kallsyms;

    bool libdw_tried;
    bool has_libdw;
};

struct ws_binary {
    struct ws_symbols *symbols;
    const struct ws_module *module;
    bool located;
    enum ws_binary_state state;
    const char *detail;

    /* Either may be NULL. */
    struct ws_image *image;
    struct ws_image *debug_image;
    bool debug_image_searched;
    /* The one of those two that has a .symtab; failing that, the contents of .gnu_debugdata. */
    const struct ws_image *full_symbols;
    const struct ws_image *mini_symbols;
    bool symbols_opened;
    /* If set, offset + bias (modulo 2^64) is the address, whatever the segments say. */
    bool biased;
    uint64_t bias;
    /* Where the symbols come from if not from an image, and what to add to their addresses. */
    struct ws_kallsyms *kallsyms;
    uint64_t kallsyms_shift;
    /* A driver's name in kallsyms; NULL for the kernel. */
    const char *owner;
    bool embedded;
    /* Or from a perf map or a jitdump. */
    struct ws_jit *jit;

    /* The symbols have an arena of their own, so that binaries can be searched in parallel. */
    struct ws_arena arena;
    struct ws_symtab tables[WS_SYMBOL_KINDS];
    /* PLT stubs; or, for the kernel, the code that was loaded into it. */
    struct ws_symtab extras;
    /* .eh_frame gives the bounds of functions: through its index, or else as a sorted list. */
    bool fdes_found;
    const struct ws_section *eh_frame;
    const struct ws_section *fde_index;
    ws_symbol_list fdes;
    /* Those that have been looked up. */
    WS_TABLE(struct ws_kept_symbol) bodies;

    struct ws_debug_info *debug_info;
    struct ws_unit_outlines *outlines;
    struct ws_cfi *cfi;
};

/* Records why and returns false. A mismatch outranks an unreadable file, and that a missing one. */
WS_PRINTF(3, 4)
bool ws_binary_refuse(struct ws_binary *binary, enum ws_binary_state state, const char *format,
                      ...);
/* Returns true. */
bool ws_binary_accept(struct ws_binary *binary, enum ws_binary_state state, struct ws_image *image);
/* As ws_image_open(). ws_symbols_error() then notices if the file changes. */
int ws_symbols_open_image(struct ws_symbols *symbols, const char *path, struct ws_image **image);
WS_PRINTF(2, 3) void ws_symbols_note(struct ws_symbols *symbols, const char *format, ...);
