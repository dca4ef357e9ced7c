/*
 * Drives src/elf for the tests, with no recording in between. Each line of standard input is
 * a command, and each query prints one line of JSON.
 *
 *   symbolise [symfs=DIR] [kallsyms=FILE] [vmlinux=FILE] [arch=N] [elsewhere=1] [written=SECONDS]
 *             [mangled=1] [att=1]
 *
 *   module KIND [id=HEX] [inode=N] [offset=N] [length=N] [pid=N] [anchor=NAME] [at=N] [base=N]
 *          [name=NAME] [bias=N] path=REST OF THE LINE
 *   embed ADDRESS SIZE NAME
 *   state | notes | function OFFSET | variable OFFSET | source OFFSET | decode OFFSET SIZE
 *   expect OFFSET...
 *   build OFFSET | records OFFSET [VARIABLE]
 *   unwind MASK HEX-REGISTERS HEX-STACK     among the modules that have a `base`
 */
#include "base/text.h"
#include "elf/debug_facts.h"
#include "elf/unwind.h"
#include "isa/decoder.h"

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct loaded {
    struct ws_module module;
    struct ws_binary *binary;
    uint64_t base;
};

struct session {
    struct ws_arena arena;
    struct ws_symbols *symbols;
    struct ws_provenance provenance;
    enum ws_syntax syntax;
    WS_VEC(struct loaded *) modules;
    struct loaded *current;
};

static void check(struct ws_error *error)
{
    if (!error)
        return;
    fprintf(stderr, "%s\n", error->message);
    _Exit(2);
}

static uint64_t number(const char *text)
{
    return text ? strtoull(text, NULL, 0) : 0;
}

static const char *setting(const ws_strings *words, const char *prefix)
{
    WS_EACH (word, *words) {
        if (ws_skip_prefix(*word, prefix))
            return ws_skip_prefix(*word, prefix);
    }
    return NULL;
}

static size_t from_hex(const char *text, uint8_t *bytes)
{
    size_t count = text ? strlen(text) / 2 : 0;
    for (size_t i = 0; i < count; i++)
        bytes[i] = (uint8_t)strtoul((char[]){text[2 * i], text[2 * i + 1], 0}, NULL, 16);
    return count;
}

static json_t *text_or_null(struct session *session, const char *text)
{
    return text ? json_string(ws_printable(&session->arena, text)) : json_null();
}

static void open_module(struct session *session, const ws_strings *words, const char *line)
{
    static const char *const KINDS[] = {"unknown", "file", "vdso", "kernel", "driver", "anonymous"};
    struct loaded *loaded = WS_NEW(&session->arena, struct loaded, 1);
    struct ws_module *module = &loaded->module;
    for (size_t kind = 0; kind < WS_LENGTH(KINDS); kind++) {
        if (ws_streq(KINDS[kind], words->at[1]))
            module->kind = (enum ws_module_kind)kind;
    }
    module->path = ws_copy(&session->arena, strstr(line, "path=") + strlen("path="));
    module->name = setting(words, "name=") ? setting(words, "name=") : module->path;
    module->build_id.size = (uint8_t)from_hex(setting(words, "id="), module->build_id.bytes);
    module->inode = number(setting(words, "inode="));
    module->mapped_offset = number(setting(words, "offset="));
    module->mapped_length = number(setting(words, "length="));
    module->pid = (int)number(setting(words, "pid="));
    module->anchor = setting(words, "anchor=");
    module->anchor_address = number(setting(words, "at="));
    module->embedded.bias = number(setting(words, "bias="));
    loaded->base = number(setting(words, "base="));
    loaded->binary = ws_binary_open(session->symbols, module);
    ws_binary_prefetch(loaded->binary);
    WS_PUSH(&session->arena, session->modules, loaded);
    session->current = loaded;
}

static json_t *state(struct session *session)
{
    static const char *const STATES[] = {"found", "unverified", "missing", "different",
                                         "unreadable"};
    const char *detail = NULL;
    enum ws_binary_state found = ws_binary_state(session->current->binary, &detail);
    return json_pack("[so]", STATES[found], text_or_null(session, detail));
}

