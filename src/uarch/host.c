#include "uarch/host.h"

#include "base/directory.h"
#include "base/output.h"
#include "base/table.h"
#include "base/text.h"
#include "kernel/files.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>

#define CACHES "/sys/devices/system/cpu/cpu0/cache"

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a member's name takes none. */
#define FIELD(name)                                                   \
    {                                                                 \
        .key = #name, .offset = offsetof(struct ws_calibration, name) \
    }

enum {
    /* A value that is rejected this often cannot be measured here, as under an emulator. */
    MAX_ATTEMPTS = 3,
    /* The model itself adds this to a mispredict, from the branch's dispatch to its result. */
    BRANCH_RESOLUTION = 2,
    PORTS = 16,
    /* A busy SMT sibling takes half of the width, so up to this much may not be the whole. */
    HALVED_WIDTH = 4,
};

static const struct {
    const char *key;
    size_t offset;
} fields[] = {
    FIELD(mhz),
    FIELD(memory_ns),
    FIELD(memory_mb),
    FIELD(misses),
    FIELD(cache_kb),
    FIELD(walk_ns),
    FIELD(splintered),
    FIELD(call_ns),
    FIELD(fault_ns),
    FIELD(vector_unit_bytes),
    FIELD(core.width),
    FIELD(core.adders),
    FIELD(core.mispredict),
    FIELD(core.l1),
    FIELD(core.l2),
    FIELD(core.l3),
    FIELD(core.multiply),
    FIELD(core.divide_32),
    FIELD(core.divide_64),
    FIELD(core.float_add),
    FIELD(core.float_multiply),
    FIELD(core.float_divide_32),
    FIELD(core.float_divide_64),
    FIELD(core.atomic),
    FIELD(attempts),
};

static double *field_of(struct ws_calibration *calibration, size_t field)
{
    return (double *)(void *)((char *)calibration + fields[field].offset);
}

/* A home directory may be shared, so the file's name depends on the CPU and the host name. */
static const char *cache_path(struct ws_kernel *kernel, struct ws_arena *arena, const char *cpu_id)
{
    const char *base = getenv("XDG_CACHE_HOME");
    if ((!base || *base != '/') && getenv("HOME"))
        base = ws_format(arena, "%s/.cache", getenv("HOME"));
    if (!base || *base != '/')
        return NULL;
    const char *host = ws_kernel_text(kernel, arena, "/proc/sys/kernel/hostname");
    const char *key = ws_format(arena, "%s %s", cpu_id ? cpu_id : "", host ? host : "");
    const char *directory = ws_format(arena, "%s/whystall", base);
    mkdir(base, S_IRWXU);
    mkdir(directory, S_IRWXU);
    return ws_format(arena, "%s/calibration-%08" PRIx32, directory,
                     (uint32_t)ws_hash(key, strlen(key)));
}

/* Returns false, so that it is measured again, if a value is missing or malformed. */
static bool read_cached(struct ws_kernel *kernel, struct ws_arena *arena, const char *path,
                        struct ws_calibration *calibration)
{
    const char *text = ws_is_file(path) ? ws_kernel_text(kernel, arena, "%s", path) : NULL;
    const ws_strings words = ws_strings_split(arena, text ? text : "", " \t\r\n");
    for (size_t i = 0; i < WS_LENGTH(fields); i++) {
        const size_t value = (size_t)ws_strings_find(&words, fields[i].key) + 1;
        if (!value || value == words.count || !ws_is_digits(words.at[value]) ||
            !ws_parse_double(words.at[value], field_of(calibration, i)))
            return false;
    }
    return true;
}

static void write_cached(const char *path, struct ws_calibration *calibration)
{
    WS_CLEANUP(ws_output_deinit) struct ws_output output = {0};
    struct ws_error *error = ws_output_open(&output, path);
    for (size_t i = 0; !error && i < WS_LENGTH(fields); i++)
        fprintf(output.stream, "%s %.0f\n", fields[i].key, *field_of(calibration, i));
    ws_error_destroy(error ? error : ws_output_commit(&output));
}

static bool is_of_core(size_t field)
{
    return fields[field].offset - offsetof(struct ws_calibration, core) <
           sizeof(struct ws_core_calibration);
}

