/* The first pass over a recording, which reads everything but the samples. */
#include "base/text.h"
#include "source/perfdata/metadata.h"
#include "source/perfdata/profile/aggregator.h"
#include "source/perfdata/spe.h"

#include <sys/utsname.h>

static bool was_made_elsewhere(const struct ws_aggregator *aggregator)
{
    const struct ws_recording *recording = aggregator->recording;
    struct utsname here;
    if (uname(&here) != 0)
        return true;
    const enum ws_architecture architecture = ws_recording_architecture(recording);
    if (architecture && architecture != ws_architecture_named(here.machine))
        return true;
    /* Only an old perf in pipe mode maps a kernel without giving its release. */
    if (!recording->release)
        return recording->piped && aggregator->timeline.modules.saw_kernel;
    return !ws_streq(recording->release, here.release) ||
           (recording->host && !ws_strcaseeq(recording->host, here.nodename));
}

static struct ws_error *open_symbols(struct ws_aggregator *aggregator)
{
    struct ws_binaries *binaries = aggregator->binaries;
    if (binaries->symbols)
        return NULL;
    const struct ws_recording *recording = aggregator->recording;
    const struct ws_provenance provenance = {.architecture = ws_recording_architecture(recording),
                                             .elsewhere = was_made_elsewhere(aggregator),
                                             .written = recording->written,
                                             .no_release = !recording->release};
    ws_complete_module(&aggregator->timeline.modules,
                       aggregator->profile->modules.at[WS_KERNEL_MODULE]);
    struct ws_symbol_options options = aggregator->options->symbols;
    if (!options.kallsyms)
        options.kallsyms = recording->kallsyms;
    return ws_symbols_create(&options, &provenance, &binaries->symbols);
}

static struct ws_error *prefetch_kernel(struct ws_aggregator *aggregator)
{
    WS_TRY(open_symbols(aggregator));
    struct ws_binary *kernel = ws_module_binary(aggregator->binaries, WS_KERNEL_MODULE);
    if (kernel)
        ws_binary_prefetch(kernel);
    return NULL;
}

static void take_sideband(struct ws_aggregator *aggregator, const struct ws_record *record,
                          uint64_t ordinal)
{
    struct ws_sideband sideband;
    if (!ws_sideband_decode(aggregator->recording, record, &sideband)) {
        ws_recording_damage(aggregator->recording, record->offset,
                            "a record of type %u is malformed", record->type);
        return;
    }
    aggregator->lost_records += sideband.kind == WS_SIDEBAND_LOST ? sideband.lost : 0;
    if (sideband.kind == WS_SIDEBAND_LOST_SAMPLES && sideband.time)
        aggregator->dropped_samples += sideband.lost;
    else if (sideband.kind == WS_SIDEBAND_LOST_SAMPLES)
        aggregator->lost_samples += sideband.lost;
    aggregator->trace_gaps += sideband.kind == WS_SIDEBAND_TRACE_GAP;
    aggregator->profile->totals.throttled += sideband.kind == WS_SIDEBAND_THROTTLE;
    if (sideband.kind == WS_SIDEBAND_DEFERRED_CHAIN && aggregator->options->stacks)
        ws_keep_deferred_chain(aggregator, &sideband);
    ws_timeline_add(&aggregator->timeline, &sideband, ordinal);
}

static void take_other(struct ws_aggregator *aggregator, const struct ws_records *records,
                       const struct ws_record *record, uint64_t ordinal)
{
    if (record->type < WS_RECORD_ATTR) {
        take_sideband(aggregator, record, ordinal);
    } else if (record->type == WS_RECORD_AUXTRACE) {
        struct ws_spe_reader reader;
        ws_spe_reader_init(&reader, records, record);
        aggregator->trace_bytes += reader.size;
        struct ws_sample sample;
        struct ws_operation operation;
        while (aggregator->recording->trace == WS_TRACE_SPE &&
               ws_filters_time(&aggregator->options->filter) &&
               ws_spe_next_record(&reader, &sample, &operation))
            ws_note_time(aggregator, sample.time);
    } else {
        ws_read_description(aggregator->recording, record);
    }
}

struct ws_error *ws_read_sideband(struct ws_aggregator *aggregator)
{
    struct ws_recording *recording = aggregator->recording;
    struct ws_kept_samples *kept = &aggregator->kept;
    *kept = (struct ws_kept_samples){
        .records = {.recording = recording, .observer = aggregator->options->observer},
        .complete = !aggregator->options->stacks};
    struct ws_records *records = &kept->records;
    const bool needs_times = ws_filters_time(&aggregator->options->filter);
    /* A pipe may give the kernel's build ID after its samples. */
    bool prefetches = !recording->piped;
    uint64_t ordinal = 0;
    for (struct ws_record record; ws_records_next(records, &record);) {
        ordinal++;
        if (kept->complete)
            ws_keep_sample(kept, &record, ordinal);
        struct ws_sample sample;
        if (record.type != PERF_RECORD_SAMPLE) {
            take_other(aggregator, records, &record, ordinal);
            continue;
        }
        if (prefetches && aggregator->timeline.modules.saw_kernel &&
            (record.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL) {
            prefetches = false;
            WS_TRY(prefetch_kernel(aggregator));
        }
        if (needs_times && !ws_sample_decode(recording, &record, &sample))
            ws_note_time(aggregator, sample.time);
    }
    WS_TRY(records->error);
    if (!kept->complete)
        ws_kept_samples_deinit(kept);
    ws_resolve_events(recording);
    aggregator->profile->architecture = ws_recording_architecture(recording);
    aggregator->profile->cpu_id = ws_copy(&aggregator->profile->arena, recording->cpu_id);
    WS_TRY(ws_timeline_finish(&aggregator->timeline));
    WS_TRY(ws_arena_error(&recording->arena));
    WS_TRY(ws_arena_error(&aggregator->profile->arena));
    return open_symbols(aggregator);
}
