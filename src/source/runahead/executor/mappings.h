/* A process's mappings, and which of them the copy may be given. */
#pragma once

#include "base/vec.h"

#include <stdint.h>

enum ws_right {
    WS_MAY_READ = 1,
    WS_MAY_WRITE = 2,
    WS_MAY_EXECUTE = 4
};

enum ws_mapping_kind {
    /* Private and anonymous, so that a page that was never touched holds zeros. */
    WS_MAPPING_ANONYMOUS,
    /* Only its pages that are present can be read without an effect. */
    WS_MAPPING_BACKED,
    /* The vDSO's data, which cannot be read from outside but is the same in every process. */
    WS_MAPPING_CLOCK,
    WS_MAPPING_DEVICE
};

struct ws_program_mapping {
    uint64_t start;
    uint64_t end;
    /* Into the file; `start` where there is none. */
    uint64_t offset;
    const char *path;
    /* Of enum ws_right. */
    unsigned rights;
    bool is_private;
    enum ws_mapping_kind kind;
};

typedef WS_VEC(struct ws_program_mapping) ws_program_mappings;

/*
 * There are none if the task has gone. Only `with_flags` finds userfaultfd ranges, but it makes the
 * kernel walk all of the process's page tables.
 */
ws_program_mappings ws_read_program_mappings(struct ws_arena *arena, int task, bool with_flags);
/* NULL if there is none. */
const struct ws_program_mapping *ws_find_program_mapping(const ws_program_mappings *mappings,
                                                         uint64_t address);
bool ws_holds_userfaultfd(int task);
