/* Finds how a function was built, from its unit's producer and the flags recorded there. */
#include "elf/debug_facts.h"
#include "elf/dwarf_units.h"

#ifdef WS_HAVE_LIBDW
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_DEPTH = 32,
    /* With fewer, an optimised function might have them all in memory by chance. */
    MIN_VARIABLES = 3,
};

/* The position of the last flag that matches one of the patterns, or -1. */
static int last_of(const ws_strings *flags, const char *const *patterns, size_t count)
{
    int at = (int)flags->count - 1;
    while (at >= 0 && !ws_matches_any(patterns, count, flags->at[at]))
        at--;
    return at;
}
#define LAST(flags, ...) \
    last_of(flags, (const char *[]){__VA_ARGS__}, WS_LENGTH(((const char *[]){__VA_ARGS__})))

static enum ws_tristate answer(bool yes)
{
    return yes ? WS_YES : WS_NO;
}

/* What follows the last -O. */
static const char *level_of(const ws_strings *flags)
{
    const int at = LAST(flags, "-O", "-O[0-9gsz]", "-Ofast");
    return at < 0 ? "0" : flags->at[at] + strlen("-O");
}

static int level_number(const char *level)
{
    if (!*level || *level == 'g')
        return 1;
    if (*level == 's' || *level == 'z')
        return 2;
    return *level > '3' ? 3 : *level - '0';
}

static enum ws_tristate reassociates(const ws_strings *flags)
{
    const int off = LAST(flags, "-fno-fast-math", "-fno-unsafe-math-optimizations",
                         "-fno-associative-math", "-ffp-model=precise", "-ffp-model=strict");
    if (LAST(flags, "-ffast-math", "-funsafe-math-optimizations", "-ffp-model=fast") > off ||
        (off < 0 && ws_streq(level_of(flags), "fast")))
        return WS_YES;
    if (LAST(flags, "-fassociative-math") <= off)
        return WS_NO;
    /* It has no effect alone. */
    if (LAST(flags, "-fno-signed-zeros") < 0)
        return WS_NO;
    return LAST(flags, "-fno-trapping-math") >= 0 ? WS_YES : WS_UNKNOWN;
}

static enum ws_tristate gcc_vectorises(const ws_strings *flags, long version)
{
    const char *level = level_of(flags);
    const int on = LAST(flags, "-ftree-vectorize", "-ftree-loop-vectorize");
    const int model = LAST(flags, "-fvect-cost-model*");
    if ((*level && strchr("0gsz", *level)) ||
        LAST(flags, "-fno-tree-vectorize", "-fno-tree-loop-vectorize") > on)
        return WS_NO;
    const bool by_default = level_number(level) >= (version >= 12 ? 2 : 3);
    if (on < 0 && !by_default)
        return WS_NO;
    const bool very_cheap = model >= 0 ? ws_ends_with(flags->at[model], "=very-cheap")
                                       : on < 0 && level_number(level) == 2;
    /* From GCC 15, that cost model takes such a loop if it needs no test for overlap. */
    return !very_cheap ? WS_YES : version >= 15 ? WS_UNKNOWN : WS_NO;
}

static enum ws_tristate clang_vectorises(const ws_strings *flags)
{
    const char *level = level_of(flags);
    const int on = LAST(flags, "-fvectorize", "-ftree-vectorize");
    if (*level == '0' || LAST(flags, "-fno-vectorize", "-fno-tree-vectorize") > on)
        return WS_NO;
    return answer(on >= 0 || (level_number(level) >= 2 && *level != 'z'));
}

struct homes {
    int in_memory;
    int elsewhere;
};

static bool is_ever_in_register(Dwarf_Attribute *location)
{
    Dwarf_Addr base = 0;
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;
    Dwarf_Op *operations = NULL;
    size_t count = 0;
    for (ptrdiff_t at = 0; (at = ws_libdw.dwarf_getlocations(location, at, &base, &start, &end,
                                                             &operations, &count)) > 0;) {
        for (size_t i = 0; i < count; i++) {
            const unsigned atom = operations[i].atom;
            if ((atom >= DW_OP_reg0 && atom <= DW_OP_reg31) || atom == DW_OP_regx ||
                atom == DW_OP_stack_value)
                return true;
        }
    }
    return false;
}

static void count_homes(Dwarf_Die *scope, struct homes *homes, int depth)
{
    WS_EACH_CHILD (die, scope) {
        const int tag = ws_libdw.dwarf_tag(&die);
        Dwarf_Attribute location;
        if (tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine) {
            if (depth < MAX_DEPTH)
                count_homes(&die, homes, depth + 1);
        } else if (ws_libdw.dwarf_attr(&die, DW_AT_location, &location)) {
            ++*(is_ever_in_register(&location) ? &homes->elsewhere : &homes->in_memory);
        }
        if (homes->elsewhere)
            return;
    }
}

