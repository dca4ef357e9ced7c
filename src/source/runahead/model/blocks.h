/* The decoded blocks of the windows, and the modules that they come from. */
#pragma once

#include "source/runahead/window.h"
#include "uarch/code.h"

/* Start with it zeroed but for the first two members. */
struct ws_block_cache {
    const struct ws_model *model;
    struct ws_decoder *decoder;
    /* Each is a process's number, or 0 for a file, and then the path. The first is for overflow. */
    ws_interner modules;
    struct ws_arena module_arena;
    WS_TABLE(struct {
        struct {
            uint64_t serial;
            /* Serial numbers can collide, and a trace is walked by its blocks' sizes. */
            uint32_t code_size;
            uint16_t instruction_count;
            uint16_t access_count;
        } key;
        struct ws_block *block;
    })
    known;
    size_t bytes;
    struct ws_arena arena;
    /* The last window's blocks, by their position in its trace. */
    WS_VEC(struct ws_block *) blocks;
};

void ws_block_cache_deinit(struct ws_block_cache *cache);
/*
 * Fills `blocks`. A file's code has the same address in every process, so that one process trains
 * the predictor for the next.
 */
struct ws_error *ws_decode_window(struct ws_block_cache *cache,
                                  const struct ws_window_trace *trace);

struct ws_code_module {
    /* 0 unless it is one process's anonymous memory, whose offsets are addresses. */
    int pid;
    const char *path;
};
struct ws_code_module ws_code_module_numbered(const struct ws_block_cache *cache, uint32_t number);
