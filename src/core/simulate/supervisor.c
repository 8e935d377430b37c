#include "core/simulate/supervisor.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static sigset_t held_signals(void)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE, SIGCHLD};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        sigaddset(&set, numbers[i]);
    return set;
}

int pc_supervisor_open(struct pc_supervisor *supervisor, const char *parent_folder)
{
    char *folder = supervisor->folder;
    sigset_t held = held_signals();
    sigprocmask(SIG_BLOCK, &held, &supervisor->earlier_mask);
    (void)snprintf(folder, sizeof supervisor->folder, "%s/pcrun-XXXXXX", parent_folder);
    if (mkdtemp(folder))
        return 0;
    int error = errno;
    *folder = '\0';
    sigprocmask(SIG_SETMASK, &supervisor->earlier_mask, NULL);
    return error;
}

int pc_supervisor_run(struct pc_supervisor *supervisor, char *const *arguments, int *status)
{
    enum { CANNOT_RUN = 126 };
    pid_t child = fork();
    if (child < 0)
        return errno;
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        sigprocmask(SIG_SETMASK, &supervisor->earlier_mask, NULL);
        execv(arguments[0], arguments);
        perror(arguments[0]);
        _exit(CANNOT_RUN);
    }

    sigset_t held = held_signals();
    int ending = 0;
    while (waitpid(child, &ending, WNOHANG) == 0) {
        siginfo_t info;
        int number = sigwaitinfo(&held, &info);
        /* The terminal has sent its Ctrl-C to the child already. */
        if (number > 0 && number != SIGCHLD && (number != SIGINT || info.si_code != SI_KERNEL))
            kill(child, number);
    }
    supervisor->fatal_signal = WIFSIGNALED(ending) ? WTERMSIG(ending) : 0;
    *status = WIFSIGNALED(ending) ? 128 + WTERMSIG(ending) : WEXITSTATUS(ending);
    return 0;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    (void)remove(path);
    return 0;
}

void pc_supervisor_close(struct pc_supervisor *supervisor)
{
    if (!*supervisor->folder)
        return;
    nftw(supervisor->folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    *supervisor->folder = '\0';
    sigprocmask(SIG_SETMASK, &supervisor->earlier_mask, NULL);
    if (supervisor->fatal_signal) {
        prctl(PR_SET_DUMPABLE, 0); /* this process's core would explain nothing */
        (void)signal(supervisor->fatal_signal, SIG_DFL);
        (void)raise(supervisor->fatal_signal);
    }
}