/* LLVM describes a function's calls, and keeps variables in registers, only when it optimises. */
static enum ws_tristate llvm_optimised(struct ws_binary *binary, Dwarf_Die *function)
{
    if (ws_die_has(function, DW_AT_call_all_calls) ||
        ws_die_has(function, DW_AT_GNU_all_call_sites))
        return WS_YES;
    if (!ws_dwarf_require(binary, WS_DWARF_LOCATIONS))
        return WS_UNKNOWN;
    struct homes homes = {0};
    count_homes(function, &homes, 0);
    return homes.elsewhere ? WS_YES : homes.in_memory >= MIN_VARIABLES ? WS_NO : WS_UNKNOWN;
}

static enum ws_compiler compiler_of(const char *producer)
{
    if (ws_skip_prefix(producer, "GNU "))
        return ws_skip_prefix(producer, "GNU AS") ? WS_COMPILER_UNKNOWN : WS_COMPILER_GCC;
    if (ws_skip_prefix(producer, "Go cmd/compile"))
        return WS_COMPILER_GO;
    if (strstr(producer, "rustc version"))
        return WS_COMPILER_RUSTC;
    return strstr(producer, "clang version") ? WS_COMPILER_CLANG : WS_COMPILER_UNKNOWN;
}

static struct ws_build_facts facts_of(struct ws_binary *binary, Dwarf_Die *function,
                                      const char *producer, const ws_strings *words)
{
    struct ws_build_facts facts = {.compiler = compiler_of(producer), .optimisation = -1};
    const bool is_gcc = facts.compiler == WS_COMPILER_GCC;
    const bool is_clang = facts.compiler == WS_COMPILER_CLANG;
    if ((is_gcc || is_clang) && LAST(words, "-?*") >= 0) {
        const int version = LAST(words, "[0-9]*.[0-9]*.[0-9]*");
        facts.optimisation = level_number(level_of(words));
        facts.reassociates = reassociates(words);
        facts.vectorises =
            is_clang
                ? clang_vectorises(words)
                : gcc_vectorises(words, version < 0 ? 0 : strtol(words->at[version], NULL, 10));
    } else if (is_clang || facts.compiler == WS_COMPILER_RUSTC) {
        facts.vectorises = llvm_optimised(binary, function);
        facts.optimisation = facts.vectorises == WS_NO ? 0 : -1;
        facts.reassociates = is_clang ? WS_UNKNOWN : WS_NO;
    } else if (facts.compiler == WS_COMPILER_GO) {
        facts.optimisation = LAST(words, "-N") >= 0 ? 0 : -1;
        facts.vectorises = facts.reassociates = WS_NO;
    }
    return facts;
}

struct ws_build_facts ws_binary_build_facts(struct ws_binary *binary, uint64_t address)
{
    WS_SCRATCH_ARENA(scratch, &binary->symbols->arena);
    const ws_dies functions = ws_dwarf_functions(binary, address, &scratch);
    const struct ws_build_facts unknown = {.optimisation = -1};
    if (!functions.count)
        return unknown;
    Dwarf_Die *function = &functions.at[functions.count - 1];
    Dwarf_Die unit;
    if (!ws_libdw.dwarf_diecu(function, &unit, NULL, NULL))
        return unknown;
    const char *producer = ws_die_text(&unit, DW_AT_producer);
    /* Under GCC's LTO, a function keeps the flags of its source file, and not the linker's. */
    Dwarf_Die origin;
    if (producer && ws_skip_prefix(producer, "GNU GIMPLE") &&
        ws_die_follow(function, DW_AT_abstract_origin, &origin) &&
        ws_libdw.dwarf_diecu(&origin, &unit, NULL, NULL))
        producer = ws_die_text(&unit, DW_AT_producer);
    if (!producer)
        return unknown;
    enum {
        APPLE_FLAGS = 0x3fe2
    };
    const char *flags = ws_die_text(&unit, APPLE_FLAGS);
    const ws_strings words =
        ws_strings_split(&scratch, ws_format(&scratch, "%s %s", producer, flags ? flags : ""), " ");
    return facts_of(binary, function, producer, &words);
}
#else
struct ws_build_facts ws_binary_build_facts(struct ws_binary *binary, uint64_t address)
{
    (void)binary, (void)address;
    return (struct ws_build_facts){.optimisation = -1};
}
#endif
