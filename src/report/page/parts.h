/* What page.c puts the page's data together from. page/data.d.ts describes what they write. */
#pragma once

#include "base/json_writer.h"
#include "model/comparison.h"

/* Says what one part of the page leaves out. */
struct ws_pruning_note {
    const char *part;
    const char *text;
};

/* Set the first three members. */
struct ws_pruner {
    struct ws_arena *arena;
    /* Every limit is divided by this, which is at least 1. */
    size_t size_divisor;
    /* The tables of loads stay even if they are empty, since their notes say why. */
    bool loads_asked;
    WS_VEC(struct ws_pruning_note) notes;
};

/* prune.c. The copies share memory with the originals. A comparison's is left without results. */
struct ws_result ws_prune_result(struct ws_pruner *pruner, const struct ws_result *result);
struct ws_comparison ws_prune_comparison(struct ws_pruner *pruner,
                                         const struct ws_comparison *comparison);
size_t ws_pruned_limit(const struct ws_pruner *pruner, size_t max);
/* Does nothing if `text` is NULL. */
void ws_note_pruning(struct ws_pruner *pruner, const char *part, const char *text);

/* flame.c. It writes nothing if there are no stacks. */
void ws_write_flame(struct ws_json *json, struct ws_pruner *pruner,
                    const struct ws_hotspots *hotspots);

/* findings.c */
void ws_write_places(struct ws_json *json, struct ws_arena *arena, const struct ws_result *result);
void ws_write_loop_words(struct ws_json *json, struct ws_arena *arena, const ws_hot_loops *loops);

/* code.c */
void ws_write_excerpts(struct ws_json *json, struct ws_arena *arena,
                       const struct ws_excerpts *excerpts);
/* Maps each name that is folded to what is shown. The names may repeat, or be NULL. */
void ws_write_shown_names(struct ws_json *json, struct ws_arena *arena, const ws_strings *names);
void ws_write_function_names(struct ws_json *json, struct ws_arena *arena,
                             const struct ws_hotspots *hotspots);
