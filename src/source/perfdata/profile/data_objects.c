/*
 * A file's variables are found from where its code was mapped, not from the mapping that holds
 * them: .bss lies in anonymous memory behind the file, and data mappings are often not recorded.
 */
#include "source/perfdata/profile/data_objects.h"

#include "base/order.h"
#include "base/text.h"

enum {
    /* Unmapping is not recorded, so the nearest starts may be of code that is gone. */
    STARTS_TO_TRY = 4,
    MAX_KERNEL_VARIABLE_SIZE = 4096,
};

static bool is_file_code(const struct ws_profile *profile, const struct ws_mapping *mapping)
{
    return mapping && mapping->executable &&
           profile->modules.at[mapping->module]->kind == WS_MODULE_FILE;
}

static const struct ws_code_starts *code_starts(struct ws_object_finder *finder,
                                                const struct ws_address_space *space)
{
    struct ws_arena *arena = finder->spaces.table.arena;
    struct ws_code_starts *found = WS_FIND_ROW(finder->spaces, space);
    if (found || !(found = WS_ROW(arena, finder->spaces, space)))
        return found;
    for (; space; space = space->parent) {
        WS_EACH (mapping, space->mappings) {
            const bool repeats = mapping > space->mappings.at && mapping[-1].executable &&
                                 mapping[-1].start == mapping->start &&
                                 mapping[-1].module == mapping->module;
            if (!repeats && is_file_code(finder->binaries->profile, mapping))
                WS_PUSH(arena, found->starts, mapping->start);
        }
    }
    WS_SORT(found->starts, ws_compare_u64);
    return found;
}

/* The nearest code below the address, or above it, that is mapped at that time; or NULL. */
static const struct ws_mapping *neighbour(struct ws_object_finder *finder,
                                          const struct ws_address_space *space, uint64_t address,
                                          uint64_t time, bool below)
{
    const struct ws_code_starts *code = code_starts(finder, space);
    if (!code)
        return NULL;
    size_t above = 0;
    WS_PARTITION(above, 0, code->starts.count, code->starts.at[above] <= address);
    for (size_t i = 0; i < STARTS_TO_TRY && (below ? i < above : above + i < code->starts.count);
         i++) {
        const uint64_t start = code->starts.at[below ? above - 1 - i : above + i];
        const struct ws_mapping *mapping = ws_address_space_find(space, start, time, &WS_ALWAYS);
        if (is_file_code(finder->binaries->profile, mapping))
            return mapping;
    }
    return NULL;
}

/* Whether the `holder` of the address, which may be unknown, can be part of that code's file. */
static bool may_belong(const struct ws_profile *profile, const struct ws_mapping *holder,
                       const struct ws_mapping *code)
{
    const struct ws_module *module = holder ? profile->modules.at[holder->module] : NULL;
    return !module || module->kind == WS_MODULE_ANONYMOUS ||
           ws_streq(module->path, profile->modules.at[code->module]->path);
}

static struct ws_found_object object_at(uint32_t module, const struct ws_symbol *variable,
                                        uint64_t linked)
{
    return (struct ws_found_object){.object = {.variable = variable, .module = module},
                                    .offset_in_variable =
                                        variable ? linked - variable->address : 0};
}

/* kallsyms has no sizes, and its only data symbols are often section markers, which are ignored. */
static struct ws_found_object find_in_kernel(struct ws_binaries *binaries, uint64_t address)
{
    struct ws_binary *kernel = ws_module_binary(binaries, WS_KERNEL_MODULE);
    const uint64_t linked = kernel ? ws_binary_address(kernel, address) : 0;
    const struct ws_symbol *variable = kernel ? ws_binary_variable(kernel, linked) : NULL;
    if (variable && (variable->size > MAX_KERNEL_VARIABLE_SIZE || variable->name[0] == '_'))
        variable = NULL;
    return object_at(WS_KERNEL_MODULE, variable, linked);
}

struct ws_found_object ws_find_object(struct ws_object_finder *finder,
                                      const struct ws_address_space *space, uint64_t address,
                                      uint64_t time)
{
    if (ws_is_kernel_address(address))
        return find_in_kernel(finder->binaries, address);
    const struct ws_mapping *holder = ws_address_space_find(space, address, time, &WS_ALWAYS);
    for (int side = 0; space && side < 2; side++) {
        const struct ws_mapping *code = neighbour(finder, space, address, time, !side);
        struct ws_binary *binary = code && may_belong(finder->binaries->profile, holder, code)
                                       ? ws_module_binary(finder->binaries, code->module)
                                       : NULL;
        uint64_t linked = 0;
        if (binary && ws_binary_data_address(binary, code->start + code->bias,
                                             address - code->start, &linked))
            return object_at(code->module, ws_binary_variable(binary, linked), linked);
    }
    return object_at(holder ? holder->module : WS_UNKNOWN_MODULE, NULL, 0);
}

const char *ws_mapping_name(const struct ws_profile *profile, struct ws_data_object object)
{
    return object.module == WS_KERNEL_MODULE ? "[kernel]"
                                             : profile->modules.at[object.module]->name;
}
