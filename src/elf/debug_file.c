#include "elf/debug_file.h"

#include "base/cursor.h"
#include "base/directory.h"
#include "base/input.h"
#include "base/library.h"
#include "elf/build_id.h"
#include "elf/debuginfod.h"
#include "elf/regular_file.h"

#include <stdlib.h>
#include <string.h>

#define DEBUG_ROOT "/usr/lib/debug"

static const char *build_id_path(struct ws_arena *arena, const char *root,
                                 const struct ws_build_id *id, const char *suffix)
{
    const char *text = ws_build_id_text(arena, id);
    return *text ? ws_format(arena, "%s/.build-id/%.2s/%s%s", root, text, text + 2, suffix) : "";
}

struct ws_image *ws_open_with_build_id(struct ws_symbols *symbols, const char *path,
                                       const struct ws_build_id *id)
{
    struct ws_image *image = NULL;
    if (!path || ws_symbols_open_image(symbols, path, &image) != 0)
        return NULL;
    if (ws_build_ids_match(id, &image->build_id))
        return image;
    ws_image_close(image);
    return NULL;
}

const char *ws_cached_path(struct ws_symbols *symbols, const struct ws_build_id *id,
                           const char *name)
{
    struct ws_arena *arena = &symbols->arena;
    const char *symfs = symbols->options.symfs;
    const char *roots[] = {symfs ? ws_format(arena, "%s/.debug", symfs) : NULL, symbols->cache};
    for (size_t i = 0; i < WS_LENGTH(roots); i++) {
        if (!roots[i] || !ws_has_build_id(id))
            continue;
        struct stat status;
        /* Before Linux 4.8, the entry was the file itself. */
        const char *entry = build_id_path(arena, roots[i], id, "");
        if (ws_regular_file_status(entry, &status) == 0)
            return entry;
        const char *path = ws_format(arena, "%s/%s", entry, name);
        if (ws_regular_file_status(path, &status) == 0)
            return path;
    }
    return NULL;
}

static struct ws_image *under_debug_roots(struct ws_symbols *symbols, const struct ws_build_id *id)
{
    struct ws_arena *arena = &symbols->arena;
    const char *symfs = symbols->options.symfs;
    const char *roots[] = {symfs ? ws_format(arena, "%s" DEBUG_ROOT, symfs) : NULL, symfs,
                           DEBUG_ROOT};
    struct ws_image *image = NULL;
    for (size_t i = 0; !image && i < WS_LENGTH(roots); i++) {
        if (roots[i])
            image =
                ws_open_with_build_id(symbols, build_id_path(arena, roots[i], id, ".debug"), id);
    }
    return image;
}

struct ws_image *ws_debug_file_by_build_id(struct ws_symbols *symbols, const struct ws_build_id *id)
{
    if (!ws_has_build_id(id))
        return NULL;
    struct ws_image *image = symbols->prefetched;
    if (image && ws_build_ids_match(id, &image->build_id)) {
        symbols->prefetched = NULL;
        return image;
    }
    image = under_debug_roots(symbols, id);
    return image ? image : ws_open_with_build_id(symbols, ws_cached_path(symbols, id, "debug"), id);
}

struct ws_image *ws_file_beside_input(struct ws_symbols *symbols, const char *name,
                                      const struct ws_build_id *id)
{
    const char *directory = symbols->options.input_directory;
    return directory && ws_has_build_id(id)
               ? ws_open_with_build_id(symbols, ws_concat(&symbols->arena, directory, name), id)
               : NULL;
}

struct ws_image *ws_any_file_beside_input(struct ws_symbols *symbols, const struct ws_build_id *id)
{
    const size_t max_files = 1000;
    const char *directory = symbols->options.input_directory;
    if (directory && !symbols->neighbours_listed) {
        const ws_strings paths = ws_directory_entries(&symbols->arena, directory);
        for (size_t i = 0; i < paths.count && i < max_files; i++)
            WS_PUSH(
                &symbols->arena, symbols->neighbours,
                (struct ws_neighbour){.path = paths.at[i], .id = ws_build_id_of_file(paths.at[i])});
    }
    symbols->neighbours_listed = true;
    WS_EACH (neighbour, symbols->neighbours) {
        if (!ws_build_ids_match(id, &neighbour->id))
            continue;
        struct ws_image *image = ws_open_with_build_id(symbols, neighbour->path, id);
        if (image && !ws_image_lacks_code(image))
            return image;
    }
    return NULL;
}

