/* Reads .eh_frame for the little that a walk from call to call needs. libdw and libgcc would
 * allocate, or read it all again for every frame. */
#ifndef PC_PRELOAD_FRAME_RULE_H
#define PC_PRELOAD_FRAME_RULE_H

#include <signal.h>
#include <stddef.h>
#include <stdint.h>
#include <ucontext.h>

/* Where the canonical frame address (CFA), which is the caller's stack pointer, comes from. */
enum pc_step_kind {
    PC_STEP_BY_SP = 1, /* so that no step is all zeroes */
    PC_STEP_BY_FP,
    PC_STEP_REALIGNED, /* it is stored at a distance from the frame pointer */
    PC_STEP_SIGNAL,
    PC_STEP_OUTERMOST,
    PC_STEP_UNKNOWN,
};

enum { PC_LARGEST_FRAME = (1 << 27) - 1, PC_MOST_SAVED_WORDS = (1 << 16) - 1 };

/* From a frame to its caller's, in one word. */
struct pc_frame_step {
    int64_t cfa : 28;
    uint64_t kind : 3, is_own : 1;
    uint64_t pc : 16, fp : 16; /* words below the CFA; an `fp` of 0 is unchanged */
};

/* Where a signal's frame has the registers of what it interrupted. */
#if defined(__x86_64__)
enum {
    PC_SIGNAL_PC = offsetof(ucontext_t, uc_mcontext.gregs[REG_RIP]),
    PC_SIGNAL_SP = offsetof(ucontext_t, uc_mcontext.gregs[REG_RSP]),
    PC_SIGNAL_FP = offsetof(ucontext_t, uc_mcontext.gregs[REG_RBP]),
};
#else
enum {
    PC_SIGNAL_PC = sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.pc),
    PC_SIGNAL_SP = sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.sp),
    PC_SIGNAL_FP = sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.regs[29]),
};
#endif

/* `index` is a loaded file's .eh_frame_hdr. */
__attribute__((visibility("hidden"))) struct pc_frame_step pc_frame_step_at(const uint8_t *index,
                                                                            uintptr_t address);

#endif
