/*
 * The fuzz targets. They work in the current directory, which seeds.py fills, and abort on a
 * fault. libfuzzer.c and replay.c are the two ways to drive them.
 */
#ifndef WS_FUZZ_FUZZ_H
#define WS_FUZZ_FUZZ_H

#include "cli/command.h"

#include <stddef.h>
#include <stdint.h>

struct fuzz_input {
    const char *data;
    size_t size;
};

/*
 * A command line, split at spaces. The word "@" stands for the target's operand. A first "~" marks
 * one that loads many cores, and so is run less often.
 */
typedef const char *fuzz_line;

struct fuzz_target {
    const char *name;
    /* Writes the files that the lines read. Returns the operand, or NULL to run no line. */
    const char *(*prepare)(struct ws_arena *arena, struct fuzz_input input);
    /* It ends with NULL. */
    const fuzz_line *lines;
    /* The kernel for lines that begin with no machine's script; NULL for one with no PMU. */
    struct ws_kernel *(*kernel)(void);
    /* Its inputs have no names or figures that a report repeats, so "nan" or "inf" is a fault. */
    bool prints_finite_numbers;
};

/* Exits if there is none of that name. */
const struct fuzz_target *fuzz_target_named(const char *name);
/* Runs every line, or else one that the input's size chooses, which few mutations change. */
void fuzz_run(const struct fuzz_target *target, struct fuzz_input input, bool every_line);

__attribute__((noreturn, format(printf, 1, 2))) void fuzz_fail(const char *format, ...);
void fuzz_write(const char *path, struct fuzz_input content);
struct fuzz_input fuzz_read(struct ws_arena *arena, const char *path);

/* While it is set, nothing outside the current directory seems to exist. */
extern bool fuzz_confined;

/* The process of the scripted windows. No real one can have so high a number. */
#define FUZZ_PID 5000000
/*
 * While the arena lasts, run-ahead on "windows.machine" takes the input's windows. False if the
 * input has none.
 */
bool fuzz_script_windows(struct ws_arena *arena, struct fuzz_input input);

/* Any command then leaves this in the regions' shared memory. */
void fuzz_set_regions(struct fuzz_input input);
/* The input's first line is the end of a path in /proc. Returns the rest, which is its new text. */
struct fuzz_input fuzz_set_proc_file(struct fuzz_input input);

/* A machine with no PMU, on which nothing can be started. */
struct ws_kernel *fuzz_bare_kernel(void);
/* The same, but the command is a tracer that sends the file "input". */
struct ws_kernel *fuzz_tracing_kernel(void);

#endif
