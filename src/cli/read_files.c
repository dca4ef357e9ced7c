#include "cli/read_files.h"

#include "analysis/ranks/merge.h"
#include "base/clock.h"
#include "base/parallel.h"
#include "base/text.h"
#include "catalog/selection.h"
#include "cli/inputs.h"
#include "cli/overwrite.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

#define PROGRESS_DELAY (400 * WS_MILLISECOND)
#define PROGRESS_PERIOD (100 * WS_MILLISECOND)

enum {
    MIN_BYTES_TO_CHECK_NAMES = 8 << 20
};

struct read_progress {
    struct ws_kernel *kernel;
    uint64_t bytes;
    uint64_t due;
    bool shown;
};

static void show_progress(void *context, uint64_t bytes, uint64_t total)
{
    struct read_progress *progress = context;
    const uint64_t now = progress->kernel->now(progress->kernel);
    progress->bytes += bytes;
    if (now < progress->due)
        return;
    const uint64_t size = total + 1;
    const bool second = progress->bytes >= size;
    fprintf(stderr, "\rReading %s: %3.0f%%", second ? "samples " : "mappings",
            100 * (double)(progress->bytes % size) / (double)size);
    fflush(stderr);
    progress->due = now + PROGRESS_PERIOD;
    progress->shown = true;
}

/* A file, whose JSON one thread parses while others have the files around it. */
struct slot {
    const struct ws_file_request *request;
    struct ws_input input;
    struct ws_json_document document;
};

struct file_reader {
    struct ws_invocation *invocation;
    struct ws_reading *reading;
    struct slot slots[WS_PIPELINE_SLOTS];
    struct ws_saved_file **open_file;
    ws_seen_ranks seen_ranks;
    size_t started;
    size_t inputs;
    bool has_ranks;
    /* The first error. Until `stopped`, it may yet be passed over as that of a rank. */
    struct ws_error *error;
    atomic_bool stopped;
};

static void keep_first(struct file_reader *reader, struct ws_error *error)
{
    if (reader->error)
        ws_error_destroy(error);
    else
        reader->error = error;
}

static struct ws_error *stop(struct file_reader *reader, struct ws_error *error)
{
    if (error)
        reader->stopped = true;
    return error;
}

static struct ws_error *check_input(void *context, const struct ws_dataset *dataset)
{
    struct file_reader *reader = context;
    const struct ws_reading *reading = reader->reading;
    struct ws_error *error = NULL;
    if (reader->error && !reader->has_ranks) {
        error = reader->error;
        reader->error = NULL;
    } else if (reader->inputs >= reading->max_inputs) {
        error = ws_error_input("%s", reading->too_many);
    } else if (reading->check) {
        error = reading->check(reading->context, dataset);
    }
    return stop(reader, error);
}

static struct ws_error *read_slot(struct file_reader *reader, struct slot *slot)
{
    struct ws_invocation *invocation = reader->invocation;
    const struct ws_file_request *request = slot->request;
    if (!slot->input.name)
        WS_TRY(ws_open_named_input(request->path, &slot->input));
    struct ws_kernel *kernel = invocation->kernel;
    struct read_progress progress = {.kernel = kernel, .due = kernel->now(kernel) + PROGRESS_DELAY};
    struct ws_read_options options = *request->options;
    options.max_inputs = reader->reading->max_inputs;
    options.parsed = &slot->document;
    options.open_file = reader->open_file;
    options.check_outline = check_input;
    options.context = reader;
    if (isatty(STDERR_FILENO))
        options.samples.observer =
            (struct ws_read_observer){.advance = show_progress, .context = &progress};
    const size_t first = request->datasets->count;
    struct ws_error *error = ws_read_input(&invocation->arena, &invocation->catalog, &slot->input,
                                           &options, request->datasets);
    if (progress.shown)
        fprintf(stderr, "\r%24s\r", "");
    fflush(stderr);
    WS_TRY(error);
    reader->has_ranks = options.ranks && options.ranks->count;
    if (reader->has_ranks)
        WS_TRY(stop(reader, ws_check_job(&invocation->arena, options.ranks, &reader->seen_ranks)));
    for (size_t i = first; i < request->datasets->count; i++, reader->inputs++)
        WS_TRY(check_input(reader, &request->datasets->at[i]));
    return NULL;
}

static bool take_file(void *context, size_t slot)
{
    struct file_reader *reader = context;
    if (reader->stopped || reader->started == reader->reading->files.count)
        return false;
    reader->slots[slot].request = &reader->reading->files.at[reader->started++];
    return true;
}

/* Anything that fails here is tried again by add_file(), which alone may read a pipe. */
static void parse_file(void *context, size_t position)
{
    struct slot *slot = &((struct file_reader *)context)->slots[position];
    struct stat status;
    if (ws_streq(slot->request->path, "-") || stat(slot->request->path, &status) != 0 ||
        !S_ISREG(status.st_mode))
        return;
    struct ws_error *error = ws_open_named_input(slot->request->path, &slot->input);
    if (error)
        ws_input_deinit(&slot->input);
    else
        ws_parse_ahead(&slot->input, &slot->document);
    ws_error_destroy(error);
}

static void add_file(void *context, size_t position)
{
    struct file_reader *reader = context;
    struct slot *slot = &reader->slots[position];
    struct ws_error *error = reader->stopped ? NULL : read_slot(reader, slot);
    ws_json_document_deinit(&slot->document);
    ws_input_deinit(&slot->input);
    if (!error)
        return;
    if (reader->stopped) {
        ws_error_destroy(reader->error);
        reader->error = error;
        return;
    }
    struct ws_arena *arena = &reader->invocation->arena;
    WS_PUSH(arena, reader->reading->unreadable, ws_copy(arena, error->message));
    keep_first(reader, error);
    reader->stopped = !slot->request->options->ranks || (reader->inputs && !reader->has_ranks);
}

/* Looks at every file before any is read. */
static struct ws_error *survey(struct file_reader *reader)
{
    struct ws_invocation *invocation = reader->invocation;
    uint64_t bytes = 0;
    WS_EACH (file, reader->reading->files) {
        WS_TRY(ws_name_input(invocation, &file->path));
        struct stat status;
        if (ws_streq(file->path, "-"))
            bytes += fstat(STDIN_FILENO, &status) == 0 ? (uint64_t)status.st_size : 0;
        else if (stat(file->path, &status) == 0 && access(file->path, R_OK) == 0)
            bytes += (uint64_t)status.st_size;
        else if (file->options->ranks)
            keep_first(reader, ws_error_os(errno, "cannot open %s", file->path));
        else
            return ws_error_os(errno, "cannot open %s", file->path);
    }
    WS_TRY(ws_check_overwrite(invocation, &invocation->file));
    /* Which core the names belong to is known only later, and loading every core takes time. */
    return bytes < MIN_BYTES_TO_CHECK_NAMES
               ? NULL
               : ws_selection_check_anywhere(&invocation->selection, &invocation->catalog);
}

struct ws_error *ws_read_files(struct ws_invocation *invocation, struct ws_reading *reading)
{
    struct file_reader reader = {.invocation = invocation,
                                 .reading = reading,
                                 .open_file =
                                     WS_NEW(&invocation->arena, struct ws_saved_file *, 1)};
    struct ws_error *error = reader.open_file ? survey(&reader) : &ws_enomem;
    if (!error)
        ws_run_pipeline(&(struct ws_stages){
            .read = take_file, .work = parse_file, .commit = add_file, .context = &reader});
    if (!error && (reader.stopped || !reader.has_ranks))
        return reader.error;
    ws_error_destroy(reader.error);
    return error;
}
