#include "source/saved/result_fields.h"

#include "base/secrets.h"
#include "source/saved/fields.h"

enum {
    /* As many as there may be runs. */
    MAX_REGION_SLICES = 100000
};

static void describe_identity(struct ws_codec *codec, struct ws_saved_result *saved)
{
    struct ws_result *result = &saved->result;
    ws_codec_string(codec, "input", &saved->run.input, WS_ALWAYS);
    ws_describe_exit(codec, &saved->run.exit);
    ws_codec_string(codec, "cpu", &result->cpu, WS_NULLABLE);
    ws_codec_string(codec, "pmu", &saved->type.pmu, WS_OMIT);
    ws_codec_string(codec, "core", &result->core, WS_OMIT);
    ws_codec_strings(codec, "catalogs", &result->catalogs, WS_OMIT);
    ws_codec_strings(codec, "candidates", &result->candidates, WS_OMIT);
    WS_CODEC_ENUM(codec, "source", saved->run.source, ws_source_names, WS_ALWAYS);
    ws_describe_simulation(codec, &saved->run);
    ws_describe_runahead(codec, &saved->run);
    ws_describe_pmu_windows(codec, &saved->run);
    ws_describe_ranks(codec, &saved->run, &saved->ranks);
    if (!ws_codec_reads(codec))
        return;
    saved->run.cpu = result->cpu;
    /* Earlier releases saved the command as it was. */
    saved->run.input = ws_mask_command(codec->arena, saved->run.input);
}

static void write_breakdown(struct ws_codec *codec, struct ws_topdown *topdown)
{
    if (topdown->scope)
        ws_codec_put_string(codec, "name", topdown->scope, WS_ALWAYS);
    else
        ws_codec_put_number(codec, "time", topdown->time, WS_ALWAYS);
    ws_describe_topdown(codec, topdown);
    ws_describe_totals(codec, topdown);
}

static void write_intervals(struct ws_codec *codec, const struct ws_intervals *intervals)
{
    ws_json_open(codec->writer, "intervals", '[');
    for (size_t i = 0; i < intervals->count; i++) {
        WS_SCRATCH_ARENA(scratch, codec->arena);
        struct ws_topdown interval = ws_interval_at(&scratch, intervals, i);
        ws_codec_open(codec, NULL);
        write_breakdown(codec, &interval);
        ws_codec_close(codec);
    }
    ws_json_close(codec->writer, ']');
}

static void write_breakdowns(struct ws_codec *codec, struct ws_result *result)
{
    if (result->intervals.count)
        write_intervals(codec, &result->intervals);
    WS_CODEC_EACH (scope, codec, "scopes", result->scopes, WS_OMIT)
        write_breakdown(codec, scope);
}

static void describe_region_time(struct ws_codec *codec, struct ws_region_time *time)
{
    ws_codec_number(codec, "calls", &time->calls, 0, WS_ALWAYS);
    ws_codec_require(codec, time->calls >= 0, "calls");
    ws_codec_number(codec, "seconds", &time->seconds, NAN, WS_NULLABLE);
    ws_codec_number(codec, "on_cpu_seconds", &time->on_cpu_seconds, NAN, WS_OMIT);
    ws_codec_number(codec, "marker_seconds", &time->marker_seconds, NAN, WS_OMIT);
}

/* Only written, since the region's groups give it again. */
static void describe_region_part(struct ws_codec *codec, struct ws_region_part *part)
{
    ws_codec_number(codec, "counted_percent", &part->counted_percent, NAN, WS_OMIT | WS_ROUNDED);
    ws_codec_strings(codec, "notes", &part->caveats, WS_OMIT);
    ws_describe_topdown(codec, &part->topdown);
    ws_describe_totals(codec, &part->topdown);
}

/* Every thread is listed, since the readings are in their order. `found` is NULL when reading. */
static void describe_threads(struct ws_codec *codec, struct ws_region *region,
                             struct ws_region_result *found)
{
    WS_CODEC_EACH (time, codec, "threads", region->threads, WS_UNBOUNDED) {
        const int scope = (int)(time - region->threads.at);
        const char *name = found ? region->counts.scopes.at[scope] : NULL;
        ws_codec_string(codec, "name", &name, WS_REQUIRED);
        describe_region_time(codec, time);
        if (!found) {
            WS_PUSH(codec->arena, region->counts.scopes, name);
            continue;
        }
        WS_EACH (part, found->threads) {
            if (part->topdown.window.scope == scope)
                describe_region_part(codec, part);
        }
    }
}

static void describe_regions(struct ws_codec *codec, struct ws_saved_result *saved)
{
    WS_CODEC_EACH (region, codec, "regions", saved->regions, WS_OMIT) {
        struct ws_region_result *found =
            ws_codec_reads(codec) ? NULL : &saved->result.regions.at[region - saved->regions.at];
        ws_codec_string(codec, "name", &region->name, WS_REQUIRED);
        if (found)
            ws_codec_put_string(codec, "path", ws_region_path(codec->arena, found->region),
                                WS_ALWAYS);
        ws_codec_int(codec, "depth", &region->depth, 0, WS_ALWAYS);
        describe_region_time(codec, &region->time);
        if (found)
            describe_region_part(codec, &found->whole);
        describe_threads(codec, region, found);
        ws_codec_string(codec, "doubt", &region->caveat, WS_OMIT);
        int slices = (int)region->counts.slice_ends.count;
        ws_codec_int(codec, "slices", &slices, 1, WS_ALWAYS);
        const int max_depth = region > saved->regions.at ? region[-1].depth + 1 : 0;
        ws_codec_require(codec,
                         slices >= 1 && slices <= MAX_REGION_SLICES && region->depth >= 0 &&
                             region->depth <= max_depth && region->depth < WS_MAX_REGION_DEPTH &&
                             saved->regions.count <= WS_MAX_REGIONS,
                         "regions");
        if (!found && !codec->bad_key &&
            WS_RESERVE(codec->arena, region->counts.slice_ends, (size_t)slices))
            region->counts.slice_ends.count = (size_t)slices;
        ws_describe_groups(codec, &region->counts, false);
    }
}

