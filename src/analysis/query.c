#include "analysis/query.h"

#include "analysis/topdown/clusters.h"
#include "base/text.h"

enum {
    /* Further rows can be rebuilt from the profile that is saved with these. */
    RUN_ROWS = 200
};

void ws_query_run_tables(struct ws_profile_query *options)
{
    options->functions = options->trees = options->hot_instructions = options->lines = true;
    options->top = RUN_ROWS;
}

bool ws_query_wants_stacks(const struct ws_profile_query *options)
{
    return options->table.children || options->call_tree == WS_YES || options->stacks ||
           options->locations || options->callers_of;
}

static bool reshapes(const struct ws_profile_query *options)
{
    const struct ws_table_shape *table = &options->table;
    return (table->keys.count && !options->default_keys) || table->hierarchy || table->children ||
           table->charge_inlined || table->functions.count || options->call_tree == WS_YES ||
           options->raw || options->callers_of;
}

bool ws_query_needs_profile(const struct ws_profile_query *options)
{
    return reshapes(options) || options->stacks || options->locations || options->for_page;
}

static struct ws_error *check_tables(const struct ws_profile_query *options,
                                     const struct ws_measurement *measurement,
                                     const struct ws_hotspots *saved, const char *name)
{
    const struct ws_profile *profile = measurement->profile;
    if (profile && (!profile->is_saved || profile->simulated_width))
        return NULL;
    if ((options->branches == WS_YES || options->loads == WS_YES) && profile && profile->filtered)
        return ws_error_input("%s keeps its branches and loads only as tables, which cannot be "
                              "filtered; leave out the filter",
                              name);
    if (options->branches == WS_YES && !(saved && saved->branches))
        return ws_error_input("%s has no branches; give a perf.data recording, such as `whystall "
                              "record -e branch-misses` makes",
                              name);
    if (options->loads == WS_YES && !(saved && saved->loads))
        return ws_error_input(
            "%s has no loads; give a perf.data recording, such as `whystall record -d` makes",
            name);
    return NULL;
}

struct ws_error *ws_query_check(const struct ws_query *query,
                                const struct ws_measurement *measurement, const char *name)
{
    const struct ws_profile_query *options = &query->profile;
    const struct ws_hotspots *saved = query->saved.count ? query->saved.at->hotspots : NULL;
    const struct ws_profile *profile = measurement->profile;
    if (profile && !measurement->counts.groups.count && ws_selection_has_names(&query->selection))
        return ws_error_input("%s has samples, not the counts that -n NODE, -m and -M choose from; "
                              "leave those out, or use `whystall stat`",
                              name);
    WS_TRY(check_tables(options, measurement, saved, name));
    const bool lacks_stacks = options->stacks && !(saved && saved->stacks.count);
    if (!profile && (reshapes(options) || options->locations || lacks_stacks))
        return ws_error_no_profile(name, saved, "sorted or exported");
    WS_EACH (key, options->table.keys) {
        if (profile && !options->default_keys)
            WS_TRY(ws_check_task_key(profile, (enum ws_sort_key) * key, name));
    }
    return NULL;
}

static void apply_selection(const struct ws_selection *asked, struct ws_selection *selection)
{
    if (asked->level)
        selection->level = asked->level;
    if (ws_selection_has_names(asked)) {
        selection->checked = false;
        selection->nodes = asked->nodes;
        selection->groups = asked->groups;
        selection->metrics = asked->metrics;
    }
}

static void apply_cpu(struct ws_arena *arena, const struct ws_cpu_choice *cpu,
                      struct ws_measurement *measurement)
{
    struct ws_run_info *run = &measurement->run;
    const bool other = !ws_strcaseeq(run->cpu, cpu->file->name);
    const bool contradicted = other && run->cpu && run->machine.id;
    if (contradicted)
        WS_PUSH(arena, measurement->warnings,
                ws_format(arena, "This was measured on %s, not on %s; leave out --cpu.", run->cpu,
                          cpu->file->name));
    WS_EACH (type, measurement->types) {
        if (other)
            *type = (struct ws_core_type){
                .pmu = type->pmu, .slots = type->slots, .guessed = contradicted};
        if (other || cpu->revision >= 0)
            type->revision = cpu->revision;
    }
    run->cpu = cpu->file->name;
    ws_split_clusters(arena, cpu->file, measurement);
}

struct ws_measurement *ws_query_apply(struct ws_arena *arena, const struct ws_query *query,
                                      const struct ws_measurement *measurement)
{
    struct ws_measurement *copy = WS_NEW(arena, struct ws_measurement, 1);
    if (!copy)
        return NULL;
    *copy = (struct ws_measurement){.run = measurement->run,
                                    .counts = measurement->counts,
                                    .regions = measurement->regions,
                                    .profile = measurement->profile};
    WS_EACH (type, measurement->types)
        WS_PUSH(arena, copy->types, *type);
    WS_EACH (warning, measurement->warnings)
        WS_PUSH(arena, copy->warnings, *warning);
    apply_selection(&query->selection, &copy->run.selection);
    if (query->smt_on != WS_UNKNOWN)
        copy->run.machine.smt_on = query->smt_on;
    if (query->cpu.file)
        apply_cpu(arena, &query->cpu, copy);
    if (copy->counts.slicing == WS_SLICES_INTERVALS)
        ws_counts_keep_sums(arena, &copy->counts);
    return arena->failed ? NULL : copy;
}
