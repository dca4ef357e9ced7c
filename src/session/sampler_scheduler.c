#include "session/sampler_scheduler.h"

#include "analysis/analyse.h"
#include "analysis/hotspots/blame.h"

#include <math.h>

/*
 * Sampling pauses when the kernel gives level 1 less than this share of the time. It is a little
 * over half, since the share is checked only once a step.
 */
#define LEVEL_1_SHARE 0.52
/* The shortest window for a recent verdict, in seconds. Most groups are scheduled within it. */
#define RECENT 0.024

static double level_1_share(const struct ws_sampler_scheduler *scheduler, int type)
{
    const struct ws_measurement *measurement = scheduler->samplers->targets->measurement;
    double running = 0;
    double enabled = 0;
    for (size_t i = 0; i < scheduler->plan->groups.count; i++) {
        const struct ws_planned_group *planned = &scheduler->plan->groups.at[i];
        if (planned->type != type || !planned->level_1)
            continue;
        const struct ws_sum sum = ws_group_sum(&measurement->counts.groups.at[i], 0,
                                               ws_counts_whole(&measurement->counts));
        running += sum.running;
        enabled = fmax(enabled, sum.enabled);
    }
    return enabled > 0 ? running / enabled : 1;
}

static unsigned role_for(const struct ws_result *result)
{
    static const unsigned roles[] = {
        [WS_BLAME_BRANCHES] = WS_ROLE_BRANCHES, [WS_BLAME_LOADS] = WS_ROLE_LOADS};
    return roles[ws_blame_kind_for(&result->whole.verdict, true)];
}

static bool leads_topdown_group(const struct ws_sampler *sampler,
                                const struct ws_machine_type *type)
{
    return sampler->type == type && sampler->for_topdown && !sampler->is_sibling;
}

static bool is_standby_leader(const struct ws_sampler *sampler, const struct ws_machine_type *type)
{
    return sampler->type == type && !sampler->is_sibling && !(sampler->roles & WS_ROLE_TIME);
}

static bool takes_counter(const struct ws_sampler *sampler)
{
    return sampler->mechanism != WS_BY_IBS && sampler->mechanism != WS_BY_SPE;
}

static const struct ws_machine_type *type_at(const struct ws_sampler_scheduler *scheduler,
                                             int position)
{
    return &scheduler->samplers->targets->machine->types.at[position];
}

/* Chooses the samplers for the verdict's role, and as many top-down groups as there is room for. */
static struct ws_sampler_choice choose(const struct ws_sampler_scheduler *scheduler, int position,
                                       size_t rotation)
{
    const ws_sampler_list *all = &scheduler->samplers->plan->samplers;
    const struct ws_machine_type *type = type_at(scheduler, position);
    struct ws_sampler_choice choice = {0};
    size_t topdown_groups = 0;
    WS_EACH (sampler, *all) {
        topdown_groups += leads_topdown_group(sampler, type);
        if (is_standby_leader(sampler, type) && !sampler->for_topdown && takes_counter(sampler) &&
            sampler->roles & scheduler->roles.at[position] && choice.count < WS_MAX_SAMPLER_GROUPS)
            choice.at[choice.count++] = sampler;
    }
    const size_t room = WS_MAX_SAMPLER_GROUPS - choice.count;
    size_t next = rotation * room;
    WS_EACH (sampler, *all) {
        if (topdown_groups && leads_topdown_group(sampler, type) && next++ % topdown_groups < room)
            choice.at[choice.count++] = sampler;
    }
    return choice;
}

struct ws_sampler_choice ws_samplers_for_round(const struct ws_sampler_scheduler *scheduler,
                                               int type, size_t round)
{
    if (!scheduler || (size_t)type >= scheduler->roles.count)
        return (struct ws_sampler_choice){0};
    return choose(scheduler, type, round);
}

void ws_switch_sampler(struct ws_sampler_scheduler *scheduler, const struct ws_sampler *sampler,
                       bool on)
{
    struct ws_samplers *samplers = scheduler->samplers;
    const size_t position = (size_t)(sampler - samplers->plan->samplers.at);
    if (on && !sampler->for_topdown)
        scheduler->used |=
            sampler->roles &
            scheduler->roles.at[sampler->type - samplers->targets->machine->types.at];
    if (samplers->states[position].on != on)
        ws_samplers_switch(samplers, position, on);
}

/* Switches the samplers without time slices: IBS and SPE, and all where the kernel multiplexes. */
static void switch_type(struct ws_sampler_scheduler *scheduler, int position)
{
    const bool time_sliced = scheduler->plan->time_sliced;
    struct ws_sampler_choice choice = {0};
    if (!time_sliced && level_1_share(scheduler, position) >= LEVEL_1_SHARE)
        choice = choose(scheduler, position, scheduler->steps);
    WS_EACH (sampler, scheduler->samplers->plan->samplers) {
        if (!is_standby_leader(sampler, type_at(scheduler, position)) ||
            (time_sliced && takes_counter(sampler)))
            continue;
        bool on = !takes_counter(sampler) && sampler->roles & scheduler->roles.at[position];
        for (size_t i = 0; i < choice.count; i++)
            on |= choice.at[i] == sampler;
        ws_switch_sampler(scheduler, sampler, on);
    }
}

static struct ws_window recent_window(const struct ws_sampler_scheduler *scheduler,
                                      const struct ws_measurement *measurement)
{
    struct ws_window window = ws_counts_whole(&measurement->counts);
    const double since = fmin(scheduler->last_step_time, measurement->run.elapsed - RECENT);
    window.first = window.end - 1;
    while (window.first && ws_counts_slice_start(&measurement->counts, window.first) > since)
        window.first--;
    return window;
}

/*
 * The verdict of the whole run may reflect its start-up, and the recent one a passing phase. Either
 * could become the final verdict, so where they differ the samplers alternate between them.
 */
struct ws_error *ws_schedule_samplers(struct ws_sampler_scheduler *scheduler)
{
    const struct ws_measurement *measurement = scheduler->samplers->targets->measurement;
    WS_SCOPED_ARENA(scratch);
    ws_results so_far = {0};
    ws_results recent_results = {0};
    WS_TRY(ws_analyse_window(&scratch, scheduler->catalog, measurement,
                             ws_counts_whole(&measurement->counts), &so_far));
    WS_TRY(ws_analyse_window(&scratch, scheduler->catalog, measurement,
                             recent_window(scheduler, measurement), &recent_results));
    for (size_t type = 0; type < measurement->types.count; type++) {
        const unsigned whole = role_for(&so_far.at[type]);
        const unsigned recent = role_for(&recent_results.at[type]);
        if (type == scheduler->roles.count &&
            !WS_APPEND(&scheduler->samplers->arena, scheduler->roles, 0))
            return &ws_enomem;
        scheduler->roles.at[type] = recent && (!whole || scheduler->steps % 4) ? recent : whole;
        switch_type(scheduler, (int)type);
    }
    scheduler->steps++;
    scheduler->last_step_time = measurement->run.elapsed;
    return NULL;
}
