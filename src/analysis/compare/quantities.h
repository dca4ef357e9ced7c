/* Lists a column's values, each with its standard error from run to run. */
#pragma once

#include "catalog/catalog.h"
#include "model/comparison.h"

/* One value of one column. The row has no estimates or changes yet. */
struct ws_quantity {
    struct ws_compared row;
    struct ws_estimate estimate;
};
typedef WS_VEC(struct ws_quantity) ws_quantities;

/* It also sets the column's basis. */
struct ws_error *ws_list_quantities(struct ws_arena *arena, struct ws_catalog *catalog,
                                    struct ws_comparison_column *column, ws_quantities *quantities);

/* The rows of WS_ROW_TOTAL, in the order in which they are shown. */
extern const char *const ws_total_names[5];
