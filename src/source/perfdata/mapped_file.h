/*
 * A recording that is read in place. Most of a stack copy is never looked at, so mapping such a
 * file costs far less than copying it.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    /* Pages stay resident for this far behind the reader. Any others are still readable. */
    WS_RESIDENT_BYTES = 16 << 20
};

struct ws_mapped_file {
    /* Read-only. NULL if the file could not be mapped. */
    uint8_t *bytes;
    uint64_t size;
    uint64_t released;
    int file;
    struct ws_mapping_guard *guard;
};

/* If the file is truncated meanwhile, what was lost reads as zeros and raises no SIGBUS. */
struct ws_mapped_file ws_map_file(int file);
/* Whether that has happened, or a page could not be read. */
bool ws_mapped_file_is_cut(const struct ws_mapped_file *mapped);
void ws_unmap_file(struct ws_mapped_file *mapped);
/*
 * Faults in the next bytes, since the CPU cannot prefetch from a page that is not mapped. Releases
 * the pages that lie far enough behind them, so that memory stays bounded.
 */
void ws_mapped_file_advance(struct ws_mapped_file *mapped, uint64_t offset, uint64_t size);
