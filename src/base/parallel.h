/* Spreads work over the CPUs that the process may run on. */
#pragma once

#include <pthread.h>
#include <sched.h>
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

/* As pthread_create(), but the thread takes no signals except those of its own faults. */
int ws_start_thread(pthread_t *thread, const pthread_attr_t *attributes,
                    void *(*run)(void *context), void *context);

/* Work on a thread of its own. Start with it zeroed, and do not move it while it runs. */
struct ws_job {
    void (*work)(void *context);
    void *context;
    pthread_t thread;
    bool started;
    /* The creator's affinity mask, or empty if that is not known. */
    cpu_set_t allowed;
};

/* Returns false if no thread can be started. */
bool ws_job_start(struct ws_job *job, void (*work)(void *context), void *context);
/* Returns false at once if the job was not started, or has been waited for already. */
bool ws_job_wait(struct ws_job *job);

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
    /* One batch at a time, in the order in which they were read. It may be NULL. */
    void (*commit)(void *context, size_t slot);
    void *context;
    /* For work that more threads would not speed up; 0 for no limit. */
    size_t max_threads;
};

/* Returns when every batch is committed. If no thread can be started, the caller does it all. */
void ws_run_pipeline(const struct ws_stages *pipeline);
