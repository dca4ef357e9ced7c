/* Adds up branch records, and the branches among sampled operations. */
#include "source/perfdata/profile/resolver.h"

#define KINDS_OF_BRANCH                                                                     \
    (PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_ANY_CALL | PERF_SAMPLE_BRANCH_ANY_RETURN | \
     PERF_SAMPLE_BRANCH_IND_CALL | PERF_SAMPLE_BRANCH_COND | PERF_SAMPLE_BRANCH_IND_JUMP |  \
     PERF_SAMPLE_BRANCH_CALL)

/* A branch entry has no CPU mode, so the mode is inferred from the address. */
static const struct ws_cached_address *
resolve(struct ws_aggregator *aggregator, const struct ws_task_sample *current, uint64_t address)
{
    const uint64_t kernel = aggregator->profile->modules.at[WS_KERNEL_MODULE]->anchor_address;
    const bool in_kernel =
        ws_is_kernel_address(address) || (kernel && kernel <= UINT32_MAX && address >= kernel);
    return ws_resolve(aggregator->resolver, current,
                      in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER, address);
}

static struct ws_branch_counts *counts_of(struct ws_aggregator *aggregator, uint32_t event,
                                          const struct ws_cached_address *at)
{
    struct ws_profile *profile = aggregator->profile;
    if (!ws_wants_module(aggregator, at->module))
        return NULL;
    return WS_ROW(&profile->arena, profile->branches, .event = event, .location = at->location);
}

void ws_aggregate_branch_records(struct ws_aggregator *aggregator,
                                 const struct ws_task_sample *current)
{
    const struct ws_sample *sample = current->sample;
    struct ws_profile *profile = aggregator->profile;
    const uint64_t kinds = aggregator->recording->events.at[sample->event].attr.branch_sample_type;
    if (kinds & PERF_SAMPLE_BRANCH_CALL_STACK || !aggregator->per_event[sample->event].wanted)
        return;
    /* If some kinds of branch are filtered out, the code between two entries is unknown. */
    const bool consecutive = kinds & PERF_SAMPLE_BRANCH_ANY || !(kinds & KINDS_OF_BRANCH);
    uint64_t older_target = 0;
    for (size_t i = sample->branches.count / WS_BRANCH_WORDS; i-- > 0;) {
        const struct ws_branch_entry entry = ws_sample_branch(sample, i);
        if (entry.wrong_path)
            continue;
        const uint64_t start = older_target;
        older_target = entry.to;
        const struct ws_cached_address *from =
            entry.from && !entry.aborted ? resolve(aggregator, current, entry.from) : NULL;
        struct ws_branch_counts *counts = from ? counts_of(aggregator, sample->event, from) : NULL;
        if (!counts)
            continue;
        const uint32_t end = from->location;
        counts->taken++;
        counts->judged += entry.mispredicted || entry.predicted;
        counts->missed += entry.mispredicted;
        struct ws_lbr_range *range =
            consecutive && start && start <= entry.from
                ? WS_ROW(&profile->arena, profile->lbr_ranges, .event = sample->event,
                         .start = resolve(aggregator, current, start)->location, .end = end)
                : NULL;
        if (range) {
            range->runs++;
            range->missed += entry.mispredicted;
        }
    }
}

void ws_aggregate_branch_operation(struct ws_aggregator *aggregator, uint32_t event,
                                   uint32_t location, const struct ws_operation *operation)
{
    struct ws_profile *profile = aggregator->profile;
    struct ws_branch_counts *counts =
        WS_ROW(&profile->arena, profile->branches, .event = event, .location = location);
    if (counts) {
        counts->judged++;
        counts->taken += (operation->flags & WS_OP_TAKEN) != 0;
        counts->missed += (operation->flags & WS_OP_MISPREDICTED) != 0;
    }
}
