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

struct tree_order {
    const ws_metric_values *nodes;
    /* For each node, its parent or NULL. */
    const struct ws_metric_value **parents;
    /* The nodes so far, each followed by its subtree. */
    ws_metric_values ordered;
};

static void add_subtree(struct tree_order *order, struct ws_metric_value *node, int level)
{
    node->level = level;
    order->ordered.at[order->ordered.count++] = *node;
    for (size_t i = 0; level < MAX_LEVEL && i < order->nodes->count; i++) {
        if (order->parents[i] == node && !order->nodes->at[i].level)
            add_subtree(order, &order->nodes->at[i], level + 1);
    }
}

/* Sets the levels. A node whose ancestors form a circle, or are too many, goes to level 1. */
static void order_as_tree(struct ws_arena *arena, ws_metric_values *nodes)
{
    WS_SCRATCH_ARENA(scratch, arena);
    struct tree_order order = {
        .nodes = nodes, .parents = WS_NEW(&scratch, const struct ws_metric_value *, nodes->count)};
    if (!order.parents || !WS_RESERVE(&scratch, order.ordered, nodes->count))
        return;
    for (size_t i = 0; i < nodes->count; i++)
        order.parents[i] =
            nodes->at[i].parent ? ws_metric_values_find(nodes, nodes->at[i].parent) : NULL;
    for (size_t i = 0; i < nodes->count; i++) {
        if (!order.parents[i])
            add_subtree(&order, &nodes->at[i], 1);
    }
    WS_EACH (node, *nodes) {
        if (!node->level)
            add_subtree(&order, node, 1);
    }
    memcpy(nodes->at, order.ordered.at, nodes->count * sizeof(*nodes->at));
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
    }
    ws_codec_close(codec);
    if (ws_codec_reads(codec) && nodes->count)
        order_as_tree(codec->arena, nodes);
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
