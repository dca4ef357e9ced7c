#include "cli/exporter.h"

#include "base/text.h"
#include "cli/overwrite.h"
#include "report/reports.h"
#include "source/pmu/rank.h"

static void label_targets(struct ws_invocation *invocation, struct ws_running_totals *totals)
{
    const struct ws_target_options *targets = &invocation->targets;
    totals->scopes_are_cgroups = targets->cgroups.count > 1;
    totals->cgroup = targets->cgroups.count == 1 ? targets->cgroups.at[0] : NULL;
    if (ws_targets_are_command(targets))
        totals->target = invocation->operands[0];
    else if (targets->cpus.count || targets->processes.count || targets->threads.count)
        totals->target = ws_targets_describe(&invocation->arena, targets);
}

struct ws_error *ws_check_exportable(const struct ws_measurement *measurement, const char *name)
{
    if (measurement->counts.groups.count)
        return NULL;
    return ws_error_input("%s has no counts for Prometheus; measure with `whystall stat`", name);
}

struct ws_error *ws_report_totals(struct ws_invocation *invocation, const ws_results *results,
                                  struct ws_report *report)
{
    const struct ws_measurement *measurement = results->count ? results->at->measurement : NULL;
    if (!measurement || measurement != results->at[results->count - 1].measurement)
        return ws_error_input(WS_ONE_PROMETHEUS_RUN);
    WS_TRY(ws_check_exportable(measurement, measurement->run.input));
    WS_CLEANUP(ws_running_totals_deinit) struct ws_running_totals totals = {0};
    if (invocation->command->runs_program)
        label_targets(invocation, &totals);
    else
        totals.target = measurement->run.input;
    WS_TRY(ws_add_interval(&totals, &invocation->catalog, results));
    ws_report_series(report, &totals.list);
    WS_EACH (result, *results)
        ws_result_add_warnings(report->arena, result, &report->warnings);
    return NULL;
}

struct ws_error *ws_exporter_open(struct ws_exporter *exporter, struct ws_invocation *invocation)
{
    const struct ws_target_options *targets = &invocation->targets;
    if (targets->per_thread || (targets->per_core && targets->cgroups.count))
        return ws_error_input("--prometheus would have too many series with %s; leave that out",
                              targets->per_thread ? "--per-thread" : "both -G and --per-core");
    if (!*exporter->path)
        return ws_error_input("--prometheus needs a file name, which ends in .prom");
    WS_TRY(ws_expand_path(invocation->kernel, &invocation->arena, &exporter->path));
    label_targets(invocation, &exporter->totals);
    WS_CLEANUP(ws_output_deinit) struct ws_output trial = {0};
    WS_TRY(ws_output_open(&trial, exporter->path));
    return ws_check_overwrite(invocation, &trial);
}

static struct ws_error *write_file(const struct ws_exporter *exporter, struct ws_arena *scratch)
{
    WS_CLEANUP(ws_output_deinit) struct ws_output file = {0};
    WS_TRY(ws_output_open(&file, exporter->path));
    struct ws_report report = {.arena = scratch};
    ws_report_series(&report, &exporter->totals.list);
    WS_TRY(ws_arena_error(scratch));
    WS_TRY(ws_write_prometheus(&(struct ws_sink){.stream = file.stream}, &report));
    return ws_output_commit(&file);
}

struct ws_error *ws_export_interval(struct ws_exporter *exporter, struct ws_invocation *invocation,
                                    const ws_results *results)
{
    WS_SCOPED_ARENA(scratch);
    WS_TRY(ws_add_interval(&exporter->totals, &invocation->catalog, results));
    struct ws_error *error = write_file(exporter, &scratch);
    if (error && !exporter->failing) {
        fprintf(stderr, "whystall: %s; the counting goes on, and each interval tries again\n",
                ws_printable(&scratch, error->message));
        fflush(stderr);
    }
    exporter->failing = error != NULL;
    ws_error_destroy(error);
    return NULL;
}
