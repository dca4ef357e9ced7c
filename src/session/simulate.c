#include "session/simulate.h"

#include "base/clock.h"
#include "base/text.h"
#include "elf/binaries.h"
#include "session/launch.h"
#include "source/valgrind/conclude.h"
#include "source/valgrind/server.h"
#include "source/valgrind/tracer.h"
#include "source/valgrind/warnings.h"
#include "uarch/host.h"

#include <math.h>
#include <time.h>

#define FIRST_PROGRESS (2 * WS_SECOND)
#define NEXT_PROGRESS (WS_SECOND / 2)

struct ws_error *ws_prepare_simulation(struct ws_simulated_run *run, struct ws_arena *arena,
                                       const struct ws_machine *machine, const char *cpu)
{
    WS_TRY(ws_check_room_for_tracer());
    WS_TRY(ws_choose_core_model(&run->core, run->catalog, arena, machine, cpu));
    WS_TRY(ws_simulator_init(&run->simulator, arena, &run->core.model, run->every_instruction));
    /* This comes last, since installing a tracer would not help a build without a decoder. */
    return ws_find_tracer(arena, &run->tracer);
}

void ws_simulated_run_deinit(struct ws_simulated_run *run)
{
    ws_simulator_deinit(&run->simulator);
}

static void announce(const struct ws_simulated_run *run, const struct ws_targets *targets)
{
    struct ws_arena *arena = targets->arena;
    const char *slowdown = run->every_instruction ? "50 to 500" : "5 to 75";
    const char *risk = "Under the tracer, the program's results can differ from a native run's.";
    if (run->observer.announce) {
        run->observer.announce(run->observer.context,
                               ws_format(arena, "Simulating %s; expect it to run %s times slower.",
                                         run->core.model.title, slowdown));
        run->observer.announce(run->observer.context, risk);
        return;
    }
    WS_PUSH(arena, targets->measurement->warnings, risk);
}

static void show_progress(const struct ws_simulated_run *run, double seconds)
{
    WS_SCOPED_ARENA(scratch);
    const struct ws_simulator *simulator = &run->simulator;
    const double instructions = (double)(simulator->skipped + simulator->warmed + simulator->timed);
    run->observer.progress(
        run->observer.context,
        ws_format(&scratch, "Simulating: %.0f s, %.1f billion instructions, %.1f%% timed", seconds,
                  instructions / 1e9, 100 * (double)simulator->timed / fmax(instructions, 1)));
}

static struct ws_error *serve_until_exit(struct ws_simulated_run *run, struct ws_server *server,
                                         struct ws_launch *launch)
{
    struct ws_kernel *kernel = launch->targets->machine->kernel;
    const uint64_t start = kernel->now(kernel);
    uint64_t due = run->observer.progress ? start + FIRST_PROGRESS : UINT64_MAX;
    bool shown = false;
    struct ws_error *error = NULL;
    while (!error && !launch->over) {
        struct ws_wake wake;
        error = ws_launch_wait(launch, due, &wake);
        ws_server_serve(server);
        const uint64_t now = kernel->now(kernel);
        if (now >= due && run->observer.progress) {
            show_progress(run, (double)(now - start) / WS_SECOND);
            due = now + NEXT_PROGRESS;
            shown = true;
        }
    }
    ws_server_finish(server);
    if (shown)
        run->observer.progress(run->observer.context, NULL);
    return error;
}

static struct ws_error *trace(struct ws_simulated_run *run, struct ws_launch *launch,
                              char *const *command, uint64_t shm_key)
{
    struct ws_kernel *kernel = launch->targets->machine->kernel;
    WS_CLEANUP(ws_server_deinit) struct ws_server server = {0};
    kernel->raise_descriptor_limit(kernel);
    WS_TRY(ws_server_init(&server, &run->simulator));
    launch->command =
        ws_traced_command(launch->targets->arena, run->tracer, server.name, shm_key, command);
    if (!launch->command)
        return &ws_enomem;
    const int errnum = -kernel->watch_file(kernel, server.poller);
    if (errnum)
        return ws_error_os(errnum, "cannot wait for the tracer");
    WS_TRY(ws_launch_spawn(launch, false));
    /* From the spawn on, a closed pipe no longer kills us. */
    announce(run, launch->targets);
    struct ws_error *error = ws_launch_release(launch);
    if (error) {
        /* The tracer failed to start, which must not give the exit status of a missing command. */
        error->code = WS_ERROR_OS;
        return error;
    }
    return serve_until_exit(run, &server, launch);
}

