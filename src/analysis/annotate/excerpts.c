#include "analysis/annotate/excerpts.h"

#include "analysis/annotate/annotator.h"
#include "base/order.h"
#include "base/text.h"

enum {
    MAX_FUNCTIONS = 100,
    /* The limit for each table of instructions. */
    MAX_SITES = 200,
    /* The first two bound one function's excerpt, and the third all of them. */
    MIN_INSTRUCTIONS = 30,
    MAX_INSTRUCTIONS = 1000,
    MAX_TOTAL_INSTRUCTIONS = 24000,
};
/* A fraction of the costliest function's cost. Cheaper functions would only bloat the page. */
#define MIN_WEIGHT 0.0005

struct hot_function {
    struct {
        uint64_t address;
        uint64_t file;
    } key;
    struct ws_hot_function hot;
    struct ws_named_code named;
};

struct excerpt_chooser {
    struct ws_annotator annotator;
    const struct ws_hotspots *hotspots;
    struct ws_binaries *binaries;
    /* Only the functions that a filter left in the table may be quoted. */
    bool is_restricted;
    WS_TABLE(struct hot_function) functions;
};

/* NULL where no function is known. */
static struct hot_function *function_at(struct excerpt_chooser *chooser, uint32_t number,
                                        uint64_t address)
{
    const struct ws_module *module = chooser->binaries->profile->modules.at[number];
    struct ws_binary *binary = ws_module_binary(chooser->binaries, number);
    const struct ws_symbol *body = binary ? ws_binary_body(binary, address) : NULL;
    struct hot_function *function =
        body ? WS_ROW(chooser->annotator.scratch, chooser->functions, body->address,
                      ws_module_identity(chooser->binaries, module))
             : NULL;
    if (function && !function->hot.binary)
        function->hot =
            (struct ws_hot_function){.key = {.symbol = body, .module = module}, .binary = binary};
    return function;
}

static void add_costs(struct excerpt_chooser *chooser)
{
    struct ws_annotator *annotator = &chooser->annotator;
    const struct ws_profile *profile = chooser->binaries->profile;
    const ws_location_costs costs =
        ws_annotation_columns(annotator, profile, chooser->hotspots->column_of);
    WS_EACH (each, costs) {
        const struct ws_site site = ws_location_site(chooser->binaries, each->location);
        struct hot_function *function = function_at(chooser, site.module_index, site.address);
        if (!function)
            continue;
        WS_PUSH(
            annotator->scratch, function->hot.hits,
            (struct ws_hit){.address = site.address, .column = each->column, .cost = each->cost});
        if (!each->column)
            function->hot.weight +=
                (double)(each->cost.period ? each->cost.period : each->cost.samples);
    }
}

/* A site has only its module's name, which several files can share. */
static void name_site(struct excerpt_chooser *chooser, const struct ws_code_site *site)
{
    const struct ws_binaries *binaries = chooser->binaries;
    for (uint32_t i = 0; site->module && i < binaries->opened.count; i++) {
        if (!binaries->opened.at[i] ||
            strcmp(binaries->profile->modules.at[i]->name, site->module) != 0)
            continue;
        struct hot_function *function = function_at(chooser, i, site->address);
        if (function && ws_streq(function->hot.key.symbol->name, site->function))
            WS_PUSH(chooser->annotator.scratch, function->named.addresses, site->address);
    }
}

static void name_loads(struct excerpt_chooser *chooser, const struct ws_load_table *table)
{
    for (size_t i = 0; i < table->rows.count && i < MAX_SITES; i++)
        name_site(chooser, &table->rows.at[i].site);
}

static void name_sites(struct excerpt_chooser *chooser, const struct ws_blame *blame)
{
    const struct ws_branch_report *branches = chooser->hotspots->branches;
    const struct ws_load_report *loads = chooser->hotspots->loads;
    for (size_t i = 0; blame && i < blame->rows.count; i++)
        name_site(chooser, &blame->rows.at[i].site);
    for (size_t i = 0; branches && i < branches->rows.count && i < MAX_SITES; i++)
        name_site(chooser, &branches->rows.at[i].site);
    if (!loads)
        return;
    name_loads(chooser, &loads->loads);
    name_loads(chooser, &loads->stores);
    for (size_t i = 0; i < loads->lines.count && i < MAX_SITES; i++) {
        WS_EACH (use, loads->lines.at[i].uses)
            name_site(chooser, &use->site);
    }
}

/* The page shares source, so a function that a filter took out of the table is not quoted. */
static bool is_listed(const struct ws_hotspots *hotspots, const struct ws_hot_function *hot)
{
    const struct ws_symbol *body = hot->key.symbol;
    WS_EACH (row, hotspots->functions) {
        uint64_t address = 0;
        const char *name = row->cells[WS_KEY_FUNCTION];
        if (name && ws_streq(row->cells[WS_KEY_MODULE], hot->key.module->name) &&
            (strcmp(name, body->name) == 0 ||
             (ws_parse_u64(name, &address) && address - body->address < body->size)))
            return true;
    }
    return false;
}

/*
 * The function whose code has that line. The line may be inlined into several, of which this takes
 * the costliest; and it may only call others, so that its function has no samples of its own.
 */
