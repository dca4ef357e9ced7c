#include "analysis/lines/lines.h"

#include "analysis/lines/line_trees.h"
#include "analysis/lines/programs.h"
#include "base/order.h"
#include "base/statistics.h"
#include "model/stack_walk.h"

#include <math.h>

#define MIN_PERCENT 0.1
/* The rest is then only a wrapper, such as a shell or env. */
#define ONE_PROGRAM_PERCENT 95.0

enum {
    MAX_LINES = 100
};

static void line_table_deinit(struct ws_line_table *table)
{
    ws_arena_deinit(&table->scratch);
}

int ws_time_event_of(const struct ws_result *result)
{
    const struct ws_profile *profile = result->measurement->profile;
    for (size_t i = 0; profile && i < profile->events.count; i++) {
        const struct ws_sampled_event *event = &profile->events.at[i];
        if (event->cost.samples && event->core_type == (result->type > 0 ? result->type : 0) &&
            (event->mechanism == WS_BY_TIMER || ws_counts_cycles(event)))
            return (int)i;
    }
    return -1;
}

bool ws_is_main_core_type(const struct ws_result *result)
{
    return !(ws_core_type_percent(result) < 50);
}

double ws_share_of_samples(const struct ws_result *result)
{
    const struct ws_run_info *run = &result->measurement->run;
    const double on_type = ws_core_type_percent(result);
    double share = ws_sampled_share(result->measurement->profile) *
                   (isnan(on_type) ? 1 : fmin(on_type / 100, 1));
    if (run->privilege == WS_PRIVILEGE_KERNEL && run->user > 0)
        share *= fmax(run->system, 0) / (run->user + fmax(run->system, 0));
    return share;
}

static double add_callee(struct ws_line_table *table, const struct ws_line_sum *line,
                         const char *via, const char *innermost, double percent)
{
    __typeof__(table->callees.at) sum =
        WS_ROW(&table->scratch, table->callees, WS_POSITION(table->lines, line),
               ws_text_number(table, via), ws_text_number(table, innermost));
    return sum ? sum->percent += percent : 0;
}

static void note_callee(struct ws_line_table *table, struct ws_line_sum *line,
                        const struct ws_user_line *where, double percent)
{
    line->in_callees += percent;
    const double in_via = add_callee(table, line, where->via, NULL, percent);
    const double in_innermost = add_callee(table, line, NULL, where->innermost, percent);
    if (in_via > line->in_via) {
        line->in_via = in_via;
        line->where.via = where->via;
    }
    if (in_innermost > line->in_innermost) {
        line->in_innermost = in_innermost;
        line->where.innermost = where->innermost;
    }
}

/* NULL when memory is out. */
static struct ws_line_sum *add_time(struct ws_line_table *table, struct ws_user_line where,
                                    double percent)
{
    struct ws_line_sum *line = ws_line_sum_of(table, &where);
    if (!line)
        return NULL;
    if (!line->where.function)
        line->where = where;
    line->percent += percent;
    if (where.via)
        note_callee(table, line, &where, percent);
    return line;
}

/* Adds the time that has no samples. */
static void add_waits(struct ws_line_table *table, const struct ws_profile *profile)
{
    WS_EACH (wait, profile->waits) {
        struct ws_line_sum *line =
            add_time(table, ws_user_line_of(table->code, wait->key.location, wait->key.callers),
                     wait->percent);
        if (line)
            line->asleep += wait->percent;
    }
    WS_EACH (entry, profile->kernel_entries) {
        struct ws_line_sum *line =
            entry->percent > 0
                ? add_time(table,
                           ws_user_line_of(table->code, entry->key.location, entry->key.callers),
                           entry->percent)
                : NULL;
        if (line) {
            line->in_kernel += entry->percent;
            line->unsampled += entry->percent;
            table->unsampled += entry->percent;
            table->unsampled_evidence += (double)entry->samples;
        }
    }
}

