/* Merges a job's ranks into one sum for each kind of machine; see docs/run.md. */
#pragma once

#include "catalog/catalog.h"
#include "model/measurement.h"

/* The ranks that have been checked, by number. It starts zeroed. */
struct ws_seen_rank {
    uint64_t key;
    const struct ws_rank *rank;
};
typedef WS_TABLE(struct ws_seen_rank) ws_seen_ranks;

/*
 * Checks the ranks that were added since the last call. It refuses ranks of different jobs, since
 * nothing in their sum would reveal the mistake.
 */
struct ws_error *ws_check_job(struct ws_arena *arena, const ws_measurements *ranks,
                              ws_seen_ranks *seen);

/*
 * Each measurement must have one time slice, and have passed ws_check_job(). `unreadable` has the
 * error message for each file that could not be read.
 */
struct ws_error *ws_merge_ranks(struct ws_arena *arena, struct ws_catalog *catalog,
                                const ws_measurements *ranks, const ws_strings *unreadable,
                                ws_measurements *sums);
