/* Exactly `n` instructions an iteration, the outer loop's included, and no memory access. */
#include "support/memory.h"
#include "support/parameters.h"

/* Loading the inner count, and the outer loop's decrement and branch. */
#define OUTER_INSTRUCTIONS 3
#define INNER_INSTRUCTIONS 2

#if defined(__x86_64__)
#define LOOPS(padding)                                                                             \
    "1: mov %[turns], %[left]\n"                                                                   \
    "2: sub $1, %[left]\n"                                                                         \
    "   jnz 2b\n" padding "\n"                                                                     \
    "   sub $1, %[n]\n"                                                                            \
    "   jnz 1b"
#elif defined(__aarch64__)
#define LOOPS(padding)                                                                             \
    "1: mov %[left], %[turns]\n"                                                                   \
    "2: subs %[left], %[left], #1\n"                                                               \
    "   b.ne 2b\n" padding "\n"                                                                    \
    "   subs %[n], %[n], #1\n"                                                                     \
    "   b.ne 1b"
#else
#error "spin is written for x86-64 and arm64"
#endif

struct spin {
    struct kernel_mapping unused;
    uint64_t turns;
    bool padded;
};

static void setup(pcrun_context *ctx)
{
    uint64_t instructions = 1000000;
    if (!kernel_integer(ctx, "n", OUTER_INSTRUCTIONS + INNER_INSTRUCTIONS, KERNEL_MOST,
                        &instructions))
        return;
    struct spin *state = kernel_new_state(ctx, sizeof *state);
    if (!state)
        return;
    state->turns = (instructions - OUTER_INSTRUCTIONS) / INNER_INSTRUCTIONS;
    state->padded = (instructions - OUTER_INSTRUCTIONS) % INNER_INSTRUCTIONS;
    pcrun_items(ctx, instructions);
}

PCRUN_PARAMETERS(spin, "n");

PCRUN_FIXTURE(spin, setup, kernel_teardown, ctx, n)
{
    const struct spin *state = ctx->state;
    uint64_t left;
    if (n == 0)
        return;
    if (state->padded)
        __asm__ volatile(LOOPS("nop")
                         : [n] "+&r"(n), [left] "=&r"(left)
                         : [turns] "r"(state->turns)
                         : "cc");
    else
        __asm__ volatile(LOOPS("")
                         : [n] "+&r"(n), [left] "=&r"(left)
                         : [turns] "r"(state->turns)
                         : "cc");
}
