#include "source/perfstat/tools/simpleperf_table.h"

#include "base/text.h"
#include "catalog/spelling.h"

#include <linux/perf_event.h>
#include <math.h>
#include <string.h>

/*
 * simpleperf starts and reads its counters one after another, so events that were not multiplexed
 * differ in running time by up to this share.
 */
#define UNMULTIPLEXED_TOLERANCE 0.02
/* The rates have three decimals, so running times within this share of each other are equal. */
#define ROUNDING_TOLERANCE 0.003
/* A table of --interval comes within this share of an interval of when it is due. */
#define INTERVAL_TOLERANCE 0.1

enum {
    MIN_INTERVALS = 3
};

/* The most that any event of a scope ran. */
struct scope_time {
    double longest_ns;
    double full_percent;
};

/* Software events and tracepoints need no counter, so they are never multiplexed. */
static bool is_software(const struct ws_capture_row *row)
{
    WS_SCOPED_ARENA(scratch);
    struct ws_spelling spelling = {0};
    struct ws_event_code code;
    ws_error_destroy(ws_spelling_parse(&scratch, row->counter.name, &spelling));
    return row->counter.unit ||
           (spelling.name && (ws_generic_event_find(spelling.name, &code)
                                  ? code.type == PERF_TYPE_SOFTWARE
                                  : strchr(row->counter.name, ':') && strchr(spelling.name, '.')));
}

static const char *scope_name(const struct ws_capture_row *row)
{
    return row->key.scope ? row->key.scope : "";
}

/*
 * A printed percentage also falls with the time that a task spent on other CPUs, which is not
 * multiplexing. A software event shows how far; so does the best event of one CPU.
 */
static void note_time(const struct ws_capture_row *row, struct scope_time *time)
{
    time->longest_ns = fmax(time->longest_ns, row->running_ns);
    if (is_software(row) || ws_scope_is_cpu(scope_name(row)))
        time->full_percent = fmax(time->full_percent, row->running_percent);
}

/* A row that says nothing of its time is taken to have run with the one above. */
static double percent_counted(const struct ws_capture_row *row, const struct ws_capture_row *above,
                              const struct scope_time *time)
{
    if (is_software(row))
        return 100;
    if (!isnan(row->running_percent)) {
        const double full = time->full_percent > 0 ? time->full_percent : 100;
        /* A percentage that was rounded to 0 gives nothing to scale by. */
        return row->running_percent > 0 || row->value == 0
                   ? fmin(100 * row->running_percent / full, 100)
                   : 100;
    }
    const double percent = 100 * row->running_ns / time->longest_ns;
    if (above && above->running_percent > 0 &&
        !(fabs(percent / above->running_percent - 1) > ROUNDING_TOLERANCE))
        return above->running_percent;
    return percent < 100 * (1 - UNMULTIPLEXED_TOLERANCE) ? percent : 100;
}

static void find_percentages(struct ws_capture *table)
{
    WS_SCOPED_ARENA(scratch);
    struct scope_time *times = WS_NEW(&scratch, struct scope_time, table->rows.count);
    ws_name_map scopes = {0};
    for (size_t i = 0; times && i < table->rows.count; i++) {
        const struct ws_capture_row *row = &table->rows.at[i];
        const int known = ws_name_map_get(&scopes, scope_name(row));
        if (known < 0)
            ws_name_map_set(&scratch, &scopes, scope_name(row), (int)i);
        note_time(row, &times[known < 0 ? i : (size_t)known]);
    }
    const struct ws_capture_row *above = NULL;
    for (size_t i = 0; !scratch.failed && i < table->rows.count; i++) {
        struct ws_capture_row *row = &table->rows.at[i];
        row->running_percent =
            percent_counted(row, above && ws_streq(above->key.scope, row->key.scope) ? above : NULL,
                            &times[ws_name_map_get(&scopes, scope_name(row))]);
        row->running_ns = NAN;
        above = is_software(row) ? above : row;
    }
}

static const char *identity(struct ws_arena *arena, const struct ws_capture_row *row,
                            const char *name, const char *modifier)
{
    return ws_format(arena, "%s %s%s", scope_name(row), ws_lower(arena, name), modifier);
}

