#include "analysis/loops/address_ranges.h"

#include "base/clock.h"

#include <string.h>

/* A narrower gap may be a part of one array that no window happened to touch. */
#define MIN_GAP (UINT64_C(1) << 30)

static uint64_t gap_before(const struct ws_address_range *range)
{
    return range->start - ws_sooner(range[-1].end, range->start);
}

static bool join_nearest(struct ws_address_ranges *ranges)
{
    const struct ws_address_range *end = ranges->at + ranges->count;
    struct ws_address_range *nearest = NULL;
    for (struct ws_address_range *range = ranges->at + 1; range < end; range++)
        nearest = !nearest || gap_before(range) < gap_before(nearest) ? range : nearest;
    if (!nearest || (gap_before(nearest) >= MIN_GAP && ranges->count <= WS_MAX_ADDRESS_RANGES))
        return false;
    nearest[-1].end = ws_later(nearest[-1].end, nearest->end);
    memmove(nearest, nearest + 1, (size_t)(end - nearest - 1) * sizeof(*nearest));
    ranges->count--;
    return true;
}

void ws_ranges_add(struct ws_address_ranges *ranges, uint64_t start, uint64_t end)
{
    uint32_t place = ranges->count;
    while (place && ranges->at[place - 1].start > start)
        place--;
    if (place && ranges->at[place - 1].end >= end)
        return;
    for (uint32_t i = ranges->count++; i > place; i--)
        ranges->at[i] = ranges->at[i - 1];
    ranges->at[place] = (struct ws_address_range){start, end};
    while (join_nearest(ranges))
        continue;
}

void ws_ranges_add_all(struct ws_address_ranges *ranges, const struct ws_address_ranges *more,
                       uint64_t extra)
{
    for (uint32_t i = 0; i < more->count; i++)
        ws_ranges_add(ranges, more->at[i].start, more->at[i].end + extra);
}

double ws_ranges_bytes(const struct ws_address_ranges *ranges)
{
    double bytes = 0;
    for (uint32_t i = 0; i < ranges->count; i++)
        bytes += (double)(ranges->at[i].end - ranges->at[i].start);
    return bytes;
}

bool ws_ranges_overlap(const struct ws_address_ranges *ranges,
                       const struct ws_address_ranges *others)
{
    for (uint32_t i = 0; i < ranges->count; i++) {
        for (uint32_t j = 0; j < others->count; j++) {
            if (ranges->at[i].start < others->at[j].end && others->at[j].start < ranges->at[i].end)
                return true;
        }
    }
    return false;
}
