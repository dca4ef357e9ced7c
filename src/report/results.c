/* Chooses the sections of each result, and their order. */
#include "report/reports.h"

#include "report/sections.h"
#include "source/saved/saved.h"

#define NEGLIGIBLE_PERCENT 1.0

enum {
    MAX_FUNCTIONS = 20,
    FUNCTIONS_ON_ONE_SCREEN = 5
};

/* A saved result keeps the table that it was made with, whatever the options are now. */
static bool table_was_asked(const struct ws_report *report, const struct ws_result *result)
{
    static const int default_keys[] = {WS_KEY_COMMAND, WS_KEY_MODULE, WS_KEY_FUNCTION};
    const struct ws_hotspots *hotspots = result->hotspots;
    const ws_ints *keys = &hotspots->keys;
    /* A filter leaves the counts and their verdict as they were, so only the table shows it. */
    if (result->measurement->counts.groups.count && (hotspots->filtered || report->options.symbols))
        return true;
    return keys->count && (report->options.shaped || hotspots->hierarchy ||
                           keys->count != WS_LENGTH(default_keys) ||
                           memcmp(keys->at, default_keys, sizeof(default_keys)) != 0);
}

/* Beside the functions' trees, a column for each of their events would only be in the way. */
static void add_samples(struct ws_report *report, const struct ws_result *result)
{
    const struct ws_hotspots *hotspots = result->hotspots;
    const struct ws_report_options *options = &report->options;
    const bool only_instructions = options->branches || options->loads;
    const bool asked = table_was_asked(report, result);
    const bool simulated = ws_has_simulated_costs(hotspots);
    const bool has_tree = ws_topdown_known_nodes(&result->whole) > 0;
    const bool has_trees = has_tree && !(simulated && only_instructions) &&
                           ws_report_functions(report, hotspots, MAX_FUNCTIONS);
    const bool shows_table =
        !only_instructions && (asked || (!simulated && (!has_trees || options->verbose)));
    if (!shows_table && !only_instructions && !simulated)
        ws_add_paragraph(report, "Level 1 is in percent, with its 95%% confidence interval. -v "
                                 "adds each event's samples.");
    if (hotspots->branches && (options->branches || !options->loads))
        ws_report_branch_table(report, hotspots->branches);
    if (hotspots->loads && (options->loads || !options->branches))
        ws_report_load_tables(report, hotspots->loads);
    if (shows_table)
        ws_report_hotspots(report, hotspots);
    if (!has_tree)
        ws_report_functions(report, hotspots, MAX_FUNCTIONS);
}

/* Functions get a table only where two of them have trees, so that all fits one screen. */
static void add_beside_blame(struct ws_report *report, const struct ws_hotspots *hotspots)
{
    size_t trees = 0;
    WS_EACH (row, hotspots->functions)
        trees +=
            row->topdown && ws_topdown_known_nodes(row->topdown) &&
            ws_share_of(ws_column_event(hotspots, 0), *row->self).percent >= NEGLIGIBLE_PERCENT;
    if (trees > 1)
        ws_report_functions(report, hotspots,
                            trees < FUNCTIONS_ON_ONE_SCREEN ? trees : FUNCTIONS_ON_ONE_SCREEN);
}

static void add_places(struct ws_report *report, const struct ws_result *result)
{
    if (!result->places.count)
        return;
    if (!ws_topdown_known_nodes(&result->whole) && !result->findings.count) {
        ws_add_section(report);
        ws_add_paragraph(report, "The samples show where, not why.");
    }
    ws_report_places(report, result);
    ws_report_advice(report, result);
    if (report->options.lines || report->options.verbose)
        ws_report_lines(report, result);
}

