#include "elf/binaries.h"

#include "base/directory.h"
#include "base/order.h"
#include "base/text.h"

static void binaries_deinit(void *object)
{
    struct ws_binaries *binaries = object;
    ws_symbols_destroy(binaries->symbols);
    ws_packages_deinit(&binaries->packages);
    ws_table_deinit(&binaries->files.table);
    ws_arena_deinit(&binaries->arena);
}

struct ws_binaries *ws_binaries_create(struct ws_arena *owner, const struct ws_profile *profile)
{
    struct ws_binaries *binaries = ws_arena_alloc_object(owner, sizeof(*binaries), binaries_deinit);
    if (binaries)
        binaries->profile = profile;
    return binaries;
}

struct ws_error *ws_binaries_open(struct ws_arena *owner, const struct ws_profile *profile,
                                  const struct ws_symbol_options *options,
                                  struct ws_binaries **binaries)
{
    *binaries = ws_binaries_create(owner, profile);
    if (!*binaries)
        return &ws_enomem;

    const struct ws_provenance provenance = {.architecture = profile->architecture,
                                             .written = profile->saved_at};
    return ws_symbols_create(options, &provenance, &(*binaries)->symbols);
}

struct ws_error *ws_binaries_error(const struct ws_binaries *binaries)
{
    WS_TRY(ws_symbols_error(binaries->symbols));
    return ws_arena_error(&binaries->arena);
}

uint32_t ws_module_identity(struct ws_binaries *binaries, const struct ws_module *module)
{
    return ws_intern_text(&binaries->arena, &binaries->files,
                          module->kind == WS_MODULE_ANONYMOUS ? module->name : module->path);
}

struct ws_binary *ws_module_binary(struct ws_binaries *binaries, uint32_t module)
{
    const struct ws_profile *profile = binaries->profile;
    if (!WS_RESERVE(&binaries->arena, binaries->opened, profile->modules.count))
        return NULL;
    binaries->opened.count = profile->modules.count;
    struct ws_binary **binary = &binaries->opened.at[module];
    if (!*binary)
        *binary = ws_binary_open(binaries->symbols, profile->modules.at[module]);
    binaries->arena.failed |= !*binary;
    return *binary;
}

struct ws_site ws_location_site(struct ws_binaries *binaries, uint32_t location)
{
    const struct ws_location *at = &binaries->profile->locations.at[location];
    const uint32_t module = (uint32_t)at->key.module;
    struct ws_site site = {.module = binaries->profile->modules.at[module],
                           .module_index = module,
                           .binary = ws_module_binary(binaries, module),
                           .address = at->key.offset};
    if (site.binary) {
        site.address = ws_binary_address(site.binary, at->key.offset);
        site.function = location < binaries->functions.count && binaries->functions.at[location]
                            ? binaries->functions.at[location]
                            : ws_binary_body(site.binary, site.address);
    }
    return site;
}

struct use {
    uint32_t module;
    uint64_t samples;
};

static int by_samples(const void *left, const void *right)
{
    const struct use *one = left;
    const struct use *other = right;
    return one->samples != other->samples ? WS_COMPARE(other->samples, one->samples)
                                          : WS_COMPARE(one->module, other->module);
}

enum {
    MAX_WHOLE_PATHS = 4,
    /* A JIT can leave a file for each function, and a system a process for each map. */
    MAX_PATHS = 40,
    MAX_PROBLEMS = 40,
};

/* The binaries whose symbols are lacking for the same reason. */
struct problem {
    enum ws_binary_state state;
    const char *detail;
    ws_strings paths;
    size_t more;
};

struct problems {
    WS_VEC(struct problem) list;
    /* The number of modules whose problem did not fit in the list. */
    size_t more;
};

static const char *describe_problem(struct ws_arena *arena, const struct problem *problem)
{
    ws_strings named = {0};
    WS_EACH (path, problem->paths)
        WS_PUSH(arena, named, problem->paths.count > MAX_WHOLE_PATHS ? ws_base_name(*path) : *path);
    if (problem->more)
        WS_PUSH(arena, named, ws_format(arena, "%zu more", problem->more));
    const char *paths = ws_strings_join(arena, &named, ", ", " and ");
    if (problem->state == WS_BINARY_UNVERIFIED)
        return ws_format(arena,
                         "The recording has no build ID for %s, so the symbols are those of "
                         "the %s there now.",
                         paths, named.count > 1 ? "files" : "file");
    return ws_format(arena, "Addresses stay raw in %s%s %s.", paths,
                     named.count > 1 ? ". For each," : ":",
                     problem->detail ? problem->detail : "there are no symbols");
}

