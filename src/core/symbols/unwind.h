/* Call stacks from sampled registers and stack bytes, by DWARF call frame information. */
#ifndef PC_CORE_SYMBOLS_UNWIND_H
#define PC_CORE_SYMBOLS_UNWIND_H

#include "core/symbols/symbols.h"

/* For sample_regs_user. */
#if defined(__x86_64__)
#define PC_UNWIND_REGISTERS UINT64_C(0xff01ff) /* ax to ip, r8 to r15 */
enum { PC_SAMPLED_SP = 7, PC_SAMPLED_IP = 8, PC_SAMPLED_REGISTERS = 17 };
#elif defined(__aarch64__)
#define PC_UNWIND_REGISTERS UINT64_C(0x1ffffffff) /* x0 to x30, sp, pc */
enum { PC_SAMPLED_SP = 31, PC_SAMPLED_IP = 32, PC_SAMPLED_REGISTERS = 33 };
#else
#error "the unwinder knows x86-64 and arm64"
#endif

struct pc_unwind_input {
    const uint64_t *registers; /* those of PC_UNWIND_REGISTERS, from a sample with the 64-bit ABI */
    const void *stack;
    size_t stack_size; /* the part that the kernel filled */

    /* The object at an address of the sampled process, and its pc_object_offset; or NULL. */
    struct pc_object *(*locate)(void *context, uint64_t address, uint64_t *offset);
    void *context;
};

/* Writes what a user call chain holds: the sampled address, then return addresses. Returns how
 * many. `truncated` says that the copy of the stack, or `most`, ended before the stack did. */
size_t pc_unwind(const struct pc_unwind_input *input, uint64_t *addresses, size_t most,
                 bool *truncated);

#endif
