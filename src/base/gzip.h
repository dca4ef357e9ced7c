/* Writes gzip streams with zlib. */
#pragma once

#include "base/error.h"

#include <stdio.h>

/* Write errors are left in the stream. */
struct ws_error *ws_write_gzip(FILE *stream, const void *bytes, size_t size);
/* Fails as that would, if the library is missing. */
struct ws_error *ws_check_gzip(void);
