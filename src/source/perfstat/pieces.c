#include "source/perfstat/pieces.h"

#include <stdatomic.h>
#include <string.h>

enum {
    /* A piece and its lines stay in the L2 cache. */
    PIECE_SIZE = 128 << 10,
    TYPICAL_LINES = PIECE_SIZE / 48,
    /* A quarter of the work is done in order. */
    MAX_THREADS = 4,
};

typedef WS_BUFFER(char) text_buffer;

struct ws_error *ws_peek_first_piece(struct ws_input *file, const char **text, size_t *length)
{
    size_t got = 0;
    WS_TRY(ws_input_peek(file, PIECE_SIZE, text, &got));
    *length = got == PIECE_SIZE && !memchr(*text, 0, got) ? ws_find_cut(*text, got) : 0;
    return NULL;
}

/* Reads on until the text has a place to cut, or the input ends. Sets the length before that. */
static struct ws_error *read_to_cut(struct ws_arena *arena, struct ws_input *file,
                                    text_buffer *text, size_t *length)
{
    for (*length = 0; !*length;) {
        WS_TRY(ws_check_text_size(file->name, text->count));
        if (!WS_BUFFER_RESERVE(arena, *text, text->count + PIECE_SIZE + 1))
            return &ws_enomem;
        char *more = text->at + text->count;
        size_t got = 0;
        WS_TRY(ws_input_read(file, more, PIECE_SIZE, &got));
        if (memchr(more, 0, got))
            return ws_error_not_text(file);
        text->count += got;
        more[got] = '\0';
        if (got < PIECE_SIZE) {
            *length = text->count;
            break;
        }
        /* The first line of what was added may be only the end of one. */
        const char *line = more > text->at ? strchr(more, '\n') : more;
        const size_t cut = line ? ws_find_cut(line, (size_t)(more + got - line)) : 0;
        *length = cut ? (size_t)(line - text->at) + cut : 0;
    }
    return NULL;
}

struct piece_slot {
    struct ws_piece piece;
    /* It owns these two, which are used again for each piece. */
    struct ws_arena lasting;
    text_buffer text;
    ws_pasted_lines room;
    struct ws_paste_progress progress;
    /* Why the piece could not be read. */
    struct ws_error *error;
};

struct piece_reader {
    struct ws_input *file;
    const struct ws_core *vocabulary;
    struct ws_paste_progress *progress;
    const struct ws_piece_stages *stages;
    struct ws_arena arena;
    /* What was read behind the last cut. */
    text_buffer rest;
    bool ended;
    struct ws_error *error;
    atomic_bool failed;
    struct piece_slot slots[WS_PIPELINE_SLOTS];
};

static bool set_text(struct ws_arena *arena, text_buffer *text, const char *bytes, size_t length)
{
    if (!WS_BUFFER_RESERVE(arena, *text, length + 1) || !text->at)
        return false;
    memcpy(text->at, bytes, length);
    text->count = length;
    return true;
}

static struct ws_error *fill_slot(struct piece_reader *reader, struct piece_slot *slot)
{
    text_buffer *text = &slot->text;
    size_t length = 0;
    if (!set_text(&slot->lasting, text, reader->rest.at, reader->rest.count) ||
        !WS_RESERVE(&slot->lasting, slot->room, TYPICAL_LINES))
        return &ws_enomem;
    WS_TRY(read_to_cut(&slot->lasting, reader->file, text, &length));
    if (!set_text(&reader->arena, &reader->rest, text->at + length, text->count - length))
        return &ws_enomem;
    text->at[text->count = length] = '\0';
    return NULL;
}

static bool read_piece(void *context, size_t number)
{
    struct piece_reader *reader = context;
    if (reader->ended || atomic_load(&reader->failed))
        return false;
    struct piece_slot *slot = &reader->slots[number];
    slot->piece.slot = number;
    slot->error = fill_slot(reader, slot);
    reader->ended = slot->error || !reader->rest.count;
    return true;
}

static void clean_piece(void *context, size_t number)
{
    struct piece_reader *reader = context;
    struct piece_slot *slot = &reader->slots[number];
    if (slot->error)
        return;
    slot->piece.lines = slot->room;
    ws_clean_pasted_text(&slot->piece.arena, reader->vocabulary, slot->text.at, slot->text.count,
                         &slot->progress, &slot->piece.lines);
    reader->stages->prepare(reader->stages->context, &slot->piece);
    slot->error = ws_arena_error(&slot->piece.arena);
}

/* Numbers the piece's lines from the start of the input. */
static void place_piece(struct ws_paste_progress *all, struct piece_slot *slot)
{
    slot->piece.lines_before = all->lines;
    WS_EACH (line, slot->piece.lines) {
        line->number += all->lines;
        line->position += all->positions;
    }
    if (slot->progress.last_header)
        all->last_header = all->positions + slot->progress.last_header;
    all->lines += slot->progress.lines;
    all->positions += slot->progress.positions;
}

static void take_piece(void *context, size_t number)
{
    struct piece_reader *reader = context;
    struct piece_slot *slot = &reader->slots[number];
    if (reader->error) {
        ws_error_destroy(slot->error);
    } else if (slot->error) {
        reader->error = slot->error;
    } else {
        place_piece(reader->progress, slot);
        reader->error = reader->stages->take(reader->stages->context, &slot->piece);
    }
    atomic_store(&reader->failed, reader->error != NULL);
    ws_arena_deinit(&slot->piece.arena);
}

struct ws_error *ws_each_piece(struct ws_input *file, const struct ws_core *vocabulary,
                               struct ws_paste_progress *progress,
                               const struct ws_piece_stages *stages)
{
    struct piece_reader reader = {
        .file = file, .vocabulary = vocabulary, .progress = progress, .stages = stages};
    if (set_text(&reader.arena, &reader.rest, file->head, file->head_size))
        ws_run_pipeline(&(struct ws_stages){.read = read_piece,
                                            .work = clean_piece,
                                            .commit = take_piece,
                                            .context = &reader,
                                            .max_threads = MAX_THREADS});
    else
        reader.error = &ws_enomem;
    for (size_t slot = 0; slot < WS_LENGTH(reader.slots); slot++)
        ws_arena_deinit(&reader.slots[slot].lasting);
    ws_arena_deinit(&reader.arena);
    return reader.error;
}
