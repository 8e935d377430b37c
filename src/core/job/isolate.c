#include "core/job/isolate.h"

#include "core/clock.h"
#include "core/interrupt.h"
#include "core/job/crash.h"
#include "core/source/meter.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static const uint64_t millisecond = 1000000;

/* The rest of exit() would run the parent's handlers, and rewind the files that it is reading. */
static _Noreturn void leave(int status, void *unused)
{
    (void)unused;
    fflush(NULL);
    _exit(status);
}

static _Noreturn void be_child(void (*body)(void *), void *argument, pid_t parent)
{
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        _exit(1);
    /* Outside the terminal's process group, using the terminal must not stop it. */
    signal(SIGTTOU, SIG_IGN);
    signal(SIGTTIN, SIG_IGN);
    pc_meter_forget_started();
    pc_crash_keep_quiet();
    on_exit(leave, NULL);
    body(argument);
    leave(0, NULL);
}

/* It is left unreaped, so that its number still names its process group. */
static bool has_ended(pid_t child)
{
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)child, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

/* The pipe hangs up as the child ends, unless a process that it forked still holds it. */
static bool wait_until(pid_t child, int pipe_end, uint64_t deadline, bool interruptible)
{
    for (bool hung_up = false; !has_ended(child);) {
        uint64_t now = pc_now(), next = now + (hung_up ? millisecond / 5 : 200 * millisecond);
        if (now >= deadline || (interruptible && pc_interrupted()))
            return false;
        if (pc_wait_readable(&pipe_end, !hung_up, next < deadline ? next : deadline,
                             interruptible) >= 0)
            hung_up = true;
    }
    return true;
}

int pc_isolate(void (*body)(void *), void *argument, uint64_t deadline, bool is_patient,
               struct pc_isolated *end)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return errno;
    fflush(NULL);
    pid_t parent = getpid(), child = fork();
    if (child == 0)
        be_child(body, argument, parent);
    int error = child < 0 ? errno : 0;
    close(ends[1]);

    if (!error) {
        setpgid(child, child);
        bool ended = wait_until(child, ends[0], deadline, true);
        end->timed_out = !ended && !pc_interrupted();
        if (!ended && pc_interrupted()) {
            kill(-child, pc_interrupted());
            wait_until(child, ends[0], is_patient ? UINT64_MAX : pc_now() + 1000 * millisecond,
                       false);
        }
        kill(-child, SIGKILL);
        kill(child, SIGKILL);
        error = TEMP_FAILURE_RETRY(waitpid(child, &end->status, 0)) < 0 ? errno : 0;
    }
    close(ends[0]);
    return error;
}
