/* Indexes the functions of one unit, and the copies that are inlined in them. */
#include "elf/dwarf_units.h"

#ifdef WS_HAVE_LIBDW
#include "base/order.h"
#include "elf/regular_file.h"

enum {
    MAX_SCOPE_DEPTH = 500,
    /* Below this, discarded code may overlap an address, and only the whole unit shows how far. */
    LOW_ADDRESSES = 256 << 10,
};

struct scope_walk {
    struct ws_arena *scratch;
    struct ws_dwarf_unit *unit;
    WS_VEC(struct ws_dwarf_scope) scopes;
    ws_spans spans;
};

void ws_add_code_range(struct ws_arena *arena, struct ws_dwarf_unit *unit, struct ws_span span,
                       ws_spans *spans)
{
    if (span.start == 0 && span.end > unit->discarded_end)
        unit->discarded_end = span.end;
    if (span.start > 1 && span.start < span.end)
        WS_PUSH(arena, *spans, span);
}

bool ws_add_code_ranges(struct ws_arena *arena, struct ws_dwarf_unit *unit, Dwarf_Die *die,
                        size_t id, ws_spans *spans)
{
    /* Most entries only declare something, and this test need not decode them. */
    if (!ws_die_has(die, DW_AT_high_pc) && !ws_die_has(die, DW_AT_ranges))
        return false;
    size_t before = spans->count;
    Dwarf_Addr base = 0;
    struct ws_span span = {.id = (uint32_t)id};
    for (ptrdiff_t at = 0;
         (at = ws_libdw.dwarf_ranges(die, at, &base, &span.start, &span.end)) > 0;)
        ws_add_code_range(arena, unit, span, spans);
    return spans->count > before;
}

static bool may_hold_code(int tag)
{
    return tag == DW_TAG_lexical_block || tag == DW_TAG_namespace || tag == DW_TAG_module ||
           tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type ||
           tag == DW_TAG_try_block || tag == DW_TAG_catch_block;
}

/* Returns its ID, or WS_NO_SCOPE. */
static int add_scope(struct scope_walk *walk, Dwarf_Die *die, int caller)
{
    const struct ws_dwarf_scope scope = {.entry = ws_libdw.dwarf_dieoffset(die), .caller = caller};
    return WS_APPEND(walk->scratch, walk->scopes, scope) ? (int)walk->scopes.count - 1
                                                         : WS_NO_SCOPE;
}

static void add_scopes(struct scope_walk *walk, Dwarf_Die *parent, int caller, int depth)
{
    if (depth > MAX_SCOPE_DEPTH)
        return;
    WS_EACH_CHILD (die, parent) {
        int tag = ws_libdw.dwarf_tag(&die);
        bool inlined = tag == DW_TAG_inlined_subroutine;
        size_t id = walk->scopes.count;
        if (may_hold_code(tag)) {
            add_scopes(walk, &die, caller, depth + 1);
        } else if (tag == DW_TAG_subprogram || (inlined && caller != WS_NO_SCOPE)) {
            bool has_code = ws_add_code_ranges(walk->scratch, walk->unit, &die, id, &walk->spans);
            /* What was inlined may have code although its caller has none of its own. */
            const int added = has_code || inlined
                                  ? add_scope(walk, &die, inlined ? caller : WS_NO_SCOPE)
                                  : WS_NO_SCOPE;
            add_scopes(walk, &die, added, depth + 1);
        }
    }
}

static bool covers_any(const ws_spans *spans, size_t first, ws_addresses addresses)
{
    for (size_t i = first; i < spans->count; i++) {
        size_t at = 0;
        WS_PARTITION(at, 0, addresses.count, addresses.at[at] < spans->at[i].start);
        if (at < addresses.count && addresses.at[at] < spans->at[i].end)
            return true;
    }
    return false;
}

