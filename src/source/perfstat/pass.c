#include "source/perfstat/pass.h"

#include "base/text.h"

#include <string.h>

enum {
    LINES_PER_SCRATCH = 256,
    /* A piece has a row among so many of its first lines, unless it has only figures. */
    MAX_LINES_BEFORE_ROW = 64,
};

void ws_pass_deinit(struct ws_pass *pass)
{
    ws_error_destroy(pass->doubtful_error);
    pass->doubtful_error = NULL;
}

static struct ws_error *handle_error(struct ws_pass *pass, const struct ws_pasted_line *line,
                                     struct ws_error *error)
{
    if (pass->doubtful_position < pass->progress->last_header)
        ws_pass_deinit(pass);
    const bool doubtful = pass->reader.error_is_doubtful;
    pass->reader.error_is_doubtful = false;
    if (!doubtful)
        return ws_error_wrap(error, "%s:%zu", pass->name, line->number);
    pass->reader.passed_over = true;
    if (pass->doubtful_error) {
        ws_error_destroy(error);
    } else {
        pass->doubtful_error = ws_error_wrap(error, "%s:%zu", pass->name, line->number);
        pass->doubtful_position = line->position;
    }
    return NULL;
}

/* perf may measure the launcher itself, and the ranks' own output then lies among its intervals. */
static bool starts_rank(const struct ws_pass *pass, const struct ws_pasted_line *line)
{
    const ws_captures *all = &pass->reader.captures;
    return line->tag != pass->tag &&
           (line->is_timed || !all->count || isnan(all->at[all->count - 1].last_time));
}

static struct ws_error *read_line(struct ws_pass *pass, const struct ws_pasted_line *line,
                                  bool *used)
{
    struct ws_capture_reader *reader = &pass->reader;
    if (!line->is_timed &&
        ws_skip_prefix_nocase(line->text + strspn(line->text, " \t"), "# started on")) {
        reader->finished = true;
        reader->cgroup = NULL;
    }
    const bool is_next_rank = starts_rank(pass, line);
    reader->finished |= is_next_rank;
    reader->position = line->position;
    reader->line = (int)line->number;
    reader->is_timed = line->is_timed;
    reader->passed_over = false;
    if (line->after_blank && !reader->gap)
        reader->gap = WS_GAP_BLANK;
    const size_t captures = reader->captures.count;
    const size_t values = reader->values;
    const bool was_in_block = reader->in_block;
    struct ws_error *error = pass->read(reader, line->text, line->length);
    if (error)
        error = handle_error(pass, line, error);
    if (reader->passed_over)
        reader->gap = WS_GAP_TEXT;
    if (reader->passed_over && was_in_block && !reader->is_speculative &&
        pass->passed++ < WS_LINES_SEARCHED)
        ws_note_if_count(reader, line->text, reader->line);
    const bool added = captures != reader->captures.count || values != reader->values;
    if (added || is_next_rank)
        pass->tag = line->tag;
    *used = added || was_in_block;
    return error;
}

/* Whether both lines are of one interval, so that they are in one layout. */
static bool have_same_time(const struct ws_pasted_line *one, const struct ws_pasted_line *other)
{
    const size_t length = one->is_timed ? strcspn(one->text, ".") + sizeof(".123456789") : 0;
    return length && strncmp(one->text, other->text, length) == 0;
}

struct ws_error *ws_read_lines(struct ws_pass *pass, struct ws_pasted_line *lines, size_t count)
{
    WS_SCRATCH_ARENA(scratch, pass->reader.arena);
    pass->reader.scratch = &scratch;
    struct ws_error *error = NULL;
    const struct ws_pasted_line *last_used = NULL;
    for (size_t i = 0; !error && i < count; i++) {
        struct ws_pasted_line *line = &lines[i];
        bool used = false;
        error = read_line(pass, line, &used);
        if (used)
            last_used = line;
        const bool idle =
            !used && last_used && !pass->reader.passed_over && have_same_time(last_used, line);
        line->use = used ? WS_LINE_USED : idle ? WS_LINE_IDLE : WS_LINE_UNUSED;
        if (i % LINES_PER_SCRATCH == 0)
            ws_arena_deinit(&scratch);
    }
    pass->reader.scratch = NULL;
    return error ? error : ws_arena_error(pass->reader.arena);
}

