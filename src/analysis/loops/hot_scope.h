/*
 * A loop or function that takes much time, and runs long enough at once to be timed alone. It has
 * segments of the windows, and what the model and their data flow say of each instruction in them.
 */
#pragma once

#include "analysis/loops/traces.h"
#include "model/loops.h"

#include <math.h>

enum ws_step_part {
    /* It only updates the caches. */
    WS_STEP_WARMS,
    /* It fills the pipeline, or is outside the scope. */
    WS_STEP_UNTIMED,
    WS_STEP_TIMED,
};

/* One execution of an instruction. */
struct ws_trace_step {
    const struct ws_op *op;
    /* 0 for none. */
    uint64_t load;
    uint64_t store;
    /* A position in the hot scope. */
    uint32_t instruction;
    /* Its load's latency, once the segment has run unchanged. */
    uint16_t latency;
    /* An enum ws_step_part, and for a branch an enum ws_prediction. */
    unsigned part : 2;
    unsigned prediction : 2;
    unsigned taken : 1;
    /* Its load got its data from a store, and not by renaming. */
    unsigned was_forwarded : 1;
    /* It is a further element of a gather or a string, or a change added it. */
    unsigned is_extra : 1;
    /* A change removed it, so it only passes its inputs on. */
    unsigned is_free : 1;
    /* A change gave it another address; and put it in that one of several interleaved copies. */
    unsigned moved : 1;
    unsigned copy : 3;
};
typedef WS_VEC(struct ws_trace_step) ws_steps;

struct ws_segment {
    const struct ws_kept_window *window;
    ws_steps steps;
    /* Of its timed steps, unchanged. */
    double cycles;
};

enum ws_dependency_kind {
    WS_BY_VALUE,
    WS_BY_ADDRESS,
    WS_BY_MEMORY,
};

struct ws_dependency {
    struct {
        uint32_t consumer;
        uint32_t producer;
        uint32_t kind;
        uint32_t number_of_register;
    } key;
    /* The consumer's next, + 1. */
    uint32_t next;
    /* What it adds to the critical path. */
    double cycles;
};

/* A cycle of dependencies, which carries a value from one iteration to the next. */
struct ws_recurrence {
    /* It is WS_CHAIN_NONE for an induction variable. */
    enum ws_chain_form form;
    /* Its instruction with the most cycles on the critical path. */
    uint32_t leader;
    double leader_cycles;
    /* How many instructions it has. */
    unsigned length;
    bool is_float;
    bool is_packed;
    /* It passes through a flag, or through memory at an address that changes. */
    bool has_carry;
    bool has_moving_address;
    /* On the critical path: in all, in loads from the caches, and from stores to loads. */
    double cycles;
    double load_cycles;
    double forwarding_cycles;
};

struct ws_scope_instruction {
    const struct ws_traced_instruction *traced;
    /* It is in no inner loop or callee that is a hot scope of its own. */
    bool is_own;
    /* The rest is of the timed steps. */
    double runs;
    double mispredicts;
    double splits;
    struct ws_simulated_events events;

    /* The first of its dependencies, + 1. */
    uint32_t first_dependency;
    /* Loads that a store still in the queue could not serve, and the last such store. */
    double blocked;
    uint32_t blocking_store;
    double chain_cycles;
    double forwarding_cycles;
    /* NULL if it is on none. */
    struct ws_recurrence *recurrence;
    /* Whether its result changes within its loop; and depends on loads whose address does. */
    bool varies;
    bool depends_on_data;

    /* NULL unless it loads or stores. */
    struct ws_access_stream *stream;
    /* From the lowest address that its stream has in an iteration. */
    uint64_t stream_offset;
};

/* The accesses of one scope to one array. */
struct ws_access_stream {
    /* Its instruction that waits longest, and the one that comes first in an iteration. */
    uint32_t leader;
    uint32_t first;
    uint32_t scope;
    enum ws_access_pattern pattern;
    bool loads;
    bool stores;
    /* In an iteration of the machine code, which has this many unrolled copies of the access. */
    int64_t machine_stride;
    unsigned copies;
    /* For one copy: its step, the bytes that it uses, and those of the lines that it touches. */
    double stride;
    double used_bytes;
    double touched_bytes;
    /* NAN if unknown. */
    double outer_stride;
    /* The steps in a run, and whether any run was seen to end. */
    double run_length;
    bool has_ended;
    struct ws_address_ranges addresses;
    /* An address of its lowest member. */
    uint64_t origin;
    /* Sums over its members. */
    double runs;
    double splits;
    struct ws_simulated_events events;
};

struct ws_hot_scope {
    struct ws_arena arena;
    struct ws_traces *traces;
    uint32_t scope;
    WS_VEC(struct ws_segment) segments;
    WS_VEC(struct ws_scope_instruction) instructions;
    /* For each traced instruction, its position here + 1. */
    uint32_t *positions;
    /* The instructions as the model runs them, whose sites are their positions. */
    struct ws_op *ops;
    /* The sums over the timed steps. */
    double cycles;
    struct ws_simulated_events events;
    /* The lines that they fetch from DRAM. */
    double dram_lines;
    /* The model's time as a part of the clock's; NAN if that was not measured. */
    double explained;

