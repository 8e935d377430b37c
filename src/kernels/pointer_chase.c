/* Loads that each need the one before, round a single random cycle of 64-byte lines. */
#include "support/memory.h"
#include "support/parameters.h"
#include "support/random.h"

struct line {
    _Alignas(KERNEL_LINE) const struct line *next;
};

struct pointer_chase {
    struct kernel_mapping mapping;
    const struct line *lines, *reached;
    uint64_t loads;
    bool answered;
};

/* Putting each line after a random earlier one makes every cycle equally likely. */
static void link_cycle(struct line *lines, uint64_t count, uint64_t random)
{
    lines[0].next = lines;
    for (uint64_t i = 1; i < count; i++) {
        struct line *before = lines + random_below(&random, i);
        lines[i].next = before->next;
        before->next = lines + i;
    }
}

static void setup(pcrun_context *ctx)
{
    uint64_t bytes = 64 << 20, loads = 0;
    int pages;
    if (!kernel_integer(ctx, "bytes", KERNEL_LINE, KERNEL_MOST, &bytes) ||
        !kernel_integer(ctx, "n", 1, KERNEL_MOST, &loads) ||
        !kernel_choice(ctx, "pages", KERNEL_PAGES, &pages))
        return;
    uint64_t count = bytes / KERNEL_LINE;

    struct pointer_chase *state = kernel_new_state(ctx, sizeof *state);
    if (!state)
        return;
    struct line *lines = kernel_allocate(ctx, count * sizeof *lines, pages);
    if (!lines)
        return;
    link_cycle(lines, count, ctx->seed);
    state->lines = state->reached = lines;
    state->loads = loads ? loads : count;
    pcrun_items(ctx, state->loads);
    pcrun_region(ctx, "data", lines, count * sizeof *lines);
}

/* Returns the sum of the numbers of the lines reached. No load waits for the additions. */
static uint64_t chase(struct pointer_chase *state)
{
    const volatile struct line *line = state->reached;
    uint64_t addresses = 0;
    for (uint64_t left = state->loads; left; left--) {
        line = line->next;
        addresses += (uintptr_t)line;
    }
    state->reached = (const struct line *)line;
    return (addresses - state->loads * (uintptr_t)state->lines) / KERNEL_LINE;
}

PCRUN_PARAMETERS(pointer_chase, "bytes n pages");

PCRUN_FIXTURE(pointer_chase, setup, kernel_teardown, ctx, n)
{
    struct pointer_chase *state = ctx->state;
    while (n--) {
        uint64_t sum = chase(state);
        if (!state->answered) {
            pcrun_answer(ctx, sum);
            state->answered = true;
        }
    }
}
