/* The binary of each of a profile's modules, opened when it is first needed. */
#pragma once

#include "elf/packages.h"
#include "elf/symbols.h"
#include "model/profile.h"

struct ws_module_locations {
    WS_VEC(uint32_t) locations;
    /* ws_expect_locations() has used them. */
    bool expected;
};

struct ws_binaries {
    struct ws_arena arena;
    const struct ws_profile *profile;
    struct ws_symbols *symbols;
    /* By module. */
    WS_VEC(struct ws_binary *) opened;
    ws_interner files;
    WS_VEC(struct ws_module_locations) by_module;
    /* By location: what ws_find_sampled_functions() found, or NULL. */
    WS_VEC(const struct ws_symbol *) functions;
    struct ws_packages packages;
};

/* It lasts as long as the arena, and still needs its `symbols`. NULL when memory is out. */
struct ws_binaries *ws_binaries_create(struct ws_arena *owner, const struct ws_profile *profile);
/* Also creates the symbols, for a profile from this machine or from a saved result. */
struct ws_error *ws_binaries_open(struct ws_arena *owner, const struct ws_profile *profile,
                                  const struct ws_symbol_options *options,
                                  struct ws_binaries **binaries);
/* Whether memory ran out at any point, or a file changed while it was in use. */
struct ws_error *ws_binaries_error(const struct ws_binaries *binaries);
/* A number that the modules of one file share, as when one has its build ID and one its inode. */
uint32_t ws_module_identity(struct ws_binaries *binaries, const struct ws_module *module);

/* NULL when memory is out. */
struct ws_binary *ws_module_binary(struct ws_binaries *binaries, uint32_t module);

/* A location, resolved to its binary, address and function. */
struct ws_site {
    const struct ws_module *module;
    uint32_t module_index;
    struct ws_binary *binary;
    uint64_t address;
    /* NULL if neither a symbol nor an unwind entry covers it. */
    const struct ws_symbol *function;
};
struct ws_site ws_location_site(struct ws_binaries *binaries, uint32_t location);

/* Makes ws_location_site() quicker, by searching the files that have samples in parallel. */
void ws_find_sampled_functions(struct ws_binaries *binaries);
/* Passes a module's locations to ws_binary_expect(), the first time that it is called for it. */
void ws_expect_locations(struct ws_binaries *binaries, uint32_t module, bool with_lines);

/* Names the modules with samples whose files are missing, differ, or could not be checked. */
void ws_warn_of_binaries(struct ws_arena *arena, struct ws_binaries *binaries,
                         ws_strings *warnings);
/* Adds the notes on lookups that failed, and returns any error. `binaries` may be NULL. */
struct ws_error *ws_finish_lookups(struct ws_arena *arena, const struct ws_binaries *binaries,
                                   ws_strings *warnings);
