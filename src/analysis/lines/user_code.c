#include "analysis/lines/user_code.h"

#include "analysis/hotspots/code.h"
#include "analysis/lines/owners.h"
#include "base/text.h"

/* Finding the previous instruction decodes a function, which rare addresses are not worth. */
#define MIN_SKID_PERCENT 0.2

/* The frames at one location: the inlined functions, and the real function around them. */
struct ws_owned_location {
    bool known;
    /* The innermost of those with the nearest owner, and the next within it as its `via`. */
    struct ws_user_line line;
    /* NULL for a stub that only jumps to the function. */
    const char *outermost;
};

struct ws_owned_module {
    struct {
        const struct ws_module *module;
    } key;
    enum ws_code_owner owner;
};

struct ws_user_code ws_user_code_for(struct ws_arena *arena, struct ws_binaries *binaries,
                                     ws_strings mine)
{
    return (struct ws_user_code){
        .detailed = {.arena = arena, .binaries = binaries, .inlined = true, .lines = true},
        .plain = {.arena = arena, .binaries = binaries},
        .mine = mine};
}

void ws_user_code_deinit(struct ws_user_code *code)
{
    code->plain.arena->failed |= code->scratch.failed;
    ws_labels_deinit(&code->detailed);
    ws_labels_deinit(&code->plain);
    ws_arena_deinit(&code->scratch);
}

/* Matching a module's path takes long, and its many locations share the answer. */
static enum ws_code_owner module_owner(struct ws_user_code *code, const struct ws_module *module)
{
    code->modules.table.arena = &code->scratch;
    const size_t known = code->modules.count;
    struct ws_owned_module *row = WS_ROW(&code->scratch, code->modules, module);
    if (row && code->modules.count > known)
        row->owner = ws_module_owner(module);
    return row ? row->owner : WS_OWNER_UNKNOWN;
}

static enum ws_code_owner owner_of(struct ws_user_code *code, const struct ws_module *module,
                                   const struct ws_source_line *frame)
{
    const enum ws_code_owner usual = ws_frame_owner(module_owner(code, module), frame);
    if (!code->mine.count)
        return usual;
    /* A module that is the user's still has the standard library's templates in it. */
    const enum ws_code_owner by_source = ws_frame_owner(WS_OWNER_USER, frame);
    const bool in_module = ws_is_mine(&code->mine, module->path) && by_source < WS_OWNER_PACKAGE;
    if (!in_module && !ws_is_mine(&code->mine, frame->file) &&
        !ws_is_mine(&code->mine, frame->function))
        return usual > WS_OWNER_PACKAGE ? usual : WS_OWNER_PACKAGE;
    code->found_mine = true;
    return WS_OWNER_USER;
}

static struct ws_owned_location describe(struct ws_user_code *code, struct ws_labels *labels,
                                         struct ws_frame_span frames)
{
    struct ws_owned_location owned = {.known = true, .line.owner = WS_OWNER_UNKNOWN};

    const char *inner = NULL;
    for (uint32_t i = 0; i < frames.count; i++) {
        const struct ws_frame *frame = &labels->frames.at[frames.first + i];
        const struct ws_function_label *function = &labels->functions.at[frame->function];
        const struct ws_source_line source = {
            .function = function->full_name, .file = frame->file, .line = frame->line};
        const enum ws_code_owner owner = owner_of(code, function->module, &source);
        if (!i || owner < owned.line.owner)
            owned.line =
                (struct ws_user_line){.function = source.function,
                                      .module = function->module->name,
                                      .file = source.file,
                                      .line = source.line,
                                      .is_jit = function->module->kind == WS_MODULE_ANONYMOUS,
                                      .owner = owner,
                                      .via = inner,
                                      .innermost = i ? owned.line.innermost : source.function};
        inner = source.function;
    }
    owned.outermost = inner && ws_ends_with(inner, "@plt") ? NULL : inner;
    return owned;
}

static struct ws_labels *labels_for(struct ws_user_code *code, const struct ws_module *module)
{
    const enum ws_code_owner owner = module_owner(code, module);
    const bool detailed =
        owner <= WS_OWNER_PACKAGE || (code->mine.count && owner < WS_OWNER_KERNEL);
    return detailed ? &code->detailed : &code->plain;
}

static const struct ws_owned_location *describe_location(struct ws_user_code *code,
                                                         uint32_t location)
{
    static const struct ws_owned_location unknown = {.line.owner = WS_OWNER_UNKNOWN};
    const struct ws_profile *profile = code->plain.binaries->profile;
    if (!WS_RESERVE(&code->scratch, code->locations, profile->locations.count))
        return &unknown;
    struct ws_labels *labels =
        labels_for(code, profile->modules.at[profile->locations.at[location].key.module]);
    code->locations.at[location] = describe(code, labels, ws_location_frames(labels, location));
    return &code->locations.at[location];
}

static inline const struct ws_owned_location *owned_location(struct ws_user_code *code,
                                                             uint32_t location)
{
    return location < code->locations.capacity && code->locations.at[location].known
               ? &code->locations.at[location]
               : describe_location(code, location);
}

