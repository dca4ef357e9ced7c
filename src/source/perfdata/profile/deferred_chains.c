/*
 * Call chains of `perf record --call-graph fp,defer`. A sample's chain ends in a marker and a
 * cookie, and a later record, perhaps from another CPU, has the user's part for that cookie.
 */
#include "source/perfdata/profile/callchain.h"

/* PERF_CONTEXT_USER_DEFERRED, which older headers lack. */
#define CONTEXT_USER_DEFERRED ((uint64_t)-640)

void ws_keep_deferred_chain(struct ws_aggregator *aggregator, const struct ws_sideband *sideband)
{
    struct ws_arena *arena = &aggregator->arena;
    __typeof__(aggregator->deferred) *deferred = &aggregator->deferred;
    deferred->cookies.table.arena = deferred->chains.table.arena = arena;
    deferred->words.count = 0;
    WS_PUSH(arena, deferred->words, (uint64_t)PERF_CONTEXT_USER);
    for (struct ws_cursor cursor = sideband->chain; cursor.left;)
        WS_PUSH(arena, deferred->words, ws_take64(&cursor));
    struct ws_deferred_chain *row = WS_ROW(arena, deferred->cookies, .cookie = sideband->cookie);
    if (row && !arena->failed)
        row->chain = ws_intern(arena, &deferred->chains, deferred->words.at,
                               deferred->words.count * sizeof(uint64_t));
}

bool ws_join_deferred_chain(struct ws_stack_reader *reader, struct ws_words *chain)
{
    if (chain->count < 2 || ws_word(*chain, chain->count - 2) != CONTEXT_USER_DEFERRED)
        return true;
    const struct ws_aggregator *aggregator = reader->resolver->aggregator;
    const __typeof__(aggregator->deferred) *deferred = &aggregator->deferred;
    const struct ws_deferred_chain *row =
        WS_FIND_ROW(deferred->cookies, .cookie = ws_word(*chain, chain->count - 1));
    chain->count -= 2;
    if (!row) {
        reader->counts.lack_deferred_part++;
        return false;
    }
    const struct ws_interned *user = &deferred->chains.at[row->chain];
    const size_t count = chain->count + user->key.size / sizeof(uint64_t);
    if (!WS_RESERVE(reader->arena, reader->joined, count))
        return false;
    memcpy(mempcpy(reader->joined.at, chain->bytes, chain->count * sizeof(uint64_t)), user->bytes,
           user->key.size);
    *chain = (struct ws_words){.bytes = (const uint8_t *)reader->joined.at, .count = count};
    return true;
}
