/* The rules on accesses that step by a line or more: interchange, tiling and conflicts. */
#include "analysis/findings/column_walks.h"

#include "analysis/loops/vector_potential.h"
#include "base/amounts.h"

#include <math.h>

enum {
    MIN_RUN_LENGTH = 8,
    MAX_TILE_SIDE = 128,
    /* A longer step is most likely over a row, whatever the few runs that were seen suggest. */
    MAX_RECORD_SIZE = 1024,
};

static const struct ws_address_walk *walk_of(const struct ws_hot_scope *hot,
                                             const struct ws_access_stream *stream)
{
    return hot->instructions.at[stream->leader].traced->walk;
}

static bool is_frequent(const struct ws_hot_scope *hot, const struct ws_access_stream *stream,
                        uint32_t scope)
{
    return stream->scope == scope && stream->pattern == WS_ACCESS_STRIDED &&
           stream->runs >= (double)hot->events.of[WS_SIM_INSTRUCTIONS] / 500;
}

static bool wastes_lines(const struct ws_access_stream *stream)
{
    return 2 * stream->used_bytes <= stream->touched_bytes;
}

/* A compiler may have vectorised the outer loop, which then steps by a vector. */
static bool has_small_outer_stride(const struct ws_access_stream *stream)
{
    return fabs(stream->outer_stride) >= 1 && fabs(stream->outer_stride) <= WS_LINE &&
           2 * fabs(stream->outer_stride) <= fabs(stream->stride);
}

bool ws_walks_columns(const struct ws_hot_scope *hot, const struct ws_access_stream *stream)
{
    if (stream->pattern != WS_ACCESS_STRIDED || fabs(stream->stride) < WS_LINE)
        return false;
    return (has_small_outer_stride(stream) && stream->run_length >= MIN_RUN_LENGTH) ||
           ((!(fabs(stream->outer_stride) >= 1) || fabs(stream->stride) > MAX_RECORD_SIZE) &&
            wastes_lines(stream) && ws_walk_changes_column(walk_of(hot, stream)));
}

/* An array that is walked in order would be walked by columns, unless each run starts it again. */
static bool would_get_worse(const struct ws_access_stream *stream,
                            const struct ws_access_stream *column)
{
    if (fabs(stream->stride) >= WS_LINE)
        return false;
    if (!isnan(stream->outer_stride))
        return fabs(stream->outer_stride) >= WS_LINE;
    if (stream->has_ended && column->has_ended)
        return stream->run_length > 2 * column->run_length;
    return ws_ranges_bytes(&stream->addresses) / fabs(stream->stride) >
           2 * ws_ranges_bytes(&column->addresses) / fabs(column->stride);
}

static double element_size(const struct ws_access_stream *stream)
{
    return has_small_outer_stride(stream) ? fabs(stream->outer_stride) : stream->used_bytes;
}

/* Makes every column walk that has the stride of this one, or is in its loop, a walk along rows. */
static struct ws_code_change walk_rows(struct ws_hot_scope *hot,
                                       const struct ws_access_stream *column)
{
    struct ws_code_change change = ws_new_change(hot);
    change.needs_length = true;
    for (size_t i = 0; change.edits && i < hot->instructions.count; i++) {
        const struct ws_scope_instruction *instruction = &hot->instructions.at[i];
        const struct ws_access_stream *stream = instruction->stream;
        if (!stream || !instruction->is_own || !ws_walks_columns(hot, stream) ||
            (stream->scope != column->scope && stream->stride != column->stride))
            continue;
        const uint64_t stride = (uint64_t)fabs(stream->stride);
        const uint64_t element = (uint64_t)element_size(stream);
        struct ws_edit *edit = &change.edits[i];
        ws_ungather(&change, edit);
        edit->address = WS_SEQUENCE;
        edit->stride = element * stream->copies;
        edit->base = ws_spare_address((size_t)(stream - hot->streams.at)) +
                     instruction->stream_offset / stride * element +
                     instruction->stream_offset % stride % element;
        if (i == stream->leader)
            change.options.moved_bytes +=
                fmax(ws_stream_footprint(hot, stream), stream->run_length * (double)stride);
    }
    return change;
}

static double lines_that_fit(const struct ws_cache_shape *cache, double stride)
{
    const uint64_t way = cache->size / cache->ways;
    const uint64_t step = (uint64_t)fabs(stride);
    return (double)cache->size / (double)ws_sooner(ws_later(step & -step, WS_LINE), way);
}

