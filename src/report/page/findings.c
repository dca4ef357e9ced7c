/* Writes the places, the findings and the hot loops in the words that the terminal has for them. */
#include "report/page/parts.h"
#include "report/sections.h"

static void write_place(struct ws_json *json, struct ws_arena *arena, const struct ws_place *place)
{
    const struct ws_user_line where = place->where;
    ws_json_open(json, NULL, '{');
    ws_json_string(json, "title", ws_place_title(arena, place));
    ws_json_string(json, "function", where.function);
    ws_json_string(json, "module", where.module);
    if (where.file && where.line) {
        ws_json_string(json, "file", where.file);
        ws_json_number(json, "line", where.line);
    }
    ws_json_number(json, "percent", ws_json_rounded(place->percent));
    ws_json_optional_string(json, "source", where.source);
    ws_json_strings(json, "causes", &place->causes);
    ws_json_bool(json, "is_finding", place->findings.count > 0);
    ws_json_optional_string(json, "advice", place->advice);
    ws_json_optional_string(json, "gain", ws_place_gain(arena, place));
    ws_json_close(json, '}');
}

static bool leads_a_place(const struct ws_result *result, const struct ws_finding *finding)
{
    WS_EACH (place, result->places) {
        if (place->findings.count && place->findings.at[0] == finding)
            return true;
    }
    return false;
}

void ws_write_places(struct ws_json *json, struct ws_arena *arena, const struct ws_result *result)
{
    ws_json_bool(json, "filtered", result->hotspots && result->hotspots->filtered);
    ws_json_open(json, "places", '[');
    WS_EACH (place, result->places)
        write_place(json, arena, place);
    ws_json_close(json, ']');
    ws_json_open(json, "other_findings", '[');
    WS_EACH (finding, result->findings) {
        if (ws_is_of_whole_program(finding) || leads_a_place(result, finding))
            continue;
        struct ws_place place = {
            .where = finding->where, .percent = finding->percent, .advice = finding->fix};
        WS_PUSH(arena, place.causes, finding->evidence);
        WS_PUSH(arena, place.findings, finding);
        write_place(json, arena, &place);
    }
    ws_json_close(json, ']');
}

void ws_write_loop_words(struct ws_json *json, struct ws_arena *arena, const ws_hot_loops *loops)
{
    ws_json_open(json, "loop_words", '[');
    WS_EACH (loop, *loops) {
        const ws_loop_facts facts = ws_loop_report_facts(arena, loop, true);
        ws_json_open(json, NULL, '{');
        ws_json_string(json, "title", ws_loop_title(arena, loop));
        ws_json_open(json, "facts", '[');
        WS_EACH (fact, facts) {
            const char *pair[] = {fact->label, fact->text};
            ws_json_strings(json, NULL, &(ws_strings){.at = pair, .count = WS_LENGTH(pair)});
        }
        ws_json_close(json, ']');
        ws_json_close(json, '}');
    }
    ws_json_close(json, ']');
}
