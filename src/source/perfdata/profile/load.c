#include "source/perfdata/profile/load.h"

#include "base/secrets.h"

#include <math.h>

static void recording_deinit(void *recording)
{
    ws_recording_deinit(recording);
}

/* perf writes x86's numbers in decimal, between commas. */
static const char *cpu_id(struct ws_arena *arena, const struct ws_recording *recording)
{
    if (!recording->cpu_family)
        return recording->cpu_id;
    return ws_format(arena, "%.*s-%u-%X-%X", (int)strcspn(recording->cpu_id, ","),
                     recording->cpu_id, recording->cpu_family, recording->cpu_model,
                     recording->cpu_stepping);
}

static enum ws_source source_of(const struct ws_profile *profile)
{
    bool timer = false;
    WS_EACH (event, profile->events) {
        if (event->type != PERF_TYPE_SOFTWARE && event->type != PERF_TYPE_TRACEPOINT &&
            event->type != PERF_TYPE_BREAKPOINT)
            return WS_SOURCE_IMPORTED;
        timer |= event->mechanism == WS_BY_TIMER;
    }
    return timer ? WS_SOURCE_TIMER : WS_SOURCE_IMPORTED;
}

static void list_core_types(struct ws_arena *arena, struct ws_profile *profile,
                            struct ws_measurement *measurement)
{
    ws_strings pmus = {0};
    WS_EACH (event, profile->events) {
        if (!event->pmu)
            continue;
        ws_strings_add_nocase(arena, &pmus, event->pmu);
        event->core_type = ws_strings_find_nocase(&pmus, event->pmu);
    }
    WS_EACH (pmu, pmus)
        WS_PUSH(arena, measurement->types, (struct ws_core_type){.pmu = *pmu, .revision = -1});
}

static void describe_machine(struct ws_arena *arena, struct ws_catalog *catalog,
                             const struct ws_recording *recording,
                             struct ws_measurement *measurement)
{
    struct ws_machine_info *machine = &measurement->run.machine;
    *machine = (struct ws_machine_info){.id = cpu_id(arena, recording),
                                        .kernel = recording->release,
                                        .cpus = recording->cpus,
                                        .description = recording->cpu_description};
    if (recording->threads_in_core)
        machine->smt_on = recording->threads_in_core > 1 ? WS_YES : WS_NO;
    const struct ws_core_file *cpu =
        machine->id ? ws_catalog_identify(catalog, machine->id).file : NULL;
    /* On Arm the ID is that of the first CPU, which says nothing of the other core types. */
    if (cpu && (measurement->types.count < 2 || cpu->parts.count))
        measurement->run.cpu = cpu->name;
}

struct ws_error *ws_load_recording(struct ws_arena *arena, struct ws_catalog *catalog,
                                   struct ws_input *input,
                                   const struct ws_aggregate_options *options,
                                   struct ws_measurement *measurement, struct ws_profile **profile)
{
    struct ws_recording *recording =
        ws_arena_alloc_object(arena, sizeof(*recording), recording_deinit);
    *profile = ws_profile_create(arena);
    struct ws_binaries *binaries = ws_binaries_create(arena, *profile);
    if (!recording || !*profile || !binaries)
        return &ws_enomem;
    WS_TRY(ws_recording_init(recording, input));
    WS_TRY(ws_aggregate(recording, options, *profile, binaries));
    (*profile)->task_keys = (struct ws_task_keys){.command = options->by_command,
                                                  .process = options->by_process,
                                                  .thread = options->by_thread,
                                                  .cpu = options->by_cpu};
    ws_measurement_init(measurement, recording->name, source_of(*profile));
    measurement->profile = *profile;
    measurement->binaries = binaries;
    ws_mask_arguments(arena, &recording->command_line);
    if (recording->command_line.count)
        measurement->run.recorded_by = ws_strings_join(arena, &recording->command_line, " ", " ");
    measurement->run.exit = recording->exit;
    measurement->run.elapsed = (*profile)->seconds;
    WS_PUSH(arena, measurement->counts.slice_ends, fmax((*profile)->seconds, 0));
    list_core_types(arena, *profile, measurement);
    describe_machine(arena, catalog, recording, measurement);
    return ws_arena_error(arena);
}
