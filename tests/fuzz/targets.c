/* For each parser: how an input becomes files, and the commands that then read them. */
#include "base/text.h"
#include "catalog/formula.h"
#include "fuzz/fuzz.h"
#include "source/runahead/executor/mappings.h"
#include "source/runahead/task_files.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    RECORD_AUXTRACE = 71,
    /* As in the recordings' heads, which seeds.py writes. */
    PID = 7,
    FIRST_EVENT_ID = 100,
};

typedef WS_VEC(char) bytes;

static void append(struct ws_arena *arena, bytes *to, const void *data, size_t size)
{
    if (size && WS_RESERVE(arena, *to, to->count + size)) {
        memcpy(to->at + to->count, data, size);
        to->count += size;
    }
}

static const char *as_file(__attribute__((unused)) struct ws_arena *arena, struct fuzz_input input)
{
    fuzz_write("input", input);
    return "input";
}

static const fuzz_line perf_stat_lines[] = {
    "report @",
    "report --json @",
    "report -v --cpu skylake -l 3 @",
    "report --json --cpu alder-lake -m memory @",
    "report --csv --cpu zen4 @",
    "report --cpu neoverse-v1 -o page.html @",
    "compare @ counts.txt",
    NULL,
};

static const fuzz_line saved_lines[] = {
    "report -v --loops @",
    "report --json @",
    "report --csv --loops -l 3 -m memory @",
    "report -o page.html @",
    "report @ rank.json",
    "report --json rank.json @",
    "report -o page.html @ rank.json",
    "report --folded @",
    "report --lines -o report.md @",
    "report --symfs files --hierarchy --sort comm,dso,sym,srcline @",
    "report --symfs files --json --children --comms app,true @",
    "report --csv --sort pid,tid,cpu @",
    "report --symfs files -o profile.pb @",
    "annotate --symfs files -i @",
    "compare @ rank.json",
    "compare --json @ @",
    "compare -o page.html rank.json @",
    NULL,
};

#define REPORT "report --symfs files "
static const fuzz_line recording_lines[] = {
    REPORT "@",
    REPORT "--json --children @",
    REPORT "--dump @",
    REPORT "--hierarchy --sort comm,tid,cpu,dso,srcline --time 10%-90% @",
    REPORT "--csv --raw @",
    REPORT "--loads -g @",
    REPORT "--folded @",
    REPORT "-o profile.pb @",
    REPORT "-o page.html @",
    "annotate --symfs files -i @",
    "compare --symfs files @ @",
    NULL,
};

static const fuzz_line operation_lines[] = {
    REPORT "--loads @", REPORT "--branches @",         REPORT "--json @",
    REPORT "--dump @",  "annotate --symfs files -i @", NULL,
};

/* A recording in pipe mode, which records can be appended to. */
static bytes begin_recording(struct ws_arena *arena, const char *path)
{
    const struct fuzz_input head = fuzz_read(arena, path);
    bytes recording = {0};
    append(arena, &recording, head.data, head.size);
    return recording;
}

/* The input is the packets of one piece of trace. */
static const char *as_spe(struct ws_arena *arena, struct fuzz_input input)
{
    const struct {
        struct perf_event_header header;
        uint64_t size, offset, reference;
        uint32_t index, tid, cpu, reserved;
    } auxtrace = {.header = {.type = RECORD_AUXTRACE, .size = sizeof(auxtrace)},
                  .size = input.size,
                  .tid = PID};
    bytes recording = begin_recording(arena, "spe.head");
    append(arena, &recording, &auxtrace, sizeof(auxtrace));
    append(arena, &recording, input.data, input.size);
    return as_file(arena, (struct fuzz_input){.data = recording.at, .size = recording.count});
}

