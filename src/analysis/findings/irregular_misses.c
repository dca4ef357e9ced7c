/* The rules on accesses that no prefetcher can follow: pointer chasing, random access and the TLB.
 */
#include "analysis/findings/loop_rules.h"
#include "base/amounts.h"
#include "base/text.h"

#include <math.h>

/* Of the hot scope's cycles. */
#define MIN_CHASING 0.3
#define MIN_MISSING 0.15
/* A shorter walk is a lookup, whose chain does not last from one iteration to the next. */
#define MIN_WALK_LENGTH 3.0

enum {
    MAX_HOPS = 12,
    WALKS_AT_ONCE = 4,
    /* A loop with this many walks already has the fix. */
    ENOUGH_WALKS = 3,
    NODE_SIZE = 16,
    /* A table of 32-bit flags becomes one of bits. */
    MAX_SHRINKING = 32,
};

static double misses_beyond_l2(const struct ws_scope_instruction *instruction)
{
    return (double)(instruction->events.of[WS_SIM_FROM_L3] +
                    instruction->events.of[WS_SIM_FROM_DRAM]);
}

static bool misses_often(const struct ws_hot_scope *hot,
                         const struct ws_scope_instruction *instruction)
{
    return ws_is_scattered(instruction->stream) && instruction->runs > 0 &&
           (misses_beyond_l2(instruction) >= instruction->runs / 5 ||
            ws_miss_cycles(hot, &instruction->events) >= 5 * instruction->runs);
}

static const char *level_name(const struct ws_simulated_events *events)
{
    const uint64_t *of = events->of;
    if (3 * of[WS_SIM_FROM_DRAM] > of[WS_SIM_FROM_L3] &&
        10 * of[WS_SIM_FROM_DRAM] > of[WS_SIM_FROM_L2])
        return "DRAM";
    return 3 * of[WS_SIM_FROM_L3] > of[WS_SIM_FROM_L2] ? "the L3 cache" : "the L2 cache";
}

/* Whether a load that misses is among what the instruction's inputs of that kind come from. */
/* NOLINTNEXTLINE(misc-no-recursion): `hops` bounds it. */
static bool follows_miss(const struct ws_hot_scope *hot,
                         const struct ws_scope_instruction *consumer, bool *seen, int hops)
{
    WS_EACH_DEPENDENCY (dependency, hot, consumer) {
        const struct ws_scope_instruction *producer =
            &hot->instructions.at[dependency->key.producer];
        if (seen[dependency->key.producer] || !producer->depends_on_data ||
            (!hops && dependency->key.kind != WS_BY_ADDRESS))
            continue;
        seen[dependency->key.producer] = true;
        if (misses_often(hot, producer) ||
            (hops < MAX_HOPS && follows_miss(hot, producer, seen, hops + 1)))
            return true;
    }
    return false;
}

static bool is_dependent(struct ws_hot_scope *hot, const struct ws_scope_instruction *access)
{
    WS_SCRATCH_ARENA(scratch, &hot->arena);
    bool *seen = WS_NEW(&scratch, bool, hot->instructions.count);
    return seen && follows_miss(hot, access, seen, 0);
}

static void make_sequential(const struct ws_code_change *change, size_t position, uint64_t stride)
{
    struct ws_edit *edit = &change->edits[position];
    edit->address = WS_SEQUENCE;
    edit->base = ws_spare_address(0);
    edit->stride = stride;
    edit->op.width = (uint16_t)ws_sooner(edit->op.width, sizeof(uint64_t));
    /* A store must not seem to be what the other fields' loads read. */
    edit->base += edit->op.traits & WS_STORES ? sizeof(uint64_t) : 0;
}

