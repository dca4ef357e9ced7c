/* Writes the flame graphs and the calls between functions, and says what they leave out. */
#include "base/amounts.h"
#include "report/page/parts.h"
#include "report/page/stacks.h"

enum {
    /* For each graph, and for the calls. */
    MAX_FRAMES = 40000
};

struct flame_writer {
    struct ws_json *json;
    struct ws_page_stacks stacks;
    /* The functions that something written refers to. */
    ws_ints listed;
};

static struct ws_frame_origin origin_of(const struct ws_hotspots *hotspots, size_t frame)
{
    return frame < hotspots->frame_origins.count ? hotspots->frame_origins.at[frame]
                                                 : (struct ws_frame_origin){0};
}

/* The page knows a function by its name and its module, whether or not it was inlined. */
static void merge_namesakes(const struct ws_page_stacks *stacks)
{
    struct ws_arena *scratch = stacks->scratch;
    const struct ws_hotspots *hotspots = stacks->hotspots;
    ws_name_map first = {0};
    for (size_t i = 0; i < hotspots->frame_names.count && !scratch->failed; i++) {
        const struct ws_frame_origin origin = origin_of(hotspots, i);
        const char *key = ws_format(scratch, "%s/%s", origin.module ? origin.module : "",
                                    hotspots->frame_names.at[i]);
        int position = ws_name_map_get(&first, key);
        if (position < 0) {
            position = (int)i;
            ws_name_map_set(scratch, &first, key, position);
        }
        stacks->functions[i].same_as = (uint32_t)position;
        stacks->functions[position].is_inlined |= origin.inlined;
        stacks->functions[position].is_called |= !origin.inlined;
    }
}

static double number_of(struct flame_writer *writer, uint32_t function)
{
    uint32_t *number = &writer->stacks.functions[function].number;
    if (!*number && WS_APPEND(writer->stacks.scratch, writer->listed, (int)function))
        *number = (uint32_t)writer->listed.count;
    return (double)*number - 1;
}

static void write_graph(struct flame_writer *writer, const char *key,
                        const struct ws_flame_graph *graph)
{
    ws_json_open(writer->json, key, '[');
    WS_EACH (frame, graph->frames) {
        const double row[] = {(double)frame->parent - 1, number_of(writer, frame->function),
                              frame->total, frame->self};
        ws_json_numbers(writer->json, NULL, row, WS_LENGTH(row));
    }
    ws_json_close(writer->json, ']');
}

static void write_calls(struct flame_writer *writer, const ws_call_edges *calls, size_t limit)
{
    ws_json_open(writer->json, "calls", '[');
    for (size_t i = 0; i < calls->count && i < limit; i++) {
        const struct ws_call_edge *call = &calls->at[i];
        const double caller = call->key.caller ? number_of(writer, call->key.caller - 1) : -1;
        const double row[] = {caller, number_of(writer, call->key.callee), call->cost};
        ws_json_numbers(writer->json, NULL, row, WS_LENGTH(row));
    }
    ws_json_close(writer->json, ']');
}

static void write_functions(struct flame_writer *writer)
{
    struct ws_arena *scratch = writer->stacks.scratch;
    const struct ws_hotspots *hotspots = writer->stacks.hotspots;
    ws_strings names = {0};
    ws_strings modules = {0};
    ws_interner module_numbers = {.table.arena = scratch};
    ws_json_open(writer->json, "functions", '[');
    WS_EACH (position, writer->listed) {
        const struct ws_stack_function *function = &writer->stacks.functions[*position];
        const char *module = origin_of(hotspots, (size_t)*position).module;
        const double number =
            module ? (double)ws_intern_text(scratch, &module_numbers, module) : -1;
        if (module_numbers.count > modules.count)
            WS_PUSH(scratch, modules, module);
        const double row[] = {number, function->is_inlined, function->is_called, function->total,
                              function->self};
        ws_json_numbers(writer->json, NULL, row, WS_LENGTH(row));
        WS_PUSH(scratch, names, hotspots->frame_names.at[*position]);
    }
    ws_json_close(writer->json, ']');
    ws_json_strings(writer->json, "modules", &modules);
    ws_json_strings(writer->json, "names", &names);
    ws_write_shown_names(writer->json, scratch, &names);
}

