#include "core/sampler/scheduling.h"

#include <sched.h>
#include <stdint.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MOST_CPUS = 8192, SHORTEST_SLICE_NS = 100 * 1000 };

void pc_keep_off_a_pinned_cpu(pthread_t thread)
{
    cpu_set_t cpus[MOST_CPUS / CPU_SETSIZE];
    if (sched_getaffinity(0, sizeof cpus, cpus) != 0 || CPU_COUNT_S(sizeof cpus, cpus) != 1)
        return;
    for (size_t i = 0; i < sizeof cpus; i++)
        ((unsigned char *)cpus)[i] ^= 0xffU;
    pthread_setaffinity_np(thread, sizeof cpus, cpus);
}

void pc_run_promptly(void)
{
    /* The kernel's struct sched_attr, whose header clashes with the C library's. */
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } attr = {.size = sizeof attr,
              .policy = SCHED_OTHER,
              .nice = getpriority(PRIO_PROCESS, 0),
              .runtime = SHORTEST_SLICE_NS};
    if (sched_getscheduler(0) == SCHED_OTHER)
        syscall(SYS_sched_setattr, 0, &attr, 0);
}

void pc_run_patiently(void)
{
    if (sched_getscheduler(0) == SCHED_OTHER)
        sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0});
}
