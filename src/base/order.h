/* Sorting and searching. */
#pragma once

#include <stdint.h>
#include <stdlib.h>

/* -1, 0 or 1, as qsort() wants it. */
#define WS_COMPARE(left, right) (((left) > (right)) - ((left) < (right)))

static inline int ws_compare_u64(const void *left, const void *right)
{
    return WS_COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

#define WS_SORT(vec, comparison)                                                           \
    ((vec).count ? qsort((vec).at, (vec).count, sizeof(__typeof__(*(vec).at)), comparison) \
                 : (void)0)

/* Binary search: sets `position` to the first in [first, end) where `is_before` is false. */
#define WS_PARTITION(position, first, end, is_before)                          \
    do {                                                                       \
        size_t partition_low = (first);                                        \
        for (size_t partition_high = (end); partition_low < partition_high;) { \
            (position) = partition_low + (partition_high - partition_low) / 2; \
            if (is_before)                                                     \
                partition_low = (position) + 1;                                \
            else                                                               \
                partition_high = (position);                                   \
        }                                                                      \
        (position) = partition_low;                                            \
    } while (0)
