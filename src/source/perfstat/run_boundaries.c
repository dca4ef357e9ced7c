/*
 * Finds where one run ends and the next begins, where no header or footer marks that. An event
 * that comes again begins another run, unless perf could have printed both rows in one. It does
 * that for an event in several groups, and for each instance (box) of an uncore PMU.
 */
#include "base/table.h"
#include "base/text.h"
#include "catalog/spelling.h"
#include "source/perfstat/count_table.h"

#include <math.h>
#include <string.h>

/* Two rows of one run agree to within this share, or these absolute amounts. */
#define SAME_RUN_SHARE 0.05
#define SAME_RUN_NS 5e7
#define SAME_RUN_COUNT 100
/* Looking an event up is slow, and a program may print any number of lines. */
#define MAX_ROWS_NAMED 100

struct span {
    struct ws_capture_row *rows;
    size_t count;
};

static struct span span_from(struct span span, size_t start)
{
    return (struct span){.rows = span.rows + start, .count = span.count - start};
}

static bool same_event(const struct ws_capture_row *one, const struct ws_capture_row *other)
{
    return ws_strcaseeq(one->counter.name, other->counter.name) &&
           ws_streq(one->key.scope, other->key.scope);
}

static const char *event_key(struct ws_arena *arena, const struct ws_capture_row *row)
{
    return ws_format(arena, "%s %s", ws_lower(arena, row->counter.name),
                     row->key.scope ? row->key.scope : "");
}

static bool is_uncore(const struct ws_capture_row *row)
{
    WS_SCOPED_ARENA(scratch);
    struct ws_spelling spelling;
    ws_error_destroy(ws_spelling_parse(&scratch, row->counter.name, &spelling));
    return ws_skip_prefix_nocase(row->counter.name, "unc_") ||
           (spelling.pmu && !ws_is_core_pmu(spelling.pmu));
}

/* In text, perf prints a running percentage only where it is below 100. */
static bool ran_throughout(const struct ws_capture_row *row)
{
    return row->counter.state == WS_EVENT_COUNTED && !(row->running_percent < 100);
}

/* Within one run, two copies of an event that was not multiplexed have about the same count. */
static bool counts_differ(const struct ws_capture_row *one, const struct ws_capture_row *other,
                          bool beyond_noise)
{
    const double noise = fmax(SAME_RUN_SHARE * fmax(one->value, other->value), SAME_RUN_COUNT);
    return ran_throughout(one) && ran_throughout(other) &&
           fabs(one->value - other->value) > (beyond_noise ? noise : 0) && !is_uncore(one);
}

/* Two runs never last the same to the nanosecond, so exact copies belong to one run. */
static bool is_copy(const struct ws_capture_row *one, const struct ws_capture_row *other)
{
    return one->value == other->value && !(fabs(one->running_ns - other->running_ns) > 0);
}

/*
 * The smallest gap that sets rows apart. Gaps between most rows come from double spacing or from
 * the program's output, and mean nothing.
 */
static unsigned telling_gap(struct span span)
{
    unsigned gap = WS_GAP_BLANK;
    for (; gap <= WS_GAP_TEXT; gap++) {
        size_t gaps = 0;
        for (size_t i = 1; i < span.count; i++)
            gaps += span.rows[i].gap >= gap;
        if (2 * gaps < span.count)
            break;
    }
    return gap;
}

/*
 * The number of rows before the first gap behind which the events come again. Between one header
 * and its footer (`framed`), only the whole list or a count that cannot be a copy shows that.
 */
static size_t length_to_gap(struct span span, unsigned gap, bool framed)
{
    WS_SCOPED_ARENA(scratch);
    ws_name_map seen = {0};
    size_t events = 0;
    for (size_t start = 0, end = 0; start < span.count; start = end) {
        for (end = start + 1; end < span.count && span.rows[end].gap < gap;)
            end++;
        size_t again = 0;
        bool differ = false;
        for (size_t i = start; start && i < end; i++) {
            const int earlier = ws_name_map_get(&seen, event_key(&scratch, &span.rows[i]));
            again += earlier >= 0;
            differ |= earlier >= 0 && counts_differ(&span.rows[earlier], &span.rows[i], framed);
        }
        const bool from_the_top = again == end - start && same_event(span.rows, &span.rows[start]);
        const bool most = 2 * again > end - start && 2 * again > events;
        if (differ || (framed ? from_the_top && most : from_the_top || most))
            return start;
        for (size_t i = start; end < span.count && i < end; i++) {
            const char *key = event_key(&scratch, &span.rows[i]);
            events += ws_name_map_get(&seen, key) < 0;
            ws_name_map_set(&scratch, &seen, key, (int)i);
        }
    }
    return span.count;
}

