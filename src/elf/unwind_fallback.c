/* Steps to the caller of code that has no frame rules. */
#include "base/text.h"
#include "elf/unwind_walk.h"
#include "isa/decoder.h"

enum {
    X86_CALL = 0xe8,
    X86_CALL_SIZE = 5,
    X86_RETURN = 0xc3,
    X86_PUSH_FRAME_POINTER = 0x55,
    /* Without symbols, code this near after a call's target is taken to be of that function. */
    SMALL_FUNCTION_SIZE = 256,
};

const struct ws_symbol *ws_function_at(struct code_place place)
{
    return place.binary
               ? ws_binary_function(place.binary, ws_binary_address(place.binary, place.offset))
               : NULL;
}

static const uint8_t *code_at(const struct walk *walk, uint64_t address, size_t *size)
{
    const struct code_place place = ws_code_place(walk, address);
    return place.binary
               ? ws_binary_code(place.binary, ws_binary_address(place.binary, place.offset), size)
               : NULL;
}

static bool is_in_plt(struct code_place place)
{
    return place.binary &&
           ws_binary_in_plt(place.binary, ws_binary_address(place.binary, place.offset));
}

static bool has_file(struct ws_binary *binary)
{
    int64_t modified = 0;
    return binary && ws_binary_file(binary, &modified);
}

/* arm64's return from a signal handler has no rule: mov x8, #139 (rt_sigreturn); svc #0. */
bool ws_is_arm64_signal_return(const struct walk *walk)
{
    size_t size = 0;
    const uint8_t *code = code_at(walk, walk->pc, &size);
    return code && size >= 8 && memcmp(code, "\x68\x11\x80\xd2\x01\x00\x00\xd4", 8) == 0;
}

enum step ws_step_over_arm64_signal(struct walk *walk)
{
    /* In the kernel's frame: siginfo, the start of ucontext and the fault address come first. */
    const uint64_t registers_at = 128 + 176 + 8;
    uint64_t saved = walk->state.registers[walk->convention->stack_pointer] + registers_at;
    for (int number = 0; number < WS_FRAME_REGISTERS; number++, saved += 8) {
        uint64_t value = 0;
        if (!ws_frame_read(&walk->state, saved, &value))
            return STEP_STUCK;
        set_register(&walk->state, number, value);
    }
    walk->interrupted = true;
    return ws_frame_read(&walk->state, saved, &walk->pc) ? STEP_TAKEN : STEP_STUCK;
}

bool ws_could_return_to(const struct walk *walk, uint64_t address)
{
    const size_t window = walk->architecture == WS_ARCH_ARM64 ? 4 : 8;
    const struct code_place place = ws_code_place(walk, address - 1);
    if (!place.binary)
        return false;
    size_t size = 0;
    const uint8_t *code = code_at(walk, address - window, &size);
    if (!code)
        return !has_file(place.binary) || ws_cfi_row_at(place.binary, place.offset);
    /* Go makes up return addresses, for a goroutine's start and to preempt it. */
    return (walk->in_go && place.binary == walk->code.binary) ||
           (size >= window && ws_ends_in_call(walk->architecture, code, window));
}

static enum step return_to(struct walk *walk, uint64_t caller)
{
    walk->pc = caller;
    walk->interrupted = false;
    return STEP_TAKEN;
}

/*
 * arm64's PLT and vdso have no rules. There the link register holds the caller, unless it has been
 * saved in a frame record, or is left over from a call that this very function made.
 */
static enum step step_by_link_register(struct walk *walk)
{
    struct ws_frame_state *state = &walk->state;
    const struct convention *convention = walk->convention;
    const uint64_t caller = ws_plain_address(walk, state->registers[convention->link]);
    if (!walk->interrupted || !walk->code.binary || !ws_could_return_to(walk, caller))
        return STEP_STUCK;
    if (!is_in_plt(walk->code)) {
        uint64_t saved = 0;
        const struct code_place call = ws_code_place(walk, caller - 1);
        if ((ws_frame_read(state, state->registers[convention->frame_pointer] + 8, &saved) &&
             ws_plain_address(walk, saved) == caller) ||
            (call.binary == walk->code.binary &&
             ws_function_at(call) == ws_function_at(walk->code)))
            return STEP_STUCK;
        /* A leaf function may have moved the stack pointer. */
        state->known &= ~(UINT32_C(1) << convention->stack_pointer);
    }
    return return_to(walk, caller);
}

static bool begins_with_push(const struct walk *walk, uint64_t entry)
{
    size_t size = 0;
    const uint8_t *code = code_at(walk, entry, &size);
    const size_t at = code && size > 4 && memcmp(code, "\xf3\x0f\x1e", 3) == 0 ? 4 : 0;
    return code && size > at && code[at] == X86_PUSH_FRAME_POINTER;
}

