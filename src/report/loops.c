/* Each hot loop's facts, its calls and branches, and a table of its accesses. */
#include "base/amounts.h"
#include "base/directory.h"
#include "base/names.h"
#include "base/text.h"
#include "model/loop_words.h"
#include "report/sections.h"

#include <inttypes.h>

enum {
    MAX_CHAIN_LINES = 4,
    LABEL_WIDTH = 8,
    MAX_NAME_WIDTH = 28,
};

const char *ws_no_loops_reason(const struct ws_result *result)
{
    const struct ws_run_info *run = &result->measurement->run;
    const struct ws_profile *profile = result->measurement->profile;
    if (result->sought_loops)
        return "No loop that the windows saw took 4% of the time. If the run was short, a longer "
               "one gives more windows.";
    if (run->source == WS_SOURCE_SIMULATED)
        return "Loops come from run-ahead windows, and the simulator takes none; use `whystall run "
               "--loops` without `--source simulate`.";
    if (run->source == WS_SOURCE_IMPORTED ||
        (profile && !profile->is_only_copy && !profile->is_saved))
        return "Loops come from run-ahead windows, which a recording or perf stat output lacks; "
               "use `whystall run --loops -- COMMAND`.";
    if (!result->hotspots)
        return "Loops need samples, and this result has only counts; use `whystall run --loops` "
               "without the options that make it only count, such as -r and -I.";
    if (profile && profile->filtered)
        return "Loops are kept only for the whole run; leave out the filter.";
    if (run->source == WS_SOURCE_RUNAHEAD)
        return "Loops come from run-ahead windows, and this run kept none; measure a longer run "
               "with `whystall run --loops`.";
    return "Loops come from run-ahead windows, and this run took none; use `whystall run --loops "
           "--source runahead`, or `whystall doctor` to see what stops them.";
}

/* As short as the loop's own heading allows. */
static const char *line_of(struct ws_arena *arena, const struct ws_hot_loop *loop,
                           const struct ws_loop_site *site, const char *lead)
{
    if (!site->file || !site->line)
        return ws_format(arena, "%#" PRIx64, site->address);
    if (ws_streq(site->file, loop->where.file))
        return ws_format(arena, "%s%d", lead, site->line);
    return ws_format(arena, "%s:%d", ws_base_name(site->file), site->line);
}

static void add_fact(struct ws_report *report, const char *label, const char *text)
{
    const char *lead = ws_concat(report->arena, label, ":");
    ws_add_note(report, ws_format(report->arena, "  %-*s", LABEL_WIDTH, lead), "%s", "")
        ->before_name = text;
}

static struct ws_loop_fact fact_of_site(struct ws_arena *arena, const char *label,
                                        const struct ws_hot_loop *loop,
                                        const struct ws_loop_site *site, ws_strings phrases)
{
    return (struct ws_loop_fact){.label = label,
                                 .text =
                                     ws_format(arena, "%s: %s", line_of(arena, loop, site, "line "),
                                               ws_strings_join(arena, &phrases, "; ", "; "))};
}

/* Without a variable's name, the operand tells one access of a line from another. */
static const char *access_name(struct ws_arena *arena, const struct ws_loop_access *access)
{
    if (access->variable)
        return ws_readable_name(arena, access->variable);
    const char *instruction = access->site.instruction;
    const char *open = instruction ? strchr(instruction, '[') : NULL;
    const char *close = open ? strchr(open, ']') : NULL;
    return close ? ws_copy_span(arena, open, (size_t)(close + 1 - open)) : instruction;
}

static struct ws_cell known_cell(double value, const char *text)
{
    return (struct ws_cell){.text = isnan(value) ? NULL : text};
}

static struct ws_cell share_cell(struct ws_arena *arena, double percent)
{
    return known_cell(percent, ws_whole_percent(arena, percent));
}

