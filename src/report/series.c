/* The series for Prometheus; docs/run.md lists the metrics. */
#include "report/reports.h"

#include "base/text.h"

static const struct {
    const char *name;
    const char *help;
} families[WS_SERIES_KINDS] = {
    [WS_SERIES_FAILED] = {"command_failed",
                          "1 if the command failed, was killed or was interrupted."},
    [WS_SERIES_NODE_SLOTS] = {"node_slots_total", "Pipeline slots that went to a top-down node."},
    [WS_SERIES_BASE_SLOTS] = {"node_base_slots_total",
                              "All slots of the intervals in which the node was known."},
    [WS_SERIES_NODE_CYCLES] = {"node_cycles_total", "Cycles of a node that is a share of cycles."},
    [WS_SERIES_BASE_CYCLES] = {"node_base_cycles_total",
                               "All cycles of the intervals in which the node was known."},
    [WS_SERIES_CYCLES] = {"cycles_total", "Core cycles."},
    [WS_SERIES_INSTRUCTIONS] = {"instructions_total", "Instructions retired."},
    [WS_SERIES_EVENTS] = {"events_total", "An event's count, scaled for multiplexing."},
    [WS_SERIES_SECONDS] = {"measured_seconds_total", "Time measured, by the wall clock."},
    [WS_SERIES_SKIPPED] = {"skipped_intervals_total",
                           "Intervals left out because their counts were impossible."},
    [WS_SERIES_APPROXIMATE] = {"node_approximate", "1 if the node's last value was approximate."},
    [WS_SERIES_HAS_COUNTERS] = {"hardware_counters", "1 if hardware counters work."},
};

static void add_series(struct ws_report *report, const struct ws_series *series)
{
    struct ws_arena *arena = report->arena;
    const char *name = families[series->kind].name;
    struct ws_report_row *row =
        WS_ADD_ROW(report, &report->data, {.text = ws_concat(arena, "whystall_", name)},
                   {.text = families[series->kind].help},
                   {.text = ws_ends_with(name, "_total") ? "counter" : "gauge"},
                   ws_number_cell(series->value));
    const char *const labels[] = {
        series->target, series->cgroup, series->scope,
        series->core,   series->node,   series->node ? ws_format(arena, "%d", series->level) : NULL,
        series->event,  series->unit,   series->simulated ? "simulated" : NULL,
    };
    for (size_t i = 0; i < WS_LENGTH(labels); i++)
        WS_ADD_CELLS(report, row, {.text = labels[i] ? ws_copy(arena, labels[i]) : NULL});
}

void ws_report_series(struct ws_report *report, const ws_series_list *list)
{
    ws_add_data_columns(
        report, "name help type value target cgroup place core node level event unit source");
    for (size_t kind = 0; kind < WS_SERIES_KINDS; kind++) {
        WS_EACH (series, *list) {
            if (series->kind == kind)
                add_series(report, series);
        }
    }
}
