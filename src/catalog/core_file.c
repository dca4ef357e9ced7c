#include "catalog/core_file.h"

#include "base/directory.h"
#include "base/text.h"
#include "catalog/statement.h"

#include <linux/perf_event.h>
#include <string.h>

enum {
    MAX_COUNTERS = 32
};

struct reader {
    struct ws_arena *arena;
    struct ws_statements statements;
    struct ws_core_file *header;
    const struct ws_core_file *file;
    struct ws_core *core;
    /* The definition and formula that indented statements apply to. */
    struct ws_definition *definition;
    struct ws_formula *formula;
};

static ws_strings words(struct reader *reader)
{
    return ws_strings_split(reader->arena, reader->statements.rest, " \t");
}

static bool is_keyword(const struct reader *reader, const char *keyword)
{
    return ws_strcaseeq(reader->statements.keyword, keyword);
}

static struct ws_error *read_header_list(struct reader *reader)
{
    struct ws_core_file *header = reader->header;
    ws_strings *list = is_keyword(reader, "alias") ? &header->aliases : &header->ids;
    if (is_keyword(reader, "inherits")) {
        list = &header->inherits;
        header->inherits_line = reader->statements.line;
    }
    ws_strings more = words(reader);
    WS_EACH (word, more)
        ws_strings_add_nocase(reader->arena, list, *word);
    return NULL;
}

static struct ws_error *read_title(struct reader *reader)
{
    reader->header->family |= is_keyword(reader, "family");
    reader->header->title = reader->statements.rest;
    return NULL;
}

static struct ws_error *read_part(struct reader *reader)
{
    ws_strings names = words(reader);
    ws_ints cpus = {0};
    if (names.count != 2 && (names.count != 3 || !ws_ints_parse(reader->arena, names.at[2], &cpus)))
        return ws_error_input("write `part PMU CORE [CPUS]`");
    WS_PUSH(reader->arena, reader->header->parts,
            (struct ws_part){
                .pmu = names.at[0], .core = names.at[1], .cpus = cpus.count ? names.at[2] : NULL});
    return NULL;
}

static struct ws_error *read_vendor(struct reader *reader)
{
    const int vendor = WS_FIND_NAME(ws_vendor_names, reader->statements.rest);
    if (vendor < 0)
        return ws_error_input("the vendor must be intel, amd or arm");
    reader->core->vendor = (enum ws_vendor)vendor;
    return NULL;
}

static struct ws_error *read_counters(struct reader *reader)
{
    ws_strings numbers = words(reader);
    uint64_t with_smt = 0;
    uint64_t without = 0;
    if (numbers.count < 1 || numbers.count > 2 || !ws_parse_u64(numbers.at[0], &with_smt) ||
        !ws_parse_u64(numbers.at[numbers.count - 1], &without) || with_smt < 1 ||
        with_smt > without || without > MAX_COUNTERS)
        return ws_error_input("write `counters N [N_WITHOUT_SMT]`, from 1 to %d", MAX_COUNTERS);
    reader->core->general_counters = (int)with_smt;
    reader->core->general_counters_without_smt = (int)without;
    return NULL;
}

static struct ws_error *read_core_property(struct reader *reader)
{
    const char *text = reader->statements.rest;
    if (is_keyword(reader, "evidence"))
        reader->core->evidence = text;
    else if (is_keyword(reader, "libpfm"))
        reader->core->libpfm = ws_strcaseeq(text, "none") ? NULL : text;
    else
        reader->core->clocks = words(reader);
    return NULL;
}

static struct ws_error *read_model(struct reader *reader)
{
    const struct ws_model_line line = {
        .words = words(reader), .path = reader->file->path, .line = reader->statements.line};
    if (line.words.count < 2)
        return ws_error_input("write `model PART KEY=VALUE...` or `model like FILE`");
    if (ws_strcaseeq(line.words.at[0], "like") || ws_strcaseeq(line.words.at[0], "near"))
        reader->core->model.count = 0;
    WS_PUSH(reader->arena, reader->core->model, line);
    return NULL;
}

static struct ws_error *parse_counter_mask(struct reader *reader, const char *text, uint32_t *mask)
{
    ws_ints counters = {0};
    bool valid = ws_ints_parse(reader->arena, text, &counters);
    WS_EACH (counter, counters) {
        valid &= *counter < MAX_COUNTERS;
        *mask |= 1U << *counter % MAX_COUNTERS;
    }
    return valid ? NULL : ws_error_input("'%s' is not a list of counters such as 0-3", text);
}

