/* Planning a measurement for a made-up core, with trials on the fake kernel. */
#include "unit/inline_core.h"

#include "source/pmu/planner.h"

/* Level 1 needs `a` and `b`, and each node of level 2 one more event. All divide by cycles. */
static const char CORE[] = "vendor amd\n"
                           "counters 6\n"
                           "clocks cycles\n"
                           "event cycles event=0x76\n"
                           "event a event=0x11\n"
                           "event b event=0x12\n"
                           "event c event=0x13\n"
                           "event d event=0x14\n"
                           "event e event=0x15\n"
                           "event dead event=0x16 nonzero=loop\n"
                           "node top = (a + b) / cycles\n"
                           "node first = c / cycles\n  parent top\n"
                           "node second = d / cycles\n  parent top\n"
                           "node third = dead / cycles\n"
                           "node third = e / cycles\n  parent top\n";

struct planned {
    struct ws_measurement measurement;
    struct ws_plan plan;
};

/* The core file promises six counters, and the kernel has `counters`. */
static struct planned plan_with(void **state, struct ws_arena *arena, int counters,
                                struct ws_plan_options options)
{
    struct ws_machine machine = {
        .kernel = boot(state, ws_format(arena, "system\npmu rules=amd general=%d\n", counters)),
        .description = {.virtual_machine = WS_NO},
        .vendor = WS_VENDOR_AMD,
    };
    WS_PUSH(arena, machine.types,
            (struct ws_machine_type){.description = {.pmu = "cpu", .revision = -1},
                                     .pmu_type = PERF_TYPE_RAW,
                                     .core = inline_core(arena, CORE)});
    const ws_requests none = {0};
    options.requests = &none;
    struct planned planned;
    ws_measurement_init(&planned.measurement, "test", WS_SOURCE_TIMER);
    planned.measurement.run.target = WS_TARGET_TASKS;
    assert_no_error(
        ws_plan_measurement(arena, &machine, &options, &planned.measurement, &planned.plan));
    assert_int_equal(planned.measurement.counts.groups.count, planned.plan.groups.count);
    return planned;
}

/* The core's groups in that state, such as "cycles a | cycles b". */
static const char *groups_in(struct ws_arena *arena, const struct ws_plan *plan,
                             enum ws_event_state state)
{
    ws_strings groups = {0};
    WS_EACH (group, plan->groups) {
        ws_strings names = {0};
        WS_EACH (event, group->events)
            WS_PUSH(arena, names, event->name);
        if (group->type != WS_NO_TYPE && group->role == WS_GROUP_COUNTS &&
            group->events.at->state == state)
            WS_PUSH(arena, groups, ws_strings_join(arena, &names, " ", " "));
    }
    return ws_strings_join(arena, &groups, " | ", " | ");
}

static void what_fits_is_one_group(void **state)
{
    WS_SCOPED_ARENA(arena);
    const struct planned planned = plan_with(state, &arena, 6, (struct ws_plan_options){0});
    assert_string_equal(groups_in(&arena, &planned.plan, WS_EVENT_COUNTED), "cycles a b c d e");
    assert_int_equal(planned.measurement.run.source, WS_SOURCE_PMU);
    assert_int_equal(planned.plan.passes, 1);
}

static void a_dead_event_is_reported_and_not_opened(void **state)
{
    WS_SCOPED_ARENA(arena);
    const struct planned planned = plan_with(state, &arena, 6, (struct ws_plan_options){0});
    assert_string_equal(groups_in(&arena, &planned.plan, WS_EVENT_DEAD), "dead");
}

static void trials_find_fewer_counters_and_level_1_keeps_half(void **state)
{
    WS_SCOPED_ARENA(arena);
    struct planned planned = plan_with(state, &arena, 3, (struct ws_plan_options){0});
    assert_string_equal(groups_in(&arena, &planned.plan, WS_EVENT_COUNTED),
                        "cycles a b | cycles c d | cycles a b | cycles e");
    planned = plan_with(state, &arena, 2, (struct ws_plan_options){0});
    assert_string_equal(
        groups_in(&arena, &planned.plan, WS_EVENT_COUNTED),
        "cycles a | cycles b | cycles c | cycles d | cycles a | cycles b | cycles e");
}

static void level_1_is_repeated_to_offset_the_samplers(void **state)
{
    WS_SCOPED_ARENA(arena);
    const struct ws_sampling_plan sampling = {0};
    const struct planned planned =
        plan_with(state, &arena, 3, (struct ws_plan_options){.sampling = &sampling});
    const size_t level_2_groups = 2;
    size_t copies = 0;
    WS_EACH (group, planned.plan.groups)
        copies += group->level_1;
    assert_int_equal(copies, level_2_groups + WS_MAX_SAMPLER_GROUPS);
}

static void multiplexed_groups_are_opened_once(void **state)
{
    WS_SCOPED_ARENA(arena);
    const struct planned planned =
        plan_with(state, &arena, 3, (struct ws_plan_options){.time_sliced = true});
    assert_string_equal(groups_in(&arena, &planned.plan, WS_EVENT_COUNTED),
                        "cycles a b | cycles c d | cycles e");
    int time_slice = 0;
    WS_EACH (group, planned.plan.groups) {
        const bool counts = group->type != WS_NO_TYPE && group->role == WS_GROUP_COUNTS &&
                            group->events.at->state == WS_EVENT_COUNTED;
        assert_int_equal(group->time_slice, counts ? ++time_slice : 0);
    }
}

static void without_multiplexing_each_group_has_its_own_pass(void **state)
{
    WS_SCOPED_ARENA(arena);
    const struct planned planned =
        plan_with(state, &arena, 3, (struct ws_plan_options){.no_multiplex = true});
    assert_string_equal(groups_in(&arena, &planned.plan, WS_EVENT_COUNTED),
                        "cycles a b | cycles c d | cycles e");
    int pass = 0;
    WS_EACH (group, planned.plan.groups) {
        if (group->type != WS_NO_TYPE && group->events.at->state == WS_EVENT_COUNTED)
            assert_int_equal(group->pass, pass++);
    }
    assert_int_equal(planned.plan.passes, 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FAKE_TEST(what_fits_is_one_group),
        FAKE_TEST(a_dead_event_is_reported_and_not_opened),
        FAKE_TEST(trials_find_fewer_counters_and_level_1_keeps_half),
        FAKE_TEST(level_1_is_repeated_to_offset_the_samplers),
        FAKE_TEST(multiplexed_groups_are_opened_once),
        FAKE_TEST(without_multiplexing_each_group_has_its_own_pass),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
