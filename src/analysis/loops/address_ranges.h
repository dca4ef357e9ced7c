/* The extent of a set of addresses, less the wide gaps between the heap, mappings and stacks. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    WS_MAX_ADDRESS_RANGES = 4
};

struct ws_address_range {
    uint64_t start;
    uint64_t end;
};

/* They are in order and apart. Start with it zeroed. */
struct ws_address_ranges {
    /* The last is room for a new range, before the nearest two are joined. */
    struct ws_address_range at[WS_MAX_ADDRESS_RANGES + 1];
    uint32_t count;
};

void ws_ranges_add(struct ws_address_ranges *ranges, uint64_t start, uint64_t end);
/* Adds each range of `more`, made longer by `extra` bytes. */
void ws_ranges_add_all(struct ws_address_ranges *ranges, const struct ws_address_ranges *more,
                       uint64_t extra);
double ws_ranges_bytes(const struct ws_address_ranges *ranges);
bool ws_ranges_overlap(const struct ws_address_ranges *ranges,
                       const struct ws_address_ranges *others);
