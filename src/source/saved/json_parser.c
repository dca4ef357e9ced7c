#include "source/saved/json_parser.h"

#include "base/input.h"
#include "base/library.h"
#include "base/vec.h"

#include <stdlib.h>
#include <string.h>
#include <yajl/yajl_parse.h>

/* clang-format off */
#define YAJL_FUNCTIONS(X) \
    X(yajl_alloc) X(yajl_free) X(yajl_parse) X(yajl_complete_parse) X(yajl_get_error) \
    X(yajl_free_error) X(yajl_get_bytes_consumed)
/* clang-format on */
WS_LIBRARY(yajl, "libyajl.so.2", "libyajl2", YAJL_FUNCTIONS)

enum {
    MAX_NESTING = 2048,
    /* An object is kept whole. The largest that whystall writes has a member for each event. */
    MAX_MEMBERS = 65536,
    FIRST_READ_SIZE = 16 << 10,
    READ_SIZE = 256 << 10,
    /* This much of a document is parsed only once. */
    KEPT_SIZE = 256 << 10,
    /* A larger element is not put in a batch, and nor is a long array that has its own. */
    LARGE_SIZE = 1 << 20,
    /* The text of a full batch, and the least that is worth reading again. */
    BATCH_SIZE = 64 << 10,
    MIN_BATCH_SIZE = 1 << 10,
};

struct open_container {
    /* Its position among the pending values. */
    size_t position;
    uint32_t count;
    bool has_batches;
    /* An array's next batch: its first pending value, its text, and the arena before it. */
    size_t batch_position;
    uint64_t batch_start;
    uint64_t batch_end;
    struct ws_arena before_batch;
};

struct tree_builder {
    struct yajl yajl;
    yajl_handle parser;
    struct ws_arena *arena;
    struct ws_arena scratch;
    /* NULL when a batch is parsed, as that is kept whole. */
    struct ws_json_document *document;
    /* Where the document, and the text that the parser has, start in the file. */
    uint64_t start;
    uint64_t offset;
    /* The open containers, each followed by the children that it has so far. */
    WS_VEC(struct ws_json_value) pending;
    WS_VEC(struct open_container) open;
    const char *key;
    bool found_value;
    /* What stopped the parser, if the JSON itself is sound. */
    const char *exceeded;
};

static void builder_deinit(struct tree_builder *builder)
{
    if (builder->parser)
        builder->yajl.yajl_free(builder->parser);
    ws_arena_deinit(&builder->scratch);
}

/* Just after the token that the parser is reporting. */
static uint64_t offset_of(const struct tree_builder *builder)
{
    return builder->offset + builder->yajl.yajl_get_bytes_consumed(builder->parser);
}

static bool push(struct tree_builder *builder, enum ws_json_type type, const char *text)
{
    if (builder->pending.count == builder->pending.capacity &&
        !WS_RESERVE(&builder->scratch, builder->pending, builder->pending.count + 256))
        return false;
    builder->pending.at[builder->pending.count++] =
        (struct ws_json_value){.key = builder->key, .text = text, .type = type};
    builder->key = NULL;
    builder->found_value = true;
    return true;
}

static void start_batch(struct tree_builder *builder, struct open_container *array, uint64_t offset)
{
    array->batch_position = builder->pending.count;
    array->batch_start = array->batch_end = offset;
    array->before_batch = *builder->arena;
}

/* Replaces the array's last elements with their place in the file, if they are that long. */
static void end_batch(struct tree_builder *builder, struct open_container *array, uint64_t min_size)
{
    const uint64_t length = array->batch_end - array->batch_start;
    if (length < min_size || !builder->document || array->batch_end - builder->start < KEPT_SIZE)
        return;
    builder->pending.at[array->batch_position] =
        (struct ws_json_value){.type = WS_JSON_BATCH,
                               .offset = array->batch_start,
                               .count = (uint32_t)(builder->pending.count - array->batch_position),
                               .length = (uint32_t)length};
    builder->pending.count = array->batch_position + 1;
    ws_arena_rewind(builder->arena, &array->before_batch);
    array->has_batches = true;
    start_batch(builder, array, array->batch_end);
}

