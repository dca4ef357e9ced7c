#include "elf/unwind.h"

#include "base/cursor.h"
#include "base/text.h"
#include "elf/unwind_walk.h"

static const int X86_64_FROM_PERF[] = {0,    3,    2,    1,    4, 5, 6,  7,  PC, NONE, NONE, NONE,
                                       NONE, NONE, NONE, NONE, 8, 9, 10, 11, 12, 13,   14,   15};
static const int X86_FROM_PERF[] = {0, 3, 1, 2, 6, 7, 5, 4, PC};

/* Columns: word size, SP, FP, IP, link register, mapping from perf, perf's PC, perf's count. */
static const struct convention CONVENTIONS[] = {
    [WS_ARCH_X86_64] = {8, 7, 6, 16, NONE, X86_64_FROM_PERF, 8, WS_LENGTH(X86_64_FROM_PERF)},
    [WS_ARCH_X86] = {4, 4, 5, 8, NONE, X86_FROM_PERF, 8, WS_LENGTH(X86_FROM_PERF)},
    [WS_ARCH_ARM64] = {8, 31, 29, NONE, 30, NULL, 32, 33},
    [WS_ARCH_ARM] = {4, 13, NONE, 15, 14, NULL, 15, 16},
};

static bool sampled_register(const struct ws_unwind_request *request, int bit, uint64_t *value)
{
    if (!(request->register_mask >> bit & 1))
        return false;
    int before = __builtin_popcountll(request->register_mask & ((UINT64_C(1) << bit) - 1));
    memcpy(value, request->registers + (size_t)before * sizeof(*value), sizeof(*value));
    return true;
}

static void load_registers(struct walk *walk)
{
    const struct convention *convention = walk->convention;
    const uint8_t *next = walk->request->registers;
    walk->state.word_size = convention->word_size;
    for (int bit = 0; bit < convention->perf_count; bit++) {
        if (!(walk->request->register_mask >> bit & 1))
            continue;
        uint64_t value = 0;
        memcpy(&value, next, sizeof(value));
        next += sizeof(value);
        if (bit != convention->perf_pc)
            set_register(&walk->state, convention->from_perf ? convention->from_perf[bit] : bit,
                         value);
    }
    /* A 64-bit Arm kernel gives a 32-bit task's stack pointer in the slot of its own sp. */
    uint64_t value = 0;
    if (walk->architecture == WS_ARCH_ARM && sampled_register(walk->request, 31, &value))
        set_register(&walk->state, convention->stack_pointer, value);
}

/* The lock is held for less time than it takes to sleep and wake, so this spins for a while. */
static pthread_mutex_t *take_lock(const struct walk *walk)
{
    enum {
        MAX_TRIES = 2000
    };
    pthread_mutex_t *lock = walk->request->lock;
    for (int tries = 0; lock && pthread_mutex_trylock(lock) != 0; tries++) {
        if (tries == MAX_TRIES) {
            pthread_mutex_lock(lock);
            break;
        }
    }
    return lock;
}

static void release_lock(pthread_mutex_t **lock)
{
    if (*lock)
        pthread_mutex_unlock(*lock);
}

/* Holds the request's lock until the end of the scope. */
#define HOLD_LOCK(walk) \
    WS_CLEANUP(release_lock) __attribute__((unused)) pthread_mutex_t *held_lock = take_lock(walk)

static bool is_go_root(struct code_place place)
{
    static const char *const roots[] = {"runtime.goexit", "runtime.mstart", "runtime.mcall",
                                        "runtime.rt0_go"};
    const struct ws_symbol *function = ws_function_at(place);
    for (size_t i = 0; function && i < WS_LENGTH(roots); i++) {
        const char *rest = ws_skip_prefix(function->name, roots[i]);
        if (rest && (!*rest || *rest == '.'))
            return true;
    }
    return false;
}

