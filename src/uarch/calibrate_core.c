#include "uarch/calibrate_core.h"

#include "uarch/calibrate_chain.h"
#include "uarch/calibrate_loops.h"

#include <math.h>

enum {
    /* The fastest trial counts only if this many, itself included, come close to it. */
    MIN_AGREEING = 3,
    SPARSE_PAGES = 256,
};
/* How close that is for a fixed count of cycles, and for an average over random events. */
#define EXACT 0.03
#define AVERAGE 0.10

#if defined(__x86_64__) || defined(__aarch64__)
/* Each trial takes some 10 to 20 microseconds, so few are interrupted even on a busy machine. */
static const struct {
    void (*run)(size_t rounds);
    size_t rounds;
} plain_loops[] = {
    [WS_LOOP_ADD] = {.run = ws_loop_add, .rounds = 500},
    [WS_LOOP_WIDE] = {.run = ws_loop_wide, .rounds = 3000},
    [WS_LOOP_INDEPENDENT_ADDS] = {.run = ws_loop_independent_adds, .rounds = 2000},
    [WS_LOOP_MULTIPLY] = {.run = ws_loop_multiply, .rounds = 120},
    [WS_LOOP_DIVIDE_32] = {.run = ws_loop_divide_32, .rounds = 30},
    [WS_LOOP_DIVIDE_64] = {.run = ws_loop_divide_64, .rounds = 30},
    [WS_LOOP_FLOAT_ADD] = {.run = ws_loop_float_add, .rounds = 150},
    [WS_LOOP_FLOAT_MULTIPLY] = {.run = ws_loop_float_multiply, .rounds = 120},
    [WS_LOOP_FLOAT_DIVIDE_32] = {.run = ws_loop_float_divide_32, .rounds = 30},
    [WS_LOOP_FLOAT_DIVIDE_64] = {.run = ws_loop_float_divide_64, .rounds = 30},
};

static double step_ns(double start, size_t rounds)
{
    return (ws_calibration_ns() - start) / (double)(rounds * WS_LOOP_STEPS);
}

static double time_branches(uint64_t mask)
{
    const size_t rounds = 60;
    const double start = ws_calibration_ns();
    ws_loop_branches((uint64_t)start, mask, rounds);
    return step_ns(start, rounds);
}

static double time_atomics(void)
{
    const size_t rounds = 20;
    const double start = ws_calibration_ns();
    ws_loop_atomic(rounds);
    return step_ns(start, rounds);
}

