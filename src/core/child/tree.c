#include "core/child/tree.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct process {
    pid_t pid, parent;
};

struct census {
    struct process *processes; /* in rising order, as procfs lists them */
    size_t count, capacity;
};

/* A procfs mounted from another PID namespace numbers other processes. */
static bool procfs_is_ours(void)
{
    char text[16] = "";
    return readlink("/proc/self", text, sizeof text - 1) > 0 && strtol(text, NULL, 10) == getpid();
}

static pid_t parent_of(pid_t pid)
{
    char text[256];
    (void)snprintf(text, sizeof text, "/proc/%d/stat", pid);
    int fd = open(text, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    ssize_t size = read(fd, text, sizeof text - 1);
    close(fd);
    text[size > 0 ? size : 0] = '\0';

    /* "pid (name) state parent", where the name may hold anything. */
    const char *name_end = strrchr(text, ')');
    size_t skipped = strlen(") S ");
    return name_end && strlen(name_end) > skipped ? (pid_t)strtol(name_end + skipped, NULL, 10) : 0;
}

static bool add(struct census *census, pid_t pid)
{
    if (census->count == census->capacity) {
        size_t capacity = 2 * census->capacity + 256;
        struct process *grown = reallocarray(census->processes, capacity, sizeof *grown);
        if (!grown)
            return false;
        census->processes = grown;
        census->capacity = capacity;
    }
    census->processes[census->count++] = (struct process){pid, parent_of(pid)};
    return true;
}

static bool take_census(struct census *census)
{
    DIR *folder = opendir("/proc");
    if (!folder)
        return false;
    bool is_whole = true;
    for (const struct dirent *entry; is_whole && (entry = readdir(folder));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        is_whole = pid <= 0 || add(census, pid);
    }
    closedir(folder);
    return is_whole;
}

static int compare_processes(const void *a, const void *b)
{
    return ((const struct process *)a)->pid - ((const struct process *)b)->pid;
}

static bool descends_from(const struct census *census, const struct process *process, pid_t root)
{
    /* Bounded, since a pid reused during the census could close a loop. */
    for (size_t steps = 0; process && steps < census->count; steps++) {
        if (process->parent == root)
            return true;
        struct process key = {.pid = process->parent};
        process = bsearch(&key, census->processes, census->count, sizeof key, compare_processes);
    }
    return false;
}

bool pc_signal_descendants(int signal)
{
    struct census census = {0};
    bool is_known = procfs_is_ours() && take_census(&census);
    pid_t self = getpid();
    for (size_t i = 0; is_known && i < census.count; i++) {
        if (descends_from(&census, &census.processes[i], self)) {
            kill(census.processes[i].pid, signal);
            kill(census.processes[i].pid, SIGCONT);
        }
    }
    free(census.processes);
    return is_known;
}
