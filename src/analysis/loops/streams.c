/* Merges the accesses of a scope that walk one array: unrolled copies, and a record's fields. */
#include "analysis/loops/hot_scope.h"
#include "base/order.h"

#include <math.h>

enum {
    /* Accesses that are further apart than this many strides are taken to be of two arrays. */
    MAX_STRIDES_APART = 8,
    MAX_MEMBERS = 256,
    MAX_USES_OF_LINE = 32,
};

struct member {
    uint32_t position;
    /* Among all members, in the order of their first execution. */
    size_t order;
    uint32_t scope;
    bool is_regular;
    /* It is a further element of a gather. */
    bool is_extra;
    int64_t stride;
    /* Within one iteration; and then from the stream's lowest, modulo the stride. */
    uint64_t address;
    uint64_t offset;
    unsigned width;
};
typedef WS_VEC(struct member) members;

static int by_stream(const void *left, const void *right)
{
    const struct member *one = left;
    const struct member *other = right;
    if (one->scope != other->scope)
        return WS_COMPARE(one->scope, other->scope);
    if (one->is_regular != other->is_regular)
        return WS_COMPARE(one->is_regular, other->is_regular);
    return one->stride != other->stride ? WS_COMPARE(one->stride, other->stride)
                                        : WS_COMPARE(one->address, other->address);
}

static int by_offset(const void *left, const void *right)
{
    return WS_COMPARE(((const struct member *)left)->offset,
                      ((const struct member *)right)->offset);
}

static void add_access(const struct ws_hot_scope *hot, struct ws_arena *scratch,
                       const struct ws_trace_step *step, members *all)
{
    const struct ws_traced_instruction *traced = hot->instructions.at[step->instruction].traced;
    const bool is_regular = traced->walk && ws_walk_is_regular(traced->walk);
    if (traced->walk && (step->load || step->store) && (is_regular || !step->is_extra))
        WS_PUSH(scratch, *all,
                (struct member){.position = step->instruction,
                                .order = all->count,
                                .scope = traced->scope,
                                .is_regular = is_regular,
                                .is_extra = step->is_extra,
                                .stride = is_regular ? traced->walk->stride.value : 0,
                                .address = step->load ? step->load : step->store,
                                .width = step->op->width});
}

/* Takes each access's first address after its loop's header, so that all are of one iteration. */
static members list_members(struct ws_hot_scope *hot, struct ws_arena *scratch)
{
    const struct ws_traces *traces = hot->traces;
    members all = {0};
    bool *listed = WS_NEW(scratch, bool, hot->instructions.count);
    bool *has_begun = WS_NEW(scratch, bool, traces->scopes.count);
    for (size_t i = 0; listed && has_begun && i < hot->segments.count; i++) {
        const ws_steps *steps = &hot->segments.at[i].steps;
        WS_EACH (step, *steps) {
            if (step->part != WS_STEP_TIMED || listed[step->instruction])
                continue;
            const struct ws_traced_instruction *traced =
                hot->instructions.at[step->instruction].traced;
            const struct ws_scope *scope = &traces->scopes.at[traced->scope];
            has_begun[traced->scope] |=
                !scope->is_loop || &traces->instructions.at[scope->header] == traced;
            if (!has_begun[traced->scope])
                continue;
            listed[step->instruction] = step->op->work != WS_WORK_GATHER ||
                                        step + 1 == steps->at + steps->count || !step[1].is_extra;
            add_access(hot, scratch, step, &all);
        }
    }
    WS_SORT(all, by_stream);
    return all;
}

static bool continues_stream(const struct member *member)
{
    const struct member *last = member - 1;
    const uint64_t reach = MAX_STRIDES_APART * (uint64_t)llabs(member->stride);
    return last->scope == member->scope && last->is_regular == member->is_regular &&
           last->stride == member->stride && member->address - last->address <= reach;
}

/* The largest number of equal parts into which the offsets divide the stride. */
static unsigned count_copies(const struct member *sorted, size_t count, uint64_t stride)
{
    uint64_t offsets[MAX_MEMBERS];
    size_t distinct = 0;
    for (size_t i = 0; i < count; i++) {
        if (!i || sorted[i].offset != sorted[i - 1].offset)
            offsets[distinct++] = sorted[i].offset;
    }
    for (size_t copies = distinct; copies > 1; copies--) {
        const size_t each = distinct / copies;
        bool repeats = distinct % copies == 0 && stride % copies == 0;
        for (size_t i = each; repeats && i < distinct; i++)
            repeats = offsets[i] - offsets[i - each] == stride / copies;
        if (repeats)
            return (unsigned)copies;
    }
    return 1;
}

