#include "analysis/loops/traced_lines.h"

#include "base/directory.h"
#include "base/names.h"
#include "base/order.h"
#include "base/text.h"

enum {
    /* A compiler gives some instructions no line, and one of the next has it. */
    MAX_WITHOUT_LINE = 8,
    MAX_STUB_LENGTH = 3,
    MAX_TARGETS = 8,
};

static struct ws_user_line line_within(struct ws_traces *traces, struct ws_user_code *code,
                                       const struct ws_traced_instruction *traced,
                                       const char *function)
{
    const struct ws_scope *scopes = traces->scopes.at;
    const uint32_t callers = scopes[scopes[traced->scope].function].callers;
    const struct ws_user_line line =
        ws_user_line_at(code, ws_traced_site(traces, traced), function, callers);
    for (int i = 0; !line.line && line.file && i < MAX_WITHOUT_LINE; i++) {
        const uint32_t next = ws_usual_successor(traces, WS_POSITION(traces->instructions, traced));
        if (next == WS_NO_POSITION)
            break;
        traced = &traces->instructions.at[next];
        const struct ws_user_line later =
            ws_user_line_at(code, ws_traced_site(traces, traced), function, callers);
        if (later.line)
            return later;
    }
    return line;
}

/* The most frequent branch in the loop's own code, with a preference for one to its header. */
static const struct ws_traced_instruction *latch_of(const struct ws_traces *traces, uint32_t loop)
{
    const uint32_t header = traces->scopes.at[loop].header;
    const struct ws_traced_instruction *latch = &traces->instructions.at[header];
    uint64_t best = 0;
    WS_EACH (edge, traces->edges) {
        const struct ws_traced_instruction *from = &traces->instructions.at[edge->key.from];
        if (from->scope != loop || from->flow != WS_FLOW_CONDITIONAL)
            continue;
        const uint64_t weight = (uint64_t)from->runs * (edge->key.to == header ? 4 : 1);
        if (weight > best) {
            best = weight;
            latch = from;
        }
    }
    return latch;
}

struct ws_user_line ws_loop_line(struct ws_traces *traces, struct ws_user_code *code, uint32_t loop)
{
    return line_within(traces, code, latch_of(traces, loop), NULL);
}

struct ws_user_line ws_traced_line(struct ws_traces *traces, struct ws_user_code *code,
                                   const struct ws_traced_instruction *traced, uint32_t loop)
{
    return line_within(traces, code, traced,
                       traces->scopes.at[loop].is_loop ? ws_loop_line(traces, code, loop).function
                                                       : NULL);
}

enum ws_code_owner ws_traced_owner(struct ws_traces *traces, struct ws_user_code *code,
                                   const struct ws_traced_instruction *traced)
{
    return ws_user_line_at(code, ws_traced_site(traces, traced), NULL, 0).owner;
}

const char *ws_stream_variable(const struct ws_hot_scope *hot,
                               const struct ws_access_stream *stream)
{
    const struct ws_traced_instruction *traced = hot->instructions.at[stream->leader].traced;
    struct ws_binary *binary = ws_traced_site(hot->traces, traced).binary;
    const struct ws_address_range range = stream->addresses.at[0];
    uint64_t address = 0;
    if (!binary || stream->addresses.count > 1 ||
        !ws_binary_data_address(binary, traced->key.offset, range.start - traced->program_address,
                                &address))
        return NULL;
    const struct ws_symbol *variable = ws_binary_variable(binary, address);
    const bool holds_all = variable && address + (range.end - range.start) <=
                                           variable->address + variable->size + WS_LINE;
    /* GCC names a function's static variable as in "state.1". */
    return holds_all
               ? ws_copy_span(&hot->traces->arena, variable->name, strcspn(variable->name, "."))
               : NULL;
}

static const struct ws_traced_instruction *past_stub(const struct ws_traces *traces, uint32_t entry)
{
    uint32_t position = entry;
    for (int i = 0; i < MAX_STUB_LENGTH && position != WS_NO_POSITION; i++) {
        const struct ws_traced_instruction *traced = &traces->instructions.at[position];
        position = ws_usual_successor(traces, position);
        if (traced->flow == WS_FLOW_INDIRECT_JUMP && position != WS_NO_POSITION)
            return &traces->instructions.at[position];
        if (traced->op->work != WS_WORK_NOTHING)
            break;
    }
    return &traces->instructions.at[entry];
}

const struct ws_traced_instruction *ws_usual_callee(const struct ws_traces *traces,
                                                    const struct ws_traced_instruction *call)
{
    const struct ws_traced_edge *usual = ws_usual_edge(traces, call);
    return usual ? past_stub(traces, usual->key.to) : NULL;
}

static int by_runs(const void *left, const void *right)
{
    return WS_COMPARE(((const struct ws_traced_edge *)right)->runs,
                      ((const struct ws_traced_edge *)left)->runs);
}

/* A target within the branch's own function is known by its line. */
static const char *target_name(struct ws_traces *traces, struct ws_user_code *code,
                               const struct ws_traced_instruction *branch, uint32_t position)
{
    struct ws_arena *arena = code->plain.arena;
    const struct ws_traced_instruction *target = past_stub(traces, position);
    const struct ws_site site = ws_traced_site(traces, target);
    if (!site.function)
        return site.module->name;
    if (ws_is_call(branch->flow) || site.address == site.function->address)
        return ws_readable_name(arena, ws_copy(arena, site.function->name));
    const struct ws_user_line line = line_within(traces, code, target, NULL);
    return line.line ? ws_format(arena, "%s:%d", ws_base_name(line.file), line.line)
                     : ws_format(arena, "0x%llx", (unsigned long long)site.address);
}

ws_strings ws_target_names(struct ws_traces *traces, struct ws_user_code *code,
                           const struct ws_traced_instruction *branch)
{
    WS_SCRATCH_ARENA(scratch, &traces->arena);
    WS_VEC(struct ws_traced_edge) edges = {0};
    WS_EACH_EDGE (edge, traces, branch)
        WS_PUSH(&scratch, edges, *edge);
    WS_SORT(edges, by_runs);
    ws_strings names = {0};
    for (size_t i = 0; i < edges.count && i < MAX_TARGETS; i++)
        ws_strings_add(code->plain.arena, &names,
                       target_name(traces, code, branch, edges.at[i].key.to));
    return names;
}
