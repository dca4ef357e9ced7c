#include "source/perfdata/mapped_file.h"

#include "base/mapping_guard.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

enum {
    /* By default, the kernel maps this much at each fault. */
    FAULT_SIZE = 64 << 10,
    RELEASE_STEP = 4 << 20,
};

/* Under `ulimit -v`, a mapping could take the addresses that the rest of the work needs. */
static bool has_unlimited_addresses(void)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur == RLIM_INFINITY;
}

struct ws_mapped_file ws_map_file(int file)
{
    struct stat status;
    if (!has_unlimited_addresses() || fstat(file, &status) != 0)
        return (struct ws_mapped_file){0};
    const size_t size = (size_t)status.st_size;
    uint8_t *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0);
    if (bytes == MAP_FAILED)
        return (struct ws_mapped_file){0};
    struct ws_mapping_guard *guard = ws_guard_mapping(bytes, size);
    if (!guard) {
        munmap(bytes, size);
        return (struct ws_mapped_file){0};
    }
    return (struct ws_mapped_file){.bytes = bytes, .size = size, .file = file, .guard = guard};
}

/* The rest of a file's last page reads as zeros without a signal. */
bool ws_mapped_file_is_cut(const struct ws_mapped_file *mapped)
{
    struct stat status;
    return mapped->bytes &&
           (ws_mapping_has_faulted(mapped->guard) || fstat(mapped->file, &status) != 0 ||
            (uint64_t)status.st_size < mapped->size);
}

void ws_unmap_file(struct ws_mapped_file *mapped)
{
    if (!mapped->bytes)
        return;
    ws_mapping_guard_release(mapped->guard);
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