static bool repeats_every(struct span span, size_t period)
{
    bool repeats = span.count % period == 0;
    for (size_t i = period; repeats && i < span.count; i++)
        repeats = same_event(&span.rows[i], &span.rows[i - period]);
    return repeats;
}

/* After how many rows the list of events repeats as another run; 0 if it does not. */
static size_t period_of(struct span span)
{
    size_t period = 1;
    while (period < span.count && !repeats_every(span, period))
        period++;
    bool copies = true;
    for (size_t i = period; copies && i < span.count; i++)
        copies = is_copy(&span.rows[i], &span.rows[i - period]);
    return copies || (period == 1 && is_uncore(span.rows)) ? 0 : period;
}

/* NAN if there is no time, or the running percentage is too small to derive it from. */
static double enabled_ns(const struct ws_capture_row *row)
{
    return row->running_percent >= 1 ? 100 * row->running_ns / row->running_percent : NAN;
}

/* The number of rows before the run in which an event has another enabled time or count. */
static size_t length_to_change(struct span span)
{
    WS_SCOPED_ARENA(scratch);
    const struct ws_capture_row *rows = span.rows;
    ws_name_map seen = {0};
    for (size_t i = 0; i < span.count; i++) {
        const char *key = event_key(&scratch, &rows[i]);
        const int earlier = ws_name_map_get(&seen, key);
        ws_name_map_set(&scratch, &seen, key, (int)i);
        const double before = earlier < 0 ? NAN : enabled_ns(&rows[earlier]);
        const double now = enabled_ns(&rows[i]);
        if (fabs(now - before) > fmax(SAME_RUN_SHARE * fmax(now, before), SAME_RUN_NS)) {
            while (fabs(enabled_ns(&rows[i - 1]) - now) < fabs(enabled_ns(&rows[i - 1]) - before))
                i--;
            return i;
        }
        if (earlier < 0 || !counts_differ(&rows[earlier], &rows[i], true))
            continue;
        size_t back = 0;
        while (back < (size_t)earlier && i - back - 1 > (size_t)earlier &&
               ws_strcaseeq(rows[i - back - 1].counter.name,
                            rows[(size_t)earlier - back - 1].counter.name))
            back++;
        return i - back;
    }
    return span.count;
}

/* The number of runs if an author has put each event's rows together, and otherwise 1. */
static size_t runs_listed_by_event(struct span span)
{
    size_t runs = 1;
    while (runs < span.count && same_event(span.rows, &span.rows[runs]))
        runs++;
    bool listed = runs > 1 && runs < span.count && span.count % runs == 0;
    bool copies = true;
    for (size_t i = 1; listed && i < span.count; i++) {
        const struct ws_capture_row *row = &span.rows[i];
        listed = same_event(row, row - 1) == (i % runs != 0) && !is_uncore(row);
        copies &= i % runs == 0 || is_copy(row, row - 1);
    }
    return listed && !copies ? runs : 1;
}

static void sort_by_run(struct ws_arena *arena, struct ws_capture *capture, size_t runs)
{
    const struct ws_capture listed = *capture;
    const size_t events = listed.rows.count / runs;
    memset(&capture->rows, 0, sizeof(capture->rows));
    memset(&capture->reported, 0, sizeof(capture->reported));
    for (size_t run = 0; run < runs; run++) {
        for (size_t event = 0; event < events; event++) {
            struct ws_capture_row row = listed.rows.at[event * runs + run];
            row.gap = event ? WS_GAP_NONE : WS_GAP_TEXT;
            WS_PUSH(arena, capture->rows, row);
        }
        WS_EACH (figure, listed.reported) {
            const size_t row = figure->rows_above ? figure->rows_above - 1 : 0;
            struct ws_reported_row moved = *figure;
            moved.rows_above = run * events + row / runs + 1;
            if (row % runs == run)
                WS_PUSH(arena, capture->reported, moved);
        }
    }
}

