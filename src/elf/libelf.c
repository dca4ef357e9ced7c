#include "elf/libelf.h"

#include "elf/regular_file.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/auxv.h>
#include <unistd.h>

struct ws_libelf ws_libelf;
static bool loaded;

static void load_once(void)
{
    struct ws_error *error = load_ws_libelf(&ws_libelf);
    loaded = !error && ws_libelf.elf_version(EV_CURRENT) != EV_NONE;
    ws_error_destroy(error);
}

static bool load(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_once);
    return loaded;
}

int ws_elf_open(const char *path, struct stat *status, Elf **elf, struct ws_mapping_guard **guard)
{
    *elf = NULL;
    *guard = NULL;
    const int problem = ws_regular_file_status(path, status);
    if (problem)
        return problem;
    if (!load())
        return ELIBACC;
    /* The path may have become a FIFO since it was checked. */
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (file < 0)
        return errno;
    if (fstat(file, status) == 0)
        *elf = ws_libelf.elf_begin(file, ELF_C_READ_MMAP, NULL);
    if (*elf && ws_libelf.elf_cntl(*elf, ELF_C_FDREAD) != 0) {
        ws_elf_close(*elf);
        *elf = NULL;
    }
    close(file);
    size_t size = 0;
    char *bytes = *elf ? ws_libelf.elf_rawfile(*elf, &size) : NULL;
    if (bytes)
        *guard = ws_guard_mapping(bytes, size);
    return *elf ? 0 : ENOEXEC;
}

Elf *ws_elf_open_memory(uint8_t *bytes, size_t size)
{
    return load() ? ws_libelf.elf_memory((char *)bytes, size) : NULL;
}

Elf *ws_elf_open_vdso(void)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel passes the address as a number */
    Elf64_Ehdr *header = (Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    if (!header)
        return NULL;
    /* The kernel does not give the size, but the section headers come last. */
    return ws_elf_open_memory((uint8_t *)header,
                              header->e_shoff + (size_t)header->e_shnum * header->e_shentsize);
}

void ws_elf_close(Elf *elf)
{
    if (elf)
        ws_libelf.elf_end(elf);
}
