#include "elf/libdw.h"

#include "elf/debug_file.h"

static bool has_dwarf(struct ws_arena *arena, const struct ws_image *image, const char *section)
{
    return ws_image_section(image, ws_format(arena, ".debug_%s", section)) ||
           ws_image_section(image, ws_format(arena, ".zdebug_%s", section));
}

struct ws_image *ws_image_with_dwarf(struct ws_binary *binary, const char *section)
{
    struct ws_arena *arena = &binary->symbols->arena;
    /* A kernel module's DWARF means nothing until it is relocated. */
    if (!binary->image || binary->image->type == ET_REL)
        return NULL;
    if (has_dwarf(arena, binary->image, section))
        return binary->image;
    return has_dwarf(arena, ws_debug_file(binary), section) ? binary->debug_image : NULL;
}

#ifdef WS_HAVE_LIBDW
struct ws_libdw ws_libdw;

struct ws_libdw_file {
    struct ws_symbols *symbols;
    Dwarf_CFI *eh_frame;
    bool prepared;
    bool lacks_shared;
    bool is_damaged;
    struct ws_packed_dwarf *packed;
    /* The file that .gnu_debugaltlink names. */
    struct ws_image *shared;
};

static void close_file(void *object)
{
    struct ws_libdw_file *file = object;
    ws_libdw.dwarf_cfi_end(file->eh_frame);
}

static struct ws_libdw_file *file_of(struct ws_symbols *symbols, struct ws_image *image)
{
    if (image->libdw_file || !ws_libdw_load(symbols))
        return image->libdw_file;
    image->libdw_file =
        ws_arena_alloc_object(&symbols->arena, sizeof(*image->libdw_file), close_file);
    if (image->libdw_file)
        image->libdw_file->symbols = symbols;
    return image->libdw_file;
}

/* Left to itself, libdw would open whatever has the shared file's name, unchecked. */
static void prepare(struct ws_symbols *symbols, struct ws_image *image, struct ws_libdw_file *file)
{
    file->prepared = true;
    if (ws_image_section(image, ".gnu_debugaltlink")) {
        file->shared = ws_alt_debug_file(symbols, image);
        file->lacks_shared = !file->shared || ws_image_section(file->shared, ".gnu_debugaltlink");
    }
    if (file->lacks_shared)
        ws_symbols_note(symbols,
                        "%s gives no source lines without the file that its "
                        ".gnu_debugaltlink names; install all of its debug package",
                        image->path ? image->path : "the vdso");
    else
        file->packed = ws_packed_dwarf_open(&symbols->arena, image);
}

/* A missing shared file leaves a note, and the order of notes must not depend on threads. */
void ws_libdw_prefetch(struct ws_symbols *symbols, struct ws_image *image)
{
    struct ws_libdw_file *file =
        image && !ws_image_section(image, ".gnu_debugaltlink") ? file_of(symbols, image) : NULL;
    if (!file || file->prepared)
        return;
    prepare(symbols, image, file);
    if (file->packed)
        ws_packed_dwarf_prefetch(file->packed);
}

bool ws_libdw_check(struct ws_image *image, bool inflated)
{
    struct ws_libdw_file *file = image->libdw_file;
    if (inflated || file->is_damaged)
        return inflated;
    file->is_damaged = true;
    ws_symbols_note(file->symbols,
                    "the compressed debug information in %s is damaged%s, so source lines or "
                    "callers are missing; rebuild or reinstall that file",
                    image->path ? image->path : "the vdso",
                    file->packed ? "" : " or in a format that this libdw cannot read");
    return false;
}

static void end_dwarf(void *handle)
{
    ws_libdw.dwarf_end(*(Dwarf **)handle);
}

Dwarf *ws_libdw_begin(struct ws_symbols *symbols, struct ws_image *image)
{
    struct ws_libdw_file *file = image ? file_of(symbols, image) : NULL;
    if (file && !file->prepared)
        prepare(symbols, image, file);
    if (!file || file->lacks_shared)
        return NULL;
    Dwarf *shared = ws_libdw_begin(symbols, file->shared);
    Dwarf **handle = shared || !file->shared
                         ? ws_arena_alloc_object(&symbols->arena, sizeof(Dwarf *), end_dwarf)
                         : NULL;
    if (!handle)
        return NULL;
    *handle = ws_libdw.dwarf_begin_elf(
        file->packed ? ws_packed_dwarf_elf(file->packed) : image->elf, DWARF_C_READ, NULL);
    ws_libdw_check(image, file->packed || !ws_has_compressed_dwarf(image));
    if (*handle && shared)
        ws_libdw.dwarf_setalt(*handle, shared);
    return *handle;
}

bool ws_libdw_fill(struct ws_image *image, enum ws_dwarf_part part)
{
    const struct ws_libdw_file *file = image->libdw_file;
    /* Any unit may refer to any of the shared entries. */
    if (file->shared && part == WS_DWARF_TABLES && !ws_libdw_fill(file->shared, WS_DWARF_ENTRIES))
        return false;
    return (!file->shared || ws_libdw_fill(file->shared, part)) &&
           ws_libdw_check(image, ws_packed_dwarf_fill(file->packed, part));
}

struct ws_packed_dwarf *ws_libdw_packed(const struct ws_image *image)
{
    return image->libdw_file->packed;
}

Dwarf_CFI *ws_libdw_debug_frame(struct ws_symbols *symbols, struct ws_image *image)
{
    Dwarf *dwarf = ws_libdw_begin(symbols, image);
    return dwarf && ws_libdw_fill(image, WS_DWARF_FRAMES) ? ws_libdw.dwarf_getcfi(dwarf) : NULL;
}

Dwarf_CFI *ws_libdw_eh_frame(struct ws_symbols *symbols, struct ws_image *image)
{
    struct ws_libdw_file *file = file_of(symbols, image);
    if (file && !file->eh_frame)
        file->eh_frame = ws_libdw.dwarf_getcfi_elf(image->elf);
    return file ? file->eh_frame : NULL;
}
#else
void ws_libdw_prefetch(struct ws_symbols *symbols, struct ws_image *image)
{
    (void)symbols, (void)image;
}
#endif

bool ws_libdw_load(struct ws_symbols *symbols)
{
    if (symbols->libdw_tried)
        return symbols->has_libdw;
#ifdef WS_HAVE_LIBDW
    struct ws_error *error = load_ws_libdw(&ws_libdw);
#else
    struct ws_error *error = ws_error_input("rebuild whystall with libdw-dev installed");
#endif
    symbols->libdw_tried = true;
    symbols->has_libdw = !error;
    if (error)
        ws_symbols_note(symbols, "source lines and DWARF call stacks need libdw: %s",
                        error->message);
    ws_error_destroy(error);
    return symbols->has_libdw;
}