static struct ws_error *read_event_property(struct reader *reader, const char *text,
                                            struct ws_event *event)
{
    const char *key = ws_copy_span(reader->arena, text, strcspn(text, "="));
    const char *value = strchr(text, '=') ? strchr(text, '=') + 1 : "1";
    uint64_t number = 0;
    if (ws_strcaseeq(key, "counters"))
        return parse_counter_mask(reader, value, &event->counters);
    if (ws_strcaseeq(key, "fixed") || ws_strcaseeq(key, "fixed-only")) {
        event->fixed_only = ws_strcaseeq(key, "fixed-only");
        return parse_counter_mask(reader, value, &event->fixed);
    }
    if (ws_strcaseeq(key, "precise")) {
        event->precise = true;
        return ws_strcaseeq(key, text)
                   ? NULL
                   : parse_counter_mask(reader, value, &event->precise_counters);
    }
    if (ws_strcaseeq(key, "alias"))
        event->aliases = ws_strings_split(reader->arena, value, ",");
    else if (ws_strcaseeq(key, "leader"))
        event->leader = value;
    else if (ws_strcaseeq(key, "sysfs"))
        event->sysfs_name = value;
    else if (ws_strcaseeq(text, "alone"))
        event->alone = true;
    else if (ws_strcaseeq(text, "name-only"))
        event->code = ws_event_code_of_name(event->name);
    else if (ws_strcaseeq(text, "nonzero=loop"))
        event->trigger = WS_TRIGGER_LOOP;
    else if (ws_strcaseeq(text, "nonzero=always"))
        event->trigger = WS_TRIGGER_ALWAYS;
    else if (!ws_event_field_mask(reader->core->vendor, key))
        return ws_error_input("'%s' is no event property for vendor %s", text,
                              ws_vendor_names[reader->core->vendor]);
    else if (!ws_parse_u64(value, &number))
        return ws_error_input("'%s' is not a number", value);
    else
        return ws_event_code_set(&event->code, reader->core->vendor, key, number);
    return NULL;
}

static struct ws_error *read_event(struct reader *reader)
{
    ws_strings properties = words(reader);
    if (properties.count < 2)
        return ws_error_input("write `event NAME event=CODE ...`");
    struct ws_event event = {
        .name = properties.at[0], .code.type = PERF_TYPE_RAW, .is_built_in = true};
    for (size_t i = 1; i < properties.count; i++)
        WS_TRY(read_event_property(reader, properties.at[i], &event));
    ws_core_add_event(reader->arena, reader->core, event);
    return NULL;
}

static struct ws_error *read_without(struct reader *reader)
{
    ws_strings names = words(reader);
    WS_EACH (name, names) {
        struct ws_definition *definition = ws_core_definition(reader->core, *name);
        if (definition)
            definition->formulas.count = 0;
        else if (ws_core_event(reader->core, *name))
            ws_core_remove_event(reader->arena, reader->core, *name);
        else
            return ws_error_input("nothing named '%s' was inherited", *name);
    }
    return NULL;
}

struct code_range {
    uint64_t first;
    uint64_t last;
};

/* Each Arm core implements a subset of one list of events, so its file names only the ranges. */
static struct ws_error *read_implements(struct reader *reader)
{
    struct ws_core *core = reader->core;
    const ws_strings texts = words(reader);
    WS_VEC(struct code_range) ranges = {0};
    WS_EACH (text, texts) {
        const ws_strings ends = ws_strings_split(reader->arena, *text, "-");
        struct code_range range = {0};
        if (ends.count < 1 || ends.count > 2 || !ws_parse_u64(ends.at[0], &range.first) ||
            !ws_parse_u64(ends.at[ends.count - 1], &range.last))
            return ws_error_input("'%s' is not a range of codes such as 0x08-0x0b", *text);
        WS_PUSH(reader->arena, ranges, range);
    }
    ws_strings dropped = {0};
    WS_EACH (event, core->events) {
        bool kept = false;
        WS_EACH (range, ranges)
            kept |= (*event)->code.config >= range->first && (*event)->code.config <= range->last;
        if (!kept)
            WS_PUSH(reader->arena, dropped, (*event)->name);
    }
    WS_EACH (name, dropped)
        ws_core_remove_event(reader->arena, core, *name);
    return NULL;
}

static struct ws_error *parse_expression(struct reader *reader, const char *text,
                                         const struct ws_expression **expression)
{
    size_t offset = 0;
    struct ws_error *error = ws_expression_parse(reader->arena, text, expression, &offset);
    if (!error)
        return NULL;
    return text[offset] ? ws_error_wrap(error, "before '%.24s'", text + offset)
                        : ws_error_wrap(error, "at the end of the formula");
}