static void add_samples(struct ws_line_table *table, const struct ws_profile *profile, int event,
                        double awake)
{
    const char **programs =
        table->by_program ? ws_programs_of_contexts(&table->scratch, profile) : NULL;
    WS_EACH (entry, profile->entries) {
        if ((int)entry->key.event != event)
            continue;
        ws_prefetch_later_callers(profile, entry);
        const double percent = awake * ws_cost_percent(entry->cost, profile->events.at[event].cost);
        const struct ws_user_line where =
            programs ? (struct ws_user_line){.function = programs[entry->key.context]}
                     : ws_sampled_line_of(table->code, entry);
        struct ws_line_sum *line = add_time(table, where, percent);
        if (!line)
            return;
        ws_cost_add(&line->cost, entry->cost);
        if (ws_location_owner(table->code, entry->key.location) == WS_OWNER_KERNEL) {
            line->in_kernel += percent;
            continue;
        }
        struct ws_function_part *part =
            WS_ROW(&table->scratch, table->parts,
                   ws_charged_function(&table->code->plain, entry->key.location, false),
                   WS_POSITION(table->lines, line));
        if (part)
            part->percent += percent;
    }
}

static struct ws_line_cost cost_of(const struct ws_line_table *table, const struct ws_line_sum *sum,
                                   const struct ws_sampled_event *event, double awake)
{
    const struct ws_share share = event ? ws_share_of(event, sum->cost) : (struct ws_share){0};
    struct ws_range part = {0};
    if (sum->unsampled > 0)
        part.low = part.high = fmin(sum->unsampled / table->unsampled, 1);
    if (sum->unsampled > 0 && table->unsampled_evidence > 0)
        part = ws_proportion_95(part.low, table->unsampled_evidence);
    struct ws_line_cost line = {
        .where = sum->where,
        .percent = fmin(sum->percent, 100),
        .low = sum->asleep + table->unsampled * part.low + awake * share.low,
        .high = sum->asleep + table->unsampled * part.high + awake * share.high,
        .kernel_percent = fmin(100 * sum->in_kernel / sum->percent, 100),
        .asleep_percent = fmin(100 * sum->asleep / sum->percent, 100),
        .topdown = sum->topdown};
    if (2 * sum->in_callees < sum->percent)
        line.where.via = NULL;
    if (!line.where.via || 2 * sum->in_innermost < sum->percent)
        line.where.innermost = NULL;
    return line;
}

static int by_share(const void *left, const void *right)
{
    const struct ws_line_cost *one = left;
    const struct ws_line_cost *other = right;
    const int order = WS_COMPARE(other->percent, one->percent);
    return order ? order : WS_COMPARE(one->where.line, other->where.line);
}

static struct ws_error *tabulate(struct ws_user_code *code, struct ws_catalog *catalog,
                                 const struct ws_result *result, bool by_program,
                                 ws_line_costs *rows)
{
    struct ws_arena *arena = code->plain.arena;
    const struct ws_profile *profile = result->measurement->profile;
    WS_CLEANUP(line_table_deinit)
    struct ws_line_table table = {.code = code, .by_program = by_program};
    table.texts.table.arena = table.lines.table.arena = table.parts.table.arena =
        table.callees.table.arena = &table.scratch;
    const int event = ws_time_event_of(result);
    const double awake = by_program ? 1 : ws_share_of_samples(result);
    if (!by_program && ws_is_main_core_type(result))
        add_waits(&table, profile);
    if (event >= 0 && !by_program)
        ws_user_code_undo_skid(code, (uint32_t)event);
    add_samples(&table, profile, event, awake);
    WS_TRY(ws_arena_error(&table.scratch));
    WS_TRY(ws_find_line_trees(&table, catalog, result));
    WS_EACH (sum, table.lines) {
        if (sum->percent >= MIN_PERCENT)
            WS_PUSH(arena, *rows,
                    cost_of(&table, sum, event < 0 ? NULL : &profile->events.at[event], awake));
    }
    WS_SORT(*rows, by_share);
    if (rows->count > MAX_LINES)
        rows->count = MAX_LINES;
    return ws_arena_error(arena);
}

struct ws_error *ws_find_lines(struct ws_user_code *code, struct ws_catalog *catalog,
                               struct ws_result *result)
{
    WS_TRY(tabulate(code, catalog, result, false, &result->lines));
    const struct ws_profile *profile = result->measurement->profile;
    if (!ws_has_several_programs(profile))
        return NULL;
    WS_TRY(tabulate(code, catalog, result, true, &result->programs));
    if (result->programs.count < 2 || result->programs.at->percent > ONE_PROGRAM_PERCENT)
        result->programs.count = 0;
    return NULL;
}
