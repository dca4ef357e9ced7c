/* Keeps a saved result's values where they cannot be computed again. */
#pragma once

#include "catalog/core.h"
#include "model/result.h"

/*
 * A saved result is analysed again from its counts. If its catalog, its core or its counts are
 * missing, this puts the saved values in `fresh` instead.
 */
struct ws_error *ws_restore_saved(struct ws_arena *arena, const struct ws_core *core,
                                  const struct ws_result *saved, struct ws_result *fresh);

/* Restores the labels of the saved trees' nodes and metrics, which JSON does not keep. */
void ws_restore_hotspots(const struct ws_core *core, const struct ws_hotspots *hotspots);
