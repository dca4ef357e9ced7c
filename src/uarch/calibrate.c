#include "uarch/calibrate.h"

#include "uarch/calibrate_chain.h"
#include "uarch/calibrate_core.h"
#include "uarch/calibrate_loops.h"

#include <math.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    PAGES = 1 << 14,
    /* The first overflows any second-level TLB, and the second fits in any. */
    MANY_PAGES = 1 << 13,
    FEW_PAGES = 1 << 10,
    STREAM = 8 << 20,
    /* Noise only adds time, so the fastest of this many tries is taken. */
    TRIES = 4,
};

static void evict(const char *line)
{
#ifdef __x86_64__
    __asm__ volatile("clflush %0" : : "m"(*line) : "memory");
#elif defined(__aarch64__)
    __asm__ volatile("dc civac, %0" : : "r"(line) : "memory");
#else
    (void)line;
#endif
}

static void await_evictions(void)
{
#ifdef __x86_64__
    __asm__ volatile("mfence" : : : "memory");
#elif defined(__aarch64__)
    __asm__ volatile("dsb sy" : : : "memory");
#endif
}

WS_TIMED_LOOP static double time_chain(const struct ws_chain *chain, bool evicted)
{
    ws_chain_build(chain);
    double fastest = INFINITY;
    for (int try = 0; try < 3 * TRIES; try++) {
        for (size_t i = 0; evicted && i < chain->count; i++)
            evict(ws_chain_link(chain, i));
        await_evictions();
        void *at = ws_chain_link(chain, 0);
        const double start = ws_calibration_ns();
        for (size_t i = 0; i < chain->count; i++)
            at = *(void *volatile *)at;
        fastest = fmin(fastest, (ws_calibration_ns() - start) / (double)chain->count);
    }
    return fastest;
}

static void evict_all(const char *memory, size_t size)
{
    for (size_t at = 0; at < size; at += WS_LINE)
        evict(memory + at);
    await_evictions();
}

/*
 * Times independent random loads, which revisit a line soon enough for a shared cache to keep it.
 */
WS_TIMED_LOOP static double time_probe(const char *memory, size_t size, size_t count)
{
    const double start = ws_calibration_ns();
    uint64_t random = (uint64_t)start;
    for (size_t i = 0; i < count; i++) {
        random = ws_fibonacci_hash(random) + 1;
        (void)*(const volatile char *)(memory + ((random >> 32) * size >> 32));
    }
    return (ws_calibration_ns() - start) / (double)count;
}

/* This makes so few probes that nearly all of them miss. */
static double time_cold_probe(const char *memory)
{
    const size_t size = (size_t)FEW_PAGES * WS_PAGE;
    double fastest = INFINITY;
    for (int try = 0; try < TRIES; try++) {
        evict_all(memory, size);
        fastest = fmin(fastest, time_probe(memory, size, size / WS_LINE / 16));
    }
    return fastest;
}

/* A virtual machine is told the size of the whole cache, but shares it with other guests. */
static double measure_cache_kb(const char *memory, double cold)
{
    enum {
        SMALLEST = 3 << 20
    };
    double hit = INFINITY;
    double held = 0;
    for (size_t size = SMALLEST; size <= (size_t)PAGES * WS_PAGE; size += size / 2) {
        ws_loop_read(memory, size);
        double warm = INFINITY;
        for (int try = 0; try < TRIES; try++)
            warm = fmin(warm, time_probe(memory, size, size / WS_LINE));
        hit = fmin(hit, warm);
        /* Beyond its capacity a cache can keep less than it did of a smaller size. */
        held = fmax(held, (double)size / 1024 * fmax((cold - warm) / (cold - hit), 0.5));
        if (warm > (hit + cold) / 2)
            return held;
    }
    return 0;
}

static double time_streamed_byte(const char *memory)
{
    evict_all(memory, STREAM);
    const double start = ws_calibration_ns();
    ws_loop_read(memory, STREAM);
    return (ws_calibration_ns() - start) / STREAM;
}

WS_TIMED_LOOP static double time_faults(char *memory, size_t first, size_t count)
{
    const double start = ws_calibration_ns();
    for (size_t page = first; page < first + count; page++)
        *(volatile char *)(memory + page * WS_PAGE) = 1;
    return (ws_calibration_ns() - start) / (double)count;
}