static struct ws_price price_array(struct ws_hot_scope *hot, const struct ws_recurrence *walk,
                                   bool keeps_links)
{
    const struct ws_scope_instruction *leader = &hot->instructions.at[walk->leader];
    struct ws_code_change change = ws_new_change(hot);
    change.options.moved_bytes = ws_ranges_bytes(&leader->stream->addresses) / 2;
    for (size_t i = 0; change.edits && i < hot->instructions.count; i++) {
        const struct ws_access_stream *stream = hot->instructions.at[i].stream;
        if (stream && stream->scope == leader->traced->scope &&
            stream->pattern != WS_ACCESS_FIXED &&
            (ws_is_scattered(stream) || stream->machine_stride == leader->stream->machine_stride))
            make_sequential(&change, i, NODE_SIZE);
    }
    change.needs_length = true;
    if (!keeps_links)
        ws_cut_recurrence(&change, walk);
    return ws_price_change(&change);
}

static struct ws_price price_walks(struct ws_hot_scope *hot, unsigned count)
{
    struct ws_code_change change = ws_new_change(hot);
    change.copies = count;
    return ws_price_change(&change);
}

static const struct ws_recurrence *longest_walk(const struct ws_hot_scope *hot)
{
    const struct ws_recurrence *longest = NULL;
    WS_EACH (walk, hot->recurrences) {
        if (walk->form == WS_CHAIN_POINTERS && hot->instructions.at[walk->leader].stream &&
            walk->cycles > (longest ? longest->cycles : MIN_CHASING * hot->cycles))
            longest = walk;
    }
    return longest;
}

static bool chooses_path(const struct ws_hot_scope *hot, const struct ws_recurrence *walk)
{
    size_t loads = 0;
    bool computes = false;
    WS_EACH (member, hot->instructions) {
        const struct ws_op *op = member->traced->op;
        computes |= member->recurrence == walk && op->work > WS_WORK_VECTOR_MOVE;
        loads += member->recurrence == walk && op->traits & WS_LOADS &&
                 member->runs < 0.7 * hot->instructions.at[walk->leader].runs;
    }
    const struct ws_scope_sums sums =
        ws_sum_scope(hot, hot->instructions.at[walk->leader].traced->scope);
    return computes || loads || hot->instructions.at[walk->leader].runs < 0.7 * sums.iterations;
}

/* Returns whether the scope's time is that of a long walk. */
static bool find_walk(struct ws_loop_evidence *loops)
{
    struct ws_hot_scope *hot = loops->hot;
    const struct ws_recurrence *walk = longest_walk(hot);
    const struct ws_scope_instruction *leader = walk ? &hot->instructions.at[walk->leader] : NULL;
    const struct ws_scope *scope = leader ? &loops->traces->scopes.at[leader->traced->scope] : NULL;
    if (!scope || (scope->is_loop && ws_mean_trips(loops->traces, scope) < MIN_WALK_LENGTH))
        return false;
    size_t walks = 0;
    WS_EACH (other, hot->recurrences)
        walks += other->form == WS_CHAIN_POINTERS &&
                 hot->instructions.at[other->leader].traced->scope == leader->traced->scope;
    if (walks >= ENOUGH_WALKS || !ws_can_advise(loops, leader, WS_REACH_LIBRARIES))
        return true;
    const bool is_search = chooses_path(hot, walk);
    const double latency = walk->leader_cycles / leader->runs;
    const bool is_scattered_list = !is_search && latency > loops->traces->model->l2.latency;
    const char *list = is_scattered_list ? "list" : "cached";
    ws_propose(
        loops,
        &(struct ws_proposal){
            .kind = "pointer_chasing",
            .which_case = is_search ? "search" : list,
            .at = leader,
            .reach = WS_REACH_LIBRARIES,
            .least =
                is_scattered_list ? price_array(hot, walk, true) : price_walks(hot, WALKS_AT_ONCE),
            .most = is_search ? price_walks(hot, 2 * WALKS_AT_ONCE) : price_array(hot, walk, false),
            .is_of_memory = true,
            .claims = WS_CLAIMS_CHAIN,
            .variable = ws_stream_variable(hot, leader->stream),
            .facts =
                WS_FACTS({"cycles",
                          ws_grouped(loops->arena, round(fmax(ws_real_cycles(hot, latency),
                                                              loops->traces->model->l1d.latency)))},
                         {"level", level_name(&leader->events)},
                         {"footprint", ws_stream_size_text(loops, leader->stream)})});
    return true;
}

