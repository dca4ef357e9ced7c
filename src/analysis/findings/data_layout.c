/* The rules on how data lies in cache lines: sparse data and split accesses. */
#include "analysis/findings/column_walks.h"
#include "analysis/loops/vector_potential.h"
#include "base/amounts.h"
#include "base/names.h"
#include "base/text.h"

#include <math.h>
#include <stdlib.h>

#define MIN_PADDING 0.2
/* Of the hot scope's cycles. */
#define MIN_MISSING 0.1
#define MIN_SPLIT_SHARE 0.08

static bool is_sparse(const struct ws_hot_scope *hot, const struct ws_access_stream *stream)
{
    return stream->pattern == WS_ACCESS_STRIDED && !ws_is_dense(stream) &&
           !ws_walks_columns(hot, stream);
}

/* The bytes that the stream's members use below that offset of one copy. */
static uint64_t packed_offset(const struct ws_hot_scope *hot, const struct ws_access_stream *stream,
                              uint64_t offset)
{
    uint64_t packed = 0;
    for (uint64_t at = 0; at < offset;) {
        uint64_t next = offset;
        uint64_t width = 0;
        WS_EACH (member, hot->instructions) {
            if (member->stream == stream && member->stream_offset == at)
                width = ws_later(width, member->traced->op->width);
            else if (member->stream == stream && member->stream_offset > at)
                next = ws_sooner(next, member->stream_offset);
        }
        packed += ws_sooner(width, next - at);
        at = next;
    }
    return packed;
}

static struct ws_code_change pack_used_fields(struct ws_hot_scope *hot, uint32_t scope)
{
    struct ws_code_change change = ws_new_change(hot);
    for (size_t i = 0; change.edits && i < hot->instructions.count; i++) {
        const struct ws_scope_instruction *instruction = &hot->instructions.at[i];
        const struct ws_access_stream *stream = instruction->stream;
        if (!stream || stream->scope != scope || !is_sparse(hot, stream))
            continue;
        struct ws_edit *edit = &change.edits[i];
        ws_ungather(&change, edit);
        edit->address = WS_RESTRIDE;
        edit->old_stride = (uint64_t)fabs(stream->stride);
        edit->stride = (uint64_t)ceil(stream->used_bytes);
        const uint64_t lowest = stream->addresses.at[0].start;
        edit->origin = stream->origin - (stream->origin - lowest + edit->old_stride) /
                                            edit->old_stride * edit->old_stride;
        edit->base = ws_spare_address((size_t)(stream - hot->streams.at)) +
                     packed_offset(hot, stream, instruction->stream_offset % edit->old_stride);
        if (i == stream->leader)
            change.options.moved_bytes +=
                ws_stream_footprint(hot, stream) * stream->used_bytes / fabs(stream->stride);
    }
    return change;
}

/* A walk's record is the one of its stride. An irregular access's is known only if there is one. */
static const struct ws_record_type *record_of(struct ws_hot_scope *hot,
                                              const struct ws_access_stream *stream)
{
    const struct ws_site site =
        ws_traced_site(hot->traces, hot->instructions.at[stream->leader].traced);
    if (!site.binary || site.module->kind == WS_MODULE_ANONYMOUS)
        return NULL;
    const ws_record_types types = ws_binary_record_types(
        site.binary, site.address, ws_stream_variable(hot, stream), &hot->arena);
    const struct ws_record_type *found = NULL;
    WS_EACH (type, types) {
        if (stream->machine_stride && (uint64_t)llabs(stream->machine_stride) % type->size == 0 &&
            (double)type->size >= fabs(stream->stride) && (!found || type->size < found->size))
            found = type;
    }
    return stream->pattern == WS_ACCESS_IRREGULAR && types.count == 1 ? types.at : found;
}

static struct ws_price price_reordering(struct ws_hot_scope *hot, uint32_t scope,
                                        const struct ws_record_type *record)
{
    struct ws_code_change change = ws_new_change(hot);
    for (size_t i = 0; change.edits && i < hot->instructions.count; i++) {
        const struct ws_access_stream *stream = hot->instructions.at[i].stream;
        if (!stream || stream->scope != scope || stream->pattern == WS_ACCESS_FIXED ||
            (uint64_t)llabs(stream->machine_stride) % record->size)
            continue;
        struct ws_edit *edit = &change.edits[i];
        edit->address = WS_RESTRIDE;
        edit->old_stride = record->size;
        edit->stride = record->packed_size;
        edit->base = ws_spare_address(0);
        edit->op.width = 1;
        change.options.moved_bytes = fmax(change.options.moved_bytes,
                                          ws_stream_footprint(hot, stream) *
                                              (double)record->packed_size / (double)record->size);
    }
    return ws_price_change(&change);
}

static const char *used_fields(const struct ws_loop_evidence *loops,
                               const struct ws_record_type *record,
                               const struct ws_access_stream *stream)
{
    const char *used = ws_grouped(loops->arena, stream->used_bytes);
    return record ? ws_format(loops->arena, "%s of the %zu bytes of each `%s`", used, record->size,
                              ws_readable_name(loops->arena, record->name))
                  : ws_format(loops->arena, "%s bytes in every %s", used,
                              ws_grouped(loops->arena, fabs(stream->stride)));
}

