#include "source/perfstat/perf_stat.h"

#include "base/order.h"
#include "base/text.h"
#include "source/perfstat/count_table.h"
#include "source/perfstat/mixed_runs.h"
#include "source/perfstat/pass.h"
#include "source/perfstat/pieces.h"
#include "source/perfstat/tools/tools.h"

#include <stdatomic.h>
#include <string.h>

struct input_reader {
    const char *name;
    /* Each pass starts with a copy of this. */
    struct ws_capture_reader prototype;
    struct ws_tokenizer tokenizer;
    struct ws_paste_progress progress;
    ws_ints unread;
    ws_captures captures;
    ws_layouts used;
    /* The pass of the first layout. Its `read` is NULL unless it began before the input's end. */
    struct ws_pass first;
    /* The lines which that pass did not use, and those that no pass has seen. */
    ws_pasted_lines left;
    ws_pasted_lines held;
    size_t bytes_kept;
    /* Once the first pass has begun, other threads may parse pieces ahead in its layout. */
    struct ws_layout layout;
    atomic_bool may_speculate;
    struct ws_speculation speculations[WS_PIPELINE_SLOTS];
};

static void input_reader_deinit(struct input_reader *input)
{
    ws_pass_deinit(&input->first);
    for (size_t slot = 0; slot < WS_LENGTH(input->speculations); slot++)
        ws_arena_deinit(&input->speculations[slot].words);
}

static struct ws_pass start_pass(struct input_reader *input, struct ws_layout layout)
{
    struct ws_pass pass = {.reader = input->prototype,
                           .read = layout.read,
                           .name = input->name,
                           .progress = &input->progress};
    pass.reader.separator = layout.separator;
    WS_PUSH(pass.reader.arena, input->used, layout);
    return pass;
}

static bool names_known_event(const struct ws_capture_reader *reader,
                              const struct ws_capture *capture)
{
    for (size_t i = 0; capture->table && i < capture->table->columns.count; i++) {
        if (ws_capture_knows_event(reader, capture->table->columns.at[i].counter.name))
            return true;
    }
    for (size_t i = 0; i < capture->rows.count && i < WS_LINES_SEARCHED; i++) {
        if (ws_capture_knows_event(reader, capture->rows.at[i].counter.name))
            return true;
    }
    return false;
}

/*
 * Parses the rest of the lines, and adds the pass's captures. After the first layout, doubtful ones
 * are taken for the program's own output.
 */
static struct ws_error *finish_pass(struct input_reader *input, struct ws_pass *pass,
                                    ws_pasted_lines *lines)
{
    struct ws_capture_reader *reader = &pass->reader;
    ws_captures *all = &input->captures;
    struct ws_error *error = ws_read_lines(pass, lines->at, lines->count);
    ws_drop_lines(lines, WS_LINE_USED);
    if (pass->doubtful_error && pass->doubtful_position >= input->progress.last_header) {
        ws_error_destroy(error);
        error = pass->doubtful_error;
        pass->doubtful_error = NULL;
    }
    ws_split_runs(reader);
    const size_t before = all->count;
    const bool first = input->used.count == 1 && !before;
    WS_EACH (capture, reader->captures) {
        if (ws_capture_has_values(capture) &&
            (first ? capture->certain || names_known_event(reader, capture)
                   : capture->certain && names_known_event(reader, capture)))
            WS_PUSH(reader->arena, *all, *capture);
    }
    if (first && !error && !all->count && reader->captures.count && reader->captures.at->target)
        return ws_error_input("%s has perf's header, but no line under it that can be read; if "
                              "they were wrapped or cut, give the file that perf wrote",
                              input->name);
    if (first || all->count > before || error == &ws_enomem)
        return error;
    ws_error_destroy(error);
    return NULL;
}

static int by_position(const void *left, const void *right)
{
    const struct ws_capture *one = left;
    const struct ws_capture *other = right;
    const int order = WS_COMPARE(one->position, other->position);
    return order ? order : WS_COMPARE((uintptr_t)one->rows.at, (uintptr_t)other->rows.at);
}

