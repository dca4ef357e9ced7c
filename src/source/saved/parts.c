#include "source/saved/parts.h"

#include "source/saved/fields.h"
#include "source/saved/json_parser.h"
#include "source/saved/result_fields.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

static const char *const keys[WS_PART_KINDS] = {"intervals", "scopes"};

struct ws_saved_file {
    const char *name;
    struct stat status;
    /* A file that cannot be opened by name, such as a pipe's copy, stays open throughout. */
    struct ws_input input;
    struct ws_saved_file **open_by_name;
    /* The one document that is parsed, and its offset. */
    struct ws_json_document document;
    uint64_t offset;
};

struct located_parts {
    /* First, so that the callbacks can find the rest. */
    struct ws_saved_parts parts;
    struct ws_result_place place;
    const struct ws_core *core;
};

static void file_deinit(void *object)
{
    struct ws_saved_file *file = object;
    ws_json_document_deinit(&file->document);
    ws_input_deinit(&file->input);
}

struct ws_error *ws_keep_saved_file(struct ws_arena *arena, const struct ws_input *input,
                                    struct ws_saved_file **open_by_name,
                                    struct ws_saved_file **file)
{
    struct ws_saved_file *kept = *file = ws_arena_alloc_object(arena, sizeof(*kept), file_deinit);
    if (!kept)
        return &ws_enomem;
    kept->name = ws_copy(arena, input->name);
    kept->open_by_name = open_by_name;
    struct stat named;
    if (fstat(input->file, &kept->status) == 0 && stat(input->name, &named) == 0 &&
        ws_is_unchanged(&named, &kept->status))
        return NULL;
    const int copy = fcntl(input->file, F_DUPFD_CLOEXEC, 0);
    if (copy < 0)
        return ws_error_os(errno, "cannot keep %s open", input->name);
    kept->input = (struct ws_input){.name = kept->name, .file = copy};
    return NULL;
}

static struct ws_error *parse_again(struct ws_saved_file *file, uint64_t offset)
{
    if (file->document.root && file->offset == offset)
        return NULL;
    if (!file->input.name) {
        if (*file->open_by_name)
            file_deinit(*file->open_by_name);
        *file->open_by_name = file;
        WS_TRY(ws_input_open(&file->input, file->name));
    }
    ws_json_document_deinit(&file->document);
    file->offset = offset;
    WS_TRY(ws_json_parse(file->input.file, offset, &file->document));
    struct stat status;
    file->document.changed |= !file->document.root || fstat(file->input.file, &status) != 0 ||
                              !ws_is_unchanged(&status, &file->status);
    return ws_json_outcome(&file->document, file->name, NULL);
}

static struct ws_error *read_part(const struct located_parts *located, struct ws_arena *arena,
                                  enum ws_part_kind kind, size_t index, struct ws_topdown *part)
{
    struct ws_saved_file *file = located->place.file;
    WS_TRY(parse_again(file, located->place.offset));
    struct ws_json_value *result =
        ws_json_element(ws_json_member(file->document.root, "results"), located->place.position);
    struct ws_json_value *object = ws_json_element(ws_json_member(result, keys[kind]), index);
    struct ws_codec codec = {.arena = arena, .core = located->core, .objects = {object}};
    ws_codec_require(&codec, object && object->type == WS_JSON_OBJECT, keys[kind]);
    ws_describe_topdown(&codec, part);
    return ws_json_outcome(&file->document, file->name,
                           ws_result_error(&codec, file->name, located->place.position));
}

static struct ws_error *open_parts(struct ws_saved_parts *parts)
{
    for (enum ws_part_kind kind = 0; kind < WS_PART_KINDS; kind++) {
        for (size_t i = 0; i < parts->counts[kind]; i++) {
            WS_SCOPED_ARENA(scratch);
            WS_TRY(read_part((struct located_parts *)parts, &scratch, kind, i,
                             &(struct ws_topdown){0}));
        }
    }
    return NULL;
}

static struct ws_topdown read_checked_part(struct ws_saved_parts *parts, struct ws_arena *arena,
                                           enum ws_part_kind kind, size_t index)
{
    struct ws_topdown part = {0};
    struct ws_error *error = read_part((struct located_parts *)parts, arena, kind, index, &part);
    if (error)
        ws_arena_fail(arena);
    ws_error_destroy(error);
    return part;
}

static size_t count_parts(struct ws_codec *codec, enum ws_part_kind kind)
{
    return ws_json_count(ws_codec_member(codec, keys[kind], WS_JSON_ARRAY));
}

bool ws_has_saved_parts(struct ws_codec *codec)
{
    return count_parts(codec, WS_SAVED_INTERVALS) + count_parts(codec, WS_SAVED_SCOPES);
}

struct ws_saved_parts *ws_locate_saved_parts(struct ws_codec *codec, struct ws_result_place place)
{
    struct located_parts located = {.parts = {.open = open_parts, .read = read_checked_part},
                                    .place = place,
                                    .core = codec->core};
    for (enum ws_part_kind kind = 0; kind < WS_PART_KINDS; kind++)
        located.parts.counts[kind] = count_parts(codec, kind);
    return (struct ws_saved_parts *)WS_CLONE(codec->arena, located);
}
