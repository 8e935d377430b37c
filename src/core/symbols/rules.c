/* libdw replays a function's whole CFI program for each address, so its answers are cached. */
#include "core/symbols/rules.h"

#include <dwarf.h>
#include <stdlib.h>

enum { CACHE_BITS = 13 };

static bool fits_offset(Dwarf_Word number)
{
    return (int64_t)number >= INT32_MIN && (int64_t)number <= INT32_MAX;
}

static bool read_cfa(Dwarf_Frame *frame, struct pc_location *cfa)
{
    Dwarf_Op *ops;
    size_t count;
    if (pc_elfutils.dwarf_frame_cfa(frame, &ops, &count) != 0 || count == 0)
        return false;
    if (count > 1 || ops->atom != DW_OP_bregx) {
        *cfa = (struct pc_location){.expression = ops, .offset = (int32_t)count};
        return true;
    }
    *cfa = (struct pc_location){.base = (uint8_t)ops->number, .offset = (int32_t)ops->number2};
    return ops->number < PC_REGISTERS && fits_offset(ops->number2);
}

/* libdw spells the simple rules in the caller's array, and keeps expressions with the CFI. */
static bool read_location(const Dwarf_Op *ops, size_t count, bool is_simple,
                          struct pc_location *location)
{
    location->in_memory = ops[count - 1].atom != DW_OP_stack_value;
    count -= !location->in_memory;
    if (!is_simple) {
        location->expression = ops;
        location->offset = (int32_t)count;
        return true;
    }
    if (ops->atom == DW_OP_regx) {
        location->base = (uint8_t)ops->number;
        location->in_memory = false;
        return ops->number < PC_REGISTERS;
    }
    location->base = PC_CFA;
    location->offset = count > 1 ? (int32_t)ops[1].number : 0;
    return count < 2 || fits_offset(ops[1].number);
}

static enum pc_frame_kind read_frame(Dwarf_Frame *frame, struct pc_frame_rule *rule)
{
    bool is_signal;
    int return_register = pc_elfutils.dwarf_frame_info(frame, NULL, NULL, &is_signal);
    if (return_register < 0 || return_register >= PC_REGISTERS || !read_cfa(frame, &rule->cfa))
        return PC_FRAME_UNKNOWN;
    rule->return_register = (uint8_t)return_register;

    for (int number = 0; number < PC_REGISTERS; number++) {
        Dwarf_Op simple[3], *ops;
        size_t count;
        if (pc_elfutils.dwarf_frame_register(frame, number, simple, &ops, &count) != 0)
            return PC_FRAME_UNKNOWN;
        if (count == 0 && ops && number == PC_RETURN_ADDRESS && number == return_register)
            return PC_FRAME_OUTERMOST;
        /* Other undefined registers keep their values: libdw 0.188 takes %rbx for one. */
        if (count == 0)
            continue;
        struct pc_location location = {.target = (uint8_t)number};
        if (!read_location(ops, count, ops == simple, &location))
            return PC_FRAME_UNKNOWN;
        rule->saved[rule->saved_count++] = location;
    }
    return is_signal ? PC_FRAME_SIGNAL : PC_FRAME_CALL;
}

/* Some linkers write no CFI for PLT stubs, where all is as the call left it. */
static void describe_stub(struct pc_frame_rule *rule)
{
    rule->kind = PC_FRAME_CALL;
    rule->return_register = PC_RETURN_ADDRESS;
    rule->cfa = (struct pc_location){.base = PC_STACK_POINTER};
#if defined(__x86_64__)
    rule->cfa.offset = 8;
    rule->saved[rule->saved_count++] = (struct pc_location){
        .base = PC_CFA, .offset = -8, .target = PC_RETURN_ADDRESS, .in_memory = true};
#endif
}

static void fill(struct pc_frame_rule *rule, struct pc_object *object, uint64_t offset)
{
    rule->object = object;
    rule->offset = offset;
    /* A JIT has no other way to say where its callers are. */
    rule->kind = object->kind == PC_OBJECT_JIT ? PC_FRAME_RECORD : PC_FRAME_UNKNOWN;
    rule->saved_count = 0;

    pc_frames_load(object);
    uint64_t address;
    if (!pc_object_address(object, offset, &address))
        return;
    Dwarf_Frame *frame = pc_frames_find(object, address);
    if (frame)
        rule->kind = read_frame(frame, rule);
    else if (pc_ranges_find(&object->frames.stubs, address))
        describe_stub(rule);
    else
        rule->kind = pc_frame_kind_by_instructions(object, offset);
    free(frame);
}

const struct pc_frame_rule *pc_frame_rule(struct pc_object *object, uint64_t offset)
{
    static const struct pc_frame_rule UNKNOWN = {.kind = PC_FRAME_UNKNOWN};
    struct pc_symbols *symbols = object->symbols;
    if (!symbols->rules)
        symbols->rules = calloc(1 << CACHE_BITS, sizeof *symbols->rules);
    if (!symbols->rules)
        return &UNKNOWN;

    uint64_t hash = (offset + (uintptr_t)object) * UINT64_C(0x9e3779b97f4a7c15);
    struct pc_frame_rule *rule = &symbols->rules[hash >> (64 - CACHE_BITS)];
    if (rule->object != object || rule->offset != offset)
        fill(rule, object, offset);
    return rule;
}
