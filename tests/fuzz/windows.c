/*
 * A stand-in for run-ahead's confined process, which leaves in the shared memory whatever an input
 * tells it to. All of whystall's side runs, from the page requests to the findings on loops.
 *
 * The input is a JSON array of windows. Any key may be missing, and its value is then 0.
 *
 *   window  times, requests (of pages), late, silent, run, end, end_address, writes
 *   run     an array of blocks, of loops {times, run}, and of random choices {any: a run}
 *   block   at, code (an array of instructions in hexadecimal), accesses, samples
 *   access  of (as in uarch/trace.h), base, step and outer (in the two inner loops), spread
 *   write   part (of PARTS), at, size and value: bytes that overwrite the finished window
 */
#include "base/json.h"
#include "base/statistics.h"
#include "base/text.h"
#include "fuzz/fuzz.h"
#include "session/window_taker.h"
#include "source/runahead/background.h"
#include "source/runahead/executor/process.h"

#include <inttypes.h>
#include <sys/mman.h>

enum {
    MAX_WINDOWS = 24,
    MAX_BLOCKS = 256,
    /* In all windows, so that an input stays quick. */
    MAX_STEPS = 12000,
    MAX_REQUESTS = 64,
    MAX_SAMPLE_WEIGHT = 1000,
    VECTOR_STATE = 512,
};

#define PART(member) \
    offsetof(struct ws_copy_shared, member), sizeof(((struct ws_copy_shared *)NULL)->member)
static const struct {
    size_t offset;
    size_t size;
} PARTS[] = {
    {PART(state.registers)}, {PART(state.vector)}, {PART(page_used)},
    {PART(blocks)},          {PART(block_bytes)},  {PART(words)},
    {PART(word_count)},      {PART(message)},      {0, sizeof(struct ws_copy_shared)},
};

static struct {
    json_t *windows;
    struct ws_copy_shared *shared;
    /* Where the command that is running has got to. */
    struct {
        size_t window;
        uint64_t repeat;
        size_t request;
        size_t finished;
        size_t steps;
        uint64_t random;
        bool is_late;
        uint32_t blocks;
        uint32_t block_bytes;
    } run;
    const json_t *blocks[MAX_BLOCKS];
} copy;

/* A negative number counts down from 2^64. */
static uint64_t as_number(const json_t *value)
{
    const double number = json_number_value(value);
    return number < 0 ? 0 - ws_to_count(-number) : ws_to_count(number);
}

static uint64_t number(const json_t *object, const char *key)
{
    return as_number(json_object_get(object, key));
}

