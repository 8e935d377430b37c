/* Two workloads for raw_events.lua. An iteration is one access. */
#include <pcrun/workload.h>
#include <stdlib.h>

/* Writes every word, so that no page is first touched inside the measurement. */
static volatile uint64_t *allocate(pcrun_context *ctx, size_t *count)
{
    int64_t bytes = pcrun_integer(ctx, "bytes", 4096);
    *count = bytes > 0 ? (size_t)bytes / sizeof(uint64_t) : 0;
    volatile uint64_t *words = *count ? malloc(*count * sizeof *words) : NULL;
    if (!words) {
        pcrun_fail(ctx, *count ? "out of memory" : "'bytes' must be at least 8");
        return NULL;
    }
    for (size_t i = 0; i < *count; i++)
        words[i] = i;
    return words;
}

PCRUN_WORKLOAD(many_reads, ctx, n)
{
    volatile uint64_t *words = NULL;
    size_t count = 0;
    PCRUN_SUSPEND (ctx) {
        words = allocate(ctx, &count);
    }
    if (!words)
        return;
    for (size_t i = 0; n--; i = i + 1 < count ? i + 1 : 0)
        PCRUN_KEEP(words[i]);
    PCRUN_SUSPEND (ctx) {
        free((void *)words);
    }
}

PCRUN_WORKLOAD(many_writes, ctx, n)
{
    volatile uint64_t *words = NULL;
    size_t count = 0;
    PCRUN_SUSPEND (ctx) {
        words = allocate(ctx, &count);
    }
    if (!words)
        return;
    for (size_t i = 0; n--; i = i + 1 < count ? i + 1 : 0)
        words[i] = n;
    PCRUN_SUSPEND (ctx) {
        free((void *)words);
    }
}
