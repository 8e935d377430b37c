#include "core/symbols/unwind.h"

#include "core/symbols/rules.h"

#include <signal.h>
#include <string.h>
#include <ucontext.h>

struct walk {
    struct pc_frame_state state;
    uint64_t pc;
    bool stack_pointer_guessed;
};

#if defined(__x86_64__)
/* A frame record ends its frame, so it gives the caller's stack pointer too. */
static const bool RECORD_ENDS_FRAME = true;
static const uint64_t CODE_ADDRESS_BITS = UINT64_MAX;

static void load_registers(struct walk *walk, const uint64_t *sampled)
{
    /* A sample has ax bx cx dx si di bp sp ip r8...; DWARF has ax dx cx bx si di bp sp r8... ip. */
    static const uint8_t PLACES[] = {0, 3, 2, 1, 4, 5, 6, 7, 9, 10, 11, 12, 13, 14, 15, 16, 8};
    for (size_t i = 0; i < PC_REGISTERS; i++)
        walk->state.registers[i] = sampled[PLACES[i]];
    walk->pc = walk->state.registers[PC_RETURN_ADDRESS];
}

/* Where a signal's frame has each register of a sample. */
static size_t saved_at(size_t sampled)
{
    static const uint8_t PLACES[] = {REG_RAX, REG_RBX, REG_RCX, REG_RDX, REG_RSI, REG_RDI,
                                     REG_RBP, REG_RSP, REG_RIP, REG_R8,  REG_R9,  REG_R10,
                                     REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
    return offsetof(ucontext_t, uc_mcontext.gregs) + PLACES[sampled] * sizeof(greg_t);
}
#else
static const bool RECORD_ENDS_FRAME = false;
/* Pointer authentication signs return addresses in the bits above these. */
static const uint64_t CODE_ADDRESS_BITS = (UINT64_C(1) << 48) - 1;

static void load_registers(struct walk *walk, const uint64_t *sampled)
{
    memcpy(walk->state.registers, sampled, PC_REGISTERS * sizeof *sampled);
    walk->pc = sampled[PC_REGISTERS];
}

static size_t saved_at(size_t sampled)
{
    return sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.regs) + sampled * sizeof(uint64_t);
}
#endif

static bool step_out_of_signal(struct walk *walk)
{
    uint64_t saved[PC_REGISTERS + 1], frame = walk->state.registers[PC_STACK_POINTER];
    if (walk->stack_pointer_guessed)
        return false;
    for (size_t i = 0; i < (size_t)__builtin_popcountll(PC_UNWIND_REGISTERS); i++)
        if (!pc_frame_read(&walk->state, frame + saved_at(i), &saved[i]))
            return false;
    load_registers(walk, saved);
    return true;
}

static bool step_by_frame_pointer(struct walk *walk)
{
    uint64_t *registers = walk->state.registers, record = registers[PC_FRAME_POINTER];
    if (record < registers[PC_STACK_POINTER] || record % 8 != 0 ||
        !pc_frame_read(&walk->state, record + 8, &registers[PC_RETURN_ADDRESS]) ||
        !pc_frame_read(&walk->state, record, &registers[PC_FRAME_POINTER]))
        return false;
    registers[PC_STACK_POINTER] = record + 16;
    walk->pc = registers[PC_RETURN_ADDRESS];
    walk->stack_pointer_guessed = !RECORD_ENDS_FRAME;
    return true;
}

static bool find_cfa(struct walk *walk, const struct pc_frame_rule *rule, uint64_t *cfa)
{
    if (!walk->stack_pointer_guessed)
        return pc_frame_evaluate(&walk->state, &rule->cfa, cfa);

    /* The frame pointer points at where its old value is saved, a known distance from the CFA. */
    walk->stack_pointer_guessed = false;
    for (const struct pc_location *at = rule->saved; at < rule->saved + rule->saved_count; at++)
        if (at->target == PC_FRAME_POINTER && at->base == PC_CFA && at->in_memory) {
            *cfa = walk->state.registers[PC_FRAME_POINTER] - (uint64_t)(int64_t)at->offset;
            return true;
        }
    return false;
}

static bool step_by_rule(struct walk *walk, const struct pc_frame_rule *rule)
{
    uint64_t *registers = walk->state.registers, cfa;
    if (!find_cfa(walk, rule, &cfa))
        return false;
    registers[PC_CFA] = cfa;

    uint64_t caller[PC_REGISTERS];
    memcpy(caller, registers, sizeof caller);
    caller[PC_STACK_POINTER] = cfa;
    for (const struct pc_location *at = rule->saved; at < rule->saved + rule->saved_count; at++) {
        /* In an epilogue a slot lies below the copy, but its register is already restored. */
        uint64_t value;
        if (pc_frame_evaluate(&walk->state, at, &value))
            caller[at->target] = value;
        else if (at->target == rule->return_register)
            return false;
    }

    uint64_t before = registers[PC_STACK_POINTER], after = caller[PC_STACK_POINTER];
    uint64_t pc = caller[rule->return_register];
    if (rule->kind != PC_FRAME_SIGNAL &&
        (after < before || (after == before && (pc & CODE_ADDRESS_BITS) == walk->pc)))
        return false;
    memcpy(registers, caller, sizeof caller);
    walk->pc = pc;
    return true;
}

static bool step(struct walk *walk, const struct pc_frame_rule *rule, bool made_call)
{
    switch (rule->kind) {
    case PC_FRAME_CALL:
    case PC_FRAME_SIGNAL:
        return step_by_rule(walk, rule);
    case PC_FRAME_RECORD:
        return step_by_frame_pointer(walk);
    case PC_FRAME_RECORD_IF_CALLING:
        return made_call && step_by_frame_pointer(walk);
    case PC_FRAME_SIGNAL_RETURN:
        return step_out_of_signal(walk);
    default:
        return false;
    }
}

size_t pc_unwind(const struct pc_unwind_input *input, uint64_t *addresses, size_t most,
                 bool *truncated)
{
    struct walk walk = {.state = {.stack = input->stack, .stack_size = input->stack_size}};
    load_registers(&walk, input->registers);
    walk.state.stack_start = walk.state.registers[PC_STACK_POINTER];

    *truncated = false;
    bool made_call = false;
    for (size_t count = 0;;) {
        uint64_t offset;
        struct pc_object *object = input->locate(input->context, walk.pc - made_call, &offset);
        if (!object && count > 0)
            return count;
        if (count == most) {
            *truncated = true;
            return count;
        }
        const struct pc_frame_rule *rule = object ? pc_frame_rule(object, offset) : NULL;
        enum pc_frame_kind kind = rule ? rule->kind : PC_FRAME_UNKNOWN;
        /* Callers are looked up one byte back, so one that made no call is given one byte on. */
        addresses[count] = walk.pc + (count > 0 && (!made_call || kind == PC_FRAME_SIGNAL_RETURN));
        count++;

        if (kind == PC_FRAME_OUTERMOST || kind == PC_FRAME_UNKNOWN)
            return count;
        if (!step(&walk, rule, made_call)) {
            *truncated = walk.state.ran_off;
            return count;
        }
        walk.pc &= CODE_ADDRESS_BITS;
        made_call = kind != PC_FRAME_SIGNAL && kind != PC_FRAME_SIGNAL_RETURN;
    }
}
