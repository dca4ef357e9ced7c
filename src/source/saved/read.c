/* Finds saved results in text, and joins the results of each input into one measurement. */
#include "source/limits.h"
#include "source/saved/json_parser.h"
#include "source/saved/parts.h"
#include "source/saved/result_fields.h"
#include "source/saved/saved.h"
#include "source/saved/search.h"

#include <inttypes.h>

enum {
    /* After this many results, the rest of the file's are counted before any more is read. */
    RESULTS_BEFORE_COUNTING = 1000
};

struct saved_reader {
    struct ws_arena *arena;
    struct ws_catalog *catalog;
    const struct ws_input *input;
    const char *name;
    struct ws_saved_options options;
    ws_datasets *datasets;
    /* Where the search for the next document goes on, and whether other text came before. */
    uint64_t offset;
    bool in_other_text;
    size_t results;
    /* The text of the document that is being read, in bytes. */
    uint64_t size;
    /* Its file is NULL until a result needs it. */
    struct ws_result_place place;
};

/* Every result of an input repeats the shared groups, so only the first one's are kept. */
static void add_counts(struct ws_codec *codec, const struct ws_counts *part, int type,
                       struct ws_counts *all)
{
    struct ws_arena *arena = codec->arena;
    if (type <= 0)
        *all = (struct ws_counts){.scopes = part->scopes,
                                  .slicing = part->slicing,
                                  .start = part->start,
                                  .slice_ends = part->slice_ends};
    ws_codec_require(codec, part->scopes.count == all->scopes.count, "scopes");
    ws_codec_require(codec, part->slice_ends.count == all->slice_ends.count, "slice_ends");
    WS_EACH (group, part->groups) {
        if (group->type != WS_NO_TYPE)
            group->type = type;
        if (group->type != WS_NO_TYPE || type <= 0)
            WS_PUSH(arena, all->groups, *group);
    }
    WS_EACH (reported, part->reported) {
        reported->type = type;
        WS_PUSH(arena, all->reported, *reported);
    }
}

static void add_regions(struct ws_codec *codec, const struct ws_saved_result *saved, int type,
                        struct ws_measurement *measurement)
{
    ws_codec_require(codec, type <= 0 || saved->regions.count == measurement->regions.count,
                     "regions");
    for (size_t i = 0; i < saved->regions.count && !codec->bad_key && !codec->arena->failed; i++) {
        struct ws_region *region = &saved->regions.at[i];
        const struct ws_counts part = region->counts;
        region->parent = i ? region - 1 : NULL;
        while (region->parent && region->parent->depth >= region->depth)
            region->parent = region->parent->parent;
        if (type <= 0 && !WS_APPEND(codec->arena, measurement->regions, region))
            return;
        add_counts(codec, &part, type, &measurement->regions.at[i]->counts);
    }
}

/* A result of the next core type continues the input before it. `first` is the document's first. */
static struct ws_dataset *dataset_for(struct saved_reader *reader, size_t first, bool is_rank,
                                      struct ws_saved_result *saved)
{
    ws_datasets *datasets = reader->datasets;
    struct ws_dataset *last = datasets->count > first ? &datasets->at[datasets->count - 1] : NULL;
    int *type = &saved->result.type;
    if (last && !last->measurement.run.model && *type > 0 &&
        (size_t)*type == last->measurement.types.count)
        return last;
    if (*type > 0)
        *type = 0;
    if (!saved->run.input)
        saved->run.input = "unnamed";
    /* Results are large, and most inputs have one core type. A rank keeps none. */
    struct ws_result *one = is_rank ? NULL : WS_NEW(reader->arena, struct ws_result, 1);
    return WS_APPEND(reader->arena, *datasets,
                     (struct ws_dataset){.name = reader->name,
                                         .saved = {.at = one, .capacity = one ? 1 : 0},
                                         .is_rank = is_rank,
                                         .measurement = {.run = saved->run,
                                                         .profile = saved->result.portable_profile,
                                                         .warnings = saved->warnings}});
}

/* For a result that is read whole: the core that orders its nodes, and where its parts are. */
static struct ws_error *prepare_result(struct saved_reader *reader, struct ws_codec *codec,
                                       struct ws_saved_parts **parts)
{
    const char *name = ws_json_as_string(ws_json_member(codec->objects[0], "core"));
    const struct ws_core_file *file = name ? ws_catalog_file(reader->catalog, name) : NULL;
    WS_TRY(
        ws_catalog_core(reader->catalog, file && !file->parts.count ? name : NULL, &codec->core));
    if (!ws_has_saved_parts(codec))
        return NULL;
    if (!reader->place.file)
        WS_TRY(ws_keep_saved_file(reader->arena, reader->input, reader->options.open_file,
                                  &reader->place.file));
    *parts = ws_locate_saved_parts(codec, reader->place);
    return NULL;
}

static void add_result(struct saved_reader *reader, struct ws_codec *codec, size_t first,
                       bool is_rank, struct ws_saved_parts *parts)
{
    struct ws_saved_result saved = {.result.saved_parts = parts};
    if (is_rank)
        ws_read_rank_sums(codec, &saved);
    else
        ws_describe_result(codec, &saved);
    struct ws_dataset *dataset =
        codec->bad_key ? NULL : dataset_for(reader, first, is_rank, &saved);
    if (!dataset)
        return;
    struct ws_measurement *measurement = &dataset->measurement;
    const int type = saved.result.type;
    if (saved.type.core && !ws_catalog_file(reader->catalog, saved.type.core))
        saved.type.core = NULL;
    if (type != WS_NO_TYPE)
        WS_PUSH(reader->arena, measurement->types, saved.type);
    if (measurement->run.ranks)
        WS_PUSH(reader->arena, measurement->run.ranks->types, saved.ranks);
    add_counts(codec, &saved.counts, type, &measurement->counts);
    add_regions(codec, &saved, type, measurement);
    if (!is_rank && WS_APPEND(reader->arena, dataset->saved, saved.result))
        ws_codec_require(codec, !saved.result.hotspots == !dataset->saved.at->hotspots, "samples");
}

