/* `whystall report`: analyses recordings, captures of perf stat and saved results. */
#include "analysis/ranks/merge.h"
#include "base/directory.h"
#include "base/text.h"
#include "cli/destination.h"
#include "cli/exporter.h"
#include "cli/inputs.h"
#include "cli/read_files.h"
#include "source/limits.h"
#include "source/perfdata/dump.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

#define ONE_PROFILE "a pprof profile holds one recording; export each by itself"

enum {
    ROWS_ON_A_TERMINAL = 25,
    /* Each stack lists its frames by name, so all of them could take gigabytes. */
    MAX_SAVED_STACKS = 20000
};

struct report_settings {
    /* First, for ws_sample_options. */
    struct ws_aggregate_options samples;
    struct ws_profile_query tables;
    ws_strings inputs;
    /* Values of -n that could be nodes and are also files: the inputs, if there are no others. */
    ws_strings nodes_or_inputs;
    bool has_top;
    int top;
    double min_percent;
    bool folded;
    bool dump;
    bool no_merge;
};

WS_DEFINE_CALLBACK(parse_sort)
{
    struct report_settings *report = settings;
    ws_ints *keys = &report->tables.table.keys;
    static const char choice[] = "choose from comm, pid, tid, cpu, dso, sym and srcline";
    const ws_strings names = ws_strings_split(&invocation->arena, value, ", ");
    WS_EACH (name, names) {
        const int key = ws_sort_key_named(*name);
        if (key < 0)
            return ws_error_input("there is no key '%s'; %s", *name, choice);
        if (!ws_ints_contain(keys, key))
            WS_PUSH(&invocation->arena, *keys, key);
    }
    return names.count ? NULL : ws_error_input("the list is empty; %s", choice);
}

WS_DEFINE_CALLBACK(parse_percent_limit)
{
    struct report_settings *report = settings;
    double *limit = &report->min_percent;
    if (!ws_parse_double(value, limit) || !(*limit >= 0 && *limit <= 100))
        return ws_error_input("'%s' is not a number from 0 to 100", value);
    return NULL;
}

/* An input may follow an option whose value is optional, as in `report -g perf.data`. */
static bool exists(struct ws_arena *arena, const char *path)
{
    return ws_is_file(ws_recording_path(arena, path));
}

/* With names, -n selects nodes, as in topdown-tool. Alone, it shows sample counts, as in perf. */
WS_DEFINE_CALLBACK(parse_samples_or_nodes)
{
    struct report_settings *report = settings;
    struct ws_arena *arena = &invocation->arena;
    if (!value) {
        invocation->report.options.sample_counts = true;
    } else if (!exists(arena, value)) {
        return ws_parse_names(arena, value, &invocation->selection.nodes);
    } else if (strpbrk(value, "./")) {
        invocation->report.options.sample_counts = true;
        WS_PUSH(arena, report->inputs, value);
    } else {
        WS_PUSH(arena, report->nodes_or_inputs, value);
    }
    return NULL;
}

WS_DEFINE_CALLBACK(parse_call_graph)
{
    struct report_settings *report = settings;
    const ws_strings words = ws_strings_split(&invocation->arena, value ? value : "", ",");
    const char *unknown = NULL;
    bool none = false;
    WS_EACH (word, words) {
        double threshold = 0;
        if (ws_strcaseeq(*word, "none"))
            none = true;
        else if (!unknown && !ws_strcaseeq(*word, "graph") && !ws_strcaseeq(*word, "caller") &&
                 !ws_parse_double(*word, &threshold))
            unknown = *word;
    }
    if (unknown && !exists(&invocation->arena, value))
        return ws_error_input("there is no '%s', only one graph, of callers first; write -g, "
                              "-g none, or --folded for every stack",
                              unknown);
    if (unknown)
        WS_PUSH(&invocation->arena, report->inputs, value);
    report->tables.call_tree = none && !unknown ? WS_NO : WS_YES;
    return NULL;
}

