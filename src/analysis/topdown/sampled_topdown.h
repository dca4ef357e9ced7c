/* The tree, IPC and verdict of a subset of the samples; docs/topdown.md gives the rules. */
#pragma once

#include "analysis/topdown/calculator.h"

/* Unless some event has this many samples, confidence intervals are unreliable. */
enum {
    WS_MIN_SAMPLES = 20
};

/* The calculator must be on a ws_sampled_view. `caveats` are added to every value. */
void ws_topdown_from_samples(struct ws_calculator *calculator, const ws_strings *caveats,
                             struct ws_topdown *topdown);
