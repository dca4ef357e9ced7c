#include "elf/symbols.h"

#include "base/directory.h"
#include "base/input.h"
#include "base/runtime_names.h"
#include "base/text.h"
#include "elf/debug_file.h"
#include "elf/demangle.h"
#include "elf/elf_symbols.h"
#include "elf/kernel_symbols.h"
#include "elf/libdw.h"
#include "elf/locate.h"
#include "elf/regular_file.h"

#include <stdlib.h>
#include <string.h>

static struct ws_error *take_options(struct ws_symbols *symbols,
                                     const struct ws_symbol_options *options)
{
    struct ws_arena *arena = &symbols->arena;
    symbols->options.no_demangle = options->no_demangle;
    symbols->options.launched = options->launched;
    symbols->options.expects_inlined = options->expects_inlined;
    symbols->options.input_directory = ws_copy(arena, options->input_directory);
    if (options->symfs) {
        if (!ws_is_directory(options->symfs))
            return ws_error_input(
                "--symfs %s is not a directory; name one that holds the recording "
                "machine's files",
                ws_printable(arena, options->symfs));
        symbols->options.symfs = ws_copy(arena, options->symfs);
        const char *copy = ws_format(arena, "%s/proc/kallsyms", options->symfs);
        struct stat status;
        if (ws_regular_file_status(copy, &status) == 0)
            symbols->given_kallsyms.path = copy;
    }
    /* If the user names the running kernel's own kallsyms, it is still checked by build ID. */
    if (options->kallsyms && strcmp(options->kallsyms, symbols->live_kallsyms.path) != 0) {
        symbols->given_kallsyms.path = ws_copy(arena, options->kallsyms);
        if (!ws_kallsyms_read(&symbols->given_kallsyms))
            return ws_error_input("%s", ws_printable(arena, symbols->given_kallsyms.problem));
    }
    if (options->vmlinux) {
        int problem =
            ws_symbols_open_image(symbols, ws_copy(arena, options->vmlinux), &symbols->vmlinux);
        if (problem)
            return ws_error_input("cannot use --vmlinux %s: %s; name the uncompressed kernel image",
                                  ws_printable(arena, options->vmlinux),
                                  ws_regular_file_problem(problem));
    }
    return ws_arena_error(arena);
}

struct ws_error *ws_symbols_create(const struct ws_symbol_options *options,
                                   const struct ws_provenance *provenance,
                                   struct ws_symbols **symbols)
{
    struct ws_symbols *made = calloc(1, sizeof(*made));
    if (!made)
        return &ws_enomem;
    made->provenance = *provenance;
    made->live_kallsyms.path = "/proc/kallsyms";
    const char *cache = getenv("PERF_BUILDID_DIR");
    const char *home = getenv("HOME");
    if (cache && *cache)
        made->cache = ws_copy(&made->arena, cache);
    else if (home && *home)
        made->cache = ws_format(&made->arena, "%s/.debug", home);
    struct ws_error *error = take_options(made, options);
    if (error)
        ws_symbols_destroy(made);
    *symbols = error ? NULL : made;
    return error;
}

void ws_symbols_destroy(struct ws_symbols *symbols)
{
    if (!symbols)
        return;
    ws_kallsyms_deinit(&symbols->given_kallsyms);
    ws_kallsyms_deinit(&symbols->cached_kallsyms);
    ws_kallsyms_deinit(&symbols->live_kallsyms);
    ws_arena_deinit(&symbols->arena);
    free(symbols);
}

struct ws_error *ws_symbols_error(const struct ws_symbols *symbols)
{
    WS_EACH (image, symbols->images) {
        if (ws_image_has_changed(*image))
            return ws_error_changed((*image)->path);
    }
    const struct ws_kallsyms *lists[] = {&symbols->given_kallsyms, &symbols->cached_kallsyms,
                                         &symbols->live_kallsyms};
    for (size_t i = 0; i < WS_LENGTH(lists); i++) {
        if (lists[i]->read)
            WS_TRY(ws_arena_error(&lists[i]->arena));
    }
    WS_EACH (binary, symbols->binaries)
        WS_TRY(ws_arena_error(&(*binary)->arena));
    return ws_arena_error(&symbols->arena);
}

const char *ws_symbols_symfs(const struct ws_symbols *symbols)
{
    return symbols->options.symfs;
}

