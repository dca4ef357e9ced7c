/* Undoes what terminals, mail, chat, launchers and spreadsheets do to a capture's lines. */
#pragma once

#include "source/perfstat/capture.h"

/* A longer line is the program's own output, and is dropped. */
#define WS_MAX_PASTED_LINE_LENGTH 65536

/* What a layout made of a line. */
enum ws_line_outcome {
    WS_LINE_UNUSED,
    /* It is part of an interval and adds nothing, as most metrics do. */
    WS_LINE_IDLE,
    WS_LINE_USED,
};

struct ws_pasted_line {
    const char *text;
    size_t length;
    /* Its line number in the file, from 1. */
    size_t number;
    /* Identifies the rank and stream that a launcher's prefix named; 0 without a prefix. */
    long tag;
    /* Its position after the lines have been sorted by rank. */
    size_t position;
    bool after_blank;
    /* It begins with the time of an interval. */
    bool is_timed;
    /* The sign in front of it that may be a diff's, which is one of "-+<>"; or 0. */
    char diff_mark;
    enum ws_line_outcome use;
};
typedef WS_VEC(struct ws_pasted_line) ws_pasted_lines;

/* How much of an input has been cleaned. */
struct ws_paste_progress {
    size_t lines;
    size_t positions;
    /* The position of the last header of perf's. */
    size_t last_header;
};

/*
 * Fills the empty `lines` from an input or a piece of one, which ends with a NUL. They live in
 * `text`, which is changed, and in the arena.
 */
void ws_clean_pasted_text(struct ws_arena *arena, const struct ws_core *vocabulary, char *text,
                          size_t length, struct ws_paste_progress *progress,
                          ws_pasted_lines *lines);
/*
 * Where a long input can be cut into pieces that are cleaned apart, which is between two rows of
 * intervals. Returns the length before the last such place in the text, or 0.
 */
size_t ws_find_cut(const char *text, size_t length);

/* Strips the prefixes of srun and mpirun, and brings each rank's lines together. */
void ws_sort_by_rank(struct ws_arena *arena, ws_pasted_lines *lines);
