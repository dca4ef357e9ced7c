/* Turns the profile's stacks of addresses into stacks of functions. */
#include "analysis/hotspots/tables.h"
#include "model/stack_walk.h"

struct namer {
    struct ws_arena scratch;
    struct ws_labels *labels;
    struct ws_hotspots *hotspots;
    /* Each is a command's name, and then functions from the outermost in. */
    ws_interner stacks;
    WS_VEC(uint32_t) stack;
};

static void namer_deinit(struct namer *namer)
{
    ws_table_deinit(&namer->stacks.table);
    ws_arena_deinit(&namer->scratch);
}

static inline void push_location(struct namer *namer, uint32_t location)
{
    const struct ws_frame_span frames = ws_location_frames(namer->labels, location);
    const size_t wanted = namer->stack.count + frames.count;
    if (wanted > namer->stack.capacity && !WS_RESERVE(&namer->scratch, namer->stack, wanted))
        return;
    for (uint32_t i = frames.count; i-- > 0;)
        namer->stack.at[namer->stack.count++] = namer->labels->frames.at[frames.first + i].function;
}

static void add_entry(struct namer *namer, const struct ws_hist_entry *entry)
{
    struct ws_arena *arena = namer->labels->arena;
    const struct ws_profile *profile = namer->labels->binaries->profile;
    const struct ws_numbers callers = ws_walk_callers(profile, entry);
    const uint32_t command = profile->contexts.at[entry->key.context].key.name;
    namer->stack.count = 0;
    WS_PUSH(&namer->scratch, namer->stack, command);
    for (size_t i = callers.count; i-- > 0;)
        push_location(namer, callers.at[i]);
    push_location(namer, entry->key.location);
    arena->failed |= namer->scratch.failed;
    const uint32_t number = arena->failed ? 0
                                          : ws_intern(arena, &namer->stacks, namer->stack.at,
                                                      namer->stack.count * sizeof(uint32_t));
    if (!arena->failed && number == namer->hotspots->stacks.count) {
        const struct ws_numbers all = ws_interned_numbers(&namer->stacks, number);
        WS_PUSH(arena, namer->hotspots->stacks,
                (struct ws_named_stack){
                    .command = command ? ws_interned_text(&profile->names, command) : NULL,
                    .frames = {.at = all.at + 1, .count = all.count - 1}});
    }
    if (!arena->failed)
        ws_cost_add(&namer->hotspots->stacks.at[number].cost, entry->cost);
}

void ws_name_stacks(struct ws_labels *labels, struct ws_hotspots *hotspots)
{
    WS_CLEANUP(namer_deinit) struct namer namer = {.labels = labels, .hotspots = hotspots};
    WS_EACH (entry, labels->binaries->profile->entries) {
        if (hotspots->column_of[entry->key.event] == 0)
            add_entry(&namer, entry);
    }
    WS_EACH (function, labels->functions) {
        WS_PUSH(labels->arena, hotspots->frame_names, function->full_name);
        WS_PUSH(labels->arena, hotspots->frame_origins,
                (struct ws_frame_origin){.module = function->module->name,
                                         .inlined = function->inlined});
    }
}
