#include "base/mapping_guard.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* The signal handler takes no lock, so a guard is reused and never freed. */
struct ws_mapping_guard {
    struct ws_mapping_guard *next;
    struct ws_mapping_guard *next_unused;
    _Atomic(uint8_t *) bytes;
    _Atomic(size_t) size;
    atomic_bool faulted;
};

static _Atomic(struct ws_mapping_guard *) guards;
static struct ws_mapping_guard *unused;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct sigaction earlier_action;
static size_t page_size;

static void remove_handler(void)
{
    sigaction(SIGBUS, &earlier_action, NULL);
}

static void on_bus_error(int signal, siginfo_t *info, void *context)
{
    (void)context;
    for (struct ws_mapping_guard *guard = guards; guard && info->si_code == BUS_ADRERR;
         guard = guard->next) {
        uint8_t *bytes = guard->bytes;
        const size_t size = guard->size;
        const size_t offset = ((uintptr_t)info->si_addr - (uintptr_t)bytes) / page_size * page_size;
        if (!bytes || offset >= size)
            continue;
        guard->faulted = true;
        if (mmap(bytes + offset, size - offset, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED,
                 -1, 0) != MAP_FAILED)
            return;
    }
    remove_handler();
    raise(signal);
}

static void install_handler(void)
{
    page_size = (size_t)sysconf(_SC_PAGESIZE);
    sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO},
              &earlier_action);
    /* A measured command must inherit the signal as ignored if whystall did. */
    pthread_atfork(NULL, NULL, remove_handler);
}

struct ws_mapping_guard *ws_guard_mapping(void *bytes, size_t size)
{
    static pthread_once_t installed = PTHREAD_ONCE_INIT;
    pthread_once(&installed, install_handler);
    pthread_mutex_lock(&lock);
    struct ws_mapping_guard *guard = unused;
    if (guard) {
        unused = guard->next_unused;
    } else if ((guard = calloc(1, sizeof(*guard)))) {
        guard->next = guards;
        guards = guard;
    }
    pthread_mutex_unlock(&lock);
    if (guard) {
        guard->faulted = false;
        guard->size = size;
        guard->bytes = bytes;
    }
    return guard;
}

bool ws_mapping_has_faulted(const struct ws_mapping_guard *guard)
{
    return guard && guard->faulted;
}

void ws_mapping_guard_release(struct ws_mapping_guard *guard)
{
    if (!guard)
        return;
    guard->bytes = NULL;
    pthread_mutex_lock(&lock);
    guard->next_unused = unused;
    unused = guard;
    pthread_mutex_unlock(&lock);
}
