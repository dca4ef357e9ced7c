/* Reads a long capture a piece at a time, so that its text is never all in memory. */
#pragma once

#include "base/input.h"
#include "base/parallel.h"
#include "source/perfstat/paste.h"

struct ws_piece {
    /* Below WS_PIPELINE_SLOTS. No two pieces have one slot at a time. */
    size_t slot;
    /* It and the lines last until the piece has been taken. */
    struct ws_arena arena;
    ws_pasted_lines lines;
    /* How many lines the earlier pieces had. It is known only when the piece is taken. */
    size_t lines_before;
};

struct ws_piece_stages {
    /* For several pieces at once. Their lines are then numbered from the piece's start. */
    void (*prepare)(void *context, struct ws_piece *piece);
    /* For one piece at a time, in order. */
    struct ws_error *(*take)(void *context, struct ws_piece *piece);
    void *context;
};

/* Consumes nothing. The length is 0 if the input is short, or does not begin with timed lines. */
struct ws_error *ws_peek_first_piece(struct ws_input *file, const char **text, size_t *length);
/* Passes on the cleaned lines of each piece, until the end or the first error. */
struct ws_error *ws_each_piece(struct ws_input *file, const struct ws_core *vocabulary,
                               struct ws_paste_progress *progress,
                               const struct ws_piece_stages *stages);
