#include "elf/packed_dwarf.h"

#include "base/input.h"
#include "base/parallel.h"
#include "base/text.h"
#include "elf/zlib_reader.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    /* Deflate cannot compress by more than this. */
    MAX_RATIO = 1032,
    ALIGNMENT = 64,
    MAX_PREFETCHED_SIZE = 8 << 20,
};

/* The sections that libdw reads for us. */
static const struct {
    char name[20];
    enum ws_dwarf_part part;
} KINDS[] = {
    {".debug_info", WS_DWARF_ENTRIES},       {".debug_abbrev", WS_DWARF_TABLES},
    {".debug_str", WS_DWARF_TABLES},         {".debug_line_str", WS_DWARF_TABLES},
    {".debug_str_offsets", WS_DWARF_TABLES}, {".debug_addr", WS_DWARF_TABLES},
    {".debug_ranges", WS_DWARF_TABLES},      {".debug_rnglists", WS_DWARF_TABLES},
    {".debug_types", WS_DWARF_TABLES},       {".debug_line", WS_DWARF_LINES},
    {".debug_loc", WS_DWARF_LOCATIONS},      {".debug_loclists", WS_DWARF_LOCATIONS},
    {".debug_frame", WS_DWARF_FRAMES},       {".debug_aranges", WS_DWARF_TABLES},
};
enum {
    ENTRIES = 0,
    KIND_COUNT = WS_LENGTH(KINDS),
    ARANGES = KIND_COUNT - 1
};

/* The start of the file in memory. Its sections are the null one, the names, and one of each kind.
 */
struct file_head {
    Elf64_Ehdr header;
    Elf64_Shdr sections[2 + KIND_COUNT];
    char names[1 + KIND_COUNT][sizeof(KINDS->name)];
};

struct packed_section {
    /* Where its data is in the real file, behind any compression header. */
    uint64_t stored_at;
    uint64_t stored_size;
    bool compressed;
    /* Where it is in the file in memory. */
    uint64_t at;
    uint64_t size;
    bool full;
    bool damaged;
};

struct mapped_range {
    uint8_t *bytes;
    size_t size;
    struct ws_mapping_guard *guard;
};

struct ws_packed_dwarf {
    struct mapped_range real;
    struct mapped_range unpacked;
    Elf *elf;
    struct packed_section sections[KIND_COUNT];
    struct ws_job prefetcher;
    /* The pass over .debug_info. */
    struct ws_zlib_reader *reader;
    uint64_t position;
    bool has_gaps;
    /* How much has been inflated since, to fill gaps. */
    uint64_t restoring_cost;
};

static void packed_dwarf_deinit(void *object)
{
    struct ws_packed_dwarf *packed = object;
    ws_job_wait(&packed->prefetcher);
    ws_zlib_reader_destroy(packed->reader);
    ws_elf_close(packed->elf);
    ws_mapping_guard_release(packed->real.guard);
    if (packed->real.bytes)
        munmap(packed->real.bytes, packed->real.size);
    if (packed->unpacked.bytes)
        munmap(packed->unpacked.bytes, packed->unpacked.size);
}

static bool map(struct mapped_range *mapping, size_t size, int protection, int flags, int file)
{
    void *bytes = mmap(NULL, size, protection, MAP_PRIVATE | flags, file, 0);
    if (bytes != MAP_FAILED)
        *mapping = (struct mapped_range){.bytes = bytes, .size = size};
    return bytes != MAP_FAILED;
}

