#include "base/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <sys/resource.h>

/* Each thread after the first needs `share` bytes of the limit, so that the work keeps the most. */
static size_t threads_within(struct rlimit limit, rlim_t share, size_t count)
{
    return limit.rlim_cur / share < count ? 1 + limit.rlim_cur / share : count;
}

size_t ws_thread_count(void)
{
    /* The call fails if the mask is smaller than the kernel's, which has up to 8192 CPUs. */
    cpu_set_t allowed[8192 / CPU_SETSIZE];
    if (sched_getaffinity(0, sizeof(allowed), allowed) != 0)
        return 1;
    size_t count = (size_t)CPU_COUNT_S(sizeof(allowed), allowed);
    /* A thread's stack and heap reserve about 100 MB of addresses, and the stack is 8 MB of data.
     */
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) == 0)
        count = threads_within(limit, 1 << 30, count);
    if (getrlimit(RLIMIT_DATA, &limit) == 0)
        count = threads_within(limit, 128 << 20, count);
    return count < WS_MAX_THREADS ? count : WS_MAX_THREADS;
}

struct task_thread {
    void (*task)(void *context, size_t position);
    void *context;
    size_t position;
    pthread_t thread;
    bool started;
};

static void *run_task(void *context)
{
    const struct task_thread *own = context;
    own->task(own->context, own->position);
    return NULL;
}

void ws_run_tasks(void (*task)(void *context, size_t position), void *context, size_t count)
{
    struct task_thread threads[WS_MAX_THREADS];
    for (size_t i = 0; i < count; i++) {
        threads[i] = (struct task_thread){.task = task, .context = context, .position = i};
        threads[i].started =
            i && pthread_create(&threads[i].thread, NULL, run_task, &threads[i]) == 0;
    }
    for (size_t i = 0; i < count; i++) {
        if (threads[i].started)
            pthread_join(threads[i].thread, NULL);
        else
            task(context, i);
    }
}

enum slot_state {
    FREE,
    IN_USE,
    READY_TO_COMMIT
};

struct scheduler {
    const struct ws_stages *pipeline;
    pthread_mutex_t lock;
    pthread_cond_t may_read;
    bool reading;
    bool committing;
    bool ended;
    enum slot_state states[WS_PIPELINE_SLOTS];
    size_t slot_count;
    /* A ring of the slots in the order of reading, from `committed` up to `read`. */
    size_t order[WS_PIPELINE_SLOTS];
    uint64_t read;
    uint64_t committed;
    pthread_t helpers[WS_MAX_THREADS];
    size_t helper_count;
    size_t max_helpers;
};

static void *take_batches(void *context);

/* This and the next are called with the lock held, and release it while a stage runs. */
static bool commit_next(struct scheduler *scheduler)
{
    const size_t slot = scheduler->order[scheduler->committed % WS_PIPELINE_SLOTS];
    if (scheduler->committing || scheduler->committed == scheduler->read ||
        scheduler->states[slot] != READY_TO_COMMIT)
        return false;
    scheduler->committing = true;
    pthread_mutex_unlock(&scheduler->lock);
    scheduler->pipeline->commit(scheduler->pipeline->context, slot);
    pthread_mutex_lock(&scheduler->lock);
    scheduler->committing = false;
    scheduler->committed++;
    scheduler->states[slot] = FREE;
    pthread_cond_signal(&scheduler->may_read);
    return true;
}

/* The thread's last slot comes first, since it is in this CPU's caches. */
static bool read_next(struct scheduler *scheduler, size_t *last_slot)
{
    const struct ws_stages *pipeline = scheduler->pipeline;
    size_t slot = scheduler->states[*last_slot] == FREE ? *last_slot : 0;
    while (slot < scheduler->slot_count && scheduler->states[slot] != FREE)
        slot++;
    if (scheduler->reading || slot == scheduler->slot_count)
        return false;
    *last_slot = slot;
    scheduler->reading = true;
    scheduler->states[slot] = IN_USE;
    pthread_mutex_unlock(&scheduler->lock);
    const bool has_batch = pipeline->read(pipeline->context, slot);
    pthread_mutex_lock(&scheduler->lock);
    scheduler->reading = false;
    if (!has_batch) {
        scheduler->ended = true;
        pthread_cond_broadcast(&scheduler->may_read);
        return true;
    }
    /* Each batch after the first starts a thread, so that a short input starts few or none. */
    if (scheduler->read && scheduler->helper_count < scheduler->max_helpers &&
        pthread_create(&scheduler->helpers[scheduler->helper_count], NULL, take_batches,
                       scheduler) == 0)
        scheduler->helper_count++;
    scheduler->order[scheduler->read++ % WS_PIPELINE_SLOTS] = slot;
    pthread_cond_signal(&scheduler->may_read);
    pthread_mutex_unlock(&scheduler->lock);
    pipeline->work(pipeline->context, slot);
    pthread_mutex_lock(&scheduler->lock);
    scheduler->states[slot] = READY_TO_COMMIT;
    return true;
}

/* A batch is committed by the thread that makes it ready, or else by that of the batch before. */
static void *take_batches(void *context)
{
    struct scheduler *scheduler = context;
    pthread_mutex_lock(&scheduler->lock);
    for (size_t last_slot = 0;;) {
        if (commit_next(scheduler))
            continue;
        if (scheduler->ended)
            break;
        if (!read_next(scheduler, &last_slot))
            pthread_cond_wait(&scheduler->may_read, &scheduler->lock);
    }
    pthread_mutex_unlock(&scheduler->lock);
    return NULL;
}

void ws_run_pipeline(const struct ws_stages *pipeline)
{
    size_t threads = ws_thread_count();
    if (pipeline->max_threads && threads > pipeline->max_threads)
        threads = pipeline->max_threads;
    struct scheduler scheduler = {.pipeline = pipeline,
                                  .lock = PTHREAD_MUTEX_INITIALIZER,
                                  .may_read = PTHREAD_COND_INITIALIZER,
                                  .slot_count = threads + WS_SPARE_SLOTS,
                                  .max_helpers = threads - 1};
    take_batches(&scheduler);
    for (size_t i = 0; i < scheduler.helper_count; i++)
        pthread_join(scheduler.helpers[i], NULL);
}
