/*
 * The intervals and scopes of a saved result, as its file has them. They are most of a large file,
 * and are needed only if the counts cannot give them again, so they are read on request.
 */
#pragma once

#include "base/arena.h"

enum ws_part_kind {
    WS_SAVED_INTERVALS,
    WS_SAVED_SCOPES,
    WS_PART_KINDS
};

struct ws_saved_parts {
    size_t counts[WS_PART_KINDS];
    /* Call this before `read`. It fails if a part is damaged, or the file has changed. */
    struct ws_error *(*open)(struct ws_saved_parts *parts);
    /* The result lives in the arena, which fails if it cannot be read. */
    struct ws_topdown (*read)(struct ws_saved_parts *parts, struct ws_arena *arena,
                              enum ws_part_kind kind, size_t index);
};