static const char *share_text(struct ws_arena *arena, const struct ws_page_stacks *stacks,
                              double cost)
{
    const double percent = 100 * cost / stacks->total;
    return ws_format(arena, percent < 1 ? "%.2g%%" : "%.1f%%", percent);
}

static void note_graphs(struct ws_pruner *pruner, const struct ws_page_stacks *stacks,
                        const struct ws_flame_graph *top_down,
                        const struct ws_flame_graph *bottom_up)
{
    struct ws_arena *arena = pruner->arena;
    double cut_short = stacks->total;
    double unnamed = stacks->total;
    WS_EACH (frame, top_down->frames)
        cut_short -= frame->self;
    WS_EACH (frame, bottom_up->frames)
        unnamed -= frame->parent ? 0 : frame->total;
    const char *rest =
        unnamed > 0 ? ws_concat(arena, "all but ", share_text(arena, stacks, unnamed)) : "all";
    if (top_down->widest_left_out > 0)
        ws_note_pruning(
            pruner, "flame",
            ws_format(arena,
                      "The top-down flame graph keeps the %s widest frames, and %s of the cost "
                      "ends below them. The bottom-up graph names the function for %s of the "
                      "cost, and `whystall report --folded` gives every stack.",
                      ws_grouped(arena, (double)top_down->frames.count),
                      share_text(arena, stacks, cut_short), rest));
    if (bottom_up->widest_left_out > 0)
        ws_note_pruning(pruner, "bottom_up",
                        ws_format(arena,
                                  "The bottom-up flame graph names the function for %s of the "
                                  "cost, and leaves out chains of callers that have %s or less.",
                                  rest, share_text(arena, stacks, bottom_up->widest_left_out)));
}

void ws_write_flame(struct ws_json *json, struct ws_pruner *pruner,
                    const struct ws_hotspots *hotspots)
{
    if (!hotspots->stacks.count)
        return;
    WS_SCOPED_ARENA(scratch);
    struct flame_writer writer = {
        .json = json,
        .stacks = {.scratch = &scratch,
                   .hotspots = hotspots,
                   .by_samples = !ws_column_event(hotspots, 0)->cost.period,
                   .functions = WS_NEW(&scratch, struct ws_stack_function,
                                       hotspots->frame_names.count + 1)}};
    const struct ws_page_stacks *stacks = &writer.stacks;
    merge_namesakes(stacks);
    WS_EACH (stack, hotspots->stacks)
        writer.stacks.total += ws_stack_cost(stacks, stack);
    json->failed |= scratch.failed;
    if (scratch.failed || !(stacks->total > 0))
        return;
    const size_t limit = ws_pruned_limit(pruner, MAX_FRAMES);
    const struct ws_flame_graph top_down = ws_build_flame_graph(stacks, false, limit);
    const struct ws_flame_graph bottom_up = ws_build_flame_graph(stacks, true, limit);
    const ws_call_edges calls = ws_sum_calls(stacks);
    ws_json_open(json, "flame", '{');
    ws_json_number(json, "total", stacks->total);
    write_graph(&writer, "top_down", &top_down);
    write_graph(&writer, "bottom_up", &bottom_up);
    write_calls(&writer, &calls, limit);
    write_functions(&writer);
    ws_json_close(json, '}');
    note_graphs(pruner, stacks, &top_down, &bottom_up);
    if (calls.count > limit)
        ws_note_pruning(pruner, "calls",
                        ws_format(pruner->arena,
                                  "The lists of callers and callees leave out calls that have %s "
                                  "of the cost or less.",
                                  share_text(pruner->arena, stacks, calls.at[limit].cost)));
    json->failed |= scratch.failed;
}