static const struct ws_option report_options[] = {
    WS_OPT_STRINGS('i', "input", struct report_settings, inputs, "FILE",
                   "another way to name a file to read; the default is perf.data",
                   .completes = WS_COMPLETE_FILES),
    WS_OPT_CALLBACK('s', "sort", parse_sort, "LIST",
                    "a row for each comm, pid, tid, cpu, dso, sym or srcline",
                    WS_CHOICES(ws_sort_key_names)),
    WS_OPT_BOOL(0, "hierarchy", struct report_settings, tables.table.hierarchy,
                "nest the rows by those keys"),
    WS_OPT_BOOL(0, "children", struct report_settings, tables.table.children,
                "add what each function calls, and show the heavy paths"),
    WS_OPT_SET(0, "no-children", struct report_settings, tables.table.children, false, NULL),
    WS_OPT_CALLBACK('g', "call-graph", parse_call_graph, "[none]",
                    "show the heavy paths, or leave them out", .value_is_optional = true),
    WS_OPT_STRING(0, "callers", struct report_settings, tables.callers_of, "FUNCTION",
                  "show which lines call a function, and how much of its cost each has"),
    WS_OPT_BOOL(0, "inline", struct report_settings, tables.table.charge_inlined,
                "give inlined functions their own samples"),
    WS_OPT_SET(0, "no-inline", struct report_settings, tables.table.charge_inlined, false,
               "leave inlined functions out of call stacks",
               WS_GIVEN(struct report_settings, tables.no_inline)),
    WS_OPT_SET('b', "branches", struct report_settings, tables.branches, WS_YES,
               "which branches are mispredicted; the default with misses or records"),
    WS_OPT_SET(0, "branch-stack", struct report_settings, tables.branches, WS_YES, NULL),
    WS_OPT_SET(0, "no-branches", struct report_settings, tables.branches, WS_NO, "leave them out"),
    WS_OPT_SET(0, "loads", struct report_settings, tables.loads, WS_YES,
               "which loads stall, and which lines threads fight over"),
    WS_OPT_SET(0, "no-loads", struct report_settings, tables.loads, WS_NO,
               "leave them out, though `record -d` was used"),
    WS_OPT_BOOL(0, "raw", struct report_settings, tables.raw,
                "also show where the samples of misses really fell"),
    WS_OPT_INT(0, "top", struct report_settings, top, "N", 0, INT_MAX,
               "only the first N rows; 0 for all", WS_GIVEN(struct report_settings, has_top)),
    WS_OPT_CALLBACK(0, "percent-limit", parse_percent_limit, "P",
                    "only the rows with at least P% of an event"),
    WS_OPT_LIST('S', "symbols", struct report_settings, tables.table.functions,
                "only the rows of these functions", .opening = "<(", .closing = ">)"),
    WS_OPT_CALLBACK('n', NULL, parse_samples_or_nodes, "[LIST]", NULL, .value_is_optional = true,
                    .completes = WS_COMPLETE_NODES),
    WS_OPT_BOOL(0, "show-nr-samples", struct ws_invocation, report.options.sample_counts,
                "numbers of samples for several events; so does a bare -n"),
    WS_OPT_BOOL(0, "folded", struct report_settings, folded,
                "write folded stacks, for flame graphs; -o x.pb.gz writes pprof"),
    WS_OPT_BOOL('D', "dump", struct report_settings, dump,
                "list every record, with its IBS fields and SPE packets"),
    WS_OPT_BOOL(0, "dump-raw-trace", struct report_settings, dump, NULL),
    WS_OPT_BOOL(0, "no-merge", struct report_settings, no_merge,
                "show each rank of a job by itself, and not their sum"),
    WS_OPT_NOOP(0, "stdio"),
    WS_OPT_NOOP(0, "group"),
    WS_OPT_NOOP('q', "quiet"),
    WS_OPT_END,
};

static struct ws_error *finish_options(struct ws_invocation *invocation, void *context)
{
    struct report_settings *settings = context;
    if (settings->folded + settings->dump + (invocation->format != NULL) > 1)
        return ws_error_input("choose one of --folded, --dump, --json and --csv");
    if (settings->folded || settings->dump)
        invocation->format = settings->folded ? &ws_folded_format : &ws_text_format;
    if (settings->nodes_or_inputs.count && !settings->inputs.count && !invocation->operand_count) {
        invocation->report.options.sample_counts = true;
        settings->inputs = settings->nodes_or_inputs;
        return NULL;
    }
    WS_EACH (names, settings->nodes_or_inputs)
        WS_TRY(ws_parse_names(&invocation->arena, *names, &invocation->selection.nodes));
    return NULL;
}

