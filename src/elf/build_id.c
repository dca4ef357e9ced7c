#include "elf/build_id.h"

#include "base/cursor.h"
#include "elf/libelf.h"

#include <link.h>
#include <sys/auxv.h>

static struct ws_build_id id_of_note(const GElf_Nhdr *note, const void *name, const void *value)
{
    struct ws_build_id id = {0};
    if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == sizeof(ELF_NOTE_GNU) &&
        memcmp(name, ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU)) == 0) {
        id.size = (uint8_t)(note->n_descsz < sizeof(id.bytes) ? note->n_descsz : sizeof(id.bytes));
        memcpy(id.bytes, value, id.size);
    }
    return id;
}

static struct ws_build_id id_of_data(Elf_Data *data)
{
    struct ws_build_id id = {0};
    GElf_Nhdr note;
    size_t name = 0;
    size_t value = 0;
    for (size_t at = 0; !id.size && (at = ws_libelf.gelf_getnote(data, at, &note, &name, &value));)
        id = id_of_note(&note, (char *)data->d_buf + name, (char *)data->d_buf + value);
    return id;
}

/* Kernel modules and debug files have notes only in sections; some programs only in segments. */
struct ws_build_id ws_build_id_of_elf(Elf *elf)
{
    struct ws_build_id id = {0};
    GElf_Shdr section;
    for (Elf_Scn *at = NULL; elf && !id.size && (at = ws_libelf.elf_nextscn(elf, at));) {
        if (ws_libelf.gelf_getshdr(at, &section) && section.sh_type == SHT_NOTE)
            id = id_of_data(ws_libelf.elf_getdata(at, NULL));
    }
    GElf_Phdr segment;
    for (int i = 0; elf && !id.size && ws_libelf.gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type == PT_NOTE)
            id = id_of_data(ws_libelf.elf_getdata_rawchunk(elf, (int64_t)segment.p_offset,
                                                           segment.p_filesz, ELF_T_NHDR));
    }
    return id;
}

struct ws_build_id ws_build_id_of_file(const char *path)
{
    struct stat status;
    Elf *elf = NULL;
    struct ws_mapping_guard *guard = NULL;
    ws_elf_open(path, &status, &elf, &guard);
    const struct ws_build_id id = ws_build_id_of_elf(elf);
    ws_mapping_guard_release(guard);
    ws_elf_close(elf);
    return id;
}

static int visit_loaded_object(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    struct ws_build_id *id = context;
    if (!object->dlpi_addr || object->dlpi_addr != getauxval(AT_SYSINFO_EHDR))
        return 0;
    for (size_t i = 0; i < object->dlpi_phnum && !id->size; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        /* NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives the address as a number */
        const void *notes = (const void *)(object->dlpi_addr + segment->p_vaddr);
        if (segment->p_type == PT_NOTE)
            *id = ws_build_id_of_notes(notes, segment->p_memsz);
    }
    return 1;
}

/* Every recording needs this, so it asks the C library and does not load libelf. */
struct ws_build_id ws_build_id_of_vdso(void)
{
    struct ws_build_id id = {0};
    dl_iterate_phdr(visit_loaded_object, &id);
    return id;
}

struct ws_build_id ws_build_id_of_notes(const void *notes, size_t size)
{
    struct ws_build_id id = {0};
    for (struct ws_cursor cursor = {.at = notes, .left = size}; cursor.left && !id.size;) {
        GElf_Nhdr note = {.n_namesz = ws_take32(&cursor)};
        note.n_descsz = ws_take32(&cursor);
        note.n_type = ws_take32(&cursor);
        const uint8_t *name = ws_take(&cursor, (note.n_namesz + UINT64_C(3)) / 4, 4);
        const uint8_t *value = ws_take(&cursor, (note.n_descsz + UINT64_C(3)) / 4, 4);
        if (!cursor.failed)
            id = id_of_note(&note, name, value);
    }
    return id;
}

bool ws_has_build_id(const struct ws_build_id *id)
{
    for (size_t i = 0; i < id->size && i < WS_MAX_BUILD_ID_SIZE; i++) {
        if (id->bytes[i])
            return true;
    }
    return false;
}

bool ws_build_ids_match(const struct ws_build_id *recorded, const struct ws_build_id *actual)
{
    if (!actual->size || (actual->size != recorded->size && recorded->size != WS_MAX_BUILD_ID_SIZE))
        return false;
    for (size_t i = 0; i < recorded->size; i++) {
        if (recorded->bytes[i] != (i < actual->size ? actual->bytes[i] : 0))
            return false;
    }
    return true;
}
