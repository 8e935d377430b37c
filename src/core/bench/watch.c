#include "core/bench/watch.h"

#include "core/clock.h"

#include <sched.h>
#include <stdbool.h>
#include <sys/resource.h>

/* The two clocks disagree by less than this, in nanoseconds, when nothing else has run. */
enum { LEAST_LOSS = 2000 };

void pc_watch_reset(struct pc_watch *watch)
{
    struct timespec cpu_time;
    struct rusage usage;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &cpu_time);
    getrusage(RUSAGE_THREAD, &usage);
    watch->cpu_time = (uint64_t)cpu_time.tv_sec * 1000000000U + (uint64_t)cpu_time.tv_nsec;
    watch->waits = usage.ru_nvcsw;
    watch->preemptions = usage.ru_nivcsw;
    watch->cpu = sched_getcpu();
}

void pc_watch_begin(struct pc_watch *watch)
{
    watch->began = pc_now();
}

void pc_watch_end(struct pc_watch *watch, uint64_t words[PC_EPOCH_WORDS])
{
    /* Wall time first. Reading the CPU clock makes the kernel notice that a time slice is over,
     * and the preemption that follows is no loss to this epoch. */
    uint64_t span = pc_now() - watch->began;
    struct pc_watch before = *watch;
    pc_watch_reset(watch);

    uint64_t ran = watch->cpu_time - before.cpu_time;
    bool waited = watch->waits != before.waits;
    bool switched = waited || watch->preemptions != before.preemptions;
    uint64_t lost = !waited && span > ran + LEAST_LOSS ? span - ran : 0;
    words[PC_EPOCH_SPAN] = span;
    words[PC_EPOCH_LOST] = lost;
    words[PC_EPOCH_FLAGS] = (switched ? PC_SWITCHED : 0) | (lost && !switched ? PC_STOLEN : 0) |
                            (watch->cpu != before.cpu ? PC_MIGRATED : 0);
}
