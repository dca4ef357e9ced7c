#include "source/perfdata/mapped_file.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    /* By default, the kernel maps this much at each fault. */
    FAULT_SIZE = 64 << 10,
    RELEASE_STEP = 4 << 20,
    /* Further files are copied instead. */
    MAX_MAPPINGS = 256,
};

/* What the signal handler knows of a mapping. */
struct ws_mapping_guard {
    atomic_bool taken;
    _Atomic(uint8_t *) bytes;
    _Atomic(size_t) size;
    atomic_bool cut;
};

static struct ws_mapping_guard guards[MAX_MAPPINGS];
static struct sigaction earlier_action;
static size_t page_size;

static void on_bus_error(int signal, siginfo_t *info, void *context)
{
    (void)context;
    for (size_t i = 0; info->si_code == BUS_ADRERR && i < MAX_MAPPINGS; i++) {
        uint8_t *bytes = guards[i].bytes;
        const size_t size = guards[i].size;
        const size_t offset = ((uintptr_t)info->si_addr - (uintptr_t)bytes) / page_size * page_size;
        if (!bytes || offset >= size)
            continue;
        guards[i].cut = true;
        if (mmap(bytes + offset, size - offset, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED,
                 -1, 0) != MAP_FAILED)
            return;
    }
    sigaction(signal, &earlier_action, NULL);
    raise(signal);
}

static void install_handler(void)
{
    page_size = (size_t)sysconf(_SC_PAGESIZE);
    sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO},
              &earlier_action);
}

static struct ws_mapping_guard *take_guard(void)
{
    static pthread_once_t installed = PTHREAD_ONCE_INIT;
    pthread_once(&installed, install_handler);
    for (size_t i = 0; i < MAX_MAPPINGS; i++) {
        if (!atomic_exchange(&guards[i].taken, true))
            return &guards[i];
    }
    return NULL;
}

/* Under `ulimit -v`, a mapping could take the addresses that the rest of the work needs. */
static bool has_unlimited_addresses(void)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur == RLIM_INFINITY;
}

struct ws_mapped_file ws_map_file(int file)
{
    struct stat status;
    struct ws_mapping_guard *guard =
        has_unlimited_addresses() && fstat(file, &status) == 0 ? take_guard() : NULL;
    if (!guard)
        return (struct ws_mapped_file){0};
    const size_t size = (size_t)status.st_size;
    uint8_t *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0);
    if (bytes == MAP_FAILED) {
        guard->taken = false;
        return (struct ws_mapped_file){0};
    }
    guard->cut = false;
    guard->size = size;
    guard->bytes = bytes;
    return (struct ws_mapped_file){.bytes = bytes, .size = size, .file = file, .guard = guard};
}

/* The rest of a file's last page reads as zeros without a signal. */
bool ws_mapped_file_is_cut(const struct ws_mapped_file *mapped)
{
    struct stat status;
    return mapped->bytes && (mapped->guard->cut || fstat(mapped->file, &status) != 0 ||
                             (uint64_t)status.st_size < mapped->size);
}

void ws_unmap_file(struct ws_mapped_file *mapped)
{
    if (!mapped->bytes)
        return;
    mapped->guard->bytes = NULL;
    mapped->guard->taken = false;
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
