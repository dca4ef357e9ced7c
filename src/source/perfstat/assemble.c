/*
 * Converts a capture's rows into counter groups. perf does not print which events were grouped, so
 * that is inferred from their running times.
 */
#include "base/order.h"
#include "base/secrets.h"
#include "base/text.h"
#include "catalog/spelling.h"
#include "source/limits.h"
#include "source/perfstat/count_table.h"

#include <linux/perf_event.h>

/* What a column's event is, and how far a walk over its cells has got. */
struct column {
    struct ws_count_column *data;
    const char *pmu;
    enum ws_privilege privilege;
    bool in_core;
    int type;
    size_t next;
    size_t kept;
};

struct assembly {
    struct ws_arena *arena;
    struct ws_arena *scratch;
    struct ws_count_table *table;
    struct ws_measurement *measurement;
    struct ws_counts *counts;
    WS_VEC(struct column) columns;
};

/* Only the last interval of a run can be much shorter than the others. */
static void warn_of_uneven_intervals(struct assembly *assembly)
{
    const ws_doubles *ends = &assembly->counts->slice_ends;
    double shortest = INFINITY;
    double longest = 0;
    for (size_t i = 1; i < ends->count; i++) {
        longest = fmax(longest, ends->at[i] - ends->at[i - 1]);
        if (i + 1 < ends->count)
            shortest = fmin(shortest, ends->at[i] - ends->at[i - 1]);
    }
    if (10 * shortest < longest)
        WS_PUSH(assembly->arena, assembly->measurement->warnings,
                "The intervals are very uneven. If several perf processes wrote this file at once, "
                "these figures mix them; give each a file of its own.");
}

static struct ws_error *find_slices(struct assembly *assembly, double elapsed)
{
    const struct ws_count_table *table = assembly->table;
    struct ws_measurement *measurement = assembly->measurement;
    ws_doubles *ends = &measurement->counts.slice_ends;
    if (!table->ends.count)
        return WS_APPEND(assembly->arena, *ends, fmax(elapsed, 0)) ? NULL : &ws_enomem;
    ws_buffer_give(assembly->arena, table->ends.owner);
    *ends = (ws_doubles){.at = table->ends.at, .count = table->ends.count};
    measurement->counts.slicing = WS_SLICES_INTERVALS;
    warn_of_uneven_intervals(assembly);
    double gap = ends->count > 1 ? ends->at[1] - ends->at[0] : NAN;
    ends->at += table->first_is_cut;
    ends->capacity = ends->count -= (size_t)table->first_is_cut + table->last_is_cut;
    if (table->first_is_cut || table->last_is_cut)
        WS_PUSH(assembly->arena, measurement->warnings,
                "An interval that was cut short was left out.");
    /* An excerpt does not begin at time 0, and a single interval does not show its length. */
    measurement->counts.start = ends->at[0] > 1.5 * gap ? ends->at[0] - gap : 0;
    if (!isnan(gap))
        measurement->run.elapsed = ends->at[ends->count - 1] - measurement->counts.start;
    return NULL;
}

static struct column describe_column(struct assembly *assembly, struct ws_count_column *data)
{
    const char *name = data->counter.name;
    struct ws_spelling spelling;
    ws_error_destroy(ws_spelling_parse(assembly->scratch, name, &spelling));
    struct ws_event_code code = {0};
    bool software = spelling.name && ws_generic_event_find(spelling.name, &code) &&
                    code.type == PERF_TYPE_SOFTWARE;
    if (software && code.config == PERF_COUNT_SW_CPU_CLOCK && !assembly->measurement->run.target)
        assembly->measurement->run.target = WS_TARGET_CPUS;
    return (struct column){
        .data = data,
        .pmu = spelling.pmu,
        .privilege = spelling.privilege,
        .in_core = !software && !data->counter.unit && !ws_skip_prefix_nocase(name, "unc_") &&
                   (!spelling.pmu || ws_is_core_pmu(spelling.pmu)),
    };
}

