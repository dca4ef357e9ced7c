/* A measurement: all that a source yields. Analysis only reads it. */
#pragma once

#include "catalog/expand.h"
#include "model/counts.h"
#include "model/profile.h"
#include "model/run_info.h"

typedef WS_VEC(struct ws_region *) ws_regions;

struct ws_measurement {
    struct ws_run_info run;
    /* Empty where the source does not tell core types apart. */
    WS_VEC(struct ws_core_type) types;
    struct ws_counts counts;
    /* The regions that the program marked, each before its children. */
    ws_regions regions;
    /* Where the events happened; NULL if they were only counted. */
    const struct ws_profile *profile;
    /* A cache of the files that the profile's modules name. Its source may have opened some. */
    struct ws_binaries *binaries;
    ws_strings warnings;
};
typedef WS_VEC(struct ws_measurement) ws_measurements;

void ws_measurement_init(struct ws_measurement *measurement, const char *input,
                         enum ws_source source);
/* Whether its input is a command that whystall ran, and not a file or another target. */
bool ws_input_is_command(const struct ws_measurement *measurement);
/* Adds a copy and returns true, unless a warning that differs only in its numbers is there. */
bool ws_add_distinct_warning(struct ws_arena *arena, ws_strings *warnings, const char *warning);
struct ws_facts ws_facts_of(const struct ws_run_info *run, const struct ws_core_type *type);
