/* The JSON of one result: an input on one core type. */
#pragma once

#include "model/result.h"
#include "source/saved/codec.h"

/* A result with the part of its measurement that belongs to its core type, as JSON has them. */
struct ws_saved_result {
    struct ws_result result;
    struct ws_run_info run;
    struct ws_core_type type;
    struct ws_counts counts;
    /* Each is followed by its children. Their parents are not set. */
    WS_VEC(struct ws_region) regions;
    struct ws_rank_summary ranks;
    ws_strings warnings;
};

void ws_describe_result(struct ws_codec *codec, struct ws_saved_result *saved);
/* Reads only what is needed to add a rank of a job to the others. */
void ws_read_rank_sums(struct ws_codec *codec, struct ws_saved_result *saved);
/* What was wrong with the result at this position of the named file, or NULL. */
struct ws_error *ws_result_error(const struct ws_codec *codec, const char *name, size_t position);
