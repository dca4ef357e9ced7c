/* A table of symbols by address. Aliases are resolved and names demangled only on lookup. */
#pragma once

#include "base/table.h"
#include "elf/spans.h"
#include "model/module.h"

/* Of several aliases that are equally public, the one with the highest binding is shown. */
enum ws_symbol_binding {
    WS_BINDING_WEAK,
    WS_BINDING_LOCAL,
    WS_BINDING_GLOBAL,
};

enum ws_symbol_kind {
    WS_FUNCTIONS,
    WS_VARIABLES,
    WS_SYMBOL_KINDS,
};

struct ws_symtab_entry {
    const char *name;
    /* A symbol without a size extends to the next symbol, but not past this address. */
    uint64_t limit;
    enum ws_symbol_binding binding;
    struct ws_symbol *shown;
};

struct ws_kept_symbol {
    struct {
        uint64_t address;
    } key;
    const struct ws_symbol *shown;
};

/* Set `arena` and `demangle`, and zero the rest. */
struct ws_symtab {
    struct ws_arena *arena;
    bool demangle;
    ws_spans spans;
    WS_VEC(struct ws_symtab_entry) entries;
    bool finished;
    WS_TABLE(struct ws_kept_symbol) kept;
};

void ws_symtab_reserve(struct ws_symtab *table, size_t more);
/* The name must outlive the table. */
void ws_symtab_add(struct ws_symtab *table, struct ws_symbol symbol, enum ws_symbol_binding binding,
                   uint64_t limit);
void ws_symtab_finish(struct ws_symtab *table);
const struct ws_symbol *ws_symtab_find(struct ws_symtab *table, uint64_t address);
/* For a symbol that was found some other way: its one lasting copy, with the name to show. */
const struct ws_symbol *ws_symtab_keep(struct ws_symtab *table, struct ws_symbol symbol);
