#include "elf/locate.h"

#include "base/text.h"
#include "elf/build_id.h"
#include "elf/debug_file.h"
#include "elf/debuginfod.h"
#include "elf/live_process.h"
#include "elf/regular_file.h"

#include <errno.h>
#include <string.h>

#define DELETED " (deleted)"
#define GIVE_A_COPY "put a copy of the recorded one under --symfs"

/* The page size at which the recorded mapping is exactly as long as the segment; or 0. */
static uint64_t fitting_page(const struct ws_module *module, const GElf_Phdr *segment)
{
    for (uint64_t page = 4096; segment->p_flags & PF_X && page <= 65536; page *= 4) {
        uint64_t length = segment->p_vaddr % page + segment->p_memsz;
        if ((length + page - 1) / page * page == module->mapped_length)
            return page;
    }
    return 0;
}

static bool mapping_fits(const struct ws_module *module, const struct ws_image *image)
{
    WS_EACH (segment, image->segments) {
        uint64_t page = fitting_page(module, segment);
        if (page && segment->p_offset - segment->p_offset % page == module->mapped_offset)
            return true;
    }
    return false;
}

/* A debug file keeps no file offsets, so the recorded mapping must be its one segment of code. */
static bool find_debug_file_bias(struct ws_binary *binary, const struct ws_image *image)
{
    const GElf_Phdr *code = NULL;
    WS_EACH (segment, image->segments) {
        if (segment->p_flags & PF_X && code)
            return false;
        if (segment->p_flags & PF_X)
            code = segment;
    }
    uint64_t page = code ? fitting_page(binary->module, code) : 0;
    if (!page)
        return false;
    binary->biased = true;
    binary->bias = code->p_vaddr - code->p_vaddr % page - binary->module->mapped_offset;
    return true;
}

static bool architectures_agree(enum ws_architecture machine, enum ws_architecture file)
{
    return machine == WS_ARCH_OTHER || machine == file ||
           (machine == WS_ARCH_X86_64 && file == WS_ARCH_X86) ||
           (machine == WS_ARCH_ARM64 && file == WS_ARCH_ARM);
}

/* For a module without a build ID, returns the evidence that this is another file, or NULL. */
static const char *difference(const struct ws_binary *binary, const struct ws_image *image,
                              bool is_copy)
{
    const struct ws_module *module = binary->module;
    const struct ws_provenance *provenance = &binary->symbols->provenance;
    bool newer = provenance->written && image->status.st_mtime > provenance->written;
    if (!architectures_agree(provenance->architecture, ws_image_architecture(image)))
        return "the file here is for another architecture";
    /* Copying changes the modification time, so a copy passes if it fits the recorded mapping. */
    if (newer && !(is_copy && (!module->mapped_length || mapping_fits(module, image))))
        return "the file was changed after the recording";
    if (is_copy)
        return NULL;
    if (module->inode && module->inode != image->status.st_ino)
        return "the file here is not the one that was mapped, as its inode differs";
    if (provenance->elsewhere && !mapping_fits(module, image))
        return "it was recorded on another system, and no build ID ties it to the file here";
    return NULL;
}

static bool use_image(struct ws_binary *binary, struct ws_image *image, enum ws_binary_state state)
{
    bool is_driver = binary->module->kind == WS_MODULE_DRIVER;
    if (is_driver != (image->type == ET_REL) ||
        (!is_driver && ws_image_lacks_code(image) && !find_debug_file_bias(binary, image)))
        return ws_binary_refuse(
            binary, WS_BINARY_UNREADABLE,
            "the file that was found does not say how it is loaded; " GIVE_A_COPY);
    return ws_binary_accept(binary, state, image);
}

static bool try_path(struct ws_binary *binary, const char *path, bool is_copy)
{
    struct ws_arena *arena = &binary->symbols->arena;
    const struct ws_build_id *id = &binary->module->build_id;
    struct ws_image *image = NULL;
    int problem = path ? ws_symbols_open_image(binary->symbols, path, &image) : ENOENT;
    if (problem == ENOENT)
        return false;
    if (problem)
        return ws_binary_refuse(binary, WS_BINARY_UNREADABLE, "%s%s",
                                ws_regular_file_problem(problem),
                                problem == ELIBACC ? "" : "; put a readable copy under --symfs");

    const char *why = NULL;
    if (!ws_has_build_id(id))
        why = difference(binary, image, is_copy);
    else if (!ws_build_ids_match(id, &image->build_id))
        why = ws_format(arena, "its build ID was %s, but the file here has %s",
                        ws_build_id_text(arena, id), ws_build_id_text(arena, &image->build_id));
    if (!why)
        return use_image(binary, image,
                         ws_has_build_id(id) ? WS_BINARY_FOUND : WS_BINARY_UNVERIFIED);
    ws_image_close(image);
    return ws_binary_refuse(binary, WS_BINARY_DIFFERENT, "%s; " GIVE_A_COPY, why);
}

