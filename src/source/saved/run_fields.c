/* The JSON of a run's facts. */
#include "base/text.h"
#include "source/saved/fields.h"

void ws_describe_exit(struct ws_codec *codec, struct ws_exit *ending)
{
    if (!ws_codec_open_if(codec, "exit", ending->known))
        return;
    int code = ending->signal ? -1 : ending->code;
    const char *signal = ending->signal ? ws_signal_name(codec->arena, ending->signal) : NULL;
    ws_codec_int(codec, "code", &code, -1, WS_NULLABLE);
    ws_codec_string(codec, "signal", &signal, WS_NULLABLE);
    ws_codec_close(codec);
    if (!ws_codec_reads(codec))
        return;
    *ending = (struct ws_exit){
        .known = true, .code = signal ? 0 : code, .signal = ws_signal_named(signal)};
    ws_codec_require(codec, signal ? ending->signal > 0 : code >= 0, "exit");
}

static void describe_model(struct ws_codec *codec, struct ws_run_info *run)
{
    struct ws_model_facts *model = WS_NEW(codec->arena, struct ws_model_facts, 1);
    if (!model)
        return;
    if (run->model)
        *model = *run->model;
    ws_codec_string(codec, "model", &model->title, WS_REQUIRED);
    ws_codec_bool(codec, "calibrated", &model->calibrated, WS_ALWAYS);
    ws_codec_number(codec, "clock_hz", &model->clock_hz, 0, WS_ROUNDED);
    ws_codec_number(codec, "memory_ns", &model->memory_ns, 0, WS_ROUNDED);
    ws_codec_number(codec, "l3_bytes", &model->l3_bytes, 0, WS_ROUNDED);
    run->model = model;
}

void ws_describe_simulation(struct ws_codec *codec, struct ws_run_info *run)
{
    if (ws_codec_reads(codec) && ws_codec_has(codec, "simulation", false))
        run->simulation = WS_NEW(codec->arena, struct ws_simulation, 1);
    struct ws_simulation *simulation = run->simulation;
    ws_codec_require(codec, !simulation == (run->source != WS_SOURCE_SIMULATED), "simulation");
    if (!simulation)
        return;
    ws_codec_open(codec, "simulation");
    describe_model(codec, run);
    ws_codec_number(codec, "cycles", &simulation->cycles, 0, WS_ROUNDED);
    ws_codec_number(codec, "instructions", &simulation->instructions, 0, WS_ROUNDED);
    ws_codec_number(codec, "detailed_percent", &simulation->detailed_percent, 0, WS_ROUNDED);
    ws_codec_number(codec, "traced_percent", &simulation->traced_percent, 0, WS_ROUNDED);
    ws_codec_number(codec, "processes", &simulation->processes, 0, WS_ROUNDED);
    ws_codec_number(codec, "threads", &simulation->threads, 0, WS_ROUNDED);
    ws_codec_number(codec, "system_calls", &simulation->system_calls, NAN, WS_OMIT);
    ws_codec_number(codec, "kernel_seconds", &simulation->kernel_seconds, 0, WS_ROUNDED);
    ws_codec_number(codec, "asleep_seconds", &simulation->asleep_seconds, 0, WS_ROUNDED);
    ws_codec_number(codec, "traced_seconds", &simulation->traced_seconds, 0, WS_ROUNDED);
    ws_codec_strings(codec, "cautions", &simulation->cautions, WS_ALWAYS);
    ws_codec_close(codec);
}

static void describe_pauses(struct ws_codec *codec, const char *key, struct ws_pause_facts *pauses)
{
    ws_codec_open(codec, key);
    ws_codec_number(codec, "count", &pauses->count, 0, WS_ALWAYS);
    ws_codec_number(codec, "seconds", &pauses->seconds, 0, WS_ROUNDED);
    ws_codec_number(codec, "p99_seconds", &pauses->p99_seconds, 0, WS_ROUNDED);
    ws_codec_number(codec, "longest_seconds", &pauses->longest_seconds, 0, WS_ROUNDED);
    ws_codec_string(codec, "obstacle", &pauses->obstacle, WS_OMIT);
    ws_codec_close(codec);
}