static json_t *notes(struct session *session)
{
    json_t *list = json_array();
    ws_strings all = ws_symbols_notes(session->symbols);
    WS_EACH (note, all)
        json_array_append_new(list, text_or_null(session, *note));
    return list;
}

static json_t *symbol(struct session *session, const struct ws_symbol *found)
{
    if (!found)
        return json_null();
    return json_pack("[oII]", text_or_null(session, found->name), (json_int_t)found->address,
                     (json_int_t)found->size);
}

static json_t *source(struct session *session, uint64_t address)
{
    ws_source_lines lines = {0};
    ws_binary_source(session->current->binary, address, &session->arena, &lines);
    json_t *list = json_array();
    WS_EACH (line, lines)
        json_array_append_new(list, json_pack("[ooi]", text_or_null(session, line->function),
                                              text_or_null(session, line->file), line->line));
    return list;
}

static json_t *build_facts(struct ws_binary *binary, uint64_t address)
{
    static const char *const COMPILERS[] = {"unknown", "gcc", "clang", "rustc", "go"};
    static const char *const ANSWERS[] = {"unknown", "no", "yes"};
    const struct ws_build_facts facts = ws_binary_build_facts(binary, address);
    return json_pack("[siss]", COMPILERS[facts.compiler], facts.optimisation,
                     ANSWERS[facts.vectorises], ANSWERS[facts.reassociates]);
}

static json_t *records(struct session *session, uint64_t address, const char *variable)
{
    const ws_record_types types =
        ws_binary_record_types(session->current->binary, address, variable, &session->arena);
    json_t *list = json_array();
    WS_EACH (type, types) {
        json_t *fields = json_array();
        WS_EACH (field, type->fields)
            json_array_append_new(fields,
                                  json_pack("[oII]", text_or_null(session, field->name),
                                            (json_int_t)field->offset, (json_int_t)field->size));
        json_array_append_new(list, json_pack("[oIIIo]", text_or_null(session, type->name),
                                              (json_int_t)type->size, (json_int_t)type->padding,
                                              (json_int_t)type->packed_size, fields));
    }
    return list;
}

static json_t *decode(struct session *session, struct ws_symbol range)
{
    static const char *const FLOWS[] = {"plain",         "conditional", "jump",
                                        "indirect jump", "call",        "indirect call",
                                        "return",        "stop",        "invalid"};
    struct ws_binary *binary = session->current->binary;
    struct ws_decoder *decoder = NULL;
    check(ws_decoder_create(ws_binary_architecture(binary), session->syntax, &decoder));
    ws_instructions instructions = ws_decode_symbol(decoder, binary, &range, &session->arena);
    json_t *list = json_array();
    WS_EACH (one, instructions) {
        const char *access = ws_format(&session->arena, "%s%s%s%s%s", one->reads ? "r" : "",
                                       one->writes ? "w" : "", one->reads_stack ? "R" : "",
                                       one->writes_stack ? "W" : "", one->prefetches ? "p" : "");
        json_array_append_new(list,
                              json_pack("[IsIsIs]", (json_int_t)one->address, FLOWS[one->flow],
                                        (json_int_t)(ws_has_target(one) ? one->target : 0), access,
                                        (json_int_t)(one->has_data_address ? one->data_address : 0),
                                        ws_instruction_text(decoder, one, &session->arena)));
    }
    ws_decoder_destroy(decoder);
    return list;
}

static struct ws_binary *locate(void *context, uint64_t address, uint64_t *offset)
{
    struct session *session = context;
    WS_EACH (each, session->modules) {
        const struct loaded *loaded = *each;
        if (loaded->base && address - loaded->base < loaded->module.mapped_length) {
            *offset = address - loaded->base + loaded->module.mapped_offset;
            return loaded->binary;
        }
    }
    return NULL;
}

