/* The perf_event_open system call, and the arithmetic of multiplexing. */
#ifndef PC_CORE_PERF_H
#define PC_CORE_PERF_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

struct pc_target {
    int tid;    /* 0 for the caller, -1 for any */
    int cpu;    /* -1 for any */
    int cgroup; /* a descriptor of its folder, or -1 */
    /* From a workload in this process: its prctl(PR_TASK_PERF_EVENTS_DISABLE) does not reach the
     * event, and the descriptor is set aside. Opening then takes longer. */
    bool is_shielded;
    const char *filter; /* of a tracepoint, or NULL. One that is not understood gives EBADMSG */
};

/* Returns a close-on-exec descriptor, or minus an errno value. `leader` is -1 for a new group.
 * When descriptors run out, the soft limit is raised to the hard one. */
int pc_perf_open(const struct perf_event_attr *attr, struct pc_target target, int leader);

/* Whether `fd` is still the event with this id: a workload may have closed it. */
bool pc_perf_is_event(int fd, uint64_t id);

/* Closes it only if it is. */
void pc_perf_close(int fd, uint64_t id);

/* count * enabled / running, rounded, and at most INT64_MAX. `running` must not be 0. */
uint64_t pc_perf_scale(uint64_t count, uint64_t enabled, uint64_t running);

#endif
