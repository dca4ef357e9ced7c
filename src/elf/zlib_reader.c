#include "elf/zlib_reader.h"

#include "base/library.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#ifdef WS_HAVE_ISAL
#include <isa-l/igzip_lib.h>

#define ISAL_FUNCTIONS(X) X(isal_inflate_init) X(isal_inflate)
WS_LIBRARY(isal, "libisal.so.2", "libisal2", ISAL_FUNCTIONS)
static struct isal isal;
#endif

#ifdef WS_HAVE_ZLIB
#include <zlib.h>

#define ZLIB_FUNCTIONS(X) X(inflateInit_) X(inflate) X(inflateEnd)
WS_LIBRARY(zlib_inflate, "libz.so.1", "zlib1g", ZLIB_FUNCTIONS)
static struct zlib_inflate zlib;
#endif

enum {
    /* The output stays in L2. */
    BUFFER_SIZE = 256 << 10,
    RELEASE_SIZE = 2 << 20,
};

enum status {
    MORE,
    ENDED,
    DAMAGED
};

struct ws_zlib_reader {
    uint8_t *packed;
    uint8_t *packed_end;
    /* The input's pages are released up to here. */
    uint8_t *released;
    enum status status;
    /* The part of the buffer that has not been read. */
    size_t at;
    size_t end;
#ifdef WS_HAVE_ISAL
    struct inflate_state isal;
#endif
#ifdef WS_HAVE_ZLIB
    z_stream zlib;
#endif
    uint8_t buffer[BUFFER_SIZE];
};

/* Inflates up to `size` bytes of the input into the buffer, and sets `packed` and `end`. */
static enum status (*inflate_some)(struct ws_zlib_reader *reader, uint32_t size);

#ifdef WS_HAVE_ISAL
static enum status inflate_with_isal(struct ws_zlib_reader *reader, uint32_t size)
{
    struct inflate_state *state = &reader->isal;
    if (!state->next_out) {
        isal.isal_inflate_init(state);
        state->crc_flag = ISAL_ZLIB;
    }
    state->next_in = reader->packed;
    state->avail_in = size;
    state->next_out = reader->buffer;
    state->avail_out = BUFFER_SIZE;
    if (isal.isal_inflate(state) != ISAL_DECOMP_OK)
        return DAMAGED;
    reader->packed = state->next_in;
    reader->end = BUFFER_SIZE - state->avail_out;
    return state->block_state == ISAL_BLOCK_FINISH ? ENDED : MORE;
}
#endif

#ifdef WS_HAVE_ZLIB
static enum status inflate_with_zlib(struct ws_zlib_reader *reader, uint32_t size)
{
    z_stream *state = &reader->zlib;
    if (!state->state && zlib.inflateInit_(state, ZLIB_VERSION, sizeof(*state)) != Z_OK)
        return DAMAGED;
    state->next_in = reader->packed;
    state->avail_in = size;
    state->next_out = reader->buffer;
    state->avail_out = BUFFER_SIZE;
    const int result = zlib.inflate(state, Z_NO_FLUSH);
    if (result != Z_OK && result != Z_STREAM_END)
        return DAMAGED;
    reader->packed = state->next_in;
    reader->end = BUFFER_SIZE - state->avail_out;
    return result == Z_STREAM_END ? ENDED : MORE;
}
#endif

static inline bool succeeded(struct ws_error *error)
{
    const bool none = !error;
    ws_error_destroy(error);
    return none;
}

static void load_library(void)
{
#ifdef WS_HAVE_ISAL
    if (succeeded(load_isal(&isal)))
        inflate_some = inflate_with_isal;
#endif
#ifdef WS_HAVE_ZLIB
    if (!inflate_some && succeeded(load_zlib_inflate(&zlib)))
        inflate_some = inflate_with_zlib;
#endif
}

bool ws_can_read_zlib(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_library);
    return inflate_some;
}

struct ws_zlib_reader *ws_zlib_reader_create(uint8_t *packed, size_t size)
{
    struct ws_zlib_reader *reader = ws_can_read_zlib() ? calloc(1, sizeof(*reader)) : NULL;
    if (!reader)
        return NULL;
    reader->packed = packed;
    reader->packed_end = packed + size;
    reader->released = packed - (uintptr_t)packed % (size_t)getpagesize();
    return reader;
}

void ws_zlib_reader_destroy(struct ws_zlib_reader *reader)
{
#ifdef WS_HAVE_ZLIB
    if (reader && reader->zlib.state)
        zlib.inflateEnd(&reader->zlib);
#endif
    free(reader);
}

/* Returns whether the buffer has bytes to read. */
static bool fill(struct ws_zlib_reader *reader)
{
    while (reader->at == reader->end && reader->status == MORE) {
        uint8_t *before = reader->packed;
        const size_t left = (size_t)(reader->packed_end - before);
        reader->at = reader->end = 0;
        reader->status = inflate_some(reader, left < INT32_MAX ? (uint32_t)left : INT32_MAX);
        if (reader->status == MORE && !reader->end && reader->packed == before)
            reader->status = DAMAGED;
        for (; reader->packed - reader->released >= RELEASE_SIZE; reader->released += RELEASE_SIZE)
            madvise(reader->released, RELEASE_SIZE, MADV_DONTNEED);
    }
    return reader->at < reader->end;
}

bool ws_zlib_read(struct ws_zlib_reader *reader, uint8_t *to, size_t size)
{
    while (size && reader && fill(reader)) {
        const size_t buffered = reader->end - reader->at;
        const size_t taken = size < buffered ? size : buffered;
        if (to)
            to = mempcpy(to, reader->buffer + reader->at, taken);
        reader->at += taken;
        size -= taken;
    }
    return !size;
}

bool ws_zlib_ends(struct ws_zlib_reader *reader)
{
    return reader && !fill(reader) && reader->status == ENDED;
}