static struct ws_error *add_measurements(struct ws_arena *arena, const char *name,
                                         const ws_captures *captures, ws_measurements *list)
{
    if (!captures->count)
        return ws_error_input("%s has no `perf stat` counts; perf prints them on standard error, "
                              "so save them with `perf stat -o FILE`",
                              name);
    for (size_t i = 0; i < captures->count; i++) {
        struct ws_measurement measurement;
        ws_measurement_init(&measurement,
                            captures->count > 1 ? ws_format(arena, "%s (run %zu)", name, i + 1)
                                                : name,
                            WS_SOURCE_IMPORTED);
        struct ws_error *error = ws_capture_to_measurement(arena, &captures->at[i], &measurement);
        if (error)
            return ws_error_wrap(error, "%s", name);
        WS_PUSH(arena, *list, measurement);
    }
    return ws_arena_error(arena);
}

static struct ws_error *start_input(struct input_reader *input, struct ws_arena *arena,
                                    struct ws_catalog *catalog, const char *name)
{
    input->name = name;
    input->tokenizer.arena = arena;
    input->prototype = (struct ws_capture_reader){.arena = arena,
                                                  .tokenizer = &input->tokenizer,
                                                  .catalog = catalog,
                                                  .unread = &input->unread};
    return ws_catalog_core(catalog, NULL, &input->prototype.vocabulary);
}

/* Runs that were appended to one file may each have their own layout. */
static struct ws_error *read_in_layouts(struct input_reader *input, ws_pasted_lines *lines)
{
    const struct ws_capture_reader *prototype = &input->prototype;
    while (lines->count && input->used.count < WS_MAX_LAYOUTS / 2 && !prototype->arena->failed) {
        const struct ws_layout layout = ws_choose_layout(prototype, lines, &input->used);
        if ((input->used.count || input->captures.count) && layout.votes < 3)
            break;
        WS_CLEANUP(ws_pass_deinit) struct ws_pass pass = start_pass(input, layout);
        WS_TRY(finish_pass(input, &pass, lines));
    }
    return NULL;
}

/* Reads the lines that are held, and those that the first pass left. */
static struct ws_error *finish_input(struct input_reader *input, struct ws_arena *results,
                                     ws_measurements *list)
{
    const struct ws_capture_reader *prototype = &input->prototype;
    struct ws_arena *arena = prototype->arena;
    ws_pasted_lines *lines = &input->held;
    ws_captures *captures = &input->captures;
    WS_TRY(ws_take_other_tools(prototype, input->name, &input->left, captures));
    WS_TRY(ws_take_other_tools(prototype, input->name, lines, captures));
    WS_TRY(ws_check_mixed_runs(prototype, input->name, lines));
    if (input->first.read) {
        WS_TRY(finish_pass(input, &input->first, lines));
        WS_EXTEND(arena, input->left, *lines);
        lines = &input->left;
    }
    WS_TRY(read_in_layouts(input, lines));
    WS_SORT(*captures, by_position);
    for (size_t i = 0; captures->count && i < lines->count && i < WS_LINES_SEARCHED; i++)
        ws_note_if_count(prototype, lines->at[i].text, (int)lines->at[i].number);
    if (captures->count && input->unread.count)
        WS_PUSH(arena, captures->at->warnings, ws_describe_unread(arena, &input->unread));
    WS_TRY(ws_arena_error(arena));
    return add_measurements(results, input->name, captures, list);
}

struct ws_error *ws_read_perf_stat(struct ws_arena *arena, struct ws_catalog *catalog,
                                   const char *name, char *text, ws_measurements *list)
{
    WS_SCOPED_ARENA(rows);
    struct input_reader input = {0};
    WS_TRY(start_input(&input, &rows, catalog, name));
    ws_clean_pasted_text(&rows, input.prototype.vocabulary, text, strlen(text), &input.progress,
                         &input.held);
    return finish_input(&input, arena, list);
}

/* Copies a piece's lines, which end with the piece. */
static struct ws_error *keep_lines(struct input_reader *input, const ws_pasted_lines *lines,
                                   ws_pasted_lines *kept)
{
    struct ws_arena *arena = input->prototype.arena;
    WS_EACH (line, *lines) {
        line->text = ws_copy_span(arena, line->text, line->length);
        line->use = WS_LINE_UNUSED;
        input->bytes_kept += line->length + 1;
        WS_PUSH(arena, *kept, *line);
    }
    WS_TRY(ws_arena_error(arena));
    return ws_check_text_size(input->name, input->bytes_kept);
}

