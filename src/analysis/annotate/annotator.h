/* What the parts of ws_annotate() share. */
#pragma once

#include "elf/binaries.h"
#include "elf/source_files.h"
#include "model/result.h"

struct ws_annotate_options {
    /* With none, the `top` costliest. */
    ws_strings functions;
    size_t top;
    enum ws_syntax syntax;
    /* Where else to look for source files. */
    ws_strings source_directories;
    const char *symfs;
};

/* The samples of one event at one address. */
struct ws_hit {
    uint64_t address;
    size_t column;
    struct ws_cost cost;
};

/* A function with samples; or, with no symbol, the rest of a module. */
struct ws_hot_function {
    struct {
        const struct ws_symbol *symbol;
        const struct ws_module *module;
    } key;
    struct ws_binary *binary;
    WS_VEC(struct ws_hit) hits;
    /* The sum of its shares of each event. */
    double weight;
    bool chosen;
};

struct ws_annotator {
    /* The annotation lives in `arena`, and temporary data in `scratch`. */
    struct ws_arena *arena;
    struct ws_arena *scratch;
    const struct ws_annotate_options *options;
    struct ws_annotation *annotation;
    struct ws_source_files files;
    /* Only the first column ranks functions and lines, since the others are parts of it. */
    bool ranks_by_first;
};

struct ws_location_cost {
    uint32_t location;
    uint32_t column;
    struct ws_cost cost;
};
typedef WS_VEC(struct ws_location_cost) ws_location_costs;

/* The instructions and the source lines of a function that a report names. */
struct ws_named_code {
    WS_VEC(uint64_t) addresses;
    WS_VEC(const struct ws_user_line *) lines;
};

/*
 * Gives the annotation the events with samples whose `column_of` is not negative, or all if that is
 * NULL. Returns their costs at each location, in the scratch arena.
 */
ws_location_costs ws_annotation_columns(struct ws_annotator *annotator,
                                        const struct ws_profile *profile, const int *column_of);
/* Keeps the instructions around what is `named`, and up to `limit` around the costliest. */
struct ws_excerpt ws_excerpt_of(struct ws_annotator *annotator, struct ws_hot_function *hot,
                                const struct ws_named_code *named, size_t limit);

/* Whether an instruction with these frames is at that line, or in code that is inlined there. */
bool ws_frames_include(const ws_source_lines *frames, const struct ws_user_line *where);

/* Adds the function's rows and their costs. */
void ws_annotate_code(struct ws_annotator *annotator, struct ws_hot_function *hot,
                      struct ws_annotated_function *function);
/* Adds each row's source, and the cost of each line. */
void ws_annotate_source(struct ws_annotator *annotator, const struct ws_hot_function *hot,
                        struct ws_annotated_function *function);
/* Either table may be NULL. */
void ws_annotation_add_notes(struct ws_arena *arena, const struct ws_branch_report *branches,
                             const struct ws_load_report *loads, struct ws_annotation *annotation);
void ws_annotation_add_loops(struct ws_arena *arena, const ws_hot_loops *loops,
                             struct ws_annotation *annotation);
/* The lines of a file that a binary names; none if it cannot be read. */
ws_strings ws_source_text(struct ws_annotator *annotator, const char *name);
