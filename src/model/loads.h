/* Which memory accesses stalled, and which cache lines threads contended for. */
#pragma once

#include "model/attribution.h"
#include "model/operation.h"

enum ws_access_kind {
    WS_ACCESS_LOAD,
    WS_ACCESS_STORE,
    /* It loads and stores. */
    WS_ACCESS_UPDATE,
    WS_ACCESS_PREFETCH,
};
extern const char *const ws_access_kind_names[4];

/* In cycles. A percentile is NAN unless a sample lies beyond it. */
struct ws_latencies {
    double samples;
    double mean;
    double median;
    double p90;
    double p99;
};

/* A global variable; or, where `variable` is NULL, a mapping such as [heap]. */
struct ws_data_share {
    const char *variable;
    const char *mapping;
    /* Its share of the instruction's stall. */
    double percent;
};

/* What the hardware saw of an instruction's sampled accesses, whether they stalled or not. */
struct ws_access_details {
    /* These are percentages of the accesses. All are 0 for stores, and if no level was reported. */
    double levels[WS_MEMORY_LEVELS];
    /* For stores only. */
    double l1_miss_percent;
    double tlb_miss_percent;
    struct ws_latencies latency;
    /* The few objects with the largest shares. */
    WS_VEC(struct ws_data_share) data;
};

/* A value that cannot be known is NAN. */
struct ws_load {
    struct ws_code_site site;
    enum ws_access_kind kind;
    enum ws_attribution attribution;
    /* The samples that stalled or missed. An inferred count need not be whole. */
    double samples;
    /* Its share of the table's total, with a 95% confidence interval unless it is inferred. */
    double percent;
    double low;
    double high;
    /* If it is inferred, the probability that it really caused a sample attributed to it. */
    double confidence;
    struct ws_access_details details;
};

static const struct ws_field ws_load_fields[] = {
    WS_FIELD(struct ws_load, percent, .key = "percent", .title = "Share", .unit = "%",
             .decimals = 1),
    WS_FIELD(struct ws_load, low, .key = "low"),
    WS_FIELD(struct ws_load, high, .key = "high"),
    WS_FIELD(struct ws_load, confidence, .key = "confidence"),
    WS_FIELD(struct ws_load, samples, .key = "samples", .title = "Samples"),
    {0},
};

enum ws_load_basis {
    /* The table is empty: nothing in the recording can fill it. */
    WS_BASIS_NONE,
    /* Latency times period. */
    WS_BASIS_LATENCY,
    WS_BASIS_MISSES,
    /* The slots that the simulator lost behind it. */
    WS_BASIS_STALL,
};
extern const char *const ws_load_basis_names[4];

struct ws_load_table {
    enum ws_load_basis basis;
    const char *event;
    /* "PEBS", "IBS", "SPE" or WS_FROM_SKID. */
    const char *source;
    /* How that source ties samples to accesses. Single rows may be better or worse. */
    enum ws_attribution attribution;
    /* The samples that stalled or missed, including the unattributed ones. */
    double samples;
    /* Costliest first. Every row is a memory access. */
    WS_VEC(struct ws_load) rows;
    /* The samples that are attributed to no access, by function. */
    ws_unattributed_list unplaced;
    /* For --raw: where the samples fell. */
    ws_unattributed_list landed;
    /* How many rows --top left out, and their share. */
    size_t hidden;
    double hidden_percent;
};

enum ws_sharing {
    WS_SHARING_UNCLEAR,
    WS_SHARING_FALSE,
    WS_SHARING_TRUE,
    WS_SHARING_MIXED,
};
extern const char *const ws_sharing_names[4];

/* One instruction's samples at one offset of a line. */
struct ws_line_use {
    int offset;
    /* In bytes; 0 if unknown. */
    int width;
    /* Such as "counters+8", or NULL. */
    const char *variable;
    ws_ints threads;
    /* All zero if the samples do not say which instruction. */
    struct ws_code_site site;
    double reads;
    double writes;
    double transfers;
};

struct ws_shared_line {
    /* The address at run time. `pid` is -1 for the kernel's memory. */
    uint64_t address;
    int size;
    int pid;
    const char *mapping;
    /* The variable that has most of the line's samples, or NULL. */
    const char *variable;
    enum ws_sharing sharing;
    /* A sentence with the evidence for `sharing`, or on why it is unclear. */
    const char *reason;
    /* Its share of the table of loads; NAN if that table is made from another event. */
    double percent;
    double samples;
    /* Samples whose data came from another core's cache; NAN if the hardware does not say. */
    double transfers;
    /* The busiest uses, sorted by offset, and how many were left out. */
    WS_VEC(struct ws_line_use) uses;
    size_t hidden_uses;
};

struct ws_load_report {
    struct ws_load_table loads;
    /* Stores are listed apart, since a store miss stalls the core only when its buffer is full. */
    struct ws_load_table stores;
    /* Costliest first. */
    WS_VEC(struct ws_shared_line) lines;
    size_t hidden_lines;
    /* The recording was made to study its accesses, and not its time. */
    bool is_subject;
    /* What the reader must know about this source, and how to get a better one. */
    ws_strings notes;
};

/* Phrases such as "from DRAM 91%, L3 9%", for what is known of a row but its share. */
ws_strings ws_load_facts(struct ws_arena *arena, const struct ws_load *load);
/* What the shares of one of its tables are of, such as "load latency". */
const char *ws_load_measure(const struct ws_load_report *report, const struct ws_load_table *table);
/* Keeps the first rows of each list. */
void ws_keep_top_loads(struct ws_load_report *report, size_t limit);
