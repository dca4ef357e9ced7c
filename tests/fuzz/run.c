/* Runs a target's command lines in this process, and judges what they print. */
#include "base/json.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/cpu_option.h"
#include "fake/fake.h"
#include "fuzz/fuzz.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

void fuzz_fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vdprintf(STDERR_FILENO, format, arguments);
    va_end(arguments);
    dprintf(STDERR_FILENO, "\n");
    abort();
}

void fuzz_write(const char *path, struct fuzz_input content)
{
    /* Some file systems flush a file that is truncated and written again. */
    unlink(path);
    FILE *stream = fopen(path, "w");
    if (!stream || fwrite(content.data, 1, content.size, stream) != content.size || fclose(stream))
        fuzz_fail("cannot write %s", path);
}

struct fuzz_input fuzz_read(struct ws_arena *arena, const char *path)
{
    struct stat status;
    FILE *stream = fopen(path, "r");
    if (!stream || fstat(fileno(stream), &status) != 0)
        fuzz_fail("cannot read %s; work in a directory that tests/fuzz/seeds.py has filled", path);
    char *data = WS_NEW(arena, char, (size_t)status.st_size + 1);
    const size_t size = fread(data, 1, (size_t)status.st_size, stream);
    fclose(stream);
    return (struct fuzz_input){.data = data, .size = size};
}

static struct ws_error *run(const struct ws_command *command, struct ws_invocation *invocation,
                            void *settings)
{
    ws_resolve_cpu_option(invocation, &invocation->cpu);
    return command->run(invocation, settings);
}

/* Loading cores costs more than most inputs do, so the built-in catalog is kept. */
static struct ws_error *run_with_catalog(const struct ws_command *command,
                                         struct ws_invocation *invocation, void *settings)
{
    static struct ws_catalog kept;
    struct ws_catalog *catalog = &invocation->catalog;
    if (invocation->catalogs.count) {
        WS_TRY(ws_catalog_init(catalog));
        WS_EACH (path, invocation->catalogs)
            WS_TRY(ws_catalog_add(catalog, *path, false));
        WS_TRY(ws_catalog_check_user_files(catalog));
        return run(command, invocation, settings);
    }
    if (!kept.files.count)
        WS_TRY(ws_catalog_init(&kept));
    *catalog = kept;
    struct ws_error *error = run(command, invocation, settings);
    kept = *catalog;
    *catalog = (struct ws_catalog){0};
    return error;
}

struct outcome {
    struct ws_error *error;
    const struct ws_output_format *format;
    /* What went to the command's own stream. */
    struct fuzz_input output;
};

static struct outcome invoke(struct ws_arena *arena, struct ws_kernel *kernel, char **words)
{
    const struct ws_command *command = ws_find_command(*words);
    if (!command)
        fuzz_fail("there is no command %s", *words);
    char *texts[2] = {0};
    size_t sizes[2] = {0};
    FILE *const standard[] = {stdout, stderr};
    stdout = open_memstream(&texts[0], &sizes[0]);
    stderr = open_memstream(&texts[1], &sizes[1]);
    fuzz_confined = true;

    struct ws_invocation invocation = {.kernel = kernel};
    void *settings = ws_arena_alloc(&invocation.arena, 1, command->settings_size);
    bool help = false;
    struct ws_error *error = ws_parse_arguments(command, &invocation, settings, words + 1, &help);
    if (!error)
        error = run_with_catalog(command, &invocation, settings);
    ws_output_deinit(&invocation.file);
    ws_catalog_deinit(&invocation.catalog);
    ws_arena_deinit(&invocation.arena);

    fuzz_confined = false;
    fclose(stdout);
    fclose(stderr);
    stdout = standard[0];
    stderr = standard[1];
    const size_t own = command->runs_program;
    const struct fuzz_input output = {.data = ws_copy_span(arena, texts[own], sizes[own]),
                                      .size = sizes[own]};
    free(texts[0]);
    free(texts[1]);
    return (struct outcome){.error = error, .format = invocation.format, .output = output};
}

