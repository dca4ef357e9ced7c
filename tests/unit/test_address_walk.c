/* The strides that are found in the addresses of made-up loop nests. */
#include "fake/testing.h"

#include "analysis/loops/address_walk.h"
#include "base/vec.h"

#define BASE UINT64_C(0x7f0000000000)

struct nest {
    int64_t stride;
    int64_t outer_stride;
    int64_t trips;
};

/* A window sees `count` of the nest's iterations, from the one numbered `first`. */
static void add_window(struct ws_address_walk *walk, uint32_t window, struct nest nest,
                       int64_t first, int64_t count)
{
    for (int64_t i = first; i < first + count; i++)
        ws_walk_add(
            walk, window,
            BASE + (uint64_t)(i / nest.trips * nest.outer_stride + i % nest.trips * nest.stride));
}

static void a_nest_has_both_strides_and_its_trips_wherever_windows_begin(void **state)
{
    (void)state;
    static const struct nest nests[] = {
        {8, 4096, 100}, {-8, 4096, 100}, {4, -400, 40},  {8, 0, 50},     {8, 8, 50},
        {4096, 8, 100}, {4096, -8, 100}, {-4096, 8, 30}, {4096, 0, 100}, {64, 8192, 100},
        {400, 4, 4},    {4, 64, 4},      {0, 8, 20},
    };
    for (size_t i = 0; i < WS_LENGTH(nests); i++) {
        struct ws_address_walk walk = {0};
        for (uint32_t window = 0; window < 4; window++)
            add_window(&walk, window, nests[i], INT64_C(37) * window, 40 * nests[i].trips);
        assert_true(ws_walk_is_regular(&walk));
        assert_int_equal(walk.stride.value, nests[i].stride);
        assert_within(ws_walk_outer_stride(&walk), (double)nests[i].outer_stride, 0);
        /* Each window cuts one of its 40 runs short. */
        assert_within(ws_walk_run_length(&walk) / (double)nests[i].trips, 1, 0.03);
    }
}

static void one_turn_of_a_long_column_gives_its_length(void **state)
{
    (void)state;
    struct ws_address_walk walk = {0};
    add_window(&walk, 0, (struct nest){.stride = 6144, .outer_stride = 8, .trips = 5000}, 4990, 20);
    assert_within(ws_walk_outer_stride(&walk), 8, 0);
    assert_within(ws_walk_run_length(&walk), 5000, 0);
}

static void a_run_that_slides_down_its_column_steps_by_a_row(void **state)
{
    (void)state;
    struct ws_address_walk walk = {0};
    add_window(&walk, 0, (struct nest){.stride = 400, .outer_stride = 400, .trips = 9}, 0, 90);
    assert_within(ws_walk_step_between_runs(&walk), 400, 0);
    assert_within(ws_walk_outer_stride(&walk), 0, 0);
}

static void the_gap_between_windows_is_no_step(void **state)
{
    (void)state;
    const struct nest endless = {.stride = 16, .trips = INT64_MAX};
    struct ws_address_walk walk = {0};
    add_window(&walk, 0, endless, 5000, 101);
    add_window(&walk, 1, endless, 1000, 101);
    assert_true(ws_walk_is_regular(&walk));
    assert_int_equal(walk.ended_runs, 0);
    assert_true(isnan(ws_walk_outer_stride(&walk)));
    assert_within(ws_walk_run_length(&walk), 100, 0);
    assert_int_equal(walk.addresses.at[0].start, BASE + 16000);
    assert_int_equal(walk.addresses.at[0].end, BASE + 81600);
}

static void windows_in_other_columns_are_told_from_those_further_down(void **state)
{
    (void)state;
    const struct nest columns = {.stride = 4096, .outer_stride = 8, .trips = 100000};
    struct ws_address_walk across = {0};
    struct ws_address_walk down = {0};
    for (uint32_t window = 0; window < 10; window++) {
        add_window(&across, window, columns, 20 * columns.trips * window, 50);
        add_window(&down, window, columns, INT64_C(777) * window, 50);
    }
    assert_true(ws_walk_changes_column(&across));
    assert_false(ws_walk_changes_column(&down));
}

static void scattered_addresses_have_no_stride(void **state)
{
    (void)state;
    struct ws_address_walk squares = {0};
    struct ws_address_walk with_one_run = {0};
    assert_false(ws_walk_is_regular(&squares));
    add_window(&with_one_run, 0, (struct nest){.stride = 8, .trips = 100}, 0, 100);
    for (uint64_t i = 0; i < 1000; i++) {
        ws_walk_add(&squares, 0, BASE + 8 * i * i);
        ws_walk_add(&with_one_run, 0, BASE + 8 * i * i);
    }
    assert_false(ws_walk_is_regular(&squares));
    assert_false(ws_walk_is_regular(&with_one_run));
}

/* A prefetch can name any address that a trace can hold. UBSan is the judge. */
static void the_gaps_between_mappings_are_no_data(void **state)
{
    (void)state;
    const uint64_t starts[] = {0x7f0000000000, 0x404000, 0x7ffc00000000, 0x550000000000};
    struct ws_address_walk walk = {0};
    for (uint64_t offset = 0; offset <= 1000; offset++) {
        for (size_t i = 0; i < WS_LENGTH(starts); i++)
            ws_walk_add(&walk, 0, starts[i] + offset);
    }
    assert_int_equal(ws_ranges_bytes(&walk.addresses), 4000);
}

static void a_large_array_is_one_range_in_any_order(void **state)
{
    (void)state;
    struct ws_address_walk walk = {0};
    /* The first steps are of many gigabytes, and all 4,096 leave gaps of 16 MB. */
    for (uint64_t i = 0; i < 4096; i++)
        ws_walk_add(&walk, 0, BASE + (i * 1597 % 4096 << 24));
    assert_int_equal(walk.addresses.count, 1);
    assert_int_equal(ws_ranges_bytes(&walk.addresses), UINT64_C(4095) << 24);
}

static void extreme_addresses_do_not_overflow(void **state)
{
    (void)state;
    const uint64_t last = (UINT64_C(1) << 56) - 1;
    const uint64_t ends[] = {0, 1, last / 4, last / 2, last / 2 + 1, last};
    struct ws_address_walk walk = {0};
    for (uint32_t i = 0; i < WS_LENGTH(ends) * WS_LENGTH(ends); i++) {
        for (uint64_t step = 0; step < 4; step++)
            ws_walk_add(&walk, i / 4,
                        (ends[i / WS_LENGTH(ends)] + step * ends[i % WS_LENGTH(ends)]) & last);
        (void)ws_walk_changes_column(&walk);
        assert_true(ws_ranges_bytes(&walk.addresses) <= last &&
                    isfinite(ws_walk_run_length(&walk)));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_nest_has_both_strides_and_its_trips_wherever_windows_begin),
        cmocka_unit_test(one_turn_of_a_long_column_gives_its_length),
        cmocka_unit_test(a_run_that_slides_down_its_column_steps_by_a_row),
        cmocka_unit_test(the_gap_between_windows_is_no_step),
        cmocka_unit_test(windows_in_other_columns_are_told_from_those_further_down),
        cmocka_unit_test(scattered_addresses_have_no_stride),
        cmocka_unit_test(the_gaps_between_mappings_are_no_data),
        cmocka_unit_test(a_large_array_is_one_range_in_any_order),
        cmocka_unit_test(extreme_addresses_do_not_overflow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
