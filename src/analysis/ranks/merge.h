/* Merges a job's ranks into one sum for each kind of machine; see docs/run.md. */
#pragma once

#include "catalog/catalog.h"
#include "model/measurement.h"

/*
 * Each measurement must have a rank and one time slice. `unreadable` has the error message for each
 * file that could not be read.
 */
struct ws_error *ws_merge_ranks(struct ws_arena *arena, struct ws_catalog *catalog,
                                const ws_measurements *ranks, const ws_strings *unreadable,
                                ws_measurements *sums);
