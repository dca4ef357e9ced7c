#include "analysis/findings/threads.h"
#include "base/text.h"

/* A loop that runs nearly as fast as the model of one core says is not slowed by another. */
#define HARMLESS_EXPLAINED_PERCENT 75.0

enum {
    MAX_LOOP_BYTES = 256
};

/* The hottest loop there whose pace was measured; or NULL. */
static const struct ws_checked_loop *checked_loop_at(const struct ws_evidence *evidence,
                                                     uint32_t location)
{
    const ws_checked_loops loops = ws_checked_loops_of(&evidence->result->measurement->run);
    const struct ws_site site = ws_location_site(evidence->binaries, location);
    if (!site.function)
        return NULL;
    WS_EACH (loop, loops) {
        if (ws_streq(loop->module, site.module->name) &&
            ws_streq(loop->function, site.function->name) &&
            site.address - loop->address + MAX_LOOP_BYTES < UINT64_C(2) * MAX_LOOP_BYTES)
            return loop;
    }
    return NULL;
}

static void report(struct ws_thread_evidence *threads, const struct ws_charge_group *group,
                   enum ws_sharing sharing)
{
    struct ws_arena *arena = threads->evidence->arena;
    const struct ws_activity *activity = group->at_address->activity;
    const struct ws_checked_loop *loop =
        checked_loop_at(threads->evidence, activity->sample->location);
    if (loop && loop->explained_percent >= HARMLESS_EXPLAINED_PERCENT)
        return;
    const struct ws_variable_name own = ws_variable_of_group(threads, group);
    const struct ws_variable_name other =
        ws_name_variable(arena, &threads->activities, activity->sample, activity->other_address);
    const bool is_lower = activity->address <= activity->other_address;
    const char *paced = loop ? "paced" : "unpaced";
    /* A model that is not calibrated can be far off for atomics, so its pace gives no speedup. */
    struct ws_finding *finding = ws_add_group_finding(
        threads, group, sharing == WS_SHARING_TRUE ? "true_sharing" : "false_sharing",
        sharing == WS_SHARING_MIXED ? "mixed" : paced,
        sharing != WS_SHARING_TRUE && own.symbol ? own.symbol : own.name,
        WS_FACTS({"variable", own.phrase}, {"lower", is_lower ? own.phrase : other.phrase},
                 {"higher", is_lower ? other.phrase : own.phrase},
                 {"iteration", loop ? ws_format(arena, "%.1f ns", loop->measured_ns) : ""}));
    if (finding && loop)
        finding->explained_percent = loop->explained_percent;
}

void ws_find_sharing(struct ws_thread_evidence *threads)
{
    const ws_charges all = ws_charges_of_kind(threads, WS_SHARES_LINE);
    for (enum ws_sharing sharing = WS_SHARING_FALSE; sharing <= WS_SHARING_MIXED; sharing++) {
        ws_charges charges = {0};
        WS_EACH (charge, all) {
            if (charge->activity->sharing == sharing)
                WS_PUSH(&threads->activities.scratch, charges, *charge);
        }
        const ws_charge_groups groups = ws_group_charges(&threads->activities, charges);
        WS_EACH (group, groups) {
            if (ws_is_worth_a_finding(threads, group) && group->at_address)
                report(threads, group, sharing);
        }
    }
}
