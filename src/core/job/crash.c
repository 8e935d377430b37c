#include "core/job/crash.h"

#include "older/system.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static _Thread_local const char *volatile running;
static pid_t speaker; /* a process that the workload forks says nothing */

static void say(const char *text)
{
    (void)!write(STDERR_FILENO, text, strlen(text));
}

static bool blame(const char *deed, const char *detail)
{
    if (!running || getpid() != speaker)
        return false;
    say("pcrun: the workload '");
    say(running);
    say(deed);
    say(detail);
    say("; with isolate = true only its own case would fail\n");
    return true;
}

/* A team's threads crash together: the first speaks, and the rest wait for it to end the process.
 */
static void on_crash(int number)
{
    static atomic_flag is_ending = ATOMIC_FLAG_INIT;
    while (atomic_flag_test_and_set(&is_ending))
        pause();
    blame("' crashed with SIG", sigabbrev_np(number));
    signal(number, SIG_DFL);
    raise(number);
}

/* Otherwise a workload's exit(0) would look like a run that succeeded. */
static void on_exit_called(int status, void *unused)
{
    (void)unused;
    if (blame("' called exit", "") && status == EXIT_SUCCESS) {
        fflush(NULL);
        _exit(EXIT_FAILURE);
    }
}

void pc_crash_use_stack(struct pc_spare_stack *spare)
{
    stack_t stack;
    if (sigaltstack(NULL, &stack) == 0 && stack.ss_flags & SS_DISABLE)
        sigaltstack(&(stack_t){.ss_sp = spare->bytes, .ss_size = sizeof spare->bytes}, NULL);
}

void pc_crash_watch(void)
{
    static const int fatal[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP, SIGSYS};
    static struct pc_spare_stack spare;
    if (speaker)
        return;
    speaker = getpid();
    on_exit(on_exit_called, NULL);

    pc_crash_use_stack(&spare);
    struct sigaction action = {.sa_handler = on_crash, .sa_flags = SA_ONSTACK}, old;
    for (size_t i = 0; i < sizeof fatal / sizeof *fatal; i++)
        if (sigaction(fatal[i], NULL, &old) == 0 && old.sa_handler == SIG_DFL)
            sigaction(fatal[i], &action, NULL);
}

const char *pc_crash_blame(const char *name)
{
    const char *before = running;
    running = name;
    return before;
}

void pc_crash_keep_quiet(void)
{
    speaker = -1;
}
