#include "cli/destination.h"

#include "base/gzip.h"
#include "base/text.h"
#include "cli/exporter.h"
#include "cli/overwrite.h"
#include "elf/binaries.h"
#include "output/terminal.h"
#include "report/page/page.h"
#include "report/reports.h"

struct ws_error *ws_choose_format(struct ws_invocation *invocation,
                                  const struct ws_output_format *format)
{
    if (invocation->format && invocation->format != format)
        return ws_error_input("choose one of %s and %s", invocation->format->name, format->name);
    invocation->format = format;
    return NULL;
}

struct ws_error *ws_resolve_format(struct ws_invocation *invocation)
{
    const struct ws_command *command = invocation->command;
    const char *path =
        invocation->output_path && !invocation->format ? invocation->output_path : "";
    const struct ws_output_format *named = ws_format_of_path(path);
    if (!invocation->format)
        invocation->format = named ? named : &ws_text_format;
    if (named ? named->part & command->parts : !ws_names_foreign_format(path))
        return NULL;
    if (command->parts)
        return ws_error_input("cannot write %s: %s writes no %s; end the name in %s", path,
                              command->name, named ? named->name : "such format",
                              ws_extensions_for(&invocation->arena, command->parts));
    if (ws_ends_with_nocase(path, ".data"))
        return NULL;
    return ws_error_input("cannot write %s: %s writes only a recording; end the name in .data, and "
                          "convert it with `whystall report -o`",
                          path, command->name);
}

struct ws_error *ws_open_destination(struct ws_invocation *invocation, FILE *default_stream)
{
    const char *path = invocation->output_path;
    if (invocation->format == &ws_pprof_gzip_format)
        WS_TRY(ws_check_gzip());
    invocation->report.arena = &invocation->arena;
    invocation->report.part = invocation->format->part;
    invocation->sink.stream = path ? stdout : default_stream;
    if (path && !ws_streq(path, "-")) {
        WS_TRY(ws_output_open(&invocation->file, path));
        WS_TRY(ws_check_overwrite(invocation, &invocation->file));
        invocation->sink.stream = invocation->file.stream;
    }
    return NULL;
}

struct ws_error *ws_close_destination(struct ws_invocation *invocation)
{
    WS_TRY(ws_arena_error(&invocation->arena));
    /* The command may have made the file since it was opened. */
    WS_TRY(ws_check_overwrite(invocation, &invocation->file));
    if (invocation->file.stream)
        return ws_output_commit(&invocation->file);
    const int errnum = ws_flush_stream(invocation->sink.stream);
    return errnum ? ws_error_os(errnum, "cannot write the output") : NULL;
}

static struct ws_error *write_and_close(struct ws_invocation *invocation)
{
    WS_TRY(ws_arena_error(&invocation->arena));
    WS_TRY(invocation->format->write(&invocation->sink, &invocation->report));
    return ws_close_destination(invocation);
}

struct ws_error *ws_write_report(struct ws_invocation *invocation)
{
    const struct ws_terminal terminal = ws_terminal_for(stderr, &invocation->arena);
    WS_EACH (warning, invocation->report.warnings)
        ws_paragraph(&terminal, "Note: ", "%s", *warning);
    return write_and_close(invocation);
}

static void name_file(struct ws_invocation *invocation)
{
    const struct ws_terminal terminal = ws_terminal_for(stderr, &invocation->arena);
    fprintf(stderr, "\nWrote %s\n", ws_shown(&terminal, invocation->output_path));
}

void ws_echo_report(struct ws_invocation *invocation)
{
    if (!invocation->file.destination)
        return;
    ws_error_destroy(ws_write_text(&(struct ws_sink){.stream = stderr}, &invocation->report));
    name_file(invocation);
}

/* What a report of results is made from. */
struct subject {
    struct ws_invocation *invocation;
    const ws_results *results;
    const struct ws_comparison *comparison;
};

static struct ws_error *make_report(const struct subject *subject, struct ws_report *report)
{
    if (report->part == WS_PART_PAGE)
        return ws_report_page(report, subject->results, subject->comparison);
    if (report->part == WS_PART_SERIES)
        return ws_report_totals(subject->invocation, subject->results, report);
    if (!subject->comparison)
        return ws_report_results(report, subject->results);
    ws_report_comparison(report, subject->comparison);
    return NULL;
}

/* Only a page and the sections quote source. */
static void protect_source(struct ws_invocation *invocation, const ws_results *results)
{
    WS_EACH (result, *results) {
        if (result->quotes_private_source &&
            invocation->format->part & (WS_PART_PAGE | WS_PART_SECTIONS))
            ws_output_make_private(&invocation->file);
    }
}

struct ws_error *ws_write_results(struct ws_invocation *invocation, const ws_results *results,
                                  const struct ws_comparison *comparison)
{
    const struct subject subject = {
        .invocation = invocation, .results = results, .comparison = comparison};
    protect_source(invocation, results);
    WS_TRY(make_report(&subject, &invocation->report));
    WS_TRY(ws_write_report(invocation));
    /* A name that was written may have been read from a mapped binary only then. */
    WS_EACH (result, *results) {
        if (result->measurement->binaries)
            WS_TRY(ws_binaries_error(result->measurement->binaries));
    }
    return NULL;
}

/* This comes second to the destination, so its own failure changes nothing. */
static void show(const struct subject *subject, const struct ws_output_format *format, FILE *stream)
{
    struct ws_invocation *invocation = subject->invocation;
    struct ws_report report = {
        .arena = &invocation->arena, .options = invocation->report.options, .part = format->part};
    struct ws_sink sink = {.stream = stream, .separator = invocation->sink.separator};
    struct ws_error *error = make_report(subject, &report);
    ws_error_destroy(error ? error : format->write(&sink, &report));
}

struct ws_error *ws_write_measured(struct ws_invocation *invocation, const ws_results *results,
                                   const struct ws_comparison *comparison, FILE *fallback,
                                   bool echo)
{
    const struct subject subject = {
        .invocation = invocation, .results = results, .comparison = comparison};
    protect_source(invocation, results);
    struct ws_error *error = make_report(&subject, &invocation->report);
    if (!error)
        error = write_and_close(invocation);
    if (error && invocation->sink.stream != fallback) {
        /* Data can still be read back from a log, while a page or a profile cannot. */
        const bool is_data = invocation->format->part & (WS_PART_DATA | WS_PART_DOCUMENT);
        show(&subject, is_data ? invocation->format : &ws_text_format, fallback);
    } else if (!error && echo && invocation->file.destination) {
        /* The file has the intervals, which would push the answer off the screen. */
        WS_EACH (result, *results)
            result->intervals.count = 0;
        putc('\n', stderr);
        show(&subject, &ws_text_format, stderr);
        name_file(invocation);
    }
    return error;
}
