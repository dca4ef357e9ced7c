/* Spreads work over the CPUs that the process may run on. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum {
    WS_MAX_THREADS = 16,
    /* With spare slots, a thread need not wait for an earlier batch that another still has. */
    WS_SPARE_SLOTS = 2,
    WS_PIPELINE_SLOTS = WS_MAX_THREADS + WS_SPARE_SLOTS
};

/* The CPUs in the affinity mask; fewer under `ulimit -v` or `-d`, and at most WS_MAX_THREADS. */
size_t ws_thread_count(void);

/* Runs each of up to WS_MAX_THREADS tasks on a thread of its own, or the caller's, and waits. */
void ws_run_tasks(void (*task)(void *context, size_t position), void *context, size_t count);

/*
 * Batches pass through three stages. The caller keeps a batch in one of WS_PIPELINE_SLOTS slots,
 * which one thread has at a time. The stages of different batches overlap.
 */
struct ws_stages {
    /* One batch at a time. Returns false if no batch is left. */
    bool (*read)(void *context, size_t slot);
    /* Any number of batches at once. */
    void (*work)(void *context, size_t slot);
    /* One batch at a time, in the order in which they were read. */
    void (*commit)(void *context, size_t slot);
    void *context;
    /* For work that more threads would not speed up; 0 for no limit. */
    size_t max_threads;
};

/* Returns when every batch is committed. If no thread can be started, the caller does it all. */
void ws_run_pipeline(const struct ws_stages *pipeline);