/* A byte chooses the CPU. Each sample is a byte for its event, thread and length; then raw data. */
static const char *as_ibs(struct ws_arena *arena, struct fuzz_input input)
{
    if (!input.size)
        return NULL;
    bytes recording = begin_recording(arena, *input.data & 1 ? "zen3.head" : "zen4.head");
    for (size_t at = 1; at < input.size;) {
        const uint8_t choice = (uint8_t)input.data[at++];
        const uint32_t size = 4 + 8 * (choice & 15U);
        if (size > input.size - at)
            break;
        const uint32_t thread = choice >> 5 & 3;
        struct {
            struct perf_event_header header;
            uint64_t ip;
            uint32_t pid, tid;
            uint64_t time, id, cpu, period;
        } sample = {
            .header = {.type = PERF_RECORD_SAMPLE,
                       .misc = PERF_RECORD_MISC_USER,
                       .size = sizeof(sample) + 4 + size},
            .pid = PID,
            .tid = PID + thread,
            .time = 1000 * at,
            .id = FIRST_EVENT_ID + (choice >> 4 & 1),
            .cpu = thread,
            .period = 1,
        };
        sample.header.misc |= choice & 0x80 ? PERF_RECORD_MISC_EXACT_IP : 0;
        if (size >= 20)
            memcpy(&sample.ip, input.data + at + 12, sizeof(sample.ip));
        append(arena, &recording, &sample, sizeof(sample));
        append(arena, &recording, &size, sizeof(size));
        append(arena, &recording, input.data + at, size);
        at += size;
    }
    return as_file(arena, (struct fuzz_input){.data = recording.at, .size = recording.count});
}

/* The recording maps jit-7.dump. What is no jitdump is then read as its perf map. */
static const char *as_jit_files(__attribute__((unused)) struct ws_arena *arena,
                                struct fuzz_input input)
{
    fuzz_write("jit/jit-7.dump", input);
    fuzz_write("jit/perf-7.map", input);
    return "jit.data";
}

static const fuzz_line jit_lines[] = {
    "report --symfs jit @",
    "report --symfs jit --json --sort sym,srcline @",
    "report --symfs jit -o page.html @",
    "annotate --symfs jit -i @",
    NULL,
};

static const char *as_word(struct ws_arena *arena, struct fuzz_input input)
{
    return ws_copy_span(arena, input.data, input.size);
}

static const fuzz_line event_lines[] = {
    "explain --cpu alder-lake -- @",
    "explain --json --cpu neoverse-v1 -- @ cycles",
    "intel.machine stat -e @ -- ./program",
    "amd.machine stat --json -e @ -- ./program",
    "arm.machine stat -e @ -- ./program",
    "intel.machine record -o recorded.data -e @ -- ./program",
    "amd.machine record -o recorded.data -e @ -- ./program",
    "arm.machine record -o recorded.data -e @ -- ./program",
    NULL,
};

static const char *as_core_file(__attribute__((unused)) struct ws_arena *arena,
                                struct fuzz_input input)
{
    fuzz_write("mine.core", input);
    return "mine.core";
}

/* Only a formula that parses is worth loading a core for. */
static const char *as_formula(struct ws_arena *arena, struct fuzz_input input)
{
    const char *formula = as_word(arena, input);
    const struct ws_expression *expression = NULL;
    size_t offset = 0;
    struct ws_error *error = ws_expression_parse(arena, formula, &expression, &offset);
    if (offset > strlen(formula))
        fuzz_fail("the fault is placed beyond the end of the formula");
    if (error) {
        ws_error_destroy(error);
        return NULL;
    }
    const char *text = ws_format(arena, "%snode backend_bound = %s\n",
                                 fuzz_read(arena, "formula.head").data, formula);
    return as_core_file(arena, (struct fuzz_input){.data = text, .size = strlen(text)});
}

#define MINE "--catalog @ --cpu mine "
static const fuzz_line formula_lines[] = {
    "report -v " MINE "counts.txt",
    "report --json " MINE "counts.txt",
    "plan " MINE,
    "explain " MINE "backend_bound",
    NULL,
};

static const fuzz_line core_lines[] = {
    "report -v -l 6 " MINE "counts.txt",
    "report --json -m memory " MINE "counts.txt",
    "plan -l 6 " MINE,
    "~explain " MINE "backend_bound ipc cycles",
    "list metrics " MINE,
    "~list events --json " MINE,
    "~list cpus --catalog @",
    "intel.machine stat -l 3 " MINE "-- ./program",
    "run --source simulate " MINE "-- ./program",
    NULL,
};

static const char *as_core_and_trace(struct ws_arena *arena, struct fuzz_input input)
{
    as_file(arena, fuzz_read(arena, "loop.trace"));
    return as_core_file(arena, input);
}

