/* `whystall compare`: reads or measures each input, and judges the conditions. */
#include "analysis/compare/compare.h"
#include "analysis/compare/conditions.h"

#include "base/secrets.h"
#include "base/text.h"
#include "base/words.h"
#include "cli/cpu_option.h"
#include "cli/destination.h"
#include "cli/inputs.h"
#include "cli/overwrite.h"
#include "cli/read_files.h"
#include "cli/stat.h"
#include "elf/binaries.h"
#include "output/terminal.h"
#include "session/interleaved_runs.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum {
    EXIT_CONDITION_HOLDS = 1,
    MAX_COLUMNS = 100,
};

struct operand {
    /* One of the two. */
    const char *path;
    struct ws_benchmark *benchmark;
    /* From the last --cpu before it, and whether that came right before. */
    const char *cpu;
    bool named;
    struct ws_cpu_choice choice;
    struct ws_read_options options;
    ws_datasets datasets;
    ws_results results;
};

struct compare_settings {
    /* First, for ws_repeating_options. */
    struct ws_stat_settings stat;
    WS_VEC(struct operand) entries;
    const char *cpu;
    bool cpu_is_unused;
    ws_conditions conditions;
    bool ignore_failure;
    struct ws_symbol_options symbols;
    ws_benchmarks benchmarks;
};

static struct ws_error *add_entry(struct ws_invocation *invocation,
                                  struct compare_settings *settings, struct operand entry)
{
    entry.cpu = settings->cpu;
    entry.named = settings->cpu_is_unused;
    settings->cpu_is_unused = false;
    return WS_APPEND(&invocation->arena, settings->entries, entry) ? NULL : &ws_enomem;
}

WS_DEFINE_CALLBACK(parse_file)
{
    return add_entry(invocation, settings, (struct operand){.path = value});
}

WS_DEFINE_CALLBACK(parse_run)
{
    struct compare_settings *compare = settings;
    char **command = NULL;
    WS_TRY(ws_split_command(&invocation->arena, value, &command));
    ws_add_command_inputs(invocation, command);
    struct ws_benchmark *benchmark = WS_NEW(&invocation->arena, struct ws_benchmark, 1);
    if (!benchmark || !WS_APPEND(&invocation->arena, compare->benchmarks, benchmark))
        return &ws_enomem;
    *benchmark = (struct ws_benchmark){.text = ws_mask_command(&invocation->arena, value),
                                       .command = command};
    return add_entry(invocation, compare, (struct operand){.benchmark = benchmark});
}

WS_DEFINE_CALLBACK(parse_cpu)
{
    struct compare_settings *compare = settings;
    if (compare->cpu_is_unused)
        return ws_error_input("%s is for no input; write --cpu NAME FILE for each", compare->cpu);
    compare->cpu = value;
    compare->cpu_is_unused = true;
    return NULL;
}

WS_DEFINE_CALLBACK(parse_condition)
{
    struct ws_condition condition;
    WS_TRY(ws_parse_condition(&invocation->arena, value, &condition));
    WS_PUSH(&invocation->arena, ((struct compare_settings *)settings)->conditions, condition);
    return NULL;
}

WS_DEFINE_CALLBACK(parse_markdown)
{
    return ws_choose_format(invocation, &ws_markdown_format);
}

static const struct ws_option compare_options[] = {
    WS_OPT_CALLBACK(0, "run", parse_run, "COMMAND",
                    "measure this as an input; its output goes to standard error",
                    .completes = WS_COMPLETE_FILES),
    WS_OPT_CALLBACK(0, "cpu", parse_cpu, "NAME", "the CPU of the next input, and of later counts",
                    .completes = WS_COMPLETE_CPUS),
    WS_OPT_CALLBACK(
        0, "fail-if", parse_condition, "CONDITION",
        "exit 1 if a significant change passes this, such as 'cycles>+3%' or 'memory_bound>+2pp'"),
    WS_OPT_CALLBACK(0, "markdown", parse_markdown, NULL, "write Markdown, for a pull request"),
    WS_OPT_BOOL(0, "ignore-failure", struct compare_settings, ignore_failure,
                "go on when a command fails"),
    WS_OPT_DIRECTORY(0, "symfs", struct compare_settings, symbols.symfs,
                     "find the recordings' binaries under DIR"),
    WS_OPT_FILE(0, "kallsyms", struct compare_settings, symbols.kallsyms,
                "a copy of their machine's /proc/kallsyms"),
    WS_OPT_FILE(0, "vmlinux", struct compare_settings, symbols.vmlinux, "its kernel image"),
    WS_OPT_END,
};

