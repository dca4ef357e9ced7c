/* A sample's callers: from the kernel's chain, from LBR's call stack, or by unwinding. */
#include "source/perfdata/profile/callchain.h"

enum {
    MAX_UNWIND_DEPTH = 1024
};

struct callchain_walk {
    struct ws_stack_reader *reader;
    struct ws_aggregator *aggregator;
    const struct ws_task_sample *current;
    /* The sample's chain, with any deferred part. */
    struct ws_words chain;
    size_t count;
    /* How many of the chain's addresses were in user mode. */
    size_t in_user;
    uint32_t last_module;
};

static inline void add_caller(struct callchain_walk *walk, unsigned mode, uint64_t address)
{
    struct ws_stack_reader *reader = walk->reader;
    if (mode == PERF_RECORD_MISC_KERNEL && walk->aggregator->options->folds_kernel)
        return;
    const struct ws_cached_address *found =
        ws_resolve(reader->resolver, walk->current, mode, address);
    /* Code without frame pointers yields junk addresses. Unmerged, every stack would differ. */
    if (found->module == WS_UNKNOWN_MODULE && walk->count && walk->last_module == WS_UNKNOWN_MODULE)
        return;
    walk->last_module = found->module;
    if (walk->count < WS_MAX_STACK_DEPTH)
        reader->callers[walk->count++] = found->location;
}

static unsigned mode_of_marker(uint64_t marker)
{
    if (marker == (uint64_t)PERF_CONTEXT_USER)
        return PERF_RECORD_MISC_USER;
    return marker == (uint64_t)PERF_CONTEXT_KERNEL ? PERF_RECORD_MISC_KERNEL
                                                   : PERF_RECORD_MISC_GUEST_KERNEL;
}

/*
 * The first address in each mode is where the CPU was, and the rest are return addresses, which
 * lie behind their calls. A precise sample is of an earlier moment than its chain, so its own
 * address replaces the first, and a kernel part above a user sample is not its own.
 */
static void walk_chain(struct callchain_walk *walk, size_t max_in_user)
{
    const struct ws_sample *sample = walk->current->sample;
    const unsigned sample_mode = ws_sample_mode(sample);
    /* simpleperf has already moved its addresses into the calls. */
    const uint64_t into_call = walk->aggregator->recording->simpleperf ? 0 : 1;
    unsigned mode = sample_mode;
    bool first = true;
    bool replaced = false;
    for (size_t i = 0; i < walk->chain.count; i++) {
        const uint64_t address = ws_word(walk->chain, i);
        if (address >= (uint64_t)PERF_CONTEXT_MAX) {
            mode = mode_of_marker(address);
            first = true;
            continue;
        }
        walk->in_user += mode == PERF_RECORD_MISC_USER;
        if (first && mode == sample_mode && !replaced)
            replaced = true;
        else if (address && walk->in_user <= max_in_user &&
                 (mode == PERF_RECORD_MISC_USER || sample_mode != PERF_RECORD_MISC_USER))
            add_caller(walk, mode, first ? address : address - into_call);
        first = false;
    }
}

static struct ws_binary *locate(void *context, uint64_t address, uint64_t *offset)
{
    const struct callchain_walk *walk = context;
    struct ws_resolver *resolver = walk->reader->resolver;
    const struct ws_cached_address *found =
        ws_resolve(resolver, walk->current, PERF_RECORD_MISC_USER, address);
    if (found->module == WS_UNKNOWN_MODULE || resolver->profile->arena.failed)
        return NULL;
    *offset = resolver->profile->locations.at[found->location].key.offset;
    return ws_module_binary(walk->aggregator->binaries, found->module);
}

static struct ws_unwind_site *site_at(void *context, uint64_t address)
{
    const struct callchain_walk *walk = context;
    struct ws_stack_reader *reader = walk->reader;
    const uint32_t location =
        ws_resolve(reader->resolver, walk->current, PERF_RECORD_MISC_USER, address)->location;
    return location < reader->sites.capacity ||
                   WS_RESERVE(reader->arena, reader->sites, (size_t)location + 1)
               ? &reader->sites.at[location]
               : NULL;
}

static void unwind(struct callchain_walk *walk, const struct perf_event_attr *attr)
{
    struct ws_aggregator *aggregator = walk->aggregator;
    const struct ws_sample *sample = walk->current->sample;
    const size_t callers = walk->in_user ? walk->in_user - 1 : 0;
    const struct ws_unwind_request request = {
        .architecture = aggregator->profile->architecture,
        .is_32_bit = sample->registers_are_32_bit,
        .register_mask = attr->sample_regs_user,
        .registers = sample->registers.bytes,
        .stack = sample->stack.at,
        .stack_size = sample->stack.left,
        .chain =
            callers ? walk->chain.bytes + (walk->chain.count - callers) * sizeof(uint64_t) : NULL,
        .chain_count = callers,
        .as_return_addresses = true,
        .locate = locate,
        .site = site_at,
        .context = walk,
        .lock = &aggregator->binaries_lock,
    };
    uint64_t addresses[MAX_UNWIND_DEPTH];
    const struct ws_unwound unwound = ws_unwind(&request, addresses, WS_LENGTH(addresses));
    const bool in_user = ws_sample_mode(sample) == PERF_RECORD_MISC_USER;
    for (size_t i = in_user || walk->in_user; i < unwound.count; i++)
        add_caller(walk, PERF_RECORD_MISC_USER, addresses[i] - (i > 0));
    walk->reader->counts.unwound++;
    walk->reader->counts.unwound_partly += !unwound.complete;
}

size_t ws_read_callers(struct ws_stack_reader *reader, const struct ws_task_sample *current)
{
    struct ws_aggregator *aggregator = reader->resolver->aggregator;
    const struct ws_sample *sample = current->sample;
    const struct perf_event_attr *attr = &aggregator->recording->events.at[sample->event].attr;
    struct callchain_walk walk = {
        .reader = reader, .aggregator = aggregator, .current = current, .chain = sample->chain};
    const bool whole = ws_join_deferred_chain(reader, &walk.chain);
    const bool from_lbr =
        attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK && sample->branches.count;
    const bool from_copy = !from_lbr && sample->registers.count && sample->stack.left;
    walk_chain(&walk, from_lbr || from_copy ? 1 : SIZE_MAX);
    for (size_t i = 0; from_lbr && i < sample->branches.count / WS_BRANCH_WORDS; i++) {
        if (ws_sample_branch(sample, i).from)
            add_caller(&walk, PERF_RECORD_MISC_USER, ws_sample_branch(sample, i).from);
    }
    if (from_copy)
        unwind(&walk, attr);
    /* The last known frame must not pass for the root. */
    if (!whole && !from_lbr && !from_copy && walk.count < WS_MAX_STACK_DEPTH)
        reader->callers[walk.count++] = WS_UNKNOWN_LOCATION;
    return walk.count;
}