static long count_faults(void)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_minflt;
}

/* Both chains hit L1, so within a huge page they differ only if the TLB holds it in pieces. */
static bool is_splintered(char *page)
{
    enum {
        LINKS = 256
    };
    madvise(page, WS_HUGE_PAGE, MADV_HUGEPAGE);
    const long faults = count_faults();
    const double spread = time_chain(
        &(struct ws_chain){.memory = page, .count = LINKS, .lines_apart = WS_LINES_IN_PAGE}, false);
    const bool is_huge = count_faults() - faults < LINKS / 2;
    const double dense =
        time_chain(&(struct ws_chain){.memory = page, .count = LINKS, .lines_apart = 1}, false);
    return is_huge && spread > 1.7 * dense;
}

/* A host may back some of a guest's memory with huge pages and some with small ones. */
static bool are_most_huge_pages_splintered(void)
{
    enum {
        SAMPLES = 7
    };
    const size_t size = (size_t)(SAMPLES + 1) * WS_HUGE_PAGE;
    char *mapped = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED)
        return false;
    char *first = mapped + -(uintptr_t)mapped % WS_HUGE_PAGE;
    unsigned splintered = 0;
    for (size_t i = 0; i < SAMPLES; i++)
        splintered += is_splintered(first + i * WS_HUGE_PAGE);
    munmap(mapped, size);
    return splintered > SAMPLES / 2;
}

static double time_call(void)
{
    enum {
        CALLS = 1000
    };
    const double start = ws_calibration_ns();
    for (int i = 0; i < CALLS; i++)
        getppid();
    return (ws_calibration_ns() - start) / CALLS;
}

static void calibrate_memory(char *memory, struct ws_calibration *calibration,
                             struct ws_core_trials *trials)
{
    enum {
        PARTS = 16
    };
    calibration->fault_ns = INFINITY;
    for (size_t part = 0; part < PARTS; part++)
        calibration->fault_ns =
            fmin(calibration->fault_ns, time_faults(memory, part * PAGES / PARTS, PAGES / PARTS));
    ws_try_core(trials, memory);
    /*
     * Both chains fit the same caches, but one has a page for each line, so they differ by a walk.
     */
    calibration->walk_ns = fmax(
        time_chain(&(struct ws_chain){.memory = memory,
                                      .count = MANY_PAGES,
                                      .lines_apart = WS_LINES_IN_PAGE},
                   false) -
            time_chain(&(struct ws_chain){.memory = memory, .count = MANY_PAGES, .lines_apart = 1},
                       false),
        0);
    calibration->memory_ns = time_chain(
        &(struct ws_chain){.memory = memory, .count = FEW_PAGES, .lines_apart = WS_LINES_IN_PAGE},
        true);
    ws_try_core(trials, memory);
    for (int try = 0; try < TRIES; try++)
        calibration->memory_mb = fmax(calibration->memory_mb, 1000 / time_streamed_byte(memory));
    const double cold = time_cold_probe(memory);
    calibration->misses = calibration->memory_ns / cold;
    ws_try_core(trials, memory);
    calibration->cache_kb = measure_cache_kb(memory, cold);
    ws_try_core(trials, memory);
}

struct ws_calibration ws_calibrate(void)
{
    struct ws_calibration calibration = {.call_ns = INFINITY, .attempts = 1};
    const size_t size = (size_t)PAGES * WS_PAGE;
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct ws_core_trials trials = {0};
    if (memory != MAP_FAILED) {
        madvise(memory, size, MADV_NOHUGEPAGE);
        calibrate_memory(memory, &calibration, &trials);
        munmap(memory, size);
    } else {
        ws_try_core(&trials, NULL);
    }
    calibration.splintered = are_most_huge_pages_splintered();
    ws_conclude_core(&trials, &calibration);
    for (int try = 0; try < TRIES; try++)
        calibration.call_ns = fmin(calibration.call_ns, time_call());
    /* It comes last, since 512-bit vectors lower the clock rate of some cores for a while. */
    calibration.vector_unit_bytes = ws_measure_vector_unit();
    return calibration;
}