static void propose_interchange(struct ws_loop_evidence *loops,
                                const struct ws_access_stream *column, struct ws_proposal proposal)
{
    struct ws_hot_scope *hot = loops->hot;
    struct ws_code_change change = walk_rows(hot, column);
    WS_EACH (recurrence, hot->recurrences) {
        if (recurrence->form &&
            hot->instructions.at[recurrence->leader].traced->scope == column->scope)
            ws_cut_recurrence(&change, recurrence);
    }
    const struct ws_vector_potential potential = ws_vector_potential_of(hot, column->scope, true);
    ws_vectorise(&change, column->scope, ws_likely_lanes(&potential, WS_REDUCES_FLOATS));
    proposal.kind = "loop_interchange";
    const char *swap = wastes_lines(column) ? "swap" : "whole-lines";
    proposal.which_case = has_small_outer_stride(column) ? swap : "reorder";
    proposal.least = proposal.most = ws_price_change(&change);
    ws_propose(loops, &proposal);
}

static uint64_t tile_side(const struct ws_access_stream *column)
{
    return (uint64_t)exp2(
        round(log2(fmin(fmax(4 * WS_LINE / element_size(column), 16), MAX_TILE_SIDE))));
}

static struct ws_price price_tiles(struct ws_hot_scope *hot, const struct ws_access_stream *column,
                                   uint64_t side)
{
    struct ws_code_change change = ws_new_change(hot);
    const double rows = ws_ranges_bytes(&column->addresses) / fabs(column->stride);
    change.needs_length = true;
    change.tile = side;
    change.run_length = ws_later((uint64_t)(column->has_ended ? column->run_length : rows), side);
    for (size_t i = 0; change.edits && i < hot->instructions.count; i++) {
        const struct ws_scope_instruction *instruction = &hot->instructions.at[i];
        const struct ws_access_stream *stream = instruction->stream;
        if (!stream || !is_frequent(hot, stream, column->scope))
            continue;
        struct ws_edit *edit = &change.edits[i];
        edit->address = WS_TILE;
        edit->stride = (uint64_t)fabs(stream->stride);
        edit->base = ws_spare_address((size_t)(stream - hot->streams.at)) +
                     instruction->stream_offset % edit->stride;
        edit->copy = (unsigned)(instruction->stream_offset / edit->stride);
        edit->unrolled = stream->copies;
        if (ws_walks_columns(hot, stream))
            edit->old_stride = (uint64_t)element_size(stream);
        else if (would_get_worse(stream, column))
            edit->old_stride = change.run_length * edit->stride;
    }
    change.options.moved_bytes = 2 * (double)change.run_length * fabs(column->stride);
    return ws_price_change(&change);
}

static void propose_tiling(struct ws_loop_evidence *loops, const struct ws_access_stream *column,
                           struct ws_proposal proposal)
{
    /* A loop this short is already a tile's. The length is a rough mean, so it has a margin. */
    if (column->has_ended && column->run_length <= 1.5 * MAX_TILE_SIDE)
        return;
    proposal.kind = "loop_tiling";
    proposal.which_case = "tile";
    /* Prefetchers start again at each of a tile's short rows, which the model makes light of. */
    proposal.is_at_best = true;
    proposal.least = proposal.most = price_tiles(loops->hot, column, tile_side(column));
    ws_propose(loops, &proposal);
}

void ws_find_column_walks(struct ws_loop_evidence *loops, uint32_t scope)
{
    const struct ws_hot_scope *hot = loops->hot;
    const struct ws_access_stream *column = NULL;
    WS_EACH (stream, hot->streams) {
        if (is_frequent(hot, stream, scope) && ws_walks_columns(hot, stream) &&
            (!column ||
             ws_miss_cycles(hot, &stream->events) > ws_miss_cycles(hot, &column->events)))
            column = stream;
    }
    if (!column || loops->claims[scope] & WS_CLAIMS_LAYOUT ||
        !ws_can_advise(loops, &hot->instructions.at[column->leader], WS_REACH_OWN_BUILD))
        return;
    bool has_row_walk = false;
    WS_EACH (stream, hot->streams)
        has_row_walk |= is_frequent(hot, stream, scope) && would_get_worse(stream, column);
    struct ws_arena *arena = loops->arena;
    const struct ws_proposal proposal = {
        .at = &hot->instructions.at[column->leader],
        .is_of_loop = true,
        .is_of_memory = true,
        .claims = WS_CLAIMS_LAYOUT | WS_CLAIMS_PAGES | WS_CLAIMS_CHAIN | WS_CLAIMS_VECTORS,
        .variable = ws_stream_variable(hot, column),
        .facts = WS_FACTS({"access", ws_stream_name(loops, column)},
                          {"stride", ws_grouped(arena, fabs(column->stride))},
                          {"used", ws_grouped(arena, column->used_bytes)},
                          {"outer", ws_grouped(arena, element_size(column))},
                          {"lines", ws_grouped(arena, round(column->run_length))},
                          {"tile", ws_grouped(arena, (double)tile_side(column))})};
    if (has_row_walk)
        propose_tiling(loops, column, proposal);
    else
        propose_interchange(loops, column, proposal);
}

