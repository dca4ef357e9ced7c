#include "base/spill.h"

#include "base/input.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    MIN_SPILLED_SIZE = 32 << 10,
    /* This much is kept in memory before anything is spilled, and read before pages are dropped. */
    BUDGET = 16 << 20,
    /* The kernel allows a process 65,530 mappings by default. */
    MAX_MAPPINGS = 40000,
};

struct mapping {
    void *start;
    size_t size;
    struct mapping *next;
    struct mapping **link;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct mapping *mappings;
static atomic_size_t mapping_count;
static atomic_size_t bytes_copied;
static atomic_size_t bytes_read;

static void unmap(void *object)
{
    struct mapping *mapping = object;
    pthread_mutex_lock(&lock);
    *mapping->link = mapping->next;
    if (mapping->next)
        mapping->next->link = mapping->link;
    mapping_count--;
    pthread_mutex_unlock(&lock);
    munmap(mapping->start, mapping->size);
}

/* Writing past the limit on a file's size would raise a signal. */
static void *map_copy(const void *bytes, size_t size)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || size > limit.rlim_cur)
        return MAP_FAILED;
    int file = -1;
    ws_error_destroy(ws_temporary_file(&file));
    if (file < 0)
        return MAP_FAILED;
    void *start = write(file, bytes, size) == (ssize_t)size
                      ? mmap(NULL, size, PROT_READ, MAP_SHARED, file, 0)
                      : MAP_FAILED;
    close(file);
    return start;
}

void *ws_spill(struct ws_arena *arena, const void *bytes, size_t size)
{
    const bool spills = size >= MIN_SPILLED_SIZE &&
                        atomic_fetch_add(&bytes_copied, size) + size > BUDGET &&
                        mapping_count < MAX_MAPPINGS;
    void *start = spills ? map_copy(bytes, size) : MAP_FAILED;
    if (start == MAP_FAILED)
        return ws_arena_clone(arena, bytes, size);
    struct mapping *mapping = ws_arena_alloc_object(arena, sizeof(*mapping), unmap);
    if (!mapping) {
        munmap(start, size);
        return NULL;
    }
    pthread_mutex_lock(&lock);
    *mapping = (struct mapping){.start = start, .size = size, .next = mappings, .link = &mappings};
    if (mappings)
        mappings->link = &mapping->next;
    mappings = mapping;
    mapping_count++;
    pthread_mutex_unlock(&lock);
    return start;
}

void ws_note_spill_read(size_t size)
{
    if (!mapping_count || atomic_fetch_add(&bytes_read, size) + size < BUDGET)
        return;
    bytes_read = 0;
    pthread_mutex_lock(&lock);
    for (const struct mapping *mapping = mappings; mapping; mapping = mapping->next)
        madvise(mapping->start, mapping->size, MADV_DONTNEED);
    pthread_mutex_unlock(&lock);
}
