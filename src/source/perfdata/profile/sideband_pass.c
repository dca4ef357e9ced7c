/* The first pass over a recording, which reads everything but the samples. */
#include "base/parallel.h"
#include "base/text.h"
#include "source/perfdata/metadata.h"
#include "source/perfdata/profile/aggregator.h"
#include "source/perfdata/record_runs.h"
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
    ws_complete_module(&aggregator->timeline.modules,
                       aggregator->profile->modules.at[WS_KERNEL_MODULE]);
    if (binaries->symbols)
        return NULL;
    const struct ws_recording *recording = aggregator->recording;
    const struct ws_provenance provenance = {.architecture = ws_recording_architecture(recording),
                                             .elsewhere = was_made_elsewhere(aggregator),
                                             .written = recording->written,
                                             .no_release = !recording->release};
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

struct sideband_pass {
    struct ws_aggregator *aggregator;
    struct ws_records *records;
    /* The kernel's symbols are still to be asked for. */
    bool prefetches;
    /* The same for the C library, and how many modules have been checked for it. */
    bool prefetches_libc;
    size_t known_modules;
    struct ws_error *error;
    /* What other threads read of the file. The first part has no run. */
    struct ws_record_run *runs[WS_MAX_THREADS];
    uint64_t first_part_end;
};

static void note_kernel_sample(struct sideband_pass *pass)
{
    if (!pass->aggregator->timeline.modules.saw_kernel)
        return;
    pass->prefetches = false;
    pass->error = prefetch_kernel(pass->aggregator);
}

/* Nearly every stack has libc, whose DWARF takes most of a short report's time to inflate. */
static void prefetch_libc(struct sideband_pass *pass)
{
    struct ws_aggregator *aggregator = pass->aggregator;
    while (pass->prefetches_libc && pass->known_modules < aggregator->profile->modules.count) {
        struct ws_module module = *aggregator->profile->modules.at[pass->known_modules++];
        if (!ws_skip_prefix(module.name, "libc.so."))
            continue;
        pass->prefetches_libc = false;
        ws_complete_module(&aggregator->timeline.modules, &module);
        pass->error = open_symbols(aggregator);
        if (!pass->error)
            ws_prefetch_debug_file(aggregator->binaries->symbols, &module.build_id);
    }
}

static void read_until(struct sideband_pass *pass, uint64_t offset)
{
    struct ws_aggregator *aggregator = pass->aggregator;
    struct ws_records *records = pass->records;
    const bool needs_times = ws_filters_time(&aggregator->options->filter);
    uint64_t ordinal = aggregator->record_count;
    for (struct ws_record record; !pass->error && ws_records_offset(records) < offset &&
                                  ws_records_next(records, &record);) {
        ordinal++;
        if (aggregator->kept.complete)
            ws_keep_sample(&aggregator->kept, &record, ordinal);
        if (records->inflater)
            aggregator->compressed = true;
        if (record.type != PERF_RECORD_SAMPLE) {
            take_other(aggregator, records, &record, ordinal);
            prefetch_libc(pass);
            continue;
        }
        if (pass->prefetches && ws_is_in_kernel(&record))
            note_kernel_sample(pass);
        struct ws_sample sample;
        if (needs_times && !ws_sample_decode(aggregator->recording, &record, &sample))
            ws_note_time(aggregator, sample.time);
    }
    aggregator->record_count = ordinal;
}

static void read_part(void *context, size_t position)
{
    struct sideband_pass *pass = context;
    if (position)
        ws_record_run_scan(pass->runs[position]);
    else
        read_until(pass, pass->first_part_end);
}

static void take_run(struct sideband_pass *pass, const struct ws_record_run *run)
{
    struct ws_aggregator *aggregator = pass->aggregator;
    read_until(pass, run->start);
    if (pass->error || !run->count || !pass->records->direct ||
        ws_records_offset(pass->records) != run->start)
        return;
    WS_PUSH(
        &aggregator->arena, aggregator->parts,
        (struct ws_file_part){.offset = run->start, .records_before = aggregator->record_count});
    WS_EACH (other, run->others)
        take_other(aggregator, pass->records, &other->record,
                   aggregator->record_count + other->ordinal);
    aggregator->record_count += run->count;
    ws_records_skip_to(pass->records, run->end);
    if (pass->prefetches && run->has_kernel_samples)
        note_kernel_sample(pass);
}

static size_t count_parts(const struct ws_aggregator *aggregator)
{
    enum {
        MIN_PART_SIZE = 4 << 20
    };
    const struct ws_recording *recording = aggregator->recording;
    const bool divisible = recording->extents.count == 1 && !recording->swapped &&
                           !ws_has_stack_copies(recording) &&
                           !ws_filters_time(&aggregator->options->filter);
    const uint64_t parts = divisible ? ws_recording_size(recording) / MIN_PART_SIZE : 0;
    const size_t threads = ws_thread_count();
    return parts < threads ? parts : threads;
}

static void scan_in_parts(struct sideband_pass *pass, size_t count)
{
    struct ws_aggregator *aggregator = pass->aggregator;
    const struct ws_record_extent extent = *aggregator->recording->extents.at;
    const uint64_t size = (extent.end - extent.start) / count / sizeof(uint64_t) * sizeof(uint64_t);
    WS_SCRATCH_ARENA(scratch, &aggregator->arena);
    for (size_t i = 1; i < count; i++)
        pass->runs[i] =
            ws_record_run_create(&scratch, aggregator->recording, extent.start + i * size,
                                 extent.start + (i + 1) * size);
    if (scratch.failed)
        return;
    pass->first_part_end = extent.start + size;
    ws_run_tasks(read_part, pass, count);
    WS_PUSH(&aggregator->arena, aggregator->parts, (struct ws_file_part){.offset = extent.start});
    for (size_t i = 1; i < count; i++)
        take_run(pass, pass->runs[i]);
}

struct ws_error *ws_read_sideband(struct ws_aggregator *aggregator)
{
    struct ws_recording *recording = aggregator->recording;
    struct ws_kept_samples *kept = &aggregator->kept;
    const size_t parts = count_parts(aggregator);
    *kept = (struct ws_kept_samples){
        .records = {.recording = recording, .observer = aggregator->options->observer},
        .complete = !aggregator->options->stacks && parts < 2};
    /* A pipe may give the kernel's build ID after its samples. */
    struct sideband_pass pass = {.aggregator = aggregator,
                                 .records = &kept->records,
                                 .prefetches = !recording->piped,
                                 .prefetches_libc = !recording->piped &&
                                                    aggregator->options->symbols.expects_inlined};
    if (parts > 1)
        scan_in_parts(&pass, parts);
    read_until(&pass, UINT64_MAX);
    WS_TRY(pass.error);
    WS_TRY(kept->records.error);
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
