/* Finds the records that a function works on, by a breadth-first walk from its variables. */
#include "elf/record_layout.h"

#ifdef WS_HAVE_LIBDW
#include "base/table.h"
#include "base/text.h"
#include "elf/dwarf_units.h"

#include <string.h>

enum {
    MAX_DEPTH = 32,
    /* How many of the user's records a walk passes through. */
    MAX_RECORDS_DEEP = 3,
    MAX_TYPES_A_SCOPE = 1000,
    /* How much of other units is searched for a global. */
    MAX_SEARCHED_BYTES = 256 << 10,
};

struct entry_range {
    const void *first;
    const void *end;
};

/* An entry does not name its parent, so each unit's top level is read once. */
struct outline {
    struct {
        const void *unit;
    } key;
    bool is_read;
    WS_VEC(struct entry_range) libraries;
    ws_dies globals;
};

struct ws_unit_outlines {
    WS_TABLE(struct outline) units;
};

struct pending {
    Dwarf_Die type;
    const char *alias;
    /* It was reached as an element, or through a pointer. */
    bool is_element;
    int records_deep;
};

struct seen {
    struct {
        const void *entry;
        uintptr_t is_element;
    } key;
    bool queued;
};

struct type_walk {
    struct ws_binary *binary;
    struct ws_arena *arena;
    struct ws_arena *scratch;
    WS_VEC(struct pending) queue;
    WS_TABLE(struct seen) seen;
    ws_record_types found;
};

static bool is_library_namespace(Dwarf_Die *die, bool is_rust)
{
    static const char *const CPP[] = {"std", "__gnu_*", "__cxx*", "__pstl"};
    static const char *const RUST[] = {"std", "core", "alloc", "hashbrown"};
    const char *name = ws_die_text(die, DW_AT_name);
    return is_rust ? ws_matches_any(RUST, WS_LENGTH(RUST), name)
                   : ws_matches_any(CPP, WS_LENGTH(CPP), name);
}

static void read_outline(struct ws_arena *arena, struct outline *outline, Dwarf_Die *scope,
                         int depth)
{
    const bool is_rust = depth == 0 && ws_libdw.dwarf_srclang(scope) == DW_LANG_Rust;
    struct entry_range *open = NULL;
    WS_EACH_CHILD (die, scope) {
        const int tag = ws_libdw.dwarf_tag(&die);
        if (open)
            open->end = die.addr;
        open = NULL;
        if (tag == DW_TAG_variable)
            WS_PUSH(arena, outline->globals, die);
        else if (tag == DW_TAG_namespace && depth == 0 && is_library_namespace(&die, is_rust))
            open = WS_APPEND(arena, outline->libraries, (struct entry_range){.first = die.addr});
        else if (tag == DW_TAG_namespace && depth < MAX_DEPTH)
            read_outline(arena, outline, &die, depth + 1);
    }
}

/* It is valid until the next call. */
static const struct outline *outline_around(struct ws_binary *binary, Dwarf_Die *die)
{
    static const struct outline EMPTY;
    struct ws_arena *arena = &binary->symbols->arena;
    Dwarf_Die unit;
    if (!binary->outlines)
        binary->outlines = WS_CLONE(arena, (struct ws_unit_outlines){.units.table.arena = arena});
    if (!binary->outlines || !ws_libdw.dwarf_diecu(die, &unit, NULL, NULL))
        return &EMPTY;
    struct outline *outline = WS_ROW(arena, binary->outlines->units, unit.addr);
    if (outline && !outline->is_read) {
        outline->is_read = true;
        read_outline(arena, outline, &unit, 0);
    }
    return outline ? outline : &EMPTY;
}

