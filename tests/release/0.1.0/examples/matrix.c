#include <pcrun/workload.h>

static int cells[1024 * 1024];

static void fill(pcrun_context *ctx)
{
    int64_t side = pcrun_integer(ctx, "side", 1024);
    if (side < 1 || side > 1024) {
        pcrun_fail(ctx, "'side' must be from 1 to 1024");
        return;
    }
    for (int i = 0; i < side * side; i++)
        cells[i] = i % 7;
    pcrun_items(ctx, side * side);
}

static void sum(pcrun_context *ctx, uint64_t n, int by_rows)
{
    int64_t side = pcrun_integer(ctx, "side", 1024);
    int64_t outer = by_rows ? side : 1, inner = by_rows ? 1 : side;
    while (n--) {
        long total = 0;
        for (int64_t i = 0; i < side; i++)
            for (int64_t j = 0; j < side; j++)
                total += cells[i * outer + j * inner];
        PCRUN_KEEP(total);
    }
}

PCRUN_FIXTURE(by_rows, fill, NULL, ctx, n)
{
    sum(ctx, n, 1);
}

PCRUN_FIXTURE(by_columns, fill, NULL, ctx, n)
{
    sum(ctx, n, 0);
}