static struct hot_function *function_with(struct excerpt_chooser *chooser,
                                          const struct ws_user_line *where)
{
    const struct ws_profile *profile = chooser->binaries->profile;
    ws_source_lines frames = {0};
    struct ws_site best = {0};
    double best_weight = -1;
    for (uint32_t location = 0; location < profile->locations.count; location++) {
        const struct ws_module *module =
            profile->modules.at[profile->locations.at[location].key.module];
        if (!ws_streq(module->name, where->module))
            continue;
        const struct ws_site site = ws_location_site(chooser->binaries, location);
        const struct hot_function *function = function_at(chooser, site.module_index, site.address);
        if (!function || function->hot.weight <= best_weight)
            continue;
        frames.count = 0;
        ws_binary_source(site.binary, site.address, chooser->annotator.scratch, &frames);
        /* No sample need fall on the very line, as at a branch whose cost is sampled after it. */
        bool found = ws_frames_include(&frames, where);
        WS_EACH (frame, frames)
            found |=
                ws_streq(frame->function, where->function) && ws_streq(frame->file, where->file);
        if (found || ws_streq(function->hot.key.symbol->name, where->function)) {
            best = site;
            best_weight = function->hot.weight;
        }
    }
    return best.binary ? function_at(chooser, best.module_index, best.address) : NULL;
}

static void name_line(struct excerpt_chooser *chooser, const struct ws_user_line *where)
{
    struct hot_function *function =
        where->file && where->line ? function_with(chooser, where) : NULL;
    if (function && (!chooser->is_restricted || is_listed(chooser->hotspots, &function->hot)))
        WS_PUSH(chooser->annotator.scratch, function->named.lines, where);
}

static void name_lines(struct excerpt_chooser *chooser, const struct ws_result *result)
{
    WS_EACH (place, result->places)
        name_line(chooser, &place->where);
    for (size_t i = 0; i < result->findings.count && i < MAX_SITES; i++)
        name_line(chooser, &result->findings.at[i].where);
    for (size_t i = 0; i < result->loops.count && i < MAX_SITES; i++)
        name_line(chooser, &result->loops.at[i].where);
}

static int by_weight(const void *left, const void *right)
{
    const struct hot_function *one = *(struct hot_function *const *)left;
    const struct hot_function *other = *(struct hot_function *const *)right;
    const int order = WS_COMPARE(other->hot.weight, one->hot.weight);
    return order ? order : WS_COMPARE(one, other);
}

static void quote(struct excerpt_chooser *chooser, struct ws_excerpts *excerpts)
{
    size_t budget = MAX_TOTAL_INSTRUCTIONS;
    struct ws_annotator *annotator = &chooser->annotator;
    WS_VEC(struct hot_function *) ranked = {0};
    WS_EACH (function, chooser->functions)
        WS_PUSH(annotator->scratch, ranked, function);
    WS_SORT(ranked, by_weight);
    const double min_weight = ranked.count ? MIN_WEIGHT * ranked.at[0]->hot.weight : 0;
    size_t chosen = 0;
    bool more = false;
    WS_EACH (function, ranked) {
        const bool room = chosen < MAX_FUNCTIONS && (*function)->hot.weight >= min_weight;
        const bool listed = (room || !more) && is_listed(chooser->hotspots, &(*function)->hot);
        const struct ws_named_code *named = &(*function)->named;
        if (named->addresses.count || named->lines.count || (room && listed))
            ranked.at[chosen++] = *function;
        else
            more |= listed;
    }
    for (size_t i = 0; i < chosen; i++) {
        /* The costliest get the most room, and what one does not need goes to the next. */
        const size_t share = 3 * budget / (chosen - i + 2);
        const size_t capped = share < MAX_INSTRUCTIONS ? share : MAX_INSTRUCTIONS;
        const size_t room = capped > MIN_INSTRUCTIONS ? capped : MIN_INSTRUCTIONS;
        const struct ws_excerpt excerpt =
            ws_excerpt_of(annotator, &ranked.at[i]->hot, &ranked.at[i]->named, room);
        WS_PUSH(annotator->arena, excerpts->functions, excerpt);
        const size_t used = excerpt.function.rows.count;
        budget -= used < budget ? used : budget;
    }
    excerpts->incomplete = more;
}

struct ws_error *ws_take_excerpts(struct ws_arena *arena, struct ws_binaries *binaries,
                                  const struct ws_profile_query *options, struct ws_result *result)
{
    struct ws_excerpts *excerpts = WS_NEW(arena, struct ws_excerpts, 1);
    if (!excerpts)
        return &ws_enomem;
    const struct ws_annotate_options annotate = {.syntax = options->syntax,
                                                 .source_directories = options->source_directories,
                                                 .symfs = ws_symbols_symfs(binaries->symbols)};
    struct ws_annotation annotation = {0};
    WS_SCOPED_ARENA(scratch);
    struct excerpt_chooser chooser = {.annotator = {.arena = arena,
                                                    .scratch = &scratch,
                                                    .options = &annotate,
                                                    .annotation = &annotation},
                                      .hotspots = result->hotspots,
                                      .binaries = binaries,
                                      .is_restricted = result->hotspots->filtered ||
                                                       options->table.functions.count,
                                      .functions.table.arena = &scratch};
    add_costs(&chooser);
    WS_TRY(ws_arena_error(arena));
    name_sites(&chooser, result->blame);
    name_lines(&chooser, result);
    quote(&chooser, excerpts);
    WS_EACH (event, annotation.events)
        WS_PUSH(arena, excerpts->events, *event);
    result->excerpts = excerpts;
    result->quotes_private_source |= chooser.annotator.files.any_private;
    WS_TRY(ws_binaries_error(binaries));
    return ws_arena_error(&scratch);
}
