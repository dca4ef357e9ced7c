/* Writes results, each with its own core type's part of the measurement. */
#include "source/saved/result_fields.h"
#include "source/saved/saved.h"

/* Every result of an input repeats the shared groups, before its own. */
static struct ws_counts counts_of_type(struct ws_arena *arena, const struct ws_counts *all,
                                       int type)
{
    struct ws_counts part = {.scopes = all->scopes,
                             .slicing = all->slicing,
                             .start = all->start,
                             .slice_ends = all->slice_ends};
    WS_EACH (group, all->groups) {
        if (group->counters.count && group->type == WS_NO_TYPE)
            WS_PUSH(arena, part.groups, *group);
    }
    WS_EACH (group, all->groups) {
        if (group->counters.count && group->type != WS_NO_TYPE && group->type == type)
            WS_PUSH(arena, part.groups, *group);
    }
    size_t own = 0;
    WS_EACH (reported, all->reported)
        own += reported->type == type;
    /* A long capture has millions of these, which are copied only on a hybrid CPU. */
    if (own == all->reported.count) {
        part.reported = all->reported;
    } else if (WS_RESERVE(arena, part.reported, own)) {
        WS_EACH (reported, all->reported) {
            if (reported->type == type)
                WS_PUSH(arena, part.reported, *reported);
        }
    }
    return part;
}

/* Only the whole has these, since they would double the size of every interval. */
static void write_total_details(struct ws_json *json, const struct ws_topdown *whole)
{
    ws_json_open(json, "total_details", '{');
    WS_EACH (total, whole->totals) {
        ws_json_open(json, total->name, '{');
        ws_json_optional_string(json, "unit", total->unit.name);
        if (total->simulated)
            ws_json_string(json, "quality", ws_quality_names[WS_QUALITY_SIMULATED]);
        if (total->state == WS_EVENT_COUNTED)
            ws_json_number(json, "running_percent", ws_json_rounded(100 * total->running));
        else
            ws_json_string(json, "state", ws_event_state_names[total->state]);
        ws_json_close(json, '}');
    }
    ws_json_close(json, '}');
}

static void write_result(struct ws_json *json, const struct ws_result *result)
{
    WS_SCOPED_ARENA(scratch);
    const struct ws_measurement *measurement = result->measurement;
    struct ws_saved_result saved = {
        .result = *result,
        .run = measurement->run,
        .counts = counts_of_type(&scratch, &measurement->counts, result->type),
        .warnings = measurement->warnings};
    if (result->type != WS_NO_TYPE)
        saved.type = measurement->types.at[result->type];
    if (ws_rank_summary_of(result))
        saved.ranks = *ws_rank_summary_of(result);
    WS_EACH (found, result->regions) {
        struct ws_region region = *found->region;
        region.counts = counts_of_type(&scratch, &found->region->counts, result->type);
        WS_PUSH(&scratch, saved.regions, region);
    }
    struct ws_codec codec = {.arena = &scratch, .writer = json};
    ws_codec_open(&codec, NULL);
    if (!scratch.failed)
        ws_describe_result(&codec, &saved);
    write_total_details(json, &result->whole);
    ws_codec_close(&codec);
    json->failed |= scratch.failed;
}

void ws_write_results_member(struct ws_json *json, const ws_results *results)
{
    ws_json_number(json, "format", WS_SAVED_FORMAT);
    ws_json_open(json, "results", '[');
    WS_EACH (result, *results)
        write_result(json, result);
    ws_json_close(json, ']');
}

void ws_write_saved(struct ws_json *json, const ws_results *results)
{
    WS_SCOPED_ARENA(scratch);
    ws_strings warnings = {0};
    WS_EACH (result, *results)
        ws_result_add_warnings(&scratch, result, &warnings);
    ws_write_results_member(json, results);
    ws_json_strings(json, "warnings", &warnings);
    json->failed |= scratch.failed;
}
