#include "source/runahead/background.h"

#include "base/clock.h"
#include "base/parallel.h"

#include <errno.h>
#include <sched.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* As in sched_setattr(2). Not every C library declares it. */
struct scheduling {
    uint32_t size;
    uint32_t policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t runtime;
    uint64_t deadline;
    uint64_t period;
};

uint64_t ws_set_time_slice(uint64_t slice_ns)
{
    struct scheduling scheduling = {0};
    if (syscall(SYS_sched_getattr, 0, &scheduling, sizeof(scheduling), 0) != 0 ||
        scheduling.policy != SCHED_OTHER)
        return 0;
    const uint64_t previous = scheduling.runtime;
    scheduling.runtime = slice_ns;
    syscall(SYS_sched_setattr, 0, &scheduling, 0);
    return previous;
}

static void *run(void *context)
{
    struct ws_background *background = context;
    /* The tracing threads inherit it, so that a stopped thread seldom waits for them. */
    ws_set_time_slice(WS_SHORT_TIME_SLICE);
    background->error = background->work(background->context);
    return NULL;
}

struct ws_error *ws_background_start(struct ws_background *background, bool suspended,
                                     struct ws_error *(*work)(void *context), void *context)
{
    *background = (struct ws_background){.work = work,
                                         .context = context,
                                         .lock = PTHREAD_MUTEX_INITIALIZER,
                                         .suspended = suspended,
                                         .was_suspended = suspended};
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&background->changed, &attributes);
    pthread_condattr_destroy(&attributes);
    const int errnum = ws_start_thread(&background->thread, NULL, run, background);
    background->started = !errnum;
    return errnum ? ws_error_os(errnum, "cannot start a thread") : NULL;
}

void ws_background_suspend(struct ws_background *background, bool suspend)
{
    if (!background->started)
        return;
    pthread_mutex_lock(&background->lock);
    background->suspended = suspend;
    background->was_suspended |= suspend;
    pthread_cond_signal(&background->changed);
    pthread_mutex_unlock(&background->lock);
}

struct ws_error *ws_background_stop(struct ws_background *background)
{
    if (!background->started)
        return NULL;
    pthread_mutex_lock(&background->lock);
    background->stopping = true;
    pthread_cond_signal(&background->changed);
    pthread_mutex_unlock(&background->lock);
    pthread_join(background->thread, NULL);
    pthread_cond_destroy(&background->changed);
    background->started = false;
    return background->error;
}

enum ws_background_wake ws_background_sleep(struct ws_background *background, uint64_t until_ns)
{
    const struct timespec until = {.tv_sec = (time_t)(until_ns / WS_SECOND),
                                   .tv_nsec = (long)(until_ns % WS_SECOND)};
    pthread_mutex_lock(&background->lock);
    while (!background->stopping && !background->was_suspended &&
           pthread_cond_timedwait(&background->changed, &background->lock, &until) != ETIMEDOUT) {
    }
    while (!background->stopping && background->suspended)
        pthread_cond_wait(&background->changed, &background->lock);
    enum ws_background_wake wake =
        background->was_suspended ? WS_BACKGROUND_RESUMED : WS_BACKGROUND_DUE;
    if (background->stopping)
        wake = WS_BACKGROUND_STOPPED;
    background->was_suspended = false;
    pthread_mutex_unlock(&background->lock);
    return wake;
}

bool ws_background_is_interrupted(struct ws_background *background)
{
    pthread_mutex_lock(&background->lock);
    const bool interrupted = background->stopping || background->was_suspended;
    pthread_mutex_unlock(&background->lock);
    return interrupted;
}

unsigned ws_usable_cpus(void)
{
    cpu_set_t allowed[8];
    if (sched_getaffinity(0, sizeof(allowed), allowed) != 0)
        return 1;
    return (unsigned)CPU_COUNT_S(sizeof(allowed), allowed);
}

/* SplitMix64. */
double ws_random_fraction(uint64_t *state)
{
    uint64_t bits = *state += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return (double)((bits ^ bits >> 31) >> 11) * 0x1p-53;
}