/* Moves the first rows of `rest` to a run of their own, with their figures and the header. */
static struct ws_capture take_run(struct ws_capture *rest, size_t rows, size_t rows_taken)
{
    struct ws_capture run = *rest;
    run.rows.count = rows;
    run.reported.count = 0;
    while (run.reported.count < rest->reported.count &&
           rest->reported.at[run.reported.count].rows_above <= rows_taken + rows)
        run.reported.count++;
    run.warnings.capacity = run.warnings.count;
    if (rows < rest->rows.count) {
        run.elapsed = run.user = run.system = -1;
        run.elapsed_error = 0;
    }
    run.certain = run.target || run.elapsed >= 0 || run.reported.count;
    WS_EACH (row, run.rows)
        run.certain |= row->certain;
    rest->rows.at += rows;
    rest->rows.count -= rows;
    rest->reported.at = run.reported.count ? run.reported.at + run.reported.count : run.reported.at;
    rest->reported.count -= run.reported.count;
    rest->target = NULL;
    rest->runs = 1;
    return run;
}

static void split(struct ws_arena *arena, struct ws_capture rest, ws_captures *runs)
{
    if (!isnan(rest.last_time) || !rest.rows.at || rest.rows.count < 2) {
        WS_PUSH(arena, *runs, rest);
        return;
    }
    const bool framed = rest.target && rest.elapsed >= 0;
    const size_t listed = runs_listed_by_event((struct span){rest.rows.at, rest.rows.count});
    if (!framed && listed > 1)
        sort_by_run(arena, &rest, listed);
    if (!rest.rows.at)
        return;
    const struct span whole = {rest.rows.at, rest.rows.count};
    /* A list that repeats exactly shows its runs, wherever the gaps are. */
    const bool periodic = !framed && period_of(whole);
    const unsigned gap = telling_gap(whole);
    while (rest.rows.count) {
        struct span part = span_from(whole, whole.count - rest.rows.count);
        part.count = periodic ? part.count : length_to_gap(part, gap, framed);
        const size_t period = framed ? part.count : period_of(part);
        while (part.count) {
            const size_t rows = period ? period : length_to_change(part);
            WS_PUSH(arena, *runs, take_run(&rest, rows, whole.count - rest.rows.count));
            part = span_from(part, rows);
        }
    }
}

static struct ws_event_total total_of(const struct ws_capture *capture, const char *name)
{
    struct ws_event_total total = {0};
    if (capture->table)
        total = ws_count_table_total(capture->table, name);
    WS_EACH (row, capture->rows) {
        if (ws_strcaseeq(row->counter.name, name)) {
            total.sum += row->value;
            total.rows++;
        }
    }
    return total;
}

/* --summary repeats the intervals as totals, which differ only by scaling and rounding. */
static bool is_summary(const struct ws_capture *intervals, const struct ws_capture *totals)
{
    if (!totals->follows_intervals)
        return false;
    WS_EACH (row, totals->rows) {
        if (!(row->value > 0))
            continue;
        const struct ws_event_total parts = total_of(intervals, row->counter.name);
        const struct ws_event_total whole = total_of(totals, row->counter.name);
        /* A count with a unit is printed with two decimals. */
        const double rounding = row->counter.unit ? 0.005 * (double)(parts.rows + whole.rows) : 0;
        const double scaling = whole.sum * (row->running_percent < 100 ? 0.05 : 0.001);
        return parts.rows && fabs(parts.sum - whole.sum) < rounding + scaling;
    }
    return true;
}

static void note_dropped(const struct ws_capture_reader *reader, const struct ws_capture_row *row)
{
    if (ws_capture_knows_event(reader, row->counter.name))
        WS_PUSH(reader->arena, *reader->unread, row->line);
}

