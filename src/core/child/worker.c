#include "core/child/worker.h"

#include "core/clock.h"
#include "core/descriptor.h"
#include "core/interrupt.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/stat.h>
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

static struct pc_pipe_end end_at(int fd)
{
    struct stat status = {0};
    fstat(fd, &status);
    return (struct pc_pipe_end){.number = fd, .inode = status.st_ino};
}

/* A workload may have given the number to a file of its own. */
static bool is_still(struct pc_pipe_end end, const struct stat *status)
{
    return S_ISFIFO(status->st_mode) && status->st_ino == end.inode;
}

static int reopen(pid_t pid, struct pc_pipe_end end, int mode)
{
    char path[64];
    struct stat status;
    (void)snprintf(path, sizeof path, "/proc/%d/fd/%d", (int)pid, end.number);
    if (stat(path, &status) == 0 && !is_still(end, &status)) {
        errno = EBADF;
        return -1;
    }
    return pc_descriptor_set_aside(open(path, mode | O_CLOEXEC));
}

int pc_worker_reconnect(struct pc_worker *worker)
{
    if (worker->is_connected)
        return 0;
    if (worker->owner != getpid())
        return ECHILD;
    /* As a reader too, so that writing to a dead worker raises no SIGPIPE. */
    if ((worker->out = reopen(worker->pid, worker->requests, O_RDWR)) < 0)
        return errno;
    if ((worker->in = reopen(worker->pid, worker->replies, O_RDONLY)) < 0) {
        int error = errno;
        pc_descriptor_close(worker->out);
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
                                     .requests = end_at(requests[READ_END]),
                                     .replies = end_at(replies[WRITE_END])};
        worker->in = pc_descriptor_set_aside(replies[READ_END]);
        worker->out = pc_descriptor_set_aside(requests[WRITE_END]);
        worker->spare = pc_descriptor_set_aside(requests[READ_END]);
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
    pc_descriptor_close(worker->in);
    pc_descriptor_close(worker->out);
    if (worker->spare >= 0)
        pc_descriptor_close(worker->spare);
    worker->spare = -1;
    worker->is_connected = false;
}

static struct pc_pipe_end reply_ends[2];

/* The parent learns of a worker's death when the last of these is closed. */
static void close_replies_in_fork(void)
{
    struct stat status;
    for (size_t i = 0; i < sizeof reply_ends / sizeof *reply_ends; i++)
        if (fstat(reply_ends[i].number, &status) == 0 && is_still(reply_ends[i], &status))
            close(reply_ends[i].number);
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
    /* Copies, as the parent reconnects by the first numbers. */
    *parent = (struct pc_worker){.is_connected = true, .spare = -1};
    parent->in = pc_descriptor_set_aside(fcntl(ends[READ_END], F_DUPFD_CLOEXEC, 0));
    parent->out = pc_descriptor_set_aside(fcntl(ends[2 + WRITE_END], F_DUPFD_CLOEXEC, 0));
    reply_ends[0] = end_at(ends[2 + WRITE_END]);
    reply_ends[1] = end_at(parent->out);
    return pthread_atfork(NULL, NULL, close_replies_in_fork) == 0;
}

void pc_worker_pause(struct pc_worker *worker)
{
    siginfo_t info;
    worker->is_paused = kill(worker->pid, SIGSTOP) == 0;
    if (worker->is_paused)
        TEMP_FAILURE_RETRY(waitid(P_PID, (id_t)worker->pid, &info, WSTOPPED | WEXITED | WNOWAIT));
}

void pc_worker_resume(struct pc_worker *worker)
{
    if (worker->is_paused)
        kill(worker->pid, SIGCONT);
    worker->is_paused = false;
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

void pc_worker_await(struct pc_worker *worker)
{
    if (pc_wait_readable(&worker->in, 1, INT64_MAX, true) >= 0)
        return;
    /* A second signal would end it at once. */
    if (!worker->has_signal && !pc_interrupted_by_terminal())
        kill(worker->pid, pc_interrupted());
    worker->has_signal = true;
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
