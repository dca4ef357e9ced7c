#include "source/saved/codec.h"

#include "base/order.h"
#include "base/spill.h"
#include "base/statistics.h"
#include "base/text.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

void ws_codec_require(struct ws_codec *codec, bool valid, const char *key)
{
    if (!valid && ws_codec_reads(codec) && !codec->bad_key)
        codec->bad_key = key;
}

void ws_codec_limit(struct ws_codec *codec, size_t count, size_t max, const char *key)
{
    if (count > max && ws_codec_reads(codec) && !codec->bad_key)
        codec->exceeded = max;
    ws_codec_require(codec, count <= max, key);
}

struct ws_json_value *ws_codec_member(struct ws_codec *codec, const char *key,
                                      enum ws_json_type type)
{
    struct ws_json_value *value = ws_json_member(codec->objects[codec->depth], key);
    if (!value || value->type == WS_JSON_NULL)
        return NULL;
    ws_codec_require(codec, value->type == type, key);
    return codec->bad_key ? NULL : value;
}

bool ws_codec_has(const struct ws_codec *codec, const char *key, bool present)
{
    if (!ws_codec_reads(codec))
        return present;
    const struct ws_json_value *value = ws_json_member(codec->objects[codec->depth], key);
    return value && value->type != WS_JSON_NULL;
}

static void enter(struct ws_codec *codec, const char *key, struct ws_json_value *object)
{
    if (!ws_codec_reads(codec))
        ws_json_open(codec->writer, key, '{');
    codec->objects[++codec->depth] = object;
}

void ws_codec_open(struct ws_codec *codec, const char *key)
{
    enter(codec, key, ws_codec_member(codec, key, WS_JSON_OBJECT));
}

bool ws_codec_open_if(struct ws_codec *codec, const char *key, bool present)
{
    if (!ws_codec_has(codec, key, present))
        return false;
    ws_codec_open(codec, key);
    return true;
}

void ws_codec_close(struct ws_codec *codec)
{
    if (!ws_codec_reads(codec))
        ws_json_close(codec->writer, '}');
    codec->depth--;
}

void ws_codec_put_string(struct ws_codec *codec, const char *key, const char *text, unsigned flags)
{
    if (!ws_codec_reads(codec) && (text || !(flags & WS_OMIT)))
        ws_json_string(codec->writer, key, text);
}

void ws_codec_string(struct ws_codec *codec, const char *key, const char **text, unsigned flags)
{
    ws_codec_put_string(codec, key, *text, flags);
    if (!ws_codec_reads(codec))
        return;
    *text = ws_copy(codec->arena, ws_json_as_string(ws_codec_member(codec, key, WS_JSON_STRING)));
    ws_codec_require(codec, *text || !(flags & WS_REQUIRED), key);
}

void ws_codec_put_number(struct ws_codec *codec, const char *key, double number, unsigned flags)
{
    if (!ws_codec_reads(codec) && (!isnan(number) || !(flags & WS_OMIT)))
        ws_json_number(codec->writer, key, flags & WS_ROUNDED ? ws_json_rounded(number) : number);
}

void ws_codec_number(struct ws_codec *codec, const char *key, double *number, double unknown,
                     unsigned flags)
{
    if (!ws_codec_reads(codec)) {
        const bool absent = *number == unknown && flags & (WS_OMIT | WS_NULLABLE);
        ws_codec_put_number(codec, key, absent ? NAN : *number, flags);
        return;
    }
    const struct ws_json_value *value = ws_codec_member(codec, key, WS_JSON_NUMBER);
    *number = value ? ws_json_as_number(value) : unknown;
    /* In the place of a number that was lost, a default would be shown as a figure. */
    const bool lost = !isnan(unknown) && !(flags & (WS_OMIT | WS_NULLABLE | WS_HAS_DEFAULT));
    ws_codec_require(codec, value ? !isnan(*number) : !lost && !(flags & WS_REQUIRED), key);
}

void ws_codec_int(struct ws_codec *codec, const char *key, int *number, int unknown, unsigned flags)
{
    double real = *number;
    ws_codec_number(codec, key, &real, unknown, flags);
    const bool valid = real >= -1 && real <= INT_MAX;
    ws_codec_require(codec, valid, key);
    if (ws_codec_reads(codec))
        *number = valid ? (int)real : unknown;
}

