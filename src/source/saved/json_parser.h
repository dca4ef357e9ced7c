/* Builds the tree of a JSON document with YAJL, which takes a fifth of Jansson's time. */
#pragma once

#include "source/saved/json_tree.h"

/*
 * Parses the object at an offset of a regular file, which must stay open. The document must be
 * zeroed, and must not move. This fails only for lack of memory or of the library.
 */
struct ws_error *ws_json_parse(int file, uint64_t offset, struct ws_json_document *document);
/* The batch's elements; NULL if memory ran out, or the file no longer holds them. */
struct ws_json_value *ws_json_parse_batch(struct ws_arena *arena, int file,
                                          const struct ws_json_value *batch);