ws_strings ws_symbols_notes(const struct ws_symbols *symbols)
{
    return symbols->notes;
}

static void note_if_mangled(struct ws_symbols *symbols, const char *name)
{
    if (!WS_CAN_DEMANGLE && !symbols->options.no_demangle && ws_is_mangled(name))
        ws_symbols_note(
            symbols,
            "C++ and Rust names stay mangled: rebuild whystall with libiberty-dev installed");
}

const char *ws_symbols_demangle(struct ws_symbols *symbols, const char *name)
{
    note_if_mangled(symbols, name);
    return symbols->options.no_demangle ? name : ws_demangle(&symbols->arena, name);
}

static void binary_deinit(void *object)
{
    struct ws_binary *binary = object;
    ws_arena_deinit(&binary->arena);
}

struct ws_binary *ws_binary_open(struct ws_symbols *symbols, const struct ws_module *module)
{
    struct ws_binary *binary =
        ws_arena_alloc_object(&symbols->arena, sizeof(*binary), binary_deinit);
    if (!binary || !WS_APPEND(&symbols->arena, symbols->binaries, binary))
        return NULL;
    *binary = (struct ws_binary){.symbols = symbols, .module = module, .state = WS_BINARY_MISSING};
    binary->extras = binary->tables[WS_FUNCTIONS] = binary->tables[WS_VARIABLES] =
        (struct ws_symtab){.arena = &binary->arena, .demangle = !symbols->options.no_demangle};
    if (module->kind == WS_MODULE_KERNEL && !symbols->kernel)
        symbols->kernel = binary;
    return binary;
}

void ws_binary_prefetch(struct ws_binary *binary)
{
    if (binary->module->kind == WS_MODULE_KERNEL && !binary->located) {
        ws_prefetch_kernel(binary);
    } else if (binary->symbols->options.expects_inlined) {
        ws_binary_locate(binary);
        ws_libdw_prefetch(binary->symbols, ws_image_with_dwarf(binary, "info"));
    }
}

void ws_prefetch_debug_file(struct ws_symbols *symbols, const struct ws_build_id *id)
{
    symbols->prefetched = ws_debug_file_by_build_id(symbols, id);
    if (ws_image_section(symbols->prefetched, ".debug_info"))
        ws_libdw_prefetch(symbols, symbols->prefetched);
}

void ws_binary_locate(struct ws_binary *binary)
{
    static void (*const locators[])(struct ws_binary *) = {[WS_MODULE_FILE] = ws_locate_file,
                                                           [WS_MODULE_VDSO] = ws_locate_vdso,
                                                           [WS_MODULE_KERNEL] = ws_locate_kernel,
                                                           [WS_MODULE_DRIVER] = ws_locate_driver,
                                                           [WS_MODULE_ANONYMOUS] = ws_locate_jit};
    if (binary->located)
        return;
    binary->located = true;
    if (binary->module->kind != WS_MODULE_UNKNOWN)
        locators[binary->module->kind](binary);
    if (binary->state > WS_BINARY_UNVERIFIED && binary->module->embedded.list.count) {
        ws_binary_accept(binary, WS_BINARY_FOUND, NULL);
        binary->embedded = binary->biased = true;
        binary->bias = binary->module->embedded.bias;
    }
}

enum ws_binary_state ws_binary_state(struct ws_binary *binary, const char **detail)
{
    ws_binary_locate(binary);
    if (detail)
        *detail = binary->detail;
    return binary->state;
}

enum ws_architecture ws_binary_architecture(struct ws_binary *binary)
{
    ws_binary_locate(binary);
    return binary->image ? ws_image_architecture(binary->image)
                         : binary->symbols->provenance.architecture;
}

const char *ws_binary_file(struct ws_binary *binary, int64_t *modified)
{
    ws_binary_locate(binary);
    if (!binary->image)
        return NULL;
    *modified = binary->image->status.st_mtime;
    return binary->image->path;
}

uint64_t ws_binary_address(struct ws_binary *binary, uint64_t offset)
{
    ws_binary_locate(binary);
    if (binary->module->kind == WS_MODULE_KERNEL && binary->image)
        return ws_image_segment(binary->image, offset + binary->bias) ? offset + binary->bias
                                                                      : offset;
    if (binary->biased)
        return offset + binary->bias;
    return binary->image ? ws_image_address(binary->image, offset) : offset;
}