/*
 * An event that was counted in each mode apart gets a row for both, which can meet the other events
 * in a ratio. These rows come first, since the first of equally common modes is the one analysed.
 */
static void add_both_modes(struct ws_arena *arena, struct ws_capture *table)
{
    ws_name_map positions = {0};
    WS_EACH (row, table->rows)
        ws_name_map_set(arena, &positions, identity(arena, row, row->counter.name, ""),
                        (int)(row - table->rows.at));
    __typeof__(table->rows) rows = {0};
    WS_EACH (user, table->rows) {
        if (!ws_ends_with_nocase(user->counter.name, ":u") || is_software(user))
            continue;
        struct ws_capture_row both = *user;
        both.counter.name = ws_copy_span(arena, user->counter.name, strlen(user->counter.name) - 2);
        const int at = ws_name_map_get(&positions, identity(arena, user, both.counter.name, ":k"));
        if (at < 0 || table->rows.at[at].counter.state != WS_EVENT_COUNTED ||
            ws_name_map_get(&positions, identity(arena, user, both.counter.name, "")) >= 0)
            continue;
        both.value += table->rows.at[at].value;
        both.running_percent = fmin(both.running_percent, table->rows.at[at].running_percent);
        WS_PUSH(arena, rows, both);
    }
    WS_EXTEND(arena, rows, table->rows);
    table->rows = rows;
}

void ws_scale_simpleperf_table(struct ws_arena *arena, struct ws_capture *table)
{
    find_percentages(table);
    WS_EACH (row, table->rows) {
        if (row->running_percent > 0)
            row->value *= 100 / row->running_percent;
        else
            row->counter.state = WS_EVENT_NOT_SCHEDULED;
    }
    add_both_modes(arena, table);
}

/* How many tables from `first` on are of one run. The last one is printed when the run ends. */
static size_t count_intervals(const struct ws_capture *first, size_t left)
{
    size_t count = 1;
    while (count < left && first->elapsed > 0 &&
           fabs(first[count].elapsed / first->elapsed - (double)(count + 1)) < INTERVAL_TOLERANCE)
        count++;
    if (count < MIN_INTERVALS)
        return 1;
    const double rest = count < left ? first[count].elapsed - first[count - 1].elapsed : -1;
    return count + (rest >= 0 && rest < first->elapsed);
}

static double unscaled_sum(const struct ws_capture *table, const char *name)
{
    double sum = 0;
    WS_EACH (row, table->rows)
        sum += ws_streq(row->counter.name, name) ? row->value * row->running_percent / 100 : 0;
    return round(sum);
}

/* Without --interval-only-values, each table has the counts since the start. */
static bool is_cumulative(const struct ws_capture *tables, size_t count)
{
    WS_SCOPED_ARENA(scratch);
    ws_strings names = {0};
    WS_EACH (row, tables->rows)
        ws_strings_add(&scratch, &names, row->counter.name);
    WS_EACH (name, names) {
        for (size_t i = 1; i < count; i++) {
            if (unscaled_sum(&tables[i], *name) < unscaled_sum(&tables[i - 1], *name))
                return false;
        }
    }
    return true;
}

static struct ws_capture join(struct ws_arena *arena, const struct ws_capture *tables, size_t count)
{
    struct ws_capture run = tables[count - 1];
    if (is_cumulative(tables, count)) {
        ws_strings_addf(arena, &run.warnings,
                        "The %zu tables are taken for the running totals of --interval, and the "
                        "last is shown. For each interval, add --interval-only-values.",
                        count);
        return run;
    }
    memset(&run.rows, 0, sizeof(run.rows));
    run.last_time = run.elapsed;
    for (size_t i = 0; i < count; i++) {
        WS_EACH (row, tables[i].rows) {
            row->key.time = tables[i].elapsed;
            WS_PUSH(arena, run.rows, *row);
        }
    }
    return run;
}

void ws_join_simpleperf_intervals(struct ws_arena *arena, ws_captures *tables)
{
    size_t kept = 0;
    for (size_t at = 0, count = 0; at < tables->count; at += count) {
        count = count_intervals(&tables->at[at], tables->count - at);
        const struct ws_capture run =
            count > 1 ? join(arena, &tables->at[at], count) : tables->at[at];
        tables->at[kept++] = run;
    }
    tables->count = kept;
}
