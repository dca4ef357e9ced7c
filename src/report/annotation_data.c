/* An annotation for programs, as a JSON document and as rows; see docs/json.md. */
#include "report/reports.h"

#include "model/loop_words.h"
#include "source/saved/fields.h"

#include <inttypes.h>

static void write_address(struct ws_json *json, uint64_t address)
{
    char text[sizeof("0x") + 16];
    snprintf(text, sizeof(text), "0x%" PRIx64, address);
    ws_json_string(json, "address", text);
}

/* A share of no samples is null. `wholes` is NULL for shares of the whole profile. */
static void write_costs(struct ws_json *json, const struct ws_annotation *annotation,
                        const struct ws_cost *costs, const struct ws_cost *wholes)
{
    ws_json_open(json, "samples", '[');
    for (size_t i = 0; i < annotation->events.count; i++)
        ws_json_number(json, NULL, (double)costs[i].samples);
    ws_json_close(json, ']');
    ws_json_open(json, "percents", '[');
    for (size_t i = 0; i < annotation->events.count; i++) {
        const struct ws_cost whole = wholes ? wholes[i] : annotation->events.at[i].cost;
        ws_json_number(json, NULL, whole.samples ? ws_cost_percent(costs[i], whole) : NAN);
    }
    ws_json_close(json, ']');
}

static const char *unit_of(const struct ws_annotated_event *event)
{
    return event->simulated_unit ? event->simulated_unit : "sample";
}

static void write_location(struct ws_json *json, const struct ws_source_line *line)
{
    ws_json_optional_string(json, "function", line->function);
    ws_json_optional_string(json, "file", line->file);
    if (line->line)
        ws_json_number(json, "line", line->line);
}

static void write_loops(struct ws_json *json, const struct ws_code_row *row)
{
    ws_json_open(json, "loops", '[');
    WS_EACH (loop, row->loops) {
        ws_json_open(json, NULL, '{');
        ws_describe_hot_loop(&(struct ws_codec){.writer = json}, *loop);
        ws_json_close(json, '}');
    }
    ws_json_close(json, ']');
}

static void write_row(struct ws_json *json, const struct ws_annotation *annotation,
                      const struct ws_annotated_function *function, const struct ws_code_row *row)
{
    ws_json_open(json, NULL, '{');
    write_address(json, row->address);
    ws_json_string(json, "instruction", row->instruction);
    if (row->kind == WS_ROW_INSIDE)
        ws_json_bool(json, "inside_instruction", true);
    if (row->is_target)
        ws_json_bool(json, "branch_target", true);
    ws_json_optional_string(json, "refers_to", row->refers_to);
    ws_json_optional_string(json, "note", row->note);
    if (row->loops.count)
        write_loops(json, row);
    if (row->frames.count)
        write_location(json, &row->frames.at[0]);
    ws_json_optional_string(json, "source", row->source);
    if (row->frames.count > 1) {
        ws_json_open(json, "inlined_into", '[');
        for (size_t i = 1; i < row->frames.count; i++) {
            ws_json_open(json, NULL, '{');
            write_location(json, &row->frames.at[i]);
            ws_json_close(json, '}');
        }
        ws_json_close(json, ']');
    }
    write_costs(json, annotation, row->costs, function->costs);
    ws_json_close(json, '}');
}

static void write_function(struct ws_json *json, const struct ws_annotation *annotation,
                           const struct ws_annotated_function *function)
{
    ws_json_open(json, NULL, '{');
    ws_json_string(json, "name", function->name);
    ws_json_string(json, "module", function->module);
    if (function->has_address)
        write_address(json, function->address);
    write_costs(json, annotation, function->costs, NULL);
    ws_json_strings(json, "notes", &function->notes);
    ws_json_open(json, "lines", '[');
    WS_EACH (line, function->lines) {
        ws_json_open(json, NULL, '{');
        write_location(json, &line->row->frames.at[0]);
        ws_json_optional_string(json, "source", line->row->source);
        write_costs(json, annotation, line->costs, function->costs);
        ws_json_close(json, '}');
    }
    ws_json_close(json, ']');
    ws_json_open(json, "instructions", '[');
    WS_EACH (row, function->rows)
        write_row(json, annotation, function, row);
    ws_json_close(json, ']');
    ws_json_close(json, '}');
}

