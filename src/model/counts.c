#include "model/counts.h"

#include "base/order.h"
#include "base/spill.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* A sum of fewer readings is not worth remembering. */
    MIN_READINGS_KEPT = 6,
    MIN_LONG_SERIES = 2048,
};

const char *const ws_slicing_names[] = {"internal", "intervals", "runs"};

struct ws_window ws_counts_whole(const struct ws_counts *counts)
{
    return (struct ws_window){.scope = WS_ALL_SCOPES, .first = 0, .end = counts->slice_ends.count};
}

double ws_counts_slice_start(const struct ws_counts *counts, size_t slice)
{
    return slice ? counts->slice_ends.at[slice - 1] : counts->start;
}

static size_t reading_size(const struct ws_group *group)
{
    return WS_FIRST_COUNT + group->counters.count;
}

static void coarsen_series(ws_doubles *series, size_t size)
{
    size_t slices = series->count / size;
    for (size_t slice = 1; slice < slices; slice++) {
        double *from = series->at + slice * size;
        double *to = series->at + slice / 2 * size;
        for (size_t i = 0; i < size; i++) {
            to[i] += from[i];
            from[i] = 0;
        }
    }
    series->count = (slices + 1) / 2 * size;
}

void ws_counts_coarsen(struct ws_counts *counts)
{
    WS_EACH (group, counts->groups) {
        WS_EACH (series, group->series)
            coarsen_series(series, reading_size(group));
    }
    for (size_t slice = 0; slice < counts->slice_ends.count; slice++)
        counts->slice_ends.at[slice / 2] = counts->slice_ends.at[slice];
    counts->slice_ends.count = (counts->slice_ends.count + 1) / 2;
}

static void free_block(void *owner)
{
    free(*(void **)owner);
}

/* An arena would keep each earlier copy of a series that grows for days, so this reallocates. */
static bool grow_series(struct ws_arena *arena, struct ws_group *group, size_t scope, size_t count)
{
    ws_doubles *series = &group->series.at[scope];
    if (count <= series->capacity || count < MIN_LONG_SERIES)
        return WS_RESERVE(arena, *series, count);
    while (group->blocks.count <= scope) {
        if (!WS_APPEND(arena, group->blocks, NULL))
            return false;
    }
    void **block = group->blocks.at[scope];
    if (!block || *block != series->at)
        block = group->blocks.at[scope] = ws_arena_alloc_object(arena, sizeof(*block), free_block);
    const size_t capacity = count + count / 2;
    double *grown = block ? reallocarray(*block, capacity, sizeof(*grown)) : NULL;
    if (!grown) {
        ws_arena_fail(arena);
        return false;
    }
    if (!*block && series->count)
        memcpy(grown, series->at, series->count * sizeof(*grown));
    *block = series->at = grown;
    series->capacity = capacity;
    return true;
}

double *ws_group_edit(struct ws_arena *arena, struct ws_group *group, size_t scope, size_t slice)
{
    while (group->series.count <= scope) {
        if (!WS_APPEND(arena, group->series, (ws_doubles){0}))
            return NULL;
    }
    ws_doubles *series = &group->series.at[scope];
    size_t end = (slice + 1) * reading_size(group);
    if (series->count < end) {
        if (!grow_series(arena, group, scope, end))
            return NULL;
        memset(series->at + series->count, 0, (end - series->count) * sizeof(double));
        series->count = end;
    }
    return series->at + end - reading_size(group);
}

/* A sum while it is added up, with the enabled time that its readings cover. */
struct partial_sum {
    struct ws_sum sum;
    double covered;
};

static inline void add_reading(struct partial_sum *partial, const double *reading, size_t counter,
                               bool prescaled)
{
    struct ws_sum *sum = &partial->sum;
    sum->enabled += reading[WS_ENABLED];
    if (reading[WS_RUNNING] <= 0)
        return;
    double count = reading[WS_FIRST_COUNT + counter];
    bool undo_scaling = prescaled && reading[WS_RUNNING] < reading[WS_ENABLED];
    sum->running += reading[WS_RUNNING];
    sum->raw += undo_scaling ? count * reading[WS_RUNNING] / reading[WS_ENABLED] : count;
    sum->scaled += count;
    partial->covered += reading[prescaled ? WS_ENABLED : WS_RUNNING];
}

static inline struct ws_sum finish(struct partial_sum partial)
{
    if (partial.covered > 0 && partial.covered < partial.sum.enabled)
        partial.sum.scaled *= partial.sum.enabled / partial.covered;
    return partial.sum;
}