static bool names_a_type(const char *pmu)
{
    return pmu && !ws_strcaseeq(pmu, "cpu") && !ws_strcaseeq(pmu, "default_core");
}

static int type_of(struct assembly *assembly, const char *pmu)
{
    struct ws_measurement *measurement = assembly->measurement;
    for (size_t type = 0; type < measurement->types.count; type++) {
        if (ws_strcaseeq(measurement->types.at[type].pmu, pmu))
            return (int)type;
    }
    const char *first = measurement->types.count ? measurement->types.at->pmu : NULL;
    const bool hybrid =
        measurement->types.count > 1 || (first && ws_skip_prefix_nocase(first, "cpu_"));
    /* Where core types are named, an event without a PMU may be perf's sum over all of them. */
    if (!names_a_type(pmu) && measurement->types.count)
        return hybrid ? WS_NO_TYPE : 0;
    struct ws_core_type type = {.pmu = names_a_type(pmu) ? ws_lower(assembly->arena, pmu) : NULL,
                                .revision = -1};
    return WS_APPEND(assembly->arena, measurement->types, type) ? (int)measurement->types.count - 1
                                                                : WS_NO_TYPE;
}

static void find_types(struct assembly *assembly)
{
    /* The big cores come first, as in live results, and named types before the unnamed one. */
    for (int round = 0; round < 2; round++) {
        WS_EACH (column, assembly->columns) {
            if (column->in_core &&
                (round ? names_a_type(column->pmu) : ws_strcaseeq(column->pmu, "cpu_core")))
                type_of(assembly, column->pmu);
        }
        WS_EACH (kind, assembly->table->kinds) {
            if (round ? names_a_type(kind->key.pmu) : ws_strcaseeq(kind->key.pmu, "cpu_core"))
                type_of(assembly, kind->key.pmu);
        }
    }
    size_t votes[WS_LENGTH(ws_privilege_names)] = {0};
    WS_EACH (column, assembly->columns) {
        column->type = column->in_core ? type_of(assembly, column->pmu) : WS_NO_TYPE;
        if (column->in_core &&
            ++votes[column->privilege] > votes[assembly->measurement->run.privilege])
            assembly->measurement->run.privilege = column->privilege;
    }
}

static double running_share(const struct ws_count_cell *cell)
{
    const double percent = cell->running_percent;
    return percent < 100 ? (percent > 0.005 ? percent : 0.005) / 100 : 1;
}

/* As round(), which is a call on older x86 CPUs. */
static double round_time(double nanoseconds)
{
    if (!(nanoseconds >= 0 && nanoseconds < 0x1p52))
        return round(nanoseconds);
    const double whole = (double)(int64_t)nanoseconds;
    return whole + (nanoseconds - whole >= 0.5);
}

static inline double enabled_time(const struct assembly *assembly, const struct ws_count_cell *cell)
{
    if (cell->state != WS_EVENT_COUNTED)
        return 0;
    if (cell->running_ns > 0)
        return round_time(cell->running_ns / running_share(cell));
    double seconds = assembly->counts->slice_ends.at[cell->slice] -
                     ws_counts_slice_start(assembly->counts, cell->slice);
    return seconds > 0 ? round_time(1e9 * seconds) : 1e9;
}

/* Orders the cells by slice, and then by scope. */
static uint64_t place_of(const struct ws_count_cell *cell)
{
    return (uint64_t)cell->slice << 32 | cell->scope;
}

/* Visits each slice and scope in which any of a core type's columns has a cell. */
struct cell_walk {
    WS_VEC(struct column *) columns;
    /* For each column, its cell there or NULL. */
    struct ws_count_cell **cells;
    size_t present;
    size_t scope;
    bool has_uncounted;
};

static struct cell_walk start_walk(struct assembly *assembly, int type)
{
    struct cell_walk walk = {0};
    WS_EACH (column, assembly->columns) {
        column->next = column->kept = 0;
        if (column->type == type)
            WS_PUSH(assembly->scratch, walk.columns, column);
    }
    walk.cells = WS_NEW(assembly->scratch, struct ws_count_cell *, walk.columns.count);
    walk.columns.count = walk.cells ? walk.columns.count : 0;
    return walk;
}

