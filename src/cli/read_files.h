/* Reads a command's files in order, and refuses as early as it can what could not work. */
#pragma once

#include "cli/command.h"
#include "source/read.h"

struct ws_file_request {
    /* NULL means perf.data. */
    const char *path;
    const struct ws_read_options *options;
    ws_datasets *datasets;
};

struct ws_reading {
    WS_VEC(struct ws_file_request) files;
    /* Ranks that are to be merged do not count. `too_many` is the error for more. */
    size_t max_inputs;
    const char *too_many;
    /* It may be NULL. It sees each input once that is read, and its outline before a long read. */
    ws_input_check *check;
    void *context;
    /* Among ranks, a file that cannot be read is no error. Its message is added here. */
    ws_strings unreadable;
};

/* It shows the progress of a long read if standard error is a terminal. */
struct ws_error *ws_read_files(struct ws_invocation *invocation, struct ws_reading *reading);