static bool is_in_libc_header(struct ws_binary *binary, Dwarf_Die *type)
{
    static const char *const HEADERS[] = {"*/include/bits/*", "*/include/sys/*",
                                          "*/include/*-linux-*/bits/*",
                                          "*/include/*-linux-*/sys/*"};
    Dwarf_Die unit;
    return ws_libdw.dwarf_diecu(type, &unit, NULL, NULL) &&
           ws_matches_any(HEADERS, WS_LENGTH(HEADERS),
                          ws_dwarf_file(binary, &unit, type, DW_AT_decl_file));
}

static bool is_library_type(struct type_walk *walk, Dwarf_Die *type)
{
    /* In a type unit, GCC defines it outside the namespace that declares it. */
    Dwarf_Die declaration = *type;
    if (ws_die_has(type, DW_AT_specification))
        (void)ws_die_follow(type, DW_AT_specification, &declaration);
    const struct outline *outline = outline_around(walk->binary, &declaration);
    WS_EACH (range, outline->libraries) {
        if (range->first < declaration.addr && (!range->end || declaration.addr < range->end))
            return true;
    }
    return is_in_libc_header(walk->binary, type);
}

/* Closures, and the slices and tuples of Rust and Go. */
static bool is_made_by_compiler(Dwarf_Die *type)
{
    const char *name = ws_die_text(type, DW_AT_name);
    if (name)
        return strchr("&*({<[", *name);
    WS_EACH_CHILD (child, type) {
        const char *member = ws_die_text(&child, DW_AT_name);
        if (member && (ws_skip_prefix(member, "operator()") || ws_skip_prefix(member, "__")))
            return true;
    }
    return false;
}

static void queue_type_of(struct type_walk *walk, Dwarf_Die *die, bool is_element, int records_deep)
{
    struct pending next = {.is_element = is_element, .records_deep = records_deep};
    if (!ws_die_type(die, &next.type, &next.alias))
        return;
    struct seen *seen = WS_ROW(walk->scratch, walk->seen, next.type.addr, is_element);
    if (!seen || seen->queued)
        return;
    seen->queued = true;
    WS_PUSH(walk->scratch, walk->queue, next);
}

static void add_record(struct type_walk *walk, struct pending *at)
{
    const char *name = ws_die_text(&at->type, DW_AT_name);
    struct ws_record_type record = {
        .name = ws_copy(walk->arena, name        ? name
                                     : at->alias ? at->alias
                                                 : "(unnamed)"),
    };
    if (!ws_record_layout(&at->type, walk->arena, &record))
        return;
    /* Each unit has its own copy of a type. */
    WS_EACH (known, walk->found) {
        if (known->size == record.size && ws_streq(known->name, record.name))
            return;
    }
    WS_PUSH(walk->arena, walk->found, record);
}

static void visit_record(struct type_walk *walk, struct pending *at)
{
    const bool is_library = is_library_type(walk, &at->type);
    const bool is_users = !is_library && !is_made_by_compiler(&at->type);
    if (is_users && at->is_element)
        add_record(walk, at);
    if (is_users && at->records_deep >= MAX_RECORDS_DEEP)
        return;
    WS_EACH_CHILD (child, &at->type) {
        const int tag = ws_libdw.dwarf_tag(&child);
        /* A container may keep its elements behind an untyped pointer. */
        if (is_library && tag == DW_TAG_template_type_parameter)
            queue_type_of(walk, &child, true, at->records_deep);
        /* clang only declares a container that the unit never constructs, with the methods used. */
        else if (is_library && tag == DW_TAG_subprogram && ws_die_has(&at->type, DW_AT_declaration))
            queue_type_of(walk, &child, false, at->records_deep);
        else if (ws_die_is_part(&child))
            queue_type_of(walk, &child, false,
                          at->records_deep + (is_users && tag == DW_TAG_member));
    }
}

static void visit_queue(struct type_walk *walk)
{
    for (size_t i = 0; i < walk->queue.count && i < MAX_TYPES_A_SCOPE; i++) {
        struct pending at = walk->queue.at[i];
        const int tag = ws_libdw.dwarf_tag(&at.type);
        if (tag == DW_TAG_structure_type || tag == DW_TAG_class_type)
            visit_record(walk, &at);
        else if (tag == DW_TAG_pointer_type || tag == DW_TAG_array_type ||
                 tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type)
            queue_type_of(walk, &at.type, true, at.records_deep);
    }
    walk->queue.count = 0;
}

