#include "base/gzip.h"

#ifdef WS_HAVE_ZLIB

#include "base/library.h"

#define ZLIB_CONST
#include <zlib.h>

#define ZLIB_FUNCTIONS(X) X(deflateInit2_) X(deflate) X(deflateEnd)
WS_LIBRARY(zlib, "libz.so.1", "zlib1g", ZLIB_FUNCTIONS)

enum {
    GZIP_WINDOW = MAX_WBITS + 16,
    MEMORY_LEVEL = 8,
    PIECE = 65536
};

struct ws_error *ws_check_gzip(void)
{
    return load_zlib(&(struct zlib){0});
}

struct ws_error *ws_write_gzip(FILE *stream, const void *bytes, size_t size)
{
    struct zlib zlib;
    WS_TRY(load_zlib(&zlib));
    z_stream packer = {.next_in = bytes};
    if (zlib.deflateInit2_(&packer, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW, MEMORY_LEVEL,
                           Z_DEFAULT_STRATEGY, ZLIB_VERSION, sizeof(packer)) != Z_OK)
        return &ws_enomem;
    for (int state = Z_OK; state == Z_OK;) {
        unsigned char packed[PIECE];
        if (!packer.avail_in) {
            packer.avail_in = size < PIECE ? (uInt)size : PIECE;
            size -= packer.avail_in;
        }
        packer.next_out = packed;
        packer.avail_out = sizeof(packed);
        state = zlib.deflate(&packer, size ? Z_NO_FLUSH : Z_FINISH);
        fwrite(packed, 1, sizeof(packed) - packer.avail_out, stream);
    }
    zlib.deflateEnd(&packer);
    return NULL;
}

#else

struct ws_error *ws_check_gzip(void)
{
    return ws_error_input("this whystall was built without zlib; leave the .gz off the name");
}

struct ws_error *ws_write_gzip(FILE *stream, const void *bytes, size_t size)
{
    (void)stream;
    (void)bytes;
    (void)size;
    return ws_check_gzip();
}

#endif
