#include "session/window_queue.h"

#include "uarch/host.h"

#include <string.h>

/* Some dozens of windows. A run that has more is long enough to bear a calibration beside it. */
#define MAX_BYTES ((size_t)48 << 20)

struct ws_queued_window {
    struct ws_sampled_window window;
    const uint64_t *accounts;
    size_t account_count;
};

static void *keep(struct ws_window_queue *queue, const void *from, size_t count, size_t size)
{
    void *copy = ws_arena_alloc(&queue->arena, count + 1, size);
    if (copy && count)
        memcpy(copy, from, count * size);
    queue->bytes += count * size;
    return copy;
}

static void keep_block(struct ws_window_queue *queue, struct ws_window_block *block)
{
    struct ws_traced_block *traced = &block->traced;
    const size_t code_size = ws_traced_code_size(traced);
    traced->lengths = keep(queue, traced->lengths, traced->instruction_count, 1);
    traced->code = keep(queue, traced->code, code_size, 1);
    traced->accesses = keep(queue, traced->accesses, traced->access_count, 1);
    block->path = keep(queue, block->path, strlen(block->path), 1);
}

/* The model does not read the mappings' paths. */
static void keep_memory_facts(struct ws_window_queue *queue, struct ws_window_trace *trace)
{
    ws_program_mappings *mappings = &trace->mappings;
    mappings->at = keep(queue, mappings->at, mappings->count, sizeof(*mappings->at));
    WS_EACH (mapping, *mappings)
        mapping->path = "";
    trace->untouched_pages = keep(queue, trace->untouched_pages, trace->untouched_page_count,
                                  sizeof(*trace->untouched_pages));
}

/* An arena does not align as strictly as the vector state needs. */
static const struct ws_thread_state *keep_state(struct ws_window_queue *queue,
                                                const struct ws_thread_state *state)
{
    const size_t alignment = alignof(struct ws_thread_state);
    char *room = ws_arena_alloc(&queue->arena, sizeof(*state) + alignment, 1);
    queue->bytes += sizeof(*state);
    return room ? memcpy(room + (-(uintptr_t)room & (alignment - 1)), state, sizeof(*state)) : NULL;
}

static void keep_window(struct ws_window_queue *queue, struct ws_queued_window queued)
{
    struct ws_sampled_window *window = &queued.window;
    struct ws_window_trace *trace = keep(queue, window->trace, 1, sizeof(*trace));
    struct ws_window_block *blocks =
        keep(queue, window->trace->blocks, window->trace->block_count, sizeof(*blocks));
    if (!trace || !blocks)
        return;
    for (size_t i = 0; i < trace->block_count; i++)
        keep_block(queue, &blocks[i]);
    trace->blocks = blocks;
    trace->words = keep(queue, trace->words, trace->word_count, sizeof(*trace->words));
    keep_memory_facts(queue, trace);
    window->trace = trace;
    window->start = keep_state(queue, window->start);
    window->end = keep_state(queue, window->end);
    queued.accounts = keep(queue, queued.accounts, queued.account_count, sizeof(*queued.accounts));
    if (!queue->arena.failed)
        WS_PUSH(&queue->arena, queue->windows, queued);
}

static struct ws_error *create_model(struct ws_window_queue *queue,
                                     struct ws_calibration calibration)
{
    queue->calibration = calibration;
    ws_fit_core_model(queue->core, queue->machine, &calibration);
    WS_TRY(ws_window_model_create(&queue->core->model, &queue->model));
    WS_EACH (queued, queue->windows)
        WS_TRY(ws_window_model_add(queue->model, &queued->window, queued->accounts,
                                   queued->account_count));
    ws_arena_deinit(&queue->arena);
    memset(&queue->windows, 0, sizeof(queue->windows));
    return NULL;
}

struct ws_error *ws_window_queue_init(struct ws_window_queue *queue,
                                      const struct ws_machine *machine, struct ws_core_model *core)
{
    *queue = (struct ws_window_queue){
        .machine = machine, .core = core, .lock = PTHREAD_MUTEX_INITIALIZER};
    struct ws_calibration calibration = {0};
    if (core->what_if ||
        ws_cached_calibration(machine->kernel, machine->description.id, &calibration))
        return create_model(queue, calibration);
    return NULL;
}

static struct ws_error *flush(struct ws_window_queue *queue, bool program_runs)
{
    const struct ws_machine *machine = queue->machine;
    if (queue->model && (program_runs || queue->cache_updated || queue->core->what_if))
        return NULL;
    queue->cache_updated = !program_runs;
    /* A calibration beside the program may be disturbed by it, and so is not cached. */
    const struct ws_calibration calibration =
        program_runs ? ws_calibrate()
                     : ws_host_calibration(machine->kernel, machine->description.id);
    return queue->model ? NULL : create_model(queue, calibration);
}

static struct ws_error *add(struct ws_window_queue *queue, struct ws_queued_window queued)
{
    if (queue->model)
        return ws_window_model_add(queue->model, &queued.window, queued.accounts,
                                   queued.account_count);
    keep_window(queue, queued);
    WS_TRY(ws_arena_error(&queue->arena));
    return queue->bytes > MAX_BYTES ? flush(queue, true) : NULL;
}

struct ws_error *ws_window_queue_add(struct ws_window_queue *queue,
                                     const struct ws_sampled_window *window,
                                     const uint64_t *accounts, size_t account_count)
{
    pthread_mutex_lock(&queue->lock);
    struct ws_error *error =
        add(queue, (struct ws_queued_window){
                       .window = *window, .accounts = accounts, .account_count = account_count});
    pthread_mutex_unlock(&queue->lock);
    return error;
}

struct ws_error *ws_window_queue_flush(struct ws_window_queue *queue, bool program_runs,
                                       struct ws_window_model **model)
{
    pthread_mutex_lock(&queue->lock);
    struct ws_error *error = flush(queue, program_runs);
    *model = queue->model;
    pthread_mutex_unlock(&queue->lock);
    return error;
}

void ws_window_queue_deinit(struct ws_window_queue *queue)
{
    ws_window_model_destroy(queue->model);
    queue->model = NULL;
    ws_arena_deinit(&queue->arena);
}