static void look_up_site(struct walk *walk, uint64_t address, struct ws_unwind_site *site)
{
    HOLD_LOCK(walk);
    const struct code_place place = ws_code_place(walk, address);
    *site = (struct ws_unwind_site){.binary = place.binary,
                                    .offset = place.offset,
                                    .architecture = WS_ARCH_OTHER,
                                    .known = true};
    if (!place.binary)
        return;
    site->row = ws_cfi_row_at(place.binary, place.offset);
    site->architecture = ws_binary_architecture(place.binary);
    site->in_go = site->row ? site->row->of_go : ws_cfi_is_of_go(place.binary);
    site->outermost = (site->in_go && is_go_root(place)) || (site->row && site->row->outermost);
}

/* It is valid until the next call. */
static inline const struct ws_unwind_site *site_at(struct walk *walk, uint64_t address)
{
    const struct ws_unwind_request *request = walk->request;
    struct ws_unwind_site *site = request->site ? request->site(request->context, address) : NULL;
    if (site && site->known)
        return site;
    site = site ? site : &walk->uncached;
    look_up_site(walk, address, site);
    return site;
}

uint64_t ws_plain_address(const struct walk *walk, uint64_t address)
{
    if (walk->architecture == WS_ARCH_ARM)
        return address & ~UINT64_C(1);
    if (walk->architecture != WS_ARCH_ARM64)
        return address;
    /* The stack lies at the top of the address space, so it shows how wide that is. */
    const int widths[] = {39, 42, 47};
    const uint64_t widest = address & ((UINT64_C(1) << 48) - 1);
    for (size_t i = 0; i < WS_LENGTH(widths); i++) {
        const uint64_t plain = address & ((UINT64_C(1) << widths[i]) - 1);
        if (plain == widest || walk->state.stack_address >> widths[i])
            continue;
        HOLD_LOCK(walk);
        if (ws_code_place(walk, plain).binary)
            return plain;
    }
    return widest;
}

static bool recover(const struct ws_frame_state *state, const struct ws_cfi_rule *rule,
                    uint64_t frame, uint64_t *value)
{
    switch (rule->kind) {
    case WS_CFI_OFFSET:
        return ws_frame_read(state, frame + rule->offset, value);
    case WS_CFI_REGISTER:
        if (!ws_frame_register(state, rule->base, value))
            return false;
        *value += rule->offset;
        return true;
    case WS_CFI_EXPRESSION:
        return ws_frame_evaluate(state, rule, frame, value) && ws_frame_read(state, *value, value);
    case WS_CFI_VAL_EXPRESSION:
        return ws_frame_evaluate(state, rule, frame, value);
    default:
        return false;
    }
}

/* In an epilogue, compilers go on naming the slot of a register that has been popped from it. */
static bool was_popped(const struct walk *walk, const struct ws_cfi_rule *change, uint64_t frame)
{
    return walk->interrupted && change->kind == WS_CFI_OFFSET &&
           frame + change->offset < walk->state.registers[walk->convention->stack_pointer];
}

static enum step step_by_cfi(struct walk *walk, const struct ws_cfi_row *row)
{
    struct ws_frame_state *state = &walk->state;
    const struct convention *convention = walk->convention;
    set_register(state, convention->instruction_pointer, walk->pc);
    uint64_t frame = 0;
    uint64_t below = state->registers[convention->stack_pointer];
    /* A signal's handler may have a stack of its own. */
    if (!recover(state, &row->cfa, 0, &frame) || (frame < below && !row->signal))
        return STEP_STUCK;

