#include "report/page/page.h"

#include "base/text.h"
#include "report/page/parts.h"
#include "report/sections.h"
#include "source/saved/fields.h"
#include "source/saved/saved.h"

struct page {
    const ws_results *results;
    const struct ws_comparison *comparison;
    bool loads_asked;
};

static void write_labels_of(struct ws_json *json, struct ws_arena *arena,
                            const struct ws_topdown *topdown, ws_strings *written)
{
    const ws_metric_values *lists[] = {&topdown->nodes, &topdown->metrics};
    for (size_t i = 0; i < WS_LENGTH(lists); i++) {
        WS_EACH (figure, *lists[i]) {
            if (ws_strings_find_nocase(written, figure->name) < 0 &&
                WS_APPEND(arena, *written, figure->name))
                ws_json_string(json, figure->name, figure->label);
        }
    }
}

/* A function can have a tree where the whole has none. */
static void write_labels(struct ws_json *json, struct ws_arena *arena,
                         const struct ws_result *result)
{
    ws_strings written = {0};
    ws_json_open(json, "labels", '{');
    write_labels_of(json, arena, &result->whole, &written);
    for (size_t i = 0; result->hotspots && i < result->hotspots->functions.count; i++) {
        if (result->hotspots->functions.at[i].topdown)
            write_labels_of(json, arena, result->hotspots->functions.at[i].topdown, &written);
    }
    ws_json_close(json, '}');
}

static void write_node_trace(struct ws_json *json, const struct ws_node_trace *node)
{
    ws_json_open(json, node->name, '{');
    ws_json_optional_string(json, "meaning", node->meaning);
    ws_json_optional_string(json, "advice", node->advice);
    ws_json_optional_number(json, "threshold", node->threshold);
    ws_json_strings(json, "events", &node->events);
    if (node->formula.lines.count) {
        ws_json_open(json, "formula", '{');
        ws_json_strings(json, "lines", &node->formula.lines);
        ws_json_open(json, "counts", '{');
        WS_EACH (used, node->formula.counts)
            ws_json_number(json, used->name, ws_json_rounded(used->count));
        ws_json_close(json, '}');
        ws_json_number(json, "value", ws_json_rounded(node->formula.value));
        ws_json_close(json, '}');
    }
    ws_json_close(json, '}');
}

static void write_formula_traces(struct ws_json *json, const struct ws_formula_trace *trace)
{
    ws_json_open(json, "formula_traces", '{');
    WS_EACH (node, trace->nodes)
        write_node_trace(json, node);
    WS_EACH (node, trace->function_nodes)
        write_node_trace(json, node);
    ws_json_close(json, '}');
}

static const char *verdict_text(struct ws_arena *arena, const struct ws_topdown *topdown)
{
    const struct ws_metric_value *last = ws_verdict_node(topdown);
    if (!last)
        return topdown->impossible ? "impossible counts" : NULL;
    return ws_concat(arena, last->label, ws_verdict_suffix(topdown));
}

static void write_series(struct ws_json *json, const struct ws_timeline_series *series,
                         size_t points)
{
    ws_json_open(json, NULL, '{');
    ws_json_string(json, "name", series->name);
    ws_json_optional_string(json, "unit", series->unit);
    ws_json_number(json, "level", series->level);
    ws_json_bool(json, "approximate", series->approximate);
    ws_json_open(json, "values", '[');
    for (size_t i = 0; i < points; i++) {
        const double value = series->values[i];
        ws_json_number(json, NULL,
                       series->level ? round(100 * value) / 100 : ws_json_rounded(value));
    }
    ws_json_close(json, ']');
    ws_json_close(json, '}');
}

