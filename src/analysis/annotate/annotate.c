/* Adds up the samples by function, and chooses the functions to show. */
#include "analysis/annotate/annotate.h"

#include "analysis/branches/branches.h"
#include "analysis/memory/loads.h"
#include "base/names.h"
#include "base/order.h"
#include "base/text.h"

#include <string.h>

typedef WS_VEC(struct ws_hot_function *) hot_list;

static const char *name_of(const struct ws_hot_function *hot)
{
    return hot->key.symbol ? hot->key.symbol->name : "[unknown]";
}

static void explain_events(struct ws_annotator *annotator, const struct ws_profile *profile)
{
    struct ws_arena *arena = annotator->arena;
    struct ws_annotation *annotation = annotator->annotation;
    ws_strings skidding = {0};
    ws_strings read = {0};
    WS_EACH (event, annotation->events) {
        if (event->skids)
            ws_strings_add(arena, &skidding, event->name);
    }
    WS_EACH (event, profile->events) {
        if (event->cost.samples && event->mechanism == WS_BY_COUNTING)
            ws_strings_add(arena, &read, event->name);
    }
    if (skidding.count)
        WS_PUSH(arena, annotation->notes,
                ws_format(arena,
                          "Samples of %s skid: they land after the instruction that caused them, "
                          "so look at what ran just before a costly one.",
                          ws_strings_join(arena, &skidding, ", ", " and ")));
    if (read.count)
        WS_PUSH(
            arena, annotation->notes,
            ws_format(arena,
                      "The counts of %s were read when another event was sampled: they describe "
                      "the time since the last sample, not the instruction beside them.",
                      ws_strings_join(arena, &read, ", ", " and ")));
}

static int by_weight(const void *left, const void *right)
{
    const struct ws_hot_function *one = *(struct ws_hot_function *const *)left;
    const struct ws_hot_function *other = *(struct ws_hot_function *const *)right;
    return one->weight != other->weight ? WS_COMPARE(other->weight, one->weight)
                                        : WS_COMPARE(one, other);
}

static hot_list rank_functions(struct ws_annotator *annotator, struct ws_binaries *binaries,
                               const ws_location_costs *costs)
{
    struct ws_arena *scratch = annotator->scratch;
    WS_TABLE(struct ws_hot_function) table = {.table.arena = scratch};
    WS_EACH (each, *costs) {
        const struct ws_site site = ws_location_site(binaries, each->location);
        struct ws_hot_function *hot =
            site.binary ? WS_ROW(scratch, table, site.function, site.module) : NULL;
        if (!hot)
            continue;
        hot->binary = site.binary;
        if (!each->column || !annotator->ranks_by_first)
            hot->weight +=
                ws_cost_percent(each->cost, annotator->annotation->events.at[each->column].cost);
        WS_PUSH(
            scratch, hot->hits,
            (struct ws_hit){.address = site.address, .column = each->column, .cost = each->cost});
    }
    hot_list ranked = {0};
    WS_EACH (hot, table)
        WS_PUSH(scratch, ranked, hot);
    WS_SORT(ranked, by_weight);
    return ranked;
}

/* The compiler's parts of a function, such as f.cold, and its versions, such as f@@V2, count. */
static bool is_named(const char *name, const char *typed)
{
    const size_t length = strlen(typed);
    return strncmp(name, typed, length) == 0 && strcmp(name + length, "@plt") != 0 &&
           (!name[length] || name[length] == '.' || name[length] == '@');
}

/* "lookup" for store::Table<int>::lookup, and for lookup<int>. */
static bool is_named_in_short(const char *name, const char *typed)
{
    if (ws_is_name_of(typed, name))
        return true;
    const size_t length = strlen(typed);
    int depth = 0;
    for (const char *at = name; *at; at++) {
        const bool starts_part = at == name || (at[-1] == ':' && depth == 0);
        if (starts_part && strncmp(at, typed, length) == 0 &&
            (!at[length] || (at[length] == '<' && ws_ends_with(at, ">"))))
            return true;
        depth += (*at == '<') - (*at == '>');
    }
    return false;
}

