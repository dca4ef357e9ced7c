/*
 * The model of run-ahead windows, on constructed traces. They are of arm64 code, which any host can
 * decode. An LRU cache of C bytes holds C / W of a set of W bytes that is read at random.
 */
#include "fake/testing.h"

#include "analysis/topdown/windows.h"
#include "source/runahead/model/window_model.h"

#include <unistd.h>

#define KB UINT64_C(1024)
#define MB (KB * KB)
#define HEAP UINT64_C(0x7f0000000000)

enum {
    /* Beyond any real one. */
    PID = 1 << 23,
    JIT_MODULE = 1,
    MAX_ITERATIONS = 8000,
    /* Where the loops are. */
    CHASE = 0x100000,
    DIVIDE = 0x200000,
    UNSEEN = 0x300000,
};

struct fixture {
    struct ws_arena arena;
    struct ws_catalog catalog;
    struct ws_model core;
    struct ws_window_model *model;
    struct ws_group group;
    struct ws_program_mapping heap;
    struct ws_window_trace trace;
    uint64_t account;
    uint64_t random;
    uint64_t words[2 * MAX_ITERATIONS];
};

static void must(struct ws_error *error)
{
    assert_string_equal(error ? error->message : "", "");
}

static int set_up(void **state)
{
    static struct fixture fixture;
    fixture = (struct fixture){.heap = {.start = HEAP, .end = HEAP + 256 * MB}, .random = 1};
    const struct ws_core *core = NULL;
    must(ws_catalog_init(&fixture.catalog));
    must(ws_catalog_core(&fixture.catalog, "neoverse-v2", &core));
    must(ws_model_of(&fixture.catalog, core, &fixture.core));
    fixture.core.l2.size = 1 * MB;
    fixture.core.l3.size = 8 * MB;
    fixture.core.tlb.second = 2048;
    must(ws_window_model_create(&fixture.core, &fixture.model));
    fixture.group = ws_window_group(&fixture.arena);
    *state = &fixture;
    return 0;
}

static int tear_down(void **state)
{
    struct fixture *fixture = *state;
    ws_window_model_destroy(fixture->model);
    ws_catalog_deinit(&fixture->catalog);
    ws_arena_deinit(&fixture->arena);
    return 0;
}

static uint64_t below(struct fixture *fixture, uint64_t limit)
{
    fixture->random = fixture->random * 6364136223846793005U + 1442695040888963407U;
    return (fixture->random >> 24) % limit;
}

static void iterate(struct fixture *fixture, uint64_t offset)
{
    fixture->words[fixture->trace.word_count++] = 0;
    fixture->words[fixture->trace.word_count++] = HEAP + offset;
}

static void feed(struct fixture *fixture, const struct ws_window_trace *trace)
{
    static const struct ws_thread_state registers;
    const struct ws_sampled_window window = {
        .trace = trace, .start = &registers, .end = &registers, .user_ns = 1000000};
    must(ws_window_model_add(fixture->model, &window, &fixture->account, 1));
}

/* Adds a window of a loop of "ldr x0, [x0]", or else of "udiv x0, x0, x1". */
static void add_window(struct fixture *fixture, uint64_t address)
{
    static const uint8_t chase[] = {0x00, 0x00, 0x40, 0xf9, 0xff, 0xff, 0xff, 0x17};
    static const uint8_t divide[] = {0x00, 0x08, 0xc1, 0x9a, 0xff, 0xff, 0xff, 0x17};
    const struct ws_window_block block = {.traced = {.address = address,
                                                     .offset = address,
                                                     .instruction_count = 2,
                                                     .access_count = address == CHASE,
                                                     .lengths = (const uint8_t[]){4, 4},
                                                     .code = address == CHASE ? chase : divide,
                                                     .accesses = (const uint8_t[]){0}},
                                          .path = "",
                                          .serial = address};
    struct ws_window_trace trace = fixture->trace;
    trace.pid = PID;
    trace.tid = trace.tid ? trace.tid : PID;
    trace.mappings = (ws_program_mappings){.at = &fixture->heap, .count = 1};
    trace.blocks = &block;
    trace.block_count = 1;
    trace.words = fixture->words;
    trace.instructions = 2 * trace.word_count / (1 + block.traced.access_count);
    feed(fixture, &trace);
    fixture->trace = (struct ws_window_trace){0};
}