    WS_TABLE(struct ws_dependency) dependencies;
    WS_VEC(struct ws_recurrence) recurrences;
    WS_VEC(struct ws_access_stream) streams;
};

/* The scopes that are worth opening, costliest first. The root scope is never among them. */
ws_ints ws_choose_hot_scopes(struct ws_traces *traces);
/* It has no segments if no window saw enough of it. Call ws_hot_scope_deinit() in any case. */
void ws_hot_scope_init(struct ws_hot_scope *hot, struct ws_traces *traces, uint32_t scope);
void ws_hot_scope_deinit(struct ws_hot_scope *hot);

/* The steps of ws_hot_scope_init(), in its order. */
void ws_cut_segments(struct ws_hot_scope *hot);
void ws_time_segments(struct ws_hot_scope *hot);
void ws_follow_data(struct ws_hot_scope *hot);
void ws_find_streams(struct ws_hot_scope *hot);
void ws_find_recurrences(struct ws_hot_scope *hot);

/* Windows see only a part of a long walk, but what comes from DRAM does not fit the caches. */
double ws_stream_footprint(const struct ws_hot_scope *hot, const struct ws_access_stream *stream);

/* The sums over the timed steps in one scope's own instructions. */
struct ws_scope_sums {
    double iterations;
    double instructions;
    double cycles;
    double calls;
    /* Its arithmetic and accesses: those on single numbers, and those on vectors by their size. */
    double scalar;
    double packed[3];
    double packed_accesses;
    double float_operations;
    /* The commonest size of its floating-point numbers, or 0. */
    unsigned float_size;
};
struct ws_scope_sums ws_sum_scope(const struct ws_hot_scope *hot, uint32_t scope);
/* The cycles of the loop that the scope is or is called from, with all that it calls. */
double ws_cycles_under(const struct ws_hot_scope *hot, uint32_t scope);
/* The width in bytes of most of its work; 0 if that is scalar. */
unsigned ws_usual_vector_bytes(const struct ws_scope_sums *sums);

/* The ports that one scope's own instructions keep fullest. */
struct ws_port_load {
    /* The commonest work on them, where WS_WORK_TRANSFER stands for loads or stores. */
    enum ws_work work;
    const char *name;
    unsigned ports;
    /* The cycles that they need. */
    double cycles;
};
struct ws_port_load ws_busiest_ports(const struct ws_hot_scope *hot, uint32_t scope);

static inline uint32_t ws_position_in(const struct ws_hot_scope *hot,
                                      const struct ws_scope_instruction *instruction)
{
    return (uint32_t)(instruction - hot->instructions.at);
}

/* NULL if the segments do not have it. */
static inline struct ws_scope_instruction *ws_in_hot_scope(const struct ws_hot_scope *hot,
                                                           uint32_t traced)
{
    return traced == WS_NO_POSITION || !hot->positions[traced]
               ? NULL
               : &hot->instructions.at[hot->positions[traced] - 1];
}

#define WS_EACH_DEPENDENCY(dependency, hot, instruction)                   \
    for (const struct ws_dependency *(dependency) =                        \
             ws_dependency_numbered(hot, (instruction)->first_dependency); \
         (dependency); (dependency) = ws_dependency_numbered(hot, (dependency)->next))

static inline const struct ws_dependency *ws_dependency_numbered(const struct ws_hot_scope *hot,
                                                                 uint32_t number)
{
    return number ? &hot->dependencies.at[number - 1] : NULL;
}

static inline bool ws_is_scattered(const struct ws_access_stream *stream)
{
    return stream &&
           (stream->pattern == WS_ACCESS_IRREGULAR || stream->pattern == WS_ACCESS_CHASED);
}

/* The model's cycles, scaled to the pace that the clock measured if it did. */
static inline double ws_real_cycles(const struct ws_hot_scope *hot, double cycles)
{
    return isnan(hot->explained) ? cycles : cycles / hot->explained;
}

/* Whether a walk uses clearly more than half of the lines that it touches. */
static inline bool ws_is_dense(const struct ws_access_stream *stream)
{
    return stream->used_bytes > 0.55 * stream->touched_bytes;
}

/* The cycles in which those events' instructions waited for the memory system beyond L1. */
static inline double ws_miss_cycles(const struct ws_hot_scope *hot,
                                    const struct ws_simulated_events *events)
{
    return (double)(ws_slots_from(events, WS_SLOTS_STORES) - events->of[WS_SLOTS_L1]) /
           hot->traces->model->core.width;
}

static inline bool ws_is_float_work(unsigned work)
{
    return work >= WS_WORK_FLOAT_ADD && work <= WS_WORK_SQUARE_ROOT_64;
}