static bool is_settled(struct ws_calibration *calibration)
{
    bool complete = calibration->core.width > HALVED_WIDTH;
    for (size_t i = 0; i < WS_LENGTH(fields); i++)
        complete &= !is_of_core(i) || *field_of(calibration, i) > 0;
    return complete || calibration->attempts >= MAX_ATTEMPTS;
}

/* Only what was rejected or too narrow is replaced, so that the model changes as little as it can.
 */
static void measure_again(struct ws_calibration *calibration)
{
    struct ws_calibration fresh = ws_calibrate();
    for (size_t i = 0; i < WS_LENGTH(fields); i++) {
        if (is_of_core(i) && !(*field_of(calibration, i) > 0))
            *field_of(calibration, i) = *field_of(&fresh, i);
    }
    calibration->core.width = fmax(calibration->core.width, fresh.core.width);
    calibration->core.adders = fmax(calibration->core.adders, fresh.core.adders);
    calibration->attempts++;
}

bool ws_cached_calibration(struct ws_kernel *kernel, const char *cpu_id,
                           struct ws_calibration *calibration)
{
    WS_SCOPED_ARENA(scratch);
    const char *path = cache_path(kernel, &scratch, cpu_id);
    return path && read_cached(kernel, &scratch, path, calibration);
}

struct ws_calibration ws_host_calibration(struct ws_kernel *kernel, const char *cpu_id)
{
    WS_SCOPED_ARENA(scratch);
    struct ws_calibration calibration = {0};
    const char *path = cache_path(kernel, &scratch, cpu_id);
    if (!path || !read_cached(kernel, &scratch, path, &calibration))
        calibration = ws_calibrate();
    else if (is_settled(&calibration))
        return calibration;
    else
        measure_again(&calibration);
    for (size_t i = 0; i < WS_LENGTH(fields); i++)
        *field_of(&calibration, i) = round(*field_of(&calibration, i));
    if (path)
        write_cached(path, &calibration);
    return calibration;
}

static struct ws_cache_shape *level_of(struct ws_model *model, long level, const char *type)
{
    if (level == 1)
        return ws_streq(type, "Instruction") ? &model->l1i : &model->l1d;
    if (level == 2)
        return &model->l2;
    return level == 3 ? &model->l3 : NULL;
}

/* A value that is absent or out of the model's range stays as the core file has it. */
static void take_caches(struct ws_kernel *kernel, struct ws_arena *arena, struct ws_model *model)
{
    const ws_strings names = ws_kernel_entries(kernel, arena, CACHES);
    WS_EACH (name, names) {
        struct ws_cache_shape *cache =
            level_of(model, ws_kernel_number(kernel, 0, CACHES "/%s/level", *name),
                     ws_kernel_text(kernel, arena, CACHES "/%s/type", *name));
        const char *size = ws_kernel_text(kernel, arena, CACHES "/%s/size", *name);
        if (!cache || !size || !ws_ends_with(size, "K"))
            continue;
        ws_model_set(model, &cache->size, 1024 * strtod(size, NULL));
        ws_model_set(
            model, &cache->ways,
            (double)ws_kernel_number(kernel, 0, CACHES "/%s/ways_of_associativity", *name));
    }
}

/* A unit that is not pipelined is busy for the same share of the latency as before. */
static void fit_latency(struct ws_work_cost *cost, double latency)
{
    if (latency < 1 || latency > UINT8_MAX)
        return;
    if (cost->every && cost->latency)
        cost->every = (unsigned)fmin(ceil(cost->every * latency / cost->latency), latency);
    cost->latency = (unsigned)latency;
}

/* With too few integer units, a wider core would look bound by its ports. */
static void add_integer_ports(struct ws_model *model, double count)
{
    unsigned used = model->load.ports | model->store.ports | model->store.data_ports;
    for (size_t work = 0; work < WS_WORKS; work++)
        used |= model->work[work].ports;
    unsigned *ports = &model->work[WS_WORK_INTEGER].ports;
    for (unsigned port = 0; port < PORTS && __builtin_popcount(*ports) < count; port++) {
        if (used >> port & 1)
            continue;
        if (!(*ports & ~model->core.bound_ports))
            model->core.bound_ports |= 1U << port;
        *ports |= 1U << port;
    }
}