static bool has_inlined(const struct ws_hot_function *hot, const char *typed)
{
    WS_SCOPED_ARENA(scratch);
    ws_source_lines frames = {0};
    WS_EACH (hit, hot->hits) {
        frames.count = 0;
        ws_binary_inlined(hot->binary, hit->address, &scratch, &frames);
        for (size_t i = 0; i + 1 < frames.count; i++) {
            if (frames.at[i].function && is_named_in_short(frames.at[i].function, typed))
                return true;
        }
    }
    return false;
}

enum match {
    BY_NAME,
    BY_SHORT_NAME,
    BY_INLINED_NAME,
    MATCHES
};

static bool matches(const struct ws_hot_function *hot, const char *typed, enum match match)
{
    if (match == BY_INLINED_NAME)
        return has_inlined(hot, typed);
    return match == BY_NAME ? is_named(name_of(hot), typed)
                            : is_named_in_short(name_of(hot), typed);
}

static struct ws_error *no_such_function(struct ws_arena *arena, const hot_list *ranked,
                                         const char *typed)
{
    struct ws_suggestion suggestion = {.typed = typed};
    const char *advice = "`whystall report` lists the functions that have some";
    for (size_t i = 0; i < ranked->count; i++) {
        const struct ws_hot_function *hot = ranked->at[i];
        const char *scope = strrchr(name_of(hot), ':');
        ws_suggestion_offer(&suggestion, ws_readable_name(arena, name_of(hot)));
        if (scope && scope[1])
            ws_suggestion_offer(&suggestion, scope + 1);
        if (i == 0 && ws_is_unnamed_code(name_of(hot)))
            advice = ws_format(arena,
                               "it may be in %s, whose symbols are lacking; `whystall "
                               "annotate` alone says why",
                               hot->key.module->name);
    }
    return ws_error_input(
        "%s", ws_printable(arena, ws_format(arena, "no samples fell in '%s'; %s", typed,
                                            ws_suggestion_text(arena, &suggestion, advice))));
}

struct expected_addresses {
    struct {
        struct ws_binary *binary;
    } key;
    ws_addresses addresses;
};

/* Only the DWARF of these functions is then kept. */
static void expect_functions(struct ws_arena *scratch, const hot_list *ranked, bool only_chosen)
{
    WS_TABLE(struct expected_addresses) binaries = {.table.arena = scratch};
    WS_EACH (each, *ranked) {
        const struct ws_hot_function *hot = *each;
        struct expected_addresses *expected = (hot->chosen || !only_chosen) && hot->key.symbol
                                                  ? WS_ROW(scratch, binaries, hot->binary)
                                                  : NULL;
        for (size_t i = 0; expected && i < hot->hits.count; i++)
            WS_PUSH(scratch, expected->addresses, hot->hits.at[i].address);
    }
    WS_EACH (expected, binaries)
        ws_binary_expect(expected->key.binary, expected->addresses, only_chosen);
}

static struct ws_error *choose_by_name(struct ws_annotator *annotator, const hot_list *ranked,
                                       const char *typed)
{
    for (enum match match = BY_NAME; *typed && match < MATCHES; match++) {
        if (match == BY_INLINED_NAME)
            expect_functions(annotator->scratch, ranked, false);
        bool found = false;
        WS_EACH (hot, *ranked) {
            if (matches(*hot, typed, match))
                found = (*hot)->chosen = true;
        }
        if (found && match == BY_INLINED_NAME)
            WS_PUSH(annotator->arena, annotator->annotation->notes,
                    ws_format(annotator->arena,
                              "%s was inlined; these are the functions that hold it.", typed));
        if (found)
            return NULL;
    }
    return no_such_function(annotator->scratch, ranked, typed);
}

