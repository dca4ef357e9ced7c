#include "analysis/ranks/merge.h"

#include "analysis/ranks/sum.h"
#include "base/order.h"
#include "base/table.h"
#include "base/text.h"

#include <math.h>

enum {
    MAX_NAMED = 10
};

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

static int by_rank(const void *left, const void *right)
{
    const struct ws_measurement *one = *(const struct ws_measurement *const *)left;
    const struct ws_measurement *other = *(const struct ws_measurement *const *)right;
    return WS_COMPARE(one->run.rank->number, other->run.rank->number);
}

/* A key of all that must be equal for counts to be added. The grouping of events may differ. */
static const char *kind_of(struct ws_arena *arena, const struct ws_measurement *measurement)
{
    ws_strings events = {0};
    WS_EACH (group, measurement->counts.groups) {
        WS_EACH (counter, group->counters) {
            if (counter->state == WS_EVENT_COUNTED && group->type != WS_NO_TYPE)
                ws_strings_add_nocase(arena, &events, counter->name);
        }
    }
    ws_strings_sort(&events);
    WS_EACH (type, measurement->types)
        WS_PUSH(arena, events,
                ws_format(arena, "%s %d %d", or_empty(type->core), type->revision, type->slots));
    return ws_format(arena, "%s %d %d %d %d %d %s", or_empty(measurement->run.cpu),
                     measurement->run.source, measurement->run.privilege, measurement->run.target,
                     measurement->run.machine.smt_on, measurement->run.whole_cores,
                     ws_strings_join(arena, &events, " ", " "));
}

static const char *find_missing(struct ws_arena *arena, const ws_rank_list *ranks, int size)
{
    ws_strings gaps = {0};
    int next = 0;
    for (size_t i = 0; i <= ranks->count; i++) {
        const int number = i < ranks->count ? ranks->at[i]->run.rank->number : size;
        if (number > next + 1)
            WS_PUSH(arena, gaps, ws_format(arena, "%d-%d", next, number - 1));
        else if (number > next)
            WS_PUSH(arena, gaps, ws_format(arena, "%d", next));
        next = number + 1;
    }
    return ws_strings_join(arena, &gaps, ",", ",");
}

struct ws_error *ws_check_job(struct ws_arena *arena, const ws_measurements *ranks,
                              ws_seen_ranks *seen)
{
    const struct ws_rank *first = ranks->at->run.rank;
    seen->table.arena = arena;
    while (seen->count < ranks->count) {
        const struct ws_rank *rank = ranks->at[seen->count].run.rank;
        struct ws_seen_rank *row = WS_ROW(arena, *seen, (uint64_t)rank->number);
        if (!row)
            return &ws_enomem;
        if (row->rank)
            return ws_error_input("there are two results of rank %d, from %s and %s; give the "
                                  "files of one job, or --no-merge",
                                  rank->number, or_empty(row->rank->host), or_empty(rank->host));
        row->rank = rank;
        if (rank->size != first->size || ws_compare_text(rank->job, first->job) != 0)
            return ws_error_input("ranks %d and %d are of different jobs; remove the older files, "
                                  "or give --no-merge",
                                  first->number, rank->number);
    }
    return NULL;
}

static void warn_of_absent(struct ws_arena *arena, const struct ws_merged_ranks *job,
                           ws_strings *warnings)
{
    if (*job->missing)
        ws_strings_addf(arena, warnings, "Of %d ranks, these are missing: %s.", job->size,
                        job->missing);
    for (size_t i = 0; i < job->unreadable.count && i < MAX_NAMED; i++)
        ws_strings_addf(arena, warnings, "Left out: %s.", job->unreadable.at[i]);
    if (job->unreadable.count > MAX_NAMED)
        ws_strings_addf(arena, warnings, "%zu more files could not be read; --json names them all.",
                        job->unreadable.count - MAX_NAMED);
}

static bool is_finite(const struct ws_measurement *sum)
{
    bool finite = true;
    WS_EACH (group, sum->counts.groups) {
        WS_EACH (series, group->series) {
            WS_EACH (value, *series)
                finite &= isfinite(*value) != 0;
        }
    }
    return finite;
}

static struct ws_error *add_sum(struct ws_arena *arena, struct ws_catalog *catalog,
                                const ws_rank_list *ranks, struct ws_merged_ranks job,
                                ws_measurements *sums)
{
    ws_ints numbers = {0};
    ws_interner hosts = {.table.arena = arena};
    WS_EACH (measurement, *ranks) {
        WS_PUSH(arena, numbers, (*measurement)->run.rank->number);
        ws_intern_text(arena, &hosts, or_empty((*measurement)->run.rank->host));
    }
    job.merged = ws_ints_format(arena, &numbers);
    job.count = (int)ranks->count;
    job.hosts = (int)hosts.count;
    struct ws_measurement *sum = WS_APPEND(arena, *sums, (struct ws_measurement){0});
    if (!sum)
        return &ws_enomem;
    ws_sum_ranks(arena, ranks, sum);
    sum->run.ranks = WS_CLONE(arena, job);
    WS_TRY(ws_arena_error(arena));
    if (!is_finite(sum))
        return ws_error_input("the counts of ranks %s are too large to be true; find the damaged "
                              "file with --no-merge",
                              job.merged);
    return ws_find_spread(arena, catalog, ranks, sum);
}

struct ws_error *ws_merge_ranks(struct ws_arena *arena, struct ws_catalog *catalog,
                                const ws_measurements *ranks, const ws_strings *unreadable,
                                ws_measurements *sums)
{
    ws_rank_list sorted = {0};
    WS_EACH (measurement, *ranks)
        WS_PUSH(arena, sorted, measurement);
    if (!sorted.count || arena->failed)
        return ws_arena_error(arena);
    WS_SORT(sorted, by_rank);
    struct ws_merged_ranks job = {.unreadable = *unreadable};
    ws_strings_sort(&job.unreadable);
    const struct ws_rank *last = sorted.at[sorted.count - 1]->run.rank;
    job.size = last->size > last->number ? last->size : last->number + 1;
    job.missing = find_missing(arena, &sorted, job.size);
    ws_interner names = {.table.arena = arena};
    WS_VEC(ws_rank_list) kinds = {0};
    WS_EACH (measurement, sorted) {
        WS_SCRATCH_ARENA(scratch, arena);
        const uint32_t kind = ws_intern_text(arena, &names, kind_of(&scratch, *measurement));
        if (kind < kinds.count || WS_APPEND(arena, kinds, (ws_rank_list){0}))
            WS_PUSH(arena, kinds.at[kind], *measurement);
    }
    WS_TRY(ws_arena_error(arena));
    WS_EACH (kind, kinds)
        WS_TRY(add_sum(arena, catalog, kind, job, sums));
    warn_of_absent(arena, &job, &sums->at[sums->count - 1].warnings);
    return ws_arena_error(arena);
}
