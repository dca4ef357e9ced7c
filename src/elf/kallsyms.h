/* Reads /proc/kallsyms, or a copy of it. */
#pragma once

#include "base/parallel.h"
#include "elf/symtab.h"

/* The kernel and its modules move by multiples of this. */
#define WS_KERNEL_PAGE 4096

struct ws_kallsyms_line {
    uint64_t address;
    const char *name;
    /* The module, or a pseudo-module such as "bpf"; NULL for the kernel itself. */
    const char *owner;
    char type;
};

/* Start with only `path` set. */
struct ws_kallsyms {
    const char *path;
    /* It has an arena of its own, since another thread may be filling it. */
    struct ws_arena arena;
    WS_VEC(struct ws_kallsyms_line) lines;
    /* How many lines at the start are the kernel's own and in order, and whether it has others. */
    size_t sorted;
    bool has_unsorted;
    /* Why there are no lines. */
    const char *problem;
    bool read;
    struct ws_job reader;
};

void ws_kallsyms_prefetch(struct ws_kallsyms *kallsyms);
/* Reads it, once, and tells whether it has symbols. */
bool ws_kallsyms_read(struct ws_kallsyms *kallsyms);
void ws_kallsyms_deinit(struct ws_kallsyms *kallsyms);

bool ws_kallsyms_address(const struct ws_kallsyms *kallsyms, const char *name, uint64_t *address);
/* Where a module's code starts, if it is listed. */
bool ws_kallsyms_driver_start(const struct ws_kallsyms *kallsyms, const char *driver,
                              uint64_t *start);
/* Adds an owner's symbols, moved by `shift`. NULL means the kernel, and "" every module. */
void ws_kallsyms_add(const struct ws_kallsyms *kallsyms, const char *owner, uint64_t shift,
                     enum ws_symbol_kind kind, struct ws_symtab *table);
/* Finds the kernel's own function without a table, unless `has_unsorted`. */
bool ws_kallsyms_function(const struct ws_kallsyms *kallsyms, uint64_t address,
                          struct ws_symbol *symbol);
