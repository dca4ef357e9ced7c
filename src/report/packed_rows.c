#include "report/packed_rows.h"

#include "base/text.h"

struct ws_row_shape {
    size_t count;
    /* The cells of the row that was packed or unpacked last. */
    struct ws_cell *cells;
    double *smallest;
    double *largest;
    /* The shape that last came after this one, which is likely to do so again. */
    uint32_t follower;
};

static bool has_number(const struct ws_cell *cell)
{
    return cell->has_value && !isnan(cell->value);
}

static bool same_text(const char *one, const char *other)
{
    return one == other || ws_streq(one, other);
}

static bool fits(const struct ws_row_shape *shape, const struct ws_cell *cells, size_t count)
{
    bool same = shape->count == count;
    for (size_t i = 0; same && i < count; i++) {
        const struct ws_cell *one = &shape->cells[i];
        const struct ws_cell *other = &cells[i];
        same = one->has_value == other->has_value && has_number(one) == has_number(other) &&
               one->approximate == other->approximate && one->decimals == other->decimals &&
               same_text(one->unit.name, other->unit.name) && same_text(one->text, other->text) &&
               same_text(one->prefix, other->prefix) && same_text(one->suffix, other->suffix);
    }
    return same;
}

static uint64_t hash_of(const struct ws_cell *cells, size_t count)
{
    uint64_t hash = count;
    for (const struct ws_cell *cell = cells; cell < cells + count; cell++) {
        const char *const texts[] = {cell->text, cell->prefix, cell->suffix};
        for (size_t i = 0; i < WS_LENGTH(texts); i++)
            hash = ws_hash_step(hash, texts[i] ? ws_name_hash(texts[i]) : 0);
    }
    return hash;
}

static bool add_shape(struct ws_packed_rows *packed, const struct ws_cell *cells, size_t count)
{
    struct ws_arena *arena = packed->arena;
    const struct ws_row_shape shape = {.count = count,
                                       .cells = WS_NEW(arena, struct ws_cell, count),
                                       .smallest = WS_NEW(arena, double, count),
                                       .largest = WS_NEW(arena, double, count)};
    if (!shape.cells || !shape.smallest || !shape.largest)
        return false;
    for (size_t i = 0; i < count; i++) {
        shape.cells[i] = cells[i];
        shape.cells[i].text = ws_copy(arena, cells[i].text);
        shape.cells[i].prefix = ws_copy(arena, cells[i].prefix);
        shape.cells[i].suffix = ws_copy(arena, cells[i].suffix);
        shape.smallest[i] = shape.largest[i] = cells[i].value;
    }
    return WS_APPEND(arena, packed->shapes, shape) != NULL;
}

/* NULL when memory is out. */
static struct ws_row_shape *shape_of(struct ws_packed_rows *packed, const struct ws_cell *cells,
                                     size_t count)
{
    if (packed->rows.count) {
        const struct ws_row_shape *last =
            &packed->shapes.at[packed->rows.at[packed->rows.count - 1]];
        if (fits(&packed->shapes.at[last->follower], cells, count))
            return &packed->shapes.at[last->follower];
    }
    packed->shape_keys.table.arena = packed->arena;
    for (uint64_t key[2] = {hash_of(cells, count), 0}; !packed->arena->failed; key[1]++) {
        const uint32_t found = ws_intern(packed->arena, &packed->shape_keys, key, sizeof(key));
        if (found == packed->shapes.count && !add_shape(packed, cells, count))
            return NULL;
        if (fits(&packed->shapes.at[found], cells, count))
            return &packed->shapes.at[found];
    }
    return NULL;
}

void ws_pack_row(struct ws_packed_rows *packed, const struct ws_cell *cells, size_t count)
{
    struct ws_row_shape *shape = shape_of(packed, cells, count);
    if (!shape || !WS_BUFFER_RESERVE(packed->arena, packed->values, packed->values.count + count))
        return;
    const uint32_t number = (uint32_t)(shape - packed->shapes.at);
    if (packed->rows.count)
        packed->shapes.at[packed->rows.at[packed->rows.count - 1]].follower = number;
    WS_BUFFER_PUSH(packed->arena, packed->rows, number);
    for (size_t i = 0; i < count; i++) {
        const double value = cells[i].value;
        if (!has_number(&cells[i]))
            continue;
        packed->values.at[packed->values.count++] = value;
        shape->smallest[i] = value < shape->smallest[i] ? value : shape->smallest[i];
        shape->largest[i] = value > shape->largest[i] ? value : shape->largest[i];
    }
}

struct ws_report_row ws_unpack_row(const struct ws_packed_rows *packed,
                                   struct ws_packed_cursor *cursor)
{
    const struct ws_row_shape *shape = &packed->shapes.at[packed->rows.at[cursor->row++]];
    for (size_t i = 0; i < shape->count; i++) {
        if (has_number(&shape->cells[i]))
            shape->cells[i].value = packed->values.at[cursor->value++];
    }
    return (struct ws_report_row){.cells = {.at = shape->cells, .count = shape->count}};
}

void ws_add_widest_rows(struct ws_report *report, const struct ws_packed_rows *packed,
                        struct ws_report_table *table)
{
    WS_EACH (shape, packed->shapes) {
        const double *const extremes[] = {shape->smallest, shape->largest};
        for (size_t end = 0; end < WS_LENGTH(extremes); end++) {
            for (size_t i = 0; i < shape->count; i++)
                shape->cells[i].value = extremes[end][i];
            ws_add_row(report, table, shape->cells, shape->count);
        }
    }
}
