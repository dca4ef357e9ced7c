#include "source/saved/json_tree.h"

#include "base/input.h"
#include "base/text.h"
#include "source/saved/json_parser.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void ws_json_document_deinit(struct ws_json_document *document)
{
    ws_arena_deinit(&document->arena);
    ws_arena_deinit(&document->batch_arena);
    *document = (struct ws_json_document){0};
}

struct ws_error *ws_json_outcome(const struct ws_json_document *document, const char *name,
                                 struct ws_error *error)
{
    if (!document->changed)
        return error;
    ws_error_destroy(error);
    WS_TRY(ws_arena_error(&document->batch_arena));
    return ws_error_changed(name);
}

uint64_t ws_json_last_line(const struct ws_json_document *document)
{
    char text[BUFSIZ];
    uint64_t line = 1;
    for (uint64_t offset = 0; offset < document->end; offset += sizeof(text)) {
        const size_t size = ws_read_at(document->file, offset, text, sizeof(text));
        for (size_t i = 0; i < size && offset + i < document->end; i++)
            line += text[i] == '\n';
    }
    return line;
}

struct ws_json_value *ws_json_member(struct ws_json_value *object, const char *key)
{
    for (uint32_t tried = 0; object && object->type == WS_JSON_OBJECT && tried < object->count;
         tried++) {
        struct ws_json_value *member = &object->children[object->next];
        object->next = object->next + 1 < object->count ? object->next + 1 : 0;
        if (*member->key == *key && strcmp(member->key, key) == 0)
            return member;
    }
    return NULL;
}

size_t ws_json_count(const struct ws_json_value *container)
{
    return container ? container->count : 0;
}

static size_t elements_in(const struct ws_json_value *part)
{
    return part->type == WS_JSON_BATCH ? part->count : 1;
}

static struct ws_json_value *batched_element(struct ws_json_batches *batches, size_t position)
{
    if (position < batches->first)
        batches->part = batches->first = 0;
    while (position - batches->first >= elements_in(&batches->parts[batches->part]))
        batches->first += elements_in(&batches->parts[batches->part++]);
    struct ws_json_value *part = &batches->parts[batches->part];
    if (part->type != WS_JSON_BATCH)
        return part;
    struct ws_json_document *document = batches->document;
    if (document->batch != part) {
        ws_arena_deinit(&document->batch_arena);
        document->batch = part;
        document->elements = ws_json_parse_batch(&document->batch_arena, document->file, part);
        document->changed |= !document->elements;
    }
    return document->elements ? &document->elements[position - batches->first] : NULL;
}

struct ws_json_value *ws_json_element(const struct ws_json_value *array, size_t position)
{
    if (position >= ws_json_count(array) || array->type != WS_JSON_ARRAY)
        return NULL;
    return array->has_batches ? batched_element(array->batches, position)
                              : &array->children[position];
}

const char *ws_json_as_string(const struct ws_json_value *value)
{
    return value && value->type == WS_JSON_STRING ? value->text : NULL;
}

/* Up to 15 digits and their power of ten are exact, so one division rounds as strtod() does. */
static double parse_number(const char *text)
{
    uint64_t digits = 0;
    uint64_t divisor = 1;
    const char *next = text;
    for (bool in_fraction = false; next - text < DBL_DIG; next++) {
        if (*next == '.') {
            in_fraction = true;
        } else if (ws_is_digit(*next)) {
            digits = 10 * digits + (uint64_t)(*next - '0');
            divisor *= in_fraction ? 10 : 1;
        } else {
            break;
        }
    }
    return *next ? strtod(text, NULL) : (double)digits / (double)divisor;
}

double ws_json_as_number(const struct ws_json_value *value)
{
    const double number = value && value->type == WS_JSON_NUMBER ? parse_number(value->text) : NAN;
    return isfinite(number) ? number : NAN;
}
