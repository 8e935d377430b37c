/* How to get from a frame's registers to its caller's. Registers have their DWARF numbers. */
#ifndef PC_CORE_SYMBOLS_RULES_H
#define PC_CORE_SYMBOLS_RULES_H

#include "core/symbols/object.h"

#if defined(__x86_64__)
enum { PC_FRAME_POINTER = 6, PC_STACK_POINTER = 7, PC_RETURN_ADDRESS = 16, PC_REGISTERS = 17 };
#else
enum { PC_FRAME_POINTER = 29, PC_RETURN_ADDRESS = 30, PC_STACK_POINTER = 31, PC_REGISTERS = 32 };
#endif

/* The canonical frame address, the caller's stack pointer, is kept as one more register. */
enum { PC_CFA = PC_REGISTERS };

struct pc_frame_state {
    uint64_t registers[PC_REGISTERS + 1];
    const uint8_t *stack;
    uint64_t stack_start, stack_size;
    bool ran_off; /* a read went past the end of the copy */
};

/* A value is a register plus an offset, or else an expression; or it is in memory there. */
struct pc_location {
    const Dwarf_Op *expression;
    int32_t offset; /* or the length of the expression */
    uint8_t base, target;
    bool in_memory;
};

enum pc_frame_kind {
    PC_FRAME_UNKNOWN,
    PC_FRAME_CALL,
    PC_FRAME_SIGNAL, /* its caller was interrupted, and made no call */
    PC_FRAME_OUTERMOST,
    /* These have no CFI. */
    PC_FRAME_RECORD,            /* the frame pointer leads to its caller */
    PC_FRAME_RECORD_IF_CALLING, /* the same, but if interrupted here it may be returning */
    PC_FRAME_SIGNAL_RETURN,     /* the kernel's copy of the interrupted registers is on the stack */
};

struct pc_frame_rule {
    const struct pc_object *object;
    uint64_t offset;
    enum pc_frame_kind kind;
    uint8_t return_register, saved_count;
    struct pc_location cfa, saved[PC_REGISTERS];
};

/* rules.c. The rule lasts until the next call. */
const struct pc_frame_rule *pc_frame_rule(struct pc_object *object, uint64_t offset);

/* instructions.c */
enum pc_frame_kind pc_frame_kind_by_instructions(struct pc_object *object, uint64_t offset);

/* location.c */
bool pc_frame_read(struct pc_frame_state *state, uint64_t address, uint64_t *value);
bool pc_frame_evaluate(struct pc_frame_state *state, const struct pc_location *location,
                       uint64_t *value);

#endif