/* Each window reads 1,000 of `count` places at random. */
static void chase(struct fixture *fixture, int windows, uint64_t count, uint64_t spacing)
{
    for (int window = 0; window < windows; window++) {
        for (int i = 0; i < 1000; i++)
            iterate(fixture, below(fixture, count) * spacing);
        add_window(fixture, CHASE);
    }
}

/* Each window reads 128 KB in order, from anywhere in the first `size` bytes. */
static void scan(struct fixture *fixture, int windows, uint64_t size)
{
    for (int window = 0; window < windows; window++) {
        const uint64_t start = below(fixture, size / WS_LINE) * WS_LINE;
        for (uint64_t at = 0; at < 128 * KB; at += WS_LINE)
            iterate(fixture, (start + at) % size);
        add_window(fixture, CHASE);
    }
}

static void divide(struct fixture *fixture, int windows, size_t iterations)
{
    for (int window = 0; window < windows; window++) {
        memset(fixture->words, 0, iterations * sizeof(*fixture->words));
        fixture->trace.word_count = iterations;
        add_window(fixture, DIVIDE);
    }
}

static const double *read_slice(struct fixture *fixture, size_t slice, double user_ns)
{
    ws_window_model_read(fixture->model, &fixture->arena, &fixture->group,
                         &(struct ws_window_reading){
                             .account = fixture->account, .user_ns = user_ns, .slice = slice});
    return ws_group_edit(&fixture->arena, &fixture->group, 0, slice) + WS_FIRST_COUNT;
}

static void check_loads(const double *counts, double from_l3, double from_dram)
{
    assert_within(counts[WS_SIM_FROM_L3] / counts[WS_SIM_LOADS], from_l3, 0.08);
    assert_within(counts[WS_SIM_FROM_DRAM] / counts[WS_SIM_LOADS], from_dram, 0.08);
}

static double share(const double *counts, size_t kind)
{
    return counts[kind] / counts[WS_SIMULATED_SLOTS];
}

static void a_set_that_fits_l2_is_there_from_the_first_window(void **state)
{
    chase(*state, 1, 512 * KB / WS_LINE, WS_LINE);
    check_loads(read_slice(*state, 0, 1e6), 0, 0);
}

static void a_set_that_fits_l3_is_there_from_the_first_window(void **state)
{
    chase(*state, 1, 4 * MB / WS_LINE, WS_LINE);
    check_loads(read_slice(*state, 0, 1e6), 3.0 / 4, 0);
}

static void l3_holds_half_of_a_set_of_twice_its_size_early_and_late(void **state)
{
    for (size_t slice = 0; slice < 3; slice++) {
        chase(*state, slice ? 120 : 5, 16 * MB / WS_LINE, WS_LINE);
        check_loads(read_slice(*state, slice, 1e6), 7.0 / 16, 0.5);
    }
}

static void a_large_set_is_in_dram_and_beyond_the_tlb(void **state)
{
    chase(*state, 3, 256 * MB / WS_LINE, WS_LINE);
    const double *counts = read_slice(*state, 0, 1e6);
    check_loads(counts, 7.0 / 256, 248.0 / 256);
    assert_within(counts[WS_SIM_WALKS] / counts[WS_SIM_LOADS], 1 - 2048.0 / 65536, 0.05);
}