/* With an address, it takes only the blocks around that, from the innermost. */
static void visit_scope(struct type_walk *walk, Dwarf_Die *scope, const uint64_t *address,
                        int depth)
{
    WS_EACH_CHILD (block, scope) {
        if (ws_libdw.dwarf_tag(&block) == DW_TAG_lexical_block && depth < MAX_DEPTH &&
            (!address || ws_libdw.dwarf_haspc(&block, *address) > 0))
            visit_scope(walk, &block, address, depth + 1);
    }
    WS_EACH_CHILD (variable, scope) {
        const int tag = ws_libdw.dwarf_tag(&variable);
        if (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter)
            queue_type_of(walk, &variable, false, 0);
    }
    visit_queue(walk);
}

/* Only a name that one variable has is trusted, since its namespaces are not compared. */
static bool visit_global_in(struct type_walk *walk, Dwarf_Die *unit, const char *name)
{
    const struct outline *outline = outline_around(walk->binary, unit);
    Dwarf_Die *match = NULL;
    WS_EACH (global, outline->globals) {
        if (!ws_streq(ws_die_text(global, DW_AT_name), name))
            continue;
        if (match && !ws_die_has(match, DW_AT_declaration))
            return true;
        match = global;
    }
    if (match)
        queue_type_of(walk, match, false, 0);
    visit_queue(walk);
    return match;
}

/* clang does not describe a global in the units that only use it. */
static void visit_global(struct type_walk *walk, Dwarf_Die *function, const char *symbol)
{
    const char *colon = strrchr(symbol, ':');
    const char *last = colon ? colon + 1 : symbol;
    const char *name = ws_copy_span(walk->scratch, last, strcspn(last, ".@["));
    if (visit_global_in(walk, function, name) || !ws_dwarf_require(walk->binary, WS_DWARF_ENTRIES))
        return;
    Dwarf *dwarf = ws_libdw.dwarf_cu_getdwarf(function->cu);
    Dwarf_Die unit;
    Dwarf_Die previous = {0};
    ptrdiff_t searched = 0;
    for (Dwarf_CU *at = NULL;
         ws_libdw.dwarf_get_units(dwarf, at, &at, NULL, NULL, &unit, NULL) == 0; previous = unit) {
        searched += previous.addr ? (char *)unit.addr - (char *)previous.addr : 0;
        if (searched > MAX_SEARCHED_BYTES || visit_global_in(walk, &unit, name))
            return;
    }
}

ws_record_types ws_binary_record_types(struct ws_binary *binary, uint64_t address,
                                       const char *variable, struct ws_arena *arena)
{
    WS_SCRATCH_ARENA(scratch, arena);
    struct type_walk walk = {
        .binary = binary, .arena = arena, .scratch = &scratch, .seen.table.arena = &scratch};
    const ws_dies functions = ws_dwarf_functions(binary, address, &scratch);
    if (variable && functions.count)
        visit_global(&walk, functions.at, variable);
    WS_EACH (function, functions)
        visit_scope(&walk, function, &address, 0);
    /* Code moves out of its block, and a copy of a function may omit variables that are gone. */
    WS_EACH (function, functions) {
        Dwarf_Die origin;
        visit_scope(&walk, function, NULL, 0);
        if (ws_die_follow(function, DW_AT_abstract_origin, &origin))
            visit_scope(&walk, &origin, NULL, 0);
    }
    return walk.found;
}
#else
ws_record_types ws_binary_record_types(struct ws_binary *binary, uint64_t address,
                                       const char *variable, struct ws_arena *arena)
{
    (void)binary, (void)address, (void)variable, (void)arena;
    return (ws_record_types){0};
}
#endif