static void annotate_function(struct ws_annotator *annotator, struct ws_hot_function *hot)
{
    struct ws_arena *arena = annotator->arena;
    struct ws_annotated_function function = {
        .name = ws_copy(arena, name_of(hot)),
        .module = ws_copy(arena, hot->key.module->name),
        .has_address = hot->key.symbol != NULL,
        .address = hot->key.symbol ? hot->key.symbol->address : 0,
        .costs = WS_NEW(arena, struct ws_cost, annotator->annotation->events.count),
    };
    if (!function.costs)
        return;
    WS_EACH (hit, hot->hits)
        ws_cost_add(&function.costs[hit->column], hit->cost);
    ws_annotate_code(annotator, hot, &function);
    ws_annotate_source(annotator, hot, &function);
    WS_PUSH(arena, annotator->annotation->functions, function);
}

static void add_notes(struct ws_annotator *annotator, struct ws_binaries *binaries,
                      const ws_results *saved)
{
    struct ws_arena *arena = annotator->arena;
    WS_EACH (result, *saved) {
        if (result->hotspots)
            ws_annotation_add_notes(arena, result->hotspots->branches, result->hotspots->loads,
                                    annotator->annotation);
        /* Their shares are of the whole run. */
        if (!binaries->profile->filtered)
            ws_annotation_add_loops(arena, &result->loops, annotator->annotation);
    }
    if (saved->count)
        return;
    WS_CLEANUP(ws_code_deinit)
    struct ws_code code = {
        .arena = arena, .binaries = binaries, .syntax = annotator->options->syntax};
    const struct ws_load_report *loads = ws_report_loads(&code, NULL, true, false);
    const struct ws_branch_report *branches = ws_report_branches(&code, NULL, false, false);
    ws_annotation_add_notes(arena, branches, loads, annotator->annotation);
}

struct ws_error *ws_annotate(struct ws_arena *arena, const struct ws_measurement *measurement,
                             const ws_results *saved, const struct ws_annotate_options *options,
                             struct ws_annotation *annotation)
{
    const struct ws_profile *profile = measurement->profile;
    struct ws_binaries *binaries = measurement->binaries;
    if (!profile)
        return ws_error_no_profile(annotation->input, saved->count ? saved->at->hotspots : NULL,
                                   "annotated");
    WS_SCOPED_ARENA(scratch);
    struct ws_annotator annotator = {
        .arena = arena, .scratch = &scratch, .options = options, .annotation = annotation};
    const ws_location_costs costs = ws_annotation_columns(&annotator, profile, NULL);
    explain_events(&annotator, profile);
    const hot_list ranked = rank_functions(&annotator, binaries, &costs);
    WS_TRY(ws_arena_error(&scratch));
    if (!ranked.count && !profile->warnings.count)
        return ws_error_input("there is nothing to annotate, as %s has no samples; measure a "
                              "longer run",
                              annotation->input);
    /* The profile's warnings give the cause: a filter, damage, a trace, or too short a run. */
    if (!ranked.count)
        return ws_error_input("there is nothing to annotate. %s",
                              ws_strings_join(&scratch, &profile->warnings, " ", " "));
    WS_EACH (typed, options->functions)
        WS_TRY(choose_by_name(&annotator, &ranked, *typed));
    for (size_t i = 0; i < ranked.count && !options->functions.count; i++)
        ranked.at[i]->chosen = i < options->top;
    expect_functions(&scratch, &ranked, true);
    for (size_t i = 0; i < ranked.count; i++) {
        if (ranked.at[i]->chosen)
            annotate_function(&annotator, ranked.at[i]);
    }
    annotation->quotes_private_source = annotator.files.any_private;
    add_notes(&annotator, binaries, saved);
    WS_EACH (warning, profile->warnings)
        WS_PUSH(arena, annotation->warnings, ws_copy(arena, *warning));
    WS_TRY(ws_arena_error(&scratch));
    return ws_finish_lookups(arena, binaries, &annotation->warnings);
}