static void one_line_on_each_page_misses_only_the_tlb(void **state)
{
    chase(*state, 3, 8192, WS_PAGE + WS_LINE);
    const double *counts = read_slice(*state, 0, 1e6);
    check_loads(counts, 0, 0);
    assert_within(counts[WS_SIM_WALKS] / counts[WS_SIM_LOADS], 1 - 2048.0 / 8192, 0.08);
}

static void the_space_between_arrays_is_not_in_the_working_set(void **state)
{
    struct fixture *fixture = *state;
    for (int i = 0; i < 1000; i++)
        iterate(fixture, below(fixture, 16) * 16 * MB + below(fixture, 4096) * WS_LINE);
    add_window(fixture, CHASE);
    check_loads(read_slice(fixture, 0, 1e6), 3.0 / 4, 0);
}

static double dram_share(const double *counts)
{
    return share(counts, WS_SLOTS_DRAM_LATENCY) + share(counts, WS_SLOTS_DRAM_BANDWIDTH);
}

static void a_scan_of_a_small_part_of_a_mapping_stays_in_the_caches(void **state)
{
    scan(*state, 3, 3 * MB);
    read_slice(*state, 0, 1e6);
    scan(*state, 5, 3 * MB);
    assert_within(dram_share(read_slice(*state, 1, 1e6)), 0, 0.01);
}

/* The windows cover 5 MB, which L3 could hold, but the scan has come round since each. */
static void a_scan_beyond_l3_finds_nothing_that_an_old_window_left(void **state)
{
    struct fixture *fixture = *state;
    scan(fixture, 20, 32 * MB);
    const uint64_t seed = fixture->random;
    scan(fixture, 20, 32 * MB);
    const double first_time = dram_share(read_slice(fixture, 0, 1e6));
    assert_true(first_time > 0.3);
    fixture->random = seed;
    scan(fixture, 1, 32 * MB);
    assert_within(dram_share(read_slice(fixture, 1, 1e6)), first_time, 0.1);
}

static void a_new_page_is_in_the_cache_since_the_kernel_zeroes_it(void **state)
{
    struct fixture *fixture = *state;
    uint64_t pages[500];
    for (size_t i = 0; i < WS_LENGTH(pages); i++) {
        pages[i] = HEAP + (i * 128 + below(fixture, 128)) * WS_PAGE;
        iterate(fixture, pages[i] - HEAP + below(fixture, WS_PAGE / 8) * 8);
    }
    fixture->trace.untouched_pages = pages;
    fixture->trace.untouched_page_count = WS_LENGTH(pages);
    add_window(fixture, CHASE);
    check_loads(read_slice(fixture, 0, 1e6), 0, 0);
}

static double slots_in(const struct fixture *fixture, double ns)
{
    return ns * fixture->core.core.mhz / 1000 * fixture->core.core.width;
}

/* The divides are 4 times the instructions, and a small part of the cycles, of the chase. */
static void windows_stand_for_equal_times(void **state)
{
    struct fixture *fixture = *state;
    chase(fixture, 4, 256 * MB / WS_LINE, WS_LINE);
    for (int window = 0; window < 4; window++) {
        fixture->trace.end = WS_WINDOW_SYSTEM_CALL;
        divide(fixture, 1, 4000);
    }
    const double *counts = read_slice(fixture, 0, 3e9);
    assert_within(counts[WS_SIMULATED_SLOTS], slots_in(fixture, 3e9), 1);
    assert_within(share(counts, WS_SLOTS_CORE), 0.5, 0.03);
    assert_within(counts[WS_WINDOWS_COUNTER], 8, 0.01);
    const struct ws_window_evidence evidence =
        ws_window_evidence_of(&fixture->group, (struct ws_window){.end = 1});
    assert_within(evidence.dispersion, 1, 0.1);
}