uint64_t ws_binary_offset_at(struct ws_binary *binary, uint64_t offset, uint64_t time,
                             uint64_t *from, uint64_t *until)
{
    ws_binary_locate(binary);
    return binary->jit ? ws_jit_address_at(binary->jit, offset, time, from, until) : offset;
}

bool ws_binary_data_address(struct ws_binary *binary, uint64_t code_offset, uint64_t distance,
                            uint64_t *address)
{
    ws_binary_locate(binary);
    if (!binary->image || binary->biased)
        return false;
    /* A mapping starts at a page, which may be before its segment does. */
    WS_EACH (segment, binary->image->segments) {
        if (segment->p_flags & PF_X && code_offset < segment->p_offset + segment->p_filesz) {
            *address = segment->p_vaddr - segment->p_offset + code_offset + distance;
            return ws_image_segment(binary->image, *address);
        }
    }
    return false;
}

static size_t add_list(struct ws_binary *binary, const struct ws_image *image, uint32_t type,
                       enum ws_symbol_kind kind)
{
    const struct ws_section *list = ws_image_section_of_type(image, type);
    if (!list)
        return 0;
    ws_elf_add_symbols(image, list, kind, &binary->tables[kind]);
    return list->size;
}

bool ws_binary_open_symbols(struct ws_binary *binary)
{
    ws_binary_locate(binary);
    const struct ws_image *image = binary->image;
    if (image && !binary->symbols_opened) {
        binary->symbols_opened = true;
        if (ws_image_section_of_type(image, SHT_SYMTAB))
            binary->full_symbols = image;
        else if (ws_image_section_of_type(ws_debug_file(binary), SHT_SYMTAB))
            binary->full_symbols = binary->debug_image;
        else
            binary->mini_symbols = ws_mini_debug_file(binary->symbols, image);
    }
    /* Without a demangler, a search may leave a note. */
    return image && WS_CAN_DEMANGLE;
}

bool ws_binary_is_stripped(const struct ws_binary *binary)
{
    return !binary->full_symbols;
}

static void add_elf_symbols(struct ws_binary *binary, enum ws_symbol_kind kind)
{
    const struct ws_image *image = binary->image;
    ws_binary_open_symbols(binary);
    const size_t size = add_list(binary, binary->full_symbols, SHT_SYMTAB, kind);
    /* A full .symtab repeats .dynsym, but a partly stripped one may not. */
    const struct ws_section *exported = ws_image_section_of_type(image, SHT_DYNSYM);
    if (exported && exported->size > size)
        add_list(binary, image, SHT_DYNSYM, kind);
    add_list(binary, binary->mini_symbols, SHT_SYMTAB, kind);
    if (!size && kind == WS_FUNCTIONS)
        ws_go_add_functions(image, &binary->tables[kind]);
}

static struct ws_symtab *table_of(struct ws_binary *binary, enum ws_symbol_kind kind)
{
    struct ws_symtab *table = &binary->tables[kind];
    if (table->finished)
        return table;
    ws_binary_locate(binary);
    if (binary->kallsyms) {
        ws_kallsyms_add(binary->kallsyms, binary->owner, binary->kallsyms_shift, kind, table);
    } else if (binary->image) {
        add_elf_symbols(binary, kind);
    } else if (binary->embedded && kind == WS_FUNCTIONS) {
        WS_EACH (symbol, binary->module->embedded.list)
            ws_symtab_add(table, *symbol, WS_BINDING_GLOBAL, 0);
    }
    ws_symtab_finish(table);
    return table;
}

static const struct ws_symbol *find(struct ws_binary *binary, struct ws_symtab *table,
                                    uint64_t address)
{
    const struct ws_symbol *symbol = ws_symtab_find(table, address);
    if (symbol)
        note_if_mangled(binary->symbols, symbol->name);
    return symbol;
}

/* A table of all the kernel's symbols would take longer to build than a short report takes. */
static const struct ws_symbol *find_function(struct ws_binary *binary, uint64_t address)
{
    if (!binary->kallsyms || binary->owner || binary->kallsyms->has_unsorted)
        return find(binary, table_of(binary, WS_FUNCTIONS), address);
    struct ws_symbol symbol;
    if (!ws_kallsyms_function(binary->kallsyms, address - binary->kallsyms_shift, &symbol))
        return NULL;
    symbol.address += binary->kallsyms_shift;
    note_if_mangled(binary->symbols, symbol.name);
    return ws_symtab_keep(&binary->tables[WS_FUNCTIONS], symbol);
}

