/* Cuts one function down to the instructions and source lines that matter. */
#include "analysis/annotate/annotator.h"
#include "base/order.h"
#include "base/text.h"

#include <math.h>

enum {
    NEARBY_INSTRUCTIONS = 8,
    NEARBY_LINES = 3,
};

struct ranked_row {
    size_t position;
    /* Its largest share of any of the function's costs; infinite if a table names it. */
    double weight;
};
typedef WS_VEC(struct ranked_row) ranked_rows;

static int by_weight(const void *left, const void *right)
{
    const struct ranked_row *one = left;
    const struct ranked_row *other = right;
    const int order = WS_COMPARE(other->weight, one->weight);
    return order ? order : WS_COMPARE(one->position, other->position);
}

bool ws_frames_include(const ws_source_lines *frames, const struct ws_user_line *where)
{
    WS_EACH (frame, *frames) {
        if (frame->line == where->line && ws_streq(frame->file, where->file))
            return true;
    }
    return false;
}

/* A macro can put a whole function on one line, so only the line's costliest row must be kept. */
static void keep_line(struct ws_arena *arena, struct ws_binary *binary,
                      const struct ws_annotated_function *function,
                      const struct ws_user_line *where, ranked_rows *ranked)
{
    struct ranked_row *best = NULL;
    ws_source_lines frames = {0};
    WS_EACH (row, *ranked) {
        if (best && row->weight <= best->weight)
            continue;
        frames.count = 0;
        ws_binary_source(binary, function->rows.at[row->position].address, arena, &frames);
        best = ws_frames_include(&frames, where) ? row : best;
    }
    if (best)
        best->weight = INFINITY;
}

static bool *choose_rows(struct ws_annotator *annotator, struct ws_binary *binary,
                         const struct ws_annotated_function *function,
                         const struct ws_named_code *named, size_t limit)
{
    const size_t rows = function->rows.count;
    ranked_rows ranked = {0};
    for (size_t i = 0; i < rows; i++) {
        const struct ws_code_row *row = &function->rows.at[i];
        double weight = 0;
        for (size_t column = 0; column < annotator->annotation->events.count; column++)
            weight = fmax(weight, ws_cost_percent(row->costs[column], function->costs[column]));
        WS_EACH (address, named->addresses) {
            if (*address == row->address)
                weight = INFINITY;
        }
        WS_PUSH(annotator->scratch, ranked, (struct ranked_row){.position = i, .weight = weight});
    }
    for (size_t i = 0; rows > limit && i < named->lines.count; i++)
        keep_line(annotator->scratch, binary, function, named->lines.at[i], &ranked);
    WS_SORT(ranked, by_weight);
    bool *kept = WS_NEW(annotator->scratch, bool, rows + 1);
    size_t count = 0;
    WS_EACH (row, ranked) {
        if (!kept || (count >= limit && isfinite(row->weight)) ||
            (rows > limit && !(row->weight > 0)))
            break;
        size_t i = row->position > NEARBY_INSTRUCTIONS ? row->position - NEARBY_INSTRUCTIONS : 0;
        for (; i < rows && i <= row->position + NEARBY_INSTRUCTIONS; i++) {
            count += !kept[i];
            kept[i] = true;
        }
    }
    return kept;
}

static void keep_rows(struct ws_arena *arena, const struct ws_annotated_function *all,
                      const bool *kept, size_t columns, struct ws_excerpt *excerpt)
{
    int skipped = 0;
    for (size_t i = 0; i < all->rows.count; i++) {
        struct ws_code_row row = all->rows.at[i];
        skipped += !kept[i];
        row.costs = kept[i] ? WS_NEW(arena, struct ws_cost, columns + 1) : NULL;
        if (!row.costs)
            continue;
        memcpy(row.costs, all->rows.at[i].costs, columns * sizeof(*row.costs));
        row.instruction = ws_copy(arena, row.instruction);
        row.refers_to = ws_copy(arena, row.refers_to);
        WS_PUSH(arena, excerpt->function.rows, row);
        WS_PUSH(arena, excerpt->skipped, skipped);
        skipped = 0;
    }
    WS_PUSH(arena, excerpt->skipped, skipped);
    WS_EACH (note, all->notes)
        WS_PUSH(arena, excerpt->function.notes, ws_copy(arena, *note));
}