static void add_accesses(struct ws_report *report, const struct ws_hot_loop *loop)
{
    static const char *const NUMBERS[] = {"Bytes",     "Stride",   "Outer",
                                          "Footprint", "Line use", "L1 miss"};
    struct ws_arena *arena = report->arena;
    struct ws_report_table table = {.details_lead = "    "};
    struct ws_column name = ws_name_column("  Access", MAX_NAME_WIDTH, WS_OVERFLOW_CUT);
    WS_ADD_COLUMNS(report, &table, name, ws_name_column("Line", MAX_NAME_WIDTH, WS_OVERFLOW_CUT));
    for (size_t i = 0; i < WS_LENGTH(NUMBERS); i++)
        WS_ADD_COLUMNS(report, &table,
                       {.title = NUMBERS[i], .right_aligned = true, .min_width = 1});
    WS_EACH (access, loop->accesses) {
        struct ws_report_row *row = WS_ADD_ROW(
            report, &table,
            {.prefix = ws_format(arena, "  %s ", ws_access_verb(access)),
             .text = access_name(arena, access)},
            {.text = line_of(arena, loop, &access->site, "")},
            known_cell(access->width, ws_grouped(arena, access->width)),
            {.text = ws_stride_text(arena, access)},
            known_cell(access->outer_stride, ws_grouped(arena, access->outer_stride)),
            known_cell(access->footprint_bytes, ws_size_text(arena, access->footprint_bytes)),
            share_cell(arena, access->line_use_percent), share_cell(arena, access->miss_percent));
        if (access->split_percent >= 1)
            ws_strings_addf(arena, &row->details, "%s are split across two cache lines",
                            ws_whole_percent(arena, access->split_percent));
    }
    ws_add_table(report, &table);
}

static const char *with_chain_lines(struct ws_arena *arena, const struct ws_hot_loop *loop,
                                    const char *text)
{
    ws_strings lines = {0};
    WS_EACH (site, loop->chain)
        ws_strings_add(arena, &lines, line_of(arena, loop, site, "line "));
    return lines.count ? ws_format(arena, "%s, at %s", text,
                                   ws_strings_some(arena, &lines, MAX_CHAIN_LINES))
                       : text;
}

ws_loop_facts ws_loop_report_facts(struct ws_arena *arena, const struct ws_hot_loop *loop,
                                   bool with_accesses)
{
    ws_loop_facts facts = ws_facts_of_loop(arena, loop);
    WS_EACH (fact, facts) {
        if (fact->is_chain)
            fact->text = with_chain_lines(arena, loop, fact->text);
    }
    WS_EACH (call, loop->calls)
        WS_PUSH(arena, facts,
                fact_of_site(arena, "Call", loop, &call->site, ws_call_phrases(arena, call)));
    WS_EACH (branch, loop->branches)
        WS_PUSH(
            arena, facts,
            fact_of_site(arena, "Branch", loop, &branch->site, ws_branch_phrases(arena, branch)));
    for (size_t i = 0; with_accesses && i < loop->accesses.count; i++) {
        const struct ws_loop_access *access = &loop->accesses.at[i];
        WS_PUSH(
            arena, facts,
            fact_of_site(arena, "Access", loop, &access->site, ws_access_phrases(arena, access)));
    }
    return facts;
}

static void add_loop(struct ws_report *report, const struct ws_hot_loop *loop)
{
    struct ws_arena *arena = report->arena;
    ws_add_section(report);
    ws_add_block(report, (struct ws_report_block){
                             .kind = WS_BLOCK_HEADING,
                             .before_name = ws_concat(arena, ws_loop_title(arena, loop), ", in "),
                             .name = ws_readable_name(arena, loop->where.function),
                             .text = ""});
    const ws_loop_facts facts = ws_loop_report_facts(arena, loop, false);
    if (!ws_facts_of_loop(arena, loop).count)
        ws_add_note(report, "  ", "The windows saw too few of its iterations to say more.");
    WS_EACH (fact, facts)
        add_fact(report, fact->label, fact->text);
    add_accesses(report, loop);
}

void ws_report_loops(struct ws_report *report, const struct ws_result *result)
{
    WS_EACH (loop, result->loops)
        add_loop(report, loop);
    ws_add_section(report);
    if (!result->loops.count)
        ws_add_paragraph(report, "%s", ws_no_loops_reason(result));
    else
        ws_add_paragraph(
            report,
            "Iterations are those of the machine code, so in an unrolled loop each "
            "stands for several. Strides are in bytes, and L1 misses are simulated. `whystall "
            "explain TERM` explains each heading.");
}
