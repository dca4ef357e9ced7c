#include "analysis/topdown/clusters.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

/* Returns -1 unless the scope is a CPU, which perf names as in "CPU3". */
static int cpu_of(const char *scope)
{
    const char *number = ws_skip_prefix(scope, "CPU");
    return number && ws_is_digits(number) ? (int)strtol(number, NULL, 10) : -1;
}

static struct ws_group part_of(struct ws_arena *arena, const struct ws_counts *counts,
                               const struct ws_group *whole, const ws_ints *cpus, int type)
{
    struct ws_group part = {.type = type,
                            .prescaled = whole->prescaled,
                            .untimed = whole->untimed,
                            .slices = whole->slices};
    WS_EXTEND(arena, part.counters, whole->counters);
    for (size_t scope = 0; scope < whole->series.count; scope++) {
        bool ours = ws_ints_contain(cpus, cpu_of(counts->scopes.at[scope]));
        WS_PUSH(arena, part.series, ours ? whole->series.at[scope] : (ws_doubles){0});
    }
    return part;
}

void ws_split_clusters(struct ws_arena *arena, const struct ws_core_file *chip,
                       struct ws_measurement *measurement)
{
    bool possible = chip->parts.count && measurement->counts.scopes.count &&
                    measurement->types.count == 1 && !measurement->counts.reported.count;
    WS_EACH (part, chip->parts)
        possible = possible && part->cpus && !ws_strcaseeq(part->pmu, measurement->types.at->pmu);
    WS_EACH (scope, measurement->counts.scopes)
        possible &= cpu_of(*scope) >= 0;
    if (!possible)
        return;
    const struct ws_measurement whole = *measurement;
    memset(&measurement->counts.groups, 0, sizeof(measurement->counts.groups));
    measurement->types.count = 0;
    WS_EACH (group, whole.counts.groups) {
        if (group->type == WS_NO_TYPE)
            WS_PUSH(arena, measurement->counts.groups, *group);
    }
    WS_EACH (part, chip->parts) {
        ws_ints cpus = {0};
        ws_ints_parse(arena, part->cpus, &cpus);
        int type = (int)measurement->types.count;
        WS_PUSH(arena, measurement->types, (struct ws_core_type){.pmu = part->pmu, .revision = -1});
        WS_EACH (group, whole.counts.groups) {
            if (group->type != WS_NO_TYPE)
                WS_PUSH(arena, measurement->counts.groups,
                        part_of(arena, &measurement->counts, group, &cpus, type));
        }
    }
}
