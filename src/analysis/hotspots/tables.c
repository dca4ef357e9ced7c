#include "analysis/hotspots/tables.h"

#include "base/names.h"
#include "base/order.h"
#include "model/stack_walk.h"

#define NONE UINT32_MAX

struct sum {
    struct {
        /* NONE for a key that the row does not have. */
        uint32_t values[WS_SORT_KEYS + 1];
    } key;
    uint32_t parent;
    struct ws_hist_row row;
};

/* A row's cost with its callees, in one column. */
struct row_total {
    struct ws_cost cost;
    /* The last entry that was added, so that recursion counts once. */
    uint32_t stamp;
};

struct cached_row {
    /* The context plus one, or 0 if nothing is cached. */
    uint32_t context;
    uint32_t row;
};

struct tabulator {
    struct ws_arena scratch;
    struct ws_labels *labels;
    const struct ws_profile *profile;
    ws_interner source_lines;
    size_t columns;
    const struct ws_table_shape *shape;
    bool by_context;
    bool by_code;
    bool by_line;
    WS_TABLE(struct sum) sums;
    /* The row that each function was last found in; or each frame, if `by_line`. */
    WS_VEC(struct cached_row) row_cache;
    /* For children: the totals by row and column; and by location, its row if it has only one. */
    WS_VEC(struct row_total) totals;
    struct cached_row *sole_rows;
};

static void tabulator_deinit(struct tabulator *tabulator)
{
    ws_table_deinit(&tabulator->sums.table);
    ws_table_deinit(&tabulator->source_lines.table);
    ws_arena_deinit(&tabulator->scratch);
}

static const char *cell_text(struct tabulator *tabulator, enum ws_sort_key key,
                             const struct ws_context *context, const struct ws_frame *frame)
{
    struct ws_arena *arena = tabulator->labels->arena;
    const struct ws_function_label *function = &tabulator->labels->functions.at[frame->function];
    switch (key) {
    case WS_KEY_COMMAND:
        return ws_interned_text(&tabulator->profile->names, context->key.name);
    case WS_KEY_PID:
        return ws_format(arena, "%d", context->key.pid);
    case WS_KEY_TID:
        return ws_format(arena, "%d", context->key.tid);
    case WS_KEY_CPU:
        return ws_format(arena, "%d", context->key.cpu);
    case WS_KEY_MODULE:
        return function->module->name;
    case WS_KEY_FUNCTION:
        return function->name;
    default:
        return frame->file && frame->line ? ws_format(arena, "%s:%d", frame->file, frame->line)
                                          : ws_format(arena, "%s (no line)", function->name);
    }
}

static uint32_t cell_value(struct tabulator *tabulator, enum ws_sort_key key,
                           const struct ws_context *context, const struct ws_frame *frame)
{
    const uint32_t values[] = {
        context->key.name,
        (uint32_t)context->key.pid & INT32_MAX,
        (uint32_t)context->key.tid & INT32_MAX,
        (uint32_t)context->key.cpu & INT32_MAX,
        tabulator->labels->functions.at[frame->function].key.path,
        frame->function,
    };
    return key == WS_KEY_LINE ? ws_intern_text(&tabulator->scratch, &tabulator->source_lines,
                                               cell_text(tabulator, key, context, frame))
                              : values[key];
}