static struct ws_error *read_definition(struct reader *reader)
{
    /* In the order of enum ws_definition_kind. */
    static const char *const kinds[] = {"let",   "node",     "metric", "check",
                                        "group", "estimate", "rating"};
    const enum ws_definition_kind kind = (unsigned)WS_FIND_NAME(kinds, reader->statements.keyword);
    const char *rest = reader->statements.rest;
    if (kind == WS_GROUP && strchr(rest, '='))
        return ws_error_input("write `group NAME`, and `in NAME` under each member");
    const char *name = ws_copy_span(reader->arena, rest, strcspn(rest, " \t="));
    rest += strlen(name);
    rest += strspn(rest, " \t");
    if (!*name || (*rest && *rest != '='))
        return ws_error_input("write `%s NAME = FORMULA`", reader->statements.keyword);
    struct ws_definition *definition = ws_core_define(reader->arena, reader->core, kind, name);
    if (!definition)
        return &ws_enomem;
    if (definition->kind != kind)
        return ws_error_input("'%s' already names another kind of thing; rename it", name);
    reader->definition = definition;
    if (!*rest)
        return NULL;
    struct ws_formula formula = {
        .text = rest + 1 + strspn(rest + 1, " \t"),
        .path = reader->file->path,
        .line = reader->statements.line,
    };
    WS_TRY(parse_expression(reader, formula.text, &formula.expression));
    /* A file's first formula for a name replaces the inherited ones; the rest are fallbacks. */
    if (definition->formulas.count && definition->formulas.at->path != formula.path)
        definition->formulas.count = 0;
    reader->formula = WS_APPEND(reader->arena, definition->formulas, formula);
    return NULL;
}

static struct ws_error *read_group_names(struct reader *reader)
{
    bool membership = is_keyword(reader, "in");
    ws_strings *list = membership ? &reader->definition->groups : &reader->definition->next;
    ws_strings names = words(reader);
    if (!membership)
        list->count = 0;
    WS_EACH (name, names) {
        const struct ws_definition *group = ws_core_definition(reader->core, *name);
        if (!group || group->kind != WS_GROUP)
            return ws_error_input("define the group '%s' before it is named", *name);
        ws_strings_add_nocase(reader->arena, list, group->name);
    }
    return NULL;
}

static struct ws_error *read_formula_property(struct reader *reader)
{
    const char *rest = reader->statements.rest;
    if (!reader->formula)
        return ws_error_input("`%s` must follow a formula", reader->statements.keyword);
    if (is_keyword(reader, "when"))
        return parse_expression(reader, rest, &reader->formula->when);
    reader->formula->caveat = rest;
    reader->formula->lower_bound = is_keyword(reader, "lower-bound");
    return *rest ? NULL : ws_error_input("say why it is approximate");
}

static struct ws_error *read_parent(struct reader *reader)
{
    const struct ws_definition *parent = ws_core_definition(reader->core, reader->statements.rest);
    if (!parent || parent->kind != WS_NODE)
        return ws_error_input("define the node '%s' before its children", reader->statements.rest);
    for (const struct ws_definition *above = parent; above;
         above = ws_core_definition(reader->core, above->parent)) {
        if (above == reader->definition)
            return ws_error_input("'%s' would be its own ancestor", above->name);
    }
    reader->definition->parent = parent->name;
    return NULL;
}

static struct ws_error *read_aliases(struct reader *reader)
{
    ws_strings aliases = words(reader);
    WS_EACH (alias, aliases) {
        const struct ws_definition *taken = ws_core_definition(reader->core, *alias);
        if (taken && ws_strcaseeq(taken->name, *alias))
            return ws_error_input("'%s' is already a name; choose another alias", *alias);
        ws_core_add_alias(reader->arena, reader->core, reader->definition, *alias);
    }
    return NULL;
}

static struct ws_error *read_property(struct reader *reader)
{
    struct ws_definition *definition = reader->definition;
    const char *text = reader->statements.rest;
    if (is_keyword(reader, "threshold") && !ws_parse_double(text, &definition->threshold))
        return ws_error_input("the threshold must be a number of percent, such as 7.5");
    if (is_keyword(reader, "at-most") && !ws_parse_double(text, &definition->max_value))
        return ws_error_input("the limit must be a number");
    if (is_keyword(reader, "label"))
        definition->label = text;
    else if (is_keyword(reader, "unit"))
        definition->unit = ws_strcaseeq(text, "slots") ? NULL : text;
    else if (is_keyword(reader, "advice"))
        definition->advice = text;
    else if (is_keyword(reader, "meaning"))
        definition->meaning = text;
    definition->expected |= is_keyword(reader, "expected");
    definition->headline |= is_keyword(reader, "headline");
    return NULL;
}

static struct ws_error *read_rule(struct reader *reader)
{
    const struct ws_statements *statement = &reader->statements;
    if (reader->definition->kind != WS_ESTIMATE && reader->definition->kind != WS_RATING)
        return ws_error_input("`%s` must follow an estimate or a rating", statement->keyword);
    return ws_rule_read(reader->arena, statement->keyword, statement->rest,
                        &reader->definition->rule);
}

