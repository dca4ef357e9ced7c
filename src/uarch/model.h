/* The parameters of a core, from the `model` lines of its file. docs/cores.md has each. */
#pragma once

#include "base/blocks.h"
#include "catalog/catalog.h"
#include "isa/effects.h"

enum {
    WS_LINE_BITS = 6,
    WS_LINE = 1 << WS_LINE_BITS,
    WS_PAGE_BITS = 12,
    WS_PAGE = 1 << WS_PAGE_BITS,
    /* The upper limits of parameters that size the model's arrays. */
    WS_MAX_IN_FLIGHT = 1024,
    WS_MAX_MISSES = 64,
    WS_MAX_SET_MISSES = 4,
    WS_MAX_HISTORY_LENGTH = 500,
    WS_MAX_RETURNS = 64,
    WS_MAX_AHEAD = 64,
    WS_MAX_STREAMS = 64,
};

struct ws_cache_shape {
    unsigned size;
    unsigned ways;
    /* The load-to-use latency. */
    unsigned latency;
    /* The bandwidth towards the core, in bytes per cycle. */
    unsigned bytes;
    /* How many of the highest index bits within a page are hashed with the page's number. */
    unsigned hashed_bits;
};

struct ws_work_cost {
    unsigned latency;
    /* A mask of the ports that can execute it; 0 if it needs none. */
    unsigned ports;
    /* For how many cycles it occupies a unit that is not pipelined. */
    unsigned every;
    unsigned slots;
};

/*
 * Members are named after the keys of core files. Times are in cycles unless the name says
 * otherwise.
 */
struct ws_model {
    const char *title;
    /* The core has no model of its own, and this is a relative's. */
    bool borrowed;
    enum ws_architecture architecture;
    struct {
        unsigned mhz, width, retire, rob_size, scheduler, vector_scheduler, bound_ports;
        /* 0 if the units are as wide as the widest vectors. */
        unsigned vector_unit_bytes;
    } core;
    struct {
        unsigned op_cache, op_width, decode, taken, queue, ahead, resteer;
    } fetch;
    struct {
        unsigned recovery, refill, history, entries, indirect, returns, near, far, far_delay,
            call_delay;
    } predictor;
    struct {
        unsigned ports, vector_ports, bytes, queue, misses, set_misses, set_hold, vector_delay,
            indexed_delay;
    } load;
    struct {
        unsigned ports, data_ports, bytes, queue, forward, renamed, blocked, refetch, page_split;
    } store;
    struct ws_cache_shape l1i, l1d, l2, l3;
    struct {
        unsigned ns, mb, misses;
    } dram;
    struct {
        unsigned data, code, second, delay, walk, walkers, nested;
    } tlb;
    struct {
        unsigned strides, lines, gapped, streams;
    } prefetch;
    struct ws_work_cost work[WS_WORKS];
    /* Transparent huge pages are enabled for madvise(), and for all anonymous memory. */
    bool huge_if_asked;
    bool huge_unasked;
};

/* Fails, with the file and the line, if a parameter is wrong or missing. */
struct ws_error *ws_model_of(struct ws_catalog *catalog, const struct ws_core *core,
                             struct ws_model *model);
/* Sets one of the model's own parameters, unless the value is out of its range. */
void ws_model_set(struct ws_model *model, unsigned *parameter, double value);
/* A hybrid CPU is simulated as its big core, which comes first. */
const char *ws_simulated_core(const struct ws_core_file *cpu);
/* The CPUs of that architecture that have a model of their own. */
ws_strings ws_modelled_cores(struct ws_arena *arena, struct ws_catalog *catalog,
                             enum ws_architecture architecture);
