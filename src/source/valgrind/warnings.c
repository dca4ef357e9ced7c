#include "source/valgrind/warnings.h"

#include "base/amounts.h"
#include "base/directory.h"
#include "base/names.h"
#include "base/text.h"
#include "source/valgrind/features.h"
#include "uarch/host.h"

#include <math.h>
#include <signal.h>

enum {
    /* A store to a line that another core is writing takes at least this many cycles on average. */
    CONTENDED_STORE = 10,
    TRACER_FAILED = 1,
};
/* In seconds. Less is not reported, as starting any program takes the kernel a millisecond. */
#define MIN_KERNEL_SECONDS 0.005
#define MIN_SLEEP_SECONDS 0.05

/* An estimate is given to three digits. */
static const char *roughly(struct ws_arena *arena, double count)
{
    const double unit = pow(10, fmax(floor(log10(fmax(count, 1))) - 2, 0));
    return ws_grouped(arena, unit * round(count / unit));
}

static const char *location_text(const struct ws_finished_simulation *run, uint32_t module,
                                 uint64_t offset)
{
    struct ws_binary *binary = ws_module_binary(run->binaries, module);
    if (!binary)
        return "";
    const uint64_t address = ws_binary_address(binary, offset);
    const struct ws_symbol *function = ws_binary_body(binary, address);
    const char *name = function ? ws_readable_name(run->arena, function->name)
                                : run->binaries->profile->modules.at[module]->name;
    ws_source_lines lines = {0};
    ws_binary_source(binary, address, run->arena, &lines);
    if (!lines.count || !lines.at->file || !lines.at->line)
        return name;
    return ws_format(run->arena, "%s (%s:%d)", name, ws_base_name(lines.at->file), lines.at->line);
}

static const char *workaround(const char *extension)
{
    if (ws_strcaseeq(extension, "AVX-512"))
        return "with -march=x86-64-v3 or -mno-avx512f";
    if (ws_strcaseeq(extension, "SHA"))
        return "with -mno-sha";
    if (ws_strcaseeq(extension, "SVE"))
        return "with +nosve in -march or -mcpu";
    return "for an older CPU (-march=x86-64-v3 or -march=armv8.1-a)";
}

static const char *name_unsupported(const struct ws_finished_simulation *run,
                                    const struct ws_unsupported *instruction)
{
    struct ws_arena *arena = run->arena;
    return ws_format(arena, "`%s`%s in %s", instruction->text,
                     instruction->extension ? ws_format(arena, " (%s)", instruction->extension)
                                            : "",
                     location_text(run, instruction->module, instruction->offset));
}

struct ws_error *ws_check_simulated_run(const struct ws_finished_simulation *run, int status)
{
    const struct ws_simulator *simulator = run->simulator;
    WS_EACH (instruction, simulator->unsupported) {
        if (!instruction->survived && status == 128 + SIGILL)
            return ws_error_input("the tracer cannot run %s, so the command stopped there and was "
                                  "not run again; build it %s, or use --source timer",
                                  name_unsupported(run, instruction),
                                  workaround(instruction->extension));
    }
    const char *messages = ws_strings_join(run->arena, &simulator->messages, "; ", "; ");
    if (*messages && simulator->killed && status == TRACER_FAILED)
        return ws_error_input("the tracer failed (%s), so the command stopped there and was not "
                              "run again; use --source timer",
                              messages);
    if (!simulator->processes)
        return ws_error_input("%s did not start the command; if it said nothing above, build it "
                              "again, or use --source timer",
                              run->tracer);
    return NULL;
}

/*
 * The least that contention adds to a store, in cycles. No store buffer hides an atomic operation's
 * wait for the line, so it is taken to add at least its own latency besides.
 */
static double contention_cost(const struct ws_simulator *simulator)
{
    return CONTENDED_STORE +
           (double)simulator->contended_atomic_cycles / (double)simulator->contended_stores;
}

static void caution_of_contention(const struct ws_finished_simulation *run,
                                  struct ws_measurement *measurement)
{
    struct ws_arena *arena = run->arena;
    const struct ws_simulated_profile *sites = &run->simulator->sites;
    const struct ws_simulated_site *worst = sites->sites.at;
    double stores = 0;
    WS_EACH (site, sites->sites) {
        stores += sites->scale * (double)site->events.of[WS_SIM_CONTENDED];
        if (site->events.of[WS_SIM_CONTENDED] > worst->events.of[WS_SIM_CONTENDED])
            worst = site;
    }
    if (!(stores > 0) ||
        2 * contention_cost(run->simulator) * stores < measurement->run.simulation->cycles)
        return;
    ws_strings_addf(arena, &measurement->run.simulation->cautions,
                    "Threads write to the same cache lines about %s times, most in %s. The "
                    "simulator leaves that contention out, and it probably costs more than any "
                    "stall below. Give each thread's data a line of its own.",
                    roughly(arena, stores),
                    location_text(run, worst->key.module, worst->key.offset));
}