static void write_timeline(struct ws_json *json, struct ws_arena *arena,
                           const struct ws_result *result)
{
    const struct ws_time_series *timeline = &result->timeline;
    ws_json_open(json, "timeline", '{');
    ws_json_number(json, "start", result->measurement->counts.start);
    ws_json_open(json, "ends", '[');
    WS_EACH (point, timeline->points)
        ws_json_number(json, NULL, ws_json_rounded(point->time));
    ws_json_close(json, ']');
    ws_json_open(json, "verdicts", '[');
    WS_EACH (point, timeline->points)
        ws_json_string(json, NULL, verdict_text(arena, point));
    ws_json_close(json, ']');
    ws_json_open(json, "series", '[');
    WS_EACH (series, timeline->series)
        write_series(json, series, timeline->points.count);
    ws_json_close(json, ']');
    ws_json_open(json, "phases", '[');
    WS_EACH (phase, timeline->phases) {
        ws_json_open(json, NULL, '{');
        ws_json_number(json, "end", ws_json_rounded(phase->time));
        ws_describe_topdown(&(struct ws_codec){.writer = json}, phase);
        ws_json_close(json, '}');
    }
    ws_json_close(json, ']');
    ws_json_close(json, '}');
}

static void write_access_words(struct ws_json *json, struct ws_arena *arena, const char *key,
                               const struct ws_load_report *loads,
                               const struct ws_load_table *table)
{
    ws_json_open(json, key, '{');
    ws_json_string(json, "measure", ws_load_measure(loads, table));
    ws_json_open(json, "facts", '[');
    WS_EACH (load, table->rows) {
        const ws_strings facts = ws_load_facts(arena, load);
        ws_json_string(json, NULL, ws_strings_join(arena, &facts, "; ", "; "));
    }
    ws_json_close(json, ']');
    ws_json_close(json, '}');
}

static void write_load_words(struct ws_json *json, struct ws_arena *arena,
                             const struct ws_load_report *loads)
{
    write_access_words(json, arena, "load_words", loads, &loads->loads);
    write_access_words(json, arena, "store_words", loads, &loads->stores);
    ws_json_open(json, "line_titles", '[');
    WS_EACH (line, loads->lines)
        ws_json_string(json, NULL, ws_shared_line_title(arena, line));
    ws_json_close(json, ']');
}

static void write_columns(struct ws_json *json, const char *key, const struct ws_field *fields)
{
    ws_json_open(json, key, '[');
    WS_EACH_FIELD (field, fields) {
        if (!field->title)
            continue;
        ws_json_open(json, NULL, '{');
        ws_json_string(json, "key", field->key);
        ws_json_string(json, "title", field->title);
        ws_json_optional_string(json, "unit", field->unit);
        ws_json_number(json, "decimals", field->decimals);
        ws_json_close(json, '}');
    }
    ws_json_close(json, ']');
}

static void write_heading(struct ws_json *json, struct ws_arena *arena,
                          const struct ws_result *result)
{
    const struct ws_run_info *run = &result->measurement->run;
    const ws_strings facts = ws_headline_facts(arena, result);
    ws_json_string(json, "measured_on", ws_measured_on(arena, result));
    const char *command = ws_input_is_command(result->measurement) ? run->input : run->recorded_by;
    ws_json_optional_string(json, "command", run->command ? run->command : command);
    ws_json_strings(json, "facts",
                    &(ws_strings){.at = facts.at + 1, .count = facts.count ? facts.count - 1 : 0});
    ws_json_optional_string(json, "failure", ws_exit_warning(arena, run->exit));
    ws_json_optional_string(json, "no_counters", ws_no_counters_line(arena, result->measurement));
    const char *wall_time = ws_wall_time_sentence(arena, result);
    ws_json_optional_string(json, "wall_time_words", wall_time);
    ws_json_optional_string(json, "off_cpu", wall_time ? NULL : result->whole.off_cpu);
    ws_json_optional_string(json, "model", run->model ? run->model->title : NULL);
    ws_json_strings(json, "cautions", &result->cautions);
}

static void write_verdict_words(struct ws_json *json, struct ws_arena *arena,
                                const struct ws_result *result)
{
    const struct ws_memory_answer *memory = &result->whole.memory;
    ws_json_bool(json, "tree_is_secondary", result->tree_is_secondary);
    ws_json_optional_string(json, "overall_advice", ws_overall_advice(result));
    ws_json_optional_string(json, "memory_words",
                            ws_stall_level_sentence(memory->level, memory->limit));
    ws_json_optional_string(json, "rival_words", ws_rivals_text(arena, &result->whole));
    ws_json_open(json, "function_rival_words", '{');
    for (size_t i = 0; result->hotspots && i < result->hotspots->functions.count; i++) {
        const struct ws_topdown *topdown = result->hotspots->functions.at[i].topdown;
        if (topdown && topdown->verdict.rivals.count)
            ws_json_optional_string(json, ws_format(arena, "%zu", i),
                                    ws_rivals_text(arena, topdown));
    }
    ws_json_close(json, '}');
}