/* The row for the first `depth` keys, and those above it in a hierarchy. */
static uint32_t make_row(struct tabulator *tabulator, const struct ws_context *context,
                         const struct ws_frame *frame, size_t depth)
{
    const struct ws_table_shape *shape = tabulator->shape;
    struct ws_arena *arena = tabulator->labels->arena;
    const uint32_t parent =
        shape->hierarchy && depth > 1 ? make_row(tabulator, context, frame, depth - 1) : NONE;
    struct sum wanted;
    memset(&wanted.key, 0xff, sizeof(wanted.key));
    for (size_t i = 0; i < depth; i++)
        wanted.key.values[i] =
            cell_value(tabulator, (enum ws_sort_key)shape->keys.at[i], context, frame);
    struct sum *sum = ws_table_row(arena, &tabulator->sums.table, &wanted.key, sizeof(wanted.key),
                                   sizeof(wanted));
    if (sum && !sum->row.self) {
        sum->parent = parent;
        ws_fields_clear(ws_hist_row_fields, &sum->row);
        sum->row.depth = shape->hierarchy ? (int)depth - 1 : 0;
        sum->row.self = WS_NEW(arena, struct ws_cost, 2 * tabulator->columns);
        if (sum->row.self && shape->children &&
            WS_RESERVE(&tabulator->scratch, tabulator->totals,
                       tabulator->sums.count * tabulator->columns))
            sum->row.total = sum->row.self + tabulator->columns;
        for (size_t i = 0; i < depth; i++) {
            const enum ws_sort_key key = (enum ws_sort_key)shape->keys.at[i];
            sum->row.cells[key] = cell_text(tabulator, key, context, frame);
        }
        sum->row.inlined = sum->row.cells[WS_KEY_FUNCTION] &&
                           tabulator->labels->functions.at[frame->function].inlined;
    }
    return arena->failed ? NONE : WS_POSITION(tabulator->sums, sum);
}

static bool is_shown(const struct ws_table_shape *shape, const struct ws_function_label *function)
{
    WS_EACH (typed, shape->functions) {
        if (ws_is_name_of(*typed, function->name))
            return true;
    }
    return !shape->functions.count;
}

static inline uint32_t row_of(struct tabulator *tabulator, uint32_t context, uint32_t frame)
{
    const struct ws_frame *at = &tabulator->labels->frames.at[frame];
    const uint32_t code = tabulator->by_line ? frame : at->function;
    if (code >= tabulator->row_cache.capacity &&
        !WS_RESERVE(&tabulator->scratch, tabulator->row_cache, (size_t)code + 1))
        return NONE;
    struct cached_row *cached = &tabulator->row_cache.at[code];
    if (cached->context == context + 1)
        return cached->row;
    *cached = (struct cached_row){.context = context + 1, .row = NONE};
    if (is_shown(tabulator->shape, &tabulator->labels->functions.at[at->function]))
        cached->row = make_row(tabulator, &tabulator->profile->contexts.at[context], at,
                               tabulator->shape->keys.count);
    return cached->row;
}

static inline void add_to_total(struct row_total *total, uint32_t stamp, struct ws_cost cost)
{
    /* A mask, since a branch would be mispredicted in recursive code. */
    const uint64_t is_new = -(uint64_t)(total->stamp != stamp);
    total->stamp = stamp;
    ws_cost_add(&total->cost,
                (struct ws_cost){.samples = cost.samples & is_new, .period = cost.period & is_new});
}

static void add_to_totals(struct tabulator *tabulator, uint32_t context, uint32_t location,
                          int column, uint32_t stamp, struct ws_cost cost)
{
    const struct ws_frame_span frames = ws_location_frames(tabulator->labels, location);
    size_t rows = 0;
    uint32_t last = NONE;
    for (uint32_t frame = frames.first; frame < frames.first + frames.count; frame++) {
        for (uint32_t row = row_of(tabulator, context, frame); row != NONE;
             row = tabulator->sums.at[row].parent) {
            add_to_total(&tabulator->totals.at[row * tabulator->columns + (size_t)column], stamp,
                         cost);
            last = row;
            rows++;
        }
    }
    if (rows == 1)
        tabulator->sole_rows[location] = (struct cached_row){.context = context + 1, .row = last};
}

static void add_entry(struct tabulator *tabulator, const struct ws_hist_entry *entry, int column)
{
    const struct ws_table_shape *shape = tabulator->shape;
    /* A table of tasks alone needs no symbols. */
    const uint32_t location = tabulator->by_code ? entry->key.location : WS_UNKNOWN_LOCATION;
    const struct ws_frame_span frames = ws_location_frames(tabulator->labels, location);
    if (!frames.count)
        return;
    const uint32_t own = frames.first + (shape->charge_inlined ? 0 : frames.count - 1);
    const uint32_t context = tabulator->by_context ? entry->key.context : 0;
    const struct ws_cost cost = entry->cost;
    for (uint32_t row = row_of(tabulator, context, own); row != NONE;
         row = tabulator->sums.at[row].parent) {
        ws_cost_add(&tabulator->sums.at[row].row.self[column], cost);
        tabulator->sums.at[row].row.location = location;
    }
    if (!shape->children)
        return;
    const uint32_t stamp = (uint32_t)(entry - tabulator->profile->entries.at) + 1;
    add_to_totals(tabulator, context, location, column, stamp, cost);
    if (!tabulator->by_code)
        return;
    const struct ws_numbers callers = ws_walk_callers(tabulator->profile, entry);
    for (size_t i = 0; i < callers.count; i++) {
        /* The last use of this caller gave its only row, so the frames need no walk. */
        const struct cached_row *sole = &tabulator->sole_rows[callers.at[i]];
        if (sole->context == context + 1)
            add_to_total(&tabulator->totals.at[sole->row * tabulator->columns + (size_t)column],
                         stamp, cost);
        else
            add_to_totals(tabulator, context, callers.at[i], column, stamp, cost);
    }
}

