/* One access to each 64-byte line, in the order an index gives. No access waits for another. */
#include "support/memory.h"
#include "support/parameters.h"
#include "support/random.h"

enum order { SHUFFLED, SEQUENTIAL };
static const char *const ORDERS[] = {"shuffled", "sequential", NULL};

enum op { READ, WRITE };
static const char *const OPS[] = {"read", "write", NULL};

struct line {
    _Alignas(KERNEL_LINE) uint64_t value;
};

struct random_access {
    struct kernel_mapping mapping;
    struct line *lines; /* line i holds first + i */
    uint32_t *index;
    uint64_t first, count;
    int op;
};

static void setup(pcrun_context *ctx)
{
    uint64_t bytes = 64 << 20;
    int order, op, pages;
    if (!kernel_integer(ctx, "bytes", KERNEL_LINE, KERNEL_MOST, &bytes) ||
        !kernel_choice(ctx, "order", ORDERS, &order) || !kernel_choice(ctx, "op", OPS, &op) ||
        !kernel_choice(ctx, "pages", KERNEL_PAGES, &pages))
        return;
    uint64_t count = bytes / KERNEL_LINE;
    uint64_t needed = count * (sizeof(struct line) + sizeof(uint32_t));
    if (count > UINT32_MAX) {
        if (kernel_fits(ctx, needed))
            pcrun_fail(ctx, "'bytes' must be under 256 GiB, as the index has 32 bits");
        return;
    }

    struct random_access *state = kernel_new_state(ctx, sizeof *state);
    if (!state)
        return;
    state->lines = kernel_allocate(ctx, needed, pages);
    if (!state->lines)
        return;
    uint64_t random = ctx->seed;
    state->index = (uint32_t *)(state->lines + count);
    state->first = random_next(&random);
    state->count = count;
    state->op = op;
    for (uint32_t i = 0; i < count; i++) {
        state->lines[i].value = state->first + i;
        state->index[i] = i;
    }
    if (order == SHUFFLED)
        random_shuffle(&random, state->index, count);
    pcrun_items(ctx, count);
    pcrun_region(ctx, "data", state->lines, count * sizeof(struct line));
    pcrun_region(ctx, "index", state->index, count * sizeof(uint32_t));
}

static uint64_t read_lines(const struct random_access *state)
{
    const volatile struct line *lines = state->lines;
    const uint32_t *end = state->index + state->count;
    uint64_t sum = 0;
    for (const uint32_t *at = state->index; at < end; at++)
        sum += lines[*at].value;
    return sum;
}

static uint64_t write_lines(const struct random_access *state)
{
    volatile struct line *lines = state->lines;
    const uint32_t *end = state->index + state->count;
    uint64_t first = state->first, sum = 0;
    for (const uint32_t *at = state->index; at < end; at++) {
        uint64_t line = *at;
        lines[line].value = first + line;
        sum += first + line;
    }
    return sum;
}

PCRUN_PARAMETERS(random_access, "bytes order op pages");

PCRUN_FIXTURE(random_access, setup, kernel_teardown, ctx, n)
{
    const struct random_access *state = ctx->state;
    uint64_t sum = 0;
    if (n == 0)
        return;
    while (n--)
        sum = state->op == READ ? read_lines(state) : write_lines(state);
    pcrun_answer(ctx, sum);
}
