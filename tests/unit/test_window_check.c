/* whystall accepts only a sound trace from the process that runs ahead. */
#include "fake/testing.h"

#include "source/runahead/executor/check.h"

static struct ws_copy_shared shared;
static struct ws_checked_trace checked;

/* Two runs of `push rax; nop`. */
static void write_sound_shared_memory(void)
{
    memcpy(shared.block_bytes, (uint8_t[]){0x50, 0x90, 1, 1, WS_TRACED_STORE}, 5);
    shared.blocks[7] = (struct ws_copy_block){.address = 0x1010,
                                              .lengths = 2,
                                              .accesses = 4,
                                              .size = 2,
                                              .instruction_count = 2,
                                              .access_count = 1};
    memcpy(shared.words, (uint64_t[]){7, 0x5008, 7, 0x5000}, 4 * sizeof(uint64_t));
    shared.word_count = 4;
    shared.end = WS_WINDOW_SYSTEM_CALL;
}

static bool is_accepted(uint64_t max_instructions, struct ws_window_trace *trace)
{
    struct ws_program_mapping text = {
        .start = 0x1000, .end = 0x2000, .offset = 0x300, .path = "/a"};
    return ws_check_trace(&checked, &shared, &(ws_program_mappings){&text, 1, 1}, max_instructions,
                          trace);
}

static void a_trace_does_not_change_with_the_shared_memory(void **state)
{
    (void)state;
    struct ws_window_trace trace;
    write_sound_shared_memory();
    assert_true(is_accepted(4, &trace));
    shared.words[1] = shared.block_bytes[0] = 0;
    assert_memory_equal(trace.words, ((uint64_t[]){0, 0x5008, 0, 0x5000}), 4 * sizeof(uint64_t));
    assert_int_equal(trace.blocks[0].traced.code[0], 0x50);
    assert_int_equal(trace.blocks[0].traced.offset, 0x310);
    assert_int_equal(trace.instructions, 4);
}

static void addresses_lose_their_top_byte(void **state)
{
    (void)state;
    struct ws_window_trace trace;
    write_sound_shared_memory();
    shared.words[1] = UINT64_MAX;
    shared.words[3] = UINT64_C(0xb400000000005000);
    assert_true(is_accepted(4, &trace));
    assert_int_equal(trace.words[1], (UINT64_C(1) << 56) - 1);
    assert_int_equal(trace.words[3], 0x5000);
}

#define REJECTS(change)                       \
    do {                                      \
        write_sound_shared_memory();          \
        change;                               \
        assert_false(is_accepted(4, &trace)); \
    } while (0)

static void damaged_shared_memory_is_rejected(void **state)
{
    (void)state;
    struct ws_window_trace trace;
    write_sound_shared_memory();
    assert_false(is_accepted(3, &trace));
    REJECTS(shared.word_count = 3);
    REJECTS(shared.word_count = WS_COPY_MAX_WORDS + 1);
    REJECTS(shared.end = WS_WINDOW_ENDS);
    REJECTS(shared.words[2] = WS_COPY_MAX_BLOCKS);
    REJECTS(shared.words[2] = 8);
    REJECTS(shared.blocks[7].address = 0x2000);
    REJECTS(shared.blocks[7].size = 3);
    REJECTS(shared.blocks[7].instruction_count = 0);
    REJECTS(shared.blocks[7].code = UINT32_MAX);
    REJECTS(shared.blocks[7].lengths = WS_COPY_BLOCK_BYTES - 1);
    REJECTS(shared.block_bytes[4] = 2);
    REJECTS((shared.block_bytes[2] = 0, shared.block_bytes[3] = 2));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_trace_does_not_change_with_the_shared_memory),
        cmocka_unit_test(addresses_lose_their_top_byte),
        cmocka_unit_test(damaged_shared_memory_is_rejected),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
