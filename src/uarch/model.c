#include "uarch/model.h"

#include "base/text.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_PORTS = 16,
    MAX_LATENCY = 250,
    MAX_TABLE_SIZE = 1 << 16,
};
#define UNSET UINT_MAX

struct parameter {
    const char *part;
    /* An underscore here is a hyphen in a core file. */
    const char *key;
    size_t offset;
    unsigned min;
    unsigned max;
    bool is_port_list;
    /* A core file may leave it out, and it is then 0. */
    bool is_optional;
};

/* NOLINTBEGIN(bugprone-macro-parentheses): a member's name takes none. */
#define KEYED(group, name, member, low, high)                                            \
    {                                                                                    \
        .part = #group, .key = #name, .offset = offsetof(struct ws_model, group.member), \
        .min = (low), .max = (high)                                                      \
    }
#define PARAMETER(group, name, low, high) KEYED(group, name, name, low, high)
#define OPTIONAL(group, name, high)                                                    \
    {                                                                                  \
        .part = #group, .key = #name, .offset = offsetof(struct ws_model, group.name), \
        .max = (high), .is_optional = true                                             \
    }
/* `low` is 0 if the list may be "none". */
#define PORTS(group, name, low)                                                        \
    {                                                                                  \
        .part = #group, .key = #name, .offset = offsetof(struct ws_model, group.name), \
        .min = (low), .is_port_list = true                                             \
    }
