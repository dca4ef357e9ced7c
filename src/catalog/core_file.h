/* Parses the core files of cores/. docs/cores.md describes the format. */
#pragma once

#include "catalog/vendor/vendor_file.h"

/* One core type of a CPU that has several. */
struct ws_part {
    const char *pmu;
    const char *core;
    /* Its CPU numbers, if they are the same on every such chip; otherwise NULL. */
    const char *cpus;
};

/* A core file, of which only the header has been read. */
struct ws_core_file {
    const char *path;
    const char *text;

    const char *name;
    const char *title;
    ws_strings aliases;
    /* Shell patterns for CPUID strings, or an Arm implementer and part such as 0x41d0c. */
    ws_strings ids;
    ws_strings inherits;
    int inherits_line;
    WS_VEC(struct ws_part) parts;
    /* It is only a base for other files to inherit from. */
    bool family;

    bool from_user;

    /* The files that vendors' maps assign to it. */
    ws_vendor_files vendor_files;
    /* If several CPUs share this core, the one that those files are for. */
    const struct ws_core_file *owner;
    /* NULL until the catalog has loaded it. */
    struct ws_core *core;
    /* It was loaded for a trial, and not kept. */
    bool was_tried;
    /* libpfm4's events have been added. */
    bool has_all_events;
};

/* Fills in the header from `path` and `text`. */
struct ws_error *ws_core_file_read_header(struct ws_arena *arena, struct ws_core_file *file);
/* Applies the file's body on top of what the core has inherited. */
struct ws_error *ws_core_file_apply(struct ws_arena *arena, const struct ws_core_file *file,
                                    struct ws_core *core);
/* Runs the checks that need all inherited files: every name exists, and none is circular. */
struct ws_error *ws_core_validate(struct ws_arena *arena, const struct ws_core *core,
                                  const struct ws_core_file *file);