/* Each file of the input starts with a form feed and a letter, which chooses its name. */
static const char *as_catalog(__attribute__((unused)) struct ws_arena *arena,
                              struct fuzz_input input)
{
    static const char *const paths[] = {
        "catalog/mapfile.csv",  "catalog/gracemont_core.json",    "catalog/metrics.json",
        "catalog/latency.json", "catalog/E-core_TMA_Metrics.csv", "catalog/linux/a.json",
        "catalog/linux/b.json", "catalog/mapping.json",           "catalog/arm_new_r0p0_pmu.json",
        "catalog/cpus.json",    "catalog/pmu/new.json",           "catalog/standard.json",
    };
    for (size_t i = 0; i < WS_LENGTH(paths); i++)
        unlink(paths[i]);
    const char *first = NULL;
    const char *end = input.data + input.size;
    for (const char *at = memchr(input.data, '\f', input.size); at && end - at >= 2;) {
        const char *next = memchr(at + 2, '\f', (size_t)(end - at - 2));
        const char *path = paths[(uint8_t)(at[1] - 'a') % WS_LENGTH(paths)];
        fuzz_write(path, (struct fuzz_input){.data = at + 2,
                                             .size = (size_t)((next ? next : end) - at - 2)});
        if (!first)
            first = path;
        at = next;
    }
    /* Without a map file, --catalog must name the file, not the directory. */
    const bool mapped =
        !access(paths[0], F_OK) || !access(paths[7], F_OK) || !access(paths[9], F_OK);
    return mapped ? "catalog" : first;
}

/* For each vendor, the seeds' map files name one CPU that has no built-in core. */
static const fuzz_line catalog_lines[] = {
    "~list cpus --catalog @",
    "report -v -l 6 --catalog @ --cpu GenuineIntel-20-1 counts.txt",
    "list metrics --json --catalog @ --cpu 0x41fff",
    "plan -l 6 --catalog @ --cpu skylake",
    "~explain --catalog @ --cpu zen4 backend_bound cycles",
    "list groups --catalog @ --cpu zen4",
    NULL,
};

static const fuzz_line trace_lines[] = {
    "run --source simulate --cpu zen3 -- ./program",
    "run --source simulate --cpu skylake --json -- ./program",
    "run --source simulate --cpu sapphire-rapids -o page.html -- ./program",
    NULL,
};

static const fuzz_line validation_lines[] = {
    "doctor --validate @",
    "doctor --validate --json @",
    NULL,
};

static const fuzz_line cpu_lines[] = {
    "explain --cpu @ ipc",
    "plan -l 1 --cpu @",
    NULL,
};

static const char *as_windows(struct ws_arena *arena, struct fuzz_input input)
{
    fuzz_write("mapped/loops.so", fuzz_read(arena, "loops.so"));
    return fuzz_script_windows(arena, input) ? "./program" : NULL;
}

#define RUN_AHEAD "windows.machine run --source runahead --call-graph none "
static const fuzz_line window_lines[] = {
    RUN_AHEAD "--cpu skylake -v --loops -- @",
    RUN_AHEAD "--json -- @",
    RUN_AHEAD "--cpu sapphire-rapids -o page.html -- @",
    "windows.machine run --pause --call-graph none --loops -- @",
    NULL,
};

/* The input is the file that a recording and some windows ran. */
static const char *as_binary(struct ws_arena *arena, struct fuzz_input input)
{
    fuzz_write("mapped/loops.so", input);
    fuzz_script_windows(arena, fuzz_read(arena, "windows.json"));
    return "loops.data";
}

static const fuzz_line binary_lines[] = {
    "report --symfs mapped --children @",
    "report --symfs mapped --json --sort sym,srcline @",
    "annotate --symfs mapped -i @",
    "windows.machine run --source runahead --call-graph none --cpu skylake --loops -- ./program",
    NULL,
};

static const fuzz_line kallsyms_lines[] = {
    "report --kallsyms @ kernel.data",
    "report --json --children --kallsyms @ kernel.data",
    "report --folded --kallsyms @ kernel.data",
    NULL,
};

static const char *as_regions(struct ws_arena *arena, struct fuzz_input input)
{
    as_file(arena, fuzz_read(arena, "loop.trace"));
    fuzz_set_regions(input);
    return "./program";
}

