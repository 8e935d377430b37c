/* Evaluates a rule's locations. libdw parses DWARF expressions but does not run them; these are
 * the operations that PLTs, signal frames, realigned stacks and crypto assembly use. */
#include "core/symbols/rules.h"

#include <dwarf.h>
#include <string.h>

enum { DEPTH = 16 };

/* Past this, an address is taken for rubbish and not for a stack deeper than its copy. */
static const uint64_t LARGEST_STACK = UINT64_C(1) << 28;

bool pc_frame_read(struct pc_frame_state *state, uint64_t address, uint64_t *value)
{
    uint64_t at = address - state->stack_start;
    if (at >= LARGEST_STACK)
        return false;
    if (at + sizeof *value > state->stack_size) {
        state->ran_off = true;
        return false;
    }
    memcpy(value, state->stack + at, sizeof *value);
    return true;
}

static bool operand(const struct pc_frame_state *state, const Dwarf_Op *op, uint64_t *value)
{
    if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
        *value = op->atom - DW_OP_lit0;
    else if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
        *value = op->number;
    else if (op->atom >= DW_OP_breg0 && op->atom < DW_OP_breg0 + PC_REGISTERS)
        *value = state->registers[op->atom - DW_OP_breg0] + op->number;
    else if (op->atom == DW_OP_bregx && op->number < PC_REGISTERS)
        *value = state->registers[op->number] + op->number2;
    else if (op->atom == DW_OP_call_frame_cfa)
        *value = state->registers[PC_CFA];
    else
        return false;
    return true;
}

static bool combine(uint8_t atom, uint64_t *left, uint64_t right)
{
    switch (atom) {
    case DW_OP_plus:
        *left += right;
        return true;
    case DW_OP_minus:
        *left -= right;
        return true;
    case DW_OP_mul:
        *left *= right;
        return true;
    case DW_OP_and:
        *left &= right;
        return true;
    case DW_OP_shl:
        *left = right < 64 ? *left << right : 0;
        return true;
    case DW_OP_ge:
        *left = (int64_t)*left >= (int64_t)right;
        return true;
    case DW_OP_drop:
        return true;
    default:
        return false;
    }
}

static bool run(struct pc_frame_state *state, const Dwarf_Op *ops, int count, uint64_t *value)
{
    uint64_t stack[DEPTH + 1] = {0};
    size_t top = 0;
    for (const Dwarf_Op *op = ops; op < ops + count; op++) {
        if (top < DEPTH && operand(state, op, &stack[top + 1])) {
            top++;
        } else if (top >= 1 && op->atom == DW_OP_plus_uconst) {
            stack[top] += op->number;
        } else if (top >= 1 && op->atom == DW_OP_deref) {
            if (!pc_frame_read(state, stack[top], &stack[top]))
                return false;
        } else if (top >= 2 && combine(op->atom, &stack[top - 1], stack[top])) {
            top--;
        } else {
            return false;
        }
    }
    *value = stack[top];
    return top >= 1;
}

bool pc_frame_evaluate(struct pc_frame_state *state, const struct pc_location *location,
                       uint64_t *value)
{
    if (!location->expression)
        *value = state->registers[location->base] + (uint64_t)(int64_t)location->offset;
    else if (!run(state, location->expression, location->offset, value))
        return false;
    return !location->in_memory || pc_frame_read(state, *value, value);
}