/* Counts the last pending value in its container. As every callback, it returns 0 to stop. */
static int end_value(struct tree_builder *builder)
{
    struct open_container *container = &builder->open.at[builder->open.count - 1];
    const bool in_object = builder->pending.at[container->position].type == WS_JSON_OBJECT;
    const uint32_t max_count = in_object ? MAX_MEMBERS : UINT32_MAX;
    if (container->count++ == max_count) {
        builder->exceeded = ws_format(builder->arena, "%s has more than %u members",
                                      in_object ? "an object" : "an array", max_count);
        return 0;
    }
    if (in_object)
        return 1;
    const uint64_t end = offset_of(builder);
    const bool is_batched = builder->pending.at[builder->pending.count - 1].has_batches;
    if (end - container->batch_end > (is_batched ? BATCH_SIZE : LARGE_SIZE)) {
        start_batch(builder, container, end);
        return 1;
    }
    container->batch_end = end;
    end_batch(builder, container, BATCH_SIZE);
    return 1;
}

static int add(struct tree_builder *builder, enum ws_json_type type, const char *text)
{
    return builder->open.count && push(builder, type, text) && end_value(builder);
}

static int on_null(void *builder)
{
    return add(builder, WS_JSON_NULL, NULL);
}

static int on_boolean(void *builder, int value)
{
    return add(builder, value ? WS_JSON_TRUE : WS_JSON_FALSE, NULL);
}

static int on_number(void *context, const char *text, size_t length)
{
    struct tree_builder *builder = context;
    return add(builder, WS_JSON_NUMBER, ws_copy_span(builder->arena, text, length));
}

static int on_string(void *context, const unsigned char *text, size_t length)
{
    struct tree_builder *builder = context;
    return add(builder, WS_JSON_STRING, ws_copy_span(builder->arena, (const char *)text, length));
}

static int on_key(void *context, const unsigned char *text, size_t length)
{
    struct tree_builder *builder = context;
    builder->key = ws_copy_span(builder->arena, (const char *)text, length);
    return 1;
}

static int open_container(struct tree_builder *builder, enum ws_json_type type)
{
    if (builder->open.count == MAX_NESTING) {
        builder->exceeded =
            ws_format(builder->arena, "the maximum parsing depth is %d levels", MAX_NESTING);
        return 0;
    }
    struct open_container *container =
        WS_APPEND(&builder->scratch, builder->open,
                  (struct open_container){.position = builder->pending.count});
    if (!container || !push(builder, type, NULL))
        return 0;
    if (type == WS_JSON_ARRAY)
        start_batch(builder, container, offset_of(builder));
    return 1;
}

static int on_object(void *builder)
{
    return open_container(builder, WS_JSON_OBJECT);
}

static int on_array(void *builder)
{
    return open_container(builder, WS_JSON_ARRAY);
}

/* The parser stops at the end of the outermost container, so that other text may follow it. */
static int on_close(void *context)
{
    struct tree_builder *builder = context;
    struct open_container *open = &builder->open.at[--builder->open.count];
    end_batch(builder, open, MIN_BATCH_SIZE);
    struct ws_json_value *container = &builder->pending.at[open->position];
    const size_t parts = builder->pending.count - open->position - 1;
    if (parts)
        container->children =
            ws_arena_clone(builder->arena, container + 1, parts * sizeof(*container));
    if (open->has_batches)
        container->batches =
            WS_CLONE(builder->arena, (struct ws_json_batches){.document = builder->document,
                                                              .parts = container->children});
    container->has_batches = open->has_batches;
    container->count = open->count;
    builder->pending.count = open->position + 1;
    return builder->open.count && !builder->arena->failed && end_value(builder);
}