void ws_drop_lines(ws_pasted_lines *lines, enum ws_line_outcome use)
{
    size_t left = 0;
    WS_EACH (line, *lines) {
        if (line->use < use)
            lines->at[left++] = *line;
    }
    lines->count = left;
}

/* Whether the next row is read as it would be by a pass that had seen no line. */
static bool is_between_rows(const struct ws_pass *pass)
{
    return !pass->reader.in_block && !pass->reader.columns.count && !pass->tag;
}

/* Parses the lines, and returns whether all that the pass has read is one run's intervals. */
static bool parse_ahead(struct ws_pass *pass, struct ws_pasted_line *lines, size_t count)
{
    struct ws_error *error = ws_read_lines(pass, lines, count);
    const struct ws_capture_reader *reader = &pass->reader;
    const struct ws_capture *capture = reader->captures.at;
    const bool plain = !error && !pass->doubtful_error && !reader->tokenizer->lacked_catalog &&
                       is_between_rows(pass) && !reader->finished && reader->captures.count == 1 &&
                       capture->rows.count && !isnan(capture->last_time) && capture->elapsed < 0;
    ws_error_destroy(error);
    ws_pass_deinit(pass);
    return plain;
}

static bool start_speculation(struct ws_speculation *speculation, struct ws_arena *arena,
                              const struct ws_layout *layout, const struct ws_core *vocabulary)
{
    static const struct ws_paste_progress no_header = {0};
    speculation->tokenizer.lacked_catalog = false;
    speculation->pass = (struct ws_pass){.reader = {.arena = arena,
                                                    .tokenizer = &speculation->tokenizer,
                                                    .vocabulary = vocabulary,
                                                    .separator = layout->separator,
                                                    .is_speculative = true},
                                         .read = layout->read,
                                         .name = "",
                                         .progress = &no_header};
    struct ws_capture *capture = ws_capture_begin(&speculation->pass.reader);
    if (capture)
        capture->rows = speculation->room.rows;
    return capture;
}

void ws_speculate(struct ws_speculation *speculation, struct ws_arena *arena,
                  const struct ws_layout *layout, const struct ws_core *vocabulary,
                  ws_pasted_lines *lines)
{
    speculation->is_valid = false;
    speculation->tokenizer.arena = &speculation->words;
    if (!WS_RESERVE(&speculation->words, speculation->room.rows, lines->count))
        return;
    for (size_t i = 0; !speculation->is_valid && i < lines->count && i < MAX_LINES_BEFORE_ROW;
         i++) {
        speculation->first_line = i;
        speculation->is_valid = start_speculation(speculation, arena, layout, vocabulary) &&
                                parse_ahead(&speculation->pass, &lines->at[i], 1);
    }
    const size_t first = speculation->first_line;
    speculation->is_valid =
        speculation->is_valid && start_speculation(speculation, arena, layout, vocabulary) &&
        parse_ahead(&speculation->pass, &lines->at[first], lines->count - first) &&
        !speculation->words.failed;
}

struct ws_error *ws_read_or_adopt(struct ws_pass *pass, const struct ws_speculation *speculation,
                                  ws_pasted_lines *lines, size_t lines_before)
{
    const size_t first = speculation->is_valid ? speculation->first_line : 0;
    WS_TRY(ws_read_lines(pass, lines->at, first));
    if (!speculation->is_valid || !is_between_rows(pass))
        return ws_read_lines(pass, lines->at + first, lines->count - first);
    ws_capture_adopt(&pass->reader, &speculation->pass.reader, (int)lines_before);
    return ws_arena_error(pass->reader.arena);
}
