/* The JSON of counted events. */
#include "source/limits.h"
#include "source/saved/fields.h"

static void describe_counters(struct ws_codec *codec, struct ws_group *group)
{
    bool shared = group->type == WS_NO_TYPE;
    ws_codec_bool(codec, "shared", &shared, WS_OMIT);
    if (ws_codec_reads(codec)) {
        group->type = shared ? WS_NO_TYPE : 0;
        group->untimed = !ws_codec_has(codec, "enabled", false);
        ws_codec_require(codec, !group->untimed || !ws_codec_has(codec, "running", false),
                         "enabled");
    }
    WS_CODEC_EACH (counter, codec, "events", group->counters, WS_ALWAYS) {
        ws_codec_string(codec, "name", &counter->name, WS_REQUIRED);
        ws_codec_string(codec, "unit", &counter->unit, WS_OMIT);
        WS_CODEC_ENUM(codec, "state", counter->state, ws_event_state_names, WS_OMIT);
        ws_codec_number(codec, "relative_error", &counter->relative_error, 0, WS_OMIT);
    }
}

/* `sums` is a reading of the whole run. A count that is NAN is left out. */
static void describe_sums(struct ws_codec *codec, struct ws_group *group, double *sums)
{
    if (!group->untimed) {
        ws_codec_number(codec, "enabled", &sums[WS_ENABLED], 0, WS_ALWAYS);
        ws_codec_number(codec, "running", &sums[WS_RUNNING], sums[WS_ENABLED], WS_ALWAYS);
    } else if (ws_codec_reads(codec) || sums[WS_ENABLED] > 0) {
        double percent = 100 * sums[WS_RUNNING] / sums[WS_ENABLED];
        ws_codec_number(codec, "running_percent", &percent,
                        ws_codec_has(codec, "readings", true) ? 0 : 100,
                        WS_ROUNDED | WS_HAS_DEFAULT);
        sums[WS_ENABLED] = 100;
        sums[WS_RUNNING] = percent;
    }
    ws_codec_open(codec, "counts");
    for (size_t i = 0; i < group->counters.count && !codec->bad_key; i++)
        ws_codec_number(codec, group->counters.at[i].name, &sums[WS_FIRST_COUNT + i], NAN,
                        WS_OMIT | WS_ROUNDED);
    ws_codec_close(codec);
}

static bool has_sum(const struct ws_group *group, size_t counter, const double *sums)
{
    return group->counters.at[counter].state == WS_EVENT_COUNTED &&
           (sums[WS_RUNNING] > 0 || sums[WS_ENABLED] <= 0);
}

static void write_sums(struct ws_codec *codec, struct ws_group *group, struct ws_window whole)
{
    double *sums = WS_NEW(codec->arena, double, WS_FIRST_COUNT + group->counters.count);
    if (!sums)
        return;
    const struct ws_sum times = ws_group_sum(group, 0, whole);
    sums[WS_ENABLED] = times.enabled;
    sums[WS_RUNNING] = times.running;
    for (size_t i = 0; i < group->counters.count; i++) {
        const struct ws_counter *counter = &group->counters.at[i];
        const double raw = ws_group_sum(group, i, whole).raw;
        sums[WS_FIRST_COUNT + i] = !has_sum(group, i, sums) ? NAN
                                   : counter->unit          ? raw
                                                            : round(raw);
    }
    describe_sums(codec, group, sums);
}

static void read_sums(struct ws_codec *codec, struct ws_group *group, int runs)
{
    /* A group with only the keys that the manual promises names its events in `counts`. */
    if (!ws_codec_has(codec, "events", true)) {
        ws_codec_open_map(codec, "counts", WS_CODEC_VEC(group->counters), WS_UNBOUNDED);
        ws_codec_close(codec);
    }
    double *sums = codec->bad_key ? NULL : ws_group_edit(codec->arena, group, 0, 0);
    if (!sums)
        return;
    describe_sums(codec, group, sums);
    for (size_t i = 0; i < group->counters.count; i++) {
        const double sum = sums[WS_FIRST_COUNT + i];
        ws_codec_require(codec, !isnan(sum) || !has_sum(group, i, sums), "counts");
        ws_codec_require(codec,
                         !(sum > 0) || !group->untimed ||
                             ws_codec_has(codec, "running_percent", true) || sums[WS_RUNNING] > 0,
                         "running_percent");
    }
    for (size_t i = 0; i < WS_FIRST_COUNT + group->counters.count; i++) {
        sums[i] = isnan(sums[i]) ? 0 : sums[i] / fmax(runs, 1);
        ws_codec_require(codec, sums[i] >= 0, i < WS_FIRST_COUNT ? "groups" : "counts");
    }
}

