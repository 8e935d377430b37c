#include "core/perf.h"

#include "core/descriptor.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#include <valgrind.h>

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

struct errand {
    const struct perf_event_attr *attr;
    struct pc_target target;
    int leader, fd;
};

static int run_errand(void *argument)
{
    struct errand *errand = argument;
    errand->fd = open_once(errand->attr, errand->target, errand->leader);
    return 0;
}

/* prctl's switch reaches the events that the calling thread opened, so a process that shares our
 * descriptors opens this one and ends. A thread would make the C library take its locks from then
 * on, in the workload too. Returns false if there can be no such process. */
static bool send_on_errand(struct errand *errand)
{
    enum { STACK_BYTES = 32 << 10 };
    _Alignas(16) char stack[STACK_BYTES];
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pid_t pid =
        clone(run_errand, stack + sizeof stack, CLONE_VM | CLONE_FILES | CLONE_VFORK, errand);
    if (pid > 0)
        waitpid(pid, NULL, __WCLONE);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return pid > 0;
}

static int open_uninherited(uint32_t type, uint64_t config)
{
    const struct perf_event_attr attr = {
        .type = type, .config = config, .disabled = 1, .exclude_kernel = 1, .exclude_hv = 1};
    return open_once(&attr, (struct pc_target){.cpu = -1, .cgroup = -1}, -1);
}

/* A child that inherits all of a thread's events may swap them for its copies, and their groups
 * then take no more members. One event that is not inherited prevents that: one of each kind, as
 * kernels before 6.2 keep hardware and software apart. */
static bool send_without_swapping(struct errand *errand)
{
    int software = open_uninherited(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
    int hardware = open_uninherited(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES);
    bool was_sent = send_on_errand(errand);
    if (software >= 0)
        close(software);
    if (hardware >= 0)
        close(hardware);
    return was_sent;
}

static int open_for(const struct perf_event_attr *attr, struct pc_target target, int leader)
{
    /* Valgrind cannot run such a process. */
    if (!target.is_shielded || RUNNING_ON_VALGRIND)
        return open_once(attr, target, leader);
    struct errand errand = {.attr = attr, .target = target, .leader = leader, .fd = -ECHILD};
    errand.target.tid = target.tid == 0 ? gettid() : target.tid;
    bool was_sent = attr->inherit ? send_without_swapping(&errand) : send_on_errand(&errand);
    /* A process that is not dumpable may be counted by itself alone. */
    bool is_ours_to_try = !was_sent || (errand.fd == -EACCES && prctl(PR_GET_DUMPABLE) != 1);
    return is_ours_to_try ? open_once(attr, target, leader) : errand.fd;
}

int pc_perf_open(const struct perf_event_attr *attr, struct pc_target target, int leader)
{
    int fd = open_for(attr, target, leader);
    if (fd == -EMFILE && pc_descriptor_raise_limit())
        fd = open_for(attr, target, leader);
    /* The workload and the report need descriptors too. */
    if (fd >= 0 && pc_descriptor_leaves_too_few(fd) && !pc_descriptor_raise_limit()) {
        close(fd);
        return -EMFILE;
    }
    if (fd >= 0 && target.filter && ioctl(fd, PERF_EVENT_IOC_SET_FILTER, target.filter) != 0) {
        close(fd);
        return -EBADMSG;
    }
    return target.is_shielded ? pc_descriptor_set_aside(fd) : fd;
}

bool pc_perf_is_event(int fd, uint64_t id)
{
    uint64_t found = 0;
    return ioctl(fd, PERF_EVENT_IOC_ID, &found) == 0 && found == id;
}

void pc_perf_close(int fd, uint64_t id)
{
    if (pc_perf_is_event(fd, id))
        pc_descriptor_close(fd);
}

uint64_t pc_perf_scale(uint64_t count, uint64_t enabled, uint64_t running)
{
    __uint128_t scaled = ((__uint128_t)count * enabled + running / 2) / running;
    return scaled > INT64_MAX ? INT64_MAX : (uint64_t)scaled;
}
