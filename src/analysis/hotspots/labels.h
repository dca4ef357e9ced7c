/* The functions and source lines at a profile's locations, looked up when first needed. */
#pragma once

#include "elf/binaries.h"

/* A function, or an address that is in none. */
struct ws_function_label {
    struct {
        uint64_t address;
        uint32_t path;
        uint32_t name_hash;
    } key;
    const char *name;
    /* The name to show without a module column, where an address reads "libc.so.6+0x1234". */
    const char *full_name;
    const struct ws_module *module;
    bool inlined;
};

struct ws_labelled_symbol {
    struct {
        const struct ws_symbol *symbol;
    } key;
    uint32_t function;
};

struct ws_frame {
    uint32_t function;
    /* NULL without lines. */
    const char *file;
    int line;
};

struct ws_frame_span {
    uint32_t first;
    uint32_t count;
};

/* Set the first four members and zero the rest. */
struct ws_labels {
    struct ws_arena *arena;
    struct ws_binaries *binaries;
    /* Whether inlined functions get frames, and frames get lines. Either needs DWARF. */
    bool inlined;
    bool lines;

    WS_TABLE(struct ws_function_label) functions;
    WS_TABLE(struct ws_labelled_symbol) symbols;
    WS_VEC(struct ws_frame) frames;
    WS_VEC(struct ws_frame_span) by_location;
    ws_source_lines scratch;
};

void ws_labels_deinit(struct ws_labels *labels);
struct ws_frame_span ws_label_location(struct ws_labels *labels, uint32_t location);
/* The same for another address in the location's function. It is looked up each time. */
struct ws_frame_span ws_label_site(struct ws_labels *labels, struct ws_site site,
                                   uint32_t location);
/* The real function at a location, or with `innermost` the innermost inlined one. */
uint32_t ws_charged_function(struct ws_labels *labels, uint32_t location, bool innermost);

/* From the innermost inlined function out to the real one. Empty only when memory is out. */
static inline struct ws_frame_span ws_location_frames(struct ws_labels *labels, uint32_t location)
{
    return location < labels->by_location.count && labels->by_location.at[location].count
               ? labels->by_location.at[location]
               : ws_label_location(labels, location);
}
