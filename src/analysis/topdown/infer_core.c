#include "analysis/topdown/infer_core.h"

#include "analysis/topdown/evaluate.h"
#include "base/text.h"
#include "catalog/spelling.h"

#include <math.h>
#include <string.h>

/* Candidates whose nodes differ by fewer percentage points than this give the same answer. */
#define AGREEMENT 0.5

/* The result of evaluating one core type of the counts with one core's formulas. */
struct core_trial {
    /* The core's name, which is NULL for the vocabulary alone. */
    const char *core;
    int recognised;
    bool has_core_events;
    bool impossible;
    int level_1;
    /* Among cores that agree, the lowest is chosen: fewer nodes, or more approximate ones. */
    long claim;
    /* The names, values and units of the available nodes. */
    ws_metric_values nodes;
};

struct cpu_candidate {
    const struct ws_core_file *cpu;
    struct core_trial *trials;
    int recognised;
    int impossible;
    int level_1;
};

typedef WS_VEC(struct cpu_candidate) candidate_list;
/* With more, confidence intervals are slow to find for each candidate, and too narrow to matter. */
#define MAX_SLICES_WITH_MARGINS 1000

struct inference {
    struct ws_arena *arena;
    struct ws_arena *scratch;
    struct ws_catalog *catalog;
    const struct ws_measurement *measurement;
    /* Every CPU is being tried, so most of the cores will not be needed again. */
    bool is_searching;
};

static bool is_hybrid_pmu(const char *pmu)
{
    return pmu && ws_skip_prefix_nocase(pmu, "cpu_");
}

/* A named event means the same on each of a phone's cores, which a raw code need not. */
static bool is_phone_with_named_events(const struct ws_measurement *measurement)
{
    bool named = measurement->run.tool == WS_TOOL_SIMPLEPERF;
    WS_EACH (group, measurement->counts.groups) {
        WS_EACH (counter, group->counters)
            named &= *counter->name != 'r' || strpbrk(counter->name, "-_");
    }
    return named;
}

/* It copies what it keeps, since the core does not outlast its trial. */
static void keep_outcome(struct ws_arena *arena, const struct ws_topdown *topdown,
                         struct core_trial *trial)
{
    trial->impossible = topdown->impossible;
    WS_EACH (node, topdown->nodes) {
        if (!ws_metric_available(node))
            continue;
        /* A lower bound is what a core falls back on, and no sign that the events are its own. */
        trial->level_1 += node->level == 1 && !node->lower_bound;
        trial->claim += 1000 - (node->caveats.count > 0);
        struct ws_unit unit = node->unit;
        unit.name = ws_copy(arena, unit.name);
        WS_PUSH(arena, trial->nodes,
                (struct ws_metric_value){
                    .name = ws_copy(arena, node->name), .value = node->value, .unit = unit});
    }
}

static struct ws_error *try_core(struct inference *inference, int type, const char *name,
                                 struct core_trial *trial)
{
    WS_SCRATCH_ARENA(scratch, inference->scratch);
    const struct ws_core *core = NULL;
    struct ws_view view;
    WS_TRY(inference->is_searching
               ? ws_catalog_trial_core(&scratch, inference->catalog, name, &core)
               : ws_catalog_core(inference->catalog, name, &core));
    WS_TRY(ws_view_init(&view, &scratch, inference->measurement, type, core));
    view.skips_margins = view.window.end > MAX_SLICES_WITH_MARGINS;
    *trial = (struct core_trial){
        .core = core->name, .recognised = view.recognised, .has_core_events = view.has_core_events};
    if (!view.has_core_events || (!view.recognised && !inference->measurement->run.cpu))
        return NULL;
    struct ws_topdown topdown;
    WS_TRY(ws_topdown_evaluate(&scratch, &view, view.window, WS_TREE_FROM_COUNTS, &topdown, NULL));
    keep_outcome(inference->scratch, &topdown, trial);
    return ws_arena_error(inference->scratch);
}

/* What --cpu takes for a core: its own name, or else a CPU that has only that core; or NULL. */
static const char *offered_name(const struct ws_catalog *catalog, const char *core)
{
    const struct ws_core_file *own = ws_catalog_file(catalog, core);
    if (own && ws_catalog_offers(catalog, own))
        return own->name;
    WS_EACH (file, catalog->files) {
        if (ws_catalog_offers(catalog, *file) &&
            ws_strings_find_nocase(&(*file)->inherits, core) >= 0)
            return (*file)->name;
    }
    return NULL;
}

