#include "source/read.h"

#include "base/directory.h"
#include "model/sampled_event.h"
#include "source/file_kind.h"
#include "source/limits.h"
#include "source/perfdata/profile/load.h"
#include "source/perfstat/perf_stat.h"
#include "source/saved/filter.h"
#include "source/saved/json_parser.h"
#include "source/saved/saved.h"
#include "source/saved/search.h"

#include <sys/stat.h>

enum {
    /* Shorter text is read first, so that an error can say what it is. */
    MIN_SIZE_TO_OUTLINE = 1 << 20
};

static struct ws_error *check_limits(ws_datasets *read)
{
    if (read->count > WS_MAX_RESULTS)
        return ws_error_input("it has more than %d results; split it", WS_MAX_RESULTS);
    WS_SCOPED_ARENA(scratch);
    WS_EACH (dataset, *read) {
        if (!dataset->saved.count)
            WS_TRY(ws_check_limits(&dataset->measurement));
        ws_sort_reported(&scratch, &dataset->measurement.counts);
    }
    return ws_arena_error(&scratch);
}

static struct ws_error *identify_events(struct ws_catalog *catalog,
                                        const struct ws_read_options *options,
                                        const struct ws_run_info *run, struct ws_profile *profile)
{
    const struct ws_core_file *recorded = run->cpu ? ws_catalog_file(catalog, run->cpu) : NULL;
    return ws_identify_events(catalog, options->cpu ? options->cpu : recorded, profile);
}

static struct ws_error *read_recording(struct ws_arena *arena, struct ws_catalog *catalog,
                                       struct ws_input *input,
                                       const struct ws_read_options *options, ws_datasets *datasets)
{
    struct ws_dataset dataset = {.name = ws_copy(arena, input->name)};
    const struct ws_profile empty = {
        .task_keys = {.command = true, .process = true, .thread = true, .cpu = true}};
    const struct ws_dataset outline = {.name = dataset.name, .measurement.profile = &empty};
    if (options->check_outline)
        WS_TRY(options->check_outline(options->context, &outline));
    struct ws_profile *profile = NULL;
    WS_TRY(ws_load_recording(arena, catalog, input, &options->samples, &dataset.measurement,
                             &profile));
    WS_TRY(identify_events(catalog, options, &dataset.measurement.run, profile));
    WS_PUSH(arena, *datasets, dataset);
    return ws_arena_error(arena);
}

/* A filter that cannot be applied is an error, or the user would take the whole for a part. */
static struct ws_error *prepare_profile(struct ws_arena *arena,
                                        const struct ws_aggregate_options *options,
                                        struct ws_dataset *dataset)
{
    struct ws_measurement *measurement = &dataset->measurement;
    const bool filters = ws_filters_samples(&options->filter) || options->filter.events.count;
    if (filters && !measurement->profile)
        return ws_error_no_profile(
            dataset->name, dataset->saved.count ? dataset->saved.at->hotspots : NULL, "filtered");
    if (filters)
        WS_TRY(
            ws_filter_saved_profile(arena, &options->filter, dataset->name, &measurement->profile));
    if (!measurement->profile)
        return NULL;
    return ws_binaries_open(arena, measurement->profile, &options->symbols, &measurement->binaries);
}

static struct ws_error *check_counts_outline(struct ws_arena *arena, const struct ws_input *input,
                                             const struct ws_read_options *options)
{
    struct stat status;
    if (!options->check_outline || fstat(input->file, &status) != 0 ||
        status.st_size < MIN_SIZE_TO_OUTLINE)
        return NULL;
    struct ws_dataset outline = {.name = input->name};
    WS_TRY(prepare_profile(arena, &options->samples, &outline));
    return options->check_outline(options->context, &outline);
}

static struct ws_error *read_counts(struct ws_arena *arena, struct ws_catalog *catalog,
                                    const char *name, struct ws_input *input,
                                    const struct ws_read_options *options, ws_measurements *list)
{
    WS_SCOPED_ARENA(scratch);
    char *text = NULL;
    WS_TRY(ws_input_text(&scratch, input, &text));
    const struct ws_file_kind *kind = ws_text_kind(text);
    if (kind && (!kind->may_hold_counts || options->needs_samples))
        return ws_file_kind_error(kind, name);
    if (options->needs_samples)
        return ws_error_input("%s is neither a perf.data recording nor a saved result; make one "
                              "with `whystall record` or `whystall run -o FILE.json`",
                              name);
    struct ws_error *error = ws_read_perf_stat(arena, catalog, name, text, list);
    if (!error || !kind || error == &ws_enomem)
        return error;
    ws_error_destroy(error);
    return ws_file_kind_error(kind, name);
}

static struct ws_error *read_text(struct ws_arena *arena, struct ws_catalog *catalog,
                                  struct ws_input *input, const struct ws_read_options *options,
                                  ws_datasets *read)
{
    const struct ws_saved_options saved = {.merges = options->ranks != NULL,
                                           .max_inputs = options->max_inputs,
                                           .parsed = options->parsed,
                                           .open_file = options->open_file};
    bool is_long = false;
    if (!options->needs_samples)
        WS_TRY(ws_is_long_capture(catalog, input, &is_long));
    if (!is_long) {
        WS_TRY(ws_input_make_seekable_text(input, ws_may_hold_saved));
        WS_TRY(ws_read_saved(arena, catalog, input, saved, read));
    }
    const char *name = ws_copy(arena, input->name);
    ws_measurements measurements = {0};
    if (!read->count) {
        WS_TRY(check_counts_outline(arena, input, options));
        WS_TRY(is_long ? ws_read_long_capture(arena, catalog, input, &measurements)
                       : read_counts(arena, catalog, name, input, options, &measurements));
    }
    WS_EACH (measurement, measurements)
        WS_PUSH(arena, *read, (struct ws_dataset){.name = name, .measurement = *measurement});
    struct ws_error *error = check_limits(read);
    return error ? ws_error_wrap(error, "%s", name) : NULL;
}

void ws_parse_ahead(const struct ws_input *input, struct ws_json_document *document)
{
    if (!input->head_size || input->head[0] != '{')
        return;
    struct ws_error *error = ws_json_parse(input->file, 0, document);
    if (error || !document->root)
        ws_json_document_deinit(document);
    ws_error_destroy(error);
}

struct ws_error *ws_read_input(struct ws_arena *arena, struct ws_catalog *catalog,
                               struct ws_input *input, const struct ws_read_options *options,
                               ws_datasets *datasets)
{
    struct ws_read_options own = *options;
    if (ws_is_file(input->name))
        own.samples.symbols.input_directory = ws_directory_of(arena, input->name);
    if (ws_is_recording(input))
        return read_recording(arena, catalog, input, &own, datasets);
    const struct ws_file_kind *kind = ws_binary_kind(input);
    if (kind)
        return ws_file_kind_error(kind, input->name);
    ws_datasets read = {0};
    WS_TRY(read_text(arena, catalog, input, options, &read));
    WS_EACH (dataset, read)
        WS_TRY(prepare_profile(arena, &own.samples, dataset));
    if (!datasets->count && read.count && !read.at->is_rank) {
        *datasets = read;
        return ws_arena_error(arena);
    }
    WS_EACH (dataset, read) {
        if (options->ranks && dataset->is_rank)
            WS_PUSH(arena, *options->ranks, dataset->measurement);
        else
            WS_PUSH(arena, *datasets, *dataset);
    }
    return ws_arena_error(arena);
}
