#include "elf/symtab.h"

#include "elf/demangle.h"

#include <string.h>

void ws_symtab_reserve(struct ws_symtab *table, size_t more)
{
    if (WS_RESERVE(table->arena, table->spans, table->spans.count + more))
        WS_RESERVE(table->arena, table->entries, table->entries.count + more);
}

void ws_symtab_add(struct ws_symtab *table, struct ws_symbol symbol, enum ws_symbol_binding binding,
                   uint64_t limit)
{
    struct ws_span span = {.start = symbol.address,
                           .end = symbol.address + symbol.size,
                           .id = (uint32_t)table->entries.count};
    if (span.end < span.start || span.id == UINT32_MAX)
        return;
    const struct ws_symtab_entry entry = {.name = symbol.name, .limit = limit, .binding = binding};
    if (WS_APPEND(table->arena, table->entries, entry))
        WS_PUSH(table->arena, table->spans, span);
}

/* As in perf, of several aliases without a size only the last is extended, and so is shown. */
void ws_symtab_finish(struct ws_symtab *table)
{
    ws_spans_sort(table->arena, &table->spans);
    for (size_t i = 0; i < table->spans.count; i++) {
        struct ws_span *span = &table->spans.at[i];
        if (span->end > span->start)
            continue;
        uint64_t end = table->entries.at[span->id].limit;
        if (i + 1 < table->spans.count && span[1].start < end)
            end = span[1].start;
        if (end > span->start)
            span->end = end;
    }
    ws_spans_link(&table->spans);
    table->finished = true;
}

static const char *shown_name(struct ws_symtab *table, const char *name)
{
    if (table->demangle)
        name = ws_demangle(table->arena, name);
    /* The default version of a symbol is what its plain name links to. */
    const char *version = strstr(name, "@@");
    return version && version > name ? ws_copy_span(table->arena, name, (size_t)(version - name))
                                     : name;
}

static const struct ws_symbol *materialise(struct ws_symtab *table, const struct ws_span *span)
{
    struct ws_symtab_entry *entry = &table->entries.at[span->id];
    if (!entry->shown && (entry->shown = WS_NEW(table->arena, struct ws_symbol, 1)))
        *entry->shown = (struct ws_symbol){.address = span->start,
                                           .size = span->end - span->start,
                                           .name = shown_name(table, entry->name)};
    return entry->shown;
}

const struct ws_symbol *ws_symtab_keep(struct ws_symtab *table, struct ws_symbol symbol)
{
    table->kept.table.arena = table->arena;
    struct ws_kept_symbol *kept = WS_ROW(table->arena, table->kept, symbol.address);
    if (kept && !kept->shown) {
        symbol.name = shown_name(table, symbol.name);
        kept->shown = WS_CLONE(table->arena, symbol);
    }
    return kept ? kept->shown : NULL;
}

/* Such as cfree@GLIBC_2.2.5. */
static bool is_old_version(const struct ws_symbol *symbol)
{
    return strchr(symbol->name, '@') != NULL;
}

/* Such as __libc_write. */
static bool is_internal(const struct ws_symbol *symbol)
{
    return symbol->name[0] == '_' || is_old_version(symbol);
}

/* A public name first; then as in perf, by binding, fewer underscores, length and order. */
static bool earlier_alias_wins(struct ws_symtab *table, const struct ws_span *earlier,
                               const struct ws_span *later)
{
    enum ws_symbol_binding binding = table->entries.at[earlier->id].binding;
    enum ws_symbol_binding other_binding = table->entries.at[later->id].binding;
    const struct ws_symbol *one = materialise(table, earlier);
    const struct ws_symbol *other = materialise(table, later);
    if (!one || !other)
        return false;
    if (is_internal(one) != is_internal(other) &&
        (is_internal(one) ? other_binding : binding) != WS_BINDING_LOCAL)
        return is_internal(other);
    if (binding != other_binding)
        return binding > other_binding;
    if (is_old_version(one) != is_old_version(other))
        return is_old_version(other);
    size_t underscores = strspn(one->name, "_");
    size_t other_underscores = strspn(other->name, "_");
    if (underscores != other_underscores)
        return underscores < other_underscores;
    /* Weak public aliases add a suffix to the usual name: cosf32, open64. */
    if (binding == WS_BINDING_WEAK && !underscores)
        return strlen(one->name) <= strlen(other->name);
    return strlen(one->name) >= strlen(other->name);
}

const struct ws_symbol *ws_symtab_find(struct ws_symtab *table, uint64_t address)
{
    const struct ws_span *best = ws_spans_find(&table->spans, address);
    if (!best)
        return NULL;
    for (const struct ws_span *span = best; (span = ws_spans_next(&table->spans, span, address));) {
        if (span->start != best->start)
            break;
        if (earlier_alias_wins(table, span, best))
            best = span;
    }
    return materialise(table, best);
}