static inline bool step(struct cell_walk *walk)
{
    uint64_t place = UINT64_MAX;
    for (size_t i = 0; i < walk->columns.count; i++) {
        const struct column *column = walk->columns.at[i];
        const bool has_more = column->next < column->data->cells.count;
        walk->cells[i] = has_more ? &column->data->cells.at[column->next] : NULL;
        if (has_more && place_of(walk->cells[i]) < place)
            place = place_of(walk->cells[i]);
    }
    walk->present = 0;
    walk->has_uncounted = false;
    walk->scope = (uint32_t)place;
    for (size_t i = 0; i < walk->columns.count; i++) {
        if (!walk->cells[i] || place_of(walk->cells[i]) != place) {
            walk->cells[i] = NULL;
            continue;
        }
        walk->columns.at[i]->next++;
        walk->present++;
        walk->has_uncounted |= walk->cells[i]->state != WS_EVENT_COUNTED;
    }
    return walk->present;
}

static bool any_is_complete(struct assembly *assembly, int type)
{
    struct cell_walk walk = start_walk(assembly, type);
    while (step(&walk)) {
        if (walk.present == walk.columns.count)
            return true;
    }
    return false;
}

/*
 * An event that was not counted where others were was multiplexed out for as long as they were
 * enabled; otherwise the task was asleep. Its cell has no count, and holds that time instead.
 */
static void note_time_waited(const struct assembly *assembly, const struct cell_walk *walk)
{
    double longest = 0;
    for (size_t i = 0; i < walk->columns.count; i++) {
        const double time = walk->cells[i] ? enabled_time(assembly, walk->cells[i]) : 0;
        longest = time > longest ? time : longest;
    }
    for (size_t i = 0; i < walk->columns.count; i++) {
        if (walk->cells[i] && walk->cells[i]->state != WS_EVENT_COUNTED)
            walk->cells[i]->value = longest;
    }
}

/* Whether each scope should have every event. perf leaves out a thread's that counted nothing. */
static const bool *find_full_scopes(struct assembly *assembly)
{
    const ws_strings *scopes = &assembly->table->scopes;
    bool *full = WS_NEW(assembly->scratch, bool, scopes->count + 1);
    for (size_t i = 0; full && i <= scopes->count; i++)
        full[i] = !assembly->table->rows_have_scopes || i == scopes->count ||
                  ws_scope_is_cpu(scopes->at[i]) ||
                  ws_scope_kind(scopes->at[i]) == WS_SCOPE_WITH_CPU_COUNT;
    return full;
}

/* Drops the intervals and CPUs that lack an event, as after a lost line or a short paste. */
static void check_cells(struct assembly *assembly, int type, const bool *full_scopes)
{
    const bool any_complete = any_is_complete(assembly, type);
    bool dropped = false;
    struct cell_walk walk = start_walk(assembly, type);
    while (step(&walk)) {
        if (walk.present < walk.columns.count && any_complete && full_scopes[walk.scope]) {
            dropped = true;
            continue;
        }
        if (walk.has_uncounted)
            note_time_waited(assembly, &walk);
        for (size_t i = 0; i < walk.columns.count; i++) {
            struct column *column = walk.columns.at[i];
            if (walk.cells[i] && dropped)
                column->data->cells.at[column->kept] = *walk.cells[i];
            column->kept += walk.cells[i] != NULL;
        }
    }
    WS_EACH (column, walk.columns)
        (*column)->data->cells.count = (*column)->kept;
    if (dropped)
        ws_strings_add(assembly->arena, &assembly->measurement->warnings,
                       assembly->table->rows_have_scopes
                           ? "CPUs that have only some of the events were left out."
                           : "Intervals that have only some of the events were left out.");
}

