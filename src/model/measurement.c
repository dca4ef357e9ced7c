#include "model/measurement.h"

#include <math.h>
#include <string.h>

const char *const ws_source_names[] = {"pmu", "imported", "timer", "simulated", "runahead"};
const char *const ws_source_words[] = {"measured", "imported", "no core counters", "simulated",
                                       "time measured, causes simulated"};
const char *const ws_tool_names[] = {"perf", "simpleperf", "toplev", "topdown-tool", "LIKWID"};
const char *const ws_target_kind_names[] = {"unknown", "tasks", "cpus"};

void ws_measurement_init(struct ws_measurement *measurement, const char *input,
                         enum ws_source source)
{
    *measurement = (struct ws_measurement){0};
    measurement->run = (struct ws_run_info){.input = input,
                                            .source = source,
                                            .elapsed = -1,
                                            .user = -1,
                                            .system = -1,
                                            .runs = 1,
                                            .passes = 1};
}

static double tristate_value(enum ws_tristate answer)
{
    return answer == WS_UNKNOWN ? NAN : (double)(answer == WS_YES);
}

struct ws_facts ws_facts_of(const struct ws_run_info *run, const struct ws_core_type *type)
{
    return (struct ws_facts){
        .smt_on = tristate_value(run->machine.smt_on),
        .whole_cores = tristate_value(run->whole_cores),
        .revision = type->revision < 0 ? NAN : (double)type->revision,
        .reported_slots = type->slots ? (double)type->slots : NAN,
        .tsc_hz = run->machine.tsc_hz > 0 ? run->machine.tsc_hz : NAN,
        .seconds = run->elapsed > 0 ? run->elapsed : NAN,
    };
}

static bool differ_only_in_numbers(const char *one, const char *other)
{
    static const char numeric[] = "0123456789.,";
    for (;; one++, other++) {
        one += strspn(one, numeric);
        other += strspn(other, numeric);
        if (!*one || *one != *other)
            return *one == *other;
    }
}

bool ws_add_distinct_warning(struct ws_arena *arena, ws_strings *warnings, const char *warning)
{
    WS_EACH (known, *warnings) {
        if (differ_only_in_numbers(*known, warning))
            return false;
    }
    return WS_APPEND(arena, *warnings, ws_copy(arena, warning));
}

bool ws_input_is_command(const struct ws_measurement *measurement)
{
    const struct ws_run_info *run = &measurement->run;
    const struct ws_profile *profile = measurement->profile;
    const bool is_recording = profile && !profile->is_only_copy && !profile->is_saved;
    return run->source != WS_SOURCE_IMPORTED && run->target == WS_TARGET_TASKS && !is_recording;
}