static json_t *unwind(struct session *session, const ws_strings *words)
{
    uint8_t *registers = WS_NEW(&session->arena, uint8_t, strlen(words->at[2]) / 2);
    uint8_t *stack = WS_NEW(&session->arena, uint8_t, strlen(words->at[3]) / 2);
    from_hex(words->at[2], registers);
    struct ws_unwind_request request = {
        .architecture = session->provenance.architecture,
        .register_mask = number(words->at[1]),
        .registers = registers,
        .stack = stack,
        .stack_size = from_hex(words->at[3], stack),
        .locate = locate,
        .context = session,
    };
    uint64_t addresses[128];
    struct ws_unwound unwound = ws_unwind(&request, addresses, WS_LENGTH(addresses));
    json_t *list = json_array();
    for (size_t i = 0; i < unwound.count; i++)
        json_array_append_new(list, json_integer((json_int_t)addresses[i]));
    return json_pack("[ob]", list, unwound.complete);
}

static void expect(struct session *session, const ws_strings *words)
{
    struct ws_binary *binary = session->current->binary;
    ws_addresses addresses = {0};
    for (size_t i = 1; i < words->count; i++)
        WS_PUSH(&session->arena, addresses, ws_binary_address(binary, number(words->at[i])));
    ws_binary_expect(binary, addresses, true);
}

static json_t *run_command(struct session *session, const char *line)
{
    ws_strings words = ws_strings_split(&session->arena, line, " ");
    const char *command = words.at[0];
    if (ws_streq(command, "module")) {
        open_module(session, &words, line);
        return NULL;
    }
    if (!session->current)
        return NULL;
    if (ws_streq(command, "embed")) {
        WS_PUSH(&session->arena, session->current->module.embedded.list,
                (struct ws_symbol){.address = number(words.at[1]),
                                   .size = number(words.at[2]),
                                   .name = words.at[3]});
        return NULL;
    }
    if (ws_streq(command, "expect")) {
        expect(session, &words);
        return NULL;
    }
    if (words.count == 1)
        return ws_streq(command, "state") ? state(session) : notes(session);
    if (ws_streq(command, "unwind"))
        return unwind(session, &words);
    struct ws_binary *binary = session->current->binary;
    uint64_t address = ws_binary_address(binary, number(words.at[1]));
    if (ws_streq(command, "function"))
        return symbol(session, ws_binary_function(binary, address));
    if (ws_streq(command, "variable"))
        return symbol(session, ws_binary_variable(binary, address));
    if (ws_streq(command, "source"))
        return source(session, address);
    if (ws_streq(command, "build"))
        return build_facts(binary, address);
    if (ws_streq(command, "records"))
        return records(session, address, words.count > 2 ? words.at[2] : NULL);
    return decode(session, (struct ws_symbol){.address = address, .size = number(words.at[2])});
}

int main(int argc, char **argv)
{
    struct session session = {0};
    ws_strings words = {0};
    for (int i = 1; i < argc; i++)
        WS_PUSH(&session.arena, words, argv[i]);
    struct ws_symbol_options options = {
        .symfs = setting(&words, "symfs="),
        .kallsyms = setting(&words, "kallsyms="),
        .vmlinux = setting(&words, "vmlinux="),
        .no_demangle = setting(&words, "mangled="),
    };
    session.provenance = (struct ws_provenance){
        .architecture = (enum ws_architecture)number(setting(&words, "arch=")),
        .elsewhere = setting(&words, "elsewhere="),
        .written = (int64_t)number(setting(&words, "written=")),
    };
    session.syntax = setting(&words, "att=") ? WS_SYNTAX_ATT : WS_SYNTAX_INTEL;
    check(ws_symbols_create(&options, &session.provenance, &session.symbols));

    char *line = NULL;
    for (size_t room = 0; getline(&line, &room, stdin) > 1;) {
        json_t *answer = run_command(&session, ws_trim(line));
        if (answer) {
            json_dumpf(answer, stdout, JSON_ENCODE_ANY);
            putchar('\n');
        }
        json_decref(answer);
    }
    free(line);
    check(ws_symbols_error(session.symbols));
    ws_symbols_destroy(session.symbols);
    ws_arena_deinit(&session.arena);
    return 0;
}