#define WORK(name, low, high)                                                                    \
    {                                                                                            \
        .key = #name, .offset = offsetof(struct ws_work_cost, name), .min = (low), .max = (high) \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

static const struct parameter parameters[] = {
    PARAMETER(core, mhz, 100, 10000),
    PARAMETER(core, width, 1, 16),
    PARAMETER(core, retire, 1, 32),
    KEYED(core, window, rob_size, 32, WS_MAX_IN_FLIGHT - 1),
    PARAMETER(core, scheduler, 4, 250),
    PARAMETER(core, vector_scheduler, 0, 250),
    PORTS(core, bound_ports, 0),
    OPTIONAL(core, vector_unit_bytes, 64),
    PARAMETER(fetch, op_cache, 0, MAX_TABLE_SIZE),
    PARAMETER(fetch, op_width, 1, 16),
    PARAMETER(fetch, decode, 1, 16),
    PARAMETER(fetch, taken, 1, 2),
    PARAMETER(fetch, queue, 1, 512),
    PARAMETER(fetch, ahead, 1, WS_MAX_AHEAD),
    PARAMETER(fetch, resteer, 0, MAX_LATENCY),
    PARAMETER(predictor, recovery, 1, MAX_LATENCY),
    PARAMETER(predictor, refill, 0, MAX_LATENCY),
    PARAMETER(predictor, history, 8, WS_MAX_HISTORY_LENGTH),
    PARAMETER(predictor, entries, 64, 4 * MAX_TABLE_SIZE),
    PARAMETER(predictor, indirect, 16, MAX_TABLE_SIZE),
    PARAMETER(predictor, returns, 1, WS_MAX_RETURNS),
    PARAMETER(predictor, near, 8, MAX_TABLE_SIZE),
    PARAMETER(predictor, far, 8, MAX_TABLE_SIZE),
    PARAMETER(predictor, far_delay, 0, MAX_LATENCY),
    PARAMETER(predictor, call_delay, 0, MAX_LATENCY),
    PORTS(load, ports, 1),
    {.part = "load",
     .key = "vector_ports",
     .offset = offsetof(struct ws_model, load.vector_ports),
     .is_port_list = true,
     .is_optional = true},
    OPTIONAL(load, bytes, WS_LINE),
    PARAMETER(load, queue, 4, WS_MAX_IN_FLIGHT),
    PARAMETER(load, misses, 1, WS_MAX_MISSES),
    OPTIONAL(load, set_misses, WS_MAX_SET_MISSES),
    OPTIONAL(load, set_hold, MAX_LATENCY),
    PARAMETER(load, vector_delay, 0, MAX_LATENCY),
    PARAMETER(load, indexed_delay, 0, MAX_LATENCY),
    PORTS(store, ports, 1),
    PORTS(store, data_ports, 0),
    OPTIONAL(store, bytes, WS_LINE),
    PARAMETER(store, queue, 4, WS_MAX_IN_FLIGHT / 4),
    PARAMETER(store, forward, 0, MAX_LATENCY),
    PARAMETER(store, renamed, 0, MAX_LATENCY),
    PARAMETER(store, blocked, 0, MAX_LATENCY),
    OPTIONAL(store, refetch, MAX_LATENCY),
    OPTIONAL(store, page_split, MAX_LATENCY),
    PARAMETER(l1i, size, 4 << 10, 1 << 20),
    PARAMETER(l1i, ways, 1, 32),
    PARAMETER(l1d, size, 4 << 10, 1 << 20),
    PARAMETER(l1d, ways, 1, 32),
    PARAMETER(l1d, latency, 1, MAX_LATENCY),
    PARAMETER(l2, size, 64 << 10, 16 << 20),
    PARAMETER(l2, ways, 1, 32),
    PARAMETER(l2, latency, 1, MAX_LATENCY),
    PARAMETER(l2, bytes, 1, WS_LINE),
    OPTIONAL(l2, hashed_bits, WS_PAGE_BITS - WS_LINE_BITS),
    PARAMETER(l3, size, 256 << 10, 1 << 29),
    PARAMETER(l3, ways, 1, 32),
    PARAMETER(l3, latency, 1, MAX_LATENCY),
    PARAMETER(l3, bytes, 1, WS_LINE),
    OPTIONAL(l3, hashed_bits, WS_PAGE_BITS - WS_LINE_BITS),
    PARAMETER(dram, ns, 10, 2000),
    PARAMETER(dram, mb, 500, 1000000),
    PARAMETER(dram, misses, 1, WS_MAX_MISSES),
    PARAMETER(tlb, data, 4, 512),
    PARAMETER(tlb, code, 4, 512),
    PARAMETER(tlb, second, 64, MAX_TABLE_SIZE),
    PARAMETER(tlb, delay, 0, MAX_LATENCY),
    PARAMETER(tlb, walk, 0, 2000),
    PARAMETER(tlb, walkers, 1, WS_MAX_MISSES),
    OPTIONAL(tlb, nested, 1),
    PARAMETER(prefetch, strides, 0, 64),
    PARAMETER(prefetch, lines, 0, 255),
    OPTIONAL(prefetch, gapped, 255),
    PARAMETER(prefetch, streams, 1, WS_MAX_STREAMS),
};

/* The parameters of each kind of work. Only the latency is required. */
static const struct parameter work_parameters[] = {
    WORK(latency, 0, MAX_LATENCY),
    {.key = "ports", .offset = offsetof(struct ws_work_cost, ports), .is_port_list = true},
    WORK(every, 0, MAX_LATENCY),
    WORK(slots, 1, 100),
};

static unsigned *field(void *owner, const struct parameter *parameter)
{
    return (unsigned *)(void *)((char *)owner + parameter->offset);
}

static const char *key_in_file(struct ws_arena *arena, const char *key)
{
    const ws_strings words = ws_strings_split(arena, key, "_");
    return ws_strings_join(arena, &words, "-", "-");
}

static struct ws_error *parse_ports(struct ws_arena *arena, const char *text, unsigned min,
                                    unsigned *mask)
{
    ws_ints ports = {0};
    bool valid = (min == 0 && ws_strcaseeq(text, "none")) ||
                 (ws_ints_parse(arena, text, &ports) && ports.count);
    *mask = 0;
    WS_EACH (port, ports) {
        valid &= *port < MAX_PORTS;
        *mask |= 1U << *port % MAX_PORTS;
    }
    return valid ? NULL
                 : ws_error_input("'%s' is not a list of ports such as 0-2,5, each below %d", text,
                                  MAX_PORTS);
}

static struct ws_error *parse_value(struct ws_arena *arena, const struct parameter *parameter,
                                    const char *text, unsigned *value)
{
    if (parameter->is_port_list)
        return parse_ports(arena, text, parameter->min, value);
    const size_t digits = strspn(text, "0123456789");
    const char *unit = text + digits;
    const double number = strtod(ws_copy_span(arena, text, digits), NULL) *
                          (ws_strcaseeq(unit, "K") ? 1024 : 1) *
                          (ws_strcaseeq(unit, "M") ? 1048576 : 1);
    if (!digits || (*unit && !ws_strcaseeq(unit, "K") && !ws_strcaseeq(unit, "M")) ||
        number < parameter->min || number > parameter->max)
        return ws_error_input("%s must be a whole number from %u to %u, not '%s'",
                              key_in_file(arena, parameter->key), parameter->min, parameter->max,
                              text);
    *value = (unsigned)number;
    return NULL;
}

static struct ws_error *take_setting(struct ws_arena *arena, struct ws_model *model,
                                     const char *part, const char *setting)
{
    const char *key = ws_copy_span(arena, setting, strcspn(setting, "="));
    const char *value = setting + strlen(key) + (strchr(setting, '=') != NULL);
    int work = WS_WORKS - 1;
    while (work >= 0 && !ws_strcaseeq(ws_work_names[work], part))
        work--;
    const struct parameter *first = work < 0 ? parameters : work_parameters;
    const size_t count = work < 0 ? WS_LENGTH(parameters) : WS_LENGTH(work_parameters);
    ws_strings keys = {0};
    for (const struct parameter *known = first; known < first + count; known++) {
        if (known->part && !ws_strcaseeq(known->part, part))
            continue;
        if (ws_strcaseeq(key_in_file(arena, known->key), key))
            return parse_value(arena, known, value,
                               field(work < 0 ? (void *)model : &model->work[work], known));
        WS_PUSH(arena, keys, key_in_file(arena, known->key));
    }
    if (!keys.count)
        return ws_error_input("a model has no part '%s'; see docs/cores.md", part);
    return ws_error_input("%s has no '%s', but %s", part, key,
                          ws_strings_join(arena, &keys, ", ", " and "));
}

struct loader {
    struct ws_arena *arena;
    struct ws_catalog *catalog;
    const struct ws_core *asked;
    struct ws_model *model;
};

static struct ws_error *take_lines(const struct loader *loader, const struct ws_core *core);

/* `like` copies the model of a core with the same design, and `near` that of a related core. */
static struct ws_error *take_other(const struct loader *loader, const struct ws_core *core,
                                   const struct ws_model_line *line)
{
    const struct ws_core_file *file = ws_catalog_file(loader->catalog, line->words.at[1]);
    const struct ws_core *other = NULL;
    if (file && core == loader->asked)
        WS_TRY(ws_catalog_core(loader->catalog, file->name, &other));
    if (!other || other == core)
        return ws_error_input("'%s' is not a file that gives a model in full", line->words.at[1]);
    loader->model->title = other->title;
    loader->model->borrowed = ws_strcaseeq(line->words.at[0], "near");
    return take_lines(loader, other);
}

static struct ws_error *take_line(const struct loader *loader, const struct ws_core *core,
                                  const struct ws_model_line *line)
{
    const char *part = line->words.at[0];
    if (ws_strcaseeq(part, "like") || ws_strcaseeq(part, "near"))
        return take_other(loader, core, line);
    for (size_t i = 1; i < line->words.count; i++)
        WS_TRY(take_setting(loader->arena, loader->model, part, line->words.at[i]));
    return NULL;
}

static struct ws_error *take_lines(const struct loader *loader, const struct ws_core *core)
{
    WS_EACH (line, core->model) {
        struct ws_error *error = take_line(loader, core, line);
        if (error)
            return ws_error_wrap(error, "%s:%d", line->path, line->line);
    }
    return NULL;
}

static struct ws_error *missing(struct ws_arena *arena, const struct ws_core *core,
                                const char *part, const char *key)
{
    return ws_error_input(
        "the model of %s lacks `model %s %s=`; add it, or start from another with "
        "`model like zen3-model`",
        core->title, part, key_in_file(arena, key));
}

struct ws_error *ws_model_of(struct ws_catalog *catalog, const struct ws_core *core,
                             struct ws_model *model)
{
    WS_SCOPED_ARENA(scratch);
    *model = (struct ws_model){
        .title = core->title,
        .architecture = core->vendor == WS_VENDOR_ARM ? WS_ARCH_ARM64 : WS_ARCH_X86_64,
        .huge_if_asked = true,
    };
    for (size_t i = 0; i < WS_LENGTH(parameters); i++)
        *field(model, &parameters[i]) = parameters[i].is_optional ? 0 : UNSET;
    for (size_t work = 0; work < WS_WORKS; work++)
        model->work[work] =
            (struct ws_work_cost){.latency = work > WS_WORK_TRANSFER ? UNSET : 0, .slots = 1};
    WS_TRY(take_lines(
        &(struct loader){.arena = &scratch, .catalog = catalog, .asked = core, .model = model},
        core));
    for (size_t i = 0; i < WS_LENGTH(parameters); i++) {
        if (*field(model, &parameters[i]) == UNSET)
            return missing(&scratch, core, parameters[i].part, parameters[i].key);
    }
    for (size_t work = 0; work < WS_WORKS; work++) {
        if (model->work[work].latency == UNSET)
            return missing(&scratch, core, ws_work_names[work], "latency");
    }
    return ws_arena_error(&scratch);
}

void ws_model_set(struct ws_model *model, unsigned *parameter, double value)
{
    for (size_t i = 0; i < WS_LENGTH(parameters); i++) {
        if (field(model, &parameters[i]) == parameter && value >= parameters[i].min &&
            value <= parameters[i].max)
            *parameter = (unsigned)value;
    }
}

const char *ws_simulated_core(const struct ws_core_file *cpu)
{
    return cpu->parts.count ? cpu->parts.at->core : cpu->name;
}

ws_strings ws_modelled_cores(struct ws_arena *arena, struct ws_catalog *catalog,
                             enum ws_architecture architecture)
{
    ws_strings names = {0};
    WS_EACH (file, catalog->files) {
        if (!ws_catalog_offers(catalog, *file))
            continue;
        const struct ws_core *core = NULL;
        struct ws_model model = {.borrowed = true};
        struct ws_error *error = ws_catalog_core(catalog, ws_simulated_core(*file), &core);
        if (!error)
            error = ws_model_of(catalog, core, &model);
        if (!error && !model.borrowed && model.architecture == architecture)
            WS_PUSH(arena, names, (*file)->name);
        ws_error_destroy(error);
    }
    return names;
}
