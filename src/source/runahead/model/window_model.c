#include "source/runahead/model/window_model.h"

#include "base/text.h"
#include "source/runahead/model/accounts.h"
#include "source/runahead/model/strata.h"
#include "source/runahead/model/stratify.h"
#include "source/runahead/model/window_store.h"
#include "source/runahead/pace/checked_loops.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/uio.h>

/* The weight of the latest gap in the mean gap between windows. */
#define SMOOTHING 0.25

struct refusal {
    char mnemonic[24];
    double windows;
};

struct ws_window_model {
    struct ws_model core;
    /* Only the thread that adds windows uses these, until it has ended. */
    struct ws_replay replay;
    struct ws_site_histogram histogram;
    struct ws_inductions inductions;
    struct ws_window_store store;
    double mean_gap_ns;

    pthread_mutex_t lock;
    struct ws_accounts accounts;
    struct ws_runahead facts;
    struct refusal refusals[32];
};

struct ws_error *ws_window_model_create(const struct ws_model *core,
                                        struct ws_window_model **created)
{
    struct ws_window_model *model = calloc(1, sizeof(*model));
    *created = NULL;
    if (!model)
        return &ws_enomem;
    model->core = *core;
    model->facts = (struct ws_runahead){.uncovered_percent = NAN, .unreachable_percent = NAN};
    pthread_mutex_init(&model->lock, NULL);
    struct ws_error *error = ws_replay_init(&model->replay, &model->core);
    if (error)
        ws_window_model_destroy(model);
    else
        *created = model;
    return error;
}

void ws_window_model_destroy(struct ws_window_model *model)
{
    if (!model)
        return;
    ws_replay_deinit(&model->replay);
    ws_site_histogram_deinit(&model->histogram);
    ws_window_store_deinit(&model->store);
    ws_window_model_end_run(model);
    pthread_mutex_destroy(&model->lock);
    free(model);
}

/* The mnemonic of the instruction that ended the window, or "" if it can no longer be read. */
static struct refusal read_refusal(struct ws_decoder *decoder, const struct ws_window_trace *trace)
{
    struct refusal refusal = {0};
    /* The copy chose the address, and reading data or a device could affect the program. */
    const struct ws_program_mapping *mapping =
        ws_find_program_mapping(&trace->mappings, trace->end_address);
    if (!mapping || !(mapping->rights & WS_MAY_EXECUTE) || mapping->kind == WS_MAPPING_DEVICE)
        return refusal;
    uint8_t code[16];
    const size_t wanted = ws_sooner(sizeof(code), mapping->end - trace->end_address);
    const struct iovec local = {.iov_base = code, .iov_len = wanted};
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): it is an address in another process. */
    const struct iovec remote = {(void *)(uintptr_t)trace->end_address, wanted};
    const ssize_t size = process_vm_readv(trace->tid, &local, 1, &remote, 1, 0);
    if (size <= 0)
        return refusal;
    WS_SCOPED_ARENA(scratch);
    const struct ws_instruction instruction =
        ws_decode(decoder, code, (size_t)size, trace->end_address);
    const char *text = ws_instruction_text(decoder, &instruction, &scratch);
    while (ws_skip_prefix(text, "lock ") || (ws_skip_prefix(text, "rep") && strchr(text, ' ')))
        text = strchr(text, ' ') + 1;
    memcpy(refusal.mnemonic, text, ws_sooner(strcspn(text, " "), sizeof(refusal.mnemonic) - 1));
    return refusal;
}

static void count_refusal(struct ws_window_model *model, const struct refusal *refusal)
{
    for (size_t i = 0; *refusal->mnemonic && i < WS_LENGTH(model->refusals); i++) {
        struct refusal *known = &model->refusals[i];
        if (!*known->mnemonic)
            *known = *refusal;
        if (ws_streq(known->mnemonic, refusal->mnemonic)) {
            known->windows++;
            return;
        }
    }
}

/*
 * A window stands for the mean time between windows when it was taken. Its own gap is random, and
 * would only add noise.
 */
static double weigh(struct ws_window_model *model, const struct ws_sampled_window *window)
{
    const double latest = fmax(SMOOTHING, 1.0 / (double)model->replay.windows);
    model->mean_gap_ns += latest * ((double)window->user_ns - model->mean_gap_ns);
    return fmax(model->mean_gap_ns, WS_MILLISECOND / 10.0);
}

static struct ws_error *find_inductions(struct ws_window_model *model,
                                        const struct ws_sampled_window *window)
{
    return ws_find_inductions(&model->inductions,
                              &(struct ws_timed_window){.window = window,
                                                        .blocks = model->replay.code.blocks.at,
                                                        .sites = model->replay.sites,
                                                        .width = model->core.core.width});
}

