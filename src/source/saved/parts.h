/* Reads a saved result's intervals and scopes from its file, after the rest of it. */
#pragma once

#include "base/input.h"
#include "model/saved_parts.h"
#include "source/saved/codec.h"

/* A file that can be read again for as long as the arena lasts. */
struct ws_saved_file;
/* There may be thousands, so of the files that share `open_by_name`, one is open at a time. */
struct ws_error *ws_keep_saved_file(struct ws_arena *arena, const struct ws_input *input,
                                    struct ws_saved_file **open_by_name,
                                    struct ws_saved_file **file);

/* Where a result is: its document's offset in the file, and its position in that. */
struct ws_result_place {
    struct ws_saved_file *file;
    uint64_t offset;
    size_t position;
};

/* Whether the result that the codec has open has intervals or scopes. */
bool ws_has_saved_parts(struct ws_codec *codec);
/* NULL when memory is out. */
struct ws_saved_parts *ws_locate_saved_parts(struct ws_codec *codec, struct ws_result_place place);
