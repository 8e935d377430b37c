/* Workloads that switch off or close what they did not open. An iteration faults 64 pages. */
#include <fcntl.h>
#include <pcrun/workload.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { PAGES = 64, TURNS = 100000, MOST_DESCRIPTORS = 40000, REUSED = 100, BYTES = 4096 };

static void work(void)
{
    size_t page = (size_t)getpagesize();
    char *memory =
        mmap(NULL, PAGES * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        abort();
    for (size_t i = 0; i < PAGES; i++)
        *(volatile char *)(memory + i * page) = 1;
    munmap(memory, PAGES * page);
    for (uint64_t turn = 0; turn < TURNS; turn++)
        PCRUN_KEEP(turn);
}

PCRUN_WORKLOAD(behaves, ctx, n)
{
    while (n--)
        work();
}

PCRUN_WORKLOAD(disables, ctx, n)
{
    prctl(PR_TASK_PERF_EVENTS_DISABLE);
    while (n--)
        work();
}

PCRUN_WORKLOAD(disables_for_a_while, ctx, n)
{
    prctl(PR_TASK_PERF_EVENTS_DISABLE);
    while (n--)
        work();
    prctl(PR_TASK_PERF_EVENTS_ENABLE);
}

/* Takes the lowest numbers for one file, whose position shows any read or write. */
static void reuse_descriptors(void)
{
    int file = memfd_create("workload", 0);
    if (ftruncate(file, BYTES) != 0)
        abort();
    for (int fd = file + 1; fd < REUSED; fd++)
        dup2(file, fd);
}

PCRUN_WORKLOAD(closes_some, ctx, n)
{
    for (int fd = STDERR_FILENO + 1; fd < REUSED; fd++)
        close(fd);
    reuse_descriptors();
    while (n--)
        work();
}

PCRUN_WORKLOAD(closes_all, ctx, n)
{
    for (int fd = STDERR_FILENO + 1; fd < MOST_DESCRIPTORS; fd++)
        close(fd);
    reuse_descriptors();
    while (n--)
        work();
}

/* How many of the workload's descriptors are closed, or have been read or written. */
long spoilt(void)
{
    long count = 0;
    for (int fd = STDERR_FILENO + 1; fd < REUSED; fd++)
        count += lseek(fd, 0, SEEK_CUR) != 0;
    return count;
}