static void write_document(struct ws_json *json, const struct ws_report *report)
{
    const struct ws_annotation *annotation = report->object;
    ws_json_open(json, NULL, '{');
    ws_json_string(json, "input", annotation->input);
    ws_json_open(json, "events", '[');
    WS_EACH (event, annotation->events) {
        ws_json_open(json, NULL, '{');
        ws_json_string(json, "name", event->name);
        ws_json_number(json, "samples", (double)event->cost.samples);
        ws_json_bool(json, "skids", event->skids);
        ws_json_bool(json, "simulated", event->simulated_unit != NULL);
        ws_json_string(json, "unit", unit_of(event));
        ws_json_close(json, '}');
    }
    ws_json_close(json, ']');
    ws_json_open(json, "functions", '[');
    WS_EACH (function, annotation->functions)
        write_function(json, annotation, function);
    ws_json_close(json, ']');
    ws_json_strings(json, "notes", &annotation->notes);
    ws_json_strings(json, "warnings", &annotation->warnings);
    ws_json_close(json, '}');
}

static const char *note_with_loops(struct ws_arena *arena, const struct ws_code_row *row)
{
    ws_strings notes = {0};
    WS_EACH (loop, row->loops) {
        const ws_strings phrases = ws_loop_phrases(arena, *loop);
        WS_PUSH(arena, notes,
                ws_format(arena, "%s; %s", ws_loop_title(arena, *loop),
                          ws_strings_join(arena, &phrases, "; ", "; ")));
    }
    if (row->note)
        WS_PUSH(arena, notes, row->note);
    return notes.count ? ws_strings_join(arena, &notes, ". ", ". ") : NULL;
}

static void visit_instruction(const struct ws_annotation *annotation,
                              const struct ws_annotated_function *function,
                              const struct ws_code_row *row, ws_row_visitor *visit, void *context)
{
    char address[sizeof("0x") + 16];
    snprintf(address, sizeof(address), "0x%" PRIx64, row->address);
    WS_SCOPED_ARENA(scratch);
    const char *note = note_with_loops(&scratch, row);
    const struct ws_source_line line =
        row->frames.count ? *row->frames.at : (struct ws_source_line){0};
    for (size_t i = 0; i < annotation->events.count; i++) {
        const struct ws_annotated_event *event = &annotation->events.at[i];
        const struct ws_cost whole = function->costs[i];
        struct ws_cell cells[] = {
            {.text = function->module},
            {.text = function->name},
            {.text = address},
            {.text = row->instruction},
            {.text = line.file},
            ws_number_cell(line.line ? (double)line.line : NAN),
            {.text = event->name},
            ws_number_cell((double)row->costs[i].samples),
            ws_number_cell(whole.samples ? ws_cost_percent(row->costs[i], whole) : NAN),
            {.text = note},
            {.text = unit_of(event)},
            {.text = event->simulated_unit ? "yes" : "no"},
        };
        WS_VISIT_CELLS(visit, context, cells);
    }
}

static void generate_rows(const void *source, ws_row_visitor *visit, void *context)
{
    const struct ws_annotation *annotation = source;
    WS_EACH (function, annotation->functions) {
        WS_EACH (row, function->rows)
            visit_instruction(annotation, function, row, visit, context);
    }
}

void ws_report_annotation_data(struct ws_report *report, const struct ws_annotation *annotation)
{
    report->write_document = write_document;
    report->object = report->data.source = annotation;
    report->data.generate = generate_rows;
    ws_add_data_columns(
        report,
        "module function address instruction file line event samples percent note unit simulated");
    /* The rows have no place for what is doubtful about the whole. */
    if (report->part == WS_PART_DATA) {
        WS_EACH (note, annotation->notes)
            WS_PUSH(report->arena, report->warnings, *note);
        WS_EACH (warning, annotation->warnings)
            WS_PUSH(report->arena, report->warnings, *warning);
    }
}
