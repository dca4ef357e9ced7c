/*
 * Reads or writes JSON through one description. A description is a function that names each member
 * of a struct with these calls. When writing, they leave the member alone; when reading, they set
 * it.
 */
#pragma once

#include "base/json_writer.h"
#include "base/tristate.h"
#include "base/unit.h"
#include "catalog/core.h"
#include "model/counts.h"
#include "model/field.h"
#include "source/saved/json_tree.h"

enum {
    /* In one list of nodes, metrics, warnings or the like. */
    WS_MAX_SAVED_NAMES = 4096,
    /* The descriptions nest less deeply. */
    WS_MAX_CODEC_DEPTH = 16,
};

/* Set the arena, and either the writer or the document as `objects[0]`. */
struct ws_codec {
    struct ws_arena *arena;
    struct ws_json *writer;
    /* When reading, it orders nodes and metrics, since JSON objects have no order. */
    const struct ws_core *core;
    /* The open objects, outermost first. One that the document lacks is NULL. */
    struct ws_json_value *objects[WS_MAX_CODEC_DEPTH];
    int depth;
    /* The first key that had a wrong value, so that a description needs few checks. */
    const char *bad_key;
    /* The limit that the bad key exceeded, or 0 if it was wrong in another way. */
    size_t exceeded;
};

enum ws_codec_flags {
    /* The value is written, whatever it is. */
    WS_ALWAYS = 0,
    /* An unknown value, an empty list or false is left out; or is written as null. */
    WS_OMIT = 1 << 0,
    WS_NULLABLE = 1 << 1,
    /* Reading fails without it. */
    WS_REQUIRED = 1 << 2,
    /* It is written to six decimals, as it is no exact count. */
    WS_ROUNDED = 1 << 3,
    /* The list may be longer than WS_MAX_SAVED_NAMES, as nothing searches it. */
    WS_UNBOUNDED = 1 << 4,
    /* A name that is not among an enum's is read as the unknown value. */
    WS_OPEN_ENDED = 1 << 5,
    /* It is always written, but has a sound default. Any other such number must be there. */
    WS_HAS_DEFAULT = 1 << 6,
};

static inline bool ws_codec_reads(const struct ws_codec *codec)
{
    return !codec->writer;
}

/* These two do nothing when writing. */
void ws_codec_require(struct ws_codec *codec, bool valid, const char *key);
void ws_codec_limit(struct ws_codec *codec, size_t count, size_t max, const char *key);
/* When reading, the member of that type; NULL if it is absent or null, or after a fault. */
struct ws_json_value *ws_codec_member(struct ws_codec *codec, const char *key,
                                      enum ws_json_type type);
/* `present` when writing; when reading, whether the document has the key. */
bool ws_codec_has(const struct ws_codec *codec, const char *key, bool present);

void ws_codec_open(struct ws_codec *codec, const char *key);
/* Opens the object only where ws_codec_has() holds, and returns whether it did. */
bool ws_codec_open_if(struct ws_codec *codec, const char *key, bool present);
void ws_codec_close(struct ws_codec *codec);

/* Where a call takes `unknown`, that is the member's value for a key that is absent or null. */
void ws_codec_string(struct ws_codec *codec, const char *key, const char **text, unsigned flags);
void ws_codec_number(struct ws_codec *codec, const char *key, double *number, double unknown,
                     unsigned flags);
void ws_codec_int(struct ws_codec *codec, const char *key, int *number, int unknown,
                  unsigned flags);
void ws_codec_count(struct ws_codec *codec, const char *key, uint64_t *count, unsigned flags);
void ws_codec_size(struct ws_codec *codec, const char *key, size_t *size, unsigned flags);
/* As a string in hexadecimal, since a JSON number cannot hold 64 bits. */
void ws_codec_hex(struct ws_codec *codec, const char *key, uint64_t *number, unsigned flags);
void ws_codec_bool(struct ws_codec *codec, const char *key, bool *value, unsigned flags);
void ws_codec_tristate(struct ws_codec *codec, const char *key, enum ws_tristate *value);
void ws_codec_unit(struct ws_codec *codec, const char *key, struct ws_unit *unit);
void ws_codec_strings(struct ws_codec *codec, const char *key, ws_strings *strings, unsigned flags);
/*
 * No number may be negative, and those that are read cannot be changed. `array` is what to read,
 * and `key` is NULL inside an array.
 */
void ws_codec_numbers(struct ws_codec *codec, const char *key, const struct ws_json_value *array,
                      ws_doubles *numbers);
/* Each of a row's numeric columns. */
void ws_codec_fields(struct ws_codec *codec, const struct ws_field *fields, void *row);

/* An enum, by its names. The first value is the unknown one. Returns the value, read or not. */
unsigned ws_codec_choice(struct ws_codec *codec, const char *key, unsigned value,
                         const char *const *names, size_t count, unsigned flags);
#define WS_CODEC_ENUM(codec, key, member, names, flags)                          \
    do {                                                                         \
        const unsigned chosen =                                                  \
            ws_codec_choice(codec, key, member, names, WS_LENGTH(names), flags); \
        if (ws_codec_reads(codec))                                               \
            (member) = chosen;                                                   \
    } while (0)

/* For values that follow from others: they are written for other programs, and never read. */
void ws_codec_put_string(struct ws_codec *codec, const char *key, const char *text, unsigned flags);
void ws_codec_put_number(struct ws_codec *codec, const char *key, double number, unsigned flags);

/* A WS_VEC of any type. */
struct ws_codec_vec {
    void *at;
    size_t *count;
    size_t *capacity;
    size_t element_size;
};
#define WS_CODEC_VEC(vec)                               \
    ((struct ws_codec_vec){.at = &(vec).at,             \
                           .count = &(vec).count,       \
                           .capacity = &(vec).capacity, \
                           .element_size = sizeof(*(vec).at)})

struct ws_codec_list {
    const char *key;
    struct ws_json_value *array;
    size_t count;
    /* One more than the position of the open element. */
    size_t entered;
    bool omitted;
};
struct ws_codec_list ws_codec_begin_list(struct ws_codec *codec, const char *key,
                                         struct ws_codec_vec vec, unsigned flags);
bool ws_codec_next(struct ws_codec *codec, struct ws_codec_list *list);

/* Loops over a list of objects, with each open in turn. When reading, each starts zeroed. */
#define WS_CODEC_EACH(item, codec, key, vec, flags)                                      \
    for (struct ws_codec_list item##_list =                                              \
             ws_codec_begin_list(codec, key, WS_CODEC_VEC(vec), flags);                  \
         ws_codec_next(codec, &item##_list);)                                            \
        for (__typeof__(*(vec).at) *(item) = &(vec).at[item##_list.entered - 1]; (item); \
             (item) = NULL)

/*
 * Opens an object that has a member for each element, under the element's name. When reading, the
 * elements are made, with only their names set, in the order of the codec's core and then of the
 * alphabet. The name is an element's first member.
 */
void ws_codec_open_map(struct ws_codec *codec, const char *key, struct ws_codec_vec vec,
                       unsigned flags);
