#include "analysis/lines/cut_stacks.h"

#include "base/text.h"

#define MIN_PERCENT 5.0
#define REMEDY                                                                                   \
    "Stacks that are very deep or pass through code with no unwind tables need frame pointers: " \
    "-fno-omit-frame-pointer, or Java's -XX:+PreserveFramePointer."

static bool is_cut(const struct ws_profile *profile, const struct ws_hist_entry *entry)
{
    const struct ws_numbers callers = ws_interned_numbers(&profile->callers, entry->key.callers);
    return profile->is_only_copy && callers.count &&
           callers.at[callers.count - 1] == WS_UNKNOWN_LOCATION;
}

/* A large frame of `main` cuts off only the C library's start-up code. */
static bool lacks_callers(struct ws_labels *labels, const struct ws_hist_entry *entry)
{
    const struct ws_profile *profile = labels->binaries->profile;
    if (!is_cut(profile, entry))
        return false;
    const struct ws_numbers callers = ws_interned_numbers(&profile->callers, entry->key.callers);
    const uint32_t last = callers.count > 1 ? callers.at[callers.count - 2] : entry->key.location;
    const uint32_t function = ws_charged_function(labels, last, false);
    return function >= labels->functions.count ||
           !ws_streq(labels->functions.at[function].name, "main");
}

void ws_warn_of_cut_stacks(struct ws_labels *labels, ws_strings *warnings)
{
    const struct ws_profile *profile = labels->binaries->profile;
    struct ws_cost cut = {0};
    struct ws_cost all = {0};
    WS_EACH (entry, profile->entries) {
        /* Only the samples of time have stacks, and the first event is one of those. */
        if (entry->key.event && !entry->key.callers)
            continue;
        ws_cost_add(&all, entry->cost);
        ws_cost_add(&cut, lacks_callers(labels, entry) ? entry->cost : (struct ws_cost){0});
    }
    if (ws_cost_percent(cut, all) >= MIN_PERCENT)
        ws_strings_addf(labels->arena, warnings,
                        "%.0f%% of the time has call stacks that were cut, and is under [unknown] "
                        "in place of its outer callers. " REMEDY,
                        ws_cost_percent(cut, all));
}

void ws_warn_of_unreached_lines(struct ws_user_code *code, int event, ws_strings *warnings)
{
    const struct ws_profile *profile = code->plain.binaries->profile;
    struct ws_cost cut[WS_CODE_OWNERS] = {0};
    /* Where none of the code is the user's own, a package's takes its place. */
    enum ws_code_owner wanted = WS_OWNER_INTERPRETER;
    WS_EACH (entry, profile->entries) {
        if ((int)entry->key.event != event ||
            (wanted == WS_OWNER_USER_WITHOUT_SOURCE && !is_cut(profile, entry)))
            continue;
        const enum ws_code_owner owner = ws_sampled_line_of(code, entry).owner;
        if (owner < wanted)
            wanted = owner == WS_OWNER_USER ? WS_OWNER_USER_WITHOUT_SOURCE : owner;
        if (is_cut(profile, entry))
            ws_cost_add(&cut[owner], entry->cost);
    }
    struct ws_cost unreached = {0};
    for (size_t owner = wanted + 1; owner < WS_CODE_OWNERS; owner++)
        ws_cost_add(&unreached, cut[owner]);
    const double percent =
        unreached.samples ? ws_cost_percent(unreached, profile->events.at[event].cost) : 0;
    if (percent >= MIN_PERCENT)
        ws_strings_addf(
            code->plain.arena, warnings,
            "%.0f%% of the time on the CPU stays in library code, since its call stacks "
            "were cut before they reached the line that called it. " REMEDY,
            percent);
}