static bool falls_on_few_sets(const struct ws_model *model, const struct ws_access_stream *stream)
{
    const double fit = lines_that_fit(&model->l1d, stream->stride);
    return 4 * fit <= lines_that_fit(&model->l1d, 0) && stream->run_length > fit;
}

static uint64_t set_of(const struct ws_model *model, const struct ws_access_stream *stream)
{
    return stream->origin % (model->l1d.size / model->l1d.ways) / WS_LINE;
}

/* How many of the scope's arrays are in the same set as this one, and stay so as they advance. */
static size_t count_rivals(const struct ws_hot_scope *hot, const struct ws_access_stream *stream)
{
    size_t rivals = 0;
    WS_EACH (other, hot->streams)
        rivals += is_frequent(hot, other, stream->scope) &&
                  other->machine_stride == stream->machine_stride &&
                  set_of(hot->traces->model, other) - set_of(hot->traces->model, stream) + 1 <= 2;
    return rivals;
}

static struct ws_price price_padding(struct ws_hot_scope *hot, uint32_t scope)
{
    const struct ws_model *model = hot->traces->model;
    struct ws_code_change change = ws_new_change(hot);
    for (size_t i = 0; change.edits && i < hot->instructions.count; i++) {
        const struct ws_access_stream *stream = hot->instructions.at[i].stream;
        if (!stream || !is_frequent(hot, stream, scope))
            continue;
        const bool pads_rows = falls_on_few_sets(model, stream);
        if (!pads_rows && count_rivals(hot, stream) <= model->l1d.ways)
            continue;
        struct ws_edit *edit = &change.edits[i];
        edit->address = WS_PAD;
        edit->base = ws_spare_address(0);
        edit->old_stride =
            pads_rows ? (uint64_t)fabs(stream->stride) : model->l1d.size / model->l1d.ways;
        edit->stride = edit->old_stride + WS_LINE;
        change.options.moved_bytes += i == stream->leader ? ws_stream_footprint(hot, stream) : 0;
    }
    return ws_price_change(&change);
}

void ws_find_cache_conflicts(struct ws_loop_evidence *loops, uint32_t scope)
{
    struct ws_hot_scope *hot = loops->hot;
    const struct ws_model *model = loops->traces->model;
    const struct ws_access_stream *worst = NULL;
    WS_EACH (stream, hot->streams) {
        if (is_frequent(hot, stream, scope) &&
            (falls_on_few_sets(model, stream) || count_rivals(hot, stream) > model->l1d.ways) &&
            (!worst || ws_miss_cycles(hot, &stream->events) > ws_miss_cycles(hot, &worst->events)))
            worst = stream;
    }
    if (!worst || !ws_can_advise(loops, &hot->instructions.at[worst->leader], WS_REACH_OWN_BUILD))
        return;
    struct ws_arena *arena = loops->arena;
    const struct ws_price price = price_padding(hot, scope);
    const double fit = lines_that_fit(&model->l1d, worst->stride);
    ws_propose(loops, &(struct ws_proposal){
                          .kind = "cache_conflicts",
                          .which_case = falls_on_few_sets(model, worst) ? "rows" : "arrays",
                          .at = &hot->instructions.at[worst->leader],
                          .is_of_loop = true,
                          .least = price,
                          .most = price,
                          .is_of_memory = true,
                          .claims = WS_CLAIMS_LAYOUT | WS_CLAIMS_CHAIN | WS_CLAIMS_VECTORS,
                          .variable = ws_stream_variable(hot, worst),
                          .facts = WS_FACTS(
                              {"access", ws_stream_name(loops, worst)},
                              {"stride", ws_grouped(arena, fabs(worst->stride))},
                              {"padded", ws_grouped(arena, fabs(worst->stride) + WS_LINE)},
                              {"sets", ws_grouped(arena, fit / model->l1d.ways)},
                              {"all_sets",
                               ws_grouped(arena, lines_that_fit(&model->l1d, 0) / model->l1d.ways)},
                              {"fit", ws_grouped(arena, fit)},
                              {"lines", ws_grouped(arena, round(worst->run_length))},
                              {"arrays", ws_grouped(arena, (double)count_rivals(hot, worst))},
                              {"ways", ws_grouped(arena, model->l1d.ways)})});
}