/* Most entries lie in types and in other functions, where only a lambda or the like has code. */
static void add_wanted_functions(struct scope_walk *walk, Dwarf_Die *parent, ws_addresses wanted,
                                 int depth)
{
    WS_EACH_CHILD (die, parent) {
        const int tag = ws_libdw.dwarf_tag(&die);
        const size_t first = walk->spans.count;
        if ((tag == DW_TAG_namespace || tag == DW_TAG_module) && depth < MAX_SCOPE_DEPTH) {
            add_wanted_functions(walk, &die, wanted, depth + 1);
        } else if (tag == DW_TAG_subprogram &&
                   ws_add_code_ranges(walk->scratch, walk->unit, &die, walk->scopes.count,
                                      &walk->spans)) {
            if (covers_any(&walk->spans, first, wanted))
                add_scopes(walk, &die, add_scope(walk, &die, WS_NO_SCOPE), depth + 1);
            else
                walk->spans.count = first;
        }
    }
}

/* libdw opens the .dwo file itself, and checks its ID; but it would wait on a pipe. */
static bool find_split_unit(struct ws_arena *arena, struct ws_dwarf_unit *unit, Dwarf_Die *split)
{
    const char *name = ws_die_text(&unit->die, DW_AT_dwo_name);
    if (!name)
        name = ws_die_text(&unit->die, DW_AT_GNU_dwo_name);
    if (name && name[0] != '/')
        name = unit->comp_dir && unit->comp_dir[0] == '/'
                   ? ws_format(arena, "%s/%s", unit->comp_dir, name)
                   : NULL;
    struct stat status;
    return name && ws_regular_file_status(name, &status) == 0 &&
           ws_libdw.dwarf_cu_info(unit->die.cu, NULL, NULL, NULL, split, NULL, NULL, NULL) == 0 &&
           split->addr;
}

/* Returns whether it found the scopes of all the wanted addresses. */
static bool walk_unit(struct scope_walk *walk, Dwarf_Die *root, ws_addresses wanted)
{
    walk->scopes.count = walk->spans.count = 0;
    if (wanted.count)
        add_wanted_functions(walk, root, wanted, 0);
    else
        add_scopes(walk, root, WS_NO_SCOPE, 0);
    ws_spans_sort(walk->scratch, &walk->spans);
    ws_spans_link(&walk->spans);
    WS_EACH (address, wanted) {
        if (!ws_spans_find(&walk->spans, *address))
            return false;
    }
    return true;
}

void ws_index_scopes(struct ws_arena *arena, struct ws_dwarf_unit *unit, ws_addresses wanted)
{
    WS_SCRATCH_ARENA(scratch, arena);
    unit->indexed = true;
    unit->comp_dir = ws_die_text(&unit->die, DW_AT_comp_dir);
    Dwarf_Die root = unit->die;
    if (unit->is_skeleton && !find_split_unit(&scratch, unit, &root))
        root = unit->die;
    unit->dwarf = ws_libdw.dwarf_cu_getdwarf(root.cu);
    struct scope_walk walk = {.scratch = &scratch, .unit = unit};
    unit->is_partly_indexed =
        wanted.count && wanted.at[0] >= LOW_ADDRESSES && walk_unit(&walk, &root, wanted);
    if (!unit->is_partly_indexed)
        walk_unit(&walk, &root, (ws_addresses){0});
    unit->spans = (ws_spans){0};
    if (scratch.failed || !walk.spans.count)
        return;
    unit->scopes = ws_arena_clone(arena, walk.scopes.at, walk.scopes.count * sizeof(*unit->scopes));
    unit->spans.at =
        ws_arena_clone(arena, walk.spans.at, walk.spans.count * sizeof(struct ws_span));
    unit->spans.count = unit->scopes && unit->spans.at ? walk.spans.count : 0;
}

bool ws_is_indexed_at(const struct ws_dwarf_unit *unit, uint64_t address)
{
    return unit->is_partly_indexed
               ? address >= LOW_ADDRESSES && ws_spans_find(&unit->spans, address)
               : unit->indexed;
}
#endif
