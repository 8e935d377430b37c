#include "core/child/worker.h"

#include "core/clock.h"
#include "core/interrupt.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { READ_END, WRITE_END, ENDS = 4 };

static int spawn(pid_t *pid, char *const argv[], const int ends[ENDS])
{
    char numbers[64];
    (void)snprintf(numbers, sizeof numbers, "%d %d %d %d %d", ends[0], ends[1], ends[2], ends[3],
                   (int)getpid());
    posix_spawn_file_actions_t actions;
    int error = posix_spawn_file_actions_init(&actions);
    if (error)
        return error;
    for (int i = 0; i < ENDS && !error; i++)
        error = posix_spawn_file_actions_adddup2(&actions, ends[i], ends[i]);
    if (!error)
        error = setenv(PC_WORKER_VARIABLE, numbers, 1) == 0
                    ? posix_spawn(pid, argv[0], &actions, NULL, argv, environ)
                    : errno;
    unsetenv(PC_WORKER_VARIABLE);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

int pc_worker_reconnect(struct pc_worker *worker)
{
    char path[64];
    if (worker->is_connected)
        return 0;
    if (worker->owner != getpid())
        return ECHILD;
    /* As a reader too, so that writing to a dead worker raises no SIGPIPE. */
    (void)snprintf(path, sizeof path, "/proc/%d/fd/%d", (int)worker->pid, worker->requests);
    if ((worker->out = open(path, O_RDWR | O_CLOEXEC)) < 0)
        return errno;
    (void)snprintf(path, sizeof path, "/proc/%d/fd/%d", (int)worker->pid, worker->replies);
    if ((worker->in = open(path, O_RDONLY | O_CLOEXEC)) < 0) {
        int error = errno;
        close(worker->out);
        return error;
    }
    worker->is_connected = true;
    return 0;
}

int pc_worker_start(struct pc_worker *worker, char *const argv[])
{
    int ends[ENDS] = {-1, -1, -1, -1}, *requests = ends, *replies = ends + 2;
    int error = pipe2(requests, O_CLOEXEC) == 0 && pipe2(replies, O_CLOEXEC) == 0 ? 0 : errno;
    pid_t pid = 0;
    if (!error)
        error = spawn(&pid, argv, ends);
    if (!error) {
        *worker = (struct pc_worker){.pid = pid,
                                     .owner = getpid(),
                                     .is_connected = true,
                                     .in = replies[READ_END],
                                     .out = requests[WRITE_END],
                                     .spare = requests[READ_END],
                                     .requests = requests[READ_END],
                                     .replies = replies[WRITE_END]};
        close(replies[WRITE_END]);
    }
    for (int i = 0; error && i < ENDS && ends[i] >= 0; i++)
        close(ends[i]);
    return error;
}

void pc_worker_disconnect(struct pc_worker *worker)
{
    if (!worker->is_connected)
        return;
    close(worker->in);
    close(worker->out);
    if (worker->spare >= 0)
        close(worker->spare);
    worker->spare = -1;
    worker->is_connected = false;
}

bool pc_worker_enter(struct pc_worker *parent)
{
    char *numbers = getenv(PC_WORKER_VARIABLE);
    int ends[ENDS];
    if (!numbers)
        return false;
    for (int i = 0; i < ENDS; i++) {
        ends[i] = (int)strtol(numbers, &numbers, 10);
        fcntl(ends[i], F_SETFD, FD_CLOEXEC);
    }
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != strtol(numbers, NULL, 10))
        return false;
    unsetenv(PC_WORKER_VARIABLE);
    *parent = (struct pc_worker){
        .is_connected = true, .in = ends[READ_END], .out = ends[2 + WRITE_END], .spare = -1};
    return true;
}

/* Both sides hold a reading end, so only the other pipe's hanging up shows that the reader died. */
static bool has_room(const struct pc_worker *worker)
{
    struct pollfd ends[] = {{.fd = worker->out, .events = POLLOUT}, {.fd = worker->in}};
    return TEMP_FAILURE_RETRY(poll(ends, 2, -1)) > 0 && !ends[1].revents;
}

bool pc_worker_write(const struct pc_worker *worker, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        size_t piece = size - done < PIPE_BUF ? size - done : PIPE_BUF;
        if (size > PIPE_BUF && !has_room(worker))
            return false;
        ssize_t wrote = TEMP_FAILURE_RETRY(write(worker->out, (const char *)bytes + done, piece));
        if (wrote <= 0)
            return false;
        done += (size_t)wrote;
    }
    return true;
}

bool pc_worker_read(const struct pc_worker *worker, void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = TEMP_FAILURE_RETRY(read(worker->in, (char *)bytes + done, size - done));
        if (got <= 0)
            return false;
        done += (size_t)got;
    }
    return true;
}

void pc_worker_await(const struct pc_worker *worker)
{
    if (!pc_interrupted() && pc_wait_readable(&worker->in, 1, INT64_MAX, true) < 0 &&
        !pc_interrupted_by_terminal())
        kill(worker->pid, pc_interrupted());
}

int pc_worker_reap(struct pc_worker *worker)
{
    const uint64_t patience = 10000000000; /* for the library's destructors */
    int status = 0;
    if (worker->pid && worker->owner == getpid()) {
        if (!worker->is_connected ||
            pc_wait_readable(&worker->in, 1, pc_now() + patience, false) < 0)
            kill(worker->pid, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(worker->pid, &status, 0));
    }
    pc_worker_disconnect(worker);
    *worker = (struct pc_worker){0};
    return status;
}
