/* Reads the callers of a profile's entries, which lie all over a large profile's memory. */
#pragma once

#include "base/table_prefetch.h"
#include "model/profile.h"

static inline void ws_prefetch_callers(const struct ws_interned *list)
{
    __builtin_prefetch(list->bytes);
    __builtin_prefetch((const char *)list->bytes + list->key.size);
}

/* These two are for a loop over the entries in their order. */
static inline void ws_prefetch_later_callers(const struct ws_profile *profile,
                                             const struct ws_hist_entry *entry)
{
    const size_t step = WS_PREFETCH_STEP;
    if ((size_t)(entry - profile->entries.at) + 2 * step < profile->entries.count) {
        __builtin_prefetch(&profile->callers.at[entry[2 * step].key.callers]);
        ws_prefetch_callers(&profile->callers.at[entry[step].key.callers]);
    }
}

static inline struct ws_numbers ws_walk_callers(const struct ws_profile *profile,
                                                const struct ws_hist_entry *entry)
{
    ws_prefetch_later_callers(profile, entry);
    return ws_interned_numbers(&profile->callers, entry->key.callers);
}
