/* Writes the excerpts of code that a page quotes. */
#include "report/page/parts.h"

#include <inttypes.h>

/* Costs are periods, or samples for an event that has none. Nothing is written if all are 0. */
static void write_costs(struct ws_json *json, const struct ws_excerpts *excerpts,
                        const struct ws_cost *costs)
{
    bool any = false;
    for (size_t i = 0; i < excerpts->events.count; i++)
        any |= costs[i].samples > 0;
    if (!any)
        return;
    ws_json_open(json, "costs", '[');
    for (size_t i = 0; i < excerpts->events.count; i++)
        ws_json_number(
            json, NULL,
            (double)(excerpts->events.at[i].cost.period ? costs[i].period : costs[i].samples));
    ws_json_close(json, ']');
}

/* Paths are long, so a line names its file by a position in `files`. */
static double file_number(struct ws_arena *arena, ws_strings *files, const char *file)
{
    size_t position = 0;
    while (position < files->count && strcmp(files->at[position], file) != 0)
        position++;
    if (position == files->count)
        WS_PUSH(arena, *files, file);
    return (double)position;
}

static void write_location(struct ws_json *json, struct ws_arena *arena, ws_strings *files,
                           const char *file, int line)
{
    ws_json_number(json, "file", file_number(arena, files, file));
    ws_json_number(json, "line", line);
}

static void write_inlining(struct ws_json *json, struct ws_arena *arena, ws_strings *files,
                           const ws_source_lines *frames)
{
    ws_json_optional_string(json, "inlined", frames->at->function);
    ws_json_open(json, "called_at", '[');
    for (size_t i = 1; i < frames->count; i++) {
        const struct ws_source_line *frame = &frames->at[i];
        if (!frame->file || frame->line <= 0)
            continue;
        const double place[] = {file_number(arena, files, frame->file), frame->line};
        ws_json_numbers(json, NULL, place, WS_LENGTH(place));
    }
    ws_json_close(json, ']');
}

static void write_instructions(struct ws_json *json, struct ws_arena *arena,
                               const struct ws_excerpts *excerpts, const struct ws_excerpt *excerpt,
                               ws_strings *files)
{
    ws_json_open(json, "instructions", '[');
    for (size_t i = 0; i < excerpt->function.rows.count; i++) {
        const struct ws_code_row *row = &excerpt->function.rows.at[i];
        ws_json_open(json, NULL, '{');
        ws_json_string(json, "address", ws_format(arena, "0x%" PRIx64, row->address));
        ws_json_optional_string(json, "text",
                                row->kind == WS_ROW_INSIDE ? "(inside the instruction above)"
                                                           : row->instruction);
        ws_json_optional_string(json, "refers_to", row->refers_to);
        if (row->is_target)
            ws_json_bool(json, "target", true);
        if (excerpt->skipped.at[i])
            ws_json_number(json, "skipped", excerpt->skipped.at[i]);
        if (row->frames.count && row->frames.at->file && row->frames.at->line > 0)
            write_location(json, arena, files, row->frames.at->file, row->frames.at->line);
        if (row->frames.count > 1)
            write_inlining(json, arena, files, &row->frames);
        write_costs(json, excerpts, row->costs);
        ws_json_close(json, '}');
    }
    ws_json_close(json, ']');
    ws_json_number(json, "skipped_after", excerpt->skipped.at[excerpt->function.rows.count]);
}

static void write_excerpt(struct ws_json *json, struct ws_arena *arena,
                          const struct ws_excerpts *excerpts, const struct ws_excerpt *excerpt)
{
    ws_strings files = {0};
    ws_json_open(json, NULL, '{');
    ws_json_string(json, "name", excerpt->function.name);
    ws_json_string(json, "module", excerpt->function.module);
    ws_json_strings(json, "notes", &excerpt->function.notes);
    write_costs(json, excerpts, excerpt->function.costs);
    write_instructions(json, arena, excerpts, excerpt, &files);
    ws_json_open(json, "source", '[');
    WS_EACH (line, excerpt->source) {
        ws_json_open(json, NULL, '{');
        write_location(json, arena, &files, line->file, line->line);
        ws_json_string(json, "text", line->text);
        ws_json_close(json, '}');
    }
    ws_json_close(json, ']');
    ws_json_strings(json, "files", &files);
    ws_json_close(json, '}');
}

void ws_write_excerpts(struct ws_json *json, struct ws_arena *arena,
                       const struct ws_excerpts *excerpts)
{
    ws_json_open(json, "code", '{');
    ws_json_open(json, "events", '[');
    WS_EACH (event, excerpts->events) {
        ws_json_open(json, NULL, '{');
        ws_json_string(json, "name", event->name);
        ws_json_number(json, "total",
                       (double)(event->cost.period ? event->cost.period : event->cost.samples));
        ws_json_bool(json, "skids", event->skids);
        ws_json_bool(json, "simulated", event->simulated_unit != NULL);
        ws_json_close(json, '}');
    }
    ws_json_close(json, ']');
    ws_json_open(json, "functions", '[');
    WS_EACH (excerpt, excerpts->functions)
        write_excerpt(json, arena, excerpts, excerpt);
    ws_json_close(json, ']');
    ws_json_close(json, '}');
}