static struct ws_image *fetch_debug_file(struct ws_symbols *symbols, const struct ws_build_id *id)
{
    return ws_open_with_build_id(symbols, ws_debuginfod_fetch(symbols, WS_FETCH_DEBUG_FILE, id),
                                 id);
}

static uint32_t crc32_of(const struct ws_image *image)
{
    uint32_t table[256];
    for (uint32_t byte = 0; byte < WS_LENGTH(table); byte++) {
        table[byte] = byte;
        for (int bit = 0; bit < 8; bit++)
            table[byte] = table[byte] >> 1 ^ (table[byte] & 1 ? 0xedb88320 : 0);
    }
    uint32_t crc = UINT32_MAX;
    size_t size = 0;
    const uint8_t *bytes = (const uint8_t *)ws_libelf.elf_rawfile(image->elf, &size);
    for (size_t i = 0; i < size; i++)
        crc = crc >> 8 ^ table[(crc ^ bytes[i]) & 0xff];
    return ~crc;
}

static struct ws_image *open_linked(struct ws_symbols *symbols, const struct ws_image *image,
                                    const char *path, uint32_t crc)
{
    struct ws_image *debug = NULL;
    if (ws_symbols_open_image(symbols, path, &debug) != 0)
        return NULL;
    bool is_itself = ws_is_unchanged(&debug->status, &image->status);
    if (!is_itself && (image->build_id.size && debug->build_id.size
                           ? ws_build_ids_match(&image->build_id, &debug->build_id)
                           : crc32_of(debug) == crc))
        return debug;
    ws_image_close(debug);
    return NULL;
}

/* .gnu_debuglink holds a file's name, padded to 4 bytes, and its CRC. */
static struct ws_image *follow_debug_link(struct ws_binary *binary)
{
    struct ws_symbols *symbols = binary->symbols;
    struct ws_arena *arena = &symbols->arena;
    const struct ws_image *image = binary->image;
    const struct ws_section *link = ws_image_section(image, ".gnu_debuglink");
    if (!link || !image->path || link->size < 8 || !memchr(link->bytes, 0, link->size - 4))
        return NULL;
    struct ws_cursor tail = {
        .at = link->bytes + link->size - 4, .left = 4, .swapped = image->swapped};
    const uint32_t crc = ws_take32(&tail);
    const char *name = (const char *)link->bytes;
    const char *beside = ws_directory_of(arena, image->path);
    const char *recorded = ws_directory_of(arena, binary->module->path);
    const char *symfs = symbols->options.symfs ? symbols->options.symfs : "";
    const char *directories[] = {beside, ws_format(arena, "%s.debug/", beside), recorded,
                                 ws_format(arena, "%s" DEBUG_ROOT "%s", symfs, recorded)};
    struct ws_image *debug = NULL;
    for (size_t i = 0; !debug && i < WS_LENGTH(directories); i++)
        debug = open_linked(symbols, image, ws_concat(arena, directories[i], name), crc);
    return debug;
}

/* Someone who ships a stripped file often keeps the whole one, in perf's cache or by the input. */
static struct ws_image *unstripped_copy(struct ws_binary *binary)
{
    struct ws_symbols *symbols = binary->symbols;
    const struct ws_build_id *id = &binary->image->build_id;
    struct ws_image *copy = ws_open_with_build_id(symbols, ws_cached_path(symbols, id, "elf"), id);
    if (!ws_image_section_of_type(copy, SHT_SYMTAB))
        copy = ws_file_beside_input(symbols, binary->module->name, id);
    return ws_image_section_of_type(copy, SHT_SYMTAB) ? copy : NULL;
}

