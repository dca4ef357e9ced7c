#include "source/perfdata/mapped_file.h"

#include <stddef.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum {
    /* By default, the kernel maps this much at each fault. */
    FAULT_SIZE = 64 << 10,
    RELEASE_STEP = 4 << 20,
};

struct ws_mapped_file ws_map_file(int file)
{
    struct stat status;
    void *bytes = fstat(file, &status) == 0
                      ? mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, file, 0)
                      : MAP_FAILED;
    return bytes == MAP_FAILED
               ? (struct ws_mapped_file){0}
               : (struct ws_mapped_file){.bytes = bytes, .size = (uint64_t)status.st_size};
}

void ws_unmap_file(struct ws_mapped_file *mapped)
{
    if (mapped->bytes)
        munmap(mapped->bytes, mapped->size);
}

void ws_mapped_file_advance(struct ws_mapped_file *mapped, uint64_t offset, uint64_t size)
{
    for (uint64_t at = offset; at < offset + size; at += FAULT_SIZE)
        (void)*(volatile uint8_t *)(mapped->bytes + at);
    const uint64_t end =
        offset > WS_RESIDENT_BYTES ? (offset - WS_RESIDENT_BYTES) / RELEASE_STEP * RELEASE_STEP : 0;
    if (end <= mapped->released)
        return;
    madvise(mapped->bytes + mapped->released, end - mapped->released, MADV_DONTNEED);
    mapped->released = end;
}
