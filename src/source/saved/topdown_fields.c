/* The JSON of a top-down tree, its verdict and its metrics. */
#include "source/saved/fields.h"

enum {
    MAX_LEVEL = 32
};

static void describe_quality(struct ws_codec *codec, struct ws_metric_value *metric)
{
    ws_codec_unit(codec, "unit", &metric->unit);
    ws_codec_string(codec, "reason", &metric->reason, WS_OMIT);
    ws_codec_number(codec, "low", &metric->low, NAN, WS_OMIT | WS_ROUNDED);
    ws_codec_number(codec, "high", &metric->high, NAN, WS_OMIT | WS_ROUNDED);
    enum ws_quality quality = ws_metric_quality(metric);
    if (ws_codec_has(codec, "quality", ws_metric_available(metric)))
        WS_CODEC_ENUM(codec, "quality", quality, ws_quality_names, WS_ALWAYS);
    ws_codec_bool(codec, "lower_bound", &metric->lower_bound, WS_OMIT);
    ws_codec_bool(codec, "impossible", &metric->impossible, WS_OMIT);
    ws_codec_strings(codec, "notes", &metric->caveats, WS_OMIT);
    if (!ws_codec_reads(codec))
        return;
    metric->label = metric->name;
    metric->simulated = quality == WS_QUALITY_SIMULATED;
    if (quality == WS_QUALITY_APPROXIMATE && !metric->caveats.count)
        WS_PUSH(codec->arena, metric->caveats, "It was saved as approximate.");
    if (isnan(metric->value) && !metric->reason)
        metric->reason = "it was saved without a value";
}

static void describe_nodes(struct ws_codec *codec, ws_metric_values *nodes)
{
    ws_codec_open_map(codec, "nodes", WS_CODEC_VEC(*nodes), WS_ALWAYS);
    WS_EACH (node, *nodes) {
        ws_codec_open(codec, node->name);
        ws_codec_number(codec, "percent", &node->value, NAN, WS_ROUNDED);
        describe_quality(codec, node);
        ws_codec_string(codec, "parent", &node->parent, WS_OMIT);
        ws_codec_close(codec);
        if (!ws_codec_reads(codec))
            continue;
        const ws_metric_values earlier = {.at = nodes->at, .count = (size_t)(node - nodes->at)};
        const struct ws_metric_value *parent =
            node->parent ? ws_metric_values_find(&earlier, node->parent) : NULL;
        node->level = parent && parent->level < MAX_LEVEL ? parent->level + 1 : 1;
    }
    ws_codec_close(codec);
}

static void describe_metrics(struct ws_codec *codec, ws_metric_values *metrics)
{
    ws_codec_open_map(codec, "metrics", WS_CODEC_VEC(*metrics), WS_ALWAYS);
    WS_EACH (metric, *metrics)
        ws_codec_number(codec, metric->name, &metric->value, NAN, WS_ROUNDED);
    ws_codec_close(codec);
    ws_codec_open(codec, "metric_details");
    WS_EACH (metric, *metrics) {
        ws_codec_open(codec, metric->name);
        describe_quality(codec, metric);
        ws_codec_string(codec, "group", &metric->section, WS_OMIT);
        ws_codec_close(codec);
    }
    ws_codec_close(codec);
}

static void describe_rivals(struct ws_codec *codec, struct ws_topdown *topdown)
{
    WS_SCOPED_ARENA(scratch);
    ws_strings tied = {0};
    ws_strings close = {0};
    WS_EACH (rival, topdown->verdict.rivals) {
        ws_strings *list = ws_rivalry_of(topdown, *rival) == WS_RIVALRY_TIE ? &tied : &close;
        WS_PUSH(&scratch, *list, *rival);
    }
    ws_codec_strings(codec, "tied", &tied, WS_ALWAYS);
    ws_codec_strings(codec, "close", &close, WS_OMIT);
    if (ws_codec_reads(codec)) {
        WS_EXTEND(codec->arena, tied, close);
        topdown->verdict.rivals = tied;
    } else {
        codec->writer->failed |= scratch.failed;
    }
}

void ws_describe_topdown(struct ws_codec *codec, struct ws_topdown *topdown)
{
    struct ws_verdict *verdict = &topdown->verdict;
    if (ws_codec_has(codec, "verdict", verdict->path.count))
        ws_codec_strings(codec, "verdict", &verdict->path, WS_ALWAYS);
    else
        ws_codec_put_string(codec, "verdict", NULL, WS_NULLABLE);
    describe_rivals(codec, topdown);
    ws_codec_string(codec, "no_verdict_reason", &verdict->reason, WS_OMIT);
    ws_codec_bool(codec, "doubtful", &verdict->doubtful, WS_OMIT);
    ws_codec_number(codec, "unexplained_percent", &topdown->unexplained_percent, 0,
                    WS_OMIT | WS_ROUNDED);
    ws_codec_require(codec,
                     topdown->unexplained_percent >= 0 && topdown->unexplained_percent <= 100,
                     "unexplained_percent");
    describe_nodes(codec, &topdown->nodes);
    describe_metrics(codec, &topdown->metrics);
    if (ws_codec_reads(codec) && topdown->nodes.count && !verdict->path.count && !verdict->reason)
        verdict->reason = "it was saved without one";
}

void ws_describe_advice(struct ws_codec *codec, struct ws_topdown *topdown)
{
    ws_codec_string(codec, "meaning", &topdown->verdict.meaning, WS_OMIT);
    ws_codec_string(codec, "advice", &topdown->verdict.advice, WS_OMIT);
    ws_codec_strings(codec, "next", &topdown->verdict.next, WS_OMIT);
    struct ws_memory_answer *memory = &topdown->memory;
    if (!ws_codec_open_if(codec, "memory", memory->summary))
        return;
    ws_codec_tristate(codec, "bound", &memory->bound);
    WS_CODEC_ENUM(codec, "level", memory->level, ws_stall_level_names, WS_NULLABLE | WS_OPEN_ENDED);
    WS_CODEC_ENUM(codec, "limit", memory->limit, ws_memory_limit_names, WS_NULLABLE);
    ws_codec_string(codec, "summary", &memory->summary, WS_ALWAYS);
    ws_codec_string(codec, "advice", &memory->advice, WS_OMIT);
    ws_codec_strings(codec, "cannot_tell", &memory->cannot_tell, WS_ALWAYS);
    ws_codec_string(codec, "caution", &memory->caution, WS_NULLABLE);
    ws_codec_close(codec);
    ws_codec_require(codec, !memory->summary || memory->caution, "memory");
}

void ws_describe_totals(struct ws_codec *codec, const struct ws_topdown *topdown)
{
    if (ws_codec_reads(codec))
        return;
    ws_codec_open(codec, "totals");
    WS_EACH (total, topdown->totals) {
        const double value = total->unit.kind ? total->value : round(total->value);
        ws_codec_put_number(codec, total->name, total->state == WS_EVENT_COUNTED ? value : NAN,
                            WS_ROUNDED);
    }
    ws_codec_close(codec);
}

bool ws_codec_has_topdown(const struct ws_codec *codec)
{
    struct ws_json_value *object = codec->objects[codec->depth];
    return ws_json_count(ws_json_member(object, "metrics")) ||
           ws_json_count(ws_json_member(object, "nodes")) ||
           ws_json_member(object, "no_verdict_reason");
}