static void add_problem(struct ws_arena *arena, struct problems *problems,
                        const struct ws_module *module, struct ws_binary *binary)
{
    struct problem found = {.state = WS_BINARY_FOUND};
    if (binary && module->kind != WS_MODULE_UNKNOWN)
        found.state = ws_binary_state(binary, &found.detail);
    if (found.state == WS_BINARY_FOUND)
        return;
    struct problem *problem = NULL;
    WS_EACH (other, problems->list) {
        if (other->state == found.state &&
            (found.state == WS_BINARY_UNVERIFIED || ws_streq(other->detail, found.detail)))
            problem = other;
    }
    if (!problem && problems->list.count < MAX_PROBLEMS)
        problem = WS_APPEND(arena, problems->list, found);
    if (!problem)
        problems->more++;
    else if (problem->paths.count == MAX_PATHS)
        problem->more++;
    else
        ws_strings_add(arena, &problem->paths,
                       module->kind == WS_MODULE_ANONYMOUS ? module->name : module->path);
}

/*
 * A file that has just run is proved by its inode and its time. What a run's JIT should write is
 * told only where that took time.
 */
static bool is_worth_a_note(const struct ws_profile *profile, uint32_t module,
                            struct ws_binary *binary)
{
    if (!binary || !profile->is_only_copy)
        return true;
    const enum ws_binary_state state = ws_binary_state(binary, NULL);
    return profile->modules.at[module]->kind == WS_MODULE_ANONYMOUS
               ? state != WS_BINARY_MISSING
               : state != WS_BINARY_UNVERIFIED || profile->is_saved;
}

static void warn_of_saved_names(struct ws_arena *arena, struct ws_binaries *binaries,
                                ws_strings *warnings)
{
    ws_strings paths = {0};
    for (size_t i = 0; i < binaries->opened.count; i++) {
        const struct ws_module *module = binaries->profile->modules.at[i];
        int64_t modified = 0;
        if (module->embedded.from_file && binaries->opened.at[i] &&
            !ws_binary_file(binaries->opened.at[i], &modified))
            ws_strings_add(arena, &paths, module->path);
    }
    if (paths.count)
        WS_PUSH(arena, *warnings,
                ws_format(arena,
                          "Only the saved names of functions are known, with no source lines or "
                          "instructions, for what is missing or has changed since the run: %s. Put "
                          "the files of that run under --symfs.",
                          ws_strings_some(arena, &paths, MAX_WHOLE_PATHS)));
}

struct ws_error *ws_finish_lookups(struct ws_arena *arena, const struct ws_binaries *binaries,
                                   ws_strings *warnings)
{
    if (!binaries)
        return ws_arena_error(arena);
    const ws_strings notes = ws_symbols_notes(binaries->symbols);
    WS_EACH (note, notes)
        ws_strings_add(arena, warnings, ws_format(arena, "%s.", *note));
    WS_TRY(ws_binaries_error(binaries));
    return ws_arena_error(arena);
}

void ws_warn_of_binaries(struct ws_arena *arena, struct ws_binaries *binaries, ws_strings *warnings)
{
    const struct ws_profile *profile = binaries->profile;
    WS_SCOPED_ARENA(scratch);
    WS_VEC(struct use) uses = {0};
    struct problems problems = {0};
    for (uint32_t module = 0; module < binaries->opened.count; module++)
        WS_PUSH(&scratch, uses, (struct use){.module = module});
    WS_EACH (entry, profile->entries) {
        const uint64_t module = profile->locations.at[entry->key.location].key.module;
        if (module < uses.count)
            uses.at[module].samples += entry->cost.samples;
    }
    WS_SORT(uses, by_samples);
    WS_EACH (use, uses)
        if (is_worth_a_note(profile, use->module, binaries->opened.at[use->module]))
            add_problem(&scratch, &problems, profile->modules.at[use->module],
                        binaries->opened.at[use->module]);
    WS_EACH (problem, problems.list)
        WS_PUSH(arena, *warnings, describe_problem(arena, problem));
    if (problems.more)
        WS_PUSH(arena, *warnings,
                ws_format(arena,
                          "%zu more modules, with fewer samples, have missing or unproved symbols; "
                          "choose one with --dsos to see why.",
                          problems.more));
    warn_of_saved_names(arena, binaries, warnings);
    arena->failed |= scratch.failed;
}