/* Inputs that share one --cpu share its note. */
static void resolve_cpus(struct ws_invocation *invocation, struct compare_settings *settings)
{
    const char *resolved = NULL;
    WS_EACH (entry, settings->entries) {
        if (entry->named) {
            resolved = entry->cpu;
            ws_resolve_cpu_option(invocation, &resolved);
        }
        entry->cpu = resolved;
    }
    if (settings->cpu_is_unused)
        ws_resolve_cpu_option(invocation, &settings->cpu);
}

/* A lone --cpu at the end is for all, as in `report`. */
static struct ws_error *assign_cpus(struct compare_settings *settings)
{
    /* A --cpu that was given for a file does not go on to commands that are measured here. */
    bool for_commands = false;
    WS_EACH (entry, settings->entries) {
        if (entry->named)
            for_commands = entry->benchmark != NULL;
        if (settings->cpu_is_unused && entry->cpu)
            return ws_error_input("--cpu %s is for no input; write it before its file",
                                  settings->cpu);
        if (settings->cpu_is_unused)
            entry->cpu = settings->cpu;
        if (entry->benchmark && (for_commands || ws_asks_for_model(&settings->stat.options)))
            entry->benchmark->cpu = entry->cpu;
    }
    const struct ws_stat_options *options = &settings->stat.options;
    if (!settings->benchmarks.count &&
        (options->repeats || options->source || options->events.count))
        return ws_error_input("-r, -e and --source are for commands; give those with --run");
    return NULL;
}

static struct ws_query query_for(const struct ws_invocation *invocation, bool ran)
{
    struct ws_profile_query tables = {
        .functions = true, .trees = true, .for_page = invocation->format->part == WS_PART_PAGE};
    if (ran)
        ws_query_run_tables(&tables);
    return ws_query_of(invocation, &tables);
}

static struct ws_error *wrong_count(size_t count)
{
    return ws_error_input("compare takes 2 to %d inputs, and has %zu; name files, or commands "
                          "with --run",
                          MAX_COLUMNS, count);
}

/* One file may hold several inputs, but a recording does not. */
static struct ws_error *check_input(void *context, const struct ws_dataset *dataset)
{
    const struct compare_settings *settings = context;
    if (settings->entries.count == 1 && dataset->measurement.profile && !dataset->saved.count)
        return wrong_count(1);
    return ws_check_dataset(query_for(settings->stat.invocation, false), dataset);
}

/* Two saved results of one command could not be told apart otherwise. */
static void name_by_path(struct operand *entry)
{
    if (entry->datasets.count != 1 || ws_streq(entry->path, "-"))
        return;
    struct ws_run_info *run = &entry->datasets.at->measurement.run;
    if (!run->command && run->source != WS_SOURCE_IMPORTED && run->target == WS_TARGET_TASKS)
        run->command = run->input;
    run->input = entry->path;
}

