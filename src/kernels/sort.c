/* Sorts `n` 32-bit integers. Refilling the array and taking its checksum are suspended. */
#include "support/memory.h"
#include "support/parameters.h"
#include "support/random.h"

#include <stdlib.h>
#include <string.h>

#define FEW_VALUES 16
#define INSERTION_LIMIT 16
#define DIGITS 4
#define RADIX 256

enum order { RANDOM, SORTED, REVERSED, FEW };
static const char *const ORDERS[] = {"random", "sorted", "reversed", "few", NULL};

enum algorithm { INLINE, LIBC, RADIX_SORT };
static const char *const ALGORITHMS[] = {"inline", "libc", "radix", NULL};

struct sort {
    struct kernel_mapping mapping;
    uint32_t *values, *spare;
    size_t count;
    uint64_t random;
    int order, algorithm;
};

static void insertion_sort(uint32_t *start, const uint32_t *end)
{
    for (uint32_t *next = start + 1; next < end; next++) {
        uint32_t value = *next, *hole = next;
        for (; hole > start && hole[-1] > value; hole--)
            *hole = hole[-1];
        *hole = value;
    }
}

static uint32_t median(uint32_t a, uint32_t b, uint32_t c)
{
    uint32_t low = a < b ? a : b, high = a < b ? b : a;
    uint32_t capped = c < high ? c : high;
    return capped > low ? capped : low;
}

/* Both scans stop at values equal to the pivot, so runs of them are split evenly. */
static uint32_t *partition(uint32_t *start, uint32_t *end)
{
    uint32_t pivot = median(*start, start[(end - start) / 2], end[-1]);
    for (uint32_t *left = start, *right = end - 1;; left++, right--) {
        while (*left < pivot)
            left++;
        while (*right > pivot)
            right--;
        if (left >= right)
            return left;
        uint32_t value = *left;
        *left = *right;
        *right = value;
    }
}

static void quicksort(uint32_t *values, size_t count)
{
    /* The larger part waits, so fewer than 64 ever do. */
    struct range {
        uint32_t *start, *end;
    } waiting[64];
    size_t depth = 0;
    waiting[depth++] = (struct range){values, values + count};
    while (depth) {
        struct range part = waiting[--depth];
        while (part.end - part.start > INSERTION_LIMIT) {
            uint32_t *split = partition(part.start, part.end);
            struct range low = {part.start, split}, high = {split, part.end};
            bool low_is_smaller = split - part.start < part.end - split;
            waiting[depth++] = low_is_smaller ? high : low;
            part = low_is_smaller ? low : high;
        }
        insertion_sort(part.start, part.end);
    }
}

/* A byte at a time, lowest first. An even number of passes leaves the outcome in `from`. */
static void radix_sort(uint32_t *from, uint32_t *to, size_t count)
{
    uint32_t places[DIGITS][RADIX] = {{0}};
    for (size_t i = 0; i < count; i++) {
#pragma GCC unroll 4
        for (int digit = 0; digit < DIGITS; digit++)
            places[digit][(uint8_t)(from[i] >> 8 * digit)]++;
    }
    for (int digit = 0; digit < DIGITS; digit++) {
        uint32_t *place = places[digit], before = 0;
        for (int byte = 0; byte < RADIX; byte++) {
            uint32_t found = place[byte];
            place[byte] = before;
            before += found;
        }
        for (size_t i = 0; i < count; i++) {
            uint32_t value = from[i];
            to[place[(uint8_t)(value >> 8 * digit)]++] = value;
        }
        uint32_t *emptied = from;
        from = to;
        to = emptied;
    }
}

static int compare(const void *left, const void *right)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

static void sort_values(const struct sort *state)
{
    if (state->algorithm == INLINE)
        quicksort(state->values, state->count);
    else if (state->algorithm == LIBC)
        qsort(state->values, state->count, sizeof *state->values, compare);
    else
        radix_sort(state->values, state->spare, state->count);
}

/* Rearranges the sorted values. Each shuffle is new, or the branch predictor would learn it. */
static void refill(struct sort *state)
{
    if (state->order == RANDOM || state->order == FEW) {
        random_shuffle(&state->random, state->values, state->count);
    } else if (state->order == REVERSED) {
        for (uint32_t *low = state->values, *high = low + state->count - 1; low < high;
             low++, high--) {
            uint32_t value = *low;
            *low = *high;
            *high = value;
        }
    }
}

/* Sorted values: one from each of as many equal slices of the range as there are distinct ones. */
static void generate(struct sort *state)
{
    size_t count = state->count;
    size_t distinct = state->order == FEW && count > FEW_VALUES ? FEW_VALUES : count;
    uint64_t width = ((uint64_t)UINT32_MAX + 1) / distinct;
    for (size_t slice = 0, i = 0; slice < distinct; slice++) {
        uint32_t value = (uint32_t)(slice * width + random_below(&state->random, width));
        for (; i * distinct < (slice + 1) * count; i++)
            state->values[i] = value;
    }
}

static void setup(pcrun_context *ctx)
{
    uint64_t count = 100000;
    int order, algorithm;
    if (!kernel_integer(ctx, "n", 1, UINT32_MAX, &count) ||
        !kernel_choice(ctx, "order", ORDERS, &order) ||
        !kernel_choice(ctx, "algorithm", ALGORITHMS, &algorithm))
        return;
    size_t bytes = count * sizeof(uint32_t);
    /* qsort may allocate a second array of its own. */
    if (algorithm == LIBC && !kernel_fits(ctx, 2 * bytes))
        return;

    struct sort *state = kernel_new_state(ctx, sizeof *state);
    if (!state)
        return;
    state->values =
        kernel_allocate(ctx, algorithm == RADIX_SORT ? 2 * bytes : bytes, KERNEL_NORMAL_PAGES);
    if (!state->values)
        return;
    state->count = count;
    state->random = ctx->seed;
    state->order = order;
    state->algorithm = algorithm;
    generate(state);
    pcrun_items(ctx, count);
    pcrun_region(ctx, "data", state->values, bytes);
    if (algorithm == RADIX_SORT) {
        state->spare = state->values + count;
        pcrun_region(ctx, "spare", state->spare, bytes);
    }
}

/* Each value times its position from 1, summed: no other arrangement gives as much. */
static uint64_t checksum(const struct sort *state)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < state->count; i++)
        sum += (uint64_t)state->values[i] * (i + 1);
    return sum;
}

PCRUN_PARAMETERS(sort, "n order algorithm");

PCRUN_FIXTURE(sort, setup, kernel_teardown, ctx, n)
{
    struct sort *state = ctx->state;
    while (n--) {
        PCRUN_SUSPEND (ctx)
            refill(state);
        sort_values(state);
    }
    PCRUN_SUSPEND (ctx)
        pcrun_answer(ctx, checksum(state));
}
