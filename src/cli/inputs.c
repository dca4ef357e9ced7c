#include "cli/inputs.h"

#include "base/text.h"
#include "cli/overwrite.h"

#include <string.h>
#include <unistd.h>

WS_DEFINE_CALLBACK(parse_time)
{
    struct ws_aggregate_options *options = settings;
    return ws_parse_time_filter(value, &options->filter);
}

const struct ws_option ws_sample_options[] = {
    WS_OPT_LIST('e', "event", struct ws_aggregate_options, filter.events,
                "only these events of a recording", .opening = "/", .closing = "/",
                .completes = WS_COMPLETE_EVENTS),
    WS_OPT_INTS('p', "pid", struct ws_aggregate_options, filter.pids,
                "only the samples of these processes"),
    WS_OPT_INTS('t', "tid", struct ws_aggregate_options, filter.tids,
                "only those of these threads"),
    WS_OPT_LIST('c', "comms", struct ws_aggregate_options, filter.commands,
                "only those of these commands"),
    WS_OPT_LIST(0, "comm", struct ws_aggregate_options, filter.commands, NULL),
    WS_OPT_LIST('d', "dsos", struct ws_aggregate_options, filter.modules,
                "only those in these modules"),
    WS_OPT_LIST(0, "dso", struct ws_aggregate_options, filter.modules, NULL),
    WS_OPT_INTS('C', NULL, struct ws_aggregate_options, filter.cpus, "only those on these CPUs"),
    WS_OPT_CALLBACK(0, "time", parse_time, "SPAN",
                    "only those in +1.5,+3 seconds, 10%-20%, or START,STOP"),
    WS_OPT_DIRECTORY(0, "symfs", struct ws_aggregate_options, symbols.symfs,
                     "look for the recording machine's files in DIR"),
    WS_OPT_FILE(0, "kallsyms", struct ws_aggregate_options, symbols.kallsyms,
                "a copy of its /proc/kallsyms"),
    WS_OPT_FILE('k', "vmlinux", struct ws_aggregate_options, symbols.vmlinux, "its kernel image"),
    WS_OPT_BOOL(0, "no-demangle", struct ws_aggregate_options, symbols.no_demangle,
                "leave C++ and Rust names as they are"),
    WS_OPT_NOOP('f', "force"),
    WS_OPT_END,
};

struct ws_error *ws_name_input(struct ws_invocation *invocation, const char **path)
{
    if (!*path && access(WS_DEFAULT_RECORDING, F_OK) != 0)
        return ws_error_input("nothing to read: there is no " WS_DEFAULT_RECORDING " here; name a "
                              "file or - for standard input, or run `whystall record` first");
    *path = ws_recording_path(&invocation->arena, *path ? *path : WS_DEFAULT_RECORDING);
    WS_PUSH(&invocation->arena, invocation->inputs, *path);
    return NULL;
}

struct ws_error *ws_open_named_input(const char *path, struct ws_input *input)
{
    WS_TRY(ws_input_open(input, path));
    if (!input->head_size && ws_ends_with_nocase(path, "data"))
        return ws_error_input("%s is empty, as its recorder failed to start; record it again",
                              path);
    return NULL;
}

struct ws_error *ws_open_input(struct ws_invocation *invocation, const char *path,
                               struct ws_input *input)
{
    WS_TRY(ws_name_input(invocation, &path));
    WS_TRY(ws_check_overwrite(invocation, &invocation->file));
    return ws_open_named_input(path, input);
}

struct ws_error *ws_choose_model(struct ws_invocation *invocation, const char *name,
                                 struct ws_cpu_choice *cpu)
{
    if (name && *name && !name[strspn(name, "0123456789,-")])
        return ws_error_input("--cpu names a model of CPU; choose CPUs by number with -C");
    return name ? ws_catalog_choose(&invocation->catalog, name, cpu) : NULL;
}

struct ws_query ws_query_of(const struct ws_invocation *invocation,
                            const struct ws_profile_query *tables)
{
    struct ws_query query = {
        .selection = invocation->selection, .smt_on = invocation->smt_on, .profile = *tables};
    query.profile.syntax = invocation->syntax;
    query.profile.mine = invocation->mine;
    query.profile.source_directories = invocation->source_directories;
    return query;
}

void ws_query_part(enum ws_report_part part, struct ws_profile_query *tables)
{
    tables->for_page = part == WS_PART_PAGE;
    tables->portable = part == WS_PART_DOCUMENT;
    tables->stacks = part == WS_PART_STACKS;
    tables->locations = part == WS_PART_PROFILE;
}

void ws_read_options_for(const struct ws_query *query, struct ws_read_options *options)
{
    const struct ws_profile_query *tables = &query->profile;
    const ws_ints *keys = &tables->table.keys;
    struct ws_aggregate_options *samples = &options->samples;
    options->cpu = query->cpu.file;
    samples->by_command |= ws_ints_contain(keys, WS_KEY_COMMAND) || tables->lines;
    samples->by_process |= ws_ints_contain(keys, WS_KEY_PID) || tables->lines;
    samples->by_thread |= ws_ints_contain(keys, WS_KEY_TID) || tables->lines;
    samples->by_cpu |= ws_ints_contain(keys, WS_KEY_CPU);
    samples->symbols.expects_inlined = ws_query_wants_stacks(tables) && !tables->no_inline;
    samples->stacks |= ws_query_wants_stacks(tables) || tables->for_page || tables->lines;
    samples->thread_samples |= tables->lines;
    samples->kernel_entries |= tables->lines;
    samples->accesses |=
        tables->loads == WS_YES || (tables->loads == WS_UNKNOWN && tables->for_page);
    samples->accesses_if_meant |= tables->loads == WS_UNKNOWN;
    samples->branches |= tables->branches != WS_NO;
}

struct ws_error *ws_check_dataset(struct ws_query query, const struct ws_dataset *dataset)
{
    query.saved = dataset->saved;
    return ws_query_check(&query, &dataset->measurement, dataset->name);
}

struct ws_error *ws_analyse_dataset(struct ws_invocation *invocation, struct ws_query query,
                                    const struct ws_dataset *dataset, ws_results *results)
{
    query.saved = dataset->saved;
    return ws_analyse(&invocation->arena, &invocation->catalog, &dataset->measurement, &query,
                      results);
}