static void warn_of_lost_rows(struct assembly *assembly)
{
    const size_t slices = assembly->counts->slice_ends.count;
    WS_EACH (column, assembly->columns) {
        const size_t rows = column->data->cells.count;
        if (rows < slices && column->type == WS_NO_TYPE && !assembly->table->rows_have_scopes)
            WS_PUSH(assembly->arena, assembly->measurement->warnings,
                    ws_format(assembly->arena,
                              "%s has no row in %zu of %zu intervals, so its total is too low.",
                              column->data->counter.name, slices - rows, slices));
    }
}

static bool same_number(double left, double right)
{
    return left == right || (isnan(left) && isnan(right));
}

/* The members of a group ran for exactly the same time. */
static bool ran_together(const struct column *left, const struct column *right)
{
    bool together = left->type == right->type && left->type != WS_NO_TYPE &&
                    left->data->counter.state == WS_EVENT_COUNTED &&
                    right->data->counter.state == WS_EVENT_COUNTED &&
                    left->data->cells.count == right->data->cells.count;
    for (size_t i = 0; together && i < left->data->cells.count; i++) {
        const struct ws_count_cell *one = &left->data->cells.at[i];
        const struct ws_count_cell *other = &right->data->cells.at[i];
        together = place_of(one) == place_of(other) && one->state == other->state &&
                   same_number(one->running_percent, other->running_percent) &&
                   same_number(one->running_ns, other->running_ns);
    }
    return together;
}

/*
 * Two groups with equal running times can be told apart only by an event that repeats, here at
 * `earlier` and `again`. The second group then begins at the last row with a metric between the
 * two, or else as far before `again` as the first group began before `earlier`.
 */
static size_t split_before(const struct column *columns, size_t start, size_t earlier, size_t again)
{
    if (earlier == start)
        return again;
    for (size_t at = again; at > earlier; at--) {
        if (columns[at].data->has_metric)
            return at;
    }
    return again - (earlier - start) > earlier ? again - (earlier - start) : earlier + 1;
}

static size_t group_end(const struct assembly *assembly, size_t start)
{
    const struct column *columns = assembly->columns.at;
    size_t end = start + 1;
    for (; end < assembly->columns.count && ran_together(&columns[start], &columns[end]); end++) {
        for (size_t earlier = start; earlier < end; earlier++) {
            if (ws_strcaseeq(columns[earlier].data->counter.name, columns[end].data->counter.name))
                return split_before(columns, start, earlier, end);
        }
    }
    return end;
}

/*
 * Gives each scope's series room for the leader's cells. It lists their slices if the group lacks
 * most of them, as with threads that seldom run.
 */
static bool allocate_series(struct assembly *assembly, const struct ws_count_column *leader,
                            struct ws_group *group)
{
    WS_SCRATCH_ARENA(scratch, assembly->arena);
    struct scope_extent {
        size_t cells;
        size_t slices;
    } *extents = WS_NEW(&scratch, struct scope_extent, leader->last_cells.count);
    size_t scopes = 0;
    size_t readings = 0;
    for (size_t i = 0; extents && i < leader->cells.count; i++) {
        const struct ws_count_cell *cell = &leader->cells.at[i];
        extents[cell->scope].cells++;
        extents[cell->scope].slices = cell->slice + 1;
        scopes = cell->scope < scopes ? scopes : (size_t)cell->scope + 1;
    }
    for (size_t scope = 0; scope < scopes; scope++)
        readings += extents[scope].slices;
    const bool sparse =
        assembly->counts->slicing == WS_SLICES_INTERVALS && 3 * leader->cells.count < 2 * readings;
    const size_t size = WS_FIRST_COUNT + group->counters.count;
    double *room = WS_NEW(assembly->arena, double, size *(sparse ? leader->cells.count : readings));
    int *slices = sparse ? WS_NEW(assembly->arena, int, leader->cells.count) : NULL;
    group->slices = sparse ? WS_NEW(assembly->arena, ws_ints, scopes) : NULL;
    for (size_t scope = 0; !assembly->arena->failed && scope < scopes; scope++) {
        const size_t count = sparse ? extents[scope].cells : extents[scope].slices;
        WS_PUSH(assembly->arena, group->series,
                (ws_doubles){.at = room, .count = size * count, .capacity = size * count});
        room += size * count;
        if (sparse) {
            group->slices[scope].at = slices;
            slices += count;
        }
    }
    return !assembly->arena->failed;
}