static void a_window_that_was_cut_to_nothing_says_nothing(void **state)
{
    struct fixture *fixture = *state;
    chase(fixture, 1, 256 * MB / WS_LINE, WS_LINE);
    fixture->trace.end = WS_WINDOW_OUT_OF_TIME;
    divide(fixture, 1, 20);
    const double *counts = read_slice(fixture, 0, 1e6);
    assert_within(share(counts, WS_SLOTS_CORE), 0, 0.01);
    assert_within(counts[WS_WINDOWS_COUNTER], 1, 0.01);
}

static void no_time_is_lost_and_accounts_stay_apart(void **state)
{
    struct fixture *fixture = *state;
    assert_within(read_slice(fixture, 0, 1e6)[WS_SIMULATED_SLOTS], 0, 0);
    chase(fixture, 2, 256 * MB / WS_LINE, WS_LINE);
    fixture->account = 7;
    divide(fixture, 1, 8000);
    fixture->account = 0;
    const double *counts = read_slice(fixture, 1, 2e6);
    assert_within(counts[WS_SIMULATED_SLOTS], slots_in(fixture, 3e6), 1);
    assert_within(share(counts, WS_SLOTS_CORE), 0, 0.01);
    counts = read_slice(fixture, 2, 4e6);
    assert_within(counts[WS_SIMULATED_SLOTS], slots_in(fixture, 4e6), 1);
    assert_within(counts[WS_WINDOWS_COUNTER], 0, 0);
}

/* Nine windows stand for 1 ms each, and the last for 91. */
static void a_window_that_stands_for_most_of_the_time_counts_as_about_one(void **state)
{
    struct fixture *fixture = *state;
    for (size_t slice = 0; slice < 10; slice++) {
        chase(fixture, 1, 256 * MB / WS_LINE, WS_LINE);
        read_slice(fixture, slice, 1e6);
    }
    read_slice(fixture, 10, 90e6);
    const struct ws_window_evidence evidence =
        ws_window_evidence_of(&fixture->group, (struct ws_window){.end = 11});
    assert_within(evidence.windows, 10, 0.01);
    assert_within(evidence.effective_windows, 100.0 * 100 / (9 + 91 * 91), 0.01);
}

static void add_samples(struct ws_profile *profile, uint32_t module, uint64_t address,
                        uint64_t samples)
{
    struct ws_hist_entry *entry = WS_ROW(&profile->arena, profile->entries,
                                         .context = ws_profile_context(profile, 0, -1, -1, -1),
                                         .location = ws_profile_location(profile, module, address));
    assert_non_null(entry);
    entry->cost = (struct ws_cost){.samples = samples, .period = samples * 1000000};
}

static struct ws_profile *create_profile(struct fixture *fixture)
{
    struct ws_profile *profile = ws_profile_create(&fixture->arena);
    assert_non_null(profile);
    ws_profile_add_module(
        profile,
        &(struct ws_module){.kind = WS_MODULE_ANONYMOUS, .path = "", .name = "JIT", .pid = PID});
    return profile;
}

static void fill_profile(struct fixture *fixture, struct ws_profile *profile)
{
    struct ws_binaries *binaries = NULL;
    must(ws_binaries_open(&fixture->arena, profile, &(struct ws_symbol_options){0}, &binaries));
    must(ws_window_model_fill_profile(fixture->model, profile, binaries, &fixture->group));
}

static double slots_at(const struct ws_profile *profile, uint64_t address)
{
    double slots = 0;
    WS_EACH (entry, profile->simulated) {
        if (profile->locations.at[entry->key.location].key.offset / WS_PAGE == address / WS_PAGE)
            slots += (double)ws_slots_from(&entry->events, 0);
    }
    return slots;
}

