/* The calling thread's stack, by call frame information, which needs no frame pointers. What is
 * learnt of each return address is kept, so a frame costs a look-up and a load or two. */
#ifndef PC_PRELOAD_UNWIND_H
#define PC_PRELOAD_UNWIND_H

#include "preload/state.h"

struct pc_frame_registers {
    uint64_t pc, sp, fp;
};

/* Those of the function that called this one, which must not be inlined. */
#define PC_CALLERS_REGISTERS()                                                                     \
    ((struct pc_frame_registers){(uintptr_t)__builtin_return_address(0),                           \
                                 (uintptr_t)__builtin_dwarf_cfa(),                                 \
                                 *(const uint64_t *)__builtin_frame_address(0)})

struct pc_trace {
    uint16_t depth;
    bool is_cut;   /* it ends short of its thread's first function */
    uint64_t hash; /* of the addresses */
    uint64_t addresses[PC_LEDGER_FRAMES];
};

#pragma GCC visibility push(hidden)

/* Leaves out the library's own frames. Each file on the stack is in the journal afterwards. */
void pc_unwind_from(struct pc_ledger *ledger, const struct pc_frame_registers *start,
                    struct pc_trace *trace);

void pc_unwind_forget(void);

#pragma GCC visibility pop

#endif