/* These are judged again when they are read, so rounding them could change the answer. */
void ws_describe_loop_pace(struct ws_codec *codec, struct ws_checked_loop *loop)
{
    ws_codec_number(codec, "seconds", &loop->seconds, 0, WS_REQUIRED);
    ws_codec_number(codec, "percent", &loop->percent, 0, WS_REQUIRED);
    ws_codec_require(codec, loop->percent > 0 && loop->percent <= 100, "percent");
    ws_codec_number(codec, "measured_ns", &loop->measured_ns, 0, WS_REQUIRED);
    ws_codec_number(codec, "model_ns", &loop->model_ns, 0, WS_REQUIRED);
    ws_codec_number(codec, "explained_percent", &loop->explained_percent, 0, WS_REQUIRED);
    ws_codec_number(codec, "low", &loop->low, 0, WS_REQUIRED);
    ws_codec_number(codec, "high", &loop->high, 0, WS_REQUIRED);
    ws_codec_open(codec, "slots");
    for (size_t kind = 0; kind < WS_SLOT_KINDS; kind++)
        ws_codec_number(codec, ws_simulated_event_names[kind], &loop->slots[kind], 0, WS_ROUNDED);
    ws_codec_close(codec);
}

static void describe_self_check(struct ws_codec *codec, ws_checked_loops *loops)
{
    /* These two follow from the loops, so what is read is not kept. */
    double percent = ws_checked_percent(loops);
    double explained = ws_explained_percent(loops);
    ws_codec_open(codec, "self_check");
    ws_codec_number(codec, "percent", &percent, 0, WS_ROUNDED);
    ws_codec_number(codec, "explained_percent", &explained, NAN, WS_NULLABLE | WS_ROUNDED);
    WS_CODEC_EACH (loop, codec, "loops", *loops, WS_REQUIRED) {
        ws_codec_string(codec, "function", &loop->function, WS_NULLABLE);
        ws_codec_string(codec, "module", &loop->module, WS_NULLABLE);
        ws_codec_hex(codec, "address", &loop->address, WS_ALWAYS);
        ws_describe_loop_pace(codec, loop);
    }
    ws_codec_close(codec);
}

void ws_describe_runahead(struct ws_codec *codec, struct ws_run_info *run)
{
    if (ws_codec_reads(codec) && ws_codec_has(codec, "runahead", false))
        run->runahead = WS_NEW(codec->arena, struct ws_runahead, 1);
    struct ws_runahead *runahead = run->runahead;
    ws_codec_require(codec, !runahead == (run->source != WS_SOURCE_RUNAHEAD), "runahead");
    if (!runahead)
        return;
    ws_codec_open(codec, "runahead");
    describe_model(codec, run);
    ws_codec_number(codec, "windows", &runahead->windows, 0, WS_ALWAYS);
    ws_codec_number(codec, "instructions", &runahead->instructions, 0, WS_ALWAYS);
    ws_codec_number(codec, "timed_instructions", &runahead->timed_instructions, 0, WS_ALWAYS);
    ws_codec_open(codec, "ends");
    for (size_t end = 0; end < WS_WINDOW_ENDS; end++)
        ws_codec_number(codec, ws_window_end_names[end], &runahead->ends[end], 0, WS_ALWAYS);
    ws_codec_close(codec);
    ws_codec_string(codec, "refused", &runahead->refused, WS_NULLABLE);
    ws_codec_number(codec, "refused_windows", &runahead->refused_windows, 0, WS_ALWAYS);
    ws_codec_number(codec, "uncovered_percent", &runahead->uncovered_percent, NAN,
                    WS_NULLABLE | WS_ROUNDED);
    ws_codec_number(codec, "unreachable_percent", &runahead->unreachable_percent, NAN,
                    WS_NULLABLE | WS_ROUNDED);
    describe_pauses(codec, "pauses", &runahead->pauses);
    if (ws_codec_has(codec, "timer_pauses", runahead->timer_pauses.count > 0))
        describe_pauses(codec, "timer_pauses", &runahead->timer_pauses);
    ws_codec_number(codec, "effective_windows", &runahead->effective_windows, NAN, WS_ALWAYS);
    ws_codec_number(codec, "dispersion", &runahead->dispersion, NAN, WS_ALWAYS);
    describe_self_check(codec, &runahead->checked_loops);
    ws_codec_close(codec);
}

void ws_describe_pmu_windows(struct ws_codec *codec, struct ws_run_info *run)
{
    if (ws_codec_reads(codec) && ws_codec_has(codec, "windows", false))
        run->pmu_windows = WS_NEW(codec->arena, struct ws_pmu_windows, 1);
    struct ws_pmu_windows *windows = run->pmu_windows;
    if (!windows)
        return;
    ws_codec_require(codec, run->source == WS_SOURCE_PMU, "windows");
    ws_codec_open(codec, "windows");
    ws_codec_number(codec, "count", &windows->count, 0, WS_ALWAYS);
    ws_codec_number(codec, "instructions", &windows->instructions, 0, WS_ALWAYS);
    describe_pauses(codec, "pauses", &windows->pauses);
    describe_self_check(codec, &windows->checked_loops);
    ws_codec_close(codec);
}