/* Whether some lines are another tool's. Its rows of intervals are looked for only at the start. */
static bool has_other_tools(const struct input_reader *input, const ws_pasted_lines *lines)
{
    WS_SCOPED_ARENA(scratch);
    struct ws_capture_reader reader = input->prototype;
    reader.arena = &scratch;
    ws_pasted_lines sample = {0};
    WS_EACH (line, *lines) {
        if (line->position < WS_LINES_SEARCHED || (!line->is_timed && *line->text != '#'))
            WS_PUSH(&scratch, sample, *line);
    }
    const size_t count = sample.count;
    struct ws_error *error = ws_take_other_tools(&reader, input->name, &sample, &(ws_captures){0});
    const bool found = error || sample.count < count;
    ws_error_destroy(error);
    return found;
}

static void speculate_on_piece(void *context, struct ws_piece *piece)
{
    struct input_reader *input = context;
    struct ws_speculation *speculation = &input->speculations[piece->slot];
    speculation->is_valid = false;
    if (atomic_load(&input->may_speculate))
        ws_speculate(speculation, &piece->arena, &input->layout, input->prototype.vocabulary,
                     &piece->lines);
}

/* Parses a piece at once if that is safe, or else holds it and all later ones until the end. */
static struct ws_error *take_piece(void *context, struct ws_piece *piece)
{
    struct input_reader *input = context;
    ws_pasted_lines *lines = &piece->lines;
    struct ws_pass *pass = &input->first;
    if (input->held.count || has_other_tools(input, lines))
        return keep_lines(input, lines, &input->held);
    if (!pass->read) {
        const struct ws_layout layout = ws_choose_layout(&input->prototype, lines, &input->used);
        if (!layout.is_decisive)
            return keep_lines(input, lines, &input->held);
        *pass = start_pass(input, layout);
        input->layout = layout;
        atomic_store(&input->may_speculate, ws_thread_count() > 1);
    }
    WS_TRY(ws_check_mixed_runs(&input->prototype, input->name, lines));
    WS_TRY(ws_read_or_adopt(pass, &input->speculations[piece->slot], lines, piece->lines_before));
    /* The first lines that are left are searched for counts, so none of those is dropped. */
    ws_drop_lines(lines, input->left.count < WS_LINES_SEARCHED ? WS_LINE_USED : WS_LINE_IDLE);
    const struct ws_capture *capture = ws_capture_current(&pass->reader);
    struct ws_error *error =
        capture && capture->table ? ws_count_table_error(capture->table) : NULL;
    return error ? ws_error_wrap(error, "%s", input->name) : keep_lines(input, lines, &input->left);
}

/* A program's log can have times like perf's too, and a saved result may follow it. */
struct ws_error *ws_is_long_capture(struct ws_catalog *catalog, struct ws_input *file,
                                    bool *is_long)
{
    const char *start = NULL;
    size_t length = 0;
    *is_long = false;
    WS_TRY(ws_peek_first_piece(file, &start, &length));
    if (!length)
        return NULL;
    WS_SCOPED_ARENA(scratch);
    struct input_reader input = {0};
    WS_TRY(start_input(&input, &scratch, catalog, file->name));
    char *text = ws_arena_clone(&scratch, start, length + 1);
    if (!text)
        return &ws_enomem;
    text[length] = '\0';
    ws_clean_pasted_text(&scratch, input.prototype.vocabulary, text, length, &input.progress,
                         &input.held);
    *is_long = ws_choose_layout(&input.prototype, &input.held, &input.used).is_decisive;
    return ws_arena_error(&scratch);
}

struct ws_error *ws_read_long_capture(struct ws_arena *arena, struct ws_catalog *catalog,
                                      struct ws_input *file, ws_measurements *list)
{
    WS_SCOPED_ARENA(rows);
    WS_CLEANUP(input_reader_deinit) struct input_reader input = {0};
    WS_TRY(start_input(&input, &rows, catalog, ws_copy(arena, file->name)));
    const struct ws_piece_stages stages = {
        .prepare = speculate_on_piece, .take = take_piece, .context = &input};
    WS_TRY(ws_each_piece(file, input.prototype.vocabulary, &input.progress, &stages));
    return finish_input(&input, arena, list);
}