/* The columns of a group have their cells in the same places. */
static void fill_series(const struct assembly *assembly, const struct column *columns,
                        struct ws_group *group)
{
    const size_t counters = group->counters.count;
    for (size_t i = 0; i < columns->data->cells.count; i++) {
        const struct ws_count_cell *leader = &columns->data->cells.at[i];
        size_t position = leader->slice;
        if (group->slices) {
            position = group->slices[leader->scope].count++;
            group->slices[leader->scope].at[position] = (int)leader->slice;
        }
        double *reading =
            group->series.at[leader->scope].at + position * (WS_FIRST_COUNT + counters);
        if (leader->state != WS_EVENT_COUNTED) {
            reading[WS_ENABLED] = leader->value;
            continue;
        }
        reading[WS_ENABLED] = enabled_time(assembly, leader);
        reading[WS_RUNNING] = round_time(reading[WS_ENABLED] * running_share(leader));
        for (size_t at = 0; at < counters; at++)
            reading[WS_FIRST_COUNT + at] = columns[at].data->cells.at[i].value;
    }
}

/* It frees the columns' cells, so that the counts are never all in memory twice. */
static struct ws_error *add_group(struct assembly *assembly, const struct column *columns,
                                  size_t count)
{
    struct ws_group group = {
        .type = columns->type, .prescaled = true, .untimed = columns->data->untimed};
    for (size_t at = 0; at < count; at++) {
        struct ws_counter counter = columns[at].data->counter;
        counter.name = ws_copy(assembly->arena, counter.name);
        counter.unit = ws_copy(assembly->arena, counter.unit);
        WS_PUSH(assembly->arena, group.counters, counter);
    }
    if (columns->data->counter.state == WS_EVENT_COUNTED) {
        if (!allocate_series(assembly, columns->data, &group))
            return &ws_enomem;
        if (group.series.count)
            fill_series(assembly, columns, &group);
    }
    for (size_t at = 0; at < count; at++)
        WS_BUFFER_FREE(columns[at].data->cells);
    WS_PUSH(assembly->arena, assembly->counts->groups, group);
    return NULL;
}

/* What a kind of figure becomes. */
struct figure_name {
    const char *node;
    int type;
    double scale;
    /* The first kind with this node and type, which notes where the last such figure was. */
    struct figure_name *original;
    uint64_t last_place;
};

static struct figure_name *name_figure(struct assembly *assembly, struct figure_name *names,
                                       ws_name_map *originals, int position)
{
    struct figure_name *name = &names[position];
    const struct ws_figure_kind *kind = &assembly->table->kinds.at[position];
    name->node = ws_copy(assembly->arena, kind->key.node);
    name->type = type_of(assembly, kind->key.pmu);
    name->scale = kind->key.is_ratio || assembly->table->has_percentages ? 1 : 100;
    name->last_place = UINT64_MAX;
    const char *text = ws_format(assembly->scratch, "%s %d", name->node, name->type);
    const int original = ws_name_map_get_nocase(originals, text);
    name->original = original < 0 ? name : &names[original];
    if (original < 0)
        ws_name_map_set_nocase(assembly->scratch, originals, text, position);
    return name;
}

