#include "analysis/hotspots/missing_names.h"

#include "analysis/lines/owners.h"
#include "base/text.h"
#include "elf/debuginfod.h"
#include "elf/packages.h"
#include "model/hotspots.h"
#include "model/stack_walk.h"

#include <fnmatch.h>

#define MIN_PERCENT 10.0
/* In nanoseconds or cycles. Less is the start of any program, and too few samples to judge. */
#define MIN_PERIOD 50000000

/* What a module cost in the profile's event of time. */
struct module_cost {
    uint64_t own;
    /* With all that it calls. */
    uint64_t total;
    /* In unnamed functions, with the system's libraries that they call. */
    uint64_t unnamed;
    bool is_system;
    /* The last entry that was added to the total, plus one. */
    size_t stamp;
};

struct adviser {
    struct ws_arena *arena;
    struct ws_binaries *binaries;
    const struct ws_profile *profile;
    struct module_cost *uses;
    uint64_t whole;
    ws_strings *notes;
};

#define PYTHON_FRAMES "Python's functions are not named"
static const struct runtime {
    const char *modules[4];
    const char *advice;
} runtimes[] = {
    {{"libjvm.so"},
     "Java's methods are not named; start java with `-XX:+UnlockDiagnosticVMOptions "
     "-XX:+DumpPerfMapAtExit -XX:+PreserveFramePointer`, or run `jcmd PID Compiler.perfmap` while "
     "it is measured."},
    {{"node", "nodejs", "libnode.so*"},
     "JavaScript's functions are not named; start node with `--perf-basic-prof "
     "--interpreted-frames-native-stack`, or with `--perf-prof` for their lines too."},
    {{"python3.1[2-9]*", "libpython3.1[2-9]*", "python3.[2-9][0-9]*", "libpython3.[2-9][0-9]*"},
     PYTHON_FRAMES "; start python with `-X perf`, or set PYTHONPERFSUPPORT=1."},
    {{"python[23].[0-9]*", "libpython[23].[0-9]*"},
     PYTHON_FRAMES ", which this version cannot do; Python 3.12 and later can, with `-X perf`."},
    {{"python", "python3"}, PYTHON_FRAMES "; Python 3.12 and later can do that, with `-X perf`."},
    {{"libcoreclr.so"}, ".NET's methods are not named; set DOTNET_PerfMapEnabled=1."},
    {{"ruby", "libruby*"},
     "Ruby's methods are not named; from Ruby 3.3, `--yjit-perf` names those that it compiles."},
};

static const struct runtime *runtime_of(const struct ws_module *module)
{
    for (size_t i = 0; module->kind == WS_MODULE_FILE && i < WS_LENGTH(runtimes); i++) {
        const char *const *patterns = runtimes[i].modules;
        for (size_t j = 0; j < WS_LENGTH(runtimes[i].modules) && patterns[j]; j++) {
            if (fnmatch(patterns[j], module->name, 0) == 0)
                return &runtimes[i];
        }
    }
    return NULL;
}

static bool matters(const struct adviser *adviser, uint64_t period)
{
    return period >= MIN_PERIOD && 100 * (double)period >= MIN_PERCENT * (double)adviser->whole;
}

static bool is_time(const struct ws_sampled_event *event)
{
    return event->cost.period && (event->mechanism == WS_BY_TIMER || ws_counts_cycles(event));
}

/* `periods` is by location. */
static void add_entry(struct adviser *adviser, size_t position, uint64_t *periods)
{
    const struct ws_hist_entry *entry = &adviser->profile->entries.at[position];
    const struct ws_numbers callers = ws_walk_callers(adviser->profile, entry);
    const uint64_t period = entry->cost.period;
    const struct ws_location *locations = adviser->profile->locations.at;
    uint64_t module = locations[entry->key.location].key.module;
    struct module_cost *use = &adviser->uses[module];
    bool only_system = use->is_system;
    adviser->whole += period;
    use->own += period;
    use->total += period;
    use->stamp = position + 1;
    periods[entry->key.location] += period;
    for (size_t i = 0; i < callers.count; i++) {
        if (locations[callers.at[i]].key.module == module)
            continue;
        module = locations[callers.at[i]].key.module;
        use = &adviser->uses[module];
        use->total += use->stamp == position + 1 ? 0 : period;
        use->stamp = position + 1;
        if (only_system && !use->is_system)
            periods[callers.at[i]] += period;
        only_system &= use->is_system;
    }
}

static void add_up(struct adviser *adviser, struct ws_arena *scratch)
{
    const struct ws_profile *profile = adviser->profile;
    uint64_t *periods = WS_NEW(scratch, uint64_t, profile->locations.count + 1);
    if (!periods)
        return;
    for (size_t i = 0; i < profile->modules.count; i++)
        adviser->uses[i].is_system = ws_module_owner(profile->modules.at[i]) > WS_OWNER_PACKAGE;
    size_t event = 0;
    while (event < profile->events.count && !is_time(&profile->events.at[event]))
        event++;
    for (size_t i = 0; i < profile->entries.count; i++) {
        if (profile->entries.at[i].key.event == event)
            add_entry(adviser, i, periods);
    }
    for (uint32_t location = 0; location < profile->locations.count; location++) {
        const uint64_t module = profile->locations.at[location].key.module;
        struct module_cost *use = &adviser->uses[module];
        if (!periods[location] || !matters(adviser, use->total) ||
            profile->modules.at[module]->kind != WS_MODULE_FILE)
            continue;
        const struct ws_symbol *function = ws_location_site(adviser->binaries, location).function;
        if (ws_is_unnamed_code(function ? function->name : NULL))
            use->unnamed += periods[location];
    }
}

