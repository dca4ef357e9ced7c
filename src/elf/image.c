#include "elf/image.h"

#include "base/input.h"
#include "elf/build_id.h"

#include <errno.h>
#include <string.h>

static bool read_sections(struct ws_arena *arena, struct ws_image *image)
{
    size_t names = 0;
    if (ws_libelf.elf_getshdrstrndx(image->elf, &names) != 0)
        return false;
    Elf_Scn *handle = NULL;
    while ((handle = ws_libelf.elf_getscn(image->elf, image->sections.count))) {
        GElf_Shdr header;
        if (!ws_libelf.gelf_getshdr(handle, &header))
            return false;
        const char *name = ws_libelf.elf_strptr(image->elf, names, header.sh_name);
        const Elf_Data *data =
            header.sh_type == SHT_NULL ? NULL : ws_libelf.elf_rawdata(handle, NULL);
        const struct ws_section section = {
            .handle = handle,
            .name = name ? name : "",
            .type = header.sh_type,
            .link = header.sh_link,
            .flags = header.sh_flags,
            .address = header.sh_addr,
            .offset = header.sh_offset,
            .size = header.sh_size,
            .bytes = data && data->d_size ? data->d_buf : NULL,
        };
        if (!WS_APPEND(arena, image->sections, section))
            return false;
    }
    return true;
}

static bool read_segments(struct ws_arena *arena, struct ws_image *image)
{
    size_t count = 0;
    if (ws_libelf.elf_getphdrnum(image->elf, &count) != 0)
        return false;
    for (size_t i = 0; i < count; i++) {
        GElf_Phdr header;
        if (!ws_libelf.gelf_getphdr(image->elf, (int)i, &header))
            return false;
        if (header.p_type == PT_LOAD)
            WS_PUSH(arena, image->segments, header);
    }
    return true;
}

/* The files that `perf inject --jit` writes may have no segments. */
static void segments_from_sections(struct ws_arena *arena, struct ws_image *image)
{
    WS_EACH (section, image->sections) {
        if (section->bytes && section->flags & SHF_EXECINSTR)
            WS_PUSH(arena, image->segments,
                    (GElf_Phdr){.p_vaddr = section->address,
                                .p_offset = section->offset,
                                .p_filesz = section->size,
                                .p_memsz = section->size,
                                .p_flags = PF_X});
    }
}

static bool read_headers(struct ws_arena *arena, struct ws_image *image)
{
    GElf_Ehdr header;
    if (!ws_libelf.gelf_getehdr(image->elf, &header) || !read_sections(arena, image) ||
        !read_segments(arena, image))
        return false;
    image->swapped =
        (header.e_ident[EI_DATA] == ELFDATA2MSB) != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
    image->type = header.e_type;
    image->machine = header.e_machine;
    if (!image->segments.count && image->type != ET_REL)
        segments_from_sections(arena, image);
    image->build_id = ws_build_id_of_elf(image->elf);
    /* libelf takes a truncated file for one without sections. */
    return !header.e_shoff || image->sections.count;
}

static struct ws_image *adopt(struct ws_arena *arena, Elf *elf, struct ws_mapping_guard *guard)
{
    struct ws_image *image =
        elf ? ws_arena_alloc_object(arena, sizeof(*image), ws_image_close) : NULL;
    if (!image) {
        ws_mapping_guard_release(guard);
        ws_elf_close(elf);
        return NULL;
    }
    image->elf = elf;
    image->guard = guard;
    if (read_headers(arena, image))
        return image;
    ws_image_close(image);
    return NULL;
}

struct ws_image *ws_image_adopt(struct ws_arena *arena, Elf *elf)
{
    return adopt(arena, elf, NULL);
}

int ws_image_open(struct ws_arena *arena, const char *path, struct ws_image **image)
{
    struct stat status;
    Elf *elf = NULL;
    struct ws_mapping_guard *guard = NULL;
    const int problem = ws_elf_open(path, &status, &elf, &guard);
    *image = adopt(arena, elf, guard);
    if (!*image)
        return problem ? problem : ENOEXEC;
    (*image)->path = path;
    (*image)->status = status;
    return 0;
}

void ws_image_close(void *object)
{
    struct ws_image *image = object;
    ws_mapping_guard_release(image->guard);
    ws_elf_close(image->elf);
    image->guard = NULL;
    image->elf = NULL;
}

bool ws_image_has_changed(const struct ws_image *image)
{
    struct stat now;
    return ws_mapping_has_faulted(image->guard) ||
           (image->elf && stat(image->path, &now) == 0 && now.st_dev == image->status.st_dev &&
            now.st_ino == image->status.st_ino && !ws_is_unchanged(&image->status, &now));
}

enum ws_architecture ws_image_architecture(const struct ws_image *image)
{
    switch (image->machine) {
    case EM_X86_64:
        return WS_ARCH_X86_64;
    case EM_386:
        return WS_ARCH_X86;
    case EM_AARCH64:
        return WS_ARCH_ARM64;
    case EM_ARM:
        return WS_ARCH_ARM;
    default:
        return WS_ARCH_OTHER;
    }
}

const struct ws_section *ws_image_section(const struct ws_image *image, const char *name)
{
    for (size_t i = 0; image && i < image->sections.count; i++) {
        const struct ws_section *section = &image->sections.at[i];
        if (section->bytes && strcmp(section->name, name) == 0)
            return section;
    }
    return NULL;
}

const struct ws_section *ws_image_section_of_type(const struct ws_image *image, uint32_t type)
{
    for (size_t i = 0; image && i < image->sections.count; i++) {
        const struct ws_section *section = &image->sections.at[i];
        if (section->bytes && section->type == type)
            return section;
    }
    return NULL;
}

bool ws_image_lacks_code(const struct ws_image *image)
{
    WS_EACH (section, image->sections) {
        if (section->flags & SHF_EXECINSTR && section->size)
            return section->type == SHT_NOBITS;
    }
    return false;
}

/* An offset past a segment's end, in its padding or .bss, is still mapped by that segment. */
uint64_t ws_image_address(const struct ws_image *image, uint64_t offset)
{
    const GElf_Phdr *nearest = NULL;
    WS_EACH (segment, image->segments) {
        if (segment->p_filesz && segment->p_offset <= offset &&
            (!nearest || segment->p_offset > nearest->p_offset))
            nearest = segment;
    }
    return nearest ? offset - nearest->p_offset + nearest->p_vaddr : offset;
}

const GElf_Phdr *ws_image_segment(const struct ws_image *image, uint64_t address)
{
    WS_EACH (segment, image->segments) {
        if (address - segment->p_vaddr < segment->p_memsz)
            return segment;
    }
    return NULL;
}

const uint8_t *ws_image_code(const struct ws_image *image, uint64_t address, size_t *size)
{
    const GElf_Phdr *segment = ws_image_segment(image, address);
    if (!segment || !(segment->p_flags & PF_X) || ws_image_lacks_code(image))
        return NULL;
    size_t file_size = 0;
    const uint8_t *file = (const uint8_t *)ws_libelf.elf_rawfile(image->elf, &file_size);
    uint64_t skipped = address - segment->p_vaddr;
    if (segment->p_offset > file_size || segment->p_filesz > file_size - segment->p_offset ||
        skipped >= segment->p_filesz)
        return NULL;
    *size = segment->p_filesz - skipped;
    return file + segment->p_offset + skipped;
}
