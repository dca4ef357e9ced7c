/* The linker's --wrap sends whystall's calls here, to confine an input and to keep it quick. */
#include "base/text.h"
#include "fuzz/fuzz.h"
#include "uarch/host.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>

bool fuzz_confined;

static bool is_hidden(const char *path)
{
    int depth = *path == '/' ? -1 : 0;
    for (size_t length = 0; *path && depth >= 0; path += length + (path[length] == '/')) {
        length = strcspn(path, "/");
        if (length > 2 || strspn(path, ".") != length)
            depth++;
        else if (length == 2)
            depth--;
    }
    if (fuzz_confined && depth < 0)
        errno = ENOENT;
    return fuzz_confined && depth < 0;
}

#define TEXT_OF(number) #number
#define PROCESS_DIRECTORY(pid) "/proc/" TEXT_OF(pid) "/"

/* The files of the scripted windows' process are in the current directory. */
static const char *redirected(const char *path)
{
    const bool is_scripted =
        ws_skip_prefix(path, PROCESS_DIRECTORY(FUZZ_PID)) || ws_skip_prefix(path, "/mapped/");
    return path + is_scripted;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
int __real_open(const char *path, int flags, ...);
FILE *__real_fopen(const char *path, const char *mode);
int __real_stat(const char *path, struct stat *status);
void __real_ws_suggestion_offer(struct ws_suggestion *suggestion, const char *name);

int __wrap_open(const char *path, int flags, ...)
{
    va_list arguments;
    va_start(arguments, flags);
    const bool creates = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE;
    const mode_t mode = creates ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    return is_hidden(redirected(path)) ? -1 : __real_open(redirected(path), flags, mode);
}

FILE *__wrap_fopen(const char *path, const char *mode)
{
    return is_hidden(redirected(path)) ? NULL : __real_fopen(redirected(path), mode);
}

int __wrap_stat(const char *path, struct stat *status)
{
    return is_hidden(redirected(path)) ? -1 : __real_stat(redirected(path), status);
}

/* Nothing here is worth waiting for the disk. */
int __wrap_fsync(__attribute__((unused)) int file)
{
    return 0;
}

/* Comparing an unknown name with every known one would take nearly all of the time. */
void __wrap_ws_suggestion_offer(struct ws_suggestion *suggestion, const char *name)
{
    if (ws_name_hash(name) % 128 == 0)
        __real_ws_suggestion_offer(suggestion, name);
}

/* The real one times this machine, and keeps the figures in the home directory. */
struct ws_calibration __wrap_ws_host_calibration(__attribute__((unused)) struct ws_kernel *kernel,
                                                 __attribute__((unused)) const char *cpu_id)
{
    return (struct ws_calibration){.mhz = 3000, .call_ns = 100, .fault_ns = 500};
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
