#include "analysis/hotspots/labels.h"

#include <inttypes.h>

void ws_labels_deinit(struct ws_labels *labels)
{
    ws_table_deinit(&labels->functions.table);
    ws_table_deinit(&labels->symbols.table);
}

static uint32_t label_function(struct ws_labels *labels, const struct ws_module *module,
                               uint64_t address, const char *name, bool inlined)
{
    const uint32_t path = ws_module_identity(labels->binaries, module);
    struct ws_function_label *label = WS_ROW(labels->arena, labels->functions, address, path,
                                             name ? (uint32_t)ws_hash(name, strlen(name)) : 0);
    if (label && !label->name) {
        label->name =
            name ? ws_copy(labels->arena, name) : ws_format(labels->arena, "0x%" PRIx64, address);
        const bool relative = module->kind == WS_MODULE_FILE || module->kind == WS_MODULE_VDSO ||
                              module->kind == WS_MODULE_DRIVER;
        label->full_name = name || !relative
                               ? label->name
                               : ws_format(labels->arena, "%s+%s", module->name, label->name);
        label->module = module;
        label->inlined = inlined;
    }
    return WS_POSITION(labels->functions, label);
}

/* A symbol has many locations, and its label is found by hashing its name and its file's. */
static uint32_t label_symbol(struct ws_labels *labels, struct ws_site site)
{
    /* A JIT compiles a function several times, and moves it. */
    const bool by_name = site.module->kind == WS_MODULE_ANONYMOUS;
    const size_t known = labels->symbols.count;
    struct ws_labelled_symbol *symbol = WS_ROW(labels->arena, labels->symbols, site.function);
    if (symbol && labels->symbols.count > known)
        symbol->function = label_function(labels, site.module, by_name ? 0 : site.function->address,
                                          site.function->name, false);
    return symbol ? symbol->function : 0;
}

/*
 * An address in no function gets its own row, as in perf. A simulated profile would have too many.
 */
static uint32_t label_real_function(struct ws_labels *labels, struct ws_site site,
                                    uint32_t location)
{
    if (site.function)
        return label_symbol(labels, site);
    if (!labels->binaries->profile->simulated_width)
        return label_function(labels, site.module, site.address,
                              location == WS_UNKNOWN_LOCATION ? "[unknown]" : NULL, false);
    return label_function(labels, site.module, 0, "[unknown]", false);
}

struct ws_frame_span ws_label_site(struct ws_labels *labels, struct ws_site site, uint32_t location)
{
    const size_t first = labels->frames.count;
    ws_source_lines *lines = &labels->scratch;
    lines->count = 0;
    if (site.binary && (labels->inlined || labels->lines)) {
        ws_expect_locations(labels->binaries, site.module_index, labels->lines);
        (labels->lines ? ws_binary_source : ws_binary_inlined)(site.binary, site.address,
                                                               labels->arena, lines);
    }
    for (size_t i = 0; labels->inlined && i + 1 < lines->count; i++) {
        const struct ws_source_line *line = &lines->at[i];
        const char *name = line->function ? line->function : "[unknown]";
        WS_PUSH(labels->arena, labels->frames,
                (struct ws_frame){.function =
                                      label_function(labels, site.module, UINT64_MAX, name, true),
                                  .file = line->file,
                                  .line = line->line});
    }
    struct ws_frame real = {.function = label_real_function(labels, site, location)};
    if (lines->count) {
        const struct ws_source_line *line = &lines->at[labels->inlined ? lines->count - 1 : 0];
        real.file = line->file;
        real.line = line->line;
    }
    WS_PUSH(labels->arena, labels->frames, real);
    if (labels->arena->failed)
        return (struct ws_frame_span){0};
    return (struct ws_frame_span){.first = (uint32_t)first,
                                  .count = (uint32_t)(labels->frames.count - first)};
}

struct ws_frame_span ws_label_location(struct ws_labels *labels, uint32_t location)
{
    const size_t locations = labels->binaries->profile->locations.count;
    if (!WS_RESERVE(labels->arena, labels->by_location, locations))
        return (struct ws_frame_span){0};
    labels->by_location.count = locations;
    return labels->by_location.at[location] =
               ws_label_site(labels, ws_location_site(labels->binaries, location), location);
}

uint32_t ws_charged_function(struct ws_labels *labels, uint32_t location, bool innermost)
{
    const struct ws_frame_span frames = ws_location_frames(labels, location);
    if (!frames.count)
        return 0;
    return labels->frames.at[frames.first + (innermost ? 0 : frames.count - 1)].function;
}
