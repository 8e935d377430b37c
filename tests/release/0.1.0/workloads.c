/* Uses all that workload.h offers. It compiles as C and as C++. */
#include <pcrun/workload.h>
#include <stdio.h>
#include <sys/mman.h>

enum { PAGE = 4096, MOST_PAGES = 256 };

#ifdef __cplusplus
extern "C" {
#endif
uint64_t turns, setups, teardowns, abi_version = PCRUN_ABI_VERSION;

long add(long a, long b, long c, long d, long e, long f) { return a + b + c + d + e + f; }
long scale(double a, float b, long c) { return (long)(a * b * c); }
#ifdef __cplusplus
}
#endif

static void map_pages(pcrun_context *ctx)
{
    setups++;
    ctx->state = mmap(NULL, MOST_PAGES * PAGE, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(ctx->state, MOST_PAGES * PAGE, MADV_NOHUGEPAGE);
    pcrun_region(ctx, "arena", ctx->state, MOST_PAGES * PAGE);
    pcrun_items(ctx, pcrun_integer(ctx, "pages", 10));
}

static void unmap_pages(pcrun_context *ctx)
{
    __atomic_add_fetch(&teardowns, 1, __ATOMIC_RELAXED);
    munmap(ctx->state, MOST_PAGES * PAGE);
}

/* An iteration faults `pages` times, and 100 times more while suspended. */
PCRUN_PARAMETERS(faults, "pages");
PCRUN_FIXTURE(faults, map_pages, unmap_pages, ctx, n)
{
    volatile char *arena = (char *)ctx->state;
    int64_t pages = pcrun_integer(ctx, "pages", 10);
    while (n--) {
        PCRUN_SUSPEND(ctx) {
            PCRUN_SUSPEND(ctx) { arena[(MOST_PAGES - 1) * PAGE] = 1; }
            for (int i = 1; i < 100; i++)
                arena[i * PAGE] = 1;
            madvise(ctx->state, MOST_PAGES * PAGE, MADV_DONTNEED);
            break;
        }
        for (int64_t i = 0; i < pages; i++)
            arena[i * PAGE] = 1;
    }
}

PCRUN_WORKLOAD(turn, ctx, n)
{
    struct { long a, b, c; } bulky = {1, 2, 3};
    while (n--) {
        turns++;
        PCRUN_KEEP(n);
        PCRUN_KEEP(n * 0.5);
        PCRUN_KEEP(bulky);
    }
    pcrun_answer(ctx, pcrun_integer(ctx, "answer", 42));
}

static void describe(pcrun_context *ctx)
{
    char text[200];
    snprintf(text, sizeof text, "size %lld, share %g, word %s, seed %llu, thread %u of %u",
             (long long)pcrun_integer(ctx, "size", -1), pcrun_number(ctx, "share", 0.5),
             pcrun_string(ctx, "word", "none"), (unsigned long long)ctx->seed, ctx->thread,
             ctx->threads);
    pcrun_note(ctx, text);
}

PCRUN_FIXTURE(echo, describe, NULL, ctx, n)
{
    while (n--)
        PCRUN_KEEP(n);
}

PCRUN_WORKLOAD(refuse, ctx, n)
{
    pcrun_fail(ctx, "the first reason");
    pcrun_fail(ctx, "the second reason");
}