/* Any number of ranks may be merged into one input. */
static bool wants_more(const struct saved_reader *reader)
{
    const ws_datasets *read = reader->datasets;
    return read->count <= reader->options.max_inputs || read->at->is_rank;
}

static struct ws_error *read_results(struct saved_reader *reader, struct ws_json_value *document)
{
    const char *name = reader->name;
    const double format = ws_json_as_number(ws_json_member(document, "format"));
    const struct ws_json_value *results = ws_json_member(document, "results");
    if (format > WS_SAVED_FORMAT)
        return ws_error_input("%s is in format %g, which is newer than this whystall; upgrade it",
                              name, format);
    if (format != WS_SAVED_FORMAT || !ws_json_count(results))
        return ws_error_input("%s is JSON, but neither a saved result nor `perf stat -j` output",
                              name);
    const bool merges = reader->options.merges && !ws_json_member(document, "comparison");
    const size_t first = reader->datasets->count;
    /* An arena would keep every smaller copy of a list that grew step by step. */
    if (ws_json_count(results) <= reader->options.max_inputs)
        WS_RESERVE(reader->arena, *reader->datasets, first + ws_json_count(results));
    for (size_t i = 0; i < ws_json_count(results) && wants_more(reader); i++) {
        struct ws_codec codec = {.arena = reader->arena, .objects = {ws_json_element(results, i)}};
        const bool as_rank = merges && ws_codec_has(&codec, "rank", false);
        if (reader->datasets->count && reader->datasets->at->is_rank != as_rank)
            return ws_error_input("%s mixes ranks with other results; give --no-merge", name);
        ws_codec_require(&codec, codec.objects[0] && codec.objects[0]->type == WS_JSON_OBJECT,
                         "results");
        reader->place.position = i;
        struct ws_saved_parts *parts = NULL;
        if (!as_rank)
            WS_TRY(prepare_result(reader, &codec, &parts));
        add_result(reader, &codec, first, as_rank, parts);
        WS_TRY(ws_result_error(&codec, name, i));
        const struct ws_dataset *last = &reader->datasets->at[reader->datasets->count - 1];
        struct ws_error *error = ws_check_saved_limits(&last->measurement, reader->size);
        if (error)
            return ws_error_wrap(error, "%s", name);
    }
    return NULL;
}

/* Parses the next saved document, and counts its results. At the end, the root is NULL. */
static struct ws_error *next_document(struct saved_reader *reader,
                                      struct ws_json_document *document)
{
    for (bool is_ours = false; !is_ours; reader->in_other_text = !is_ours) {
        const bool is_first = !reader->offset;
        if (!is_first)
            ws_json_document_deinit(document);
        const enum ws_search_outcome found =
            ws_find_saved(reader->input->file, !reader->in_other_text, &reader->offset);
        if (found == WS_FOUND_BINARY && reader->results)
            return ws_error_not_text(reader->input);
        if (found == WS_FOUND_BINARY || found == WS_FOUND_NOTHING)
            return NULL;
        reader->place.offset = reader->offset;
        if (!document->root)
            WS_TRY(ws_json_parse(reader->input->file, reader->offset, document));
        if (!document->root && found == WS_FOUND_DOCUMENT)
            return ws_error_input("%s:%" PRIu64 ": damaged JSON (%s); save the result again",
                                  reader->name, ws_json_last_line(document), document->problem);
        reader->offset = document->root ? document->end : reader->offset + 1;
        is_ours = ws_json_member(document->root, "results") ||
                  (is_first && !isnan(ws_json_as_number(ws_json_member(document->root, "format"))));
    }
    reader->size = reader->offset - reader->place.offset;
    reader->results += ws_json_count(ws_json_member(document->root, "results"));
    if (reader->results > WS_MAX_RESULTS)
        return ws_error_input("%s: it has more than %d results; split it", reader->name,
                              WS_MAX_RESULTS);
    return NULL;
}

static struct ws_error *count_the_rest(struct saved_reader reader)
{
    WS_CLEANUP(ws_json_document_deinit) struct ws_json_document document = {0};
    do
        WS_TRY(next_document(&reader, &document));
    while (document.root);
    return NULL;
}

/* Documents may follow one another, as from `cat` or from several runs with one standard error. */
struct ws_error *ws_read_saved(struct ws_arena *arena, struct ws_catalog *catalog,
                               const struct ws_input *input, struct ws_saved_options options,
                               ws_datasets *datasets)
{
    struct saved_reader reader = {.arena = arena,
                                  .catalog = catalog,
                                  .input = input,
                                  .name = ws_copy(arena, input->name),
                                  .options = options,
                                  .datasets = datasets};
    struct ws_json_document *document = options.parsed;
    for (bool counted = false; wants_more(&reader);) {
        WS_TRY(next_document(&reader, document));
        if (!document->root)
            break;
        if (!counted && reader.results > RESULTS_BEFORE_COUNTING) {
            WS_TRY(count_the_rest(reader));
            counted = true;
        }
        WS_TRY(ws_json_outcome(document, reader.name, read_results(&reader, document->root)));
    }
    return NULL;
}
