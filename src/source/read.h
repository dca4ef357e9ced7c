/* Reads a file of any kind, which is told by its content. */
#pragma once

#include "base/input.h"
#include "catalog/catalog.h"
#include "source/dataset.h"
#include "source/perfdata/profile/aggregate.h"
#include "source/saved/json_tree.h"

typedef struct ws_error *ws_input_check(void *context, const struct ws_dataset *dataset);

struct ws_read_options {
    /* A saved profile obeys only the filter and the symbols. */
    struct ws_aggregate_options samples;
    /* The CPU whose raw event codes the samples have, if the user named one. */
    const struct ws_core_file *cpu;
    /* If this is set, the result of a rank of a job goes here, to be merged. */
    ws_measurements *ranks;
    /* Reading may stop once the file has given more inputs than this. */
    size_t max_inputs;
    /* Refuses at once a file of a kind that holds only counts. */
    bool needs_samples;
    /* What ws_parse_ahead() made of the file, or else a zeroed document. */
    struct ws_json_document *parsed;
    /* As in struct ws_saved_options. All of a command's files share it. */
    struct ws_saved_file **open_file;
    /*
     * It may refuse a recording or long `perf stat` output before that is read. The dataset has
     * only the name, and an empty profile if it will have one.
     */
    ws_input_check *check_outline;
    void *context;
};

/* Parses a regular file if it starts with JSON. Any thread may do this for a file of its own. */
void ws_parse_ahead(const struct ws_input *input, struct ws_json_document *document);
/* Adds each measurement in the file. They last as long as the arena, which may take the input. */
struct ws_error *ws_read_input(struct ws_arena *arena, struct ws_catalog *catalog,
                               struct ws_input *input, const struct ws_read_options *options,
                               ws_datasets *datasets);
