/* Bandwidth: vector passes over arrays of doubles. An item is one byte read or written.
 *
 *     load  a[i]      store  a[i] = s      copy  a[i] = b[i]      triad  a[i] = b[i] + s * c[i]
 */
#include "support/memory.h"
#include "support/parameters.h"
#include "support/random.h"

#include <stdio.h>
#include <string.h>

/* The bytes of each array that one turn of a loop handles. */
#define BLOCK 256

#define HOLD(vector) __asm__ volatile("" : : VECTOR_REGISTER(vector))
#define BARRIER() __asm__ volatile("" : : : "memory")

struct arrays {
    double *a, *b, *c;
    size_t bytes; /* of each */
    double scalar;
};

struct passes {
    uint64_t (*load)(const struct arrays *arrays, uint64_t passes);
    void (*write[3])(const struct arrays *arrays, uint64_t passes); /* store, copy, triad */
};

#define PASSES(set)                                                                                \
    {                                                                                              \
        load_##set,                                                                                \
        {                                                                                          \
            store_##set, copy_##set, triad_##set                                                   \
        }                                                                                          \
    }

#if defined(__x86_64__)
#include <immintrin.h>

#define VECTOR_REGISTER "x"

#define NAME(x) x##_avx512
#define WIDTH 64
#define TARGET __attribute__((target("avx512f")))
#define MULTIPLY_ADD _mm512_fmadd_pd
#include "support/stream_passes.h"

#define NAME(x) x##_avx2
#define WIDTH 32
#define TARGET __attribute__((target("avx2,fma")))
#define MULTIPLY_ADD _mm256_fmadd_pd
#include "support/stream_passes.h"

#define NAME(x) x##_sse2
#define WIDTH 16
#define TARGET
#define MULTIPLY_ADD(s, c, b) ((s) * (c) + (b))
#include "support/stream_passes.h"

static const char *const VECTORS[] = {"widest", "avx512", "avx2", "sse2", NULL};
static const struct passes PASSES_BY_SET[] = {PASSES(avx512), PASSES(avx2), PASSES(sse2)};

static bool can_run(int set)
{
    bool present[] = {__builtin_cpu_supports("avx512f"),
                      __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"), true};
    return present[set];
}
#elif defined(__aarch64__)
#include <arm_neon.h>

#define VECTOR_REGISTER "w"

#define NAME(x) x##_neon
#define WIDTH 16
#define TARGET
#define MULTIPLY_ADD(s, c, b) vfmaq_f64(b, s, c)
#include "support/stream_passes.h"

static const char *const VECTORS[] = {"widest", "neon", NULL};
static const struct passes PASSES_BY_SET[] = {PASSES(neon)};

static bool can_run(int set)
{
    return set == 0;
}
#else
#error "stream is written for x86-64 and arm64"
#endif

enum op { LOAD, STORE, COPY, TRIAD };
static const char *const OPS[] = {"load", "store", "copy", "triad", NULL};
static const uint64_t ARRAYS_BY_OP[] = {1, 1, 2, 3};

struct stream {
    struct kernel_mapping mapping;
    struct arrays arrays;
    const struct passes *passes;
    int op;
};

static const struct passes *choose_passes(pcrun_context *ctx)
{
    int choice;
    if (!kernel_choice(ctx, "vectors", VECTORS, &choice))
        return NULL;
    int set = choice - 1;
    if (choice == 0) {
        for (set = 0; !can_run(set);)
            set++;
        char note[64];
        snprintf(note, sizeof note, "stream used %s vectors", VECTORS[set + 1]);
        pcrun_note(ctx, note);
    } else if (!can_run(set)) {
        kernel_fail(ctx, "this CPU has no %s; leave out 'vectors' to use the widest that it has",
                    VECTORS[choice]);
        return NULL;
    }
    return PASSES_BY_SET + set;
}

/* Whole numbers, small enough that the triad is exact with or without fused multiplication. */
static double small_number(uint64_t *random)
{
    return (double)(random_next(random) >> 44) + 1;
}

static double *fill(pcrun_context *ctx, const char *name, char *start, size_t bytes,
                    uint64_t *random)
{
    double *array = (double *)start, first = small_number(random);
    for (size_t i = 0; i < bytes / sizeof *array; i++)
        array[i] = first + (double)(uint32_t)i;
    pcrun_region(ctx, name, array, bytes);
    return array;
}

static uint64_t run_passes(const struct stream *state, uint64_t passes)
{
    if (state->op == LOAD)
        return state->passes->load(&state->arrays, passes);
    state->passes->write[state->op - STORE](&state->arrays, passes);
    return 0;
}

/* Taken from a pass in set-up, so that the measured ones do nothing else. */
static uint64_t answer(const struct stream *state)
{
    uint64_t sum = run_passes(state, 1);
    if (state->op == LOAD)
        return sum;
    for (size_t i = 0; i < state->arrays.bytes / sizeof(double); i++) {
        uint64_t bits;
        memcpy(&bits, state->arrays.a + i, sizeof bits);
        sum += bits;
    }
    return sum;
}

static void setup(pcrun_context *ctx)
{
    uint64_t bytes = 64 << 20;
    int op, pages;
    if (!kernel_choice(ctx, "op", OPS, &op) ||
        !kernel_integer(ctx, "bytes", ARRAYS_BY_OP[op] * BLOCK, KERNEL_MOST, &bytes) ||
        !kernel_choice(ctx, "pages", KERNEL_PAGES, &pages))
        return;
    const struct passes *passes = choose_passes(ctx);
    if (!passes)
        return;
    uint64_t count = ARRAYS_BY_OP[op], each = bytes / count / BLOCK * BLOCK;
    uint64_t spacing = each;

    struct stream *state = kernel_new_state(ctx, sizeof *state);
    if (!state)
        return;
    char *start = kernel_allocate(ctx, spacing * (count - 1) + each, pages);
    if (!start)
        return;
    uint64_t random = ctx->seed;
    struct arrays *arrays = &state->arrays;
    arrays->bytes = each;
    arrays->scalar = small_number(&random);
    arrays->a = fill(ctx, "a", start, each, &random);
    if (count > 1)
        arrays->b = fill(ctx, "b", start + spacing, each, &random);
    if (count > 2)
        arrays->c = fill(ctx, "c", start + 2 * spacing, each, &random);
    state->passes = passes;
    state->op = op;
    pcrun_items(ctx, count * each);
    pcrun_answer(ctx, answer(state));
}

PCRUN_PARAMETERS(stream, "bytes op pages vectors");

PCRUN_FIXTURE(stream, setup, kernel_teardown, ctx, n)
{
    run_passes(ctx->state, n);
}