/* Before each trial it reads `evicting` bytes that follow the chain's own. */
static void try_chain(double *ns, const struct ws_chain *chain, size_t rounds, size_t evicting)
{
    void *link = ws_chain_build(chain);
    for (size_t i = 0; i < WS_TRIALS_IN_BURST; i++) {
        ws_loop_read(chain->memory + chain->count * chain->lines_apart * WS_LINE, evicting);
        const double start = ws_calibration_ns();
        link = ws_loop_load(link, rounds);
        ns[i] = step_ns(start, rounds);
    }
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the chains are built in it. */
static void try_loads(struct ws_core_trials *trials, char *memory)
{
    const struct ws_chain dense = {.memory = memory, .count = 64, .lines_apart = 1};
    /* These lines overflow their sets in L1, while their pages fit the first-level TLB. */
    const struct ws_chain conflicting = {
        .memory = memory, .count = 32, .lines_apart = WS_LINES_IN_PAGE, .conflicts = true};
    const struct ws_chain sparse = {
        .memory = memory, .count = SPARSE_PAGES, .lines_apart = WS_LINES_IN_PAGE};
    const size_t first = trials->count;
    try_chain(&trials->ns[WS_LOOP_L1][first], &dense, 100, 0);
    try_chain(&trials->ns[WS_LOOP_L2][first], &conflicting, 40, 0);
    try_chain(&trials->ns[WS_LOOP_TLB][first], &sparse, 40, 0);
    /* Each line is read once, soon after it left L2, so other programs have not yet evicted it. */
    try_chain(&trials->ns[WS_LOOP_L3][first], &sparse, SPARSE_PAGES / WS_LOOP_STEPS,
              WS_CORE_TRIAL_BYTES - SPARSE_PAGES * WS_PAGE);
}

void ws_try_core(struct ws_core_trials *trials, char *memory)
{
    for (size_t trial = trials->count; trial < trials->count + WS_TRIALS_IN_BURST; trial++) {
        for (size_t loop = 0; loop < WS_LENGTH(plain_loops); loop++) {
            const double start = ws_calibration_ns();
            plain_loops[loop].run(plain_loops[loop].rounds);
            trials->ns[loop][trial] = step_ns(start, plain_loops[loop].rounds);
        }
        trials->ns[WS_LOOP_ATOMIC][trial] = time_atomics();
        trials->ns[WS_LOOP_STEADY_BRANCHES][trial] = time_branches(0);
        trials->ns[WS_LOOP_RANDOM_BRANCHES][trial] = time_branches(UINT64_MAX);
    }
    if (memory)
        try_loads(trials, memory);
    trials->count += WS_TRIALS_IN_BURST;
}
#else
void ws_try_core(struct ws_core_trials *trials, char *memory)
{
    (void)trials, (void)memory;
}
#endif

/* Noise only adds time, so this is the least time of a step. It is NaN unless others confirm it. */
static double least_ns(const struct ws_core_trials *trials, enum ws_core_loop loop,
                       double tolerance)
{
    double least = INFINITY;
    for (size_t i = 0; i < trials->count; i++)
        least = fmin(least, trials->ns[loop][i]);
    size_t agreeing = 0;
    for (size_t i = 0; i < trials->count; i++)
        agreeing += trials->ns[loop][i] <= least * (1 + tolerance);
    return least > 0 && agreeing >= MIN_AGREEING ? least : NAN;
}

static double plausible(double value, double low, double high)
{
    return round(value) >= low && round(value) <= high ? round(value) : 0;
}

/* A width or a fixed latency is a whole number, unless something else was using the core. */
static double whole(double value, double low, double high)
{
    return fabs(value - round(value)) <= 0.2 ? plausible(value, low, high) : 0;
}

void ws_conclude_core(const struct ws_core_trials *trials, struct ws_calibration *calibration)
{
    /* An unconfirmed clock is still better than that of a core file. */
    calibration->mhz = plausible(1000 / least_ns(trials, WS_LOOP_ADD, INFINITY), 100, 10000);
    const double cycle = least_ns(trials, WS_LOOP_ADD, EXACT);
    double cycles[WS_CORE_LOOPS];
    for (enum ws_core_loop loop = 0; loop < WS_CORE_LOOPS; loop++)
        cycles[loop] =
            least_ns(trials, loop, loop < WS_LOOP_STEADY_BRANCHES ? EXACT : AVERAGE) / cycle;
    struct ws_core_calibration *core = &calibration->core;
    *core = (struct ws_core_calibration){
        .width = whole(1 / cycles[WS_LOOP_WIDE], 2, 10),
        .adders = whole(1 / cycles[WS_LOOP_INDEPENDENT_ADDS], 2, 8),
        /* Half of the random branches are mispredicted. */
        .mispredict = plausible(
            2 * (cycles[WS_LOOP_RANDOM_BRANCHES] - cycles[WS_LOOP_STEADY_BRANCHES]), 6, 30),
        .l1 = whole(cycles[WS_LOOP_L1], 2, 6),
        .l2 = plausible(cycles[WS_LOOP_L2], 8, 32),
        .l3 = plausible(cycles[WS_LOOP_L3] - (cycles[WS_LOOP_TLB] - cycles[WS_LOOP_L1]), 25, 160),
        .multiply = whole(cycles[WS_LOOP_MULTIPLY], 2, 7),
        .divide_32 = plausible(cycles[WS_LOOP_DIVIDE_32] - 1, 5, 45),
        .divide_64 = plausible(cycles[WS_LOOP_DIVIDE_64] - 1, 5, 100),
        .float_add = whole(cycles[WS_LOOP_FLOAT_ADD], 2, 6),
        .float_multiply = whole(cycles[WS_LOOP_FLOAT_MULTIPLY], 2, 7),
        .float_divide_32 = plausible(cycles[WS_LOOP_FLOAT_DIVIDE_32], 5, 30),
        .float_divide_64 = plausible(cycles[WS_LOOP_FLOAT_DIVIDE_64], 6, 45),
        .atomic = plausible(cycles[WS_LOOP_ATOMIC], 5, 80),
    };
}

/* CPUs with the same core and model number differ in this, so no core file can give it. */
double ws_measure_vector_unit(void)
{
#ifdef __x86_64__
    if (!__builtin_cpu_supports("avx512f"))
        return 0;
    void (*const loops[])(size_t rounds) = {ws_loop_fused_256, ws_loop_fused_512};
    const size_t rounds = 1000;
    double least[] = {INFINITY, INFINITY};
    for (size_t trial = 0; trial < WS_TRIALS * WS_LENGTH(loops); trial++) {
        const size_t loop = trial % WS_LENGTH(loops);
        const double start = ws_calibration_ns();
        loops[loop](rounds);
        least[loop] = fmin(least[loop], step_ns(start, rounds));
    }
    return least[1] > 1.5 * least[0] ? 32 : 64;
#else
    return 0;
#endif
}