static const fuzz_line region_lines[] = {
    "amd.machine stat -v -- @",
    "amd.machine stat --json -r 2 -- @",
    "intel.machine stat --json --per-thread -- @",
    "amd.machine run --no-pause -o page.html -- @",
    "run --source simulate --cpu zen3 --json -- @",
    NULL,
};

/* Run-ahead reads its files past the fake kernel, so those readers are called here. */
static void read_as_task_files(struct ws_arena *arena, struct fuzz_input text)
{
    const char *const paths[] = {ws_format(arena, "proc/%d/task/%d/stat", FUZZ_PID, PID),
                                 ws_format(arena, "proc/%d/task/%d/syscall", FUZZ_PID, PID),
                                 ws_format(arena, "proc/%d/task/%d/status", FUZZ_PID, FUZZ_PID),
                                 ws_format(arena, "proc/%d/smaps", FUZZ_PID)};
    for (size_t i = 0; i < WS_LENGTH(paths); i++)
        fuzz_write(paths[i], text);
    ws_read_task_stat(FUZZ_PID, PID, &(struct ws_task_stat){0});
    ws_read_blocked_thread(FUZZ_PID, PID, &(struct ws_blocked_thread){0});
    ws_read_task_status(FUZZ_PID, &(struct ws_task_status){0});
    ws_read_program_mappings(arena, FUZZ_PID, true);
    for (size_t i = 0; i < WS_LENGTH(paths); i++)
        unlink(paths[i]);
}

static const char *as_proc_file(struct ws_arena *arena, struct fuzz_input input)
{
    read_as_task_files(arena, fuzz_set_proc_file(input));
    return "./program";
}

static const fuzz_line proc_lines[] = {
    "root.machine record -a -o recorded.data -- @",
    "root.machine stat --json -a --per-thread -- @",
    "root.machine stat -a -G web -- @",
    "arm.machine stat --json -- @",
    NULL,
};

static const struct fuzz_target targets[] = {
    {.name = "capture", .prepare = as_file, .lines = perf_stat_lines},
    {.name = "tool", .prepare = as_file, .lines = perf_stat_lines},
    {.name = "recording", .prepare = as_file, .lines = recording_lines},
    {.name = "spe", .prepare = as_spe, .lines = operation_lines},
    {.name = "ibs", .prepare = as_ibs, .lines = operation_lines},
    {.name = "jitdump", .prepare = as_jit_files, .lines = jit_lines},
    {.name = "binary", .prepare = as_binary, .lines = binary_lines},
    {.name = "kallsyms", .prepare = as_file, .lines = kallsyms_lines},
    {.name = "proc", .prepare = as_proc_file, .lines = proc_lines},
    {.name = "regions",
     .prepare = as_regions,
     .lines = region_lines,
     .kernel = fuzz_tracing_kernel},
    {.name = "cpu", .prepare = as_word, .lines = cpu_lines},
    {.name = "formula", .prepare = as_formula, .lines = formula_lines},
    {.name = "event", .prepare = as_word, .lines = event_lines},
    {.name = "core",
     .prepare = as_core_and_trace,
     .lines = core_lines,
     .kernel = fuzz_tracing_kernel},
    {.name = "catalog", .prepare = as_catalog, .lines = catalog_lines},
    {.name = "saved", .prepare = as_file, .lines = saved_lines},
    {.name = "validation", .prepare = as_file, .lines = validation_lines},
    {.name = "trace", .prepare = as_file, .lines = trace_lines, .kernel = fuzz_tracing_kernel},
    {.name = "windows",
     .prepare = as_windows,
     .lines = window_lines,
     .prints_finite_numbers = true},
};

const struct fuzz_target *fuzz_target_named(const char *name)
{
    /* The tracer only has to exist, as fuzz_tracing_kernel() never runs it. */
    setenv("WHYSTALL_TRACER", "./program", true);
    setenv("TMPDIR", ".", true);
    for (size_t i = 0; i < WS_LENGTH(targets); i++) {
        if (ws_streq(targets[i].name, name))
            return &targets[i];
    }
    fprintf(stderr, "there is no target '%s'; see tests/fuzz/targets.c\n", name);
    exit(2);
}