static struct ws_error *read_files(struct ws_invocation *invocation,
                                   struct compare_settings *settings)
{
    struct ws_arena *arena = &invocation->arena;
    struct ws_reading reading = {
        .max_inputs = MAX_COLUMNS - settings->benchmarks.count,
        .too_many = ws_format(arena,
                              "compare takes 2 to %d inputs, and its files hold more; give "
                              "fewer",
                              MAX_COLUMNS),
        .check = check_input,
        .context = settings};
    settings->stat.invocation = invocation;
    WS_EACH (entry, settings->entries) {
        WS_TRY(ws_choose_model(invocation, entry->cpu, &entry->choice));
        struct ws_query query = query_for(invocation, false);
        if (entry->named)
            query.cpu = entry->choice;
        entry->options.samples.symbols = settings->symbols;
        ws_read_options_for(&query, &entry->options);
        if (entry->path)
            WS_PUSH(arena, reading.files,
                    (struct ws_file_request){.path = entry->path,
                                             .options = &entry->options,
                                             .datasets = &entry->datasets});
    }
    return ws_read_files(invocation, &reading);
}

static struct ws_error *analyse_file(struct ws_invocation *invocation, struct operand *entry)
{
    struct ws_query query = query_for(invocation, false);
    name_by_path(entry);
    WS_EACH (dataset, entry->datasets) {
        query.cpu = entry->named || !dataset->measurement.run.cpu ? entry->choice
                                                                  : (struct ws_cpu_choice){0};
        WS_TRY(ws_analyse_dataset(invocation, query, dataset, &entry->results));
    }
    return NULL;
}

/* Only the first run could read a pipe or a terminal, so none does. */
static struct ws_error *detach_unseekable_input(void)
{
    if (lseek(STDIN_FILENO, 0, SEEK_CUR) >= 0)
        return NULL;
    return freopen("/dev/null", "r", stdin) ? NULL : ws_error_os(errno, "cannot open /dev/null");
}

/* Sampling and pausing add CPU time, which a base that `stat` took without counters lacks. */
static bool has_unsampled_timer_base(const struct compare_settings *settings)
{
    const ws_datasets *base = &settings->entries.at->datasets;
    return base->count && base->at->measurement.run.source == WS_SOURCE_TIMER &&
           !base->at->measurement.profile && !settings->stat.options.source;
}