static bool try_symfs(struct ws_binary *binary, const char *path)
{
    struct ws_arena *arena = &binary->symbols->arena;
    const char *symfs = binary->symbols->options.symfs;
    const char *slash = strrchr(path, '/');
    return symfs && (try_path(binary, ws_format(arena, "%s/%s", symfs, path), true) ||
                     (slash && try_path(binary, ws_format(arena, "%s%s", symfs, slash), true)));
}

static bool try_beside_or_fetch(struct ws_binary *binary)
{
    struct ws_symbols *symbols = binary->symbols;
    const struct ws_build_id *id = &binary->module->build_id;
    struct ws_image *image = ws_file_beside_input(symbols, binary->module->name, id);
    if (!image)
        image = ws_any_file_beside_input(symbols, id);
    if (!image)
        image = ws_open_with_build_id(symbols,
                                      ws_debuginfod_fetch(symbols, WS_FETCH_EXECUTABLE, id), id);
    return image && use_image(binary, image, WS_BINARY_FOUND);
}

static bool try_by_build_id(struct ws_binary *binary, const char *cached_name)
{
    struct ws_symbols *symbols = binary->symbols;
    const struct ws_build_id *id = &binary->module->build_id;
    if (!ws_has_build_id(id))
        return false;
    if (try_path(binary, ws_cached_path(symbols, id, cached_name), true))
        return true;
    if (binary->module->kind == WS_MODULE_FILE && try_beside_or_fetch(binary))
        return true;
    struct ws_image *debug = ws_debug_file_by_build_id(symbols, id);
    return debug && use_image(binary, debug, WS_BINARY_FOUND);
}

/* A container has files of its own, which can be reached while the process runs. */
static bool try_container(struct ws_binary *binary, const char *path)
{
    const struct ws_module *module = binary->module;
    const char *root = ws_has_build_id(&module->build_id) || module->inode
                           ? ws_live_process(binary->symbols, module->pid).root
                           : NULL;
    return root && try_path(binary, ws_concat(&binary->symbols->arena, root, path), false);
}

void ws_locate_file(struct ws_binary *binary)
{
    struct ws_symbols *symbols = binary->symbols;
    const char *path = binary->module->path;
    bool has_id = ws_has_build_id(&binary->module->build_id);
    bool deleted = ws_ends_with(path, DELETED);
    if (deleted)
        path = ws_copy_span(&symbols->arena, path, strlen(path) - strlen(DELETED));
    /* What now has a deleted file's name is its replacement, unless an ID says otherwise. */
    bool may_be_here = has_id || (!deleted && !symbols->options.symfs && path[0] == '/');
    if (try_symfs(binary, path) || (may_be_here && try_path(binary, path, false)) ||
        (may_be_here && try_container(binary, path)) || try_by_build_id(binary, "elf"))
        return;

    const char *detail = "it is not on this machine; " GIVE_A_COPY;
    if (ws_skip_prefix(path, "/memfd:") || ws_skip_prefix(path, "/SYSV") ||
        ws_skip_prefix(path, "/dev/zero"))
        detail = "it was only ever in memory, so there is no file to read";
    else if (deleted)
        detail = "it was deleted while it ran; " GIVE_A_COPY;
    else if (symbols->options.symfs)
        detail = "it is not under --symfs; copy it there, with or without its directories";
    ws_binary_refuse(binary, WS_BINARY_MISSING, "%s", detail);
}

void ws_locate_vdso(struct ws_binary *binary)
{
    struct ws_symbols *symbols = binary->symbols;
    const struct ws_module *module = binary->module;
    struct ws_image *own = ws_image_adopt(&symbols->arena, ws_elf_open_vdso());
    if (own && ws_has_build_id(&module->build_id) &&
        ws_build_ids_match(&module->build_id, &own->build_id))
        ws_binary_accept(binary, WS_BINARY_FOUND, own);
    else if (own && !ws_has_build_id(&module->build_id) && !symbols->provenance.elsewhere &&
             symbols->provenance.architecture == ws_image_architecture(own) &&
             strcmp(module->path, "[vdso]") == 0)
        ws_binary_accept(binary, WS_BINARY_UNVERIFIED, own);
    else if (!try_symfs(binary, module->path) && !try_by_build_id(binary, "vdso"))
        ws_binary_refuse(binary, WS_BINARY_MISSING,
                         "it is not this kernel's; run `perf archive` where it was recorded, and "
                         "unpack that in ~/.debug");
}
