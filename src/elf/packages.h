/* Finds the system's package that would give a file its symbols. */
#pragma once

#include "base/parallel.h"
#include "base/vec.h"

/* Start with it zeroed. */
struct ws_packages {
    /* It has an arena of its own, since another thread may be filling it. */
    struct ws_arena arena;
    /* The paths of dpkg's lists of files. */
    ws_strings lists;
    bool listed;
    struct ws_job lister;
};

void ws_packages_deinit(struct ws_packages *packages);
/* Starts listing the packages on another thread, if one is likely to own the file. */
void ws_packages_prefetch(struct ws_packages *packages, const char *path);

/* What to do, such as "install libc6-dbg"; NULL if no package is known to own the file. */
const char *ws_debug_package_advice(struct ws_arena *arena, struct ws_packages *packages,
                                    const char *path);