    uint64_t values[WS_FRAME_REGISTERS];
    uint32_t recovered = 0;
    uint32_t lost = 0;
    for (size_t i = 0; i < row->change_count; i++) {
        const struct ws_cfi_rule *change = &row->changes[i];
        uint64_t *value = &values[change->target];
        /* The usual rule is tested here, since recover() is too large to be inlined. */
        if (change->kind == WS_CFI_OFFSET ? ws_frame_read(state, frame + change->offset, value)
                                          : recover(state, change, frame, value))
            recovered |= UINT32_C(1) << change->target;
        else if (!was_popped(walk, change, frame))
            lost |= UINT32_C(1) << change->target;
    }
    /* Only the function that was stopped can still have its return address in the link register. */
    if (!(recovered >> row->return_register & 1) &&
        !(walk->interrupted && row->return_register == convention->link))
        return STEP_STUCK;
    set_register(state, convention->stack_pointer, frame);
    state->known &= ~lost;
    for (; recovered; recovered &= recovered - 1)
        set_register(state, __builtin_ctz(recovered), values[__builtin_ctz(recovered)]);

    uint64_t caller = 0;
    if (!ws_frame_register(state, row->return_register, &caller) ||
        (frame == below && !walk->interrupted))
        return STEP_STUCK;
    walk->pc = ws_plain_address(walk, caller);
    walk->interrupted = row->signal;
    return walk->pc ? STEP_TAKEN : STEP_OUTERMOST;
}

/*
 * Go's rules do not restore the frame pointer, and are wrong where its runtime changes stacks. So
 * on x86-64 they serve only for an interrupted function that has no frame record.
 */
static bool go_has_frame_record(const struct walk *walk)
{
    uint64_t record = 0;
    uint64_t frame = 0;
    return ws_frame_register(&walk->state, (uint64_t)walk->convention->frame_pointer, &record) &&
           (!walk->interrupted ||
            (recover(&walk->state, &walk->row->cfa, 0, &frame) && record == frame - 16));
}

static void enter_frame(struct walk *walk)
{
    /* A call may be the last instruction of its function. */
    const struct ws_unwind_site *site = site_at(walk, walk->pc - !walk->interrupted);
    walk->callee = walk->code;
    walk->code = (struct code_place){.binary = site->binary, .offset = site->offset};
    walk->row = site->row;
    walk->in_go = site->in_go;
    walk->outermost = site->outermost;
    walk->by_frame_pointer = !walk->row || (walk->in_go && walk->architecture == WS_ARCH_X86_64 &&
                                            go_has_frame_record(walk));
}

static enum step step(struct walk *walk)
{
    const struct ws_cfi_row *row = walk->row;
    if (walk->outermost)
        return STEP_OUTERMOST;
    if (!walk->code.binary && !walk->interrupted)
        return STEP_STUCK;
    uint64_t unused = 0;
    const bool by_rule =
        !walk->by_frame_pointer && (row->cfa.kind != WS_CFI_REGISTER ||
                                    ws_frame_register(&walk->state, row->cfa.base, &unused));
    if (by_rule && !row->signal)
        return step_by_cfi(walk, row);
    HOLD_LOCK(walk);
    if (walk->architecture == WS_ARCH_ARM64 && (!row || row->signal) &&
        ws_is_arm64_signal_return(walk))
        return ws_step_over_arm64_signal(walk);
    if (!row)
        return ws_step_without_rule(walk);
    return by_rule ? step_by_cfi(walk, row) : ws_step_by_frame_pointer(walk);
}

/* Whether the frame pointer points to the caller's frame pointer and the return address. */
static bool has_frame_record(const struct walk *walk)
{
    const struct ws_cfi_row *row = walk->row;
    const int frame_pointer = walk->convention->frame_pointer;
    if (walk->by_frame_pointer)
        return walk->code.binary;
    if (walk->architecture != WS_ARCH_ARM64)
        return row->cfa.kind == WS_CFI_REGISTER && row->cfa.base == frame_pointer &&
               row->cfa.offset == 2 * walk->state.word_size;
    uint64_t slots[WS_FRAME_REGISTERS] = {0};
    for (size_t i = 0; i < row->change_count; i++)
        slots[row->changes[i].target] = row->changes[i].offset;
    return slots[frame_pointer] && slots[frame_pointer] + 8 == slots[walk->convention->link];
}

