/*
 * Holds the rows of a long table in little memory. Most rows differ only in their numbers, so each
 * is kept as its numbers and a reference to the rest, which is called its shape.
 */
#pragma once

#include "base/buffer.h"
#include "base/table.h"
#include "report/report.h"

/* Set the arena, and zero the rest. */
struct ws_packed_rows {
    struct ws_arena *arena;
    WS_VEC(struct ws_row_shape) shapes;
    ws_interner shape_keys;
    WS_BUFFER(uint32_t) rows;
    WS_BUFFER(double) values;
};

/* Adds a row of cells without margins. Their texts are copied. */
void ws_pack_row(struct ws_packed_rows *packed, const struct ws_cell *cells, size_t count);

/* Where reading has got to. Start with it zeroed. */
struct ws_packed_cursor {
    size_t row;
    size_t value;
};
/* Returns the next row, which is valid until another is taken. */
struct ws_report_row ws_unpack_row(const struct ws_packed_rows *packed,
                                   struct ws_packed_cursor *cursor);
/* Adds to the table, for each shape, a row with its smallest numbers and one with its largest. */
void ws_add_widest_rows(struct ws_report *report, const struct ws_packed_rows *packed,
                        struct ws_report_table *table);
