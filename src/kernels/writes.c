/* One 8-byte store an item. The answer is the sum of what one iteration wrote. */
#include "support/words.h"

PCRUN_PARAMETERS(writes, "bytes n");

PCRUN_FIXTURE(writes, kernel_words_setup, kernel_teardown, ctx, n)
{
    const struct kernel_words *state = ctx->state;
    volatile uint64_t *data = state->data;
    uint64_t first = state->first, count = state->count, accesses = state->accesses, sum = 0;
    if (n == 0)
        return;
    while (n--) {
        sum = 0;
        for (uint64_t left = accesses, lap; left; left -= lap) {
            lap = left < count ? left : count;
#pragma GCC unroll 4
            for (uint64_t i = 0; i < lap; i++) {
                data[i] = first + i;
                sum += first + i;
            }
        }
    }
    pcrun_answer(ctx, sum);
}
