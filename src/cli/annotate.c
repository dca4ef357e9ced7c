/* `whystall annotate`: source and instructions with their costs. */
#include "analysis/annotate/annotate.h"

#include "base/directory.h"
#include "base/text.h"
#include "cli/destination.h"
#include "cli/inputs.h"
#include "cli/read_files.h"
#include "report/reports.h"

#include <limits.h>

enum {
    DEFAULT_TOP = 3
};

struct annotate_settings {
    /* First, for ws_sample_options. */
    struct ws_aggregate_options samples;
    const char *input;
    struct ws_annotate_options annotate;
};

static const struct ws_option annotate_options[] = {
    WS_OPT_FILE('i', "input", struct annotate_settings, input,
                "a recording, or a result of run; the default is " WS_DEFAULT_RECORDING),
    WS_OPT_STRINGS('s', "symbol", struct annotate_settings, annotate.functions, "FUNCTION",
                   "this function, as the operand does"),
    WS_OPT_U64(0, "top", struct annotate_settings, annotate.top, "N", 1, INT_MAX,
               "with no function, the N costliest; the default is 3"),
    WS_OPT_CHOICE('M', "disassembler-style", struct annotate_settings, annotate.syntax, "SYNTAX",
                  ws_syntax_names, NULL),
    WS_OPT_CHOICE('M', "syntax", struct annotate_settings, annotate.syntax, "SYNTAX",
                  ws_syntax_names, "intel, the default, or att"),
    WS_OPT_BOOL('n', "show-nr-samples", struct ws_invocation, report.options.sample_counts,
                "numbers of samples in place of shares"),
    WS_OPT_BOOL(0, "full", struct ws_invocation, report.options.full,
                "fold no instructions, and cut no lines short"),
    WS_OPT_NOOP(0, "stdio"),
    WS_OPT_END,
};

static struct ws_error *run_annotate(struct ws_invocation *invocation, void *context)
{
    struct annotate_settings *settings = context;
    for (size_t i = 0; i < invocation->operand_count; i++) {
        const char *operand = invocation->operands[i];
        if (!settings->input &&
            (ws_ends_with_nocase(operand, ".data") || ws_ends_with_nocase(operand, ".json")) &&
            ws_is_file(operand))
            return ws_error_input("%s is a file, not a function; write -i %s", operand, operand);
        WS_PUSH(&invocation->arena, settings->annotate.functions, operand);
    }
    settings->samples.branches = settings->samples.accesses = true;
    settings->annotate.source_directories = invocation->source_directories;
    settings->annotate.symfs = settings->samples.symbols.symfs;
    if (!settings->annotate.top)
        settings->annotate.top = DEFAULT_TOP;
    WS_TRY(ws_open_destination(invocation, stdout));
    ws_datasets datasets = {0};
    const struct ws_read_options options = {.samples = settings->samples, .needs_samples = true};
    struct ws_file_request file = {
        .path = settings->input, .options = &options, .datasets = &datasets};
    struct ws_reading reading = {
        .files = {.at = &file, .count = 1},
        .max_inputs = 1,
        .too_many = "the file holds several runs, and annotate takes one; save each by itself"};
    WS_TRY(ws_read_files(invocation, &reading));
    struct ws_annotation annotation = {.input = datasets.at->name};
    WS_TRY(ws_annotate(&invocation->arena, &datasets.at->measurement, &datasets.at->saved,
                       &settings->annotate, &annotation));
    if (annotation.quotes_private_source)
        ws_output_make_private(&invocation->file);
    ws_report_annotation(&invocation->report, &annotation);
    return ws_write_report(invocation);
}

const struct ws_command ws_annotate_command = {
    .name = "annotate",
    .summary = "Show a function's source and instructions, with their costs",
    .usage = "  whystall annotate [OPTIONS] [FUNCTION...]\n",
    .examples = "  whystall annotate\n"
                "  whystall annotate -i server.data lookup -M att\n"
                "  whystall annotate --symfs phone/ --source-dir ~/src/app decode_frame\n",
    .options = {annotate_options, ws_source_options, ws_sample_options, ws_json_options,
                ws_symbol_server_options},
    .parts = WS_PART_SECTIONS | WS_PART_DATA | WS_PART_DOCUMENT,
    .settings_size = sizeof(struct annotate_settings),
    .run = run_annotate,
};
