/* The launcher process. It starts with every signal blocked, and adopts its orphaned descendants
 * so that none can slip away when a command has to be stopped. */
#include "core/child/origin.h"
#include "core/child/start.h"
#include "core/child/tree.h"
#include "core/clock.h"
#include "core/file.h"
#include "core/interrupt.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { GRACE_NS = 1000000000, KILL_ROUND_NS = 20000000, MOST_KILL_ROUNDS = 100 };

struct server {
    int socket;
    int exits;                  /* a signalfd for SIGCHLD */
    int gate;                   /* a byte written here releases the held child; else -1 */
    bool owes_confirmation;     /* of the child's exec, which closes the gate's other end */
    pid_t child;                /* 0 once it is reaped */
    bool owes_outcome;          /* from hold until the outcome is sent */
    uint64_t timeout, deadline; /* the deadline is set on release */
    struct pc_outcome *outcome; /* shared with the child until its exec */
};

static void record_exit(struct server *server, int status, const struct rusage *usage)
{
    struct pc_outcome *outcome = server->outcome;
    struct pc_usage total = pc_usage_from(usage);
    outcome->ended = pc_now();
    outcome->status = status;
    outcome->max_rss = usage->ru_maxrss * 1024;
    outcome->usage.user_time = total.user_time - outcome->usage.user_time;
    outcome->usage.system_time = total.system_time - outcome->usage.system_time;
    outcome->usage.context_switches = total.context_switches - outcome->usage.context_switches;
    /* A process leaves its CPU once more after it has ended, which no counter sees. */
    if (outcome->usage.context_switches > 0)
        outcome->usage.context_switches--;
    server->child = 0;
}

/* Returns whether any descendant is still alive. */
static bool reap(struct server *server)
{
    struct signalfd_siginfo notice;
    while (read(server->exits, &notice, sizeof notice) > 0)
        continue;
    for (;;) {
        int status = 0;
        struct rusage usage;
        pid_t pid = wait4(-1, &status, WNOHANG, &usage);
        if (pid <= 0)
            return pid == 0;
        if (pid == server->child)
            record_exit(server, status, &usage);
    }
}

/* Returns whether any descendant outlasted the signal. */
static bool outlasts(struct server *server, int signal, uint64_t patience, bool child_only)
{
    if (!reap(server))
        return false;
    if (signal && !pc_signal_descendants(signal) && server->child)
        kill(server->child, signal);
    uint64_t deadline = pc_now() + patience;
    while (reap(server)) {
        if ((child_only && !server->child) ||
            pc_wait_readable(&server->exits, 1, deadline, false) == PC_WAIT_DEADLINE)
            return true;
    }
    return false;
}

static void close_gate(struct server *server)
{
    if (server->gate >= 0)
        close(server->gate);
    server->gate = -1;
    server->owes_confirmation = false;
}

static void end_tree(struct server *server, int first_signal)
{
    close_gate(server);
    if (first_signal != SIGTERM)
        outlasts(server, first_signal, GRACE_NS, true);
    outlasts(server, SIGTERM, GRACE_NS, false);
    /* Again and again for those that fork meanwhile, but not for ever: one may be setuid. */
    for (int round = 0; round < MOST_KILL_ROUNDS; round++)
        if (!outlasts(server, SIGKILL, KILL_ROUND_NS, false))
            return;
    if (server->child)
        record_exit(server, SIGKILL, &(struct rusage){0});
}

static pid_t fork_held(struct server *server, const struct pc_request *request, char *text)
{
    int gate[2];
    if (pipe2(gate, O_CLOEXEC) != 0)
        return -errno;
    *server->outcome = (struct pc_outcome){.started = pc_now()};
    pid_t pid = fork();
    if (pid == 0) {
        char go = 0;
        close(gate[1]);
        close(server->socket);
        if (pc_read_all(gate[0], &go, 1) != 0)
            _exit(EXIT_FAILURE);
        pc_start_command(request, text, server->outcome);
    }
    int error = errno;
    close(gate[0]);
    server->gate = gate[1];
    if (pid < 0) {
        close_gate(server);
        return -error;
    }
    server->child = pid;
    server->owes_outcome = true;
    server->timeout = request->command.timeout;
    return pid;
}