/* A result that was saved from a recording has loads only if they were its subject. */
static bool leads_with_loads(const struct ws_pruner *pruner, const struct ws_result *result)
{
    const struct ws_measurement *measurement = result->measurement;
    const struct ws_load_report *loads = result->hotspots->loads;
    return loads && !measurement->counts.groups.count &&
           (loads->is_subject || pruner->loads_asked || !measurement->profile);
}

static void write_pruning_notes(struct ws_json *json, const struct ws_pruner *pruner)
{
    ws_json_open(json, "pruned", '{');
    WS_EACH (note, pruner->notes)
        ws_json_string(json, note->part, note->text);
    ws_json_close(json, '}');
}

/* Writes what the page needs beside the saved result, and returns the pruned result to save. */
static struct ws_result write_extras(struct ws_json *json, struct ws_pruner pruner,
                                     const struct ws_result *result)
{
    struct ws_arena *arena = pruner.arena;
    const struct ws_result pruned = ws_prune_result(&pruner, result);
    ws_json_open(json, NULL, '{');
    write_heading(json, arena, result);
    write_verdict_words(json, arena, &pruned);
    ws_write_places(json, arena, result);
    ws_write_loop_words(json, arena, &result->loops);
    write_labels(json, arena, &pruned);
    write_formula_traces(json, &result->formula_trace);
    if (pruned.timeline.series.count)
        write_timeline(json, arena, &pruned);
    if (pruned.hotspots) {
        write_columns(json, "function_fields", ws_hist_row_fields);
        write_columns(json, "branch_fields", ws_branch_fields);
        write_columns(json, "load_fields", ws_load_fields);
        ws_write_function_names(json, arena, pruned.hotspots);
        ws_write_flame(json, &pruner, result->hotspots);
        ws_json_bool(json, "leads_with_loads", leads_with_loads(&pruner, result));
        if (pruned.hotspots->loads)
            write_load_words(json, arena, pruned.hotspots->loads);
    }
    if (pruned.excerpts)
        ws_write_excerpts(json, arena, pruned.excerpts);
    write_pruning_notes(json, &pruner);
    ws_json_close(json, '}');
    return pruned;
}

static void write_page(struct ws_json *json, const void *object, size_t size_divisor)
{
    WS_SCOPED_ARENA(arena);
    const struct page *page = object;
    struct ws_pruner pruner = {
        .arena = &arena, .size_divisor = size_divisor, .loads_asked = page->loads_asked};
    ws_results results = {0};
    WS_RESERVE(&arena, results, page->results->count);
    ws_json_open(json, NULL, '{');
    ws_json_open(json, "page", '{');
    ws_json_string(json, "version", WS_VERSION);
    ws_json_open(json, "results", '[');
    WS_EACH (result, *page->results) {
        const struct ws_result pruned = write_extras(json, pruner, result);
        WS_PUSH(&arena, results, pruned);
    }
    ws_json_close(json, ']');
    struct ws_comparison comparison = {0};
    if (page->comparison)
        comparison = ws_prune_comparison(&pruner, page->comparison);
    comparison.results = results;
    ws_json_open(json, "miss_ratios", '[');
    WS_EACH (row, comparison.rows) {
        if (ws_is_miss_ratio(row))
            ws_json_string(json, NULL, row->name);
    }
    ws_json_close(json, ']');
    write_pruning_notes(json, &pruner);
    ws_json_close(json, '}');
    if (page->comparison)
        ws_write_comparison(json, &comparison);
    else
        ws_write_saved(json, &results);
    ws_json_close(json, '}');
    json->failed |= arena.failed;
}

struct ws_error *ws_report_page(struct ws_report *report, const ws_results *results,
                                const struct ws_comparison *comparison)
{
    struct page *page = WS_NEW(report->arena, struct page, 1);
    if (!page)
        return &ws_enomem;
    *page = (struct page){
        .results = results, .comparison = comparison, .loads_asked = report->options.loads};
    report->write_page = write_page;
    report->object = page;
    return NULL;
}
