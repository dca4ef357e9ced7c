/* Builds the tree of one function's callers, with the line of each call. */
#include "analysis/hotspots/tables.h"
#include "base/names.h"
#include "base/order.h"
#include "base/text.h"
#include "model/stack_walk.h"

enum {
    /* A caller is listed if it has more than the function's cost divided by this. */
    MIN_SHARE_DIVISOR = 100,
    MAX_DEPTH = 100,
};

struct caller {
    struct {
        /* The position of its callee plus one; 0 for the function itself. */
        uint32_t callee;
        uint32_t function;
        int64_t line;
    } key;
    const char *file;
    struct ws_cost total;
    struct ws_cost self;
};

struct caller_tree {
    struct ws_arena *scratch;
    struct ws_labels *labels;
    const char *name;
    /* For each function, whether it has that name. */
    WS_VEC(enum ws_tristate) named;
    WS_TABLE(struct caller) callers;
    /* One stack's frames, the innermost first. */
    WS_VEC(uint32_t) stack;
};

static bool is_named(struct caller_tree *tree, uint32_t function)
{
    while (tree->named.count <= function) {
        if (!WS_APPEND(tree->scratch, tree->named, WS_UNKNOWN))
            return false;
    }
    if (tree->named.at[function] == WS_UNKNOWN) {
        const struct ws_function_label *label = &tree->labels->functions.at[function];
        const bool named =
            ws_is_name_of(tree->name, label->name) || ws_streq(label->full_name, tree->name);
        tree->named.at[function] = named ? WS_YES : WS_NO;
    }
    return tree->named.at[function] == WS_YES;
}

static void list_frames(struct caller_tree *tree, const struct ws_hist_entry *entry)
{
    const struct ws_numbers callers = ws_walk_callers(tree->labels->binaries->profile, entry);
    tree->stack.count = 0;
    for (size_t depth = 0; depth <= callers.count; depth++) {
        const struct ws_frame_span frames =
            ws_location_frames(tree->labels, depth ? callers.at[depth - 1] : entry->key.location);
        for (uint32_t i = 0; i < frames.count; i++)
            WS_PUSH(tree->scratch, tree->stack, frames.first + i);
    }
}

/* A function that recurses is taken at its outermost call, so that each sample counts once. */
static void add_entry(struct caller_tree *tree, const struct ws_hist_entry *entry)
{
    list_frames(tree, entry);
    const struct ws_frame *frames = tree->labels->frames.at;
    size_t start = tree->stack.count;
    while (start && !is_named(tree, frames[tree->stack.at[start - 1]].function))
        start--;
    uint32_t callee = 0;
    for (size_t at = start; start && at <= tree->stack.count && at - start < MAX_DEPTH; at++) {
        const struct ws_frame *frame = &frames[tree->stack.at[at - 1]];
        struct caller *caller =
            WS_ROW(tree->scratch, tree->callers, callee, frame->function, callee ? frame->line : 0);
        if (!caller)
            return;
        caller->file = frame->file;
        ws_cost_add(&caller->total, entry->cost);
        if (is_named(tree, frames[tree->stack.at[0]].function))
            ws_cost_add(&caller->self, entry->cost);
        callee = WS_POSITION(tree->callers, caller) + 1;
        /* Beyond it there is only the C library's start-up code. */
        if (ws_streq(tree->labels->functions.at[frame->function].name, "main"))
            return;
    }
}

static int by_cost(const void *left, const void *right)
{
    const struct caller *one = *(struct caller *const *)left;
    const struct caller *other = *(struct caller *const *)right;
    const int order = WS_COMPARE(other->total.period, one->total.period);
    return order ? order : WS_COMPARE(one, other);
}

typedef WS_VEC(struct caller *) caller_list;

static void add_rows(struct caller_tree *tree, const caller_list *costly, uint32_t callee,
                     int depth, struct ws_hotspots *hotspots)
{
    struct ws_arena *arena = tree->labels->arena;
    WS_EACH (each, *costly) {
        const struct caller *caller = *each;
        if (caller->key.callee != callee)
            continue;
        const struct ws_function_label *label = &tree->labels->functions.at[caller->key.function];
        struct ws_hist_row row = {.inlined = label->inlined,
                                  .depth = depth,
                                  .self =
                                      WS_NEW(arena, struct ws_cost, 2 * hotspots->columns.count)};
        if (!row.self)
            return;
        ws_fields_clear(ws_hist_row_fields, &row);
        row.cells[WS_KEY_MODULE] = label->module->name;
        row.cells[WS_KEY_FUNCTION] = label->full_name;
        if (caller->file && caller->key.line)
            row.cells[WS_KEY_LINE] = ws_format(arena, "%s:%d", caller->file, (int)caller->key.line);
        row.total = row.self + hotspots->columns.count;
        *row.self = caller->self;
        *row.total = caller->total;
        WS_PUSH(arena, hotspots->callers, row);
        add_rows(tree, costly, WS_POSITION(tree->callers, caller) + 1, depth + 1, hotspots);
    }
}

struct ws_error *ws_find_callers(struct ws_labels *labels, const char *function,
                                 struct ws_hotspots *hotspots)
{
    WS_SCOPED_ARENA(scratch);
    struct caller_tree tree = {
        .scratch = &scratch, .labels = labels, .name = function, .callers.table.arena = &scratch};
    WS_EACH (entry, labels->binaries->profile->entries) {
        if (hotspots->column_of[entry->key.event] == 0)
            add_entry(&tree, entry);
    }
    uint64_t period = 0;
    WS_EACH (caller, tree.callers)
        period += caller->key.callee ? 0 : caller->total.period;
    caller_list costly = {0};
    WS_EACH (caller, tree.callers) {
        if (caller->total.period >= period / MIN_SHARE_DIVISOR)
            WS_PUSH(&scratch, costly, caller);
    }
    WS_SORT(costly, by_cost);
    add_rows(&tree, &costly, 0, 0, hotspots);
    return ws_arena_error(&scratch);
}

struct ws_error *ws_error_no_callers(struct ws_labels *labels, const char *function)
{
    struct ws_suggestion suggestion = {.typed = function};
    WS_EACH (label, labels->functions)
        ws_suggestion_offer(&suggestion, ws_readable_name(labels->arena, label->full_name));
    return ws_error_input(
        "no sample has '%s' on its stack; %s", function,
        ws_suggestion_text(labels->arena, &suggestion, "--children lists the functions"));
}
