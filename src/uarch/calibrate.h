/* Measures, in under a tenth of a second, the properties of this machine that no file gives. */
#pragma once

/* What a borrowed model is fitted to. Latencies are in cycles, and a rejected value is 0. */
struct ws_core_calibration {
    /* Instructions in a cycle: of all kinds, and integer additions. */
    double width;
    double adders;
    /* The cycles that a mispredicted branch adds. */
    double mispredict;
    double l1, l2, l3;
    double multiply, divide_32, divide_64;
    double float_add, float_multiply, float_divide_32, float_divide_64;
    /* From one atomic addition to the next, in a line that no other core uses. */
    double atomic;
};

/* A value that could not be measured is 0. */
struct ws_calibration {
    double mhz;
    /* The latency of a load that misses every cache, but not the TLB. */
    double memory_ns;
    /* One core's read bandwidth, in megabytes per second. */
    double memory_mb;
    /* How many such loads overlap without help from a prefetcher. */
    double misses;
    /* The usable size of the last-level cache, if that is less than 64 MiB. */
    double cache_kb;
    /* The cost of a page walk, which is several times higher in a virtual machine. */
    double walk_ns;
    /* 1 if a huge page takes many entries of the TLB, because a host backs it with small pages. */
    double splintered;
    /* The cost of the cheapest system call, and of a page fault. */
    double call_ns;
    double fault_ns;
    /* 64 if 512-bit multiply-adds are as frequent as 256-bit ones, and 32 if half as frequent. */
    double vector_unit_bytes;
    struct ws_core_calibration core;
    /* How many calibrations these values come from. */
    double attempts;
};

struct ws_calibration ws_calibrate(void);