/* The position of a scope's first reading that is of this slice or a later one. */
static inline size_t position_from(const struct ws_group *group, size_t scope, size_t slice)
{
    size_t position = slice;
    if (group->slices)
        WS_PARTITION(position, 0, group->slices[scope].count,
                     (size_t)group->slices[scope].at[position] < slice);
    return position;
}

/* The slice of a scope's reading; SIZE_MAX behind the last. */
static inline size_t slice_at(const struct ws_group *group, size_t scope, size_t position)
{
    if (position * reading_size(group) >= group->series.at[scope].count)
        return SIZE_MAX;
    return group->slices ? (size_t)group->slices[scope].at[position] : position;
}

static void note_read(const struct ws_group *group, size_t scope, size_t slices)
{
    const size_t all = group->series.at[scope].count;
    const size_t wanted = slices * reading_size(group);
    ws_note_spill_read((wanted < all ? wanted : all) * sizeof(double));
}

/* One counter's sums. Either array may be NULL. */
struct ws_group_sums {
    size_t slices;
    struct ws_sum whole;
    struct ws_sum *by_scope;
    struct ws_sum *by_slice;
};

static const struct ws_sum *kept_sum(const struct ws_group_sums *sums, struct ws_window window)
{
    const bool all_scopes = window.scope == WS_ALL_SCOPES;
    if (window.first == 0 && window.end == sums->slices)
        return all_scopes ? &sums->whole : sums->by_scope ? &sums->by_scope[window.scope] : NULL;
    return all_scopes && window.end == window.first + 1 && sums->by_slice
               ? &sums->by_slice[window.first]
               : NULL;
}

struct ws_sum ws_group_sum(const struct ws_group *group, size_t counter, struct ws_window window)
{
    size_t scope = window.scope == WS_ALL_SCOPES ? 0 : (size_t)window.scope;
    if (scope >= group->series.count)
        return (struct ws_sum){0};
    const struct ws_sum *kept = group->sums ? kept_sum(&group->sums[counter], window) : NULL;
    if (kept)
        return *kept;
    struct partial_sum partial = {0};
    const size_t end = window.scope == WS_ALL_SCOPES ? group->series.count : scope + 1;
    for (; scope < end; scope++) {
        for (size_t at = position_from(group, scope, window.first);
             slice_at(group, scope, at) < window.end; at++)
            add_reading(&partial, group->series.at[scope].at + at * reading_size(group), counter,
                        group->prescaled);
        note_read(group, scope, window.end - window.first);
    }
    return finish(partial);
}

/* Adds one scope's readings to the sums of the window's slices. */
static inline void add_slices(const struct ws_group *group, size_t counter, size_t scope,
                              struct ws_window window, struct partial_sum *partials)
{
    const size_t size = reading_size(group);
    const size_t stored = group->series.at[scope].count / size;
    const size_t end = position_from(group, scope, window.end);
    const int *slices = group->slices ? group->slices[scope].at : NULL;
    const double *readings = group->series.at[scope].at;
    const bool prescaled = group->prescaled;
    for (size_t at = position_from(group, scope, window.first); at < end && at < stored; at++)
        add_reading(&partials[(slices ? (size_t)slices[at] : at) - window.first],
                    readings + at * size, counter, prescaled);
}

void ws_group_sum_slices(const struct ws_group *group, size_t counter, struct ws_window window,
                         struct ws_sum *sums)
{
    const size_t count = window.end - window.first;
    const bool all_scopes = window.scope == WS_ALL_SCOPES;
    if (all_scopes && group->sums && group->sums[counter].by_slice) {
        memcpy(sums, group->sums[counter].by_slice + window.first, count * sizeof(*sums));
        return;
    }
    struct partial_sum partials[WS_SLICES_AT_ONCE];
    memset(partials, 0, count * sizeof(*partials));
    const size_t end = all_scopes ? SIZE_MAX : (size_t)window.scope + 1;
    for (size_t scope = all_scopes ? 0 : end - 1; scope < end && scope < group->series.count;
         scope++) {
        add_slices(group, counter, scope, window, partials);
        note_read(group, scope, count);
    }
    for (size_t i = 0; i < count; i++)
        sums[i] = finish(partials[i]);
}

ws_doubles ws_group_series(struct ws_arena *arena, const struct ws_group *group, size_t scope)
{
    const ws_doubles *series = &group->series.at[scope];
    if (!group->slices || !series->count)
        return *series;
    const ws_ints *slices = &group->slices[scope];
    const size_t size = reading_size(group);
    const size_t count = ((size_t)slices->at[slices->count - 1] + 1) * size;
    double *all = WS_NEW(arena, double, count);
    for (size_t i = 0; all && i < slices->count; i++)
        memcpy(all + (size_t)slices->at[i] * size, series->at + i * size, size * sizeof(*all));
    return (ws_doubles){.at = all, .count = all ? count : 0};
}