static void measure_use(struct ws_access_stream *stream, struct member *first, size_t count)
{
    const uint64_t stride = (uint64_t)llabs(stream->machine_stride);
    for (size_t i = 0; i < count; i++)
        first[i].offset = (first[i].address - stream->origin) % stride;
    qsort(first, count, sizeof(*first), by_offset);
    stream->copies = count_copies(first, count, stride);
    uint64_t used = 0;
    uint64_t lines = 0;
    uint64_t end = 0;
    uint64_t end_of_lines = 0;
    for (const struct member *member = first; member < first + count; member++) {
        const uint64_t last = member->offset + member->width;
        used += ws_later(last, end) - ws_later(member->offset, end);
        end = ws_later(last, end);
        for (end_of_lines = ws_later(end_of_lines, member->offset); end_of_lines < last; lines++)
            end_of_lines += WS_LINE;
    }
    stream->stride = (double)stream->machine_stride / stream->copies;
    stream->used_bytes = (double)ws_sooner(used, stride) / stream->copies;
    stream->touched_bytes = (double)ws_sooner(lines * WS_LINE, stride) / stream->copies;
}

static void add_member(struct ws_hot_scope *hot, struct ws_access_stream *stream,
                       const struct member *member)
{
    struct ws_scope_instruction *instruction = &hot->instructions.at[member->position];
    const struct ws_traced_instruction *traced = instruction->traced;
    stream->loads |= member->is_extra;
    ws_ranges_add(&stream->addresses, member->address, member->address + member->width);
    stream->runs += instruction->runs;
    if (member->is_extra)
        return;
    instruction->stream = stream;
    instruction->stream_offset = member->offset;
    if (ws_miss_cycles(hot, &instruction->events) >
        ws_miss_cycles(hot, &hot->instructions.at[stream->leader].events))
        stream->leader = member->position;
    stream->loads |= (traced->op->traits & WS_LOADS) != 0;
    /* A call through memory stores its return address, and not to what it loads. */
    stream->stores |=
        traced->op->traits & WS_STORES && !(ws_is_call(traced->flow) && traced->op->loads);
    ws_ranges_add_all(&stream->addresses, &traced->walk->addresses, member->width);
    stream->splits += instruction->splits;
    ws_add_events(&stream->events, &instruction->events);
}

static void add_stream(struct ws_hot_scope *hot, struct member *first, size_t count)
{
    const enum ws_access_pattern regular = first->stride ? WS_ACCESS_STRIDED : WS_ACCESS_FIXED;
    struct ws_access_stream *stream = WS_APPEND(
        &hot->arena, hot->streams,
        (struct ws_access_stream){.leader = first->position,
                                  .scope = first->scope,
                                  .pattern = first->is_regular ? regular : WS_ACCESS_IRREGULAR,
                                  .machine_stride = first->stride,
                                  .copies = 1,
                                  .used_bytes = first->width,
                                  .touched_bytes = WS_LINE,
                                  .outer_stride = NAN,
                                  .origin = first->address});
    if (!stream)
        return;
    if (first->stride)
        measure_use(stream, first, count);
    const struct member *earliest = first;
    for (size_t i = 0; i < count; i++) {
        add_member(hot, stream, &first[i]);
        earliest = first[i].order < earliest->order ? &first[i] : earliest;
    }
    stream->first = earliest->position;
    const struct ws_address_walk *walk = hot->instructions.at[stream->leader].traced->walk;
    if (!first->is_regular)
        return;
    stream->outer_stride = ws_walk_outer_stride(walk);
    stream->run_length = ws_walk_run_length(walk) * stream->copies;
    stream->has_ended = walk->ended_runs > 0;
}

void ws_find_streams(struct ws_hot_scope *hot)
{
    WS_SCRATCH_ARENA(scratch, &hot->arena);
    const members all = list_members(hot, &scratch);
    if (!WS_RESERVE(&hot->arena, hot->streams, all.count + 1))
        return;
    for (size_t first = 0, end = 0; first < all.count; first = end) {
        end = first + 1;
        while (end < all.count && end - first < MAX_MEMBERS && continues_stream(&all.at[end]))
            end++;
        add_stream(hot, &all.at[first], end - first);
    }
}

double ws_stream_footprint(const struct ws_hot_scope *hot, const struct ws_access_stream *stream)
{
    const double seen = ws_ranges_bytes(&stream->addresses) * (stream->has_ended ? 1 : 1.5);
    const uint64_t *events = stream->events.of;
    const bool is_in_dram = MAX_USES_OF_LINE * (double)events[WS_SIM_FROM_DRAM] > stream->runs ||
                            (!stream->loads && MAX_USES_OF_LINE * hot->dram_lines > stream->runs);
    return is_in_dram ? fmax(seen, 1.5 * hot->traces->model->l3.size) : seen;
}
