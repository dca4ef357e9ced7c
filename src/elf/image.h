/* An open ELF file: its libelf handle, and a summary of its sections and segments. */
#pragma once

#include "elf/libelf.h"
#include "model/module.h"

struct ws_section {
    Elf_Scn *handle;
    const char *name;
    uint32_t type;
    uint32_t link;
    uint64_t flags;
    uint64_t address;
    uint64_t offset;
    uint64_t size;
    /* The raw contents, or NULL if they are not all in the file. */
    const uint8_t *bytes;
};

struct ws_image {
    Elf *elf;
    /* NULL for an image that came from memory. */
    const char *path;
    struct stat status;
    struct ws_mapping_guard *guard;

    /* Its byte order is not this machine's. */
    bool swapped;
    unsigned type;
    unsigned machine;
    struct ws_build_id build_id;
    WS_VEC(struct ws_section) sections;
    /* Only those of type PT_LOAD. */
    WS_VEC(GElf_Phdr) segments;

    struct ws_libdw_file *libdw_file;
};

/* Returns 0, or an errno for ws_regular_file_problem(). */
int ws_image_open(struct ws_arena *arena, const char *path, struct ws_image **image);
/* Takes over the handle, which may be NULL. Returns NULL, and closes it, if it is not sound ELF. */
struct ws_image *ws_image_adopt(struct ws_arena *arena, Elf *elf);
/* The arena closes its images; this closes one early. */
void ws_image_close(void *object);
/* Whether its file was written to while it was open. One that another replaced stays readable. */
bool ws_image_has_changed(const struct ws_image *image);

enum ws_architecture ws_image_architecture(const struct ws_image *image);
/* These find only sections that have bytes, and accept a null image. */
const struct ws_section *ws_image_section(const struct ws_image *image, const char *name);
const struct ws_section *ws_image_section_of_type(const struct ws_image *image, uint32_t type);

/* True of a separate debug file, whose code was left out, and its file offsets mean nothing. */
bool ws_image_lacks_code(const struct ws_image *image);
/* The virtual address at which a file offset is loaded. */
uint64_t ws_image_address(const struct ws_image *image, uint64_t offset);
/* The segment that is loaded at the address, or NULL. */
const GElf_Phdr *ws_image_segment(const struct ws_image *image, uint64_t address);
const uint8_t *ws_image_code(const struct ws_image *image, uint64_t address, size_t *size);