/* The scattered accesses that miss: those that wait for another miss, and those that do not. */
struct missing_accesses {
    ws_ints positions[2];
    double cycles[2];
    const struct ws_scope_instruction *worst;
    bool is_prefetched;
};

static struct missing_accesses list_misses(struct ws_hot_scope *hot)
{
    struct missing_accesses all = {0};
    WS_EACH (access, hot->instructions) {
        all.is_prefetched |= access->traced->op->traits & WS_PREFETCHES && access->runs > 0;
        if (!access->is_own || !misses_often(hot, access))
            continue;
        const bool dependent = is_dependent(hot, access);
        const double cycles = ws_miss_cycles(hot, &access->events);
        WS_PUSH(&hot->arena, all.positions[dependent], (int)ws_position_in(hot, access));
        all.cycles[dependent] += cycles;
        if (!all.worst || cycles > ws_miss_cycles(hot, &all.worst->events))
            all.worst = access;
    }
    return all;
}

static void propose_flat_layout(struct ws_loop_evidence *loops, const struct missing_accesses *all,
                                struct ws_proposal proposal)
{
    const struct ws_code_change change = ws_new_change(loops->hot);
    for (size_t i = 0; change.edits && i < all->positions[true].count; i++)
        make_sequential(&change, (size_t)all->positions[true].at[i], 0);
    proposal.kind = "pointer_chasing";
    proposal.which_case = "lookup";
    proposal.least = proposal.most = ws_price_change(&change);
    ws_propose(loops, &proposal);
}

static struct ws_price price_prefetching(struct ws_hot_scope *hot, const ws_ints *positions,
                                         unsigned distance)
{
    const struct ws_code_change change = ws_new_change(hot);
    for (size_t i = 0; change.edits && i < positions->count; i++) {
        const uint32_t position = (uint32_t)positions->at[i];
        change.edits[position].prefetch_distance = distance;
        /* They stand for working out the address a second time. */
        for (int op = 0; op < 4; op++)
            WS_PUSH(&hot->arena, change.edits[position].added,
                    ws_plain_op(&change, position, WS_WORK_INTEGER));
    }
    return ws_price_change(&change);
}

static struct ws_price price_bit_table(struct ws_hot_scope *hot, const struct missing_accesses *all)
{
    const struct ws_address_ranges *table = &all->worst->stream->addresses;
    struct ws_code_change change = ws_new_change(hot);
    change.options.moved_bytes = ws_ranges_bytes(table) / MAX_SHRINKING;
    for (size_t i = 0; change.edits && i < hot->instructions.count; i++) {
        struct ws_edit *edit = &change.edits[i];
        const struct ws_access_stream *stream = hot->instructions.at[i].stream;
        if (!ws_is_scattered(stream) || !ws_ranges_overlap(&stream->addresses, table))
            continue;
        edit->address = WS_RESTRIDE;
        edit->base = ws_spare_address(0);
        edit->old_stride = MAX_SHRINKING;
        edit->stride = 1;
        edit->is_aligned = true;
    }
    return ws_price_change(&change);
}

static double tlb_reach(const struct ws_hot_scope *hot)
{
    return (double)hot->traces->model->tlb.second * WS_PAGE;
}

/* How many times the TLB's reach the stream covers in small pages. */
static double times_reach(const struct ws_hot_scope *hot, const struct ws_access_stream *stream)
{
    return ws_is_huge(&hot->segments.at->window->huge, stream->origin)
               ? 0
               : ws_ranges_bytes(&stream->addresses) / tlb_reach(hot);
}