static struct ws_error *ask_for_core_type(const struct inference *inference,
                                          const struct ws_core_file *cpu)
{
    struct ws_arena *scratch = inference->scratch;
    ws_strings ways = {0};
    WS_EACH (part, cpu->parts) {
        const char *name = offered_name(inference->catalog, part->core);
        if (name)
            ws_strings_add(scratch, &ways,
                           ws_strcaseeq(name, part->core)
                               ? ws_format(scratch, "--cpu %s", name)
                               : ws_format(scratch, "--cpu %s (which has %s)", name, part->core));
    }
    return ws_error_input("%s has several core types, and the events do not say which one "
                          "counted; %s%s%smeasure with the PMU's name, as in %s/EVENT/",
                          cpu->name, ways.count ? "name it with " : "",
                          ws_strings_join(scratch, &ways, ", ", " or "), ways.count ? ", or " : "",
                          cpu->parts.at->pmu);
}

/* If the PMU's name does not identify a hybrid CPU's core type, the best-matching one is used. */
static struct ws_error *try_cpu_on_type(struct inference *inference, const struct ws_core_file *cpu,
                                        int type, struct core_trial *trial)
{
    const char *name = ws_cpu_core_name(cpu, inference->measurement->types.at[type].pmu);
    if (name)
        return try_core(inference, type, name, trial);
    /* Without counts, nothing tells several unnamed core types apart. */
    if (inference->measurement->types.count > 1 && !inference->measurement->counts.groups.count)
        return try_core(inference, type, NULL, trial);
    bool tie = false;
    WS_EACH (part, cpu->parts) {
        struct core_trial other = {0};
        WS_TRY(try_core(inference, type, part->core, &other));
        if (part == cpu->parts.at || other.recognised > trial->recognised) {
            *trial = other;
            tie = false;
        } else {
            tie |= other.recognised == trial->recognised && other.core != trial->core &&
                   !is_phone_with_named_events(inference->measurement);
        }
    }
    return tie && trial->has_core_events ? ask_for_core_type(inference, cpu) : NULL;
}

static struct ws_error *try_cpu(struct inference *inference, const struct ws_core_file *cpu,
                                struct cpu_candidate *candidate)
{
    size_t types = inference->measurement->types.count;
    *candidate = (struct cpu_candidate){
        .cpu = cpu, .trials = WS_NEW(inference->scratch, struct core_trial, types)};
    if (!candidate->trials)
        return &ws_enomem;
    for (size_t type = 0; type < types; type++) {
        struct core_trial *trial = &candidate->trials[type];
        WS_TRY(try_cpu_on_type(inference, cpu, (int)type, trial));
        candidate->recognised += trial->recognised;
        candidate->impossible += trial->impossible;
        candidate->level_1 += trial->level_1;
    }
    return NULL;
}

static bool could_be(const struct ws_measurement *measurement, const struct ws_core_file *cpu)
{
    bool fits = true;
    WS_EACH (type, measurement->types)
        fits &= is_hybrid_pmu(type->pmu) ? cpu->parts.count && ws_cpu_core_name(cpu, type->pmu)
                                         : !cpu->parts.count;
    return fits;
}

/* Prefers more recognised events, then fewer impossible trees, then more level 1 nodes. */
static int compare_candidates(const struct cpu_candidate *left, const struct cpu_candidate *right)
{
    if (left->recognised != right->recognised)
        return left->recognised - right->recognised;
    if (left->impossible != right->impossible)
        return right->impossible - left->impossible;
    return left->level_1 - right->level_1;
}

/* Generic events tell no core from another, so the cores need not be loaded to try them. */
static bool has_only_generic_events(const struct inference *inference)
{
    bool generic = true;
    WS_EACH (group, inference->measurement->counts.groups) {
        for (size_t i = 0; generic && group->type != WS_NO_TYPE && i < group->counters.count; i++) {
            struct ws_spelling spelling;
            struct ws_event_code code;
            ws_error_destroy(
                ws_spelling_parse(inference->scratch, group->counters.at[i].name, &spelling));
            generic = spelling.name && ws_generic_event_find(spelling.name, &code);
        }
    }
    return generic;
}

static struct ws_error *find_candidates(struct inference *inference, candidate_list *best)
{
    if (has_only_generic_events(inference))
        return NULL;
    inference->is_searching = true;
    WS_EACH (cpu, inference->catalog->files) {
        struct cpu_candidate candidate;
        if (!ws_catalog_offers(inference->catalog, *cpu) || !could_be(inference->measurement, *cpu))
            continue;
        WS_TRY(try_cpu(inference, *cpu, &candidate));
        int order = best->count ? compare_candidates(&candidate, best->at) : 1;
        if (!candidate.recognised || order < 0)
            continue;
        if (order > 0)
            best->count = 0;
        WS_PUSH(inference->scratch, *best, candidate);
    }
    return NULL;
}

static bool nodes_agree(const ws_metric_values *left, const ws_metric_values *right)
{
    WS_EACH (metric, *left) {
        const struct ws_metric_value *other = ws_metric_values_find(right, metric->name);
        if (other && (fabs(metric->value - other->value) > AGREEMENT ||
                      !ws_unit_equal(metric->unit, other->unit)))
            return false;
    }
    return true;
}