/* The position in the kernel's chain of the first frame record beyond the copy, if it is ours. */
static size_t position_in_chain(const struct walk *walk)
{
    const struct ws_frame_state *state = &walk->state;
    uint64_t record = walk->first_frame_pointer;
    uint64_t own = 0;
    uint64_t unused = 0;
    size_t position = 0;
    while (position < walk->request->chain_count &&
           ws_frame_read(state, record + state->word_size, &unused) &&
           ws_frame_read(state, record, &record))
        position++;
    const bool is_ours =
        ws_frame_register(state, (uint64_t)walk->convention->frame_pointer, &own) &&
        own == record &&
        (walk->in_go || record >= state->registers[walk->convention->stack_pointer]);
    return is_ours ? position : SIZE_MAX;
}

/* The chain is right only for as long as each function on it has a frame record. */
static void follow_chain(struct walk *walk, uint64_t *addresses, size_t max_count,
                         struct ws_unwound *unwound)
{
    const struct ws_unwind_request *request = walk->request;
    for (size_t at = position_in_chain(walk); at < request->chain_count && !unwound->complete &&
                                              unwound->count < max_count && has_frame_record(walk);
         at++) {
        walk->pc = ws_plain_address(walk, ws_load64(request->chain + at * sizeof(uint64_t)));
        walk->interrupted = false;
        HOLD_LOCK(walk);
        if (!ws_could_return_to(walk, walk->pc))
            return;
        addresses[unwound->count++] = walk->pc;
        enter_frame(walk);
        unwound->complete = walk->outermost;
    }
}

/* A 32-bit program on a 64-bit kernel is recognised by its binary. */
static enum ws_architecture architecture_at(struct walk *walk, enum ws_architecture usual)
{
    const enum ws_architecture found =
        walk->pc <= UINT32_MAX ? site_at(walk, walk->pc)->architecture : WS_ARCH_OTHER;
    return found == WS_ARCH_X86 || found == WS_ARCH_ARM ? found : usual;
}

struct ws_unwound ws_unwind(const struct ws_unwind_request *request, uint64_t *addresses,
                            size_t max_count)
{
    struct ws_unwound unwound = {0};
    struct walk walk = {.request = request, .interrupted = true};
    enum ws_architecture architecture = request->architecture;
    if (request->is_32_bit && architecture == WS_ARCH_X86_64)
        architecture = WS_ARCH_X86;
    else if (request->is_32_bit && architecture == WS_ARCH_ARM64)
        architecture = WS_ARCH_ARM;
    bool has_wide_pc = architecture == WS_ARCH_ARM && request->register_mask >> 32;
    if (!max_count || architecture == WS_ARCH_OTHER ||
        !sampled_register(request, has_wide_pc ? 32 : CONVENTIONS[architecture].perf_pc, &walk.pc))
        return unwound;
    walk.architecture = architecture_at(&walk, architecture);
    walk.convention = &CONVENTIONS[walk.architecture];
    load_registers(&walk);
    walk.state.stack = request->stack;
    walk.state.stack_size = request->stack_size;
    addresses[unwound.count++] = walk.pc;
    if (!ws_frame_register(&walk.state, (uint64_t)walk.convention->stack_pointer,
                           &walk.state.stack_address))
        return unwound;

    ws_frame_register(&walk.state, (uint64_t)walk.convention->frame_pointer,
                      &walk.first_frame_pointer);
    enum step taken = STEP_TAKEN;
    for (enter_frame(&walk); (taken = step(&walk)) == STEP_TAKEN && unwound.count < max_count;
         enter_frame(&walk)) {
        const bool moves = walk.interrupted && request->as_return_addresses;
        addresses[unwound.count - 1] += moves && unwound.count > 1;
        addresses[unwound.count++] = walk.pc + moves;
    }
    unwound.complete = taken == STEP_OUTERMOST;
    if (taken == STEP_STUCK && walk.convention->frame_pointer != NONE)
        follow_chain(&walk, addresses, max_count, &unwound);
    return unwound;
}