void ws_find_irregular_misses(struct ws_loop_evidence *loops)
{
    struct ws_hot_scope *hot = loops->hot;
    if (find_walk(loops))
        return;
    const struct missing_accesses all = list_misses(hot);
    if (!all.worst || all.cycles[0] + all.cycles[1] < MIN_MISSING * hot->cycles ||
        all.is_prefetched || !ws_can_advise(loops, all.worst, WS_REACH_LIBRARIES))
        return;
    const double cycles_each = ws_real_cycles(hot, hot->cycles) / all.worst->runs;
    const unsigned distance = cycles_each < 30 ? 32 : 16;
    struct ws_proposal proposal = {
        .at = all.worst,
        .is_of_loop = true,
        .reach = WS_REACH_LIBRARIES,
        .is_of_memory = true,
        .variable = ws_stream_variable(hot, all.worst->stream),
        .facts = WS_FACTS({"access", ws_stream_name(loops, all.worst->stream)},
                          {"level", level_name(&all.worst->events)},
                          {"footprint", ws_stream_size_text(loops, all.worst->stream)},
                          {"cycles", ws_grouped(loops->arena, round(cycles_each))},
                          {"distance", ws_grouped(loops->arena, distance)})};
    if (2 * all.cycles[true] > all.cycles[false]) {
        propose_flat_layout(loops, &all, proposal);
        return;
    }
    proposal.kind = "random_access";
    proposal.which_case = "prefetch";
    proposal.least = proposal.most = price_prefetching(hot, &all.positions[false], distance);
    if (ws_propose(loops, &proposal) || loops->claims[all.worst->traced->scope] & WS_CLAIMS_LAYOUT)
        return;
    /* Huge pages need no change to the data, so they come first. */
    if (times_reach(hot, all.worst->stream) >= 2)
        return;
    proposal.which_case = "smaller";
    proposal.is_at_best = true;
    proposal.least = proposal.most = price_bit_table(hot, &all);
    ws_propose(loops, &proposal);
}

void ws_find_tlb_misses(struct ws_loop_evidence *loops, bool has_finding)
{
    struct ws_hot_scope *hot = loops->hot;
    const struct ws_model *model = loops->traces->model;
    const struct ws_access_stream *worst = NULL;
    WS_EACH (stream, hot->streams) {
        if (!worst || ws_miss_cycles(hot, &stream->events) > ws_miss_cycles(hot, &worst->events))
            worst = stream;
    }
    if (!worst || times_reach(hot, worst) < 1 ||
        (worst->machine_stride && fabs(worst->stride) < WS_PAGE / 8.0) ||
        ws_miss_cycles(hot, &hot->events) < MIN_MISSING * hot->cycles ||
        loops->claims[worst->scope] & WS_CLAIMS_PAGES ||
        !ws_can_advise(loops, &hot->instructions.at[worst->leader], WS_REACH_ANY_PROGRAM))
        return;
    struct ws_code_change change = ws_new_change(hot);
    change.options.huge_pages = true;
    const struct ws_price price = ws_price_change(&change);
    /* The kernel may grant only some huge pages, and a host may back them with small ones. */
    struct ws_proposal proposal = {
        .kind = "tlb_misses",
        .which_case = model->huge_if_asked ? "madvise" : "disabled",
        .is_of_all_loops = true,
        .at = &hot->instructions.at[worst->leader],
        .is_of_loop = true,
        .reach = WS_REACH_ANY_PROGRAM,
        .least = {.ratio = (1 + price.ratio) / 2, .error = price.error},
        .most = price,
        .variable = ws_stream_variable(hot, worst),
        .facts = WS_FACTS({"access", ws_stream_name(loops, worst)},
                          {"footprint", ws_stream_size_text(loops, worst)},
                          {"reach", ws_size_text(loops->arena, tlb_reach(hot))})};
    if (ws_propose(loops, &proposal) || !ws_is_scattered(worst) || has_finding)
        return;
    /*
     * A window cannot see that lines are used again after it, and takes them to come from DRAM.
     * If a cache holds them, the walks are a much larger part of the time.
     */
    const double walk = (1 + model->tlb.nested) * (model->tlb.walk + model->l2.latency);
    proposal.is_at_best = true;
    proposal.least = proposal.most =
        (struct ws_price){.ratio = 2.0 * model->l2.latency / (2 * model->l2.latency + walk)};
    ws_propose(loops, &proposal);
}
