#include "core/perf.h"

#include <errno.h>
#include <stdbool.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

static int open_once(const struct perf_event_attr *attr, struct pc_target target, int leader)
{
    /* A copy, because the kernel rewrites `size` when it objects. */
    struct perf_event_attr sized = *attr;
    sized.size = sizeof sized;
    bool in_cgroup = target.cgroup >= 0;
    long fd =
        syscall(SYS_perf_event_open, &sized, in_cgroup ? target.cgroup : target.tid, target.cpu,
                leader, PERF_FLAG_FD_CLOEXEC | (in_cgroup ? PERF_FLAG_PID_CGROUP : 0));
    return fd < 0 ? -errno : (int)fd;
}

static bool raise_descriptor_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur == limit.rlim_max)
        return false;
    limit.rlim_cur = limit.rlim_max;
    return setrlimit(RLIMIT_NOFILE, &limit) == 0;
}

static bool leaves_too_few(int fd)
{
    enum { KEPT_FOR_FILES = 8 };
    struct rlimit limit;
    return getrlimit(RLIMIT_NOFILE, &limit) == 0 && (rlim_t)fd + KEPT_FOR_FILES >= limit.rlim_cur;
}

int pc_perf_open(const struct perf_event_attr *attr, struct pc_target target, int leader)
{
    int fd = open_once(attr, target, leader);
    if (fd == -EMFILE && raise_descriptor_limit())
        fd = open_once(attr, target, leader);
    /* The workload and the report need descriptors too. */
    if (fd >= 0 && leaves_too_few(fd) && !raise_descriptor_limit()) {
        close(fd);
        return -EMFILE;
    }
    return fd;
}

uint64_t pc_perf_scale(uint64_t count, uint64_t enabled, uint64_t running)
{
    __uint128_t scaled = ((__uint128_t)count * enabled + running / 2) / running;
    return scaled > INT64_MAX ? INT64_MAX : (uint64_t)scaled;
}