static void caution_of_time(const struct ws_finished_simulation *run,
                            struct ws_measurement *measurement)
{
    struct ws_arena *arena = run->arena;
    struct ws_simulation *simulation = measurement->run.simulation;
    const struct ws_trace_usage *usage = &run->simulator->usage;
    const char *user = ws_duration(arena, measurement->run.user);
    if (simulation->asleep_seconds > measurement->run.user + measurement->run.system &&
        simulation->asleep_seconds > MIN_SLEEP_SECONDS)
        ws_strings_addf(arena, &simulation->cautions,
                        "The program was asleep or waiting for I/O for about %s, and its own code "
                        "takes only about %s. That matters more than any stall.",
                        ws_duration(arena, simulation->asleep_seconds), user);
    if (measurement->run.system > measurement->run.user &&
        measurement->run.system > MIN_KERNEL_SECONDS)
        ws_strings_addf(arena, &simulation->cautions,
                        "Most of the CPU time is in the kernel, which the simulator leaves out: "
                        "about %s for %s system calls and %s page faults, against %s in the "
                        "program's own code. --source timer shows where.",
                        ws_duration(arena, measurement->run.system),
                        ws_grouped(arena, (double)usage->system_calls),
                        ws_grouped(arena, (double)usage->page_faults), user);
    if (measurement->run.machine.smt_on == WS_YES && usage->new_threads > 1 &&
        2 * usage->new_threads > (uint64_t)measurement->run.machine.cpus)
        WS_PUSH(arena, simulation->cautions,
                "The program has more threads than this machine has cores, so they would share "
                "cores through SMT. The simulator gives each a core of its own.");
}

static void note_count(struct ws_arena *arena, ws_strings *notes, unsigned processes,
                       const char *what)
{
    if (processes == 1)
        ws_strings_addf(arena, notes, "A process %s", what);
    else if (processes)
        ws_strings_addf(arena, notes, "%u processes %s", processes, what);
}

static void note_processes(const struct ws_simulator *simulator, struct ws_arena *arena,
                           ws_strings *notes)
{
    if (simulator->untraced.count)
        ws_strings_addf(arena, notes,
                        "The tracer cannot run %s (privileged, of another kind, or under another "
                        "user or network namespace), which ran without it and is left out.",
                        ws_strings_join(arena, &simulator->untraced, ", ", " or "));
    note_count(arena, notes, simulator->refused,
               "could not be followed, as happens under another user's name.");
    note_count(arena, notes, simulator->broken,
               "ran on after the trace broke off, and that part is missing.");
    note_count(arena, notes, simulator->killed,
               "ended without warning, so the last moments are missing.");
    note_count(arena, notes, simulator->left_running,
               "outlived the command, and still ran at the tracer's pace.");
    WS_EACH (message, simulator->messages)
        ws_strings_addf(arena, notes, "The tracer said: %s", *message);
}

void ws_add_simulation_warnings(const struct ws_finished_simulation *run,
                                struct ws_measurement *measurement)
{
    struct ws_arena *arena = run->arena;
    const struct ws_simulation *simulation = measurement->run.simulation;
    WS_EACH (instruction, run->simulator->unsupported)
        ws_strings_addf(arena, &measurement->run.simulation->cautions,
                        "The tracer cannot run %s, so a process got SIGILL there and %s. Build it "
                        "%s, or use --source timer.",
                        name_unsupported(run, instruction),
                        instruction->survived ? "went another way" : "died",
                        workaround(instruction->extension));
    caution_of_time(run, measurement);
    caution_of_contention(run, measurement);
    const char *share =
        simulation->detailed_percent < 100
            ? ws_format(arena,
                        "%.*f%% of about %s instructions, in windows; the confidence intervals "
                        "cover the choice of windows, and not the model's own error",
                        simulation->detailed_percent < 10 || simulation->detailed_percent > 99,
                        simulation->detailed_percent, roughly(arena, simulation->instructions))
            : ws_format(arena, "all %s instructions", ws_grouped(arena, simulation->instructions));
    ws_strings_addf(arena, &measurement->warnings,
                    "Simulated, not measured. A model of %s at %.2f GHz timed %s. It leaves out "
                    "the kernel's time (about %s), contention between threads, and SMT.",
                    measurement->run.model->title, measurement->run.model->clock_hz / 1e9, share,
                    ws_duration(arena, simulation->kernel_seconds));
    if (run->simulator->model->borrowed)
        WS_PUSH(arena, measurement->warnings,
                ws_borrowed_note(arena, run->calibration, run->simulator->model));
    const struct ws_simulator *simulator = run->simulator;
    const ws_strings hidden = ws_feature_names(arena, simulator->hidden_features);
    if (hidden.count)
        ws_strings_addf(arena, &measurement->warnings,
                        "The tracer hid %s, so other code may have run.",
                        ws_strings_join(arena, &hidden, ", ", " and "));
    if (simulator->usage.long_doubles)
        WS_PUSH(arena, measurement->warnings,
                "The program uses long double, which the tracer rounds to double, so its output "
                "may differ from a native run's.");
    note_processes(simulator, arena, &measurement->warnings);
    if (simulator->untraced.count || simulator->refused || simulator->broken)
        measurement->run.incomplete = "a run with a process that was not traced";
}
