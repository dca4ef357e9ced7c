#include "source/saved/validation.h"

#include "source/saved/fields.h"
#include "source/saved/json_parser.h"
#include "source/saved/search.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#define FORMAT_KEY "validation_format"
enum {
    FORMAT = 1,
    /* Real files are far below these limits, which bound the time to judge any other. */
    MAX_CORES = 16,
    MAX_TRIALS = WS_TRIAL_KINDS * WS_BENCHMARKS,
    MAX_EVENTS = 256,
};

static void describe_counts(struct ws_codec *codec, struct ws_counts *counts)
{
    double seconds = ws_codec_reads(codec) ? 0 : ws_counts_slice_start(counts, 1);
    ws_codec_number(codec, "seconds", &seconds, 0, WS_ALWAYS);
    if (!ws_codec_reads(codec)) {
        ws_write_group_sums(codec, counts);
        return;
    }
    WS_PUSH(codec->arena, counts->slice_ends, seconds);
    ws_read_group_sums(codec, 1, counts);
    size_t events = counts->groups.count;
    WS_EACH (group, counts->groups) {
        ws_codec_require(codec, group->counters.count > 0, "groups");
        events += group->counters.count;
    }
    ws_codec_require(codec, events > 0 && events <= MAX_EVENTS, "groups");
}

static void describe_shares(struct ws_codec *codec, const char *key, ws_offset_shares *shares)
{
    WS_CODEC_EACH (share, codec, key, *shares, WS_OMIT) {
        ws_codec_number(codec, "offset", &share->offset, 0, WS_REQUIRED);
        ws_codec_number(codec, "percent", &share->percent, 0, WS_REQUIRED);
    }
}

static void describe_sampled(struct ws_codec *codec, struct ws_sampled_evidence *sampled)
{
    ws_codec_string(codec, "mechanism", &sampled->mechanism, WS_NULLABLE);
    ws_codec_number(codec, "samples", &sampled->mechanism_samples, 0, WS_OMIT);
    ws_codec_bool(codec, "used", &sampled->used, WS_OMIT);
    ws_codec_number(codec, "misses", &sampled->misses, 0, WS_OMIT);
    ws_codec_number(codec, "taken_percent", &sampled->taken_percent, NAN, WS_OMIT);
    describe_shares(codec, "blamed", &sampled->blamed);
    describe_shares(codec, "landed", &sampled->landed);
}

static void describe_model(struct ws_codec *codec, struct ws_model_evidence *model)
{
    ws_codec_string(codec, "model", &model->title, WS_NULLABLE);
    ws_codec_number(codec, "windows", &model->windows, 0, WS_ALWAYS);
    ws_codec_number(codec, "ipc", &model->ipc, NAN, WS_OMIT);
    ws_codec_open_map(codec, "nodes", WS_CODEC_VEC(model->nodes), WS_ALWAYS);
    WS_EACH (node, model->nodes)
        ws_codec_number(codec, node->name, &node->percent, 0, WS_REQUIRED);
    ws_codec_close(codec);
    if (ws_codec_open_if(codec, "loop", model->loop.percent > 0)) {
        ws_describe_loop_pace(codec, &model->loop);
        ws_codec_close(codec);
    }
}

static void describe_trial(struct ws_codec *codec, struct ws_trial *trial, bool has_pmu)
{
    WS_CODEC_ENUM(codec, "kind", trial->kind, ws_trial_kind_names, WS_REQUIRED);
    WS_CODEC_ENUM(codec, "benchmark", trial->benchmark, ws_benchmark_names, WS_REQUIRED);
    WS_CODEC_ENUM(codec, "failure", trial->failure, ws_trial_failure_names, WS_OMIT);
    if (trial->failure)
        return;
    ws_codec_require(codec, has_pmu || trial->kind == WS_TRIAL_MODEL, "core");
    ws_codec_number(codec, "iterations", &trial->iterations, 0, WS_OMIT);
    if (trial->kind == WS_TRIAL_MODEL)
        describe_model(codec, &trial->model);
    else if (trial->kind <= WS_TRIAL_TREE)
        describe_counts(codec, &trial->counts);
    else
        describe_sampled(codec, &trial->sampled);
}