static void the_timer_gives_each_place_its_time(void **state)
{
    struct fixture *fixture = *state;
    chase(fixture, 27, 256 * MB / WS_LINE, WS_LINE);
    read_slice(fixture, 0, 500e6);
    chase(fixture, 3, 256 * MB / WS_LINE, WS_LINE);
    divide(fixture, 3, 8000);
    read_slice(fixture, 1, 500e6);
    struct ws_profile *profile = create_profile(fixture);
    const uint32_t kernel = ws_profile_add_module(
        profile, &(struct ws_module){.kind = WS_MODULE_KERNEL, .path = "", .name = "kernel"});
    add_samples(profile, JIT_MODULE, CHASE + 4, 480);
    add_samples(profile, JIT_MODULE, DIVIDE + 4, 320);
    add_samples(profile, JIT_MODULE, UNSEEN, 200);
    add_samples(profile, kernel, CHASE, 5000);
    fill_profile(fixture, profile);

    assert_within(slots_at(profile, CHASE) / slots_in(fixture, 480e6), 1, 1e-4);
    assert_within(slots_at(profile, DIVIDE) / slots_in(fixture, 320e6), 1, 1e-4);
    assert_within(slots_at(profile, UNSEEN), 0, 0);
    assert_int_equal(profile->entries.count, 4);
    assert_int_equal(profile->branches.count, 2);
    const struct ws_window whole = {.end = 2};
    const double slots = ws_group_sum(&fixture->group, WS_SIMULATED_SLOTS, whole).scaled;
    assert_within(slots, slots_in(fixture, 1e9), 1);
    assert_within(ws_group_sum(&fixture->group, WS_SLOTS_CORE, whole).scaled / slots, 0.4, 0.02);
    const struct ws_runahead facts = ws_window_model_facts(fixture->model, &fixture->arena);
    assert_within(facts.windows, 33, 0);
    assert_within(facts.uncovered_percent, 20, 0.01);
    assert_within(facts.unreachable_percent, 20, 0.01);
}

/* "blr x0" calls one of two functions at random. Each is "ret", and then "b" goes round. */
static void a_mispredicted_call_costs_time_where_the_timer_sees_it(void **state)
{
    struct fixture *fixture = *state;
    static const uint8_t code[][4] = {
        {0x00, 0x00, 0x3f, 0xd6}, {0xff, 0xff, 0xff, 0x17}, {0xc0, 0x03, 0x5f, 0xd6}};
    const uint64_t addresses[] = {CHASE, CHASE + 4, DIVIDE, DIVIDE + 64};
    struct ws_window_block blocks[4];
    for (size_t i = 0; i < WS_LENGTH(blocks); i++)
        blocks[i] = (struct ws_window_block){.traced = {.address = addresses[i],
                                                        .offset = addresses[i],
                                                        .instruction_count = 1,
                                                        .lengths = (const uint8_t *)"\4",
                                                        .code = code[i < 2 ? i : 2]},
                                             .path = "",
                                             .serial = i};
    struct ws_window_trace trace = {
        .pid = PID, .tid = PID, .blocks = blocks, .block_count = 4, .words = fixture->words};
    while (trace.word_count < 15000) {
        fixture->words[trace.word_count++] = 0;
        fixture->words[trace.word_count++] = 2 + below(fixture, 1000) / 500;
        fixture->words[trace.word_count++] = 1;
    }
    feed(fixture, &trace);
    struct ws_profile *profile = create_profile(fixture);
    add_samples(profile, JIT_MODULE, CHASE, 10);
    add_samples(profile, JIT_MODULE, DIVIDE, 90);
    fill_profile(fixture, profile);
    double mispredicted = 0;
    WS_EACH (entry, profile->simulated)
        mispredicted += (double)entry->events.of[WS_SLOTS_MISPREDICTS];
    assert_true(mispredicted > 0.3 * slots_in(fixture, 100e6));
    const struct ws_branch_counts *call =
        WS_FIND_ROW(profile->branches, .location = ws_profile_location(profile, JIT_MODULE, CHASE));
    assert_non_null(call);
    assert_within((double)call->missed / (double)call->judged, 0.5, 0.05);
}