/* The top of a frame may hold a return address that is left over from an earlier call. */
static bool is_own_call(const struct walk *walk, uint64_t caller)
{
    size_t size = 0;
    const uint8_t *next = code_at(walk, walk->pc, &size);
    if (!next || !size)
        return false;
    if (*next == X86_RETURN || *next == X86_PUSH_FRAME_POINTER || is_in_plt(walk->code))
        return true;
    const uint8_t *call = code_at(walk, caller - X86_CALL_SIZE, &size);
    if (!call || size < X86_CALL_SIZE)
        return false;
    int32_t distance = 0;
    memcpy(&distance, call + 1, sizeof(distance));
    const uint64_t target = caller + (uint64_t)(int64_t)distance;
    const struct ws_symbol *function = ws_function_at(walk->code);
    if (!function)
        return *call == X86_CALL && walk->pc - target < SMALL_FUNCTION_SIZE;
    const uint64_t entry =
        walk->pc - (ws_binary_address(walk->code.binary, walk->code.offset) - function->address);
    if (*call == X86_CALL && !is_in_plt(ws_code_place(walk, target)))
        return target == entry;
    return !begins_with_push(walk, entry);
}

/* Takes the return address from this many words above the stack pointer. */
static bool read_return_address(const struct walk *walk, size_t words, uint64_t *caller)
{
    const struct ws_frame_state *state = &walk->state;
    uint64_t top = 0;
    return ws_frame_register(state, (uint64_t)walk->convention->stack_pointer, &top) &&
           ws_frame_read(state, top + words * state->word_size, caller) &&
           ws_could_return_to(walk, *caller);
}

/* Python 3.12 calls its interpreter through a stub for each function, with a frame of one word. */
static bool is_python_trampoline(const struct walk *walk)
{
    if (has_file(walk->code.binary) || !has_file(walk->callee.binary))
        return false;
    const struct ws_symbol *callee = ws_function_at(walk->callee);
    return callee && ws_skip_prefix(callee->name, "_PyEval_EvalFrameDefault");
}

static enum step step_by_stack_pointer(struct walk *walk)
{
    struct ws_frame_state *state = &walk->state;
    const struct convention *convention = walk->convention;
    const uint64_t top = state->registers[convention->stack_pointer];
    const size_t words = walk->interrupted ? 0 : 1;
    uint64_t caller = 0;
    if (!(walk->interrupted || is_python_trampoline(walk)) ||
        !read_return_address(walk, words, &caller) ||
        (walk->interrupted && !is_own_call(walk, caller)))
        return STEP_STUCK;
    /* Later trampolines keep the frame pointer in that word. */
    uint64_t saved = 0;
    if (words && state->registers[convention->frame_pointer] == top &&
        ws_frame_read(state, top, &saved))
        set_register(state, convention->frame_pointer, saved);
    set_register(state, convention->stack_pointer, top + (words + 1) * state->word_size);
    return return_to(walk, caller);
}

enum step ws_step_by_frame_pointer(struct walk *walk)
{
    struct ws_frame_state *state = &walk->state;
    const struct convention *convention = walk->convention;
    uint64_t frame = 0;
    uint64_t outer_frame = 0;
    uint64_t caller = 0;
    if (!ws_frame_register(state, (uint64_t)convention->frame_pointer, &frame) ||
        frame < state->registers[convention->stack_pointer] || frame % state->word_size ||
        !ws_frame_read(state, frame, &outer_frame) ||
        !ws_frame_read(state, frame + state->word_size, &caller))
        return STEP_STUCK;
    caller = ws_plain_address(walk, caller);
    if (!ws_could_return_to(walk, caller))
        return STEP_STUCK;
    state->known = 0;
    set_register(state, convention->frame_pointer, outer_frame);
    set_register(state, convention->stack_pointer, frame + 2 * state->word_size);
    /* On arm64 the record may be anywhere in its frame, so that is only a lower bound. */
    if (walk->architecture == WS_ARCH_ARM64)
        state->known &= ~(UINT32_C(1) << convention->stack_pointer);
    return return_to(walk, caller);
}

enum step ws_step_without_rule(struct walk *walk)
{
    enum step taken = STEP_STUCK;
    if (walk->architecture == WS_ARCH_ARM64)
        taken = step_by_link_register(walk);
    else if (walk->architecture != WS_ARCH_ARM)
        taken = step_by_stack_pointer(walk);
    if (taken == STEP_TAKEN)
        return taken;
    /* The code that starts a process or a thread clears the frame pointer. */
    uint64_t frame = 0;
    if (!walk->interrupted && has_file(walk->code.binary) &&
        ws_frame_register(&walk->state, (uint64_t)walk->convention->frame_pointer, &frame) &&
        !frame)
        return STEP_OUTERMOST;
    return ws_step_by_frame_pointer(walk);
}