bool ws_binary_in_plt(struct ws_binary *binary, uint64_t address)
{
    ws_binary_locate(binary);
    return binary->image && ws_plt_covers(binary->image, address);
}

const struct ws_symbol *ws_binary_function(struct ws_binary *binary, uint64_t address)
{
    ws_binary_locate(binary);
    if (binary->jit)
        return ws_jit_function(binary->jit, address);
    const struct ws_symbol *symbol = find_function(binary, address);
    if (symbol)
        return symbol;
    if (!binary->extras.finished) {
        if (binary->module->kind == WS_MODULE_KERNEL)
            ws_add_loaded_code(binary, &binary->extras);
        else if (ws_binary_in_plt(binary, address))
            ws_plt_add_stubs(binary->image, table_of(binary, WS_FUNCTIONS), &binary->extras);
        else
            return NULL;
        ws_symtab_finish(&binary->extras);
    }
    return find(binary, &binary->extras, address);
}

const struct ws_symbol *ws_binary_variable(struct ws_binary *binary, uint64_t address)
{
    return find(binary, table_of(binary, WS_VARIABLES), address);
}

const uint8_t *ws_binary_code(struct ws_binary *binary, uint64_t address, size_t *size)
{
    ws_binary_locate(binary);
    if (binary->jit)
        return ws_jit_bytes(binary->jit, address, size);
    return binary->image ? ws_image_code(binary->image, address, size) : NULL;
}

bool ws_binary_has_lines(struct ws_binary *binary)
{
    ws_binary_locate(binary);
    return ws_image_with_dwarf(binary, "info");
}

const char *ws_binary_debug_flags(struct ws_binary *binary)
{
    ws_binary_locate(binary);
    const struct ws_section *compilers = ws_image_section(binary->image, ".comment");
    if (ws_image_section(binary->image, ".go.buildinfo"))
        return "without -s and -w in -ldflags";
    if (compilers && memmem(compilers->bytes, compilers->size, "rustc ", strlen("rustc ")))
        return "with -g, or with `debug = true` in Cargo's profile";
    return "with -g";
}

/* A saved result has only the names, which may hold the file and the function's first line. */
static void add_runtime_source(struct ws_binary *binary, uint64_t address, struct ws_arena *arena,
                               ws_source_lines *lines)
{
    const struct ws_symbol *symbol = ws_binary_function(binary, address);
    if (!symbol)
        return;
    const struct ws_jit_line *exact = binary->jit ? ws_jit_line(binary->jit, address) : NULL;
    struct ws_runtime_name parsed;
    if (!ws_parse_runtime_name(arena, symbol->name, &parsed))
        parsed.function = symbol->name;
    if (exact || parsed.file)
        WS_PUSH(arena, *lines,
                (struct ws_source_line){.function = parsed.function,
                                        .file = exact ? exact->file : parsed.file,
                                        .line = exact ? exact->line : parsed.line});
}

void ws_binary_source(struct ws_binary *binary, uint64_t address, struct ws_arena *arena,
                      ws_source_lines *lines)
{
    if (binary->module->kind == WS_MODULE_ANONYMOUS)
        add_runtime_source(binary, address, arena, lines);
    else
        ws_dwarf_source(binary, address, true, arena, lines);
}

void ws_binary_inlined(struct ws_binary *binary, uint64_t address, struct ws_arena *arena,
                       ws_source_lines *lines)
{
    ws_dwarf_source(binary, address, false, arena, lines);
}

ws_instructions ws_decode_symbol(const struct ws_decoder *decoder, struct ws_binary *binary,
                                 const struct ws_symbol *symbol, struct ws_arena *arena)
{
    ws_instructions instructions = {0};
    size_t size = 0;
    const uint8_t *code = ws_binary_code(binary, symbol->address, &size);
    for (size_t at = 0; code && at < size && at < symbol->size;) {
        struct ws_instruction instruction =
            ws_decode(decoder, code + at, size - at, symbol->address + at);
        WS_PUSH(arena, instructions, instruction);
        at += instruction.length;
    }
    return instructions;
}
