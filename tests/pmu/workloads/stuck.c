/* Workloads that stop returning, and send their own process the signal that a user then would. */
#include <pcrun/workload.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static _Thread_local int64_t calls;

static void complain(pcrun_context *ctx)
{
    if (ctx->thread == 0)
        kill((pid_t)pcrun_integer(ctx, "pid", getpid()),
             (int)pcrun_integer(ctx, "signal", SIGTERM));
}

/* True from call number `after` on. */
static int is_stuck(pcrun_context *ctx)
{
    (void)pcrun_integer(ctx, "pid", 0), (void)pcrun_integer(ctx, "signal", 0);
    if (calls++ < pcrun_integer(ctx, "after", 0))
        return 0;
    complain(ctx);
    return 1;
}

static void spin(void)
{
    for (uint64_t turn = 0;; turn++)
        PCRUN_KEEP(turn);
}

PCRUN_WORKLOAD(spins, ctx, n)
{
    if (is_stuck(ctx))
        spin();
}

PCRUN_WORKLOAD(sleeps, ctx, n)
{
    if (is_stuck(ctx))
        for (;;)
            pause();
}

PCRUN_WORKLOAD(allocates, ctx, n)
{
    if (is_stuck(ctx)) {
        for (size_t size = 1;; size = size * 7 % 100003) {
            void *block = malloc(size);
            PCRUN_KEEP(block);
            free(block);
        }
    }
}

PCRUN_WORKLOAD(is_slow, ctx, n)
{
    if (is_stuck(ctx))
        usleep(20000);
}

static void never_return(pcrun_context *ctx)
{
    complain(ctx);
    spin();
}

static void speak_and_crash(pcrun_context *ctx)
{
    (void)ctx;
    puts("torn down");
    (void)fflush(stdout);
    abort();
}

PCRUN_FIXTURE(in_setup, never_return, NULL, ctx, n)
{
}

PCRUN_FIXTURE(in_teardown, NULL, never_return, ctx, n)
{
}

PCRUN_FIXTURE(with_teardown, NULL, speak_and_crash, ctx, n)
{
    if (is_stuck(ctx))
        spin();
}