static struct ws_group_sums sums_of(struct ws_arena *arena, const struct ws_group *group,
                                    size_t counter, size_t slices)
{
    WS_SCRATCH_ARENA(scratch, arena);
    const size_t scopes = group->series.count;
    struct ws_group_sums sums = {
        .slices = slices,
        .by_scope = slices < MIN_READINGS_KEPT ? NULL : WS_NEW(arena, struct ws_sum, scopes),
        .by_slice = scopes < MIN_READINGS_KEPT ? NULL : WS_NEW(arena, struct ws_sum, slices)};
    struct partial_sum *by_slice =
        sums.by_slice ? WS_NEW(&scratch, struct partial_sum, slices) : NULL;
    struct partial_sum whole = {0};
    for (size_t scope = 0; scope < scopes; scope++) {
        struct partial_sum own = {0};
        for (size_t at = 0, slice = 0; (slice = slice_at(group, scope, at)) < slices; at++) {
            const double *reading = group->series.at[scope].at + at * reading_size(group);
            add_reading(&whole, reading, counter, group->prescaled);
            add_reading(&own, reading, counter, group->prescaled);
            if (by_slice)
                add_reading(&by_slice[slice], reading, counter, group->prescaled);
        }
        note_read(group, scope, slices);
        if (sums.by_scope)
            sums.by_scope[scope] = finish(own);
    }
    for (size_t slice = 0; by_slice && slice < slices; slice++)
        sums.by_slice[slice] = finish(by_slice[slice]);
    sums.whole = finish(whole);
    return sums;
}

void ws_counts_keep_sums(struct ws_arena *arena, struct ws_counts *counts)
{
    const struct ws_counts plain = *counts;
    memset(&counts->groups, 0, sizeof(counts->groups));
    WS_EACH (group, plain.groups) {
        struct ws_group_sums *sums = WS_NEW(arena, struct ws_group_sums, group->counters.count);
        for (size_t i = 0; sums && i < group->counters.count; i++)
            sums[i] = sums_of(arena, group, i, counts->slice_ends.count);
        struct ws_group *copy = WS_APPEND(arena, counts->groups, *group);
        if (copy)
            copy->sums = group->counters.count ? sums : NULL;
    }
}

static uint64_t place_of(const struct ws_reported_percentage *reported)
{
    return (uint64_t)reported->slice << 32 | reported->scope;
}

/* A merge sort, which is quick here: perf prints a few sorted runs for each slice. */
static void sort_reported(struct ws_reported_percentage *all, size_t count,
                          struct ws_reported_percentage *spare)
{
    if (count < 2)
        return;
    const size_t half = count / 2;
    sort_reported(all, half, spare);
    sort_reported(all + half, count - half, spare);
    if (place_of(&all[half - 1]) <= place_of(&all[half]))
        return;
    memcpy(spare, all, half * sizeof(*all));
    for (size_t left = 0, right = half, next = 0; left < half; next++) {
        const bool from_right = right < count && place_of(&all[right]) < place_of(&spare[left]);
        all[next] = from_right ? all[right++] : spare[left++];
    }
}

void ws_sort_reported(struct ws_arena *scratch, struct ws_counts *counts)
{
    struct ws_reported_percentage *all = counts->reported.at;
    const size_t count = counts->reported.count;
    bool by_slice = true;
    bool sorted = true;
    for (size_t i = 1; i < count; i++) {
        by_slice &= all[i - 1].slice <= all[i].slice;
        sorted &= place_of(&all[i - 1]) <= place_of(&all[i]);
    }
    WS_VEC(struct ws_reported_percentage) spare = {0};
    for (size_t start = 0, end = 0; !sorted && start < count; start = end) {
        while (end < count && (!by_slice || all[end].slice == all[start].slice))
            end++;
        if (WS_RESERVE(scratch, spare, (end - start) / 2))
            sort_reported(all + start, end - start, spare.at);
    }
}

bool ws_have_same_groups(const struct ws_counts *sum, const struct ws_counts *run)
{
    bool same = sum->groups.count == run->groups.count;
    for (size_t i = 0; same && i < sum->groups.count; i++) {
        const struct ws_group *one = &sum->groups.at[i];
        const struct ws_group *other = &run->groups.at[i];
        same = one->type == other->type && one->counters.count == other->counters.count;
        for (size_t n = 0; same && n < one->counters.count; n++)
            same = ws_strcaseeq(one->counters.at[n].name, other->counters.at[n].name);
    }
    return same;
}
