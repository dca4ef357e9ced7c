/* What several rules on loops need. */
#include "analysis/findings/loop_rules.h"
#include "base/amounts.h"
#include "base/names.h"
#include "base/text.h"

#define MIN_PART_OF_CYCLES 0.1

ws_ints ws_main_scopes(const struct ws_loop_evidence *loops)
{
    struct ws_hot_scope *hot = loops->hot;
    uint64_t *slots = WS_NEW(&hot->arena, uint64_t, hot->traces->scopes.count);
    ws_ints scopes = {0};
    WS_EACH (instruction, hot->instructions) {
        const uint32_t scope = instruction->traced->scope;
        if (!slots || !instruction->is_own)
            continue;
        slots[scope] += ws_slots_from(&instruction->events, 0);
        if ((double)slots[scope] >= MIN_PART_OF_CYCLES * (double)ws_slots_from(&hot->events, 0))
            ws_ints_add(&hot->arena, &scopes, (int)scope);
    }
    return scopes;
}

/* The instructions that only count and branch are on the loop's first line, and say little. */
const struct ws_scope_instruction *ws_costliest_in(const struct ws_hot_scope *hot, uint32_t scope)
{
    const struct ws_scope_instruction *costliest = NULL;
    uint64_t most = 0;
    WS_EACH (instruction, hot->instructions) {
        const uint64_t weight =
            ws_slots_from(&instruction->events, 0) * (instruction->depends_on_data ? 100 : 1);
        if (instruction->traced->scope == scope && weight > most) {
            most = weight;
            costliest = instruction;
        }
    }
    return costliest;
}

const char *ws_stream_size_text(const struct ws_loop_evidence *loops,
                                const struct ws_access_stream *stream)
{
    return ws_size_text(loops->arena, ws_ranges_bytes(&stream->addresses));
}

const char *ws_stream_name(const struct ws_loop_evidence *loops,
                           const struct ws_access_stream *stream)
{
    const char *variable = ws_stream_variable(loops->hot, stream);
    const char *access = stream->loads ? "load" : "store";
    return variable ? ws_format(loops->arena, "The %s %s `%s`", access, stream->loads ? "of" : "to",
                                ws_readable_name(loops->arena, variable))
                    : ws_format(loops->arena, "A %s", access);
}

void ws_cut_recurrence(struct ws_code_change *change, const struct ws_recurrence *recurrence)
{
    const struct ws_hot_scope *hot = change->hot;
    WS_EACH (dependency, hot->dependencies) {
        if (!change->edits ||
            hot->instructions.at[dependency->key.consumer].recurrence != recurrence ||
            hot->instructions.at[dependency->key.producer].recurrence != recurrence)
            continue;
        struct ws_edit *edit = &change->edits[dependency->key.consumer];
        const bool in_address = dependency->key.kind == WS_BY_ADDRESS;
        uint8_t *input = memchr(in_address ? edit->op.address : edit->op.reads,
                                (int)dependency->key.number_of_register,
                                in_address ? sizeof(edit->op.address) : sizeof(edit->op.reads));
        if (dependency->key.kind == WS_BY_MEMORY)
            edit->op.loads = 0;
        else if (input)
            *input = WS_NEVER_WRITTEN;
    }
}
