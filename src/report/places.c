/* The programs, the few places that a result leads with, and the table of all its lines. */
#include "base/directory.h"
#include "base/names.h"
#include "base/text.h"
#include "report/sections.h"

#define MIN_PROGRAM_PERCENT 2.0
#define MIN_LISTED_PERCENT 0.5
#define NOTABLE_REST_PERCENT 20.0
/* An upper bound that is this many times the lower one says nothing. */
#define MAX_SHOWN_RANGE 15.0

enum {
    MAX_PROGRAMS = 6,
    MAX_FINDINGS_AT_PLACE = 2,
    MAX_SOURCE_CHARACTERS = 160,
};

static const char *file_and_line(struct ws_arena *arena, const struct ws_user_line *where)
{
    if (!where->file)
        return where->module && !strstr(where->function, where->module) ? where->module : NULL;
    const char *file = ws_base_name(where->file);
    return where->line ? ws_format(arena, "%s:%d", file, where->line) : file;
}

const char *ws_place_title(struct ws_arena *arena, const struct ws_place *place)
{
    const struct ws_user_line *where = &place->where;
    const char *title = ws_readable_name(arena, where->function);
    const char *line = file_and_line(arena, where);
    if (place->lines)
        return ws_format(arena, "%d lines of %s, the costliest at %s", place->lines, title,
                         line ? line : "no known line");
    if (line)
        title = ws_format(arena, "%s, %s", title, line);
    return where->via ? ws_format(arena, "%s, in %s", title, ws_readable_name(arena, where->via))
                      : title;
}

static struct ws_cell cause_cell(const struct ws_result *result, const struct ws_line_cost *line)
{
    if (line->asleep_percent > 50)
        return (struct ws_cell){.text = "Asleep"};
    if (line->kernel_percent > 50)
        return (struct ws_cell){.text = "In the kernel"};
    const struct ws_verdict *verdict = line->topdown ? &line->topdown->verdict : NULL;
    if (!verdict || !verdict->path.count)
        return (struct ws_cell){0};
    return (struct ws_cell){
        .text = ws_node_label(&result->whole, verdict->path.at[verdict->path.count - 1]),
        .suffix = ws_verdict_suffix(line->topdown)};
}

void ws_report_programs(struct ws_report *report, const struct ws_result *result)
{
    struct ws_report_table table = {0};
    WS_ADD_COLUMNS(report, &table, ws_percent_column("CPU time", 0, 10),
                   ws_name_column("Program", 0, WS_OVERFLOW_CUT), {.title = "Mostly"});
    double rest = 100;
    WS_EACH (program, result->programs) {
        if (program->percent < MIN_PROGRAM_PERCENT || table.rows.count == MAX_PROGRAMS)
            break;
        WS_ADD_ROW(report, &table, ws_number_cell(program->percent),
                   {.text = program->where.function}, cause_cell(result, program));
        rest -= program->percent;
    }
    if (table.rows.count && rest >= 1)
        WS_ADD_ROW(report, &table, ws_number_cell(rest), {.prefix = "others"});
    ws_add_table_section(report, &table);
}

static const char *times(struct ws_arena *arena, double speedup)
{
    /* A ratio of counts can end in exactly 5, and must round as it does once saved to 6 places. */
    speedup = round(speedup * 1e6) / 1e6;
    if (speedup < 1.095)
        return ws_format(arena, "%.2f", speedup);
    return ws_format(arena, speedup < 9.95 ? "%.1f" : "%.0f", speedup);
}

static const char *gain_sentence(struct ws_arena *arena, const struct ws_finding *finding)
{
    const char *low = times(arena, finding->speedup_low);
    const char *high = times(arena, finding->speedup_high);
    if (finding->is_at_best || ws_streq(low, high))
        return ws_format(arena, "At best the program gets %s times faster.", high);
    if (finding->speedup_high > MAX_SHOWN_RANGE * finding->speedup_low)
        return ws_format(arena, "The program should get at least %s times faster.", low);
    return ws_format(arena, "The program should get %s to %s times faster.", low, high);
}