static struct ws_error *choose_among(struct inference *inference, const candidate_list *candidates,
                                     size_t type, struct ws_core_choice *choice)
{
    const struct core_trial *safest = &candidates->at->trials[type];
    ws_strings cores = {0};
    WS_EACH (candidate, *candidates) {
        const struct core_trial *trial = &candidate->trials[type];
        WS_PUSH(inference->arena, choice->candidates, candidate->cpu->name);
        ws_strings_add_nocase(inference->scratch, &cores, trial->core);
        WS_EACH (other, *candidates)
            choice->ambiguous |= !nodes_agree(&trial->nodes, &other->trials[type].nodes);
        if (trial->claim < safest->claim)
            safest = trial;
    }
    const struct ws_core_file *family = ws_catalog_common_family(inference->catalog, &cores);
    choice->core_name = family ? family->name : NULL;
    WS_TRY(ws_catalog_core(inference->catalog, choice->ambiguous ? choice->core_name : safest->core,
                           &choice->core));
    choice->title = family ? family->title : NULL;
    choice->cpu = candidates->count == 1 ? candidates->at->cpu->name : choice->core_name;
    return NULL;
}

static void name_choice(struct ws_core_choice *choice, const char *cpu)
{
    choice->core_name = choice->core->name;
    choice->title = choice->core->title;
    choice->cpu = cpu ? cpu : choice->core_name;
}

static struct ws_error *choose_given(struct inference *inference, const struct ws_core_file *cpu,
                                     struct ws_core_choice *choices)
{
    struct cpu_candidate given;
    candidate_list better = {0};
    WS_TRY(try_cpu(inference, cpu, &given));
    if (!cpu->parts.count && inference->measurement->types.count > 1 &&
        is_hybrid_pmu(inference->measurement->types.at->pmu))
        return ws_error_input("%s has several core types, but %s has one; name a hybrid CPU, or "
                              "leave out --cpu",
                              inference->measurement->run.input, cpu->name);
    if (!given.level_1 && !given.impossible && inference->measurement->types.count == 1)
        WS_TRY(find_candidates(inference, &better));
    for (size_t type = 0; type < inference->measurement->types.count; type++) {
        struct ws_core_choice *choice = &choices[type];
        WS_TRY(ws_catalog_core(inference->catalog, given.trials[type].core, &choice->core));
        name_choice(choice, cpu->name);
        choice->mixed = choice->core->vendor == WS_VENDOR_ARM && cpu->parts.count > 1 &&
                        !ws_cpu_core_name(cpu, inference->measurement->types.at[type].pmu);
        if (choice->mixed)
            choice->title = cpu->title;
        WS_EACH (candidate, better) {
            if (candidate->recognised > given.recognised && candidate->level_1)
                WS_PUSH(inference->arena, choice->candidates, candidate->cpu->name);
        }
        choice->contradicted = choice->candidates.count > 0;
    }
    return NULL;
}

/* Simulated counts use the simulator's own events and formulas, whichever core was modelled. */
static struct ws_error *choose_simulated(struct ws_catalog *catalog,
                                         const struct ws_measurement *measurement,
                                         struct ws_core_choice *choice)
{
    const char *core = measurement->types.count ? measurement->types.at->core : NULL;
    const struct ws_core_file *file = core ? ws_catalog_file(catalog, core) : NULL;
    choice->cpu = measurement->run.cpu;
    choice->core_name = core;
    choice->title = file ? file->title : measurement->run.model->title;
    return ws_catalog_core(catalog, WS_SIMULATOR_CORE, &choice->core);
}

struct ws_error *ws_choose_cores(struct ws_arena *arena, struct ws_catalog *catalog,
                                 const struct ws_measurement *measurement,
                                 struct ws_core_choice *choices)
{
    if (measurement->run.model)
        return choose_simulated(catalog, measurement, choices);
    WS_SCOPED_ARENA(scratch);
    struct inference inference = {
        .arena = arena, .scratch = &scratch, .catalog = catalog, .measurement = measurement};
    const struct ws_core_file *cpu =
        measurement->run.cpu ? ws_catalog_file(catalog, measurement->run.cpu) : NULL;
    bool detected = measurement->types.count && measurement->types.at->core;
    candidate_list candidates = {0};
    if (cpu && !detected && measurement->types.count)
        return choose_given(&inference, cpu, choices);
    if (!detected && measurement->types.count)
        WS_TRY(find_candidates(&inference, &candidates));
    for (size_t type = 0; type == 0 || type < measurement->types.count; type++) {
        if (candidates.count) {
            WS_TRY(choose_among(&inference, &candidates, type, &choices[type]));
            continue;
        }
        WS_TRY(ws_catalog_core(catalog, detected ? measurement->types.at[type].core : NULL,
                               &choices[type].core));
        name_choice(&choices[type], measurement->run.cpu);
        if (cpu && !choices[type].title)
            choices[type].title = cpu->title;
    }
    return ws_arena_error(&scratch);
}