static char **words_of(struct ws_arena *arena, fuzz_line line, const char *operand)
{
    const ws_strings parts = ws_strings_split(arena, line, " ");
    char **words = WS_NEW(arena, char *, parts.count + 1);
    for (size_t i = 0; i < parts.count; i++)
        words[i] = ws_copy_writable(arena, ws_streq(parts.at[i], "@") ? operand : parts.at[i]);
    return words;
}

/* JSON must parse, and a result that we saved must open again. */
static void check_json(struct ws_arena *arena, fuzz_line line, struct fuzz_input output)
{
    json_error_t fault;

    json_auto_t *json = json_loadb(output.data, output.size, JSON_DECODE_INT_AS_REAL, &fault);
    if (!json)
        fuzz_fail("`%s` wrote bad JSON: line %d: %s", line, fault.line, fault.text);
    if (!json_object_get(json, "results"))
        return;
    fuzz_write("saved.json", output);
    const struct outcome again =
        invoke(arena, fuzz_bare_kernel(), words_of(arena, "report @", "saved.json"));
    if (again.error)
        fuzz_fail("`%s` saved what cannot be read: %s", line, again.error->message);
}

static void check_text(fuzz_line line, struct fuzz_input output)
{
    for (size_t i = 0; i < output.size; i++) {
        const unsigned char byte = (unsigned char)output.data[i];
        if (byte < ' ' && byte != '\n' && byte != '\t')
            fuzz_fail("`%s` printed the control character %#x after: %s", line, byte,
                      ws_copy_span(&(struct ws_arena){0}, output.data, i) +
                          (i > 200 ? i - 200 : 0));
    }
}

static void check_numbers(struct ws_arena *arena, fuzz_line line, struct fuzz_input output)
{
    const ws_strings words = ws_strings_split(arena, output.data, " \n\",.%-()");
    WS_EACH (word, words) {
        if (ws_streq(*word, "nan") || ws_streq(*word, "inf"))
            fuzz_fail("`%s` printed %s in: %s", line, *word, output.data);
    }
}

/* A line that begins with a machine's script runs on the fake kernel. */
static void run_line(const struct fuzz_target *target, fuzz_line line, const char *operand,
                     bool verbose)
{
    WS_SCOPED_ARENA(arena);
    char **words = words_of(&arena, line, operand);
    struct ws_kernel *fake = NULL;
    if (ws_ends_with(*words, ".machine") &&
        fake_kernel_create(fuzz_read(&arena, *words++).data, &fake))
        fuzz_fail("the script of `%s` is broken", line);
    struct ws_kernel *fallback = target->kernel ? target->kernel() : fuzz_bare_kernel();
    const struct outcome outcome = invoke(&arena, fake ? fake : fallback, words);
    if (fake)
        fake_kernel_destroy(fake);
    if (verbose)
        printf("%s\t%s\n", line, outcome.error ? outcome.error->message : "ran");
    /* No input this small needs all the memory that there is. */
    if (outcome.error == &ws_enomem)
        fuzz_fail("`%s` ran out of memory", line);
    if (target->prints_finite_numbers)
        check_numbers(&arena, line, outcome.output);
    if (outcome.error)
        ws_error_destroy(outcome.error);
    else if (outcome.format == &ws_json_format)
        check_json(&arena, line, outcome.output);
    else if (outcome.format == &ws_text_format)
        check_text(line, outcome.output);
}

void fuzz_run(const struct fuzz_target *target, struct fuzz_input input, bool every_line)
{
    WS_SCOPED_ARENA(arena);
    const char *operand = target->prepare(&arena, input);
    size_t count = 0;
    while (operand && target->lines[count])
        count++;
    for (size_t i = 0; i < count; i++) {
        const bool slow = *target->lines[i] == '~';
        if (every_line || i == input.size % (slow ? 32 * count : count))
            run_line(target, target->lines[i] + slow, operand, every_line);
    }
}