/* Standard output is the comparison's, so the commands get standard error in its place. */
static struct ws_error *run_commands(struct ws_invocation *invocation,
                                     struct compare_settings *settings)
{
    ws_add_shared_stat_options(invocation, &settings->stat);
    const struct ws_interleaving interleaving = {.kernel = invocation->kernel,
                                                 .catalog = &invocation->catalog,
                                                 .arena = &invocation->arena,
                                                 .options = settings->stat.options,
                                                 .observer = ws_observer_for(invocation),
                                                 .every_instruction =
                                                     settings->stat.every_instruction,
                                                 .ignore_failure = settings->ignore_failure,
                                                 .only_counts = has_unsampled_timer_base(settings)};
    WS_TRY(detach_unseekable_input());
    const int output = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (output < 0 || dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
        return ws_error_os(errno, "cannot keep the commands' output apart");
    struct ws_error *error = ws_run_interleaved(&interleaving, &settings->benchmarks);
    dup2(output, STDOUT_FILENO);
    close(output);
    if (error && error->code == WS_ERROR_LAUNCH)
        error->code = WS_ERROR_OS;
    return error;
}

/* All that can fail without the commands is done before they run. */
static struct ws_error *prepare(struct ws_invocation *invocation, struct compare_settings *settings)
{
    size_t count = settings->benchmarks.count;
    if (settings->entries.count > MAX_COLUMNS)
        return wrong_count(settings->entries.count);
    for (size_t i = 0; count && i < settings->conditions.count; i++)
        WS_TRY(ws_check_condition(&invocation->catalog, &settings->conditions.at[i],
                                  &settings->stat.options.events));
    WS_TRY(read_files(invocation, settings));
    WS_EACH (entry, settings->entries)
        count += entry->datasets.count;
    if (count < 2)
        return wrong_count(count);
    WS_EACH (entry, settings->entries)
        WS_TRY(analyse_file(invocation, entry));
    return NULL;
}

static struct ws_error *analyse_command(struct ws_invocation *invocation, struct operand *entry)
{
    struct ws_measurement *measurement = &entry->benchmark->measurement;
    /* If a later command has overwritten a binary that is mapped, all are looked for anew. */
    struct ws_error *stale =
        measurement->binaries ? ws_binaries_error(measurement->binaries) : NULL;
    const bool is_stale = stale;
    ws_error_destroy(stale);
    if (is_stale)
        WS_TRY(ws_binaries_open(&invocation->arena, measurement->profile,
                                &(struct ws_symbol_options){0}, &measurement->binaries));
    const struct ws_query query = {.profile = query_for(invocation, true).profile};
    return ws_analyse(&invocation->arena, &invocation->catalog, measurement, &query,
                      &entry->results);
}

static struct ws_error *collect_results(struct ws_invocation *invocation,
                                        struct compare_settings *settings, ws_results *results)
{
    struct ws_arena *arena = &invocation->arena;
    WS_TRY(prepare(invocation, settings));
    if (settings->benchmarks.count)
        WS_TRY(run_commands(invocation, settings));
    WS_EACH (entry, settings->entries) {
        if (entry->benchmark)
            WS_TRY(analyse_command(invocation, entry));
        WS_EXTEND(arena, *results, entry->results);
    }
    return ws_arena_error(arena);
}

/* A condition that cannot be judged must not pass for one that was. */
static struct ws_error *conclude(struct ws_invocation *invocation, const ws_conditions *conditions)
{
    const struct ws_terminal terminal = ws_terminal_for(stderr, &invocation->arena);
    WS_EACH (condition, *conditions) {
        if (condition->holds != WS_YES)
            continue;
        invocation->exit_status = EXIT_CONDITION_HOLDS;
        if (invocation->format != &ws_text_format || invocation->sink.stream != stdout)
            ws_paragraph(&terminal, "FAILED: ", "%s: %s.", condition->text, condition->explanation);
    }
    WS_EACH (condition, *conditions) {
        if (condition->holds == WS_UNKNOWN && !invocation->exit_status)
            return ws_error_input("cannot judge '%s': %s", condition->text, condition->explanation);
    }
    return NULL;
}

static struct ws_error *run_compare(struct ws_invocation *invocation, void *context)
{
    struct compare_settings *settings = context;
    resolve_cpus(invocation, settings);
    WS_TRY(assign_cpus(settings));
    WS_TRY(ws_open_destination(invocation, stdout));

    struct ws_comparison comparison = {.conditions = settings->conditions};
    WS_TRY(collect_results(invocation, settings, &comparison.results));
    WS_TRY(ws_compare(&invocation->arena, &invocation->catalog, &comparison));
    if (settings->benchmarks.count)
        WS_TRY(ws_write_measured(invocation, &comparison.results, &comparison, stdout, true));
    else
        WS_TRY(ws_write_results(invocation, &comparison.results, &comparison));
    return conclude(invocation, &comparison.conditions);
}

const struct ws_command ws_compare_command = {
    .name = "compare",
    .summary = "Compare before and after, or one machine with another",
    .usage = "  whystall compare [OPTIONS] INPUT INPUT...\n"
             "  Each INPUT is [--cpu NAME] FILE, or --run COMMAND. The first is the base.\n",
    .examples = "  whystall compare before.json after.json\n"
                "  whystall compare -r 10 --run ./old --run './new --fast'\n"
                "  whystall compare --cpu spr intel.txt --cpu neoverse-v2 arm.txt\n"
                "  whystall compare main.json --run ./app -r 10 --fail-if 'cycles>+3%'\n",
    .options = {compare_options, ws_repeating_options, ws_selection_options, ws_smt_options,
                ws_catalog_options, ws_json_options, ws_result_options, ws_source_options,
                ws_symbol_server_options},
    .parts = WS_PART_SECTIONS | WS_PART_DATA | WS_PART_DOCUMENT | WS_PART_PAGE,
    .on_operand = parse_file,
    .settings_size = sizeof(struct compare_settings),
    .run = run_compare,
};