void ws_codec_count(struct ws_codec *codec, const char *key, uint64_t *count, unsigned flags)
{
    double real = (double)*count;
    ws_codec_number(codec, key, &real, 0, flags);
    ws_codec_require(codec, real >= 0, key);
    if (ws_codec_reads(codec))
        *count = ws_to_count(real);
}

void ws_codec_size(struct ws_codec *codec, const char *key, size_t *size, unsigned flags)
{
    uint64_t count = *size;
    ws_codec_count(codec, key, &count, flags);
    if (ws_codec_reads(codec))
        *size = (size_t)count;
}

void ws_codec_hex(struct ws_codec *codec, const char *key, uint64_t *number, unsigned flags)
{
    if (!ws_codec_reads(codec)) {
        char text[sizeof("0x") + 2 * sizeof(*number)];
        snprintf(text, sizeof(text), "0x%" PRIx64, *number);
        ws_codec_put_string(codec, key, *number || !(flags & WS_OMIT) ? text : NULL, flags);
        return;
    }
    const char *text = ws_json_as_string(ws_codec_member(codec, key, WS_JSON_STRING));
    *number = 0;
    ws_codec_require(codec, text ? ws_parse_u64(text, number) : !(flags & WS_REQUIRED), key);
}

void ws_codec_bool(struct ws_codec *codec, const char *key, bool *value, unsigned flags)
{
    if (ws_codec_reads(codec)) {
        const struct ws_json_value *member = ws_json_member(codec->objects[codec->depth], key);
        *value = member && member->type == WS_JSON_TRUE;
    } else if (*value || !(flags & WS_OMIT)) {
        ws_json_bool(codec->writer, key, *value);
    }
}

void ws_codec_tristate(struct ws_codec *codec, const char *key, enum ws_tristate *value)
{
    bool yes = *value == WS_YES;
    if (!ws_codec_has(codec, key, *value != WS_UNKNOWN))
        return;
    ws_codec_bool(codec, key, &yes, WS_ALWAYS);
    if (ws_codec_reads(codec))
        *value = yes ? WS_YES : WS_NO;
}

void ws_codec_unit(struct ws_codec *codec, const char *key, struct ws_unit *unit)
{
    ws_codec_string(codec, key, &unit->name, WS_OMIT);
    if (ws_codec_reads(codec))
        *unit = ws_unit_named(unit->name);
}

unsigned ws_codec_choice(struct ws_codec *codec, const char *key, unsigned value,
                         const char *const *names, size_t count, unsigned flags)
{
    if (!ws_codec_reads(codec)) {
        ws_codec_put_string(codec, key, value || !(flags & WS_OMIT) ? names[value] : NULL, flags);
        return value;
    }
    const char *text = ws_json_as_string(ws_codec_member(codec, key, WS_JSON_STRING));
    for (unsigned i = 0; text && i < count; i++) {
        if (ws_strcaseeq(text, names[i]))
            return i;
    }
    ws_codec_require(codec, !text || flags & WS_OPEN_ENDED, key);
    return 0;
}

void ws_codec_strings(struct ws_codec *codec, const char *key, ws_strings *strings, unsigned flags)
{
    if (!ws_codec_reads(codec)) {
        if (strings->count || !(flags & WS_OMIT))
            ws_json_strings(codec->writer, key, strings);
        return;
    }
    const struct ws_json_value *array = ws_codec_member(codec, key, WS_JSON_ARRAY);
    if (!(flags & WS_UNBOUNDED))
        ws_codec_limit(codec, ws_json_count(array), WS_MAX_SAVED_NAMES, key);
    *strings = (ws_strings){0};
    for (size_t i = 0; i < ws_json_count(array) && !codec->bad_key; i++) {
        const char *text = ws_json_as_string(ws_json_element(array, i));
        ws_codec_require(codec, text, key);
        if (text)
            WS_PUSH(codec->arena, *strings, ws_copy(codec->arena, text));
    }
}