static const char *source_of_symbols(struct adviser *adviser, const char *path)
{
    struct ws_arena *arena = adviser->arena;
    const char *package = ws_debug_package_advice(arena, &adviser->binaries->packages, path);
    if (!package)
        return "use a build of it that has symbols, or get its debug file";
    return ws_debuginfod_allowed() ? package : ws_concat(arena, package, ", or add --debuginfod");
}

static void advise_on_file(struct adviser *adviser, uint32_t position)
{
    struct ws_arena *arena = adviser->arena;
    const struct ws_module *module = adviser->profile->modules.at[position];
    const struct module_cost *use = &adviser->uses[position];
    const bool is_users = ws_module_owner(module) == WS_OWNER_USER;
    const bool stripped = matters(adviser, use->unnamed);
    if (!stripped && !(is_users && matters(adviser, use->total)))
        return;
    struct ws_binary *binary = ws_module_binary(adviser->binaries, position);
    int64_t modified = 0;
    const char *path = binary ? ws_binary_file(binary, &modified) : NULL;
    if (!path)
        return;
    const char *rebuild =
        ws_format(arena, "build it %s, and do not strip it", ws_binary_debug_flags(binary));
    if (stripped)
        ws_strings_addf(arena, adviser->notes,
                        "%s is stripped, so its functions are named by their addresses; %s.",
                        module->name, is_users ? rebuild : source_of_symbols(adviser, path));
    else if (!ws_binary_has_lines(binary))
        ws_strings_addf(arena, adviser->notes, "%s has no source lines; %s.", module->name,
                        rebuild);
}

/* A file's module has only the first process that mapped it, so a lone runtime has them all. */
static const struct runtime *runtime_in(const struct ws_profile *profile, int pid)
{
    const struct runtime *lone = NULL;
    bool several = false;
    WS_EACH (module, profile->modules) {
        const struct runtime *runtime = runtime_of(*module);
        if (runtime && (*module)->pid == pid)
            return runtime;
        several |= runtime && lone && runtime != lone;
        lone = runtime ? runtime : lone;
    }
    return several ? NULL : lone;
}

static void advise_on_runtimes(struct adviser *adviser)
{
    const struct ws_profile *profile = adviser->profile;
    /* The last stands for a JIT that is not known. */
    struct {
        uint64_t period;
        bool has_map;
    } sums[WS_LENGTH(runtimes) + 1] = {0};
    for (uint32_t i = 0; i < profile->modules.count; i++) {
        const struct ws_module *module = profile->modules.at[i];
        const struct module_cost *use = &adviser->uses[i];
        const bool is_jit = module->kind == WS_MODULE_ANONYMOUS;
        if (!use->total)
            continue;
        const struct runtime *runtime =
            is_jit ? runtime_in(profile, module->pid) : runtime_of(module);
        if (!runtime && !is_jit)
            continue;
        const size_t kind = runtime ? (size_t)(runtime - runtimes) : WS_LENGTH(runtimes);
        struct ws_binary *binary = is_jit ? ws_module_binary(adviser->binaries, i) : NULL;
        sums[kind].has_map |= binary && ws_binary_state(binary, NULL) != WS_BINARY_MISSING;
        sums[kind].period += is_jit ? use->own : use->total;
    }
    for (size_t i = 0; i < WS_LENGTH(sums); i++) {
        if (sums[i].has_map || !matters(adviser, sums[i].period))
            continue;
        if (i < WS_LENGTH(runtimes))
            ws_strings_add(adviser->arena, adviser->notes, runtimes[i].advice);
        else if (profile->is_only_copy)
            ws_strings_add(adviser->arena, adviser->notes,
                           "Code that was made at run time has no names; have its JIT write "
                           "/tmp/perf-PID.map or a jitdump.");
    }
}

void ws_advise_on_names(struct ws_arena *arena, struct ws_binaries *binaries, ws_strings *notes)
{
    const struct ws_profile *profile = binaries->profile;
    WS_SCRATCH_ARENA(scratch, arena);
    struct adviser adviser = {.arena = arena,
                              .binaries = binaries,
                              .profile = profile,
                              .uses = WS_NEW(&scratch, struct module_cost, profile->modules.count),
                              .notes = notes};
    /* A saved result has the notes of its run. */
    if (!adviser.uses || profile->is_saved)
        return;
    add_up(&adviser, &scratch);
    advise_on_runtimes(&adviser);
    for (uint32_t i = 0; i < profile->modules.count; i++) {
        if (profile->modules.at[i]->kind == WS_MODULE_FILE)
            advise_on_file(&adviser, i);
    }
}
