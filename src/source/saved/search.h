/* Finds saved results in a file, which may have a program's output before and between them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum ws_search_outcome {
    WS_FOUND_NOTHING,
    /* An object that starts as ours do, with a number for `format`. */
    WS_FOUND_DOCUMENT,
    /* Another object, which may be ours after a tool such as jq has reordered its keys. */
    WS_FOUND_OBJECT,
    WS_FOUND_BINARY,
};

/* Whether the file starts with an object, or has a document anywhere. */
bool ws_may_hold_saved(int file);
/*
 * Moves the offset to the next document. With `any_object`, it also stops at any object that has
 * only white space before it.
 */
enum ws_search_outcome ws_find_saved(int file, bool any_object, uint64_t *offset);