/* Names the figures in place, and keeps only the first of any that come twice. */
static void add_reported(struct assembly *assembly)
{
    struct ws_count_table *table = assembly->table;
    struct ws_counts *counts = assembly->counts;
    struct figure_name *names = WS_NEW(assembly->scratch, struct figure_name, table->kinds.count);
    ws_name_map originals = {0};
    ws_buffer_give(assembly->arena, table->figures.owner);
    counts->reported.at = table->figures.at;
    counts->reported.count = counts->reported.capacity = table->figures.count;
    ws_sort_reported(assembly->scratch, counts);
    counts->reported.count = 0;
    for (size_t i = 0; names && i < table->figures.count; i++) {
        struct ws_reported_percentage figure = table->figures.at[i];
        const struct figure_name *name = &names[figure.type];
        if (!name->node)
            name = name_figure(assembly, names, &originals, figure.type);
        const uint64_t place = (uint64_t)figure.slice << 32 | figure.scope;
        if (name->original->last_place == place || name->type == WS_NO_TYPE)
            continue;
        name->original->last_place = place;
        figure.node = name->node;
        figure.type = name->type;
        figure.percent *= name->scale;
        counts->reported.at[counts->reported.count++] = figure;
    }
}

static void describe_target(struct ws_arena *arena, const struct ws_capture *capture,
                            struct ws_measurement *measurement)
{
    measurement->run.runs = capture->runs;
    measurement->run.elapsed = capture->elapsed;
    measurement->run.elapsed_error = capture->elapsed_error;
    measurement->run.user = capture->user;
    measurement->run.system = capture->system;
    if (!capture->target)
        return;
    bool everything = ws_strcaseeq(capture->target, "system wide");
    measurement->run.target = everything || ws_skip_prefix_nocase(capture->target, "CPU(s)")
                                  ? WS_TARGET_CPUS
                                  : WS_TARGET_TASKS;
    measurement->run.whole_cores = everything ? WS_YES : WS_NO;
    if (measurement->run.target == WS_TARGET_TASKS && *capture->target &&
        !ws_skip_prefix(capture->target, "process id") &&
        !ws_skip_prefix(capture->target, "thread id"))
        measurement->run.command = ws_mask_command(arena, ws_copy(arena, capture->target));
}

static void describe_tool(struct ws_arena *arena, const struct ws_capture *capture,
                          struct ws_measurement *measurement)
{
    struct ws_run_info *run = &measurement->run;
    run->tool = capture->tool;
    run->cpu = capture->cpu;
    if (capture->label)
        run->input = ws_format(arena, "%s [%s]", run->input, capture->label);
}

struct ws_error *ws_capture_to_measurement(struct ws_arena *arena, const struct ws_capture *capture,
                                           struct ws_measurement *measurement)
{
    WS_SCOPED_ARENA(scratch);
    struct ws_count_table *table = capture->table ? capture->table : ws_new_count_table(&scratch);
    if (!table)
        return &ws_enomem;
    ws_count_table_add(table, capture, true);
    WS_TRY(ws_count_table_error(table));
    struct assembly assembly = {.arena = arena,
                                .scratch = &scratch,
                                .table = table,
                                .measurement = measurement,
                                .counts = &measurement->counts};
    describe_target(arena, capture, measurement);
    WS_EACH (warning, capture->warnings)
        ws_strings_add(arena, &measurement->warnings, ws_copy(arena, *warning));
    WS_TRY(find_slices(&assembly, capture->elapsed));
    WS_EACH (scope, table->scopes)
        WS_PUSH(arena, measurement->counts.scopes, ws_copy(arena, *scope));
    WS_EACH (column, table->columns)
        WS_PUSH(&scratch, assembly.columns, describe_column(&assembly, column));
    find_types(&assembly);
    WS_TRY(ws_check_limits(measurement));
    const bool *full_scopes = find_full_scopes(&assembly);
    for (size_t type = 0; full_scopes && type < measurement->types.count; type++)
        check_cells(&assembly, (int)type, full_scopes);
    warn_of_lost_rows(&assembly);
    for (size_t start = 0, end = 0; start < assembly.columns.count; start = end) {
        end = group_end(&assembly, start);
        WS_TRY(add_group(&assembly, &assembly.columns.at[start], end - start));
    }
    add_reported(&assembly);
    describe_tool(arena, capture, measurement);
    WS_TRY(ws_arena_error(&scratch));
    return ws_arena_error(arena);
}