static void describe_rank(struct ws_codec *codec, struct ws_run_info *run)
{
    struct ws_rank *rank =
        ws_codec_has(codec, "rank", run->rank) ? WS_NEW(codec->arena, struct ws_rank, 1) : NULL;
    if (!rank)
        return;
    if (run->rank)
        *rank = *run->rank;
    ws_codec_open(codec, "rank");
    ws_codec_int(codec, "number", &rank->number, -1, WS_ALWAYS);
    ws_codec_int(codec, "size", &rank->size, 0, WS_OMIT);
    ws_codec_string(codec, "host", &rank->host, WS_OMIT);
    ws_codec_string(codec, "job", &rank->job, WS_OMIT);
    ws_codec_close(codec);
    ws_codec_require(codec,
                     rank->number >= 0 && rank->number < WS_MAX_RANKS && rank->size >= 0 &&
                         rank->size <= WS_MAX_RANKS,
                     "rank");
    run->rank = rank;
}

static void describe_spread(struct ws_codec *codec, struct ws_rank_summary *summary)
{
    WS_CODEC_EACH (spread, codec, "spread", summary->spreads, WS_ALWAYS) {
        ws_codec_string(codec, "name", &spread->name, WS_REQUIRED);
        ws_codec_string(codec, "label", &spread->label, WS_REQUIRED);
        ws_codec_unit(codec, "unit", &spread->unit);
        ws_codec_number(codec, "least", &spread->min, NAN, WS_ROUNDED);
        ws_codec_number(codec, "median", &spread->median, NAN, WS_ROUNDED);
        ws_codec_number(codec, "most", &spread->max, NAN, WS_ROUNDED);
        ws_codec_int(codec, "least_rank", &spread->min_rank, 0, WS_ALWAYS);
        ws_codec_int(codec, "most_rank", &spread->max_rank, 0, WS_ALWAYS);
    }
    WS_CODEC_EACH (outlier, codec, "outliers", summary->outliers, WS_ALWAYS) {
        ws_codec_int(codec, "rank", &outlier->rank, 0, WS_ALWAYS);
        ws_codec_string(codec, "host", &outlier->host, WS_OMIT);
        const char *name = ws_codec_reads(codec) ? NULL : summary->spreads.at[outlier->spread].name;
        ws_codec_string(codec, "name", &name, WS_REQUIRED);
        while (outlier->spread < summary->spreads.count &&
               !ws_strcaseeq(name, summary->spreads.at[outlier->spread].name))
            outlier->spread++;
        ws_codec_require(codec, outlier->spread < summary->spreads.count, "outliers");
        ws_codec_number(codec, "value", &outlier->value, NAN, WS_ROUNDED);
    }
    ws_codec_int(codec, "outliers_left_out", &summary->more_outliers, 0, WS_ALWAYS);
}

void ws_describe_ranks(struct ws_codec *codec, struct ws_run_info *run,
                       struct ws_rank_summary *summary)
{
    describe_rank(codec, run);
    if (ws_codec_reads(codec) && ws_codec_has(codec, "ranks", false))
        run->ranks = WS_NEW(codec->arena, struct ws_merged_ranks, 1);
    struct ws_merged_ranks *ranks = run->ranks;
    if (!ranks)
        return;
    ws_codec_open(codec, "ranks");
    ws_codec_string(codec, "merged", &ranks->merged, WS_ALWAYS);
    ws_codec_int(codec, "count", &ranks->count, 0, WS_ALWAYS);
    ws_codec_int(codec, "hosts", &ranks->hosts, 0, WS_ALWAYS);
    ws_codec_int(codec, "size", &ranks->size, 0, WS_ALWAYS);
    ws_codec_string(codec, "missing", &ranks->missing, WS_ALWAYS);
    ws_codec_strings(codec, "unreadable", &ranks->unreadable, WS_UNBOUNDED);
    describe_spread(codec, summary);
    ws_codec_close(codec);
}

void ws_describe_machine(struct ws_codec *codec, struct ws_run_info *run, struct ws_core_type *type)
{
    struct ws_machine_info *machine = &run->machine;
    ws_codec_open(codec, "machine");
    /* Without the key, the result's own `cpu` stays in its place. */
    if (!ws_codec_reads(codec) || ws_json_member(codec->objects[codec->depth], "cpu"))
        ws_codec_string(codec, "cpu", &run->cpu, WS_NULLABLE);
    ws_codec_string(codec, "id", &machine->id, WS_OMIT);
    ws_codec_string(codec, "description", &machine->description, WS_OMIT);
    ws_codec_string(codec, "kernel", &machine->kernel, WS_OMIT);
    ws_codec_int(codec, "cpus", &machine->cpus, 0, WS_OMIT);
    ws_codec_tristate(codec, "smt_on", &machine->smt_on);
    ws_codec_tristate(codec, "virtual", &machine->virtual_machine);
    ws_codec_number(codec, "tsc_hz", &machine->tsc_hz, 0, WS_OMIT);
    if (type) {
        ws_codec_string(codec, "core", &type->core, WS_OMIT);
        ws_codec_bool(codec, "core_is_a_guess", &type->guessed, WS_OMIT);
        ws_codec_int(codec, "revision", &type->revision, -1, WS_OMIT);
        ws_codec_int(codec, "slots", &type->slots, 0, WS_OMIT);
    }
    ws_codec_close(codec);
}

