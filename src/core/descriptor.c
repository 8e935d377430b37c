#include "core/descriptor.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

/* Each process that a workload starts copies the kernel's table up to its highest number, and that
 * is counted as the workload's. */
enum { HIGHEST_LIMIT = 1024, LOWEST_LIMIT = 256 };

/* How many numbers the soft limit has given up. */
static rlim_t borrowed;

/* A sampler's thread sets descriptors aside too. The lock holds a process id, so that the child of
 * a fork can tell that it was taken by a thread that it does not have. */
static pid_t locked_in;

static void lock_limit(void)
{
    pid_t self = getpid();
    while (__atomic_exchange_n(&locked_in, self, __ATOMIC_ACQUIRE) == self)
        sched_yield();
}

static void unlock_limit(void)
{
    __atomic_store_n(&locked_in, 0, __ATOMIC_RELEASE);
}

static bool set_soft_limit(struct rlimit limit, rlim_t soft)
{
    limit.rlim_cur = soft;
    return setrlimit(RLIMIT_NOFILE, &limit) == 0;
}

bool pc_descriptor_leaves_too_few(int fd)
{
    enum { KEPT_FOR_FILES = 8 };
    struct rlimit limit;
    return getrlimit(RLIMIT_NOFILE, &limit) == 0 && (rlim_t)fd + KEPT_FOR_FILES >= limit.rlim_cur;
}

static int copy_past_highest_limit(int fd)
{
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, HIGHEST_LIMIT);
    if (copy < 0 || !pc_descriptor_leaves_too_few(copy))
        return copy;
    close(copy);
    return -1;
}

static int copy_past_limit(int fd, struct rlimit limit)
{
    if (!set_soft_limit(limit, limit.rlim_max))
        return -1;
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, (int)limit.rlim_cur);
    /* With no room past it, the limit gives up one number, as the descriptor would have used. */
    if (copy < 0 && limit.rlim_cur > LOWEST_LIMIT) {
        copy = fcntl(fd, F_DUPFD_CLOEXEC, (int)limit.rlim_cur - 1);
        if (copy >= 0) {
            limit.rlim_cur--;
            borrowed++;
        }
    }
    set_soft_limit(limit, limit.rlim_cur);
    return copy;
}

int pc_descriptor_set_aside(int fd)
{
    if (fd < 0)
        return fd;
    struct rlimit limit;
    int copy = -1;
    lock_limit();
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        copy = limit.rlim_cur > HIGHEST_LIMIT ? copy_past_highest_limit(fd)
                                              : copy_past_limit(fd, limit);
    unlock_limit();
    if (copy < 0)
        return fd;
    close(fd);
    return copy;
}

static void give_back(void)
{
    struct rlimit limit;
    if (borrowed == 0 || getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return;
    rlim_t soft = limit.rlim_cur;
    for (; borrowed > 0 && soft < limit.rlim_max && fcntl((int)soft, F_GETFD) < 0; borrowed--)
        soft++;
    /* A workload may have raised the limit itself. */
    if (soft == limit.rlim_max)
        borrowed = 0;
    if (soft > limit.rlim_cur)
        set_soft_limit(limit, soft);
}

void pc_descriptor_give_back(void)
{
    lock_limit();
    give_back();
    unlock_limit();
}

void pc_descriptor_close(int fd)
{
    close(fd);
    pc_descriptor_give_back();
}

bool pc_descriptor_raise_limit(void)
{
    struct rlimit limit;
    lock_limit();
    bool is_raised = borrowed == 0 && getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
                     limit.rlim_cur < limit.rlim_max && set_soft_limit(limit, limit.rlim_max);
    unlock_limit();
    return is_raised;
}
