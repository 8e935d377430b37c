#include "core/child/origin.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

static struct rlimit limits[RLIM_NLIMITS];
static sigset_t not_ignored;
/* In rising order, as procfs lists them. `diff <(a) <(b)` and make's job server need these. */
static int *given;
static size_t given_count;

/* Visits each descriptor above the standard three that would survive an exec. */
static int each_inheritable(int (*visit)(int fd, void *context), void *context)
{
    DIR *folder = opendir("/proc/self/fd");
    if (!folder)
        return errno;
    int error = 0;
    for (const struct dirent *entry; !error && (entry = readdir(folder));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (fd > STDERR_FILENO && fcntl(fd, F_GETFD) == 0)
            error = visit(fd, context);
    }
    closedir(folder);
    return error;
}

static int remember(int fd, void *context)
{
    (void)context;
    int *grown = reallocarray(given, given_count + 1, sizeof *given);
    if (!grown)
        return ENOMEM;
    given = grown;
    given[given_count++] = fd;
    return 0;
}

static int compare_descriptors(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

static int close_unless_given(int fd, void *actions)
{
    bool is_given = given && bsearch(&fd, given, given_count, sizeof fd, compare_descriptors);
    return is_given ? 0 : posix_spawn_file_actions_addclose(actions, fd);
}

void pc_origin_reserve_standard(void)
{
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            (void)open("/", O_PATH | O_CLOEXEC);
}

void pc_origin_record(void)
{
    pc_origin_reserve_standard();
    each_inheritable(remember, NULL);
    for (int resource = 0; resource < RLIM_NLIMITS; resource++)
        getrlimit(resource, &limits[resource]);

    /* With SIGCHLD ignored the kernel discards every child's status. */
    (void)signal(SIGCHLD, SIG_DFL);
    sigemptyset(&not_ignored);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&not_ignored, number);
    }
}

int pc_origin_arrange(posix_spawn_file_actions_t *actions, posix_spawnattr_t *attributes)
{
    posix_spawnattr_setsigdefault(attributes, &not_ignored);
    return each_inheritable(close_unless_given, actions);
}

void pc_origin_restore_limits(pid_t pid)
{
    for (int resource = 0; resource < RLIM_NLIMITS; resource++) {
        struct rlimit limit;
        if (getrlimit(resource, &limit) == 0 && limit.rlim_cur != limits[resource].rlim_cur) {
            limit.rlim_cur = limits[resource].rlim_cur;
            prlimit(pid, resource, &limit, NULL);
        }
    }
}
