#include "base/parallel.h"

#include "base/error.h"

#include <signal.h>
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
    /* A thread reserves about 100 MB of addresses, of which its 8 MB stack counts as data. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) == 0)
        count = threads_within(limit, 1 << 30, count);
    if (getrlimit(RLIMIT_DATA, &limit) == 0)
        count = threads_within(limit, 128 << 20, count);
    return count < WS_MAX_THREADS ? count : WS_MAX_THREADS;
}

int ws_start_thread(pthread_t *thread, const pthread_attr_t *attributes,
                    void *(*run)(void *context), void *context)
{
    /* If its signal is blocked, a fault kills the process without running the handler. */
    static const int faults[] = {SIGBUS, SIGFPE, SIGILL, SIGSEGV};
    sigset_t blocked;
    sigset_t before;
    sigfillset(&blocked);
    for (size_t i = 0; i < WS_LENGTH(faults); i++)
        sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    const int errnum = pthread_create(thread, attributes, run, context);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return errnum;
}

static void *run_job(void *context)
{
    const struct ws_job *job = context;
    if (CPU_COUNT(&job->allowed) > 1)
        sched_setaffinity(0, sizeof(job->allowed), &job->allowed);
    job->work(job->context);
    return NULL;
}

/* Some schedulers queue a new thread behind its creator for longer than a short report takes. */
static bool start_on_other_cpu(struct ws_job *job)
{
    const int own = sched_getcpu();
    pthread_attr_t attributes;
    if (own < 0 || sched_getaffinity(0, sizeof(job->allowed), &job->allowed) != 0 ||
        CPU_COUNT(&job->allowed) < 2 || pthread_attr_init(&attributes) != 0)
        return false;
    cpu_set_t others = job->allowed;
    CPU_CLR((size_t)own, &others);
    const bool started = pthread_attr_setaffinity_np(&attributes, sizeof(others), &others) == 0 &&
                         ws_start_thread(&job->thread, &attributes, run_job, job) == 0;
    pthread_attr_destroy(&attributes);
    return started;
}

bool ws_job_start(struct ws_job *job, void (*work)(void *context), void *context)
{
    *job = (struct ws_job){.work = work, .context = context};
    job->started =
        start_on_other_cpu(job) || ws_start_thread(&job->thread, NULL, run_job, job) == 0;
    return job->started;
}

bool ws_job_wait(struct ws_job *job)
{
    if (!job->started)
        return false;
    pthread_join(job->thread, NULL);
    job->started = false;
    return true;
}

struct task_thread {
    void (*task)(void *context, size_t position);
    void *context;
    size_t position;
    struct ws_job job;
};

static void run_task(void *context)
{
    const struct task_thread *own = context;
    own->task(own->context, own->position);
}

void ws_run_tasks(void (*task)(void *context, size_t position), void *context, size_t count)
{
    struct task_thread threads[WS_MAX_THREADS];
    for (size_t i = 0; i < count; i++) {
        threads[i] = (struct task_thread){.task = task, .context = context, .position = i};
        if (i)
            ws_job_start(&threads[i].job, run_task, &threads[i]);
    }
    for (size_t i = 0; i < count; i++) {
        if (!ws_job_wait(&threads[i].job))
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
    struct ws_job helpers[WS_MAX_THREADS];
    size_t helper_count;
    size_t max_helpers;
};

static void take_batches(void *context);

/* This and the next are called with the lock held, and release it while a stage runs. */
static bool commit_next(struct scheduler *scheduler)
{
    const size_t slot = scheduler->order[scheduler->committed % WS_PIPELINE_SLOTS];
    if (scheduler->committing || scheduler->committed == scheduler->read ||
        scheduler->states[slot] != READY_TO_COMMIT)
        return false;
    scheduler->committing = true;
    pthread_mutex_unlock(&scheduler->lock);
    if (scheduler->pipeline->commit)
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
        ws_job_start(&scheduler->helpers[scheduler->helper_count], take_batches, scheduler))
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
static void take_batches(void *context)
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
        ws_job_wait(&scheduler.helpers[i]);
}
