/* Workloads whose comparisons have known outcomes. */
#include <pcrun/workload.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

volatile uint64_t watched;
uint64_t cost, calls;

/* Adds `usual` to `cost` in each iteration, and `extra` as well in every `period`th. */
PCRUN_WORKLOAD(costs, ctx, n)
{
    static uint64_t iterations;
    uint64_t usual = (uint64_t)pcrun_integer(ctx, "usual", 1);
    uint64_t extra = (uint64_t)pcrun_integer(ctx, "extra", 0);
    uint64_t period = (uint64_t)pcrun_integer(ctx, "period", 0);
    for (calls++; n--;) {
        cost += usual + (period && ++iterations % period == 0 ? extra : 0);
        PCRUN_KEEP(cost);
    }
    pcrun_answer(ctx, (uint64_t)pcrun_integer(ctx, "answer", 0));
}

PCRUN_WORKLOAD(stores, ctx, n)
{
    for (uint64_t left = n * (uint64_t)pcrun_integer(ctx, "times", 1); left; left--)
        watched = left;
}

/* Its cost follows the round's seed. */
PCRUN_WORKLOAD(seeded, ctx, n)
{
    cost += n * (uint64_t)pcrun_integer(ctx, "times", 1) * (1 + ctx->seed % 1000);
}

static void spend(uint64_t nanoseconds)
{
    uint64_t began = 0, now;
    do {
        struct timespec time;
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
        now = (uint64_t)time.tv_sec * 1000000000U + (uint64_t)time.tv_nsec;
        began = began ? began : now;
    } while (now - began < nanoseconds);
}

/* Takes `usual` nanoseconds of CPU time, and `extra` more in every `period`th iteration. */
PCRUN_WORKLOAD(spends, ctx, n)
{
    static uint64_t iterations;
    uint64_t usual = (uint64_t)pcrun_integer(ctx, "usual", 0);
    uint64_t extra = (uint64_t)pcrun_integer(ctx, "extra", 0);
    uint64_t period = (uint64_t)pcrun_integer(ctx, "period", 0);
    while (n--)
        spend(usual + (period && ++iterations % period == 0 ? extra : 0));
}

/* As if each case had a working set that fills the cache, and takes `refill` ns to load. */
PCRUN_WORKLOAD(evicts, ctx, n)
{
    static const pcrun_context *cached;
    uint64_t usual = (uint64_t)pcrun_integer(ctx, "usual", 0);
    uint64_t refill = (uint64_t)pcrun_integer(ctx, "refill", 0);
    spend(n * usual + (cached == ctx ? 0 : refill));
    cached = ctx;
}

PCRUN_WORKLOAD(vanishes, ctx, n)
{
}

/* Raises `signal` in its `after`th call in a process; or exits, if that is 0, or hangs. */
PCRUN_WORKLOAD(ends, ctx, n)
{
    static int64_t called;
    int64_t signal = pcrun_integer(ctx, "signal", 0);
    cost += n;
    if (++called != pcrun_integer(ctx, "after", 1))
        return;
    if (signal == 0)
        _exit(7);
    if (signal < 0)
        pause();
    else
        raise((int)signal);
}

static void sign_in(pcrun_context *ctx)
{
    FILE *log = fopen(pcrun_string(ctx, "log", ""), "a");
    if (!log) {
        pcrun_fail(ctx, "cannot open the log");
        return;
    }
    ctx->state = log;
    fprintf(log, "%d %p\n", getpid(), (void *)&log);
    fflush(log);
}

static void sign_out(pcrun_context *ctx)
{
    if (ctx->state)
        fclose(ctx->state);
}

/* Logs its process and stack. Its cost is steady in a process, and is the log's length so far. */
PCRUN_FIXTURE(varies, sign_in, sign_out, ctx, n)
{
    cost += n * (uint64_t)ftell(ctx->state);
}

void add_cost(uint64_t amount)
{
    cost += amount;
}