void ws_find_sparse_data(struct ws_loop_evidence *loops, uint32_t scope)
{
    struct ws_hot_scope *hot = loops->hot;
    const struct ws_access_stream *worst = NULL;
    double missing = 0;
    WS_EACH (stream, hot->streams) {
        const double cycles = stream->scope == scope ? ws_miss_cycles(hot, &stream->events) : 0;
        missing += cycles;
        if (cycles > (worst ? ws_miss_cycles(hot, &worst->events) : 0))
            worst = stream;
    }
    if (!worst || missing < MIN_MISSING * hot->cycles || loops->claims[scope] & WS_CLAIMS_LAYOUT ||
        !ws_can_advise(loops, &hot->instructions.at[worst->leader], WS_REACH_OWN_BUILD))
        return;
    struct ws_arena *arena = loops->arena;
    const struct ws_record_type *record = record_of(hot, worst);
    const bool is_padded =
        record && (double)record->packed_size <= (1 - MIN_PADDING) * (double)record->size;
    struct ws_proposal proposal = {
        .kind = "sparse_data",
        .at = &hot->instructions.at[worst->leader],
        .is_of_loop = true,
        .is_of_memory = true,
        .claims = WS_CLAIMS_LAYOUT | WS_CLAIMS_VECTORS,
        .variable = ws_stream_variable(hot, worst),
        .facts = WS_FACTS(
            {"fields", used_fields(loops, record, worst)},
            {"use", ws_format(arena, "%.0f%%", 100 * worst->used_bytes / worst->touched_bytes)},
            {"footprint", ws_stream_size_text(loops, worst)},
            {"record", record ? ws_readable_name(arena, record->name) : ""},
            {"size", ws_grouped(arena, record ? (double)record->size : 0)},
            {"padding", ws_grouped(arena, record ? (double)record->padding : 0)},
            {"packed", ws_grouped(arena, record ? (double)record->packed_size : 0)})};
    if (is_sparse(hot, worst) &&
        !(is_padded && worst->used_bytes >= 0.75 * (double)(record->size - record->padding))) {
        struct ws_code_change change = pack_used_fields(hot, scope);
        proposal.which_case = "fields";
        proposal.least = proposal.most = ws_price_change(&change);
        const struct ws_vector_potential potential = ws_vector_potential_of(hot, scope, true);
        const unsigned lanes = ws_likely_lanes(&potential, WS_BRANCHES_ON_DATA);
        ws_vectorise(&change, scope, lanes);
        proposal.most = lanes > 1 ? ws_price_change(&change) : proposal.most;
    } else if (is_padded) {
        proposal.which_case = "padding";
        proposal.least = proposal.most = price_reordering(hot, scope, record);
        /* The model puts moved data all in one cache, but a part of scattered data stays in each.
         */
        if (worst->pattern != WS_ACCESS_STRIDED)
            proposal.least = (struct ws_price){
                .ratio = 1 - missing / hot->cycles *
                                 (1 - (double)record->packed_size / (double)record->size)};
    } else {
        return;
    }
    ws_propose(loops, &proposal);
}

/* Loads at several offsets within one vector, as in a stencil, cannot all be aligned. */
static bool can_be_aligned(const struct ws_hot_scope *hot, const struct ws_access_stream *stream)
{
    WS_EACH (member, hot->instructions) {
        const struct ws_op *op = member->traced->op;
        if (member->stream == stream && op->packed_bytes &&
            (member->stream_offset % op->width || stream->machine_stride % op->width))
            return false;
    }
    return stream->splits >= MIN_SPLIT_SHARE * stream->runs;
}

void ws_find_split_accesses(struct ws_loop_evidence *loops)
{
    struct ws_hot_scope *hot = loops->hot;
    const struct ws_access_stream *worst = NULL;
    double splits = 0;
    double accesses = 0;
    WS_EACH (stream, hot->streams) {
        const bool is_own = hot->instructions.at[stream->leader].is_own;
        accesses += is_own ? stream->runs : 0;
        if (!is_own || !(stream->splits > 0) || !can_be_aligned(hot, stream))
            continue;
        splits += stream->splits;
        worst = !worst || stream->splits > worst->splits ? stream : worst;
    }
    if (!worst || splits < MIN_SPLIT_SHARE * accesses ||
        !ws_can_advise(loops, &hot->instructions.at[worst->leader], WS_REACH_OWN_BUILD))
        return;
    const struct ws_code_change change = ws_new_change(hot);
    for (size_t i = 0; change.edits && i < hot->instructions.count; i++) {
        const struct ws_access_stream *stream = hot->instructions.at[i].stream;
        change.edits[i].is_aligned = stream && stream->splits > 0 &&
                                     hot->instructions.at[i].is_own && can_be_aligned(hot, stream);
    }
    const struct ws_price price = ws_price_change(&change);
    const struct ws_scope_instruction *leader = &hot->instructions.at[worst->leader];
    ws_propose(loops, &(struct ws_proposal){
                          .kind = "split_accesses",
                          .which_case = leader->traced->op->packed_bytes ? "vectors" : "fields",
                          .at = leader,
                          .is_of_loop = true,
                          .is_of_all_loops = true,
                          .least = price,
                          .most = price,
                          .is_of_memory = true,
                          .variable = ws_stream_variable(hot, worst),
                          .facts = WS_FACTS(
                              {"share", ws_format(loops->arena, "%.0f%%", 100 * splits / accesses)},
                              {"width", ws_grouped(loops->arena, leader->traced->op->width)})});
}
