/* Finds source lines and inlined frames in DWARF. */
#include "elf/dwarf_units.h"
#include "elf/symbols.h"

#ifdef WS_HAVE_LIBDW
#include "elf/scoped_name.h"

#include <limits.h>
#include <string.h>

struct ws_scope_facts {
    const char *name;
    /* Where it is inlined, which only a lookup with lines needs. */
    bool has_call;
    struct ws_source_line call;
};

static const char *full_path(struct ws_arena *arena, struct ws_dwarf_unit *unit, const char *path)
{
    if (!path || path[0] == '/' || !unit->comp_dir || !unit->comp_dir[0])
        return path;
    /* libdw has already put the directory before some. */
    size_t length = strlen(unit->comp_dir);
    if (strncmp(path, unit->comp_dir, length) == 0 && path[length] == '/')
        return path;
    return ws_format(arena, "%s/%s", unit->comp_dir, path);
}

static Dwarf_Die entry_of(const struct ws_dwarf_unit *unit, int id)
{
    Dwarf_Die die = {0};
    ws_libdw.dwarf_offdie(unit->dwarf, unit->scopes[id].entry, &die);
    return die;
}

static struct ws_source_line call_of(struct ws_binary *binary, struct ws_dwarf_unit *unit,
                                     Dwarf_Die die)
{
    struct ws_source_line call = {0};
    Dwarf_Word number = 0;
    if (ws_die_number(&die, DW_AT_call_line, &number) && number <= INT_MAX)
        call.line = (int)number;
    call.file = full_path(&binary->symbols->arena, unit,
                          ws_dwarf_file(binary, &unit->die, &die, DW_AT_call_file));
    return call;
}

static struct ws_scope_facts describe(struct ws_binary *binary, struct ws_dwarf_unit *unit, int id,
                                      bool with_lines)
{
    struct ws_dwarf_scope *scope = &unit->scopes[id];
    if (!scope->facts) {
        Dwarf_Die die = entry_of(unit, id);
        scope->facts =
            WS_CLONE(&binary->symbols->arena,
                     (struct ws_scope_facts){.name = ws_scoped_name(binary->symbols, &die)});
    }
    if (scope->facts && with_lines && !scope->facts->has_call) {
        scope->facts->has_call = true;
        scope->facts->call = call_of(binary, unit, entry_of(unit, id));
    }
    return scope->facts ? *scope->facts : (struct ws_scope_facts){0};
}

/* An inlined scope is indexed after its caller, so the innermost has the highest index. */
static int innermost_scope(const struct ws_dwarf_unit *unit, uint64_t address)
{
    int id = WS_NO_SCOPE;
    for (const struct ws_span *span = ws_spans_find(&unit->spans, address); span;
         span = ws_spans_next(&unit->spans, span, address)) {
        if ((int)span->id > id)
            id = (int)span->id;
    }
    return id;
}

static struct ws_source_line line_at(struct ws_arena *arena, struct ws_dwarf_unit *unit,
                                     uint64_t address)
{
    struct ws_source_line line = {0};
    Dwarf_Line *row =
        address >= unit->discarded_end ? ws_libdw.dwarf_getsrc_die(&unit->die, address) : NULL;
    if (!row || ws_libdw.dwarf_lineno(row, &line.line) != 0 || line.line < 0)
        return (struct ws_source_line){0};
    const char *path = ws_libdw.dwarf_linesrc(row, NULL, NULL);
    if (path != unit->relative) {
        unit->relative = path;
        unit->absolute = full_path(arena, unit, path);
    }
    line.file = unit->absolute;
    return line;
}

ws_dies ws_dwarf_functions(struct ws_binary *binary, uint64_t address, struct ws_arena *arena)
{
    ws_dies functions = {0};
    const struct ws_dwarf_unit *unit = ws_dwarf_unit_at(binary, address);
    for (int id = unit ? innermost_scope(unit, address) : WS_NO_SCOPE; id != WS_NO_SCOPE;
         id = unit->scopes[id].caller)
        WS_PUSH(arena, functions, entry_of(unit, id));
    return functions;
}

void ws_dwarf_source(struct ws_binary *binary, uint64_t address, bool with_lines,
                     struct ws_arena *arena, ws_source_lines *lines)
{
    struct ws_dwarf_unit *unit = ws_dwarf_unit_at(binary, address);
    if (!unit)
        return;
    struct ws_source_line line = {0};
    if (with_lines && ws_dwarf_require(binary, WS_DWARF_LINES))
        line = line_at(&binary->symbols->arena, unit, address);
    int id = innermost_scope(unit, address);
    if (id == WS_NO_SCOPE && !line.file)
        return;
    for (; id != WS_NO_SCOPE && unit->scopes[id].caller != WS_NO_SCOPE;
         id = unit->scopes[id].caller) {
        const struct ws_scope_facts facts = describe(binary, unit, id, with_lines);
        line.function = facts.name;
        WS_PUSH(arena, *lines, line);
        line = with_lines ? facts.call : (struct ws_source_line){0};
    }
    /* The outermost frame is named by its symbol, so that it has one name in every table. */
    const struct ws_symbol *symbol = ws_binary_function(binary, address);
    if (symbol)
        line.function = symbol->name;
    else if (id != WS_NO_SCOPE)
        line.function = describe(binary, unit, id, false).name;
    WS_PUSH(arena, *lines, line);
}
#else
void ws_dwarf_source(struct ws_binary *binary, uint64_t address, bool with_lines,
                     struct ws_arena *arena, ws_source_lines *lines)
{
    (void)address, (void)with_lines, (void)arena, (void)lines;
    ws_binary_locate(binary);
    if (!binary->symbols->libdw_tried && ws_image_with_dwarf(binary, "info"))
        ws_libdw_load(binary->symbols);
}
#endif
