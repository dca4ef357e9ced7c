/* Saved results; docs/json.md describes them. */
#pragma once

#include "base/input.h"
#include "base/json_writer.h"
#include "catalog/catalog.h"
#include "model/comparison.h"
#include "source/dataset.h"
#include "source/saved/json_tree.h"

enum {
    WS_SAVED_FORMAT = 1
};

/* These write a document's members into the open object, and set `failed` if memory runs out. */
void ws_write_saved(struct ws_json *json, const ws_results *results);
void ws_write_comparison(struct ws_json *json, const struct ws_comparison *comparison);
/* What both documents begin with: `format` and `results`. */
void ws_write_results_member(struct ws_json *json, const ws_results *results);

struct ws_saved_options {
    /* A rank is read only for its sums. */
    bool merges;
    /* Reading stops as soon as there are more inputs than this, unless they are ranks. */
    size_t max_inputs;
    /* Each document is parsed into this. It is zeroed, or has the one at the file's start. */
    struct ws_json_document *parsed;
    /* Which file is open to read its intervals again. It starts as NULL, and lives in the arena. */
    struct ws_saved_file **open_file;
};

/*
 * Adds each input of the saved results in a seekable text, which may have a program's output before
 * and between them. It adds nothing if there are none.
 */
struct ws_error *ws_read_saved(struct ws_arena *arena, struct ws_catalog *catalog,
                               const struct ws_input *input, struct ws_saved_options options,
                               ws_datasets *datasets);
