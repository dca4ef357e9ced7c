/* The events' counts, laid out as perf stat does. */
#include "base/amounts.h"
#include "base/text.h"
#include "report/sections.h"

enum {
    COUNT_WIDTH = 17,
    /* After a longer name, the share of the time is given without words, to fit the line. */
    MAX_SHORT_NAME = 36,
};

struct ws_report_table *ws_counts_table(struct ws_report *report, int name_width)
{
    struct ws_report_table *table = WS_NEW(report->arena, struct ws_report_table, 1);
    if (!table)
        return NULL;
    table->hides_titles = true;
    if (name_width)
        WS_ADD_COLUMNS(report, table, ws_fixed_name_column("", name_width));
    WS_ADD_COLUMNS(report, table,
                   {.title = "Count",
                    .type = WS_CELL_NUMBER,
                    .min_width = COUNT_WIDTH + !name_width,
                    .aligns_digits = true},
                   {.title = "Event", .type = WS_CELL_NAME});
    return table;
}

static void add_count(struct ws_report *report, struct ws_report_table *table, const char *name,
                      const struct ws_total *total)
{
    struct ws_cell count = ws_amount_cell(total->value, total->unit);
    struct ws_cell event = {.text = total->name};
    if (total->unit.kind == WS_UNIT_NANOSECONDS)
        count = ws_amount_cell(total->value / 1e6, ws_unit_named("msec"));
    count.decimals = total->unit.kind ? 2 : 0;
    if (total->state != WS_EVENT_COUNTED)
        count = (struct ws_cell){
            .text = ws_format(report->arena, "<%s>", ws_event_state_names[total->state])};
    else if (total->running < 0.995)
        event.suffix = ws_concat(
            report->arena,
            ws_concat(report->arena, "  (", ws_fixed(report->arena, 100 * total->running, 0)),
            strlen(total->name) > MAX_SHORT_NAME ? "%)" : "% of the time)");
    if (total->simulated && total->state == WS_EVENT_COUNTED)
        event.suffix = ws_concat(report->arena, "  (simulated)", event.suffix ? event.suffix : "");
    if (name)
        WS_ADD_ROW(report, table, {.text = name}, count, event);
    else
        WS_ADD_ROW(report, table, count, event);
}

void ws_add_counts(struct ws_report *report, struct ws_report_table *table, const char *name,
                   const struct ws_topdown *topdown, bool with_shared)
{
    if (!table ||
        !WS_RESERVE(report->arena, table->rows, table->rows.count + topdown->totals.count + 1))
        return;
    WS_EACH (total, topdown->totals) {
        if (total->state <= WS_EVENT_NOT_SCHEDULED && (with_shared || !total->shared))
            add_count(report, table, name, total);
    }
}

void ws_report_counts(struct ws_report *report, const struct ws_result *result)
{
    static const char *const times[][2] = {{"on_cpu_seconds", "on the CPU"},
                                           {"user_seconds", "  in user mode"},
                                           {"system_seconds", "  in the kernel"},
                                           {"off_cpu_seconds", "off the CPU"}};
    const struct ws_topdown *whole = &result->whole;
    const struct ws_run_info *run = &result->measurement->run;
    struct ws_report_table *table = whole->totals.count ? ws_counts_table(report, 0) : NULL;
    if (!table)
        return;
    /* Beside measured times, a model's many events are shown only on request. */
    const bool only_measured = run->runahead && !run->selection.events && !report->options.verbose;
    const bool has_times = (run->source == WS_SOURCE_TIMER || run->runahead) &&
                           !run->selection.events_only &&
                           !isnan(ws_topdown_metric(whole, "on_cpu_seconds"));
    for (size_t i = 0; has_times && i < WS_LENGTH(times); i++) {
        const struct ws_total time = {.name = times[i][1],
                                      .unit = ws_unit_named("msec"),
                                      .value = 1000 * ws_topdown_metric(whole, times[i][0]),
                                      .running = 1};
        if (!isnan(time.value))
            add_count(report, table, NULL, &time);
    }
    WS_EACH (total, whole->totals) {
        if (!(has_times && ws_strcaseeq(total->name, "task-clock")) &&
            !(only_measured && total->simulated))
            add_count(report, table, NULL, total);
    }
    ws_add_table_section(report, table);
}
