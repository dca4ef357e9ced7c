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

#define ZLIB_FUNCTIONS(X) X(inflateInit_) X(inflate) X(inflateCopy) X(inflateEnd)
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

struct decompressor {
    /* The next input, and how much output there has been. */
    uint8_t *packed;
    uint64_t produced;
#ifdef WS_HAVE_ISAL
    struct inflate_state isal;
#endif
#ifdef WS_HAVE_ZLIB
    z_stream zlib;
#endif
};

/* A copy of the decompressor, from which reading can start again. */
struct checkpoint {
    struct checkpoint *earlier;
    struct decompressor state;
};

struct ws_zlib_reader {
    uint8_t *packed_start;
    uint8_t *packed_end;
    /* The input's pages are released up to here. */
    uint8_t *released;
    struct decompressor state;
    struct checkpoint *last_checkpoint;
    enum status status;
    /* The part of the buffer that has not been read. */
    size_t at;
    size_t end;
    uint8_t buffer[BUFFER_SIZE];
};

/* Inflates up to `size` bytes of the input into the buffer, and sets `packed` and `end`. */
static enum status (*inflate_some)(struct ws_zlib_reader *reader, uint32_t size);

#ifdef WS_HAVE_ISAL
static enum status inflate_with_isal(struct ws_zlib_reader *reader, uint32_t size)
{
    struct inflate_state *state = &reader->state.isal;
    if (!state->next_out) {
        isal.isal_inflate_init(state);
        state->crc_flag = ISAL_ZLIB;
    }
    state->next_in = reader->state.packed;
    state->avail_in = size;
    state->next_out = reader->buffer;
    state->avail_out = BUFFER_SIZE;
    if (isal.isal_inflate(state) != ISAL_DECOMP_OK)
        return DAMAGED;
    reader->state.packed = state->next_in;
    reader->end = BUFFER_SIZE - state->avail_out;
    return state->block_state == ISAL_BLOCK_FINISH ? ENDED : MORE;
}
#endif

#ifdef WS_HAVE_ZLIB
static enum status inflate_with_zlib(struct ws_zlib_reader *reader, uint32_t size)
{
    z_stream *state = &reader->state.zlib;
    if (!state->state && zlib.inflateInit_(state, ZLIB_VERSION, sizeof(*state)) != Z_OK)
        return DAMAGED;
    state->next_in = reader->state.packed;
    state->avail_in = size;
    state->next_out = reader->buffer;
    state->avail_out = BUFFER_SIZE;
    const int result = zlib.inflate(state, Z_NO_FLUSH);
    if (result != Z_OK && result != Z_STREAM_END)
        return DAMAGED;
    reader->state.packed = state->next_in;
    reader->end = BUFFER_SIZE - state->avail_out;
    return result == Z_STREAM_END ? ENDED : MORE;
}
#endif

static void load_library(void)
{
#ifdef WS_HAVE_ISAL
    struct ws_error *without_isal = load_isal(&isal);
    if (!without_isal) {
        inflate_some = inflate_with_isal;
        return;
    }
    ws_error_destroy(without_isal);
#endif
#ifdef WS_HAVE_ZLIB
    struct ws_error *without_zlib = load_zlib_inflate(&zlib);
    if (!without_zlib)
        inflate_some = inflate_with_zlib;
    ws_error_destroy(without_zlib);
#endif
}

bool ws_can_read_zlib(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_library);
    return inflate_some;
}

static void decompressor_deinit(struct decompressor *state)
{
#ifdef WS_HAVE_ZLIB
    if (state->zlib.state)
        zlib.inflateEnd(&state->zlib);
#endif
    memset(state, 0, sizeof(*state));
}

/* ISA-L's state points only to the input and the output, which each call sets anew. */
static bool copy_decompressor(struct decompressor *to, struct decompressor *from)
{
    *to = *from;
#ifdef WS_HAVE_ZLIB
    to->zlib.state = NULL;
    if (from->zlib.state)
        return zlib.inflateCopy(&to->zlib, &from->zlib) == Z_OK;
#endif
    return true;
}

/* Without the memory for it, seeking is only slower. */
static void add_checkpoint(struct ws_zlib_reader *reader)
{
    struct checkpoint *last = reader->last_checkpoint;
    if (reader->state.produced < (last ? last->state.produced : 0) + WS_CHECKPOINT_DISTANCE)
        return;
    struct checkpoint *added = malloc(sizeof(*added));
    if (!added || !copy_decompressor(&added->state, &reader->state)) {
        free(added);
        return;
    }
    added->earlier = last;
    reader->last_checkpoint = added;
}

/* Without a checkpoint, it starts at the beginning. */
static void restart(struct ws_zlib_reader *reader, struct checkpoint *from)
{
    decompressor_deinit(&reader->state);
    reader->state.packed = reader->packed_start;
    reader->status = !from || copy_decompressor(&reader->state, &from->state) ? MORE : DAMAGED;
    reader->at = reader->end = 0;
    reader->released =
        reader->state.packed - (uintptr_t)reader->state.packed % (size_t)getpagesize();
}

struct ws_zlib_reader *ws_zlib_reader_create(uint8_t *packed, size_t size)
{
    struct ws_zlib_reader *reader = ws_can_read_zlib() ? calloc(1, sizeof(*reader)) : NULL;
    if (!reader)
        return NULL;
    reader->packed_start = packed;
    reader->packed_end = packed + size;
    restart(reader, NULL);
    return reader;
}

void ws_zlib_reader_destroy(struct ws_zlib_reader *reader)
{
    if (!reader)
        return;
    while (reader->last_checkpoint) {
        struct checkpoint *last = reader->last_checkpoint;
        reader->last_checkpoint = last->earlier;
        decompressor_deinit(&last->state);
        free(last);
    }
    decompressor_deinit(&reader->state);
    free(reader);
}

/* Returns whether the buffer has bytes to read. */
static bool fill(struct ws_zlib_reader *reader)
{
    while (reader->at == reader->end && reader->status == MORE) {
        uint8_t *before = reader->state.packed;
        const size_t left = (size_t)(reader->packed_end - before);
        add_checkpoint(reader);
        reader->at = reader->end = 0;
        reader->status = inflate_some(reader, left < INT32_MAX ? (uint32_t)left : INT32_MAX);
        reader->state.produced += reader->end;
        if (reader->status == MORE && !reader->end && reader->state.packed == before)
            reader->status = DAMAGED;
        for (; reader->state.packed - reader->released >= RELEASE_SIZE;
             reader->released += RELEASE_SIZE)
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

bool ws_zlib_seek(struct ws_zlib_reader *reader, uint64_t offset)
{
    if (!reader)
        return false;
    struct checkpoint *from = reader->last_checkpoint;
    while (from && from->state.produced > offset)
        from = from->earlier;
    restart(reader, from);
    return ws_zlib_read(reader, NULL, offset - reader->state.produced);
}