void ws_codec_numbers(struct ws_codec *codec, const char *key, const struct ws_json_value *array,
                      ws_doubles *numbers)
{
    if (!ws_codec_reads(codec)) {
        ws_json_numbers(codec->writer, key, numbers->at, numbers->count);
        ws_note_spill_read(numbers->count * sizeof(*numbers->at));
        return;
    }
    WS_SCRATCH_ARENA(scratch, codec->arena);
    const size_t count = array && array->type == WS_JSON_ARRAY ? array->count : 0;
    double *read = count ? WS_NEW(&scratch, double, count) : NULL;
    bool valid = count == ws_json_count(array);
    for (size_t i = 0; read && valid && i < count; i++) {
        read[i] = ws_json_as_number(ws_json_element(array, i));
        valid = read[i] >= 0;
    }
    ws_codec_require(codec, valid, key ? key : "readings");
    double *kept = read ? ws_spill(codec->arena, read, count * sizeof(*read)) : NULL;
    *numbers = (ws_doubles){.at = kept, .count = kept ? count : 0};
}

void ws_codec_fields(struct ws_codec *codec, const struct ws_field *fields, void *row)
{
    WS_EACH_FIELD (field, fields) {
        double value = ws_field_get(field, row);
        ws_codec_number(codec, field->key, &value, NAN,
                        WS_ROUNDED | (field->nullable ? WS_NULLABLE : WS_OMIT));
        if (ws_codec_reads(codec))
            ws_field_set(field, row, value);
    }
}

/* Returns the new, zeroed elements. */
static char *allocate(struct ws_codec *codec, struct ws_codec_vec vec, size_t count)
{
    char *elements = count ? ws_arena_alloc(codec->arena, count, vec.element_size) : NULL;
    memcpy(vec.at, &elements, sizeof(elements));
    *vec.count = *vec.capacity = elements ? count : 0;
    return elements;
}

struct ws_codec_list ws_codec_begin_list(struct ws_codec *codec, const char *key,
                                         struct ws_codec_vec vec, unsigned flags)
{
    struct ws_codec_list list = {.key = key};
    if (ws_codec_reads(codec)) {
        list.array = ws_codec_member(codec, key, WS_JSON_ARRAY);
        ws_codec_require(codec, list.array || !(flags & WS_REQUIRED), key);
        if (!(flags & WS_UNBOUNDED))
            ws_codec_limit(codec, ws_json_count(list.array), WS_MAX_SAVED_NAMES, key);
        allocate(codec, vec, codec->bad_key ? 0 : ws_json_count(list.array));
    }
    list.count = *vec.count;
    list.omitted = !list.count && flags & WS_OMIT;
    if (!ws_codec_reads(codec) && !list.omitted)
        ws_json_open(codec->writer, key, '[');
    return list;
}

bool ws_codec_next(struct ws_codec *codec, struct ws_codec_list *list)
{
    if (list->entered)
        ws_codec_close(codec);
    if (list->entered == list->count || codec->bad_key) {
        if (!ws_codec_reads(codec) && !list->omitted)
            ws_json_close(codec->writer, ']');
        return false;
    }
    struct ws_json_value *element = ws_json_element(list->array, list->entered++);
    ws_codec_require(codec, element && element->type == WS_JSON_OBJECT, list->key);
    enter(codec, NULL, element);
    return true;
}

static int by_definition(const void *left, const void *right, void *context)
{
    const struct ws_core *core = ((const struct ws_codec *)context)->core;
    const char *one = *(const char *const *)left;
    const char *other = *(const char *const *)right;
    /* A name that the core lacks is at -1, which as an unsigned number comes last. */
    const int order = core ? WS_COMPARE((unsigned)ws_core_position(core, one),
                                        (unsigned)ws_core_position(core, other))
                           : 0;
    return order ? order : strcmp(one, other);
}

void ws_codec_open_map(struct ws_codec *codec, const char *key, struct ws_codec_vec vec,
                       unsigned flags)
{
    ws_codec_open(codec, key);
    if (!ws_codec_reads(codec))
        return;
    struct ws_json_value *object = codec->objects[codec->depth];
    if (!(flags & WS_UNBOUNDED))
        ws_codec_limit(codec, ws_json_count(object), WS_MAX_SAVED_NAMES, key);
    char *elements = allocate(codec, vec, codec->bad_key ? 0 : ws_json_count(object));
    if (!elements)
        return;
    for (size_t i = 0; i < *vec.count; i++) {
        const char *name = ws_copy(codec->arena, object->children[i].key);
        memcpy(elements + i * vec.element_size, &name, sizeof(name));
    }
    qsort_r(elements, *vec.count, vec.element_size, by_definition, codec);
}
