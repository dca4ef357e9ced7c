/* SPDX-License-Identifier: MIT */
/*
 * libwhystall: a top-down tree for each named region of a program.
 *
 * Every function may be called from any thread, and after fork(). None prints, exits or raises a
 * signal, and the markers leave errno alone.
 */
#ifndef WHYSTALL_H
#define WHYSTALL_H

#include <stddef.h>

#if defined(__GNUC__)
#define WHYSTALL_API __attribute__((visibility("default")))
#else
#define WHYSTALL_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

/*
 * Regions nest, and each ends in the thread where it began. The first 127 bytes of a name count,
 * and are copied. Ending NULL ends the innermost region. Both do nothing unless the program runs
 * under whystall, or has called whystall_start().
 */
WHYSTALL_API void whystall_region_begin(const char *name);
WHYSTALL_API void whystall_region_end(const char *name);

/*
 * Measures regions from now on, in user mode, to a level of the tree; 0 is the default depth. It
 * changes nothing if they are measured already. Returns 0 or a negative errno. It also succeeds
 * without counters: regions are then only timed, and the report says why.
 */
WHYSTALL_API int whystall_start(int level);

/* The library makes these structures, and later versions may add members at their ends. */

enum whystall_quality {
    WHYSTALL_UNAVAILABLE,
    WHYSTALL_APPROXIMATE,
    WHYSTALL_MEASURED
};

/* A node of the tree, in percent; a metric, such as "ipc"; or an event, such as "cycles". */
struct whystall_figure {
    const char *name;
    /* From 1 for a node, which is followed by its children; otherwise 0. */
    int level;
    enum whystall_quality quality;
    /* NaN if it is unavailable. */
    double value;
    /* Why it is unavailable or approximate; otherwise NULL. */
    const char *note;
};

/* The calls of a region that have ended, with all that is nested in them. */
struct whystall_region {
    const char *name;
    /* The names from the outermost region on, joined by slashes. */
    const char *path;
    /* 0 for an outermost region. */
    int depth;
    /* "NAME-TID" for one thread's part; NULL for the sum over all threads. */
    const char *thread;
    /* The type of core that the figures are for, such as "zen4"; NULL if it is not known. */
    const char *core;
    /* These two cover every type of core. The time is by the wall clock. */
    unsigned long long calls;
    double seconds;
    /* The node that is the bottleneck, such as "memory_bound"; or NULL, and then why. */
    const char *verdict;
    const char *no_verdict_reason;
    const struct whystall_figure *const *figures;
    size_t figure_count;
};

struct whystall_report {
    /* Each region is listed once for each core type, followed by its threads and children. */
    const struct whystall_region *const *regions;
    size_t region_count;
    /* Sentences for the user, on unbalanced markers and multiplexed or missing counters. */
    const char *const *notes;
    size_t note_count;
};

/* This process's regions so far. NULL, with errno set, if that fails. */
WHYSTALL_API const struct whystall_report *whystall_read(void);
WHYSTALL_API void whystall_free(const struct whystall_report *report);

/*
 * whystall_find() returns a region's sum over threads, on the core type where most of it ran. Both
 * functions accept NULL, and return NULL if nothing matches.
 */
WHYSTALL_API const struct whystall_region *whystall_find(const struct whystall_report *report,
                                                         const char *path);
WHYSTALL_API const struct whystall_figure *
whystall_find_figure(const struct whystall_region *region, const char *name);

/* Such as "0.2.0". */
WHYSTALL_API const char *whystall_version(void);

#ifdef __cplusplus
}

namespace whystall
{
/* A region that ends with its scope. The name must last as long. */
class scope
{
  public:
    explicit scope(const char *name) : name_(name)
    {
        whystall_region_begin(name);
    }
    ~scope()
    {
        whystall_region_end(name_);
    }
    scope(const scope &) = delete;
    scope &operator=(const scope &) = delete;

  private:
    const char *name_;
};
} // namespace whystall
#endif

#endif
