/*
 * A JSON document as a tree. A saved result can be larger than memory,
 * so the tree of a large document leaves the elements of its arrays in the file, and they are
 * parsed again, a batch at a time, if they are asked for.
 */
#pragma once

#include "base/arena.h"

#include <stdint.h>

enum ws_json_type {
    WS_JSON_NULL,
    WS_JSON_FALSE,
    WS_JSON_TRUE,
    WS_JSON_NUMBER,
    WS_JSON_STRING,
    WS_JSON_ARRAY,
    WS_JSON_OBJECT,
    /* Successive elements that were left in the file. No function returns one. */
    WS_JSON_BATCH,
};

struct ws_json_value {
    /* NULL unless it is a member of an object. */
    const char *key;
    union {
        const char *text;
        struct ws_json_value *children;
        struct ws_json_batches *batches;
        /* Where a batch starts in the file. */
        uint64_t offset;
    };
    enum ws_json_type type;
    /* The array has `batches` in the place of `children`. */
    bool has_batches;
    uint32_t count;
    union {
        /* Where the next search of an object starts, since members are mostly read in order. */
        uint32_t next;
        /* A batch's length in the file. */
        uint32_t length;
    };
};

struct ws_json_batches {
    struct ws_json_document *document;
    /* Each is a batch, or one element that was too large for a batch. */
    struct ws_json_value *parts;
    /* The part that was used last, and the position of its first element. */
    size_t part;
    size_t first;
};

struct ws_json_document {
    /* NULL if the JSON is damaged; `problem` then says how. */
    struct ws_json_value *root;
    const char *problem;
    /* Where in the file it ends, or is damaged. */
    uint64_t end;
    /* A part could not be read again, as the file has changed or memory ran out. */
    bool changed;

    int file;
    struct ws_arena arena;
    /* The one batch that is in memory, and its elements. */
    const struct ws_json_value *batch;
    struct ws_json_value *elements;
    struct ws_arena batch_arena;
};

void ws_json_document_deinit(struct ws_json_document *document);
/* Returns the error of reading the document; or, if the file has changed, that in its place. */
struct ws_error *ws_json_outcome(const struct ws_json_document *document, const char *name,
                                 struct ws_error *error);
/* The line on which the document ends or is damaged, counted from 1. */
uint64_t ws_json_last_line(const struct ws_json_document *document);

/* Each of these accepts NULL and a value of another type, and then gives NULL, 0 or NAN. */
struct ws_json_value *ws_json_member(struct ws_json_value *object, const char *key);
/* The element lasts until one is taken from the same array, or from any that is not inside it. */
struct ws_json_value *ws_json_element(const struct ws_json_value *array, size_t position);
size_t ws_json_count(const struct ws_json_value *container);
const char *ws_json_as_string(const struct ws_json_value *value);
/* NAN also for a number that is too large for a double. */
double ws_json_as_number(const struct ws_json_value *value);