#define FUZZ_EACH(item, array) \
    for (size_t item##_at = 0; ((item) = json_array_get(array, item##_at)); item##_at++)

static uint32_t put_byte(uint64_t byte)
{
    copy.shared->block_bytes[copy.run.block_bytes % WS_COPY_BLOCK_BYTES] = (uint8_t)byte;
    return copy.run.block_bytes++;
}

/* Any character is some digit. */
static unsigned hex_digit(unsigned char digit)
{
    return (digit + (digit > '9' ? 9U : 0U)) & 15;
}

static struct ws_copy_block describe(const json_t *block)
{
    const json_t *code = json_object_get(block, "code");
    const json_t *accesses = json_object_get(block, "accesses");
    struct ws_copy_block described = {.address = number(block, "at"),
                                      .instruction_count = (uint8_t)json_array_size(code),
                                      .access_count = (uint8_t)json_array_size(accesses),
                                      .code = copy.run.block_bytes};
    const json_t *item = NULL;
    FUZZ_EACH (item, code) {
        const unsigned char *digits = (const unsigned char *)json_string_value(item);
        for (size_t i = 0; i + 1 < json_string_length(item); i += 2, described.size++)
            put_byte(hex_digit(digits[i]) << 4 | hex_digit(digits[i + 1]));
    }
    described.lengths = copy.run.block_bytes;
    FUZZ_EACH (item, code)
        put_byte(json_string_length(item) / 2);
    described.accesses = copy.run.block_bytes;
    FUZZ_EACH (item, accesses)
        put_byte(number(item, "of"));
    return described;
}

static void put_word(uint64_t word)
{
    copy.shared->words[copy.shared->word_count++ % WS_COPY_MAX_WORDS] = word;
}

static uint64_t below(uint64_t limit)
{
    return ws_to_count(ws_random_fraction(&copy.run.random) * (double)limit);
}

struct iteration {
    uint64_t inner;
    uint64_t outer;
};

static void run_block(const json_t *block, struct iteration iteration)
{
    size_t position = 0;
    while (position < copy.run.blocks && copy.blocks[position] != block)
        position++;
    if (position == MAX_BLOCKS)
        return;
    if (position == copy.run.blocks) {
        copy.blocks[copy.run.blocks++] = block;
        copy.shared->blocks[position] = describe(block);
    }
    put_word(position);
    const json_t *access = NULL;
    const json_t *accesses = json_object_get(block, "accesses");
    FUZZ_EACH (access, accesses)
        put_word(number(access, "base") + number(access, "step") * iteration.inner +
                 number(access, "outer") * iteration.outer +
                 below(number(access, "spread")) / 8 * 8);
}

static void run_item(const json_t *item, struct iteration iteration)
{
    const json_t *choices = json_object_get(item, "any");
    const json_t *body = json_object_get(item, "run");
    const json_t *part = NULL;
    if (copy.run.steps++ >= MAX_STEPS)
        return;
    if (choices) {
        run_item(json_array_get(choices, below(json_array_size(choices))), iteration);
    } else if (body) {
        const uint64_t times = number(item, "times");
        for (uint64_t i = 0; json_array_size(body) && i < times && copy.run.steps < MAX_STEPS; i++)
            run_item(body, (struct iteration){.inner = i, .outer = iteration.inner});
    } else if (json_is_array(item)) {
        FUZZ_EACH (part, item)
            run_item(part, iteration);
    } else if (json_object_get(item, "code")) {
        run_block(item, iteration);
    }
}

static void overwrite(const json_t *write)
{
    const size_t part = number(write, "part") % WS_LENGTH(PARTS);
    const size_t at = number(write, "at") % PARTS[part].size;
    const uint64_t value = number(write, "value");
    memcpy((char *)copy.shared + PARTS[part].offset + at, &value,
           ws_sooner(ws_sooner(number(write, "size"), sizeof(value)), PARTS[part].size - at));
}

static void finish(const json_t *window)
{
    struct ws_copy_shared *shared = copy.shared;
    shared->word_count = 0;
    copy.run.blocks = copy.run.block_bytes = 0;
    run_item(json_object_get(window, "run"), (struct iteration){.inner = copy.run.repeat});
    memset(shared->page_used, true, ws_sooner(shared->page_count, WS_COPY_MAX_PAGES));
    shared->end = (uint32_t)number(window, "end");
    shared->end_address = number(window, "end_address");
    shared->message = WS_COPY_DONE;
    const json_t *write = NULL;
    FUZZ_EACH (write, json_object_get(window, "writes"))
        overwrite(write);
}

static const json_t *current_window(void)
{
    return copy.run.finished < MAX_WINDOWS ? json_array_get(copy.windows, copy.run.window) : NULL;
}

/* Answers a message that tells it to run, and returns false if it stays silent. */
static bool reply(void)
{
    const json_t *window = current_window();
    const json_t *request = json_array_get(json_object_get(window, "requests"), copy.run.request);
    copy.run.is_late = number(window, "late");
    if (request && copy.run.request++ < MAX_REQUESTS) {
        copy.shared->wanted_page = as_number(request);
        copy.shared->message = WS_COPY_NEEDS_PAGE;
        return true;
    }
    finish(window);
    copy.run.request = 0;
    copy.run.finished++;
    if (++copy.run.repeat >= number(window, "times")) {
        copy.run.window++;
        copy.run.repeat = 0;
    }
    return !number(window, "silent");
}

/* The timer's samples fall on each instruction of a block, with the block's weight. */
static void add_sites(struct ws_arena *arena, const json_t *item, ws_strings *lines)
{
    const uint64_t weight = ws_sooner(number(item, "samples"), MAX_SAMPLE_WEIGHT);
    uint64_t address = number(item, "at");
    const json_t *part = NULL;
    FUZZ_EACH (part, json_object_get(item, "code")) {
        ws_strings_addf(arena, lines, "site address=%" PRIu64 " weight=%" PRIu64 "\n", address,
                        weight);
        address += json_string_length(part) / 2;
    }
    FUZZ_EACH (part, item)
        add_sites(arena, part, lines);
    if (json_is_object(item)) {
        add_sites(arena, json_object_get(item, "run"), lines);
        add_sites(arena, json_object_get(item, "any"), lines);
    }
}

static void forget_windows(__attribute__((unused)) void *object)
{
    json_decref(copy.windows);
    copy.windows = NULL;
}

bool fuzz_script_windows(struct ws_arena *arena, struct fuzz_input input)
{
    if (!ws_arena_alloc_object(arena, 1, forget_windows))
        return false;
    copy.windows = json_loadb(input.data, input.size, JSON_DECODE_INT_AS_REAL, NULL);
    if (!json_array_size(copy.windows))
        return false;
    ws_strings lines = {0};
    WS_PUSH(arena, lines, fuzz_read(arena, "windows.head").data);
    add_sites(arena, copy.windows, &lines);
    const char *script = ws_strings_join(arena, &lines, "", "");
    fuzz_write("windows.machine", (struct fuzz_input){.data = script, .size = strlen(script)});
    return true;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
/* NOLINTBEGIN(misc-unused-parameters,readability-non-const-parameter) */
#pragma GCC diagnostic ignored "-Wunused-parameter"

struct ws_error *__real_ws_window_taker_init(struct ws_window_taker *taker,
                                             struct ws_catalog *catalog, struct ws_arena *arena,
                                             const struct ws_machine *machine,
                                             const struct ws_stat_options *options);

/* Only the windows may take the fake kernel's tasks for real ones. */
struct ws_error *__wrap_ws_window_taker_init(struct ws_window_taker *taker,
                                             struct ws_catalog *catalog, struct ws_arena *arena,
                                             const struct ws_machine *machine,
                                             const struct ws_stat_options *options)
{
    memset(&copy.run, 0, sizeof(copy.run));
    machine->kernel->has_real_tasks = copy.windows != NULL;
    struct ws_error *error = __real_ws_window_taker_init(taker, catalog, arena, machine, options);
    machine->kernel->has_real_tasks = false;
    return error;
}

struct ws_error *__wrap_ws_copy_process_start(struct ws_copy_process *process)
{
    copy.shared = mmap(NULL, sizeof(*copy.shared), PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (copy.shared == MAP_FAILED)
        fuzz_fail("cannot map the shared memory");
    *process = (struct ws_copy_process){.shared = copy.shared, .shared_file = -1};
    return NULL;
}

void __wrap_ws_copy_process_stop(struct ws_copy_process *process)
{
    if (process->shared)
        munmap(process->shared, sizeof(*process->shared));
    process->shared = NULL;
}

bool __wrap_ws_handoff_wait(struct ws_handoff *own, const struct ws_handoff *other, uint32_t seen,
                            uint64_t deadline_ns, uint64_t spin_ns)
{
    if (copy.shared->message != WS_COPY_PREPARE)
        return reply();
    copy.run.is_late = false;
    copy.shared->message = WS_COPY_DONE;
    return true;
}

/* A deadline passes only when the input says so. */
uint64_t __wrap_ws_handoff_now(void)
{
    return copy.run.is_late ? UINT64_MAX / 2 : 0;
}

/* The sampler takes all its windows at once, on the caller's thread. */
struct ws_error *__wrap_ws_background_start(struct ws_background *background, bool suspended,
                                            struct ws_error *(*work)(void *context), void *context)
{
    return work(context);
}

enum ws_background_wake __wrap_ws_background_sleep(struct ws_background *background,
                                                   uint64_t until_ns)
{
    return current_window() ? WS_BACKGROUND_DUE : WS_BACKGROUND_STOPPED;
}

/* With fewer, there would be no unpaused windows. */
unsigned __wrap_ws_usable_cpus(void)
{
    return 2;
}

struct ws_error *__wrap_ws_threads_create(const struct ws_thread_scope *scope,
                                          struct ws_threads **created)
{
    *created = NULL;
    return NULL;
}

struct ws_error *__wrap_ws_threads_choose(struct ws_threads *threads,
                                          struct ws_thread_choice *choice)
{
    *choice = (struct ws_thread_choice){
        .pid = FUZZ_PID, .tid = FUZZ_PID, .eligible = 1, .user_ns = 10 * WS_MILLISECOND};
    return NULL;
}

struct ws_error *__wrap_ws_pauser_create(struct ws_pauser **pauser)
{
    *pauser = NULL;
    return NULL;
}

unsigned __wrap_ws_pauser_settle(struct ws_pauser *pauser)
{
    return 0;
}

bool __wrap_ws_pause_is_denied(int pid, struct ws_pause_obstacle *obstacle)
{
    return false;
}

struct ws_pause_result __wrap_ws_pause(struct ws_pauser *pauser,
                                       const struct ws_pause_request *request)
{
    static const struct ws_thread_state state = {
        .pid = FUZZ_PID, .tid = FUZZ_PID, .vector_size = VECTOR_STATE};
    request->paused(request->context, &state, 0);
    return (struct ws_pause_result){.outcome = WS_PAUSE_DONE, .stopped_ns = WS_MILLISECOND};
}
/* NOLINTEND(misc-unused-parameters,readability-non-const-parameter) */
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
