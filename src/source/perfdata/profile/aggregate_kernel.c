/* The part of the second pass that notes where threads enter the kernel. */
#include "base/clock.h"
#include "elf/system_call_site.h"
#include "source/perfdata/profile/aggregator.h"

#include <errno.h>

#define SLICE (32 * WS_MILLISECOND)

enum {
    /*
     * Where the kernel is not sampled, these bound its time by the evidence: for each sample at a
     * call's return, in that sample's periods; and for each fault.
     */
    MAX_PERIODS_PER_RETURN = 100,
    MAX_NS_PER_FAULT = 8000,
    SMALL_PAGE = 4096,
    /* As asm/perf_regs.h numbers them. */
    X86_AX = 0,
    X86_CX = 2,
    X86_DX = 3,
    X86_IP = 8,
    ARM64_X0 = 0,
    ARM64_X2 = 2,
    ARM64_X8 = 8,
    ARM64_PC = 32,
};

static const struct perf_event_attr *attr_of(const struct ws_aggregator *aggregator,
                                             const struct ws_sample *sample)
{
    return &aggregator->recording->events.at[sample->event].attr;
}

void ws_prepare_kernel_entries(struct ws_aggregator *aggregator)
{
    aggregator->kernel.slices.table.arena = aggregator->kernel.claims.table.arena =
        aggregator->kernel.blocks.table.arena = &aggregator->arena;
    const ws_sampled_events *events = &aggregator->profile->events;
    bool has_faults = false;
    for (size_t i = 0;
         aggregator->options->kernel_entries && i < aggregator->recording->events.count; i++) {
        const struct ws_sampled_event *event = &events->at[i];
        struct ws_per_event_state *state = &aggregator->per_event[i];
        state->faults = !has_faults && event->type == PERF_TYPE_SOFTWARE &&
                        (event->config == PERF_COUNT_SW_PAGE_FAULTS ||
                         event->config == PERF_COUNT_SW_PAGE_FAULTS_MIN);
        has_faults |= state->faults;
        /* The event that measures time is listed first, once for each core type. */
        state->calls = aggregator->recording->events.at[i].attr.sample_regs_user &&
                       event->mechanism != WS_BY_SOFTWARE && event->type == events->at->type &&
                       event->config == events->at->config;
    }
}

static bool read_register(const struct ws_aggregator *aggregator, const struct ws_sample *sample,
                          unsigned number, uint64_t *value)
{
    const uint64_t mask = attr_of(aggregator, sample)->sample_regs_user;
    const size_t position = (size_t)__builtin_popcountll(mask & ((UINT64_C(1) << number) - 1));
    if (!(mask >> number & 1) || !sample->has_more || position >= sample->registers.count ||
        sample->registers_are_32_bit)
        return false;
    *value = ws_word(sample->registers, position);
    return true;
}

static struct ws_kernel_slice *slice_of(struct ws_aggregator *aggregator,
                                        const struct ws_sample *sample)
{
    return aggregator->options->bounds_kernel_time
               ? WS_ROW(&aggregator->arena, aggregator->kernel.slices, .tid = sample->tid,
                        .number = sample->time / SLICE)
               : NULL;
}

static void add_claim(struct ws_aggregator *aggregator, const struct ws_sample *sample,
                      const struct ws_kernel_entry *entry, double time_ns)
{
    struct ws_kernel_slice *slice = slice_of(aggregator, sample);
    struct ws_kernel_claim *claim =
        slice ? WS_ROW(&aggregator->arena, aggregator->kernel.claims,
                       .slice = WS_POSITION(aggregator->kernel.slices, slice),
                       .entry = WS_POSITION(aggregator->profile->kernel_entries, entry))
              : NULL;
    if (claim) {
        claim->time_ns += time_ns;
        slice->claimed_ns += time_ns;
    }
}

void ws_aggregate_fault(struct ws_aggregator *aggregator, const struct ws_sample *sample,
                        uint32_t location, uint32_t callers)
{
    struct ws_profile *profile = aggregator->profile;
    struct ws_kernel_entry *entry = WS_ROW(&profile->arena, profile->kernel_entries, location,
                                           callers, .is_fault = true, .number = -1);
    if (!entry)
        return;
    entry->faults += sample->period;
    entry->samples++;
    add_claim(aggregator, sample, entry, (double)sample->period * MAX_NS_PER_FAULT);
    const size_t known = aggregator->kernel.blocks.count;
    if (attr_of(aggregator, sample)->sample_type & PERF_SAMPLE_ADDR)
        WS_ROW(&aggregator->arena, aggregator->kernel.blocks, .pid = sample->pid,
               .entry = WS_POSITION(profile->kernel_entries, entry),
               .number = sample->data_address / SMALL_PAGE / WS_FAULT_BLOCK_PAGES);
    /* A sample that stands for more faults than a block has pages says nothing of recurrence. */
    if (aggregator->kernel.blocks.count > known)
        entry->blocks += ws_later(1, sample->period / WS_FAULT_BLOCK_PAGES);
}

