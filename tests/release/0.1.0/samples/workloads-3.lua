local pc = require "pcrun"

local lib = pc.compile { source = [[
#include <pcrun/workload.h>
#include <stdlib.h>

static void setup(pcrun_context *ctx)
{
    int64_t size = pcrun_integer(ctx, "size", 4096);
    if (!(ctx->state = calloc(size, 1)))
        pcrun_fail(ctx, "out of memory");
    pcrun_items(ctx, size);
}

static void teardown(pcrun_context *ctx) { free(ctx->state); }

PCRUN_FIXTURE(sum, setup, teardown, ctx, n)
{
    const char *bytes = ctx->state;
    int64_t size;
    PCRUN_SUSPEND(ctx) { size = pcrun_integer(ctx, "size", 4096); }
    while (n--) {
        long total = 0;
        for (int64_t i = 0; i < size; i++)
            total += bytes[i];
        PCRUN_KEEP(total);
    }
}
]] }
return pc.count { lib.sum { size = "16K" }, events = "time,instructions", iterations = 1000 }
