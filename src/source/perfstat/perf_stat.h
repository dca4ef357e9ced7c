/* Reads what `perf stat` or `simpleperf stat` prints, in any layout, amid any other text. */
#pragma once

#include "base/input.h"
#include "catalog/catalog.h"
#include "model/measurement.h"

/*
 * Appends a measurement for each run in the text, which it modifies. `name` is the input's name in
 * messages and results.
 */
struct ws_error *ws_read_perf_stat(struct ws_arena *arena, struct ws_catalog *catalog,
                                   const char *name, char *text, ws_measurements *list);

/* Whether the input begins with many rows of intervals. It consumes nothing. */
struct ws_error *ws_is_long_capture(struct ws_catalog *catalog, struct ws_input *file,
                                    bool *is_long);
/* Reads such an input as ws_read_perf_stat() would, without holding its text. */
struct ws_error *ws_read_long_capture(struct ws_arena *arena, struct ws_catalog *catalog,
                                      struct ws_input *file, ws_measurements *list);
