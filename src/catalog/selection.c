#include "catalog/selection.h"

#include "base/text.h"

/* Deeper levels take many more events, and so more multiplexing. */
enum {
    DEFAULT_LEVEL = 2
};

bool ws_selection_has_names(const struct ws_selection *selection)
{
    return selection->nodes.count || selection->groups.count || selection->metrics.count;
}

int ws_selection_level(const struct ws_selection *selection)
{
    if (selection->level)
        return selection->level;
    return ws_selection_has_names(selection) && !selection->drill ? 1 : DEFAULT_LEVEL;
}

bool ws_selection_wants_memory(const struct ws_selection *selection)
{
    return ws_strings_find_nocase(&selection->groups, "memory") >= 0;
}

static bool is_ancestor(const struct ws_core *core, const char *name,
                        const struct ws_definition *node)
{
    for (; node; node = ws_core_definition(core, node->parent)) {
        if (ws_strcaseeq(node->name, name))
            return true;
    }
    return false;
}

static bool is_member(const struct ws_core *core, const ws_strings *groups,
                      const struct ws_definition *definition)
{
    WS_EACH (name, *groups) {
        const struct ws_definition *group = ws_core_definition(core, *name);
        if (group && ws_strings_find_nocase(&definition->groups, group->name) >= 0)
            return true;
    }
    return false;
}

static bool has_children(const struct ws_core *core, const struct ws_definition *node)
{
    WS_EACH (other, core->definitions) {
        if (ws_strcaseeq((*other)->parent, node->name) && (*other)->formulas.count)
            return true;
    }
    return false;
}

/*
 * Naming a node also selects its ancestors, their siblings and its children. Naming a leaf also
 * selects the metrics in its `next` groups.
 */
static bool is_related(const struct ws_core *core, const struct ws_definition *named,
                       const struct ws_definition *definition)
{
    if (definition->kind == WS_NODE)
        return !definition->parent || is_ancestor(core, definition->parent, named);
    return !has_children(core, named) && is_member(core, &named->next, definition);
}

static bool is_named(const struct ws_core *core, const struct ws_selection *selection,
                     const struct ws_definition *definition)
{
    bool named = is_member(core, &selection->groups, definition);
    WS_EACH (name, selection->metrics)
        named |= ws_core_definition(core, *name) == definition;
    return named;
}

bool ws_selection_names(const struct ws_core *core, const struct ws_selection *selection,
                        const struct ws_definition *definition)
{
    if (definition->kind != WS_NODE && definition->kind != WS_METRIC)
        return false;
    bool named = is_named(core, selection, definition);
    WS_EACH (name, selection->nodes) {
        const struct ws_definition *node = ws_core_definition(core, *name);
        named |= node && node->kind == WS_NODE && is_related(core, node, definition);
    }
    if (definition->kind != WS_NODE || !(selection->groups.count || selection->metrics.count))
        return named;
    /* The ancestors of a selected node are needed to show it in the tree. */
    WS_EACH (other, core->definitions)
        named = named || ((*other)->kind == WS_NODE && is_named(core, selection, *other) &&
                          is_ancestor(core, definition->name, *other));
    return named;
}

ws_definitions ws_selection_definitions(struct ws_arena *arena, const struct ws_core *core,
                                        const struct ws_selection *selection)
{
    ws_definitions wanted = {0};
    bool deeper = !selection->events_only;
    for (int level = 1; deeper; level++) {
        deeper = false;
        WS_EACH (node, core->definitions) {
            if ((*node)->kind != WS_NODE || ws_core_level(core, *node) != level)
                continue;
            deeper = true;
            if (level <= ws_selection_level(selection) ||
                ws_selection_names(core, selection, *node))
                WS_PUSH(arena, wanted, *node);
        }
        WS_EACH (metric, core->definitions) {
            if (level == 1 && (*metric)->kind == WS_METRIC &&
                ((*metric)->headline || ws_selection_names(core, selection, *metric)))
                WS_PUSH(arena, wanted, *metric);
        }
    }
    return wanted;
}

static struct ws_error *check_name(const char *name, enum ws_definition_kind kind,
                                   const struct ws_core *const *cores, size_t count)
{
    struct ws_suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < count; i++) {
        const struct ws_definition *found = ws_core_definition(cores[i], name);
        if (found && (found->kind == kind || (kind == WS_METRIC && found->kind == WS_NODE)))
            return NULL;
        WS_EACH (known, cores[i]->definitions) {
            if ((*known)->kind == kind || (kind == WS_METRIC && (*known)->kind == WS_NODE))
                ws_suggestion_offer(&suggestion, (*known)->name);
        }
    }
    WS_SCOPED_ARENA(scratch);
    const char *noun = kind == WS_GROUP ? "group" : "metric";
    const char *otherwise = ws_format(&scratch, "see `whystall list %ss`", noun);
    return ws_error_input("unknown %s '%s'; %s", kind == WS_NODE ? "node" : noun, name,
                          ws_suggestion_text(&scratch, &suggestion, otherwise));
}

struct ws_error *ws_selection_check(const struct ws_selection *selection,
                                    const struct ws_core *const *cores, size_t count)
{
    WS_EACH (name, selection->nodes)
        WS_TRY(check_name(*name, WS_NODE, cores, count));
    WS_EACH (name, selection->groups)
        WS_TRY(check_name(*name, WS_GROUP, cores, count));
    WS_EACH (name, selection->metrics)
        WS_TRY(check_name(*name, WS_METRIC, cores, count));
    return NULL;
}

struct ws_error *ws_selection_check_anywhere(const struct ws_selection *selection,
                                             struct ws_catalog *catalog)
{
    const ws_strings lists[] = {selection->nodes, selection->groups, selection->metrics};
    bool known = true;
    for (size_t i = 0; i < WS_LENGTH(lists); i++) {
        WS_EACH (name, lists[i])
            known = known && ws_catalog_knows(catalog, &(struct ws_suggestion){.typed = *name});
    }
    if (known)
        return NULL;
    WS_SCOPED_ARENA(scratch);
    WS_VEC(const struct ws_core *) cores = {0};
    WS_EACH (file, catalog->files) {
        if ((*file)->core)
            WS_PUSH(&scratch, cores, (*file)->core);
    }
    WS_TRY(ws_arena_error(&scratch));
    return ws_selection_check(selection, cores.at, cores.count);
}
