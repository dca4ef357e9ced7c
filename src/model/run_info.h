/* The facts of a run: what was measured, how, on which machine, and for how long. */
#pragma once

#include "base/tristate.h"
#include "catalog/selection.h"
#include "model/exit.h"
#include "model/model_facts.h"
#include "model/ranks.h"
#include "model/runahead.h"
#include "model/simulation.h"
#include "model/wall_time.h"

enum ws_source {
    WS_SOURCE_PMU,
    WS_SOURCE_IMPORTED,
    WS_SOURCE_TIMER,
    WS_SOURCE_SIMULATED,
    WS_SOURCE_RUNAHEAD,
};
extern const char *const ws_source_names[5];
/* These are the phrases that reports show. */
extern const char *const ws_source_words[5];

/* The tool that printed imported counts. */
enum ws_tool {
    WS_TOOL_PERF,
    WS_TOOL_SIMPLEPERF,
    WS_TOOL_TOPLEV,
    WS_TOOL_TOPDOWN_TOOL,
    WS_TOOL_LIKWID,
};
extern const char *const ws_tool_names[5];

enum ws_target_kind {
    WS_TARGET_UNKNOWN,
    WS_TARGET_TASKS,
    WS_TARGET_CPUS
};
extern const char *const ws_target_kind_names[3];

struct ws_machine_info {
    /* A CPUID or MIDR string. */
    const char *id;
    const char *kernel;
    int cpus;
    enum ws_tristate smt_on;
    enum ws_tristate virtual_machine;
    /* The time-stamp counter's rate, which some of Intel's formulas need; 0 if unknown. */
    double tsc_hz;
    /* The recorder's description of the CPU, or NULL. */
    const char *description;
};

#define WS_INTERRUPTED "a run that was interrupted"

struct ws_run_info {
    /* The command, the target or the file's name. */
    const char *input;
    /* The command that was measured, where `input` names a file; otherwise NULL. */
    const char *command;
    /* The command line that made a recording, such as "perf record -g ./app". It is not saved. */
    const char *recorded_by;
    enum ws_source source;
    /* The CPU's name in the catalog, or NULL to infer it. */
    const char *cpu;
    struct ws_machine_info machine;
    enum ws_tool tool;
    /* What the events were chosen for. It is also what a report shows by default. */
    struct ws_selection selection;

    enum ws_target_kind target;
    /* Every hardware thread of each measured core was measured. */
    enum ws_tristate whole_cores;
    /* The tasks were counted on only some CPUs, or are not one program. */
    bool partial_time;
    enum ws_privilege privilege;
    /* Seconds, as a mean over the runs; negative if unknown. */
    double elapsed;
    double user;
    double system;
    /* NULL where it is not known. */
    const struct ws_wall_time *wall_time;
    /* The standard error of `elapsed` where only that is known; otherwise 0. */
    double elapsed_error;
    /* How often the command was repeated, and into how many passes each repeat was split. */
    int runs;
    int passes;
    /* whystall multiplexed the groups itself, in random order, in place of the kernel. */
    bool random_multiplexing;

    /* NULL unless a model gave the causes. The core's counts are then the model's too. */
    const struct ws_model_facts *model;
    /* With a model there is one of these two: it predicted the times too, or they were measured. */
    struct ws_simulation *simulation;
    struct ws_runahead *runahead;
    /* NULL unless windows were taken beside the counters. The three above are then NULL. */
    struct ws_pmu_windows *pmu_windows;
    /* NULL unless a launcher such as mpirun started it. */
    const struct ws_rank *rank;
    /* NULL unless it is a sum over ranks. */
    struct ws_merged_ranks *ranks;
    /* The program marked regions, which were not kept. */
    bool regions_dropped;
    struct ws_exit exit;
    /* A signal ended the measuring, which is the usual end where there is no command. */
    bool interrupted;
    /* Why only a part of the command's work was measured, as a phrase; or NULL. */
    const char *incomplete;
    /* Why hardware events could not be counted at all; or NULL. With a model, only if a PMU exists.
     */
    const char *no_counters;
};

/* The modes that the core's counts cover. A model sees only user mode, whatever the clock saw. */
static inline enum ws_privilege ws_core_privilege(const struct ws_run_info *run)
{
    return run->model ? WS_PRIVILEGE_USER : run->privilege;
}

static inline bool ws_lacks_core_counts(const struct ws_run_info *run)
{
    return run->no_counters && !run->model;
}

/* The loops whose real pace was measured, under run-ahead or beside counters; empty if none was. */
static inline ws_checked_loops ws_checked_loops_of(const struct ws_run_info *run)
{
    if (run->pmu_windows)
        return run->pmu_windows->checked_loops;
    return run->runahead ? run->runahead->checked_loops : (ws_checked_loops){0};
}
