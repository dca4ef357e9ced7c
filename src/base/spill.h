/*
 * Keeps long read-only arrays in temporary files, so that they need not fit in memory. They are
 * mapped, and are read as any other array. The budgets are those of the whole process.
 */
#pragma once

#include "base/arena.h"

/*
 * A copy that lasts as long as the arena, and must not be written to; NULL when memory is out. It
 * is in memory if it is short, if little has been copied so far, or if no file can be written.
 */
void *ws_spill(struct ws_arena *arena, const void *bytes, size_t size);
/* Call this after reading an array that may be spilled, so that its pages are dropped in time. */
void ws_note_spill_read(size_t size);