static void describe_index(struct ws_codec *codec, const char *key, uint32_t *index)
{
    size_t wide = *index;
    ws_codec_size(codec, key, &wide, WS_HAS_DEFAULT);
    if (ws_codec_reads(codec))
        *index = wide < UINT32_MAX ? (uint32_t)wide : UINT32_MAX;
}

static void describe_slices(struct ws_codec *codec, struct ws_counts *counts)
{
    ws_codec_number(codec, "start", &counts->start, 0, WS_HAS_DEFAULT);
    ws_codec_numbers(codec, "slice_ends", ws_codec_member(codec, "slice_ends", WS_JSON_ARRAY),
                     &counts->slice_ends);
    ws_codec_strings(codec, "scopes", &counts->scopes, WS_OMIT | WS_UNBOUNDED);
    WS_CODEC_EACH (reported, codec, "stated", counts->reported, WS_OMIT | WS_UNBOUNDED) {
        ws_codec_string(codec, "node", &reported->node, WS_REQUIRED);
        describe_index(codec, "scope", &reported->scope);
        describe_index(codec, "slice", &reported->slice);
        ws_codec_number(codec, "percent", &reported->percent, NAN, WS_ALWAYS);
    }
}

static void describe_measurement(struct ws_codec *codec, struct ws_saved_result *saved,
                                 bool with_slices)
{
    ws_describe_machine(codec, &saved->run, saved->result.type == WS_NO_TYPE ? NULL : &saved->type);
    ws_codec_open(codec, "measurement");
    ws_codec_int(codec, "core_type", &saved->result.type, 0, WS_HAS_DEFAULT);
    ws_describe_run(codec, &saved->run);
    WS_CODEC_ENUM(codec, "slicing", saved->counts.slicing, ws_slicing_names, WS_ALWAYS);
    if (with_slices)
        describe_slices(codec, &saved->counts);
    /* Without either, the sum of several runs would be shown as one run. */
    ws_codec_require(codec,
                     saved->counts.slicing != WS_SLICES_RUNS || ws_codec_has(codec, "runs", true),
                     "runs");
    ws_codec_require(codec,
                     saved->run.runs <= 1 || saved->counts.slice_ends.count <= 1 ||
                         ws_codec_has(codec, "slicing", true),
                     "slicing");
    if (!with_slices)
        saved->counts.slicing = WS_SLICES_INTERNAL;
    ws_codec_strings(codec, "warnings", &saved->warnings, WS_OMIT);
    ws_codec_close(codec);
    if (ws_codec_reads(codec) && !saved->counts.slice_ends.count)
        WS_PUSH(codec->arena, saved->counts.slice_ends, 0);
}

static bool has_each_repeat(const struct ws_saved_result *saved)
{
    return saved->counts.slicing == WS_SLICES_RUNS &&
           saved->counts.slice_ends.count == (size_t)saved->run.runs;
}

void ws_describe_result(struct ws_codec *codec, struct ws_saved_result *saved)
{
    struct ws_result *result = &saved->result;
    describe_identity(codec, saved);
    ws_describe_topdown(codec, &result->whole);
    ws_describe_advice(codec, &result->whole);
    ws_describe_plain_answer(codec, result->plain_answer);
    ws_describe_wall_time(codec, &saved->run);
    ws_describe_lines(codec, result);
    ws_describe_hot_loops(codec, result);
    ws_describe_blame(codec, result->blame);
    ws_describe_totals(codec, &result->whole);
    ws_describe_hotspots(codec, &result->hotspots);
    /* With no counts beside them, the tree is that of all the samples. */
    if (ws_codec_reads(codec) && result->hotspots && ws_codec_has_topdown(codec) &&
        (result->hotspots->whole = WS_NEW(codec->arena, struct ws_topdown, 1)))
        *result->hotspots->whole = result->whole;
    if (!ws_codec_reads(codec))
        write_breakdowns(codec, result);
    describe_regions(codec, saved);
    ws_codec_strings(codec, "warnings", &result->warnings, WS_OMIT);
    describe_measurement(codec, saved, true);
    if (!ws_codec_reads(codec) || !ws_read_without_readings(codec, &saved->counts))
        ws_describe_groups(codec, &saved->counts, has_each_repeat(saved));
    ws_describe_profile(codec, &result->portable_profile);
}

void ws_read_rank_sums(struct ws_codec *codec, struct ws_saved_result *saved)
{
    describe_identity(codec, saved);
    ws_codec_require(codec, ws_codec_has(codec, "measurement", true), "measurement");
    describe_measurement(codec, saved, false);
    ws_read_group_sums(codec, saved->run.runs, &saved->counts);
    saved->run.regions_dropped = ws_codec_has(codec, "regions", false);
}

struct ws_error *ws_result_error(const struct ws_codec *codec, const char *name, size_t position)
{
    if (codec->exceeded)
        return ws_error_input("%s: result %zu has more than %zu \"%s\"; save it again", name,
                              position + 1, codec->exceeded, codec->bad_key);
    if (codec->bad_key)
        return ws_error_input("%s: result %zu has a bad \"%s\"; save it again", name, position + 1,
                              codec->bad_key);
    return ws_arena_error(codec->arena);
}
