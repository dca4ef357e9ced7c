/* What the rules on loops are given, and how they report a priced finding. */
#pragma once

#include "analysis/findings/rule.h"
#include "analysis/loops/change.h"
#include "analysis/loops/traced_lines.h"

/* What a finding says of a scope, after which other rules leave that aspect of it alone. */
enum ws_claim {
    WS_CLAIMS_LAYOUT = 1 << 0,
    WS_CLAIMS_PAGES = 1 << 1,
    WS_CLAIMS_CHAIN = 1 << 2,
    WS_CLAIMS_VECTORS = 1 << 3,
    WS_CLAIMS_BRANCHES = 1 << 4,
};

struct ws_loop_evidence {
    struct ws_evidence *evidence;
    struct ws_arena *arena;
    struct ws_traces *traces;
    struct ws_hot_scope *hot;
    /* By scope. */
    unsigned *claims;
};

/* Which code a finding can be about. */
enum ws_reach {
    /* Only what the user compiles. */
    WS_REACH_OWN_BUILD,
    /* A library's too, if the case has words for that; and a package whose source is known. */
    WS_REACH_LIBRARIES,
    /* The fix needs no change to the source. */
    WS_REACH_ANY_PROGRAM,
};

struct ws_proposal {
    const char *kind;
    const char *which_case;
    const struct ws_scope_instruction *at;
    /* The fix is to the loop, and not to a function that is inlined in it. */
    bool is_of_loop;
    /* The change is to all of the hot scope, and not only to the loop that `at` is in. */
    bool is_of_all_loops;
    enum ws_reach reach;
    /* The prices of the least and of the most that the fix can be expected to do. */
    struct ws_price least;
    struct ws_price most;
    /* The fix may well do less than `least`, or cost something that is not priced. */
    bool is_at_best;
    /* Time that the model does not explain is most likely of this cause too. */
    bool is_of_memory;
    /* It makes a finding with no price. */
    bool is_unpriced;
    unsigned claims;
    const char *variable;
    const struct ws_finding_fact *facts;
};

/* Whether a finding could be made at the instruction. Rules ask before they price a change. */
bool ws_can_advise(const struct ws_loop_evidence *loops, const struct ws_scope_instruction *at,
                   enum ws_reach reach);
/* Adds the finding and its claims if it would gain enough, and returns whether it did. */
bool ws_propose(struct ws_loop_evidence *loops, const struct ws_proposal *proposal);

/* The hot scope's own scopes that have a tenth of its cycles. */
ws_ints ws_main_scopes(const struct ws_loop_evidence *loops);
/* The scope's instruction with the most cycles; NULL if it has none. */
const struct ws_scope_instruction *ws_costliest_in(const struct ws_hot_scope *hot, uint32_t scope);
const char *ws_stream_size_text(const struct ws_loop_evidence *loops,
                                const struct ws_access_stream *stream);
/* The stream's variable in backquotes, or else "A load" or "A store". */
const char *ws_stream_name(const struct ws_loop_evidence *loops,
                           const struct ws_access_stream *stream);
/* Takes the carried values out of the inputs of a recurrence's instructions. */
void ws_cut_recurrence(struct ws_code_change *change, const struct ws_recurrence *recurrence);

/* The rules, in the order in which they run. Those with a scope run for each main one. */
bool ws_find_unoptimised_code(struct ws_loop_evidence *loops);
void ws_find_column_walks(struct ws_loop_evidence *loops, uint32_t scope);
void ws_find_cache_conflicts(struct ws_loop_evidence *loops, uint32_t scope);
void ws_find_sparse_data(struct ws_loop_evidence *loops, uint32_t scope);
void ws_find_split_accesses(struct ws_loop_evidence *loops);
void ws_find_irregular_misses(struct ws_loop_evidence *loops);
/* With `has_finding`, the hot scope has another fix already, and needs no less certain one. */
void ws_find_tlb_misses(struct ws_loop_evidence *loops, bool has_finding);
void ws_find_memory_bandwidth(struct ws_loop_evidence *loops);
void ws_find_small_calls(struct ws_loop_evidence *loops);
void ws_find_mispredictions(struct ws_loop_evidence *loops);
void ws_find_slow_instructions(struct ws_loop_evidence *loops);
void ws_find_store_forwarding(struct ws_loop_evidence *loops);
void ws_find_dependency_chains(struct ws_loop_evidence *loops);
void ws_find_scalar_loop(struct ws_loop_evidence *loops, uint32_t scope);
void ws_find_port_pressure(struct ws_loop_evidence *loops, uint32_t scope);
void ws_find_busy_code(struct ws_loop_evidence *loops);
/* The hot scope is the root. */
void ws_find_code_footprint(struct ws_loop_evidence *loops);
