/* Paths and directory listings. */
#pragma once

#include "base/vec.h"

/* Both follow links. */
bool ws_is_directory(const char *path);
bool ws_is_file(const char *path);

/* Whether every user may read the file, and may search each directory that leads to it. */
bool ws_is_world_readable(const char *path);

/* The sorted paths of a directory's entries, but for hidden ones; none if it cannot be read. */
ws_strings ws_directory_entries(struct ws_arena *arena, const char *path);
/* Only those whose names end so. */
ws_strings ws_directory_entries_ending(struct ws_arena *arena, const char *path,
                                       const char *ending);
/* The directory that holds the file, with a final slash. */
const char *ws_directory_of(struct ws_arena *arena, const char *path);
/* What follows the last slash, if anything does. */
const char *ws_base_name(const char *path);
