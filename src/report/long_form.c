/* Results as one long table with a value in each row; docs/json.md lists the kinds of row. */
#include "base/text.h"
#include "model/loop_words.h"
#include "report/sections.h"

#include <inttypes.h>

/* Where rows go, and what the next ones are about. A copy with its own arena frees their texts. */
struct cursor {
    ws_row_visitor *visit;
    void *context;
    struct ws_arena *arena;
    const struct ws_result *result;
    const char *scope;
    double time;
    bool with_loops;
};

#define SCOPED_CURSOR(name, parent) \
    WS_SCOPED_ARENA(name##_arena);  \
    struct cursor name = *(parent); \
    (name).arena = &name##_arena

struct row {
    const char *kind;
    const char *name;
    struct ws_cell value;
    const char *unit;
    struct ws_cell low;
    struct ws_cell high;
    const char *quality;
    const char *note;
};

#define PUT(cursor, ...) put_row(cursor, &(struct row){__VA_ARGS__})

static void put_row(const struct cursor *at, const struct row *row)
{
    const struct ws_result *result = at->result;
    const struct ws_measurement *measurement = result->measurement;
    struct ws_cell cells[] = {
        {.text = measurement->run.input},
        {.text = result->cpu},
        {.text = result->type < 0 ? NULL : measurement->types.at[result->type].pmu},
        {.text = ws_source_names[measurement->run.source]},
        {.text = at->scope},
        ws_number_cell(at->time),
        {.text = row->kind},
        {.text = row->name},
        row->value,
        {.text = row->unit},
        row->low,
        row->high,
        {.text = row->quality},
        {.text = row->note},
    };
    WS_VISIT_CELLS(at->visit, at->context, cells);
}

static const char *percent_of(const struct cursor *at, const char *whole)
{
    return ws_concat(at->arena, "% of ", whole);
}

static const char *quality_of(bool simulated, bool known)
{
    const enum ws_quality quality = simulated ? WS_QUALITY_SIMULATED : WS_QUALITY_MEASURED;
    return ws_quality_names[known ? quality : WS_QUALITY_UNAVAILABLE];
}

static void put_metric(const struct cursor *at, const struct ws_metric_value *metric)
{
    PUT(at, .kind = metric->level ? "node" : "metric", .name = metric->name,
        .value = ws_number_cell(metric->value),
        .unit = metric->level ? percent_of(at, ws_node_whole(metric).name) : metric->unit.name,
        .low = ws_number_cell(metric->low), .high = ws_number_cell(metric->high),
        .quality = ws_quality_names[ws_metric_quality(metric)],
        .note = ws_metric_available(metric) ? ws_strings_join(at->arena, &metric->caveats, " ", " ")
                                            : metric->reason);
}

static void put_total(const struct cursor *at, const struct ws_total *total)
{
    struct row row = {.kind = "event",
                      .name = total->name,
                      .quality = quality_of(total->simulated, total->state == WS_EVENT_COUNTED)};
    if (total->state != WS_EVENT_COUNTED) {
        row.note = ws_event_state_names[total->state];
    } else {
        row.value = ws_number_cell(total->unit.kind ? total->value : round(total->value));
        row.unit = total->unit.name;
        if (total->running < 0.995)
            row.note = ws_format(at->arena, "scaled from %.1f%% of the time", 100 * total->running);
    }
    put_row(at, &row);
}

static void put_topdown(const struct cursor *parent, const struct ws_topdown *topdown,
                        const char *scope, double time)
{
    SCOPED_CURSOR(at, parent);
    at.scope = scope;
    at.time = time;
    const struct ws_verdict *verdict = &topdown->verdict;
    if (topdown->nodes.count)
        PUT(&at, .kind = "verdict", .name = ws_strings_join(at.arena, &verdict->path, ".", "."),
            .quality = verdict->doubtful ? "doubtful" : NULL, .note = verdict->reason);
    WS_EACH (name, verdict->rivals)
        PUT(&at, .kind = ws_rivalry_of(topdown, *name) == WS_RIVALRY_TIE ? "tied" : "close",
            .name = *name);
    if (topdown->memory.summary)
        PUT(&at, .kind = "memory", .name = ws_stall_level_names[topdown->memory.level],
            .note = topdown->memory.summary);
    WS_EACH (node, topdown->nodes)
        put_metric(&at, node);
    if (topdown->unexplained_percent > 0)
        PUT(&at, .kind = "unexplained", .value = ws_number_cell(topdown->unexplained_percent),
            .unit = percent_of(&at, ws_node_whole(topdown->nodes.at).name));
    WS_EACH (metric, topdown->metrics)
        put_metric(&at, metric);
    WS_EACH (total, topdown->totals) {
        if (!total->shared || at.result->type <= 0)
            put_total(&at, total);
    }
}

/* A row for each titled field, but for `given`, which the source's main row has as its value. */
static void put_fields(const struct cursor *at, const struct ws_field *fields, const void *source,
                       const double *given, const char *name, const char *quality)
{
    WS_EACH_FIELD (field, fields) {
        const double value = ws_field_get(field, source);
        if (field->title && !isnan(value) &&
            (const char *)source + field->offset != (const char *)given)
            PUT(at, .kind = field->key, .name = name, .value = ws_number_cell(value),
                .unit = field->unit, .quality = quality);
    }
}

static void put_cost(const struct cursor *at, const char *kind, const char *name,
                     const struct ws_sampled_event *event, struct ws_cost cost)
{
    if (!cost.samples)
        return;
    const struct ws_share share = ws_share_of(event, cost);
    PUT(at, .kind = kind, .name = name, .value = ws_number_cell(share.percent),
        .unit = percent_of(at, event->name), .low = ws_number_cell(share.low),
        .high = ws_number_cell(share.high), .quality = ws_event_precision(event),
        .note = ws_format(at->arena, "%.0f %s", (double)cost.samples,
                          event->mechanism == WS_BY_SIMULATION ? "instructions" : "samples"));
}

/* A row's last key is its name, and those before it are its scope. */
static void put_hotspots(const struct cursor *parent, const struct ws_hotspots *hotspots)
{
    const ws_hist_rows rows = ws_table_rows(hotspots);
    const ws_ints keys = ws_table_keys(hotspots);
    WS_EACH (row, rows) {
        SCOPED_CURSOR(at, parent);
        ws_strings cells = {0};
        WS_EACH (key, keys) {
            if (row->cells[*key])
                WS_PUSH(at.arena, cells, row->cells[*key]);
        }
        const char *name = cells.count ? cells.at[--cells.count] : NULL;
        at.scope = ws_strings_join(at.arena, &cells, ";", ";");
        for (size_t i = 0; i < hotspots->columns.count; i++) {
            const struct ws_sampled_event *event = ws_column_event(hotspots, i);
            put_cost(&at, hotspots->keys.count ? "row" : "function", name, event, row->self[i]);
            if (row->total)
                put_cost(&at, "children", name, event, row->total[i]);
        }
        put_fields(&at, ws_hist_row_fields, row, NULL, name,
                   quality_of(ws_has_simulated_costs(hotspots), true));
    }
    /* A function with a tree or metrics is a scope, as a thread is. */
    WS_EACH (row, hotspots->functions) {
        const char *const *cells = row->cells;
        WS_SCOPED_ARENA(scratch);
        if (row->topdown && cells[WS_KEY_MODULE] && cells[WS_KEY_FUNCTION])
            put_topdown(parent, row->topdown,
                        ws_format(&scratch, "%s;%s", cells[WS_KEY_MODULE], cells[WS_KEY_FUNCTION]),
                        NAN);
    }
}

static const char *line_scope(struct ws_arena *arena, const char *module, const char *file,
                              int line)
{
    return file ? ws_format(arena, "%s:%d", file, line) : module;
}

static void put_finding(struct cursor at, const struct ws_finding *finding)
{
    const struct ws_user_line *where = &finding->where;
    at.scope = line_scope(at.arena, where->module, where->file, where->line);
    PUT(&at, .kind = "finding", .name = finding->kind, .value = ws_number_cell(finding->percent),
        .unit = percent_of(&at, "time"), .note = finding->evidence);
    if (finding->fix)
        PUT(&at, .kind = "fix", .name = finding->kind, .unit = "speed-up",
            .low = ws_number_cell(finding->is_at_best ? NAN : finding->speedup_low),
            .high = ws_number_cell(finding->speedup_high), .note = finding->fix);
}

static void put_blame(struct cursor at, const struct ws_blame *blame)
{
    if (!isnan(blame->seconds))
        PUT(&at, .kind = "cost", .name = "seconds", .value = ws_number_cell(blame->seconds),
            .unit = "s",
            .quality = at.result->measurement->run.model ? quality_of(true, true) : NULL,
            .note = blame->advice);
    WS_EACH (row, blame->rows) {
        const struct ws_code_site *site = &row->site;
        at.scope = line_scope(at.arena, site->module, site->file, site->line);
        PUT(&at, .kind = "blame", .name = site->function, .value = ws_number_cell(row->percent),
            .unit = percent_of(&at, blame->measure),
            .quality = site->instruction ? ws_attribution_names[row->attribution] : NULL,
            .note = site->instruction);
    }
}

static void put_region_part(struct cursor at, const char *scope, const struct ws_region_part *part)
{
    at.scope = scope;
    PUT(&at, .kind = "region", .name = "calls", .value = ws_number_cell(part->time.calls));
    PUT(&at, .kind = "region", .name = "seconds", .value = ws_number_cell(part->time.seconds),
        .unit = "s",
        .quality = quality_of(at.result->measurement->run.simulation, !isnan(part->time.seconds)));
    put_topdown(&at, &part->topdown, scope, NAN);
}

static void put_unattributed(const struct cursor *parent, const ws_unattributed_list *list,
                             const char *measure)
{
    WS_EACH (entry, *list) {
        SCOPED_CURSOR(at, parent);
        at.scope = ws_site_text(at.arena, &entry->site);
        PUT(&at, .kind = "unplaced", .value = ws_number_cell(entry->percent),
            .unit = percent_of(&at, measure), .note = ws_unattributed_reason_names[entry->reason]);
    }
}

static void put_branches(const struct cursor *parent, const struct ws_branch_report *branches)
{
    WS_EACH (branch, branches->rows) {
        SCOPED_CURSOR(at, parent);
        at.scope = ws_site_text(at.arena, &branch->site);
        const char *name = ws_site_instruction(at.arena, &branch->site);
        const char *quality = ws_attribution_names[branch->attribution];
        PUT(&at, .kind = "branch", .name = name, .value = ws_number_cell(branch->percent),
            .unit = "% of misses", .quality = quality, .note = ws_branch_facts(at.arena, branch));
        if (!isnan(branch->miss_rate))
            PUT(&at, .kind = "miss_rate", .name = name,
                .value = ws_number_cell(100 * branch->miss_rate), .unit = "% of executions",
                .low = ws_number_cell(100 * branch->miss_rate_low),
                .high = ws_number_cell(100 * branch->miss_rate_high), .quality = quality);
        put_fields(&at, ws_branch_fields, branch, &branch->percent, name, quality);
    }
    put_unattributed(parent, &branches->unplaced, "misses");
}

static void put_accesses(const struct cursor *parent, const struct ws_load_report *loads,
                         const struct ws_load_table *table, const char *kind)
{
    const char *measure = ws_load_measure(loads, table);
    WS_EACH (load, table->rows) {
        SCOPED_CURSOR(at, parent);
        at.scope = ws_site_text(at.arena, &load->site);
        const char *name = ws_site_instruction(at.arena, &load->site);
        const char *quality = ws_attribution_names[load->attribution];
        const ws_strings facts = ws_load_facts(at.arena, load);
        PUT(&at, .kind = kind, .name = name, .value = ws_number_cell(load->percent),
            .unit = percent_of(&at, measure), .low = ws_number_cell(load->low),
            .high = ws_number_cell(load->high), .quality = quality,
            .note = ws_strings_join(at.arena, &facts, "; ", "; "));
        put_fields(&at, ws_load_fields, load, &load->percent, name, quality);
    }
    put_unattributed(parent, &table->unplaced, measure);
}

static void put_loads(const struct cursor *parent, const struct ws_load_report *loads)
{
    put_accesses(parent, loads, &loads->loads, "load");
    put_accesses(parent, loads, &loads->stores, "store");
    WS_EACH (line, loads->lines) {
        SCOPED_CURSOR(at, parent);
        at.scope = ws_shared_line_title(at.arena, line);
        PUT(&at, .kind = "shared_line", .name = ws_sharing_names[line->sharing],
            .value = ws_number_cell(line->percent),
            .unit = percent_of(&at, ws_load_measure(loads, &loads->loads)), .note = line->reason);
        WS_EACH (use, line->uses) {
            const ws_strings facts = ws_line_use_facts(at.arena, use);
            PUT(&at, .kind = "line_use", .name = use->writes > 0 ? "writes" : "reads",
                .value = ws_number_cell(use->offset), .unit = "offset",
                .note = ws_strings_join(at.arena, &facts, "; ", "; "));
        }
    }
}

static void put_ranks(struct cursor at, const struct ws_rank_summary *summary)
{
    WS_EACH (spread, summary->spreads)
        PUT(&at, .kind = "spread", .name = spread->name, .value = ws_number_cell(spread->median),
            .unit = spread->unit.name, .low = ws_number_cell(spread->min),
            .high = ws_number_cell(spread->max));
    WS_EACH (outlier, summary->outliers) {
        const struct ws_spread *spread = &summary->spreads.at[outlier->spread];
        at.scope = ws_format(at.arena, "rank %d", outlier->rank);
        PUT(&at, .kind = "outlier", .name = spread->name, .value = ws_number_cell(outlier->value),
            .unit = spread->unit.name, .note = outlier->host);
    }
}

static void put_checked_loops(struct cursor at, const ws_checked_loops *loops)
{
    WS_EACH (loop, *loops) {
        at.scope = loop->module;
        PUT(&at, .kind = "explained_percent", .name = loop->function,
            .value = ws_number_cell(loop->explained_percent), .unit = "% of measured time",
            .low = ws_number_cell(loop->low), .high = ws_number_cell(loop->high),
            .note =
                ws_format(at.arena, "a loop with %.0f%% of the time in user mode", loop->percent));
    }
}

/* A row for each number that is known, whose kind is its key after the prefix. */
static void put_loop_numbers(const struct cursor *at, const char *prefix, const char *name,
                             const struct ws_field *fields, const void *source,
                             const struct ws_hot_loop *loop)
{
    WS_EACH_FIELD (field, fields) {
        const double *value = (const void *)((const char *)source + field->offset);
        const bool is_pace = value == &loop->cycles || value == &loop->gflops;
        const bool simulated =
            is_pace ? !loop->pace_is_measured
                    : value == &loop->chain_cycles || value == &loop->dram_gb_per_second ||
                          value == &loop->peak_gflops || value == &loop->busiest_percent ||
                          ws_streq(field->key, "miss_percent");
        if (!isnan(*value))
            PUT(at, .kind = ws_concat(at->arena, prefix, field->key), .name = name,
                .value = ws_number_cell(*value), .unit = field->unit,
                .quality = quality_of(simulated, true),
                .note = value == &loop->trips && loop->trips_is_lower_bound ? "lower bound" : NULL);
    }
}

static const char *put_loop_site(const struct cursor *at, const char *kind,
                                 const struct ws_loop_site *site, ws_strings facts)
{
    const char *name =
        ws_site_instruction(at->arena, &(struct ws_code_site){.address = site->address,
                                                              .instruction = site->instruction});
    PUT(at, .kind = kind, .name = name, .note = ws_strings_join(at->arena, &facts, "; ", "; "));
    return name;
}

static void put_loop(const struct cursor *parent, const struct ws_hot_loop *loop)
{
    SCOPED_CURSOR(at, parent);
    struct ws_arena *arena = at.arena;
    const char *function = loop->where.function;
    at.scope = ws_format(arena, "loop;%s;%#" PRIx64, loop->header.module, loop->header.address);
    PUT(&at, .kind = "loop", .name = function, .value = ws_number_cell(loop->depth),
        .unit = "depth", .note = ws_loop_location(arena, loop));
    put_loop_numbers(&at, "loop_", function, ws_hot_loop_fields, loop, loop);
    if (loop->busiest_unit)
        PUT(&at, .kind = "loop_busiest_unit", .name = loop->busiest_unit);
    if (loop->chain_form)
        PUT(&at, .kind = "loop_chain_form", .name = ws_chain_form_names[loop->chain_form]);
    WS_EACH (site, loop->chain)
        put_loop_site(&at, "loop_chain", site, (ws_strings){0});
    WS_EACH (access, loop->accesses) {
        const char *name =
            put_loop_site(&at, "loop_access", &access->site, ws_access_phrases(arena, access));
        put_loop_numbers(&at, "loop_access_", name, ws_loop_access_fields, access, loop);
    }
    WS_EACH (call, loop->calls) {
        const char *name =
            put_loop_site(&at, "loop_call", &call->site, ws_call_phrases(arena, call));
        put_loop_numbers(&at, "loop_call_", name, ws_loop_call_fields, call, loop);
    }
    WS_EACH (branch, loop->branches) {
        const char *name =
            put_loop_site(&at, "loop_branch", &branch->site, ws_branch_phrases(arena, branch));
        put_loop_numbers(&at, "loop_branch_", name, ws_loop_branch_fields, branch, loop);
    }
}

static void put_loops(const struct cursor *at)
{
    WS_EACH (loop, at->result->loops)
        put_loop(at, loop);
    if (!at->result->loops.count)
        PUT(at, .kind = "warning", .note = ws_no_loops_reason(at->result));
}

static void put_plain_answer(const struct cursor *at, const struct ws_plain_answer *answer)
{
    if (answer->summary)
        PUT(at, .kind = "summary", .name = answer->failure, .note = answer->summary);
    if (answer->fix)
        PUT(at, .kind = "fix", .name = answer->failure, .note = answer->fix);
    WS_EACH (estimate, answer->estimates)
        PUT(at, .kind = "estimate", .name = estimate->node,
            .value = ws_number_cell(estimate->percent), .unit = percent_of(at, "cycles"),
            .low = ws_number_cell(estimate->low), .high = ws_number_cell(estimate->high),
            .quality = WS_ESTIMATED,
            .note = ws_strings_join(at->arena, &estimate->evidence, " ", " "));
    WS_EACH (ratio, answer->ratios)
        PUT(at, .kind = "ratio", .name = ratio->name, .value = ws_number_cell(ratio->value),
            .unit = ratio->unit.name, .quality = ratio->rating,
            .note = ws_strings_join(at->arena, &ratio->remarks, "; ", "; "));
    if (answer->next_command)
        PUT(at, .kind = "next_command", .name = answer->next_command, .note = answer->next_purpose);
}

static void put_failure(const struct cursor *at, struct ws_exit ending)
{
    if (ws_exit_is_bad(ending))
        PUT(at, .kind = "exit",
            .name = ending.signal ? ws_signal_name(at->arena, ending.signal) : NULL,
            .value = ws_number_cell(ending.known && !ending.signal ? (double)ending.code : NAN),
            .note = ws_exit_warning(at->arena, ending));
}

static void put_result(const struct cursor *parent)
{
    SCOPED_CURSOR(at, parent);
    const struct ws_result *result = at.result;
    const struct ws_hotspots *hotspots = result->hotspots;
    put_failure(&at, result->measurement->run.exit);
    for (size_t i = 0; i < result->intervals.count; i++) {
        WS_SCRATCH_ARENA(scratch, parent->arena);
        const struct ws_topdown interval = ws_interval_at(&scratch, &result->intervals, i);
        put_topdown(&at, &interval, NULL, interval.time);
    }
    WS_EACH (topdown, result->scopes)
        put_topdown(&at, topdown, topdown->scope, NAN);
    put_topdown(&at, &result->whole, result->whole.scope, NAN);
    if (result->plain_answer)
        put_plain_answer(&at, result->plain_answer);
    if (result->measurement->run.runahead)
        put_checked_loops(at, &result->measurement->run.runahead->checked_loops);
    if (ws_rank_summary_of(result))
        put_ranks(at, ws_rank_summary_of(result));
    WS_EACH (finding, result->findings)
        put_finding(at, finding);
    if (result->blame)
        put_blame(at, result->blame);
    if (hotspots)
        put_hotspots(&at, hotspots);
    WS_EACH (found, result->regions) {
        const char *scope = ws_concat(at.arena, "region;", ws_region_path(at.arena, found->region));
        put_region_part(at, scope, &found->whole);
        WS_EACH (part, found->threads)
            put_region_part(at, ws_format(at.arena, "%s;%s", scope, part->topdown.scope), part);
    }
    if (hotspots && hotspots->branches)
        put_branches(&at, hotspots->branches);
    if (hotspots && hotspots->loads)
        put_loads(&at, hotspots->loads);
    if (at.with_loops)
        put_loops(&at);
    ws_strings warnings = {0};
    ws_result_add_warnings(at.arena, result, &warnings);
    WS_EACH (warning, warnings)
        PUT(&at, .kind = "warning", .note = *warning);
}

struct long_form {
    /* It fails if memory runs out while the rows are made. */
    struct ws_arena *arena;
    const ws_results *results;
    bool with_loops;
};

static void generate_results(const void *source, ws_row_visitor *visit, void *context)
{
    const struct long_form *form = source;
    WS_EACH (result, *form->results)
        put_result(&(struct cursor){.visit = visit,
                                    .context = context,
                                    .arena = form->arena,
                                    .result = result,
                                    .time = NAN,
                                    .with_loops = form->with_loops});
}

static void generate_interval(const void *source, ws_row_visitor *visit, void *context)
{
    WS_EACH (result, *((const struct long_form *)source)->results) {
        const struct cursor at = {.visit = visit, .context = context, .result = result};
        WS_EACH (topdown, result->scopes)
            put_topdown(&at, topdown, topdown->scope, topdown->time);
        put_topdown(&at, &result->whole, result->whole.scope, result->whole.time);
    }
}

void ws_report_long_form(struct ws_report *report, const ws_results *results, bool interval)
{
    report->data.source =
        WS_CLONE(report->arena, (struct long_form){.arena = report->arena,
                                                   .results = results,
                                                   .with_loops = report->options.loops});
    if (report->data.source)
        report->data.generate = interval ? generate_interval : generate_results;
    ws_add_data_columns(
        report, "input cpu pmu source scope time kind name value unit low high quality note");
}
