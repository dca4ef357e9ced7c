/* Nearly every change of bytes breaks a JSON document, so most changes are made to its values. */
#include "base/vec.h"

#include <jansson.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);

/* An object's member if it has a key; else an array's element. */
struct node {
    json_t *parent;
    const char *key;
    size_t index;
    json_t *value;
};
typedef WS_VEC(struct node) nodes;

static void list_nodes(struct ws_arena *arena, json_t *parent, nodes *all)
{
    struct node node = {.parent = parent};
    json_array_foreach (parent, node.index, node.value) {
        WS_PUSH(arena, *all, node);
        list_nodes(arena, node.value, all);
    }
    json_object_foreach (parent, node.key, node.value) {
        WS_PUSH(arena, *all, node);
        list_nodes(arena, node.value, all);
    }
}

static size_t below(unsigned *seed, size_t limit)
{
    return (size_t)rand_r(seed) % limit;
}

static json_t *changed(unsigned *seed, const json_t *value)
{
    static const double numbers[] = {0,          1,   -1,   2,    0.5,   100,    65536,
                                     2147483647, 1e9, 1e-9, 1e19, 1e308, -1e308, 5e-324};
    static const double factors[] = {-1, 0.5, 2, 64};
    static const double steps[] = {-4096, -8, -3, -1, 1, 2, 7, 64, 128};
    const double number = json_number_value(value);
    if (json_is_number(value) && below(seed, 2))
        return json_real(below(seed, 2) ? number + steps[below(seed, WS_LENGTH(steps))]
                                        : number * factors[below(seed, WS_LENGTH(factors))]);
    if (json_is_number(value))
        return json_real(numbers[below(seed, WS_LENGTH(numbers))]);
    if (json_is_string(value)) {
        char text[256] = {0};
        strncpy(text, json_string_value(value), sizeof(text) - 1);
        return json_stringn(text, LLVMFuzzerMutate((uint8_t *)text, strlen(text), sizeof(text)));
    }
    if (json_is_boolean(value))
        return json_boolean(json_is_false(value));
    return json_is_array(value) ? json_array() : json_object();
}

static void change(unsigned *seed, json_t *document)
{
    WS_SCOPED_ARENA(scratch);
    nodes all = {0};
    list_nodes(&scratch, document, &all);
    if (!all.count)
        return;
    const struct node node = all.at[below(seed, all.count)];
    /* A value of another type is usually refused at once. */
    struct node other = all.at[below(seed, all.count)];
    for (int tries = 0; tries < 4 && json_typeof(other.value) != json_typeof(node.value); tries++)
        other = all.at[below(seed, all.count)];
    const size_t way = below(seed, 8);
    if (way < 2 && node.key)
        json_object_del(node.parent, ws_copy(&scratch, node.key));
    else if (way < 2)
        json_array_remove(node.parent, node.index);
    else if (way == 2 && node.key)
        json_object_set_new(node.parent, other.key ? other.key : "", json_deep_copy(other.value));
    else if (way == 2)
        json_array_append_new(node.parent, json_deep_copy(node.value));
    if (way <= 2)
        return;
    json_t *value = way == 3 ? json_deep_copy(other.value) : changed(seed, node.value);
    if (node.key)
        json_object_set_new(node.parent, node.key, value);
    else
        json_array_set_new(node.parent, node.index, value);
}

/* The document is the input, or one of a catalog's files, which start with two bytes. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed)
{
    const uint8_t *feed = memrchr(data, '\f', below(&seed, size + 1));
    const size_t start = feed ? (size_t)(feed - data) + 2 : 0;
    json_error_t parsed;
    json_auto_t *document =
        start < size && below(&seed, 4)
            ? json_loadb((char *)data + start, size - start, JSON_DISABLE_EOF_CHECK, &parsed)
            : NULL;
    if (!document)
        return LLVMFuzzerMutate(data, size, capacity);
    /* An input takes far longer to run than to change. */
    for (size_t left = (size_t)1 << below(&seed, 3); left > 0; left--)
        change(&seed, document);
    const size_t end = start + (size_t)parsed.position;
    const size_t length = json_dumpb(document, NULL, 0, JSON_COMPACT);
    if (start + length + size - end > capacity)
        return LLVMFuzzerMutate(data, size, capacity);
    memmove(data + start + length, data + end, size - end);
    json_dumpb(document, (char *)data + start, length, JSON_COMPACT);
    return start + length + size - end;
}
