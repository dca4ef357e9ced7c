/* The saved evidence of `doctor --validate`; docs/json.md describes it. */
#pragma once

#include "base/input.h"
#include "base/json_writer.h"
#include "model/validation.h"

/* Writes the evidence into the open object. */
void ws_write_evidence(struct ws_json *json, const struct ws_validation *validation);
/* The file's own checks are not read. */
struct ws_error *ws_read_evidence(struct ws_arena *arena, struct ws_input *input,
                                  struct ws_validation *validation);