static int by_line(const void *left, const void *right)
{
    const struct ws_source_line *one = left;
    const struct ws_source_line *other = right;
    const int order = strcmp(one->file, other->file);
    return order ? order : WS_COMPARE(one->line, other->line);
}

/* Inlined code is quoted where it was written, where the function calls it, and if it is named. */
static ws_source_lines lines_to_quote(struct ws_annotator *annotator,
                                      const struct ws_named_code *named,
                                      const struct ws_excerpt *excerpt)
{
    ws_source_lines lines = {0};
    WS_EACH (row, excerpt->function.rows) {
        for (size_t i = 0; i < row->frames.count; i++) {
            const struct ws_source_line *frame = &row->frames.at[i];
            if (frame->file && frame->line > 0 && (!i || i + 1 == row->frames.count))
                WS_PUSH(annotator->scratch, lines, *frame);
        }
        WS_EACH (where, named->lines) {
            if (ws_frames_include(&row->frames, *where))
                WS_PUSH(annotator->scratch, lines,
                        (struct ws_source_line){.file = (*where)->file, .line = (*where)->line});
        }
    }
    return lines;
}

static void quote_source(struct ws_annotator *annotator, const struct ws_named_code *named,
                         struct ws_excerpt *excerpt)
{
    ws_source_lines lines = lines_to_quote(annotator, named, excerpt);
    WS_SORT(lines, by_line);
    size_t quoted = 0;
    WS_EACH (line, lines) {
        if (line > lines.at && strcmp(line[-1].file, line->file) != 0)
            quoted = 0;
        const ws_strings text = ws_source_text(annotator, line->file);
        const size_t middle = (size_t)line->line;
        if (quoted + NEARBY_LINES + 1 < middle)
            quoted = middle - NEARBY_LINES - 1;
        for (; quoted < middle + NEARBY_LINES && quoted < text.count; quoted++)
            WS_PUSH(annotator->arena, excerpt->source,
                    (struct ws_quoted_line){.file = line->file,
                                            .line = (int)quoted + 1,
                                            .text = ws_copy(annotator->arena, text.at[quoted])});
    }
}

struct ws_excerpt ws_excerpt_of(struct ws_annotator *annotator, struct ws_hot_function *hot,
                                const struct ws_named_code *named, size_t limit)
{
    struct ws_arena *arena = annotator->arena;
    const struct ws_symbol *body = hot->key.symbol;
    const size_t columns = annotator->annotation->events.count;
    struct ws_annotated_function all = {
        .name = body->name,
        .module = hot->key.module->name,
        .has_address = true,
        .address = body->address,
        .costs = WS_NEW(arena, struct ws_cost, columns + 1),
    };
    struct ws_excerpt excerpt = {.function = all};
    if (!all.costs)
        return excerpt;
    WS_EACH (hit, hot->hits)
        ws_cost_add(&all.costs[hit->column], hit->cost);

    /* A function can be huge, so only the rows that are kept outlive this call. */
    WS_SCOPED_ARENA(temporary);
    struct ws_annotator decoder = {.arena = &temporary,
                                   .scratch = &temporary,
                                   .options = annotator->options,
                                   .annotation = annotator->annotation};
    ws_annotate_code(&decoder, hot, &all);
    const bool *kept = choose_rows(&decoder, hot->binary, &all, named, limit);
    if (kept)
        keep_rows(arena, &all, kept, columns, &excerpt);
    arena->failed |= temporary.failed;
    ws_annotate_source(annotator, hot, &excerpt.function);
    quote_source(annotator, named, &excerpt);
    return excerpt;
}