static void describe_core(struct ws_codec *codec, struct ws_core_validation *core)
{
    ws_codec_string(codec, "pmu", &core->type.pmu, WS_NULLABLE);
    ws_codec_string(codec, "core", &core->type.core, WS_NULLABLE);
    ws_codec_string(codec, "id", &core->id, WS_OMIT);
    ws_codec_int(codec, "revision", &core->type.revision, -1, WS_OMIT);
    ws_codec_int(codec, "slots", &core->type.slots, 0, WS_OMIT);
    ws_codec_bool(codec, "guessed", &core->type.guessed, WS_OMIT);
    WS_CODEC_EACH (encoding, codec, "encodings", core->encodings, WS_OMIT) {
        ws_codec_string(codec, "name", &encoding->name, WS_REQUIRED);
        ws_codec_hex(codec, "config", &encoding->config, WS_ALWAYS);
        ws_codec_hex(codec, "config1", &encoding->config1, WS_OMIT);
    }
    WS_CODEC_EACH (trial, codec, "trials", core->trials, WS_REQUIRED)
        describe_trial(codec, trial, core->type.core);
    ws_codec_require(codec, core->trials.count <= MAX_TRIALS, "trials");
}

static void describe_validation(struct ws_codec *codec, struct ws_validation *validation)
{
    struct ws_machine_info *machine = &validation->machine;
    ws_codec_string(codec, "version", &validation->version, WS_REQUIRED);
    ws_codec_string(codec, "cpu", &validation->cpu, WS_NULLABLE);
    ws_codec_string(codec, "id", &machine->id, WS_NULLABLE);
    ws_codec_string(codec, "kernel", &machine->kernel, WS_NULLABLE);
    ws_codec_tristate(codec, "smt_on", &machine->smt_on);
    ws_codec_tristate(codec, "virtual_machine", &machine->virtual_machine);
    ws_codec_number(codec, "tsc_hz", &machine->tsc_hz, 0, WS_OMIT);
    ws_codec_number(codec, "seconds", &validation->seconds, 0, WS_ROUNDED);
    WS_CODEC_EACH (core, codec, "evidence", validation->cores, WS_REQUIRED)
        describe_core(codec, core);
    ws_codec_require(codec, validation->cores.count && validation->cores.count <= MAX_CORES,
                     "evidence");
}

void ws_write_evidence(struct ws_json *json, const struct ws_validation *validation)
{
    WS_SCOPED_ARENA(scratch);
    struct ws_validation copy = *validation;
    ws_json_number(json, FORMAT_KEY, FORMAT);
    describe_validation(&(struct ws_codec){.arena = &scratch, .writer = json}, &copy);
    json->failed |= scratch.failed;
}

struct ws_error *ws_read_evidence(struct ws_arena *arena, struct ws_input *input,
                                  struct ws_validation *validation)
{
    const char *name = input->name;
    WS_TRY(ws_input_make_seekable_text(input, ws_may_hold_saved));
    WS_CLEANUP(ws_json_document_deinit) struct ws_json_document document = {0};
    uint64_t offset = 0;
    const enum ws_search_outcome found = ws_find_saved(input->file, true, &offset);
    if (found == WS_FOUND_BINARY)
        return ws_error_not_text(input);
    if (found != WS_FOUND_NOTHING)
        WS_TRY(ws_json_parse(input->file, offset, &document));
    if (document.problem)
        return ws_error_input("%s:%" PRIu64 ": damaged JSON (%s); run the validation again", name,
                              ws_json_last_line(&document), document.problem);
    const double format = ws_json_as_number(ws_json_member(document.root, FORMAT_KEY));
    if (format > FORMAT)
        return ws_error_input("%s is in format %g, which is newer than this whystall; upgrade it",
                              name, format);
    if (format != FORMAT)
        return ws_error_input("%s is no saved validation; make one with `whystall doctor "
                              "--validate -o FILE.json`",
                              name);
    struct ws_codec codec = {.arena = arena, .objects = {document.root}};
    *validation = (struct ws_validation){0};
    describe_validation(&codec, validation);
    if (codec.bad_key)
        return ws_json_outcome(
            &document, name,
            ws_error_input("%s has a bad \"%s\"; run the validation again", name, codec.bad_key));
    return ws_arena_error(arena);
}