struct ws_image *ws_debug_file(struct ws_binary *binary)
{
    if (binary->debug_image_searched || !binary->image)
        return binary->debug_image;
    binary->debug_image_searched = true;
    struct ws_image *debug = ws_debug_file_by_build_id(binary->symbols, &binary->image->build_id);
    if (!debug)
        debug = follow_debug_link(binary);
    if (!debug)
        debug = unstripped_copy(binary);
    if (!debug && binary->module->kind == WS_MODULE_FILE)
        debug = fetch_debug_file(binary->symbols, &binary->image->build_id);
    return binary->debug_image = debug;
}

/* .gnu_debugaltlink holds a path, and then a build ID. */
struct ws_image *ws_alt_debug_file(struct ws_symbols *symbols, const struct ws_image *image)
{
    struct ws_arena *arena = &symbols->arena;
    const struct ws_section *link = ws_image_section(image, ".gnu_debugaltlink");
    const uint8_t *end = link ? memchr(link->bytes, 0, link->size) : NULL;
    if (!end)
        return NULL;
    size_t size = (size_t)(link->bytes + link->size - end) - 1;
    struct ws_build_id id = {.size = size < WS_MAX_BUILD_ID_SIZE ? (uint8_t)size
                                                                 : WS_MAX_BUILD_ID_SIZE};
    memcpy(id.bytes, end + 1, id.size);

    const char *path = (const char *)link->bytes;
    const char *symfs = symbols->options.symfs;
    struct ws_image *shared = NULL;
    if (path[0] != '/') {
        /* The path is relative to the real file, not to its link under .build-id. */
        char *real = image->path ? realpath(image->path, NULL) : NULL;
        path = real ? ws_format(arena, "%s%s", ws_directory_of(arena, real), path) : NULL;
        free(real);
    } else if (symfs) {
        shared = ws_open_with_build_id(symbols, ws_concat(arena, symfs, path), &id);
    }
    if (!shared)
        shared = ws_open_with_build_id(symbols, path, &id);
    if (!shared)
        shared = under_debug_roots(symbols, &id);
    return shared ? shared : fetch_debug_file(symbols, &id);
}

#ifdef WS_HAVE_LZMA
#include <lzma.h>

#define LZMA_FUNCTIONS(X) X(lzma_stream_buffer_decode)
WS_LIBRARY(lzma, "liblzma.so.5", "liblzma5", LZMA_FUNCTIONS)

static struct ws_error *unpack(struct ws_arena *arena, const struct ws_section *packed,
                               struct ws_image **image)
{
    const size_t max_size = (size_t)256 << 20;
    struct lzma lzma;
    WS_TRY(load_lzma(&lzma));
    lzma_ret result = LZMA_BUF_ERROR;
    for (size_t room = 8 * packed->size; result == LZMA_BUF_ERROR && room <= max_size; room *= 4) {
        uint8_t *bytes = WS_NEW(arena, uint8_t, room);
        if (!bytes)
            return &ws_enomem;
        uint64_t memory = max_size;
        size_t taken = 0;
        size_t size = 0;
        result = lzma.lzma_stream_buffer_decode(&memory, 0, NULL, packed->bytes, &taken,
                                                packed->size, bytes, &size, room);
        if (result == LZMA_OK)
            *image = ws_image_adopt(arena, ws_elf_open_memory(bytes, size));
    }
    return NULL;
}
#else
static struct ws_error *unpack(struct ws_arena *arena, const struct ws_section *packed,
                               struct ws_image **image)
{
    (void)arena, (void)packed, (void)image;
    return ws_error_input("rebuild whystall with liblzma-dev installed");
}
#endif

struct ws_image *ws_mini_debug_file(struct ws_symbols *symbols, const struct ws_image *image)
{
    const struct ws_section *packed = ws_image_section(image, ".gnu_debugdata");
    struct ws_image *unpacked = NULL;
    struct ws_error *error = packed ? unpack(&symbols->arena, packed, &unpacked) : NULL;
    if (error)
        ws_symbols_note(symbols, "the symbols in .gnu_debugdata are not read: %s", error->message);
    ws_error_destroy(error);
    return unpacked;
}
