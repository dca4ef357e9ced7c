/* The reading of an input's lines in one layout. */
#pragma once

#include "source/perfstat/layout.h"

struct ws_pass {
    struct ws_capture_reader reader;
    ws_line_reader *read;
    /* The input's name in messages. */
    const char *name;
    const struct ws_paste_progress *progress;
    /* The tag of the rank whose output is being read. */
    long tag;
    /* How many lines between a header and its footer were no rows. */
    size_t passed;
    /* The first error since the last header, which stands unless another header follows. */
    struct ws_error *doubtful_error;
    size_t doubtful_position;
};

void ws_pass_deinit(struct ws_pass *pass);
/* Parses the lines, and sets the `use` of each. */
struct ws_error *ws_read_lines(struct ws_pass *pass, struct ws_pasted_line *lines, size_t count);
/* Leaves only the lines whose use is less than this. */
void ws_drop_lines(ws_pasted_lines *lines, enum ws_line_outcome use);

/*
 * A speculative parse of a piece, made on another thread before the lines above it are parsed. It
 * gives the same rows if they only continue a run of intervals, as is checked afterwards.
 */
struct ws_speculation {
    /* It owns the words of all the pieces that it has parsed, to which their rows refer. */
    struct ws_arena words;
    struct ws_tokenizer tokenizer;
    /* Room for the rows, which is used again for each piece. */
    struct ws_capture room;
    struct ws_pass pass;
    /* The parse begins at this line, which has a row. */
    size_t first_line;
    bool is_valid;
};

/* Parses the lines ahead. It uses no catalog, and changes only `speculation`. */
void ws_speculate(struct ws_speculation *speculation, struct ws_arena *arena,
                  const struct ws_layout *layout, const struct ws_core *vocabulary,
                  ws_pasted_lines *lines);
/* As ws_read_lines(), but it adopts the speculation's rows if it can, and renumbers their lines. */
struct ws_error *ws_read_or_adopt(struct ws_pass *pass, const struct ws_speculation *speculation,
                                  ws_pasted_lines *lines, size_t lines_before);