enum section {
    HEADER,
    BODY,
    INDENTED
};

static const struct syntax {
    enum section section;
    struct ws_error *(*read)(struct reader *reader);
    /* Ends with NULL. */
    const char *keywords[6];
} syntaxes[] = {
    {HEADER, read_title, {"title", "family"}},
    {HEADER, read_header_list, {"alias", "id", "inherits"}},
    {HEADER, read_part, {"part"}},
    {BODY, read_event, {"event"}},
    {BODY, read_definition, {"node", "metric", "let", "check", "group"}},
    {BODY, read_definition, {"estimate", "rating"}},
    {BODY, read_vendor, {"vendor"}},
    {BODY, read_counters, {"counters"}},
    {BODY, read_without, {"without"}},
    {BODY, read_implements, {"implements"}},
    {BODY, read_core_property, {"clocks", "evidence", "libpfm"}},
    {BODY, read_model, {"model"}},
    {INDENTED, read_group_names, {"in", "next"}},
    {INDENTED, read_formula_property, {"when", "approximate", "lower-bound"}},
    {INDENTED, read_parent, {"parent"}},
    {INDENTED, read_aliases, {"alias"}},
    {INDENTED, read_property, {"label", "unit", "meaning", "advice"}},
    {INDENTED, read_property, {"threshold", "at-most", "expected", "headline"}},
    {INDENTED, read_rule, {"of", "penalty", "within"}},
    {INDENTED, read_rule, {"scale", "harmless-if", "remark", "per-second"}},
};

static const struct syntax *find_syntax(const struct reader *reader)
{
    for (size_t i = 0; i < WS_LENGTH(syntaxes); i++) {
        const bool fits = (syntaxes[i].section == INDENTED) == reader->statements.indented;
        for (const char *const *keyword = syntaxes[i].keywords; fits && *keyword; keyword++) {
            if (is_keyword(reader, *keyword))
                return &syntaxes[i];
        }
    }
    return NULL;
}

static struct ws_error *unknown_keyword(struct reader *reader)
{
    struct ws_suggestion suggestion = {.typed = reader->statements.keyword};
    for (size_t i = 0; i < WS_LENGTH(syntaxes); i++) {
        for (const char *const *keyword = syntaxes[i].keywords; *keyword; keyword++)
            ws_suggestion_offer(&suggestion, *keyword);
    }
    if (suggestion.nearest && suggestion.distance == 0)
        return ws_error_input("`%s` must %sbe indented", suggestion.nearest,
                              reader->statements.indented ? "not " : "");
    return ws_error_input("unknown keyword '%s'; %s", suggestion.typed,
                          ws_suggestion_text(reader->arena, &suggestion, "see docs/cores.md"));
}

static struct ws_error *locate(struct reader *reader, struct ws_error *error)
{
    if (!error)
        return ws_arena_error(reader->arena);
    return ws_error_wrap(error, "%s:%d", reader->file->path, reader->statements.line);
}

struct ws_error *ws_core_file_read_header(struct ws_arena *arena, struct ws_core_file *file)
{
    const char *base = ws_base_name(file->path);
    file->title = file->name = ws_lower(arena, ws_copy_span(arena, base, strcspn(base, ".")));
    struct reader reader = {.arena = arena, .header = file, .file = file};
    reader.statements = (struct ws_statements){.arena = arena, .next = file->text};
    while (ws_statements_next(&reader.statements)) {
        const struct syntax *syntax = find_syntax(&reader);
        if (!syntax)
            return locate(&reader, unknown_keyword(&reader));
        if (syntax->section != HEADER)
            break;
        WS_TRY(locate(&reader, syntax->read(&reader)));
    }
    return NULL;
}

static struct ws_error *read_statement(struct reader *reader, bool *in_header)
{
    const struct syntax *syntax = find_syntax(reader);
    const char *keyword = reader->statements.keyword;
    if (!syntax)
        return unknown_keyword(reader);
    if (syntax->section == HEADER)
        return *in_header ? NULL : ws_error_input("move `%s` to the top", keyword);
    *in_header = false;
    if (syntax->section == BODY) {
        reader->definition = NULL;
        reader->formula = NULL;
    } else if (!reader->definition) {
        return ws_error_input("`%s` must follow a node, metric, let or check", keyword);
    }
    return syntax->read(reader);
}

struct ws_error *ws_core_file_apply(struct ws_arena *arena, const struct ws_core_file *file,
                                    struct ws_core *core)
{
    struct reader reader = {.arena = arena, .file = file, .core = core};
    reader.statements = (struct ws_statements){.arena = arena, .next = file->text};
    bool in_header = true;
    while (ws_statements_next(&reader.statements))
        WS_TRY(locate(&reader, read_statement(&reader, &in_header)));
    return NULL;
}
