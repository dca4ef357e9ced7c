/* The help and the manual page, made from the commands' own tables. */
#include "cli/commands.h"
#include "output/terminal.h"

void ws_print_overview(FILE *stream)
{
    fputs("whystall says why a program is slow on the CPU, where, and what to change.\n\n"
          "Usage:\n  whystall [run] [OPTIONS] -- COMMAND [ARGS]\n  whystall SUBCOMMAND ...\n\n",
          stream);
    for (size_t i = 0; ws_commands[i]; i++)
        fprintf(stream, "  %-9s%s\n", ws_commands[i]->name, ws_commands[i]->summary);
    fputs("\nEach has its own --help, with examples. --version gives the version.\n", stream);
}

/* The help of -o ends with the extensions that the command writes. */
static const char *help_of(struct ws_arena *arena, const struct ws_command *command,
                           const struct ws_option *option)
{
    if (!command->parts || !option->shared ||
        option->offset != offsetof(struct ws_invocation, output_path))
        return option->help;
    return ws_format(arena, "%s: %s", option->help, ws_extensions_for(arena, command->parts));
}

void ws_print_help(const struct ws_command *command, FILE *stream)
{
    WS_SCOPED_ARENA(scratch);
    struct ws_terminal terminal = ws_terminal_for(stream, &scratch);
    fprintf(stream, "%s.\n\nUsage:\n%s\nOptions:\n", command->summary, command->usage);
    WS_EACH_OPTION (option, command->options) {
        const char *letter = option->letter ? ws_format(&scratch, "-%c", option->letter) : "  ";
        const char *name =
            option->name ? ws_format(&scratch, "%s--%s", option->letter ? ", " : "  ", option->name)
                         : "";
        const char *usage = ws_format(&scratch, "%s%s %s", letter, name,
                                      option->value_name ? option->value_name : "");
        if (option->help)
            ws_paragraph(&terminal, ws_format(&scratch, "  %-25s ", usage), "%s",
                         help_of(&scratch, command, option));
    }
    fprintf(stream, "\nExamples:\n%s", command->examples);
}

/* Escapes what roff would take for a request, an escape, a hyphen or a quotation mark. */
static void put_roff(FILE *stream, const char *text)
{
    for (bool starts_line = true; *text; starts_line = *text++ == '\n') {
        if (starts_line && *text == '.')
            fputs("\\&", stream);
        if (*text == '-')
            fputs("\\-", stream);
        else if (*text == '\\')
            fputs("\\e", stream);
        else if (*text == '\'')
            fputs("\\(aq", stream);
        else
            putc(*text, stream);
    }
}

static void put_lines(FILE *stream, const char *lines)
{
    fputs(".PP\n.nf\n", stream);
    put_roff(stream, lines);
    fputs(".fi\n", stream);
}

static void put_option(FILE *stream, const struct ws_command *command,
                       const struct ws_option *option)
{
    WS_SCOPED_ARENA(scratch);
    fputs(".TP\n", stream);
    if (option->letter)
        fprintf(stream, "\\fB\\-%c\\fR%s", option->letter, option->name ? ", " : "");
    if (option->name) {
        fputs("\\fB\\-\\-", stream);
        put_roff(stream, option->name);
        fputs("\\fR", stream);
    }
    if (option->value_name) {
        fputs(" \\fI", stream);
        put_roff(stream, option->value_name);
        fputs("\\fR", stream);
    }
    putc('\n', stream);
    put_roff(stream, help_of(&scratch, command, option));
    putc('\n', stream);
}

void ws_print_manual(FILE *stream)
{
    for (const struct ws_command *const *each = ws_commands; *each; each++) {
        const struct ws_command *command = *each;
        fprintf(stream, ".SS %s\n", command->name);
        put_roff(stream, command->summary);
        fputs(".\n", stream);
        put_lines(stream, command->usage);
        WS_EACH_OPTION (option, command->options) {
            if (option->help)
                put_option(stream, command, option);
        }
        fputs(".PP\nExamples:\n", stream);
        put_lines(stream, command->examples);
    }
}