static void add_result(struct ws_report *report, const struct ws_result *result, bool last_of_input)
{
    const struct ws_measurement *measurement = result->measurement;
    const struct ws_topdown *whole = &result->whole;
    const struct ws_report_options *options = &report->options;
    const bool has_counters = !ws_lacks_core_counts(&measurement->run);
    /* A core type that the program only passed through would drown the answer. */
    if (ws_is_minor_core_type(result) && !options->verbose &&
        !(result->hotspots && result->hotspots->callers.count)) {
        ws_add_section(report);
        ws_add_note(report, ws_format(report->arena, "%s: ", ws_pmu_of(result)), "%s%s.",
                    whole->verdict.reason, ws_core_type_percent(result) > 0 ? "; -v shows it" : "");
        if (last_of_input)
            ws_add_each(report, "Note: ", &measurement->warnings);
        return;
    }
    ws_report_headline(report, result);
    if (result->hotspots && result->hotspots->callers.count) {
        ws_report_callers(report, result->hotspots);
        ws_report_notes(report, result, last_of_input);
        return;
    }
    if (result->places.count)
        ws_report_programs(report, result);
    const struct ws_plain_answer *answer = result->plain_answer;
    if (whole->nodes.count && has_counters && !(answer && answer->replaces_verdict))
        ws_report_verdict(report, result);
    if (answer)
        ws_report_plain_answer(report, answer);
    add_places(report, result);
    if (options->loops)
        ws_report_loops(report, result);
    if (options->verbose || measurement->run.selection.events || whole->impossible ||
        (!result->tree_is_secondary &&
         ((!whole->verdict.path.count && !ws_has_asked_metrics(whole) && !result->places.count) ||
          !has_counters)))
        ws_report_counts(report, result);
    if (has_counters && (measurement->counts.groups.count || !result->hotspots))
        ws_report_metrics(report, result, options->verbose || !ws_topdown_known_nodes(whole));
    ws_report_breakdowns(report, result);
    ws_report_ranks(report, result);
    if (result->blame && (result->places.count ? options->verbose : !whole->verdict.path.count))
        ws_report_blame(report, result);
    if (result->hotspots &&
        (!(result->blame || options->lines) || options->verbose || options->branches ||
         options->loads || table_was_asked(report, result)))
        add_samples(report, result);
    else if (result->hotspots && !result->places.count)
        add_beside_blame(report, result->hotspots);
    ws_report_regions(report, result);
    ws_report_notes(report, result, last_of_input);
}

static double time_share(const struct ws_result *result)
{
    return fmax(ws_core_type_percent(result), 0);
}

/* Of an input's core types, the one that ran most comes first. */
static void add_sections(struct ws_report *report, const ws_results *results)
{
    WS_VEC(const struct ws_result *) order = {0};
    WS_EACH (result, *results) {
        size_t at = order.count;
        if (!WS_APPEND(report->arena, order, result))
            return;
        for (; at > 0 && order.at[at - 1]->measurement == result->measurement &&
               time_share(order.at[at - 1]) < time_share(result);
             at--)
            order.at[at] = order.at[at - 1];
        order.at[at] = result;
    }
    for (size_t i = 0, leader = 0; i < order.count; i++) {
        const bool last_of_input =
            i + 1 == order.count || order.at[i + 1]->measurement != order.at[i]->measurement;
        add_result(report, order.at[i], last_of_input);
        if (last_of_input) {
            ws_report_next_command(report, order.at[leader]->plain_answer);
            leader = i + 1;
        }
    }
}

static void add_failures(struct ws_report *report, const ws_results *results)
{
    const bool several =
        results->count && results->at->measurement != results->at[results->count - 1].measurement;
    WS_EACH (result, *results) {
        const struct ws_run_info *run = &result->measurement->run;
        if (!ws_exit_is_bad(run->exit) ||
            (result > results->at && result[-1].measurement == result->measurement))
            continue;
        struct ws_report_block *block = ws_add_paragraph(report, "%s%s", several ? ": " : "",
                                                         ws_exit_warning(report->arena, run->exit));
        block->name = several ? run->input : NULL;
        block->strong = true;
    }
}

static struct ws_error *add_profiles(struct ws_report *report, const ws_results *results)
{
    WS_EACH (result, *results) {
        const struct ws_measurement *measurement = result->measurement;
        const struct ws_hotspots *hotspots = result->hotspots;
        ws_result_add_warnings(report->arena, result, &report->warnings);
        if (!hotspots || (report->part == WS_PART_PROFILE && !hotspots->locations))
            continue;
        if (report->part == WS_PART_STACKS && hotspots->columns.count > 1)
            WS_PUSH(report->arena, report->warnings,
                    ws_format(report->arena,
                              "These are the stacks of %s; choose another event with -e.",
                              ws_column_event(hotspots, 0)->name));
        WS_PUSH(report->arena, report->profiles,
                (struct ws_raw_profile){.hotspots = hotspots, .pmu = ws_hybrid_pmu(result)});
        report->seconds = measurement->run.elapsed;
    }
    if (!report->profiles.count)
        return ws_error_input("there are no samples to export; choose another format");
    return NULL;
}

static void write_document(struct ws_json *json, const struct ws_report *report)
{
    ws_json_open(json, NULL, '{');
    ws_write_saved(json, report->object);
    ws_json_close(json, '}');
}

struct ws_error *ws_report_results(struct ws_report *report, const ws_results *results)
{
    report->write_document = write_document;
    report->object = results;
    if (report->part == WS_PART_SECTIONS) {
        add_failures(report, results);
        add_sections(report, results);
    } else if (report->part == WS_PART_DATA) {
        ws_report_long_form(report, results, false);
    } else if (report->part & (WS_PART_STACKS | WS_PART_PROFILE)) {
        WS_TRY(add_profiles(report, results));
    }
    return ws_arena_error(report->arena);
}

void ws_report_interval(struct ws_report *report, const ws_results *results)
{
    if (report->part == WS_PART_SECTIONS)
        ws_report_interval_rows(report, results);
    else
        ws_report_long_form(report, results, true);
}