/* libelf may hold a copy rather than a mapping, and a copy's pages cannot be released. */
static bool map_again(const struct ws_image *image, struct mapped_range *mapping)
{
    const int file = open(image->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (file < 0)
        return false;
    struct stat status;
    const bool mapped = fstat(file, &status) == 0 && ws_is_unchanged(&image->status, &status) &&
                        map(mapping, (size_t)status.st_size, PROT_READ, 0, file);
    close(file);
    if (mapped)
        mapping->guard = ws_guard_mapping(mapping->bytes, mapping->size);
    return mapped;
}

static bool describe_section(const struct ws_section *stored, struct packed_section *section)
{
    *section = (struct packed_section){
        .stored_at = stored->offset, .stored_size = stored->size, .size = stored->size};
    if (!(stored->flags & SHF_COMPRESSED))
        return true;
    Elf64_Chdr header;
    if (stored->size < sizeof(header))
        return false;
    memcpy(&header, stored->bytes, sizeof(header));
    section->compressed = true;
    section->stored_at += sizeof(header);
    section->stored_size -= sizeof(header);
    section->size = header.ch_size;
    return header.ch_type == ELFCOMPRESS_ZLIB && section->size / MAX_RATIO <= section->stored_size;
}

/* Returns the size of the file in memory, or 0 if libdw must read the real one. */
static size_t place_sections(const struct ws_image *image, struct packed_section *sections)
{
    size_t size = sizeof(struct file_head);
    for (size_t i = 0; i < KIND_COUNT; i++) {
        const struct ws_section *stored = ws_image_section(image, KINDS[i].name);
        if (stored && !describe_section(stored, &sections[i]))
            return 0;
        sections[i].at = (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
        /* A zero follows each, since libdw looks for the end of its strings before they are there.
         */
        size = sections[i].at + sections[i].size + 1;
    }
    WS_EACH (stored, image->sections) {
        if (ws_skip_prefix(stored->name, ".zdebug_"))
            return 0;
    }
    return sections[ENTRIES].compressed ? size : 0;
}

static void write_head(struct ws_packed_dwarf *packed, const GElf_Ehdr *real)
{
    struct file_head *head = (struct file_head *)packed->unpacked.bytes;
    head->header = (Elf64_Ehdr){.e_type = real->e_type,
                                .e_machine = real->e_machine,
                                .e_version = EV_CURRENT,
                                .e_shoff = offsetof(struct file_head, sections),
                                .e_flags = real->e_flags,
                                .e_ehsize = sizeof(Elf64_Ehdr),
                                .e_shentsize = sizeof(Elf64_Shdr),
                                .e_shnum = WS_LENGTH(head->sections),
                                .e_shstrndx = 1};
    memcpy(head->header.e_ident, real->e_ident, EI_NIDENT);
    head->sections[1] = (Elf64_Shdr){.sh_type = SHT_STRTAB,
                                     .sh_offset = offsetof(struct file_head, names),
                                     .sh_size = sizeof(head->names)};
    for (size_t i = 0; i < KIND_COUNT; i++) {
        memcpy(head->names[1 + i], KINDS[i].name, sizeof(KINDS->name));
        head->sections[2 + i] =
            (Elf64_Shdr){.sh_name = (uint32_t)((1 + i) * sizeof(KINDS->name)),
                         .sh_type = packed->sections[i].size ? SHT_PROGBITS : SHT_NOBITS,
                         .sh_offset = packed->sections[i].at,
                         .sh_size = packed->sections[i].size};
    }
}

struct ws_packed_dwarf *ws_packed_dwarf_open(struct ws_arena *arena, const struct ws_image *image)
{
    GElf_Ehdr header;
    if (!image->path || image->swapped || !ws_libelf.gelf_getehdr(image->elf, &header) ||
        header.e_ident[EI_CLASS] != ELFCLASS64)
        return NULL;
    struct ws_packed_dwarf *packed =
        ws_arena_alloc_object(arena, sizeof(*packed), packed_dwarf_deinit);
    const size_t size = packed ? place_sections(image, packed->sections) : 0;
    if (!size || !ws_can_read_zlib() || !map_again(image, &packed->real) ||
        !map(&packed->unpacked, size, PROT_READ | PROT_WRITE, MAP_ANONYMOUS | MAP_NORESERVE, -1))
        return NULL;
    /* A huge page would take memory for the units that are left out. */
    madvise(packed->unpacked.bytes, size, MADV_NOHUGEPAGE);
    write_head(packed, &header);
    packed->elf = ws_elf_open_memory(packed->unpacked.bytes, size);
    return packed->elf ? packed : NULL;
}

bool ws_has_compressed_dwarf(const struct ws_image *image)
{
    for (size_t i = 0; i < KIND_COUNT; i++) {
        const struct ws_section *section = ws_image_section(image, KINDS[i].name);
        GElf_Shdr header;
        if (section && ws_libelf.gelf_getshdr(section->handle, &header) &&
            header.sh_flags & SHF_COMPRESSED)
            return true;
    }
    return false;
}

static void prefetch(void *packed)
{
    if (ws_packed_dwarf_fill(packed, WS_DWARF_TABLES))
        ws_packed_dwarf_fill(packed, WS_DWARF_ENTRIES);
}

void ws_packed_dwarf_prefetch(struct ws_packed_dwarf *packed)
{
    if (packed->sections[ENTRIES].size <= MAX_PREFETCHED_SIZE && ws_thread_count() > 1)
        ws_job_start(&packed->prefetcher, prefetch, packed);
}

Elf *ws_packed_dwarf_elf(struct ws_packed_dwarf *packed)
{
    ws_job_wait(&packed->prefetcher);
    return packed->elf;
}

static struct ws_zlib_reader *reader_of(const struct ws_packed_dwarf *packed,
                                        const struct packed_section *section)
{
    return ws_zlib_reader_create(packed->real.bytes + section->stored_at, section->stored_size);
}

static void fill_section(struct ws_packed_dwarf *packed, struct packed_section *section)
{
    uint8_t *to = packed->unpacked.bytes + section->at;
    section->full = true;
    if (!section->compressed) {
        memcpy(to, packed->real.bytes + section->stored_at, section->size);
        return;
    }
    ws_prefer_huge_pages(to, section->size);
    struct ws_zlib_reader *reader = reader_of(packed, section);
    section->damaged = !ws_zlib_read(reader, to, section->size) || !ws_zlib_ends(reader);
    ws_zlib_reader_destroy(reader);
}

bool ws_packed_dwarf_fill(struct ws_packed_dwarf *packed, enum ws_dwarf_part part)
{
    for (size_t i = 0; packed && i < KIND_COUNT; i++) {
        struct packed_section *section = &packed->sections[i];
        if (KINDS[i].part != part)
            continue;
        if (!section->full && !section->damaged)
            fill_section(packed, section);
        if (section->damaged)
            return false;
    }
    return true;
}

struct ws_cursor ws_packed_aranges(const struct ws_packed_dwarf *packed)
{
    if (!packed)
        return (struct ws_cursor){0};
    const struct packed_section *section = &packed->sections[ARANGES];
    return (struct ws_cursor){.at = packed->unpacked.bytes + section->at, .left = section->size};
}

static bool advance(struct ws_packed_dwarf *packed, uint64_t end, bool keep)
{
    struct packed_section *section = packed ? &packed->sections[ENTRIES] : NULL;
    if (section && end > section->size)
        end = section->size;
    if (!section || section->full || section->damaged || end <= packed->position)
        return false;
    if (!packed->reader)
        packed->reader = reader_of(packed, section);
    uint8_t *to = packed->unpacked.bytes + section->at + packed->position;
    section->damaged = !ws_zlib_read(packed->reader, keep ? to : NULL, end - packed->position);
    packed->position = end;
    packed->has_gaps |= !keep;
    return true;
}

void ws_packed_entries_keep(struct ws_packed_dwarf *packed, uint64_t end)
{
    advance(packed, end, true);
}

bool ws_packed_entries_skip(struct ws_packed_dwarf *packed, uint64_t end)
{
    return advance(packed, end, false);
}

bool ws_packed_entries_finish(struct ws_packed_dwarf *packed)
{
    if (!packed)
        return true;
    struct packed_section *section = &packed->sections[ENTRIES];
    advance(packed, section->size, false);
    if (packed->reader) {
        section->damaged |= !ws_zlib_ends(packed->reader);
        section->full = !packed->has_gaps;
    }
    return !section->damaged;
}

bool ws_packed_entries_restore(struct ws_packed_dwarf *packed, uint64_t start, uint64_t end)
{
    const struct packed_section *section = &packed->sections[ENTRIES];
    packed->restoring_cost += WS_CHECKPOINT_DISTANCE / 2 + end - start;
    /* Filling all of it then costs no more than the gaps have so far. */
    if (section->full || end > section->size || packed->restoring_cost > section->size)
        return ws_packed_dwarf_fill(packed, WS_DWARF_ENTRIES);
    return ws_zlib_seek(packed->reader, start) &&
           ws_zlib_read(packed->reader, packed->unpacked.bytes + section->at + start, end - start);
}
