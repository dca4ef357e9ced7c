/* Reads input files and streams, and makes temporary files. */
#pragma once

#include "base/arena.h"

#include <stdint.h>

/* An open file or stream, whose first bytes tell its kind. */
struct ws_input {
    /* The path, or "standard input". NULL until it is open. */
    const char *name;
    int file;
    char head[8];
    size_t head_size;
    /* What ws_input_peek() saw. Reading goes on from `peeked_next`, and then from the file. */
    char *peeked;
    size_t peeked_size;
    size_t peeked_next;
};

/* "-" is standard input. The path must outlive the input. */
struct ws_error *ws_input_open(struct ws_input *input, const char *path);
/* Accepts a zeroed input. */
void ws_input_deinit(struct ws_input *input);

/* Shows up to `size` of the first bytes, once. Nothing but the head may have been read. */
struct ws_error *ws_input_peek(struct ws_input *input, size_t size, const char **bytes,
                               size_t *got);
/* Reads on behind the head, and fills the buffer as far as the input goes. */
struct ws_error *ws_input_read(struct ws_input *input, char *buffer, size_t size, size_t *filled);
/* Fails if that is more text than may be held in memory. */
struct ws_error *ws_check_text_size(const char *name, size_t size);

/* Reads all the text into the arena, as UTF-8 without a byte order mark. */
struct ws_error *ws_input_text(struct ws_arena *arena, struct ws_input *input, char **text);
/* Lets pread() work, by copying a stream into a temporary file without a name. */
struct ws_error *ws_input_make_seekable(struct ws_input *input);
/*
 * The same for text, which it also converts to UTF-8. So that an endless stream of other text does
 * not fill the disk, a long one is refused unless `is_wanted` accepts its start.
 */
struct ws_error *ws_input_make_seekable_text(struct ws_input *input, bool (*is_wanted)(int start));
struct ws_error *ws_error_not_text(const struct ws_input *input);

/* Opens a file and reads it as text. */
struct ws_error *ws_read_text(struct ws_arena *arena, const char *path, char **text);
/* Fills the buffer as far as the file goes, and returns how far that is. */
size_t ws_read_at(int file, uint64_t offset, void *buffer, size_t size);
/* A private file without a name, in $TMPDIR, or else in /tmp or memory. */
struct ws_error *ws_temporary_file(int *file);

struct stat;
/* Whether both are of one file, with the same size and time of modification. */
bool ws_is_unchanged(const struct stat *one, const struct stat *other);
WS_NEW_ERROR struct ws_error *ws_error_changed(const char *name);
