/* The passes of `stream` for one instruction set. stream.c includes this once for each, with
 * NAME(x), WIDTH, TARGET and MULTIPLY_ADD defined. The barriers stop a compiler from merging
 * passes, or from calling memcpy and memset instead, and HOLD keeps loads in the order of their
 * addresses. */

typedef double NAME(vector) __attribute__((vector_size(WIDTH), may_alias));
typedef uint64_t NAME(words) __attribute__((vector_size(WIDTH), may_alias));

/* Returns the sum of each block's first word: adding up all would slow some CPUs' loads. */
TARGET static uint64_t NAME(load)(const struct arrays *arrays, uint64_t passes)
{
    const NAME(words) *start = (void *)arrays->a, *end = start + arrays->bytes / WIDTH;
    NAME(words) sum = {0};
    while (passes--) {
        sum = (NAME(words)){0};
        for (const NAME(words) *a = start; a < end; a += BLOCK / WIDTH) {
            sum += a[0];
            HOLD(sum);
#pragma GCC unroll 16
            for (int i = 1; i < BLOCK / WIDTH; i++)
                HOLD(a[i]);
            BARRIER();
        }
    }
    return sum[0];
}

TARGET static void NAME(store)(const struct arrays *arrays, uint64_t passes)
{
    NAME(vector) *start = (void *)arrays->a, *end = start + arrays->bytes / WIDTH;
    NAME(vector) scalar = (NAME(vector)){0} + arrays->scalar;
    while (passes--) {
        for (NAME(vector) *a = start; a < end; a += BLOCK / WIDTH) {
#pragma GCC unroll 16
            for (int i = 0; i < BLOCK / WIDTH; i++)
                a[i] = scalar;
            BARRIER();
        }
    }
}

TARGET static void NAME(copy)(const struct arrays *arrays, uint64_t passes)
{
    NAME(vector) *start = (void *)arrays->a, *end = start + arrays->bytes / WIDTH;
    const NAME(vector) *start_b = (void *)arrays->b;
    while (passes--) {
        const NAME(vector) *b = start_b;
        for (NAME(vector) *a = start; a < end; a += BLOCK / WIDTH, b += BLOCK / WIDTH) {
            NAME(vector) held[BLOCK / WIDTH];
#pragma GCC unroll 16
            for (int i = 0; i < BLOCK / WIDTH; i++) {
                held[i] = b[i];
                HOLD(held[i]);
            }
#pragma GCC unroll 16
            for (int i = 0; i < BLOCK / WIDTH; i++)
                a[i] = held[i];
            BARRIER();
        }
    }
}

TARGET static void NAME(triad)(const struct arrays *arrays, uint64_t passes)
{
    NAME(vector) *start = (void *)arrays->a, *end = start + arrays->bytes / WIDTH;
    const NAME(vector) *start_b = (void *)arrays->b, *start_c = (void *)arrays->c;
    NAME(vector) scalar = (NAME(vector)){0} + arrays->scalar;
    while (passes--) {
        const NAME(vector) *b = start_b, *c = start_c;
        for (NAME(vector) *a = start; a < end;
             a += BLOCK / WIDTH, b += BLOCK / WIDTH, c += BLOCK / WIDTH) {
#pragma GCC unroll 16
            for (int i = 0; i < BLOCK / WIDTH; i++)
                a[i] = MULTIPLY_ADD(scalar, c[i], b[i]);
            BARRIER();
        }
    }
}

#undef NAME
#undef WIDTH
#undef TARGET
#undef MULTIPLY_ADD