static struct ws_error *check_export(const struct ws_invocation *invocation,
                                     const struct report_settings *settings)
{
    const enum ws_report_part part = invocation->format->part;
    if ((part & WS_PARTS_OF_SAMPLES) &&
        (settings->tables.table.functions.count || settings->min_percent > 0))
        return ws_error_input("an export has every stack; leave out --symbols and --percent-limit");
    if (part == WS_PART_PROFILE && settings->inputs.count > 1)
        return ws_error_input(ONE_PROFILE);
    return NULL;
}

/* Works out no more than the format shows. */
static void choose_tables(struct ws_invocation *invocation, struct report_settings *settings)
{
    static const int default_keys[] = {WS_KEY_COMMAND, WS_KEY_MODULE, WS_KEY_FUNCTION};
    const enum ws_report_part part = invocation->format->part;
    struct ws_profile_query *tables = &settings->tables;
    struct ws_report_options *display = &invocation->report.options;
    const bool sorted = tables->table.keys.count;
    const bool has_tables = !(part & (WS_PARTS_OF_SAMPLES | WS_PART_SERIES));
    for (size_t i = 0; i < WS_LENGTH(default_keys); i++) {
        if (!sorted && (part == WS_PART_SECTIONS || tables->table.hierarchy))
            WS_PUSH(&invocation->arena, tables->table.keys, default_keys[i]);
    }
    if (!has_tables) {
        tables->table = (struct ws_table_shape){0};
        tables->branches = tables->loads = WS_NO;
    }
    ws_query_part(part, tables);
    tables->functions =
        (part & (WS_PART_DOCUMENT | WS_PART_PAGE)) || (has_tables && !tables->table.keys.count);
    tables->trees = has_tables;
    tables->lines =
        display->lines || invocation->mine.count || part & (WS_PART_DOCUMENT | WS_PART_PAGE);
    if (part == WS_PART_DOCUMENT) {
        tables->stacks = tables->table.children;
        tables->max_stacks = MAX_SAVED_STACKS;
    }
    display->branches = tables->branches == WS_YES;
    display->loads = tables->loads == WS_YES;
    display->shaped = sorted || tables->table.hierarchy || tables->table.children ||
                      tables->call_tree == WS_YES || display->sample_counts;
    display->symbols = tables->table.functions.count > 0;
    tables->default_keys = !display->shaped;
    tables->min_percent = settings->min_percent;
    tables->top_is_lenient = part == WS_PART_SECTIONS && isatty(fileno(invocation->sink.stream)) &&
                             !settings->has_top && settings->min_percent == 0;
    tables->top = tables->top_is_lenient ? ROWS_ON_A_TERMINAL : (size_t)settings->top;
    settings->samples.by_command = part & WS_PARTS_OF_SAMPLES;
}

static struct ws_error *dump(struct ws_invocation *invocation, const char *path)
{
    WS_CLEANUP(ws_input_deinit) struct ws_input input = {0};
    WS_TRY(ws_open_input(invocation, path, &input));
    return ws_dump_recording(invocation->sink.stream, &input);
}

struct demands {
    const struct ws_query *query;
    enum ws_report_part part;
};

static struct ws_error *check_input(void *context, const struct ws_dataset *dataset)
{
    const struct demands *demands = context;
    WS_TRY(ws_check_dataset(*demands->query, dataset));
    return demands->part == WS_PART_SERIES && dataset->measurement.profile
               ? ws_check_exportable(&dataset->measurement, dataset->name)
               : NULL;
}

static void limit_inputs(struct ws_arena *arena, enum ws_report_part part,
                         struct ws_reading *reading)
{
    reading->max_inputs = part & (WS_PART_PROFILE | WS_PART_SERIES) ? 1 : WS_MAX_RESULTS;
    reading->too_many =
        ws_format(arena, "a report takes at most %d inputs; give fewer", WS_MAX_RESULTS);
    if (part == WS_PART_PROFILE)
        reading->too_many = ONE_PROFILE;
    if (part == WS_PART_SERIES)
        reading->too_many = WS_ONE_PROMETHEUS_RUN;
}