/* Gives a node of 50% its interval from the windows so far. */
static struct ws_topdown weigh(struct fixture *fixture, size_t slices, double unreachable_percent)
{
    struct ws_runahead facts = {.uncovered_percent = unreachable_percent,
                                .unreachable_percent = unreachable_percent};
    struct ws_measurement measurement = {.run.runahead = &facts};
    struct ws_topdown topdown = {.window.end = slices};
    WS_PUSH(&fixture->arena, measurement.counts.groups, fixture->group);
    WS_PUSH(&fixture->arena, topdown.nodes,
            (struct ws_metric_value){.name = "retiring", .value = 50, .low = NAN, .high = NAN});
    ws_weigh_windows(&fixture->arena, &measurement, &topdown);
    return topdown;
}

static void few_windows_or_unreachable_code_give_a_wide_interval(void **state)
{
    struct fixture *fixture = *state;
    chase(fixture, 1, 256 * MB / WS_LINE, WS_LINE);
    read_slice(fixture, 0, 1e6);
    assert_non_null(weigh(fixture, 1, 0).verdict.reason);
    assert_true(weigh(fixture, 1, 0).nodes.at->low < 10);
    chase(fixture, 40, 256 * MB / WS_LINE, WS_LINE);
    read_slice(fixture, 1, 40e6);
    assert_null(weigh(fixture, 2, 0).verdict.reason);
    assert_true(weigh(fixture, 2, 0).nodes.at->low > 47);
    /* If 40% of the time has none of this cause, its share is 30%. */
    assert_true(weigh(fixture, 2, 40).nodes.at->low <= 30);
    assert_non_null(weigh(fixture, 2, 60).verdict.reason);
}

static void a_refused_instruction_is_read_only_from_code(void **state)
{
    static const uint8_t divide[] = {0x00, 0x08, 0xc1, 0x9a};
    struct fixture *fixture = *state;
    const uint64_t address = (uintptr_t)divide;
    for (int is_code = 0; is_code < 2; is_code++) {
        fixture->heap =
            (struct ws_program_mapping){.start = address,
                                        .end = address + sizeof(divide),
                                        .rights = is_code ? WS_MAY_EXECUTE : WS_MAY_READ};
        fixture->trace = (struct ws_window_trace){.tid = getpid(),
                                                  .word_count = 100,
                                                  .end = WS_WINDOW_REFUSED_INSTRUCTION,
                                                  .end_address = address};
        add_window(fixture, DIVIDE);
        const struct ws_runahead facts = ws_window_model_facts(fixture->model, &fixture->arena);
        assert_int_equal(facts.refused_windows, is_code);
    }
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
    const struct CMUnitTest tests[] = {
        TEST(a_set_that_fits_l2_is_there_from_the_first_window),
        TEST(a_set_that_fits_l3_is_there_from_the_first_window),
        TEST(l3_holds_half_of_a_set_of_twice_its_size_early_and_late),
        TEST(a_large_set_is_in_dram_and_beyond_the_tlb),
        TEST(one_line_on_each_page_misses_only_the_tlb),
        TEST(the_space_between_arrays_is_not_in_the_working_set),
        TEST(a_scan_of_a_small_part_of_a_mapping_stays_in_the_caches),
        TEST(a_scan_beyond_l3_finds_nothing_that_an_old_window_left),
        TEST(a_new_page_is_in_the_cache_since_the_kernel_zeroes_it),
        TEST(windows_stand_for_equal_times),
        TEST(a_window_that_was_cut_to_nothing_says_nothing),
        TEST(no_time_is_lost_and_accounts_stay_apart),
        TEST(a_window_that_stands_for_most_of_the_time_counts_as_about_one),
        TEST(the_timer_gives_each_place_its_time),
        TEST(a_mispredicted_call_costs_time_where_the_timer_sees_it),
        TEST(few_windows_or_unreachable_code_give_a_wide_interval),
        TEST(a_refused_instruction_is_read_only_from_code),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