static void describe_selection(struct ws_codec *codec, struct ws_selection *selection)
{
    ws_codec_open(codec, "selection");
    ws_codec_int(codec, "level", &selection->level, 0, WS_HAS_DEFAULT);
    ws_codec_bool(codec, "events", &selection->events, WS_ALWAYS);
    ws_codec_bool(codec, "events_only", &selection->events_only, WS_ALWAYS);
    ws_codec_bool(codec, "drill", &selection->drill, WS_ALWAYS);
    ws_codec_bool(codec, "blame", &selection->blame, WS_OMIT);
    ws_codec_strings(codec, "nodes", &selection->nodes, WS_OMIT);
    ws_codec_strings(codec, "groups", &selection->groups, WS_OMIT);
    ws_codec_strings(codec, "metrics", &selection->metrics, WS_OMIT);
    ws_codec_close(codec);
    selection->checked |= ws_codec_reads(codec);
}

void ws_describe_wall_time(struct ws_codec *codec, struct ws_run_info *run)
{
    if (!ws_codec_open_if(codec, "wall_time", run->wall_time))
        return;
    struct ws_wall_time time = run->wall_time ? *run->wall_time : (struct ws_wall_time){0};
    ws_codec_number(codec, "user", &time.user, 0, WS_ROUNDED | WS_REQUIRED);
    ws_codec_number(codec, "kernel", &time.kernel, 0, WS_ROUNDED | WS_REQUIRED);
    ws_codec_number(codec, "runnable", &time.runnable, 0, WS_ROUNDED | WS_REQUIRED);
    ws_codec_number(codec, "asleep", &time.asleep, 0, WS_ROUNDED | WS_REQUIRED);
    ws_codec_close(codec);
    ws_codec_require(codec,
                     fmin(fmin(time.user, time.kernel), fmin(time.runnable, time.asleep)) >= 0 &&
                         fabs(time.user + time.kernel + time.runnable + time.asleep - 100) < 1,
                     "wall_time");
    if (ws_codec_reads(codec))
        run->wall_time = WS_CLONE(codec->arena, time);
}

void ws_describe_run(struct ws_codec *codec, struct ws_run_info *run)
{
    WS_CODEC_ENUM(codec, "target", run->target, ws_target_kind_names, WS_ALWAYS);
    ws_codec_string(codec, "command", &run->command, WS_OMIT);
    WS_CODEC_ENUM(codec, "privilege", run->privilege, ws_privilege_names, WS_ALWAYS);
    ws_codec_bool(codec, "partial_time", &run->partial_time, WS_ALWAYS);
    ws_codec_tristate(codec, "whole_cores", &run->whole_cores);
    ws_codec_number(codec, "elapsed", &run->elapsed, -1, WS_OMIT);
    ws_codec_number(codec, "elapsed_error", &run->elapsed_error, 0, WS_OMIT);
    ws_codec_number(codec, "user", &run->user, -1, WS_OMIT);
    ws_codec_number(codec, "system", &run->system, -1, WS_OMIT);
    /* A simulation has no other times. Only a paste that was cut short has one alone. */
    ws_codec_require(codec, !run->simulation || run->user >= 0, "user");
    ws_codec_require(codec, !run->simulation || run->system >= 0, "system");
    if (ws_codec_reads(codec) && run->source != WS_SOURCE_IMPORTED &&
        (run->user < 0 || run->system < 0))
        run->user = run->system = -1;
    ws_codec_int(codec, "runs", &run->runs, 1, WS_HAS_DEFAULT);
    ws_codec_int(codec, "passes", &run->passes, 1, WS_HAS_DEFAULT);
    WS_CODEC_ENUM(codec, "tool", run->tool, ws_tool_names, WS_OMIT | WS_OPEN_ENDED);
    ws_codec_bool(codec, "random_multiplexing", &run->random_multiplexing, WS_OMIT);
    ws_codec_bool(codec, "interrupted", &run->exit.interrupted, WS_OMIT);
    ws_codec_string(codec, "incomplete", &run->incomplete, WS_OMIT);
    describe_selection(codec, &run->selection);
    ws_codec_string(codec, "no_counters", &run->no_counters, WS_OMIT);
}
