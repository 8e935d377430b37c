#include "words.h"

#include "parameters.h"
#include "random.h"

#define DEFAULT_WORDS 2048

void kernel_words_setup(pcrun_context *ctx)
{
    uint64_t bytes = 0, accesses = 0;
    if (!kernel_integer(ctx, "bytes", sizeof(uint64_t), KERNEL_MOST, &bytes) ||
        !kernel_integer(ctx, "n", 1, KERNEL_MOST, &accesses))
        return;
    uint64_t count = bytes / sizeof(uint64_t);
    if (!count)
        count = accesses ? accesses : DEFAULT_WORDS;

    struct kernel_words *state = kernel_new_state(ctx, sizeof *state);
    if (!state)
        return;
    state->data = kernel_allocate(ctx, count * sizeof(uint64_t), KERNEL_NORMAL_PAGES);
    if (!state->data)
        return;
    uint64_t random = ctx->seed;
    state->first = random_next(&random);
    state->count = count;
    state->accesses = accesses ? accesses : count;
    for (uint64_t i = 0; i < count; i++)
        state->data[i] = state->first + i;
    pcrun_items(ctx, state->accesses);
    pcrun_region(ctx, "data", state->data, count * sizeof(uint64_t));
}
