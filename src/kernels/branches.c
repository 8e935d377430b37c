/* One conditional branch an item, which follows a list of outcomes drawn in set-up. */
#include "support/memory.h"
#include "support/parameters.h"
#include "support/random.h"

/* Far more outcomes than a predictor can remember from one iteration to the next. */
#define DEFAULT_BRANCHES (1 << 20)

struct branches {
    struct kernel_mapping mapping;
    const uint8_t *outcomes;
    uint64_t count;
};

/* The taken share is as near to `taken` as the length allows, so short patterns are fair too. */
static void draw(uint8_t *outcomes, uint64_t length, double taken, uint64_t random)
{
    uint64_t wanted = (uint64_t)(taken * (double)length + 0.5);
    for (uint64_t i = 0; i < length; i++) {
        outcomes[i] = random_below(&random, length - i) < wanted;
        wanted -= outcomes[i];
    }
}

static void setup(pcrun_context *ctx)
{
    uint64_t count = 0, pattern = 0;
    if (!kernel_integer(ctx, "n", 1, KERNEL_MOST, &count) ||
        !kernel_integer(ctx, "pattern", 1, count ? count : KERNEL_MOST, &pattern))
        return;
    double taken = pcrun_number(ctx, "taken", 0.5);
    if (!(taken >= 0 && taken <= 1)) {
        kernel_fail(ctx, "'taken' must be a probability from 0 to 1, not %g", taken);
        return;
    }
    if (!count)
        count = kernel_round_up(DEFAULT_BRANCHES, pattern ? pattern : 1);
    if (!pattern)
        pattern = count;

    struct branches *state = kernel_new_state(ctx, sizeof *state);
    if (!state)
        return;
    /* The loop reads one outcome ahead. */
    uint8_t *outcomes = kernel_allocate(ctx, count + 1, KERNEL_NORMAL_PAGES);
    if (!outcomes)
        return;
    draw(outcomes, pattern, taken, ctx->seed);
    for (uint64_t i = pattern; i < count; i++)
        outcomes[i] = outcomes[i - pattern];
    state->outcomes = outcomes;
    state->count = count;
    pcrun_items(ctx, count);
    pcrun_region(ctx, "outcomes", outcomes, count);
}

/* In assembly, as a compiler would turn the branch into arithmetic or invert it. Each outcome is
 * loaded a turn early, so that the cost of a misprediction does not include a load's latency. */
static uint64_t count_taken(const uint8_t *outcomes, uint64_t count)
{
    uint64_t outcome, next = outcomes[0], taken = count;
    uint64_t offset = 0 - count;
#if defined(__x86_64__)
    __asm__ volatile(
        ".p2align 6\n"
        "1: mov %[next], %[outcome]\n"
        "   movzbl (%[end],%[offset]), %k[next]\n"
        "   test %[outcome], %[outcome]\n"
        "   jnz 2f\n"
        "   sub $1, %[taken]\n"
        "2: add $1, %[offset]\n"
        "   jnz 1b"
#elif defined(__aarch64__)
    __asm__ volatile(
        ".p2align 6\n"
        "1: mov %[outcome], %[next]\n"
        "   ldrb %w[next], [%[end], %[offset]]\n"
        "   cbnz %[outcome], 2f\n"
        "   sub %[taken], %[taken], #1\n"
        "2: adds %[offset], %[offset], #1\n"
        "   b.ne 1b"
#else
#error "branches is written for x86-64 and arm64"
#endif
        : [outcome] "=&r"(outcome), [next] "+&r"(next), [taken] "+&r"(taken), [offset] "+&r"(offset)
        : [end] "r"(outcomes + count + 1)
        : "cc", "memory");
    return taken;
}

PCRUN_PARAMETERS(branches, "n taken pattern");

PCRUN_FIXTURE(branches, setup, kernel_teardown, ctx, n)
{
    const struct branches *state = ctx->state;
    while (n--)
        pcrun_answer(ctx, count_taken(state->outcomes, state->count));
}
