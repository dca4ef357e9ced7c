/* Saved results; docs/json.md describes them. */
#pragma once

#include "base/json_writer.h"
#include "catalog/catalog.h"
#include "model/comparison.h"
#include "source/dataset.h"

enum {
    WS_SAVED_FORMAT = 1
};

/* These write a document's members into the open object, and set `failed` if memory runs out. */
void ws_write_saved(struct ws_json *json, const ws_results *results);
void ws_write_comparison(struct ws_json *json, const struct ws_comparison *comparison);
/* What both documents begin with: `format` and `results`. */
void ws_write_results_member(struct ws_json *json, const ws_results *results);

/*
 * Adds each input of the saved results in the text, which may have a program's output before and
 * between them. It adds nothing if there are none. With `merges`, a rank is read only for its sums.
 */
struct ws_error *ws_read_saved(struct ws_arena *arena, const struct ws_catalog *catalog,
                               const char *name, const char *text, bool merges,
                               ws_datasets *datasets);