/* x86's syscall instruction leaves its return address in rcx. */
static bool is_in_call(struct ws_aggregator *aggregator, const struct ws_sample *sample,
                       bool in_user, uint32_t location)
{
    const struct ws_profile *profile = aggregator->profile;
    uint64_t address = 0;
    uint64_t saved = 0;
    if (profile->architecture == WS_ARCH_X86_64)
        return read_register(aggregator, sample, X86_IP, &address) &&
               read_register(aggregator, sample, X86_CX, &saved) && address == saved;
    if (profile->architecture != WS_ARCH_ARM64 ||
        !read_register(aggregator, sample, ARM64_PC, &address))
        return false;
    WS_LOCK_BINARIES(aggregator);
    /* In the kernel it may be a fault too, which the analysis tells by the code. */
    return !in_user || ws_system_call_site(aggregator->binaries, location).is_return;
}

static void add_size(struct ws_sizes *sizes, uint64_t bytes)
{
    ws_add_sizes(
        sizes,
        (struct ws_sizes){.count = 1, .sum_of_logs = (int64_t)bytes > 1 ? log((double)bytes) : 0});
}

/* A sample of cycles stands for one period of its frequency, or its part of the counter's time. */
static double time_of(const struct ws_aggregator *aggregator, const struct ws_sample *sample)
{
    const struct perf_event_attr *attr = attr_of(aggregator, sample);
    const struct ws_sampler_totals *totals =
        &aggregator->recording->events.at[sample->event].totals;
    if (attr->type != PERF_TYPE_SOFTWARE && attr->freq && attr->sample_freq)
        return (double)WS_SECOND / (double)attr->sample_freq;
    return (double)sample->period *
           (totals->counted ? (double)totals->running / (double)totals->counted : 1);
}

void ws_aggregate_kernel_entry(struct ws_aggregator *aggregator, const struct ws_sample *sample,
                               uint32_t location, uint32_t callers)
{
    struct ws_profile *profile = aggregator->profile;
    const bool in_user = (sample->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER;
    const bool is_arm = profile->architecture == WS_ARCH_ARM64;
    struct ws_kernel_slice *slice = slice_of(aggregator, sample);
    if (slice)
        slice->sampled_ns += time_of(aggregator, sample);
    if (profile->arena.failed || !is_in_call(aggregator, sample, in_user, location))
        return;
    uint64_t value = 0;
    const bool numbered = is_arm && read_register(aggregator, sample, ARM64_X8, &value);
    struct ws_kernel_entry *entry =
        WS_ROW(&profile->arena, profile->kernel_entries, location, callers, .is_fault = false,
               .number = numbered && value <= INT16_MAX ? (int32_t)value : -1);
    if (!entry)
        return;
    if (read_register(aggregator, sample, is_arm ? ARM64_X2 : X86_DX, &value))
        add_size(&entry->asked, value);
    /* A call that has yet to return shows -ENOSYS on x86, and its first argument on arm64. */
    if (read_register(aggregator, sample, is_arm ? ARM64_X0 : X86_AX, &value) &&
        (in_user || (!is_arm && (int64_t)value != -ENOSYS)))
        add_size(&entry->moved, value);
    if (in_user) {
        entry->returning += sample->period;
        entry->samples++;
        add_claim(aggregator, sample, entry, time_of(aggregator, sample) * MAX_PERIODS_PER_RETURN);
    }
}

/* Only the part of a slice in which its thread had no samples can have been in the kernel. */
void ws_finish_kernel_entries(struct ws_aggregator *aggregator)
{
    WS_EACH (claim, aggregator->kernel.claims) {
        const struct ws_kernel_slice *slice = &aggregator->kernel.slices.at[claim->key.slice];
        const double gaps = fmax((double)SLICE - slice->sampled_ns, 0);
        aggregator->profile->kernel_entries.at[claim->key.entry].most_ns +=
            claim->time_ns * gaps / fmax(slice->claimed_ns, fmax(gaps, 1));
    }
}
