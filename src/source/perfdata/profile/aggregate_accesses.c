/* The part of the second pass that adds up memory accesses. */
#include "model/miss_events.h"
#include "source/perfdata/profile/aggregator.h"

enum {
    /* An L1 hit that is faster than this is not counted as a wait, as with `record -d` on Intel. */
    ORDINARY_HIT_CYCLES = 30,
    SPE_LATENCY_BITS = 12,
    SPE_BRANCH_FILTER = 32,
    SPE_LOAD_AND_STORE_FILTERS,
};

static bool describes_accesses(const struct ws_recorded_event *event)
{
    const uint64_t fields = event->attr.sample_type;
    if (event->kind == WS_PMU_PLAIN)
        return event->attr.precise_ip && fields & PERF_SAMPLE_DATA_SRC;
    return event->kind == WS_PMU_SPE ||
           (event->kind == WS_PMU_IBS_OP && fields & (PERF_SAMPLE_RAW | PERF_SAMPLE_DATA_SRC));
}

/*
 * Whether the recording was made to study memory. IBS and SPE describe every access anyway, so they
 * count only with a filter for loads or stores, or with data addresses.
 */
static bool was_recorded_for_memory(const struct ws_aggregator *aggregator)
{
    bool all_have_addresses = true;
    WS_EACH (event, aggregator->recording->events) {
        const uint64_t config = event->attr.config;
        all_have_addresses &= (event->attr.sample_type & PERF_SAMPLE_ADDR) != 0;
        if (event->kind == WS_PMU_SPE && ws_bits(config, SPE_LOAD_AND_STORE_FILTERS, 2) &&
            !ws_bits(config, SPE_BRANCH_FILTER, 1))
            return true;
        if (event->kind == WS_PMU_PLAIN && describes_accesses(event))
            return true;
    }
    return all_have_addresses || ws_counts_data_misses(aggregator->profile->events.at);
}

void ws_prepare_accesses(struct ws_aggregator *aggregator)
{
    const struct ws_aggregate_options *options = aggregator->options;
    struct ws_accesses *accesses = &aggregator->profile->accesses;
    accesses->meant = options->accesses_if_meant && was_recorded_for_memory(aggregator);
    aggregator->objects.binaries = aggregator->binaries;
    aggregator->objects.spaces.table.arena = &aggregator->arena;
    for (size_t i = 0; i < aggregator->recording->events.count; i++) {
        const struct ws_recorded_event *event = &aggregator->recording->events.at[i];
        accesses->has_data_mappings |= event->attr.mmap_data;
        if (event->kind == WS_PMU_SPE)
            accesses->min_spe_latency = (unsigned)ws_bits(event->attr.config2, 0, SPE_LATENCY_BITS);
        struct ws_per_event_state *state = &aggregator->per_event[i];
        state->accesses =
            (options->accesses || accesses->meant) && state->wanted && describes_accesses(event);
        state->operations = state->accesses || state->derived_count;
    }
}

/* A sampled memory access, with its weight under each weighting. */
struct access {
    const struct ws_task_sample *current;
    const struct ws_operation *operation;
    uint32_t location;
    bool exact;
    bool loads;
    /* This is 0 if the latency is unknown. */
    uint32_t latency;
    double weights[WS_WEIGHTINGS];
};

static struct access describe_access(const struct ws_task_sample *current,
                                     const struct ws_operation *operation, uint32_t location)
{
    const bool missed = operation->flags & WS_OP_L1_MISS || operation->level > WS_LEVEL_L1;
    const bool loads = operation->flags & WS_OP_LOAD;
    /* Only events that report a load's source put its latency in the weight field. */
    const uint32_t latency = loads && (missed || operation->level) ? operation->latency : 0;
    const bool waited = missed || latency >= ORDINARY_HIT_CYCLES;
    const double period = current->sample->period ? (double)current->sample->period : 1;
    return (struct access){
        .current = current,
        .operation = operation,
        .location = location,
        .exact = current->sample->misc & PERF_RECORD_MISC_EXACT_IP,
        .loads = loads,
        .latency = latency,
        .weights = {period, missed ? period : 0, waited ? period * latency : 0},
    };
}

