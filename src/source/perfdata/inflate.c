#include "source/perfdata/inflate.h"

#ifdef WS_HAVE_ZSTD

#include "base/library.h"

#include <pthread.h>
#include <stdlib.h>
#include <zstd.h>

#define ZSTD_FUNCTIONS(X) \
    X(ZSTD_createDStream) X(ZSTD_freeDStream) X(ZSTD_decompressStream) X(ZSTD_isError)
WS_LIBRARY(zstd, "libzstd.so.1", "libzstd1", ZSTD_FUNCTIONS)

enum {
    /* Mostly empty stack copies compress some hundredfold; only a crafted file exceeds this. */
    MAX_RATIO = 4000
};

static struct zstd zstd;

/* Several threads may meet compressed records, and must not fill the table while it is in use. */
static struct ws_error *load_once(void)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static bool loaded;
    pthread_mutex_lock(&lock);
    struct ws_error *error = loaded ? NULL : load_zstd(&zstd);
    loaded = !error;
    pthread_mutex_unlock(&lock);
    return error;
}

struct ws_error *ws_inflater_create(struct ws_inflater **inflater)
{
    WS_TRY(load_once());
    struct ws_inflater *made = calloc(1, sizeof(*made));
    if (!made)
        return &ws_enomem;
    made->stream = zstd.ZSTD_createDStream();
    made->window.buffer = made->window.at = made->window.end = made->buffer;
    *inflater = made;
    return made->stream ? NULL : &ws_enomem;
}

void ws_inflater_destroy(struct ws_inflater *inflater)
{
    if (inflater)
        zstd.ZSTD_freeDStream(inflater->stream);
    free(inflater);
}

bool ws_inflate(struct ws_inflater *inflater, const char **problem)
{
    struct ws_record_window *window = &inflater->window;
    size_t kept = (size_t)(window->end - window->at);
    window->at = memmove(window->buffer, window->at, kept);
    ZSTD_inBuffer input = {.src = inflater->input.at, .size = inflater->input.left};
    ZSTD_outBuffer output = {.dst = window->buffer, .size = sizeof(inflater->buffer), .pos = kept};
    size_t result = zstd.ZSTD_decompressStream(inflater->stream, &output, &input);
    bool bad = zstd.ZSTD_isError(result);
    size_t produced = bad ? 0 : output.pos - kept;
    window->end = window->buffer + kept + produced;
    ws_take(&inflater->input, input.pos, 1);
    inflater->read += input.pos;
    inflater->produced += produced;
    /* After several calls without input, zstd reports "no progress" as a harmless error. */
    if (bad && input.size)
        *problem = "it does not decompress";
    else if (inflater->produced / MAX_RATIO > inflater->read + UINT16_MAX)
        *problem = "it expands further than any real recording";
    return !*problem && (produced || input.pos);
}

#else

struct ws_error *ws_inflater_create(struct ws_inflater **inflater)
{
    *inflater = NULL;
    return ws_error_input("this whystall was built without zstd; use a full build, or expand the "
                          "file with `perf inject -i FILE -o PLAIN`");
}

void ws_inflater_destroy(struct ws_inflater *inflater)
{
    (void)inflater;
}

bool ws_inflate(struct ws_inflater *inflater, const char **problem)
{
    (void)inflater;
    *problem = "it is compressed";
    return false;
}

#endif
