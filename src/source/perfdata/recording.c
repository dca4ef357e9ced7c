#include "source/perfdata/recording.h"

#include <inttypes.h>
#include <unistd.h>

enum {
    MAX_DAMAGE_WARNINGS = 5
};

void ws_recording_damage(struct ws_recording *recording, uint64_t offset, const char *format, ...)
{
    struct ws_arena *arena = &recording->arena;
    if (recording->damaged > MAX_DAMAGE_WARNINGS)
        return;
    va_list arguments;
    va_start(arguments, format);
    const char *warning = ws_format(
        arena, "%s is damaged at offset %" PRIu64 " (0x%" PRIx64 "): %s. The rest was read.",
        recording->name, offset, offset, ws_vformat(arena, format, arguments));
    va_end(arguments);
    if (ws_strings_find(&recording->warnings, warning) >= 0)
        return;
    if (recording->damaged++ == MAX_DAMAGE_WARNINGS)
        warning = ws_format(arena, "%s is damaged in more places; record it again if you can.",
                            recording->name);
    WS_PUSH(arena, recording->warnings, warning);
}

void ws_recording_deinit(struct ws_recording *recording)
{
    for (size_t i = 1; i < recording->extents.count; i++)
        close(recording->extents.at[i].file);
    ws_input_deinit(&recording->input);
    ws_table_deinit(&recording->ids.table);
    ws_table_deinit(&recording->paths.table);
    ws_arena_deinit(&recording->arena);
}

uint64_t ws_recording_size(const struct ws_recording *recording)
{
    uint64_t size = 0;
    WS_EACH (extent, recording->extents)
        size += extent->end - extent->start;
    return size;
}

bool ws_has_stack_copies(const struct ws_recording *recording)
{
    WS_EACH (event, recording->events) {
        if (event->attr.sample_type & PERF_SAMPLE_STACK_USER)
            return true;
    }
    return false;
}

enum ws_architecture ws_recording_architecture(const struct ws_recording *recording)
{
    if (recording->trace == WS_TRACE_SPE)
        return WS_ARCH_ARM64;
    return recording->machine ? ws_architecture_named(recording->machine) : WS_ARCH_OTHER;
}

struct ws_recorded_file *ws_recording_file(struct ws_recording *recording, const char *path)
{
    uint32_t number = ws_intern_text(&recording->arena, &recording->paths, path);
    if (number == recording->files.count)
        WS_PUSH(&recording->arena, recording->files, (struct ws_recorded_file){0});
    return recording->arena.failed ? NULL : &recording->files.at[number];
}

void ws_add_event_id(struct ws_recording *recording, uint64_t id, uint64_t event)
{
    struct ws_recorded_id *row =
        event < recording->events.count ? WS_ROW(&recording->arena, recording->ids, id) : NULL;
    if (row)
        row->event = (uint32_t)event;
}

int ws_recording_event(struct ws_recording *recording, uint64_t id)
{
    const struct ws_recorded_id *row = WS_FIND_ROW(recording->ids, id);
    return row ? (int)row->event : -1;
}
