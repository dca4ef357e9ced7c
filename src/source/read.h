/* Reads a file of any kind, which is told by its content. */
#pragma once

#include "base/input.h"
#include "catalog/catalog.h"
#include "source/dataset.h"
#include "source/perfdata/profile/aggregate.h"

struct ws_read_options {
    /* A saved profile obeys only the filter and the symbols. */
    struct ws_aggregate_options samples;
    /* The CPU whose raw event codes the samples have, if the user named one. */
    const struct ws_core_file *cpu;
    /* If this is set, the result of a rank of a job goes here, to be merged. */
    ws_measurements *ranks;
    /* Unless this is 0, reading may stop once the file has given more inputs than this. */
    size_t max_inputs;
    /* Refuses at once a file of a kind that holds only counts. */
    bool needs_samples;
};

/* Adds each measurement in the file. They last as long as the arena, which may take the input. */
struct ws_error *ws_read_input(struct ws_arena *arena, struct ws_catalog *catalog,
                               struct ws_input *input, const struct ws_read_options *options,
                               ws_datasets *datasets);