static void fit_core(const struct ws_core_calibration *core, struct ws_model *model)
{
    /* Where SMT is usual, a core far narrower than its relative is one that was shared. */
    if (model->architecture != WS_ARCH_X86_64 || 4 * core->width >= 3 * model->core.width)
        ws_model_set(model, &model->core.width, core->width);
    ws_model_set(model, &model->core.retire, fmax(model->core.retire, core->width));
    ws_model_set(model, &model->fetch.op_width, fmax(model->fetch.op_width, core->width));
    add_integer_ports(model, core->adders);
    ws_model_set(model, &model->predictor.recovery,
                 core->mispredict - BRANCH_RESOLUTION - model->predictor.refill);
    ws_model_set(model, &model->l1d.latency, core->l1);
    ws_model_set(model, &model->l2.latency, core->l2);
    ws_model_set(model, &model->l3.latency, core->l3);
    fit_latency(&model->work[WS_WORK_MULTIPLY], core->multiply);
    fit_latency(&model->work[WS_WORK_DIVIDE_32], core->divide_32);
    fit_latency(&model->work[WS_WORK_DIVIDE_64], core->divide_64);
    fit_latency(&model->work[WS_WORK_FLOAT_ADD], core->float_add);
    fit_latency(&model->work[WS_WORK_FLOAT_MULTIPLY], core->float_multiply);
    fit_latency(&model->work[WS_WORK_FLOAT_DIVIDE_32], core->float_divide_32);
    fit_latency(&model->work[WS_WORK_FLOAT_DIVIDE_64], core->float_divide_64);
    /* The model itself adds the load, and a cycle for the store. */
    fit_latency(&model->work[WS_WORK_ATOMIC], core->atomic - model->l1d.latency - 1);
}

const char *ws_borrowed_note(struct ws_arena *arena, const struct ws_calibration *calibration,
                             const struct ws_model *model)
{
    const struct ws_core_calibration *core = &calibration->core;
    const double latencies[] = {core->l1,
                                core->l2,
                                core->l3,
                                core->multiply,
                                core->divide_32,
                                core->divide_64,
                                core->float_add,
                                core->float_multiply,
                                core->float_divide_32,
                                core->float_divide_64};
    size_t measured = 0;
    for (size_t i = 0; i < WS_LENGTH(latencies); i++)
        measured += latencies[i] > 0;
    ws_strings fitted = {0};
    WS_PUSH(arena, fitted, "caches");
    WS_PUSH(arena, fitted, "clock");
    if (fabs(core->width - model->core.width) < 1)
        WS_PUSH(arena, fitted, "width");
    if (core->mispredict > 0)
        WS_PUSH(arena, fitted, "mispredict penalty");
    if (measured)
        WS_PUSH(arena, fitted,
                measured == WS_LENGTH(latencies) ? "main latencies" : "some latencies");
    return ws_format(arena,
                     "This core has no model of its own, so that of %s stood in, calibrated to "
                     "this machine's %s.",
                     model->title, ws_strings_join(arena, &fitted, ", ", " and "));
}

void ws_fit_to_host(struct ws_kernel *kernel, const struct ws_calibration *calibration, bool guest,
                    struct ws_model *model)
{
    WS_SCOPED_ARENA(scratch);
    take_caches(kernel, &scratch, model);
    if (model->borrowed)
        fit_core(&calibration->core, model);
    if (guest && 1024 * calibration->cache_kb < model->l3.size)
        ws_model_set(model, &model->l3.size, 1024 * calibration->cache_kb);
    ws_model_set(model, &model->core.mhz, calibration->mhz);
    if (calibration->vector_unit_bytes > 0)
        ws_model_set(model, &model->core.vector_unit_bytes, calibration->vector_unit_bytes);
    ws_model_set(model, &model->dram.ns, calibration->memory_ns);
    ws_model_set(model, &model->dram.mb, calibration->memory_mb);
    ws_model_set(model, &model->dram.misses, calibration->misses);
    model->tlb.nested = guest && calibration->splintered > 0;
    /* The model itself adds the delay of the second-level TLB and the reads of page tables. */
    ws_model_set(model, &model->tlb.walk,
                 (calibration->walk_ns * model->core.mhz / 1000 - model->tlb.delay) /
                         (1 + model->tlb.nested) -
                     model->l2.latency);
    const char *huge =
        ws_kernel_text(kernel, &scratch, "/sys/kernel/mm/transparent_hugepage/enabled");
    model->huge_unasked = huge && strstr(huge, "[always]");
    model->huge_if_asked = huge && !strstr(huge, "[never]");
}
