/* What a job's thread may receive, and where it may run. */
#include "fake/testing.h"

#include "base/parallel.h"

#include <signal.h>

struct observed {
    sigset_t blocked;
    cpu_set_t allowed;
};

static void observe(void *context)
{
    struct observed *observed = context;
    pthread_sigmask(SIG_BLOCK, NULL, &observed->blocked);
    sched_getaffinity(0, sizeof(observed->allowed), &observed->allowed);
}

static void a_job_takes_only_faults_and_keeps_every_cpu(void **state)
{
    (void)state;
    sigset_t none;
    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &none, NULL);
    struct observed in_job = {0};
    struct observed afterwards = {0};
    struct ws_job job;
    assert_true(ws_job_start(&job, observe, &in_job));
    assert_true(ws_job_wait(&job));
    assert_false(ws_job_wait(&job));
    observe(&afterwards);

    assert_true(sigismember(&in_job.blocked, SIGINT));
    assert_true(sigismember(&in_job.blocked, SIGCHLD));
    assert_false(sigismember(&in_job.blocked, SIGBUS));
    assert_false(sigismember(&afterwards.blocked, SIGINT));
    assert_true(CPU_EQUAL(&in_job.allowed, &afterwards.allowed));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_job_takes_only_faults_and_keeps_every_cpu),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
