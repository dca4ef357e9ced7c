#include "model/address_space.h"

#include "base/order.h"

/* A lookup falls back on the spaces that a process was forked from. This bounds its cost. */
enum {
    MAX_ANCESTORS = 1000
};

static int by_address(const void *left, const void *right)
{
    const struct ws_mapping *one = left;
    const struct ws_mapping *other = right;
    if (one->start != other->start)
        return WS_COMPARE(one->start, other->start);
    return one->end != other->end ? WS_COMPARE(one->end, other->end)
                                  : WS_COMPARE(one->order, other->order);
}

static void find_bounds(struct ws_arena *arena, struct ws_address_space *space)
{
    if (!WS_RESERVE(arena, space->bounds, 2 * space->mappings.count))
        return;
    WS_EACH (mapping, space->mappings) {
        WS_PUSH(arena, space->bounds, mapping->start);
        WS_PUSH(arena, space->bounds, mapping->end);
    }
    WS_SORT(space->bounds, ws_compare_u64);
    size_t kept = 0;
    WS_EACH (bound, space->bounds) {
        if (!kept || space->bounds.at[kept - 1] != *bound)
            space->bounds.at[kept++] = *bound;
    }
    space->bounds.count = kept;
}

/* The leaf whose range holds the address; 0 if the address is below all ranges. */
static size_t leaf_of(const struct ws_address_space *space, uint64_t address)
{
    size_t next = 0;
    WS_PARTITION(next, 0, space->bounds.count, space->bounds.at[next] <= address);
    return next ? space->bounds.count + next - 1 : 0;
}

/* Before `entries` exists this only counts; afterwards it fills each node's list from the end. */
static void insert_at_node(struct ws_address_space *space, size_t node, uint32_t position)
{
    if (space->entries)
        space->entries[--space->first_entry[node]] = position;
    else
        space->first_entry[node]++;
}

static void insert(struct ws_address_space *space, uint32_t position)
{
    size_t low = leaf_of(space, space->mappings.at[position].start);
    size_t high = leaf_of(space, space->mappings.at[position].end);
    for (; low < high; low /= 2, high /= 2) {
        if (low % 2)
            insert_at_node(space, low++, position);
        if (high % 2)
            insert_at_node(space, --high, position);
    }
}

void ws_address_space_finish(struct ws_arena *arena, struct ws_address_space *space)
{
    const size_t count = space->mappings.count;
    if (!count)
        return;
    WS_SORT(space->mappings, by_address);
    find_bounds(arena, space);
    const size_t nodes = 2 * space->bounds.count;
    uint32_t *by_order = WS_NEW(arena, uint32_t, count);
    space->first_entry = WS_NEW(arena, size_t, nodes + 1);
    if (!by_order || !space->first_entry)
        return;
    for (uint32_t i = 0; i < count; i++) {
        by_order[space->mappings.at[i].order] = i;
        insert(space, i);
    }
    for (size_t node = 1; node <= nodes; node++)
        space->first_entry[node] += space->first_entry[node - 1];
    space->entries = WS_NEW(arena, uint32_t, space->first_entry[nodes]);
    for (size_t i = count; space->entries && i-- > 0;)
        insert(space, by_order[i]);
}

static const struct ws_mapping *find_own(const struct ws_address_space *space, uint64_t address,
                                         uint64_t time, struct ws_validity *validity)
{
    const struct ws_mapping *all = space->mappings.at;
    const uint32_t *entries = space->entries;
    const struct ws_mapping *best = NULL;
    for (size_t node = entries ? leaf_of(space, address) : 0; node; node /= 2) {
        const size_t first = space->first_entry[node];
        const size_t end = space->first_entry[node + 1];
        size_t later = 0;
        WS_PARTITION(later, first, end, all[entries[later]].time <= time);
        if (later < end)
            ws_validity_narrow(validity, 0, all[entries[later]].time);
        if (later > first && (!best || all[entries[later - 1]].order > best->order))
            best = &all[entries[later - 1]];
    }
    if (best)
        ws_validity_narrow(validity, best->time, UINT64_MAX);
    return best;
}

const struct ws_mapping *ws_address_space_find(const struct ws_address_space *space,
                                               uint64_t address, uint64_t time,
                                               struct ws_validity *validity)
{
    const struct ws_mapping *found = space ? find_own(space, address, time, validity) : NULL;
    for (int up = 0; !found && space && space->parent && up < MAX_ANCESTORS;
         up++, space = space->parent)
        found = find_own(space->parent, address, space->forked, &WS_ALWAYS);
    return found;
}