static uint32_t add_to_instruction(struct ws_profile *profile, const struct access *access)
{
    struct ws_accesses *accesses = &profile->accesses;
    const struct ws_operation *operation = access->operation;
    const double period = access->weights[WS_WEIGHT_ALL];
    struct ws_access_counts *counts =
        WS_ROW(&profile->arena, accesses->counts, .event = access->current->sample->event,
               .location = access->location, .exact = access->exact, .store = !access->loads);
    if (!counts)
        return 0;
    for (int weighting = 0; weighting < WS_WEIGHTINGS; weighting++) {
        const double weight = access->weights[weighting];
        ws_weight_add(
            &counts->weights[weighting],
            (struct ws_weight){.samples = weight > 0, .sum = weight, .squares = weight * weight});
    }
    counts->levels[operation->level] += period;
    counts->tlb_known += operation->knows_tlb ? period : 0;
    counts->tlb_missed += operation->flags & WS_OP_TLB_MISS ? period : 0;
    const uint32_t position = WS_POSITION(accesses->counts, counts);
    struct ws_latency_bucket *bucket =
        access->latency ? WS_ROW(&profile->arena, accesses->latencies, .access = position,
                                 .bucket = ws_latency_bucket_of(access->latency))
                        : NULL;
    if (bucket) {
        bucket->samples++;
        bucket->period += period;
        bucket->cycles += period * access->latency;
    }
    return position;
}

static void add_to_line(struct ws_profile *profile, const struct access *access,
                        const struct ws_found_object *found)
{
    const struct ws_sample *sample = access->current->sample;
    const struct ws_operation *operation = access->operation;
    const bool kernel = ws_is_kernel_address(operation->data_address);
    profile->arena.failed |= !ws_limit_address_counts(&profile->accesses);
    struct ws_address_counts *counts = WS_ROW(
        &profile->arena, profile->accesses.addresses,
        .space = kernel ? 0 : (uintptr_t)access->current->task->space,
        .address = operation->data_address, .pid = kernel ? -1 : sample->pid, .tid = sample->tid,
        .location = access->exact ? access->location : WS_UNKNOWN_LOCATION, .event = sample->event);
    if (!counts)
        return;
    const bool one_cpu = !counts->samples || counts->cpu == sample->cpu;
    counts->cpu = one_cpu ? sample->cpu : WS_ANY_CPU;
    counts->samples++;
    counts->object = found->object;
    counts->offset_in_variable = found->offset_in_variable;
    ws_times_add(&counts->times, ws_times_at(sample->time));
    for (int weighting = 0; access->loads && weighting < WS_WEIGHTINGS; weighting++)
        counts->weights[weighting] += access->weights[weighting];
    counts->reads += access->loads;
    counts->writes += (operation->flags & WS_OP_STORE) != 0;
    counts->transfers += (operation->flags & WS_OP_FROM_PEER) != 0;
    counts->modified += (operation->flags & WS_OP_MODIFIED) != 0;
    counts->blind_misses += !operation->knows_peer && access->weights[WS_WEIGHT_MISSED] > 0 &&
                            operation->level != WS_LEVEL_L2 &&
                            operation->level != WS_LEVEL_FILL_BUFFER;
    if (operation->width > counts->width)
        counts->width = operation->width;
}

void ws_aggregate_access(struct ws_aggregator *aggregator, const struct ws_task_sample *current,
                         const struct ws_operation *operation, uint32_t location)
{
    struct ws_profile *profile = aggregator->profile;
    if (!(operation->flags & (WS_OP_LOAD | WS_OP_STORE)) || operation->flags & WS_OP_CANCELLED)
        return;
    const struct access access = describe_access(current, operation, location);
    const uint32_t instruction = add_to_instruction(profile, &access);
    const uint64_t address = operation->data_address;
    if (!address)
        return;
    WS_LOCK_BINARIES(aggregator);
    const struct ws_found_object found =
        ws_find_object(&aggregator->objects, current->task->space, address, current->time);
    struct ws_object_counts *object = WS_ROW(&profile->arena, profile->accesses.objects,
                                             .object = found.object, .access = instruction);
    for (int weighting = 0; object && weighting < WS_WEIGHTINGS; weighting++)
        object->weights[weighting] += access.weights[weighting];
    if (current->sample->tid >= 0)
        add_to_line(profile, &access, &found);
}
