/* Each thread adds to a counter of its own; the counters lie `distance` bytes apart. */
#include "support/memory.h"
#include "support/parameters.h"

#include <stdlib.h>
#include <string.h>

#define MOST_DISTANCE 65536
#define BLOCK_ALIGNMENT 4096

enum op { ATOMIC, PLAIN };
static const char *const OPS[] = {"atomic", "plain", NULL};

/* Shared by the threads of one job, and freed by the last of them. */
struct block {
    unsigned users;
    _Alignas(BLOCK_ALIGNMENT) char counters[];
};

struct false_sharing {
    struct block *block;
    uint64_t *counter;
    uint64_t additions;
    int op;
};

/* How thread 0 hands its block to the others, whose set-ups follow its own. */
static struct block *newest_block;

static struct block *new_block(size_t counter_bytes)
{
    size_t size = sizeof(struct block) + kernel_round_up(counter_bytes, BLOCK_ALIGNMENT);
    struct block *block = aligned_alloc(BLOCK_ALIGNMENT, size);
    return block ? memset(block, 0, size) : NULL;
}

static void setup(pcrun_context *ctx)
{
    uint64_t distance = sizeof(uint64_t), additions = 10000;
    int op;
    if (!kernel_integer(ctx, "distance", sizeof(uint64_t), MOST_DISTANCE, &distance) ||
        !kernel_integer(ctx, "n", 1, KERNEL_MOST, &additions) ||
        !kernel_choice(ctx, "op", OPS, &op))
        return;
    if (distance % sizeof(uint64_t)) {
        kernel_fail(ctx, "'distance' must be a multiple of 8, not %u", (unsigned)distance);
        return;
    }

    struct false_sharing *state = kernel_new_state(ctx, sizeof *state);
    if (!state)
        return;
    if (ctx->thread == 0)
        newest_block = new_block(distance * ctx->threads);
    if (!newest_block) {
        pcrun_fail(ctx, "out of memory");
        return;
    }
    state->block = newest_block;
    state->block->users++;
    state->counter = (uint64_t *)(state->block->counters + distance * ctx->thread);
    state->additions = additions;
    state->op = op;
    if (ctx->threads == 1)
        pcrun_note(ctx,
                   "false_sharing has no other thread to share with; give threads = 2 or more");
    pcrun_items(ctx, additions);
    pcrun_region(ctx, "counters", state->block->counters, distance * ctx->threads);
}

static void teardown(pcrun_context *ctx)
{
    struct false_sharing *state = ctx->state;
    if (state && state->block && __atomic_sub_fetch(&state->block->users, 1, __ATOMIC_ACQ_REL) == 0)
        free(state->block);
    free(state);
}

PCRUN_PARAMETERS(false_sharing, "distance n op");

PCRUN_FIXTURE(false_sharing, setup, teardown, ctx, n)
{
    const struct false_sharing *state = ctx->state;
    volatile uint64_t *counter = state->counter;
    if (n == 0)
        return;
    uint64_t before = *counter, total = n * state->additions;
    if (state->op == ATOMIC) {
        for (; total; total--)
            __atomic_fetch_add(counter, 1, __ATOMIC_RELAXED);
    } else {
        for (; total; total--)
            *counter += 1;
    }
    pcrun_answer(ctx, (*counter - before) / n);
}
