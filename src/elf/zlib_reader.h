/* Reads a zlib stream from start to end: with ISA-L, which is twice as fast, or else with zlib. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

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
/* Whether the stream ends here, and its checksum is right. */
bool ws_zlib_ends(struct ws_zlib_reader *reader);