static double own_cpu_seconds(void)
{
    struct timespec time = {0};
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* `idle` is a lower bound on the time for which neither the tracer nor whystall was on a CPU. */
static struct ws_simulation describe(struct ws_simulated_run *run, double seconds, double idle)
{
    const struct ws_trace_usage *usage = &run->simulator.usage;
    /* Waiting for a process that the tracer slows is not sleep, so take the lowest estimate. */
    const double none_awake = seconds - (double)usage->awake_ns / 1e9;
    const double asleep =
        fmin(fmin(idle, none_awake), (double)run->simulator.longest_asleep_ns / 1e9);
    return (struct ws_simulation){
        .system_calls = (double)usage->system_calls,
        .kernel_seconds =
            ((double)usage->kernel_ns + (double)usage->system_calls * run->calibration.call_ns +
             (double)usage->page_faults * run->calibration.fault_ns) /
            1e9,
        .asleep_seconds = fmax(asleep, 0),
        .traced_seconds = seconds,
    };
}

static struct ws_error *conclude(struct ws_simulated_run *run, struct ws_arena *arena,
                                 const struct ws_region_shm *shm, int status,
                                 struct ws_measurement *measurement)
{
    struct ws_simulator *simulator = &run->simulator;
    struct ws_finished_simulation finished = {.arena = arena,
                                              .simulator = simulator,
                                              .calibration = &run->calibration,
                                              .tracer = run->tracer};
    WS_TRY(ws_binaries_open(arena, simulator->profile, &(struct ws_symbol_options){0},
                            &finished.binaries));
    WS_TRY(ws_check_simulated_run(&finished, status));
    ws_simulator_conclude(arena, simulator, measurement);
    if (!ws_use_core_model(&run->core, arena, measurement))
        return &ws_enomem;
    struct ws_run_info *info = &measurement->run;
    info->source = WS_SOURCE_SIMULATED;
    info->target = WS_TARGET_TASKS;
    info->privilege = WS_PRIVILEGE_USER;
    info->user = info->simulation->cycles / info->model->clock_hz;
    info->system = info->simulation->kernel_seconds;
    ws_add_simulated_regions(arena, &simulator->sites, shm, measurement);
    WS_TRY(ws_arena_error(arena));
    ws_add_simulation_warnings(&finished, measurement);
    if (!run->wants_profile)
        return NULL;
    measurement->profile = simulator->profile;
    measurement->binaries = finished.binaries;
    return ws_simulator_fill_profile(simulator);
}

struct ws_error *ws_simulate(struct ws_simulated_run *run, const struct ws_targets *targets,
                             char *const *command, int *status)
{
    struct ws_arena *arena = targets->arena;
    struct ws_measurement *measurement = targets->measurement;
    struct ws_kernel *kernel = targets->machine->kernel;
    measurement->run.simulation = WS_NEW(arena, struct ws_simulation, 1);
    if (!measurement->run.simulation)
        return &ws_enomem;
    run->calibration = ws_host_calibration(kernel, targets->machine->description.id);
    ws_fit_core_model(&run->core, targets->machine, &run->calibration);
    /* Fitting a borrowed model can change its width. */
    run->simulator.sites.width = run->core.model.core.width;

    WS_CLEANUP(ws_region_shm_close) struct ws_region_shm shm = {.shared = true};
    ws_region_shm_plan(&shm, arena, targets->machine, NULL, measurement);
    ws_region_shm_create(&shm);
    struct ws_launch launch = {.targets = targets};
    const uint64_t start = kernel->now(kernel);
    const double busy_before = own_cpu_seconds();
    WS_TRY(trace(run, &launch, command, shm.key));
    const double seconds = (double)(kernel->now(kernel) - start) / WS_SECOND;
    const double busy =
        own_cpu_seconds() - busy_before + launch.usage.user_seconds + launch.usage.system_seconds;
    *status = ws_launch_status(&launch);
    WS_TRY(ws_arena_error(&run->simulator.arena));
    *measurement->run.simulation = describe(run, seconds, seconds - busy);

    WS_TRY(conclude(run, arena, &shm, *status, measurement));
    measurement->run.exit = ws_launch_exit(&launch);
    if (launch.signal) {
        measurement->run.interrupted = true;
        measurement->run.incomplete = WS_INTERRUPTED;
        WS_PUSH(arena, measurement->warnings, "Interrupted: this covers the run up to then.");
    }
    return ws_arena_error(arena);
}