/* Among ranks, a file that cannot be read is named, and the rest are reported. */
static struct ws_error *read_inputs(struct ws_invocation *invocation,
                                    const struct report_settings *settings,
                                    const struct ws_query *query, ws_datasets *datasets)
{
    struct ws_arena *arena = &invocation->arena;
    ws_measurements ranks = {0};
    struct ws_read_options options = {
        .samples = settings->samples,
        .ranks = settings->inputs.count > 1 && !settings->no_merge ? &ranks : NULL};
    ws_read_options_for(query, &options);
    struct demands demands = {.query = query, .part = invocation->format->part};
    struct ws_reading reading = {.check = check_input, .context = &demands};
    limit_inputs(arena, demands.part, &reading);
    WS_EACH (path, settings->inputs)
        WS_PUSH(arena, reading.files,
                (struct ws_file_request){.path = *path, .options = &options, .datasets = datasets});
    WS_TRY(ws_read_files(invocation, &reading));
    ws_measurements sums = {0};
    WS_TRY(ws_merge_ranks(arena, &invocation->catalog, &ranks, &reading.unreadable, &sums));
    WS_EACH (sum, sums) {
        const struct ws_dataset dataset = {.name = "a sum over ranks", .measurement = *sum};
        WS_TRY(ws_check_dataset(*query, &dataset));
        WS_PUSH(arena, *datasets, dataset);
    }
    return NULL;
}

static struct ws_error *run_report(struct ws_invocation *invocation, void *context)
{
    struct report_settings *settings = context;
    struct ws_arena *arena = &invocation->arena;
    for (size_t i = 0; i < invocation->operand_count; i++)
        WS_PUSH(arena, settings->inputs, invocation->operands[i]);
    if (!settings->inputs.count)
        WS_PUSH(arena, settings->inputs, NULL);
    struct ws_cpu_choice cpu = {0};
    WS_TRY(ws_choose_model(invocation, invocation->cpu, &cpu));
    WS_TRY(check_export(invocation, settings));
    WS_TRY(ws_open_destination(invocation, stdout));
    choose_tables(invocation, settings);
    struct ws_query query = ws_query_of(invocation, &settings->tables);
    query.cpu = cpu;
    ws_datasets datasets = {0};
    for (size_t i = 0; settings->dump && i < settings->inputs.count; i++)
        WS_TRY(dump(invocation, settings->inputs.at[i]));
    if (!settings->dump)
        WS_TRY(read_inputs(invocation, settings, &query, &datasets));
    invocation->catalog.infers_once = datasets.count == 1 && !query.profile.for_page;
    ws_results results = {0};
    WS_RESERVE(arena, results, datasets.count);
    WS_EACH (dataset, datasets)
        WS_TRY(ws_analyse_dataset(invocation, query, dataset, &results));
    return ws_write_results(invocation, &results, NULL);
}

const struct ws_command ws_report_command = {
    .name = "report",
    .summary = "Analyse a perf.data, the output of perf stat, or a saved result",
    .usage = "  whystall report [OPTIONS] [FILE...]\n",
    .examples = "  whystall record -g -- ./server; whystall report --children\n"
                "  whystall report --sort srcline --dsos server --top 10 perf.data\n"
                "  whystall report --folded | flamegraph.pl > flames.svg\n"
                "  whystall report -o report.html\n"
                "  whystall report -o profile.pb.gz\n"
                "  whystall report out.*.json\n"
                "  perf stat -M TopdownL1 -o counts.txt -- ./server; whystall report counts.txt\n"
                "  whystall report --cpu neoverse-n2@r0p0 - < pasted.txt\n",
    .options = {report_options, ws_sample_options, ws_cpu_options, ws_smt_options,
                ws_catalog_options, ws_selection_options, ws_json_options, ws_result_options,
                ws_source_options, ws_line_options, ws_symbol_server_options},
    .parts = WS_PARTS_OF_COUNTS | WS_PARTS_OF_SAMPLES,
    .settings_size = sizeof(struct report_settings),
    .finish_options = finish_options,
    .run = run_report,
};
