/* Looks up all the locations of a module at once, which is quicker than one at a time. */
#include "base/order.h"
#include "base/parallel.h"
#include "elf/binaries.h"
#include "elf/spans.h"

static bool group_locations(struct ws_binaries *binaries)
{
    const struct ws_profile *profile = binaries->profile;
    if (binaries->by_module.count)
        return true;
    if (!WS_RESERVE(&binaries->arena, binaries->by_module, profile->modules.count))
        return false;
    binaries->by_module.count = profile->modules.count;
    WS_EACH (location, profile->locations) {
        const enum ws_module_kind kind = profile->modules.at[location->key.module]->kind;
        if (kind != WS_MODULE_ANONYMOUS && kind != WS_MODULE_UNKNOWN)
            WS_PUSH(&binaries->arena, binaries->by_module.at[location->key.module].locations,
                    WS_POSITION(profile->locations, location));
    }
    return true;
}

void ws_expect_locations(struct ws_binaries *binaries, uint32_t module, bool with_lines)
{
    if (!group_locations(binaries) || module >= binaries->by_module.count)
        return;
    struct ws_module_locations *group = &binaries->by_module.at[module];
    if (group->expected || !group->locations.count)
        return;
    group->expected = true;
    struct ws_binary *binary = ws_module_binary(binaries, module);
    if (!binary || !ws_binary_has_lines(binary))
        return;
    ws_addresses addresses = {0};
    WS_EACH (location, group->locations)
        WS_PUSH(&binaries->arena, addresses,
                ws_binary_address(binary, binaries->profile->locations.at[*location].key.offset));
    ws_binary_expect(binary, addresses, with_lines);
}

struct sampled_file {
    uint32_t module;
    const struct ws_module_locations *group;
    struct ws_binary *binary;
};

struct function_search {
    struct ws_binaries *binaries;
    WS_VEC(struct sampled_file) files;
    size_t next;
    const struct sampled_file *slots[WS_PIPELINE_SLOTS];
};

static int by_locations(const void *left, const void *right)
{
    const struct sampled_file *one = left;
    const struct sampled_file *other = right;
    const int order = WS_COMPARE(other->group->locations.count, one->group->locations.count);
    return order ? order : WS_COMPARE(one->module, other->module);
}

static bool open_file(void *context, size_t slot)
{
    struct function_search *search = context;
    struct ws_binaries *binaries = search->binaries;
    while (search->next < search->files.count) {
        struct sampled_file *file = &search->files.at[search->next++];
        file->binary = ws_module_binary(binaries, file->module);
        if (!file->binary || !ws_binary_open_symbols(file->binary))
            continue;
        ws_binary_prefetch(file->binary);
        /* The report will probably name the package that has the busiest file's symbols. */
        if (file == search->files.at && ws_binary_is_stripped(file->binary))
            ws_packages_prefetch(&binaries->packages,
                                 binaries->profile->modules.at[file->module]->path);
        search->slots[slot] = file;
        return true;
    }
    return false;
}

/* In the order of their addresses, each search finds most of what it reads in the cache. */
static void search_file(void *context, size_t slot)
{
    const struct function_search *search = context;
    const struct sampled_file *file = search->slots[slot];
    const struct ws_location *locations = search->binaries->profile->locations.at;
    WS_SCOPED_ARENA(scratch);
    ws_spans sorted = {0};
    WS_RESERVE(&scratch, sorted, file->group->locations.count);
    WS_EACH (location, file->group->locations)
        WS_PUSH(&scratch, sorted,
                (struct ws_span){.start = locations[*location].key.offset, .id = *location});
    ws_spans_sort(&scratch, &sorted);
    WS_EACH (span, sorted)
        search->binaries->functions.at[span->id] =
            ws_binary_body(file->binary, ws_binary_address(file->binary, span->start));
}

void ws_find_sampled_functions(struct ws_binaries *binaries)
{
    const struct ws_profile *profile = binaries->profile;
    WS_SCRATCH_ARENA(scratch, &binaries->arena);
    bool *sampled = WS_NEW(&scratch, bool, profile->modules.count);
    if (binaries->functions.count || !sampled || !group_locations(binaries) ||
        !WS_RESERVE(&binaries->arena, binaries->functions, profile->locations.count))
        return;
    binaries->functions.count = profile->locations.count;
    WS_EACH (entry, profile->entries)
        sampled[profile->locations.at[entry->key.location].key.module] = true;
    struct function_search search = {.binaries = binaries};
    for (uint32_t i = 0; i < binaries->by_module.count; i++) {
        if (sampled[i] && profile->modules.at[i]->kind == WS_MODULE_FILE)
            WS_PUSH(&scratch, search.files,
                    (struct sampled_file){.module = i, .group = &binaries->by_module.at[i]});
    }
    WS_SORT(search.files, by_locations);
    ws_run_pipeline(
        &(struct ws_stages){.read = open_file, .work = search_file, .context = &search});
}
