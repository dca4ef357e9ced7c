/* Puts an input in the place of what a command or the fake kernel would have written. */
#include "base/clock.h"
#include "base/text.h"
#include "fuzz/fuzz.h"
#include "source/regions/region_read.h"

#include <string.h>

enum {
    /* The input has this many bytes for the header, and then for each entry. */
    REGION_CHUNK = 512
};

static struct fuzz_input regions;
static char proc_path[32];
static struct fuzz_input proc_text;

void fuzz_set_regions(struct fuzz_input input)
{
    regions = input;
}

struct fuzz_input fuzz_set_proc_file(struct fuzz_input input)
{
    const char *end = memchr(input.data, '\n', input.size);
    const size_t skipped = end ? (size_t)(end - input.data) + 1 : 0;
    snprintf(proc_path, sizeof(proc_path), "/%.*s", end ? (int)skipped - 1 : 0, input.data);
    proc_text = (struct fuzz_input){.data = input.data + skipped, .size = input.size - skipped};
    return proc_text;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
void __real_ws_region_shm_read(struct ws_region_reader *reader);
ssize_t __real_fake_read_file(struct ws_kernel *kernel, const char *path, char *buffer,
                              size_t size);

void __wrap_ws_region_shm_read(struct ws_region_reader *reader)
{
    const struct ws_region_shm *shm = reader->shm;
    for (size_t at = 0; at < regions.size; at += REGION_CHUNK) {
        void *to =
            at ? (void *)ws_region_shm_entry(shm, (uint32_t)(at / REGION_CHUNK)) : shm->header;
        memcpy(to, regions.data + at, ws_sooner(regions.size - at, REGION_CHUNK));
    }
    __real_ws_region_shm_read(reader);
}

ssize_t __wrap_fake_read_file(struct ws_kernel *kernel, const char *path, char *buffer, size_t size)
{
    if (!proc_text.data || !ws_skip_prefix(path, "/proc/") || !ws_ends_with(path, proc_path))
        return __real_fake_read_file(kernel, path, buffer, size);
    size = ws_sooner(size, proc_text.size);
    memcpy(buffer, proc_text.data, size);
    return (ssize_t)size;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
