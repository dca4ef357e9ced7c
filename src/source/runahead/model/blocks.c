#include "source/runahead/model/blocks.h"

#include "base/text.h"

#include <limits.h>

/* Files' code is given addresses from here on, above those of any program's data. */
#define FILE_CODE (UINT64_C(1) << 50)

enum {
    MAX_BYTES = 8 << 20,
    MAX_MODULES = 1 << 12,
    MODULE_SHIFT = 30,
};

static void forget_blocks(struct ws_block_cache *cache)
{
    ws_table_deinit(&cache->known.table);
    ws_arena_deinit(&cache->arena);
    memset(&cache->known, 0, sizeof(cache->known));
    memset(&cache->blocks, 0, sizeof(cache->blocks));
    cache->bytes = 0;
}

void ws_block_cache_deinit(struct ws_block_cache *cache)
{
    forget_blocks(cache);
    ws_table_deinit(&cache->modules.table);
    ws_arena_deinit(&cache->module_arena);
}

static bool is_anonymous(const struct ws_window_block *block)
{
    return !*block->path || block->traced.offset == block->traced.address;
}

static uint32_t module_of(struct ws_block_cache *cache, const struct ws_window_block *block,
                          int pid)
{
    const int process = is_anonymous(block) ? pid : 0;
    const size_t length = process ? 0 : strnlen(block->path, PATH_MAX);
    const size_t size = sizeof(process) + length;
    char key[sizeof(process) + PATH_MAX];
    memcpy(key, &process, sizeof(process));
    memcpy(key + sizeof(process), block->path, length);
    if (!cache->modules.count)
        ws_intern(&cache->module_arena, &cache->modules, &(int){0}, sizeof(int));
    if (cache->modules.count >= MAX_MODULES &&
        !WS_FIND_ROW(cache->modules, .hash = ws_hash(key, size), .size = (uint32_t)size))
        return 0;
    return ws_intern(&cache->module_arena, &cache->modules, key, size);
}

struct ws_code_module ws_code_module_numbered(const struct ws_block_cache *cache, uint32_t number)
{
    const char *bytes = cache->modules.at[number].bytes;
    struct ws_code_module module = {.path = bytes + sizeof(module.pid)};
    memcpy(&module.pid, bytes, sizeof(module.pid));
    return module;
}

static struct ws_block *decode(struct ws_block_cache *cache, const struct ws_window_block *block,
                               uint32_t module)
{
    struct ws_traced_block traced = block->traced;
    if (!is_anonymous(block))
        traced.address = FILE_CODE + ((uint64_t)module << MODULE_SHIFT) + traced.offset;
    cache->bytes += 2 * sizeof(struct ws_block) + traced.instruction_count * sizeof(struct ws_op);
    return ws_decode_block(&cache->arena, cache->decoder, cache->model, &traced, module);
}

struct ws_error *ws_decode_window(struct ws_block_cache *cache, const struct ws_window_trace *trace)
{
    if (cache->bytes > MAX_BYTES)
        forget_blocks(cache);
    cache->blocks.count = 0;
    for (size_t i = 0; i < trace->block_count; i++) {
        const struct ws_window_block *block = &trace->blocks[i];
        /* A forked process has its parent's code from a JIT, but is another module to the timer. */
        const uint64_t process = is_anonymous(block) ? (uint64_t)trace->pid << 40 : 0;
        __typeof__(cache->known.at) known =
            WS_ROW(&cache->arena, cache->known, .serial = block->serial ^ process,
                   .code_size = ws_traced_code_size(&block->traced),
                   .instruction_count = block->traced.instruction_count,
                   .access_count = block->traced.access_count);
        if (known && !known->block)
            known->block = decode(cache, block, module_of(cache, block, trace->pid));
        if (!known || !known->block)
            return &ws_enomem;
        WS_PUSH(&cache->arena, cache->blocks, known->block);
    }
    WS_TRY(ws_arena_error(&cache->module_arena));
    return ws_arena_error(&cache->arena);
}