static bool hold(struct server *server, const struct pc_request *request)
{
    char *text = malloc(request->command.text_size);
    bool is_read = text && pc_read_all(server->socket, text, request->command.text_size) == 0;
    if (is_read) {
        sched_setaffinity(0, sizeof request->affinity, request->affinity);
        pid_t pid = fork_held(server, request, text);
        pc_send_all(server->socket, &pid, sizeof pid);
    }
    free(text);
    return is_read;
}

static void release(struct server *server)
{
    if (server->gate < 0)
        return;
    server->deadline = server->timeout ? pc_now() + server->timeout : UINT64_MAX;
    pc_write_all(server->gate, "", 1);
}

/* A child that cannot exec lets go of the gate too, but has left its error by then. */
static void confirm_start(struct server *server)
{
    close_gate(server);
    if (!server->outcome->error)
        pc_send_all(server->socket, &(struct pc_outcome){.is_running = true},
                    sizeof(struct pc_outcome));
}

/* Returns false when pcrun has gone. */
static bool answer(struct server *server)
{
    struct pc_request request;
    if (pc_read_all(server->socket, &request, sizeof request) != 0)
        return false;
    switch (request.kind) {
    case PC_REQUEST_HOLD:
        return hold(server, &request);
    case PC_REQUEST_RELEASE:
        release(server);
        return true;
    case PC_REQUEST_CONFIRM:
        server->owes_confirmation = server->gate >= 0;
        return true;
    case PC_REQUEST_STOP:
        end_tree(server, request.signal);
        return true;
    case PC_REQUEST_LEAVE:
        if (!server->child)
            _exit(EXIT_SUCCESS);
    }
    return false;
}

static void serve(struct server *server)
{
    for (;;) {
        int fds[] = {server->exits, server->socket, server->gate};
        size_t count = server->owes_confirmation ? 3 : 2;
        int ready = pc_wait_readable(fds, count, server->deadline, false);
        if (ready == 1 && !answer(server))
            break;
        if (ready == 2)
            confirm_start(server);
        bool has_descendants = reap(server);
        if (ready == PC_WAIT_DEADLINE && server->child) {
            server->outcome->timed_out = true;
            end_tree(server, SIGTERM);
            has_descendants = reap(server);
        }
        if (server->owes_outcome && !server->child) {
            close_gate(server);
            server->owes_outcome = false;
            server->deadline = UINT64_MAX;
            server->outcome->left_running = has_descendants;
            pc_send_all(server->socket, server->outcome, sizeof *server->outcome);
        }
    }
    end_tree(server, SIGTERM);
}

/* posix_spawn leaves the C library's two private signals ignored, and sigaction refuses them. */
static void reset_private_signals(void)
{
    const uint64_t default_action[4] = {0};
    for (int number = __SIGRTMIN; number < SIGRTMIN; number++)
        syscall(SYS_rt_sigaction, number, default_action, NULL, sizeof(uint64_t));
}

void pc_launcher_enter(int argc, char **argv)
{
    if (argc != 3 || strcmp(argv[1], PC_LAUNCHER_FLAG) != 0)
        return;
    pc_origin_reserve_standard();
    reset_private_signals();
    prctl(PR_SET_NAME, PC_LAUNCHER_NAME);
    prctl(PR_SET_CHILD_SUBREAPER, 1);

    sigset_t exits;
    sigemptyset(&exits);
    sigaddset(&exits, SIGCHLD);
    struct server server = {
        .socket = (int)strtol(argv[2], NULL, 10),
        .exits = signalfd(-1, &exits, SFD_CLOEXEC | SFD_NONBLOCK),
        .gate = -1,
        .deadline = UINT64_MAX,
        .outcome = mmap(NULL, sizeof *server.outcome, PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0),
    };
    if (server.exits < 0 || server.outcome == MAP_FAILED)
        _exit(EXIT_FAILURE);
    serve(&server);
    _exit(EXIT_SUCCESS);
}