static void describe_readings(struct ws_codec *codec, struct ws_group *group, size_t scopes,
                              size_t max_slices)
{
    const size_t size = WS_FIRST_COUNT + group->counters.count;
    ws_codec_bool(codec, "readings_are_scaled", &group->prescaled, WS_OMIT);
    const struct ws_json_value *readings = ws_codec_member(codec, "readings", WS_JSON_ARRAY);
    ws_codec_require(codec, ws_json_count(readings) <= (scopes ? scopes : 1), "readings");
    for (size_t scope = 0; scope < ws_json_count(readings); scope++)
        WS_PUSH(codec->arena, group->series, (ws_doubles){0});
    if (!ws_codec_reads(codec))
        ws_json_open(codec->writer, "readings", '[');
    WS_EACH (series, group->series) {
        WS_SCRATCH_ARENA(scratch, codec->arena);
        const size_t scope = (size_t)(series - group->series.at);
        ws_doubles all = ws_group_series(&scratch, group, scope);
        ws_codec_numbers(codec, NULL, ws_json_element(readings, scope),
                         ws_codec_reads(codec) ? series : &all);
        ws_codec_require(codec, series->count % size == 0, "readings");
        ws_codec_require(codec, series->count / size <= max_slices, "slice_ends");
    }
    if (!ws_codec_reads(codec))
        ws_json_close(codec->writer, ']');
}

void ws_describe_groups(struct ws_codec *codec, struct ws_counts *counts, bool may_have_cut_run)
{
    size_t events = 0;
    WS_CODEC_EACH (group, codec, "groups", counts->groups, WS_ALWAYS) {
        if (!ws_codec_reads(codec))
            write_sums(codec, group, ws_counts_whole(counts));
        describe_counters(codec, group);
        events += group->counters.count;
        ws_codec_limit(codec, events, WS_MAX_COUNTERS, "events");
        if (ws_codec_has(codec, "readings", true)) {
            describe_readings(codec, group, counts->scopes.count,
                              counts->slice_ends.count + may_have_cut_run);
            continue;
        }
        /* The sums would be shown as the first part's, and the other parts as 0. */
        ws_codec_require(codec, counts->slice_ends.count <= 1 && counts->scopes.count <= 1,
                         "readings");
        read_sums(codec, group, 1);
    }
}

bool ws_read_without_readings(struct ws_codec *codec, struct ws_counts *counts)
{
    struct ws_json_value *group =
        ws_json_element(ws_codec_member(codec, "groups", WS_JSON_ARRAY), 0);
    const struct ws_json_value *readings = ws_json_member(group, "readings");
    const size_t slices = counts->slice_ends.count;
    if (!group || (readings && readings->type != WS_JSON_NULL) || counts->reported.count ||
        !slices || (slices == 1 && counts->scopes.count <= 1))
        return false;
    const int runs = counts->slicing == WS_SLICES_RUNS ? (int)slices : 1;
    const double end = counts->slice_ends.at[slices - 1] / runs;
    *counts = (struct ws_counts){.start = counts->start};
    WS_PUSH(codec->arena, counts->slice_ends, end);
    ws_read_group_sums(codec, runs, counts);
    return true;
}

void ws_read_group_sums(struct ws_codec *codec, int runs, struct ws_counts *counts)
{
    WS_CODEC_EACH (group, codec, "groups", counts->groups, WS_ALWAYS) {
        describe_counters(codec, group);
        read_sums(codec, group, runs);
    }
}

void ws_write_group_sums(struct ws_codec *codec, struct ws_counts *counts)
{
    WS_CODEC_EACH (group, codec, "groups", counts->groups, WS_ALWAYS) {
        write_sums(codec, group, ws_counts_whole(counts));
        bool counts_name_all = ws_group_sum(group, 0, ws_counts_whole(counts)).running > 0;
        WS_EACH (counter, group->counters)
            counts_name_all &= counter->state == WS_EVENT_COUNTED;
        if (!counts_name_all)
            describe_counters(codec, group);
    }
}