enum ws_code_owner ws_location_owner(struct ws_user_code *code, uint32_t location)
{
    return owned_location(code, location)->line.owner;
}

void ws_user_code_undo_skid(struct ws_user_code *code, uint32_t event)
{
    struct ws_binaries *binaries = code->plain.binaries;
    const struct ws_profile *profile = binaries->profile;
    const struct ws_sampled_event *sampled = &profile->events.at[event];
    const size_t count = profile->locations.count;
    struct ws_cost *costs = WS_NEW(&code->scratch, struct ws_cost, count);
    if (sampled->exact || sampled->mechanism == WS_BY_SIMULATION || !costs ||
        !WS_RESERVE(&code->scratch, code->sampled, count))
        return;
    code->sampled.count = count;
    WS_EACH (entry, profile->entries) {
        if (entry->key.event == event)
            ws_cost_add(&costs[entry->key.location], entry->cost);
    }
    WS_CLEANUP(ws_code_deinit)
    struct ws_code decoder = {.arena = &code->scratch, .binaries = binaries};
    for (uint32_t location = 0; location < count; location++) {
        if (ws_cost_percent(costs[location], sampled->cost) < MIN_SKID_PERCENT ||
            !owned_location(code, location)->line.file)
            continue;
        struct ws_site site = ws_location_site(binaries, location);
        site.address = ws_undo_skid(&decoder, site);
        code->sampled.at[location] =
            describe(code, &code->detailed, ws_label_site(&code->detailed, site, location));
    }
}

struct call_stack {
    const struct ws_owned_location *innermost;
    struct ws_numbers callers;
};

static const struct ws_owned_location *at_depth(struct ws_user_code *code,
                                                const struct call_stack *stack, size_t depth)
{
    return depth ? owned_location(code, stack->callers.at[depth - 1]) : stack->innermost;
}

/*
 * The outermost function below a depth. One in a package says more than the standard library's or
 * an interpreter's frames on the way to it, and an interpreter's innermost says more than its
 * entry.
 */
static const char *callee_of(struct ws_user_code *code, const struct call_stack *stack,
                             size_t depth, const char *inlined)
{
    const char *callee = inlined;
    enum ws_code_owner nearest = inlined ? WS_OWNER_PACKAGE : WS_OWNER_KERNEL;
    while (depth-- > 0) {
        const struct ws_owned_location *inner = at_depth(code, stack, depth);
        if (inner->outermost &&
            (inner->line.owner < nearest ||
             (inner->line.owner == nearest && nearest == WS_OWNER_INTERPRETER))) {
            callee = inner->outermost;
            nearest = inner->line.owner;
        }
    }
    return callee;
}

static struct ws_user_line line_of(struct ws_user_code *code, const struct ws_owned_location *leaf,
                                   struct ws_numbers callers)
{
    const struct call_stack *stack = &(struct call_stack){.innermost = leaf, .callers = callers};
    struct ws_user_line line = leaf->line;
    const char *innermost = line.owner < WS_OWNER_KERNEL ? line.innermost : NULL;
    size_t depth = 0;
    for (size_t outer = 1; outer <= stack->callers.count && line.owner != WS_OWNER_USER; outer++) {
        const struct ws_user_line *caller = &at_depth(code, stack, outer)->line;
        if (!innermost && caller->owner < WS_OWNER_KERNEL)
            innermost = caller->innermost;
        if (caller->owner < line.owner) {
            line = *caller;
            depth = outer;
        }
    }
    line.via = callee_of(code, stack, depth, line.via);
    line.innermost = line.via ? innermost : NULL;
    return line;
}

static struct ws_numbers listed(const struct ws_user_code *code, uint32_t callers)
{
    return ws_interned_numbers(&code->plain.binaries->profile->callers, callers);
}

struct ws_user_line ws_user_line_of(struct ws_user_code *code, uint32_t location, uint32_t callers)
{
    return line_of(code, owned_location(code, location), listed(code, callers));
}

struct ws_user_line ws_user_line_at(struct ws_user_code *code, struct ws_site site,
                                    const char *function, uint32_t callers)
{
    struct ws_labels *labels = labels_for(code, site.module);
    struct ws_frame_span frames = ws_label_site(labels, site, WS_UNKNOWN_LOCATION);
    for (uint32_t i = 0; function && i < frames.count; i++) {
        const struct ws_frame *frame = &labels->frames.at[frames.first + i];
        if (ws_streq(labels->functions.at[frame->function].full_name, function)) {
            frames = (struct ws_frame_span){.first = frames.first + i, .count = frames.count - i};
            break;
        }
    }
    const struct ws_owned_location leaf = describe(code, labels, frames);
    return line_of(code, &leaf, listed(code, callers));
}

struct ws_user_line ws_sampled_line_of(struct ws_user_code *code, const struct ws_hist_entry *entry)
{
    const uint32_t location = entry->key.location;
    const bool moved = location < code->sampled.count && code->sampled.at[location].known;
    return line_of(code, moved ? &code->sampled.at[location] : owned_location(code, location),
                   listed(code, entry->key.callers));
}