struct ws_error *ws_window_model_add(struct ws_window_model *model,
                                     const struct ws_sampled_window *window,
                                     const uint64_t *accounts, size_t account_count)
{
    const struct ws_window_trace *trace = window->trace;
    WS_TRY(ws_replay_decode(&model->replay, trace));
    struct ws_kept_window *kept = ws_offer_window(&model->store, window, &model->replay);
    if (window->unpaused) {
        if (kept)
            ws_replay_guess_state(&model->replay, trace, kept);
        return find_inductions(model, window);
    }
    const struct refusal refusal = trace->end == WS_WINDOW_REFUSED_INSTRUCTION
                                       ? read_refusal(model->replay.code.decoder, trace)
                                       : (struct refusal){0};
    WS_TRY(ws_replay_window(&model->replay, trace, kept));
    WS_TRY(find_inductions(model, window));
    const struct ws_simulated_events *events = &model->replay.totals;
    const double slots = (double)ws_slots_from(events, 0);
    const double weight = weigh(model, window) * model->replay.worth;
    const bool counts = slots > 0 && weight > 0;
    if (counts)
        WS_TRY(ws_site_histogram_add(&model->histogram, &model->replay, weight));

    pthread_mutex_lock(&model->lock);
    for (size_t i = 0; counts && i < account_count; i++)
        ws_accounts_add(&model->accounts, accounts[i], window, events, weight, model->replay.worth);
    model->facts.windows++;
    model->facts.instructions += (double)trace->instructions;
    model->facts.timed_instructions += (double)events->of[WS_SIM_INSTRUCTIONS];
    model->facts.ends[trace->end]++;
    count_refusal(model, &refusal);
    pthread_mutex_unlock(&model->lock);
    return NULL;
}

void ws_window_model_read(struct ws_window_model *model, struct ws_arena *arena,
                          struct ws_group *group, const struct ws_window_reading *reading)
{
    pthread_mutex_lock(&model->lock);
    ws_accounts_read(&model->accounts, &model->core, arena, group, reading);
    pthread_mutex_unlock(&model->lock);
}

void ws_window_model_close(struct ws_window_model *model, uint64_t account)
{
    pthread_mutex_lock(&model->lock);
    ws_accounts_close(&model->accounts, account);
    pthread_mutex_unlock(&model->lock);
}

struct ws_error *ws_window_model_keep(struct ws_window_model *model, struct ws_profile *profile)
{
    const struct ws_block_cache *code = &model->replay.code;
    struct ws_kept_windows *kept = ws_take_kept_windows(&model->store, &profile->arena);
    uint32_t *modules = WS_NEW(&profile->arena, uint32_t, code->modules.count + 1);
    if (!kept || !modules)
        return &ws_enomem;
    for (uint32_t i = 0; i < code->modules.count; i++)
        modules[i] = ws_find_code_module(profile, ws_code_module_numbered(code, i));
    kept->model = model->core;
    kept->modules = modules;
    kept->checked_loops = model->facts.checked_loops;
    profile->windows = kept;
    return NULL;
}

struct ws_error *ws_window_model_fill_profile(struct ws_window_model *model,
                                              struct ws_profile *profile,
                                              struct ws_binaries *binaries, struct ws_group *group)
{
    struct ws_stratified stratified;
    WS_TRY(ws_window_model_keep(model, profile));
    WS_TRY(ws_stratify(&model->histogram, &model->replay.code, profile, binaries, &stratified));
    model->facts.uncovered_percent = stratified.uncovered_percent;
    model->facts.unreachable_percent = stratified.unreachable_percent;
    if (!group)
        return NULL;
    model->facts.effective_windows = stratified.effective_windows;
    model->facts.dispersion = stratified.dispersion;
    if (stratified.per_slot[WS_SIM_INSTRUCTIONS] > 0)
        ws_fit_readings(group, stratified.per_slot);
    return NULL;
}

static struct ws_checked_loop describe(const struct ws_window_model *model,
                                       struct ws_binaries *binaries,
                                       const struct ws_loop_pace *pace)
{
    const struct ws_code_module module =
        ws_code_module_numbered(&model->replay.code, pace->induction->module);
    return ws_describe_loop(binaries, ws_find_code_module(binaries->profile, module), pace);
}

struct ws_error *ws_window_model_check(struct ws_window_model *model, struct ws_arena *arena,
                                       struct ws_input *recording, struct ws_binaries *binaries)
{
    WS_SCOPED_ARENA(scratch);
    ws_loop_paces paces = {0};
    WS_TRY(ws_measure_paces(&scratch, &model->inductions, &model->core, recording, &paces));
    ws_checked_loops loops = {0};
    WS_EACH (pace, paces) {
        const struct ws_checked_loop loop = describe(model, binaries, pace);
        ws_add_checked_loop(&scratch, &loops, &loop);
    }
    ws_keep_hottest_loops(&loops);
    WS_VEC(const struct ws_induction *) far_off = {0};
    WS_EACH (pace, paces) {
        const struct ws_checked_loop loop = describe(model, binaries, pace);
        const struct ws_checked_loop *kept = ws_find_checked_loop(&loops, &loop);
        if (kept && ws_loop_is_far_off(kept))
            WS_PUSH(&scratch, far_off, pace->induction);
    }
    WS_TRY(ws_arena_error(&scratch));
    if (loops.count)
        ws_clear_windows(&model->accounts.log, far_off.at, far_off.count);
    ws_runahead_add_loops(arena, &model->facts, &loops);
    return ws_arena_error(arena);
}

void ws_window_model_end_run(struct ws_window_model *model)
{
    ws_accounts_deinit(&model->accounts);
    ws_inductions_deinit(&model->inductions);
}

struct ws_runahead ws_window_model_facts(struct ws_window_model *model, struct ws_arena *arena)
{
    pthread_mutex_lock(&model->lock);
    struct ws_runahead facts = model->facts;
    const struct refusal *commonest = model->refusals;
    for (size_t i = 0; i < WS_LENGTH(model->refusals); i++)
        commonest =
            model->refusals[i].windows > commonest->windows ? &model->refusals[i] : commonest;
    facts.refused = commonest->windows > 0 ? ws_copy(arena, commonest->mnemonic) : NULL;
    facts.refused_windows = commonest->windows;
    pthread_mutex_unlock(&model->lock);
    return facts;
}
