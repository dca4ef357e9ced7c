/*
 * Maps an offset in a module to its function, source and code. Nothing is read until it is asked
 * for, and a file that is not the recorded one is never used.
 */
#pragma once

#include "elf/symbol_options.h"
#include "isa/decoder.h"

struct ws_symbols;
/* A module, with whatever files were found for it. `symbols` owns it and all that it returns. */
struct ws_binary;
typedef WS_VEC(uint64_t) ws_addresses;

/* Fails if an option names something that cannot be read. */
struct ws_error *ws_symbols_create(const struct ws_symbol_options *options,
                                   const struct ws_provenance *provenance,
                                   struct ws_symbols **symbols);
/* Accepts NULL. */
void ws_symbols_destroy(struct ws_symbols *symbols);
/* Whether memory ran out at any point, or a file changed while it was in use. */
struct ws_error *ws_symbols_error(const struct ws_symbols *symbols);
/* Notes for the user on lookups so far that failed, as for lack of a library. */
ws_strings ws_symbols_notes(const struct ws_symbols *symbols);
/* The --symfs directory, or NULL. */
const char *ws_symbols_symfs(const struct ws_symbols *symbols);

/* Demangles the name, unless the options forbid it. */
const char *ws_symbols_demangle(struct ws_symbols *symbols, const char *name);

/* Call it once for a module, which must outlive `symbols`. NULL only when memory is out. */
struct ws_binary *ws_binary_open(struct ws_symbols *symbols, const struct ws_module *module);
/* Starts another thread on the kernel's symbols, or on the DWARF if `expects_inlined`. */
void ws_binary_prefetch(struct ws_binary *binary);
/* The same for the DWARF of one file, before it is known whether a binary will need it. */
void ws_prefetch_debug_file(struct ws_symbols *symbols, const struct ws_build_id *id);

/* Finds its files on the first call. The functions below call it themselves. */
void ws_binary_locate(struct ws_binary *binary);
/*
 * Finds the files that have its symbols. If it returns true, ws_binary_address() and
 * ws_binary_body() change only this binary, and another thread may call them.
 */
bool ws_binary_open_symbols(struct ws_binary *binary);
/* After that, whether none of those files has a full table of symbols. */
bool ws_binary_is_stripped(const struct ws_binary *binary);
/* `detail` is NULL, or a clause with the cause and the fix that does not repeat the path. */
enum ws_binary_state ws_binary_state(struct ws_binary *binary, const char **detail);
enum ws_architecture ws_binary_architecture(struct ws_binary *binary);

/* The address as objdump shows it, which the functions below take; else the offset itself. */
uint64_t ws_binary_address(struct ws_binary *binary, uint64_t offset);
/*
 * The offset that names what a JIT had at `offset` at a time of CLOCK_MONOTONIC. Where its code
 * has times, it sets the half-open range in which that holds.
 */
uint64_t ws_binary_offset_at(struct ws_binary *binary, uint64_t offset, uint64_t time,
                             uint64_t *from, uint64_t *until);
/*
 * Finds the address that lies `distance` (modulo 2^64) from the start of the code mapping at
 * `code_offset`. False if the file loads nothing there, not even .bss.
 */
bool ws_binary_data_address(struct ws_binary *binary, uint64_t code_offset, uint64_t distance,
                            uint64_t *address);
/* Demangled; the same pointer for each address of a symbol; NULL if none covers it. */
const struct ws_symbol *ws_binary_function(struct ws_binary *binary, uint64_t address);
/* As above, but a stripped function is found too, and named as in "libfoo.so+0x1234". */
const struct ws_symbol *ws_binary_body(struct ws_binary *binary, uint64_t address);
const struct ws_symbol *ws_binary_variable(struct ws_binary *binary, uint64_t address);
/* Appends the line, then the call site of each inlined function outwards. There may be none. */
void ws_binary_source(struct ws_binary *binary, uint64_t address, struct ws_arena *arena,
                      ws_source_lines *lines);
/* As above, with only the names of the functions, which take less work. */
void ws_binary_inlined(struct ws_binary *binary, uint64_t address, struct ws_arena *arena,
                       ws_source_lines *lines);
/*
 * Call it before the two above with the addresses that they will be given. Those are then indexed
 * in parallel, and the rest of a compressed file takes no memory. Other addresses still work.
 * It sorts the addresses.
 */
void ws_binary_expect(struct ws_binary *binary, ws_addresses addresses, bool with_lines);
bool ws_binary_has_lines(struct ws_binary *binary);
/* How its compiler is told to keep them, such as "with -g". */
const char *ws_binary_debug_flags(struct ws_binary *binary);
/* The code from the address on, with `size` set to how much there is; or NULL. */
const uint8_t *ws_binary_code(struct ws_binary *binary, uint64_t address, size_t *size);
/* The symbol's instructions; none if the binary has no code for it. */
ws_instructions ws_decode_symbol(const struct ws_decoder *decoder, struct ws_binary *binary,
                                 const struct ws_symbol *symbol, struct ws_arena *arena);
/* Whether the address is in a PLT stub. */
bool ws_binary_in_plt(struct ws_binary *binary, uint64_t address);
/* The ELF file that is used for it, and when that was last changed; or NULL. */
const char *ws_binary_file(struct ws_binary *binary, int64_t *modified);
