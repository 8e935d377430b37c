/* pcrun's end of the conversation with a launcher. */
#include "core/child/origin.h"
#include "core/child/protocol.h"
#include "core/descriptor.h"
#include "core/file.h"
#include "core/interrupt.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

int pc_send_all(int socket, const void *bytes, size_t size)
{
    for (const char *next = bytes; size > 0;) {
        ssize_t sent = send(socket, next, size, MSG_NOSIGNAL);
        if (sent < 0 && errno != EINTR)
            return errno;
        if (sent > 0) {
            next += sent;
            size -= (size_t)sent;
        }
    }
    return 0;
}

/* Under Valgrind only the link's text names pcrun; once pcrun is replaced, only the link does. */
static const char *own_program(char *path, size_t size)
{
    static const char link[] = "/proc/self/exe";
    ssize_t length = readlink(link, path, size - 1);
    path[length > 0 ? length : 0] = '\0';
    return access(path, X_OK) == 0 ? path : link;
}

static int spawn(pid_t *pid, int socket)
{
    char path[PATH_MAX];
    char number[16];
    (void)snprintf(number, sizeof number, "%d", socket);
    char *arguments[] = {PC_LAUNCHER_NAME, PC_LAUNCHER_FLAG, number, NULL};

    /* The launcher shares the terminal's process group, and must outlive a Ctrl-C. */
    sigset_t all;
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int error = pc_origin_arrange(&actions, &attributes);
    if (!error)
        error = posix_spawn_file_actions_adddup2(&actions, socket, socket);
    if (!error)
        error = posix_spawn(pid, own_program(path, sizeof path), &actions, &attributes, arguments,
                            environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return error;
}

int pc_launcher_open(struct pc_launcher *launcher)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return errno;
    pid_t pid = 0;
    int error = spawn(&pid, ends[1]);
    close(ends[1]);
    if (error) {
        close(ends[0]);
        return error;
    }
    pc_origin_restore_limits(pid);
    *launcher = (struct pc_launcher){
        .pid = pid, .owner = getpid(), .socket = pc_descriptor_set_aside(ends[0])};
    return 0;
}

static int ask(struct pc_launcher *launcher, enum pc_request_kind kind, int signal)
{
    struct pc_request request = {.kind = kind, .signal = signal};
    return pc_send_all(launcher->socket, &request, sizeof request);
}

int pc_launcher_hold(struct pc_launcher *launcher, const struct pc_command *command,
                     const char *text, pid_t *child)
{
    struct pc_request request = {.kind = PC_REQUEST_HOLD, .command = *command};
    sched_getaffinity(0, sizeof request.affinity, request.affinity);
    int error = pc_send_all(launcher->socket, &request, sizeof request);
    if (!error)
        error = pc_send_all(launcher->socket, text, command->text_size);
    if (!error)
        error = pc_read_all(launcher->socket, child, sizeof *child);
    return !error && *child < 0 ? -*child : error;
}

int pc_launcher_release(struct pc_launcher *launcher)
{
    return ask(launcher, PC_REQUEST_RELEASE, 0);
}

int pc_launcher_confirm(struct pc_launcher *launcher)
{
    return ask(launcher, PC_REQUEST_CONFIRM, 0);
}

int pc_launcher_stop(struct pc_launcher *launcher, int signal)
{
    return ask(launcher, PC_REQUEST_STOP, signal);
}

int pc_launcher_collect(struct pc_launcher *launcher, struct pc_outcome *outcome)
{
    return pc_read_all(launcher->socket, outcome, sizeof *outcome);
}

void pc_launcher_close(struct pc_launcher *launcher)
{
    if (!launcher->pid)
        return;
    /* A forked copy of pcrun only lets go of its descriptor. */
    if (launcher->owner == getpid()) {
        if (!pc_interrupted())
            ask(launcher, PC_REQUEST_LEAVE, 0);
        shutdown(launcher->socket, SHUT_WR);
        TEMP_FAILURE_RETRY(waitpid(launcher->pid, NULL, 0));
    }
    pc_descriptor_close(launcher->socket);
    launcher->pid = 0;
}
