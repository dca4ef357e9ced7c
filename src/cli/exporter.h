/* Totals for Prometheus: those of a whole run, and the file that --prometheus keeps up to date. */
#pragma once

#include "analysis/topdown/prometheus_series.h"
#include "cli/command.h"

/* Set the first. */
struct ws_exporter {
    const char *path;
    struct ws_running_totals totals;
    /* The last write failed, which has been said. */
    bool failing;
};

/* Makes the series of one input's results. */
struct ws_error *ws_report_totals(struct ws_invocation *invocation, const ws_results *results,
                                  struct ws_report *report);

/* Fails now if the file could not be written later. */
struct ws_error *ws_exporter_open(struct ws_exporter *exporter, struct ws_invocation *invocation);
/* A file that cannot be written is no error: the next interval's has all that this one had. */
struct ws_error *ws_export_interval(struct ws_exporter *exporter, struct ws_invocation *invocation,
                                    const ws_results *results);

#define WS_ONE_PROMETHEUS_RUN "a Prometheus file holds one run; export each by itself"
struct ws_error *ws_check_exportable(const struct ws_measurement *measurement, const char *name);
