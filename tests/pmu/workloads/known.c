/* Workloads and functions whose counts are known. */
#include <linux/perf_event.h>
#include <pcrun/workload.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

volatile uint64_t watched[8];
uint64_t hits, setups, teardowns;
uint32_t narrow;
_Thread_local uint64_t per_thread;

__attribute__((noinline)) void called(void)
{
    __asm__ volatile("");
}

static void fault_pages(size_t count)
{
    size_t page = (size_t)getpagesize();
    char *memory =
        mmap(NULL, count * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        abort();
    madvise(memory, count * page, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < count; i++)
        *(volatile char *)(memory + i * page) = 1;
    munmap(memory, count * page);
}

PCRUN_WORKLOAD(empty, ctx, n)
{
    while (n--)
        PCRUN_KEEP(n);
}

PCRUN_WORKLOAD(adds, ctx, n)
{
    hits += n * (uint64_t)pcrun_integer(ctx, "step", 1);
    pcrun_items(ctx, 4);
}

PCRUN_WORKLOAD(reads_parameters, ctx, n)
{
    hits += (uint64_t)(pcrun_number(ctx, "ratio", 0) * 100);
    hits += (uint64_t)*pcrun_string(ctx, "word", "");
}

PCRUN_WORKLOAD(seeded, ctx, n)
{
    hits += ctx->seed;
}

PCRUN_WORKLOAD(writes_each, ctx, n)
{
    while (n--)
        for (int i = 0; i < 8; i++)
            for (int times = 0; times <= i; times++)
                watched[i] = n;
}

PCRUN_WORKLOAD(calls, ctx, n)
{
    while (n--)
        called();
}

PCRUN_WORKLOAD(asks_for_parent, ctx, n)
{
    while (n--)
        syscall(SYS_getppid);
}

static void leave_early(pcrun_context *ctx)
{
    PCRUN_SUSPEND (ctx) {
        fault_pages(7);
        return;
    }
}

/* Ten faults and one hit an iteration count; the rest is suspended. */
PCRUN_WORKLOAD(hides, ctx, n)
{
    while (n--) {
        PCRUN_SUSPEND (ctx) {
            fault_pages(100);
            PCRUN_SUSPEND (ctx) {
                hits += 1000;
            }
            fault_pages(100);
        }
        leave_early(ctx);
        fault_pages(10);
        hits++;
    }
}

/* Two instructions an iteration are its own. */
PCRUN_WORKLOAD(suspends, ctx, n)
{
    while (n--) {
        PCRUN_SUSPEND (ctx) {
        }
    }
}

uint64_t instructions_seen;

/* Counts suspensions' instructions with a counter of its own, which they do not stop. */
PCRUN_WORKLOAD(suspends_watched, ctx, n)
{
    int64_t times = pcrun_integer(ctx, "times", 0);
    int in_kernel = *pcrun_string(ctx, "level", "user") == 'k';
    struct perf_event_attr attr = {.size = sizeof attr,
                                   .config = PERF_COUNT_HW_INSTRUCTIONS,
                                   .exclude_user = in_kernel,
                                   .exclude_kernel = !in_kernel};
    int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
    uint64_t before = 0, after = 0;
    ssize_t got = read(fd, &before, sizeof before);
    while (times--) {
        PCRUN_SUSPEND (ctx) {
        }
    }
    if (read(fd, &after, sizeof after) + got != 2 * sizeof after)
        pcrun_fail(ctx, "cannot count instructions");
    instructions_seen = after - before;
    close(fd);
}

PCRUN_WORKLOAD(sleeps, ctx, n)
{
    while (n--)
        usleep(1000);
}

PCRUN_WORKLOAD(grows, ctx, n)
{
    static uint64_t runs;
    for (uint64_t i = ++runs * 100000; i > 0; i--)
        PCRUN_KEEP(i);
    hits += runs * 100;
}

static void *fault_on_thread(void *unused)
{
    fault_pages(300);
    return unused;
}

PCRUN_WORKLOAD(starts_thread, ctx, n)
{
    pthread_t thread;
    pthread_create(&thread, NULL, fault_on_thread, NULL);
    pthread_join(thread, NULL);
}

static void set_up(pcrun_context *ctx)
{
    __atomic_fetch_add(&setups, 1, __ATOMIC_RELAXED);
    fault_pages(50);
    if (pcrun_integer(ctx, "fail", 0) == 1)
        pcrun_fail(ctx, "set-up went wrong");
}

static void tear_down(pcrun_context *ctx)
{
    __atomic_fetch_add(&teardowns, 1, __ATOMIC_RELAXED);
    if (pcrun_integer(ctx, "fail", 0) == 3)
        pcrun_fail(ctx, "teardown went wrong");
}

PCRUN_PARAMETERS(staged, "fail");

/* Thread i takes 10 * (i + 1) faults an iteration. */
PCRUN_FIXTURE(staged, set_up, tear_down, ctx, n)
{
    while (n--)
        fault_pages(10 * (ctx->thread + 1));
    if (pcrun_integer(ctx, "fail", 0) == 2)
        pcrun_fail(ctx, "the run went wrong");
}

static void descend(volatile char *above) /* NOLINT(misc-no-recursion) */
{
    volatile char frame[256] = {above[0]};
    if (!frame[0])
        descend(frame);
    above[0] = frame[1];
}

PCRUN_WORKLOAD(overflows, ctx, n)
{
    descend((volatile char[1]){0});
}

PCRUN_WORKLOAD(aborts, ctx, n)
{
    abort();
}

PCRUN_WORKLOAD(exits, ctx, n)
{
    exit((int)pcrun_integer(ctx, "status", 0));
}

PCRUN_WORKLOAD(hangs, ctx, n)
{
    for (;;)
        pause();
}

uint64_t read_variable(const uint64_t *variable)
{
    return *variable;
}

/* Each argument lands in its own decimal digit. */
int64_t digits(int64_t a, double b, int64_t c, float d, int64_t e, int64_t f, int64_t g, int64_t h,
               double i)
{
    int64_t all[] = {a, (int64_t)b, c, (int64_t)d, e, f, g, h, (int64_t)i}, result = 0;
    for (size_t at = 0; at < sizeof all / sizeof *all; at++)
        result = result * 10 + all[at];
    hits += (uint64_t)result;
    return result;
}

void scribble(char *bytes, int64_t count)
{
    while (count--)
        bytes[count]++;
}