static struct ws_error *start_parser(struct tree_builder *builder)
{
    static const yajl_callbacks callbacks = {.yajl_null = on_null,
                                             .yajl_boolean = on_boolean,
                                             .yajl_number = on_number,
                                             .yajl_string = on_string,
                                             .yajl_start_map = on_object,
                                             .yajl_map_key = on_key,
                                             .yajl_end_map = on_close,
                                             .yajl_start_array = on_array,
                                             .yajl_end_array = on_close};
    static _Thread_local struct yajl yajl;
    if (!yajl.yajl_get_bytes_consumed)
        WS_TRY(load_yajl(&yajl));
    builder->yajl = yajl;
    builder->scratch.parent = builder->arena;
    builder->parser = yajl.yajl_alloc(&callbacks, NULL, builder);
    return builder->parser ? NULL : &ws_enomem;
}

static struct ws_json_value *root_of(struct tree_builder *builder, yajl_status status)
{
    if (status != yajl_status_client_canceled || builder->open.count || !builder->pending.count ||
        builder->arena->failed)
        return NULL;
    return WS_CLONE(builder->arena, *builder->pending.at);
}

/* YAJL scans an unfinished token again with each read, so the reads grow while one lasts. */
static yajl_status parse_file(struct tree_builder *builder, int file)
{
    for (size_t size = FIRST_READ_SIZE;;
         size *= size < READ_SIZE || !builder->found_value ? 2 : 1) {
        unsigned char *text = malloc(size);
        if (!text) {
            ws_arena_fail(builder->arena);
            return yajl_status_error;
        }
        const size_t length = ws_read_at(file, builder->offset, text, size);
        builder->found_value = false;
        const yajl_status status = builder->yajl.yajl_parse(builder->parser, text, length);
        builder->offset = status == yajl_status_ok ? builder->offset + length : offset_of(builder);
        free(text);
        if (status != yajl_status_ok)
            return status;
        if (length < size)
            return builder->yajl.yajl_complete_parse(builder->parser);
    }
}

static const char *describe_damage(struct tree_builder *builder)
{
    unsigned char *message = builder->yajl.yajl_get_error(builder->parser, 0, NULL, 0);
    const char *words = message ? (const char *)message : "";
    words = ws_copy_span(builder->arena, words, strcspn(words, "\n"));
    builder->yajl.yajl_free_error(builder->parser, message);
    return words;
}

struct ws_error *ws_json_parse(int file, uint64_t offset, struct ws_json_document *document)
{
    WS_CLEANUP(builder_deinit)
    struct tree_builder builder = {
        .arena = &document->arena, .document = document, .start = offset, .offset = offset};
    WS_TRY(start_parser(&builder));
    document->file = file;
    document->root = root_of(&builder, parse_file(&builder, file));
    document->end = builder.offset;
    if (!document->root)
        document->problem = builder.exceeded ? builder.exceeded : describe_damage(&builder);
    return ws_arena_error(&document->arena);
}

struct ws_json_value *ws_json_parse_batch(struct ws_arena *arena, int file,
                                          const struct ws_json_value *batch)
{
    WS_CLEANUP(builder_deinit) struct tree_builder builder = {.arena = arena};
    struct ws_error *error = start_parser(&builder);
    char *text = error ? NULL : WS_NEW(&builder.scratch, char, batch->length + sizeof("[]"));
    ws_error_destroy(error);
    if (!text || ws_read_at(file, batch->offset, text + 1, batch->length) != batch->length)
        return NULL;
    /* All but an array's first batch start with the comma after the element before. */
    char *comma = text + 1 + strspn(text + 1, " \t\r\n\v\f");
    if (*comma == ',')
        *comma = ' ';
    text[0] = '[';
    text[batch->length + 1] = ']';
    const struct ws_json_value *array =
        root_of(&builder,
                builder.yajl.yajl_parse(builder.parser, (unsigned char *)text, batch->length + 2));
    return ws_json_count(array) == batch->count ? array->children : NULL;
}
