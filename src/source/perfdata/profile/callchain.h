/* Finds samples' callers. Several threads do so at once, each with a reader of its own. */
#pragma once

#include "elf/unwind.h"
#include "source/perfdata/profile/resolver.h"

enum {
    /* A record's size limits a call chain to this many entries. */
    WS_MAX_STACK_DEPTH = 8192
};

/* One thread uses it at a time. It may read the aggregator, and changes nothing there. */
struct ws_stack_reader {
    struct ws_arena *arena;
    /* Its profile is the reader's own, so its locations are not the aggregator's. */
    struct ws_resolver *resolver;
    /* A chain with its deferred part. */
    ws_chain_words joined;
    /* By the resolver's locations. */
    WS_VEC(struct ws_unwind_site) sites;
    struct ws_stack_counts counts;
    /* The last sample's callers, from the innermost outwards. */
    uint32_t callers[WS_MAX_STACK_DEPTH];
};

/* Fills the reader's `callers`, and returns their number. */
size_t ws_read_callers(struct ws_stack_reader *reader, const struct ws_task_sample *current);

/* A joined chain is valid until the next call. False if the chain lacks its deferred part. */
bool ws_join_deferred_chain(struct ws_stack_reader *reader, struct ws_words *chain);