const char *ws_place_gain(struct ws_arena *arena, const struct ws_place *place)
{
    return place->findings.count && !isnan(place->findings.at[0]->speedup_high)
               ? gain_sentence(arena, place->findings.at[0])
               : NULL;
}

static void add_alternatives(struct ws_report *report, const struct ws_place *place)
{
    struct ws_arena *arena = report->arena;
    const size_t limit = report->options.verbose ? place->findings.count : MAX_FINDINGS_AT_PLACE;
    for (size_t i = 1; i < place->findings.count && i < limit; i++) {
        const struct ws_finding *finding = place->findings.at[i];
        if (!finding->group || !finding->fix || isnan(finding->speedup_high))
            continue;
        const char *line = ws_same_line(&finding->where, &place->where)
                               ? NULL
                               : file_and_line(arena, &finding->where);
        ws_add_note(report, "   Also: ", "%s%s %s %s", line ? ws_format(arena, "(%s) ", line) : "",
                    finding->evidence, finding->fix, gain_sentence(arena, finding));
    }
}

static void add_place(struct ws_report *report, const struct ws_place *place, size_t number,
                      bool filtered)
{
    struct ws_arena *arena = report->arena;
    ws_add_section(report);
    ws_add_block(report,
                 (struct ws_report_block){
                     .kind = WS_BLOCK_NOTE,
                     .lead = ws_format(arena, "%zu. ", number),
                     .before_name = ws_format(arena, "%.0f%% of %s: ", place->percent,
                                              filtered ? "what passed the filter" : "the time"),
                     .name = ws_place_title(arena, place),
                     .text = "",
                     .strong = true});
    if (place->where.source && *place->where.source)
        ws_add_note(report, "       ", "%s", "")->name =
            ws_abbreviated(arena, place->where.source, MAX_SOURCE_CHARACTERS);
    if (place->causes.count)
        ws_add_note(report, "   ", "%s", ws_strings_join(arena, &place->causes, " ", " "));
    if (place->advice)
        ws_add_note(report, place->findings.count ? "   Fix: " : "   Try: ", "%s", place->advice);
    const char *gain = ws_place_gain(arena, place);
    if (gain)
        ws_add_note(report, "   ", "%s", gain);
    add_alternatives(report, place);
}

void ws_report_places(struct ws_report *report, const struct ws_result *result)
{
    double rest = 100;
    bool lacks_cause = false;
    WS_EACH (place, result->places) {
        lacks_cause |= place->lacks_cause && !place->causes.count;
        add_place(report, place, (size_t)(place - result->places.at) + 1,
                  result->hotspots && result->hotspots->filtered);
        rest -= place->percent;
    }
    ws_add_section(report);
    if (result->places.count && rest >= NOTABLE_REST_PERCENT && !report->options.lines)
        ws_add_paragraph(
            report, "The other %.0f%% is spread over smaller places, which `--lines` lists.", rest);
    if (lacks_cause)
        ws_add_paragraph(report, "A longer run would give each place a cause.");
}

void ws_report_lines(struct ws_report *report, const struct ws_result *result)
{
    struct ws_arena *arena = report->arena;
    struct ws_report_table table = {0};
    WS_ADD_COLUMNS(report, &table, ws_percent_column("Time", 1, 7),
                   {.title = "", .type = WS_CELL_MARGIN, .decimals = 1, .min_width = 4},
                   ws_name_column("Line", 0, WS_OVERFLOW_NONE),
                   {.title = "Mostly", .overflow = WS_OVERFLOW_NONE},
                   ws_name_column("Function", 0, WS_OVERFLOW_CUT),
                   ws_name_column("Calls", 0, WS_OVERFLOW_CUT));
    WS_EACH (line, result->lines) {
        const struct ws_user_line *where = &line->where;
        if (line->percent >= MIN_LISTED_PERCENT || report->options.verbose)
            WS_ADD_ROW(report, &table, ws_number_cell(line->percent),
                       ws_number_cell(ws_margin(line->percent, line->low, line->high)),
                       {.text = file_and_line(arena, where)}, cause_cell(result, line),
                       {.text = ws_readable_name(arena, where->function)},
                       {.text = where->via ? ws_readable_name(arena, where->via) : NULL});
    }
    ws_add_table_section(report, &table);
}