/*
 * perf prints a unit field in all of its rows or in none, so rows that lack it among those that
 * have it are the program's own output.
 */
void ws_drop_foreign_rows(const struct ws_capture_reader *reader, struct ws_capture *capture)
{
    if (!capture->has_unit_fields)
        return;
    size_t kept = 0;
    while (kept < capture->rows.count && capture->rows.at[kept].has_unit_field)
        kept++;
    size_t reported = 0;
    while (kept < capture->rows.count && reported < capture->reported.count &&
           capture->reported.at[reported].rows_above <= kept)
        reported++;
    for (size_t i = kept; i < capture->rows.count; i++) {
        if (capture->rows.at[i].has_unit_field)
            capture->rows.at[kept++] = capture->rows.at[i];
        else if (i - kept < MAX_ROWS_NAMED)
            note_dropped(reader, &capture->rows.at[i]);
        for (; reported < capture->reported.count &&
               capture->reported.at[reported].rows_above <= i + 1;
             reported++)
            capture->reported.at[reported].rows_above = kept;
    }
    capture->rows.count = kept;
}

/* Whether all of a capture's events are in the other, and are too many for that to be chance. */
static bool shares_events(const struct ws_capture *capture, const struct ws_capture *other)
{
    WS_SCOPED_ARENA(scratch);
    ws_name_map names = {0};
    WS_EACH (row, other->rows)
        ws_name_map_set_nocase(&scratch, &names, row->counter.name, 0);
    bool shared = capture->rows.count > 1 || (other->rows.count == 1 && !other->table);
    WS_EACH (row, capture->rows)
        shared &= ws_name_map_get_nocase(&names, row->counter.name) >= 0 ||
                  (other->table &&
                   ws_name_map_get_nocase(&other->table->first_columns, row->counter.name) >= 0);
    return shared;
}

static bool is_marked(const struct ws_capture *capture)
{
    return capture->target || capture->elapsed >= 0 ||
           (capture->certain && !isnan(capture->last_time));
}

/*
 * Rows with no header or footer, beside a run that is more surely perf's, are the program's own
 * output unless they are laid out as perf's or count that run's events.
 */
static bool is_program_output(const struct ws_capture_reader *reader, const ws_captures *runs,
                              size_t at)
{
    const struct ws_capture *capture = &runs->at[at];
    if (is_marked(capture) || capture->reported.count || !capture->rows.count)
        return false;
    const struct ws_capture *neighbours[] = {at ? capture - 1 : NULL,
                                             at + 1 < runs->count ? capture + 1 : NULL};
    const char *last = capture->rows.at[capture->rows.count - 1].counter.name;
    if (capture->certain && (!neighbours[1] || !neighbours[1]->target ||
                             (capture->rows.count > 1 && ws_capture_knows_event(reader, last))))
        return false;
    bool outranked = false;
    for (size_t i = 0; i < WS_LENGTH(neighbours); i++) {
        if (neighbours[i] && shares_events(capture, neighbours[i]))
            return false;
        outranked |= neighbours[i] && neighbours[i]->certain;
    }
    return outranked;
}

void ws_split_runs(struct ws_capture_reader *reader)
{
    ws_captures runs = {0};
    WS_EACH (capture, reader->captures) {
        ws_drop_foreign_rows(reader, capture);
        struct ws_capture *last = runs.count ? &runs.at[runs.count - 1] : NULL;
        if (!last || !is_summary(last, capture)) {
            split(reader->arena, *capture, &runs);
            continue;
        }
        last->target = capture->target;
        last->elapsed = capture->elapsed;
        last->user = capture->user;
        last->system = capture->system;
    }
    reader->captures.count = 0;
    for (size_t at = 0; at < runs.count; at++) {
        const struct ws_capture *run = &runs.at[at];
        const bool dropped = is_program_output(reader, &runs, at);
        if (!dropped)
            WS_PUSH(reader->arena, reader->captures, *run);
        for (size_t i = 0; dropped && i < run->rows.count && i < MAX_ROWS_NAMED; i++)
            note_dropped(reader, &run->rows.at[i]);
    }
}
