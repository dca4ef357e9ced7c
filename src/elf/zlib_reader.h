/* Reads a zlib stream with ISA-L, which is twice as fast, or else with zlib. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    /* Seeking in what has been read inflates at most about this much. */
    WS_CHECKPOINT_DISTANCE = 4 << 20
};

struct ws_zlib_reader;

/* Whether either library can be loaded. */
bool ws_can_read_zlib(void);
/*
 * The bytes must lie in a mapping of a file, since their pages are released once they are read.
 * NULL when memory is out; the functions below then fail.
 */
struct ws_zlib_reader *ws_zlib_reader_create(uint8_t *packed, size_t size);
void ws_zlib_reader_destroy(struct ws_zlib_reader *reader);

/* Copies the next bytes, or skips them if `to` is NULL. False if the stream is short or damaged. */
bool ws_zlib_read(struct ws_zlib_reader *reader, uint8_t *to, size_t size);
/* Goes to an offset in the output. It fails as above. */
bool ws_zlib_seek(struct ws_zlib_reader *reader, uint64_t offset);
/* Whether the stream ends here, and its checksum is right. */
bool ws_zlib_ends(struct ws_zlib_reader *reader);
