/* Which of a core's nodes and metrics the user's options select. */
#pragma once

#include "catalog/catalog.h"

/* What the user asked to see. */
struct ws_selection {
    /* How deep the tree goes; 0 for as deep as the counts allow. */
    int level;
    /* -e was given; and with `events_only`, no nodes or metrics were asked for. */
    bool events;
    bool events_only;
    /* From -n, -m and -M. */
    ws_strings nodes;
    ws_strings groups;
    ws_strings metrics;
    /* Deeper nodes were counted only while the verdict led to them. */
    bool drill;
    /* Report the verdict's cost, and the code responsible for it. */
    bool blame;
    /* The names were checked when the result was first made. */
    bool checked;
};

typedef WS_VEC(const struct ws_definition *) ws_definitions;

/* Whether -n, -m or -M was given. */
bool ws_selection_has_names(const struct ws_selection *selection);
/* How deep the whole tree is wanted. */
int ws_selection_level(const struct ws_selection *selection);
/* Whether it is selected by name, through a group, or as a relative of a named node. */
bool ws_selection_names(const struct ws_core *core, const struct ws_selection *selection,
                        const struct ws_definition *definition);
/* All that is to be counted: level 1 first, then metrics and deeper nodes. */
ws_definitions ws_selection_definitions(struct ws_arena *arena, const struct ws_core *core,
                                        const struct ws_selection *selection);
bool ws_selection_wants_memory(const struct ws_selection *selection);

/* Fails on a name that none of the cores knows. */
struct ws_error *ws_selection_check(const struct ws_selection *selection,
                                    const struct ws_core *const *cores, size_t count);
/* The same before the core is known: fails only for a name that no core at all has. */
struct ws_error *ws_selection_check_anywhere(const struct ws_selection *selection,
                                             struct ws_catalog *catalog);