static int by_cost(const struct ws_hist_row *one, const struct ws_hist_row *other, size_t columns)
{
    for (size_t i = 0; i < columns; i++) {
        if (one->total && one->total[i].period != other->total[i].period)
            return WS_COMPARE(other->total[i].period, one->total[i].period);
        if (one->self[i].period != other->self[i].period)
            return WS_COMPARE(other->self[i].period, one->self[i].period);
    }
    for (size_t key = 0; key < WS_SORT_KEYS; key++) {
        const int order = one->cells[key] ? strcmp(one->cells[key], other->cells[key]) : 0;
        if (order)
            return order;
    }
    return 0;
}

/* Each row comes after its parent, and siblings in the order of their cost. */
static int by_position(const void *left, const void *right, void *context)
{
    const struct tabulator *tabulator = context;
    const struct sum *all = tabulator->sums.at;
    const struct sum *one = &all[*(const uint32_t *)left];
    const struct sum *other = &all[*(const uint32_t *)right];
    const int deeper = WS_COMPARE(one->row.depth, other->row.depth);
    while (one->row.depth > other->row.depth)
        one = &all[one->parent];
    while (other->row.depth > one->row.depth)
        other = &all[other->parent];
    if (one == other)
        return deeper;
    while (one->parent != other->parent) {
        one = &all[one->parent];
        other = &all[other->parent];
    }
    const int order = by_cost(&one->row, &other->row, tabulator->columns);
    return order ? order : WS_COMPARE(one, other);
}

void ws_tabulate(struct ws_labels *labels, const struct ws_hotspots *hotspots,
                 const struct ws_table_shape *shape, ws_hist_rows *rows)
{
    WS_CLEANUP(tabulator_deinit)
    struct tabulator tabulator = {.scratch.parent = labels->arena,
                                  .labels = labels,
                                  .profile = labels->binaries->profile,
                                  .columns = hotspots->columns.count,
                                  .shape = shape};
    tabulator.by_code = shape->functions.count;
    WS_EACH (key, shape->keys) {
        tabulator.by_context |= *key < WS_KEY_MODULE;
        tabulator.by_line |= *key == WS_KEY_LINE;
        tabulator.by_code |= *key >= WS_KEY_MODULE;
    }
    if (shape->children && !(tabulator.sole_rows = WS_NEW(&tabulator.scratch, struct cached_row,
                                                          tabulator.profile->locations.count)))
        return;
    if (tabulator.by_code)
        ws_find_sampled_functions(labels->binaries);
    WS_EACH (entry, tabulator.profile->entries) {
        const int column = hotspots->column_of[entry->key.event];
        if (column >= 0)
            add_entry(&tabulator, entry, column);
    }
    const size_t count = tabulator.sums.count;
    uint32_t *order = WS_NEW(&tabulator.scratch, uint32_t, count + 1);
    if (!order || labels->arena->failed || !WS_RESERVE(labels->arena, *rows, count))
        return;
    for (uint32_t i = 0; i < count; i++) {
        order[i] = i;
        for (size_t column = 0; shape->children && column < tabulator.columns; column++)
            tabulator.sums.at[i].row.total[column] =
                tabulator.totals.at[i * tabulator.columns + column].cost;
    }
    qsort_r(order, count, sizeof(*order), by_position, &tabulator);
    for (size_t i = 0; i < count; i++)
        WS_PUSH(labels->arena, *rows, tabulator.sums.at[order[i]].row);
}
