#include "core/interrupt.h"
#include "core/clock.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

enum {
    SIGNAL_COUNT = 3,
    /* timeout(1) and sudo deliver one request twice in quick succession. */
    REPEAT_AFTER_NS = 500000000,
};

static const int signals[SIGNAL_COUNT] = {SIGINT, SIGTERM, SIGHUP};

atomic_int pc_interrupt_signal;
static atomic_bool from_terminal;
static _Atomic uint64_t caught_at;
static struct sigaction outside[SIGNAL_COUNT];
static int depth;
static void (*_Atomic notified)(void);

static void die_by(int number)
{
    (void)signal(number, SIG_DFL);
    (void)raise(number);
}

static void on_signal(int number, siginfo_t *info, void *context)
{
    (void)context;
    int saved = errno;
    if (!pc_interrupted()) {
        caught_at = pc_now();
        from_terminal = number == SIGINT && info->si_code == SI_KERNEL;
        pc_interrupt_signal = number;
        if (notified)
            notified();
        /* The main thread may be waiting. */
        if (gettid() != getpid())
            tgkill(getpid(), getpid(), number);
    } else if (pc_now() - caught_at > REPEAT_AFTER_NS && info->si_pid != getpid()) {
        die_by(number);
    }
    errno = saved;
}

bool pc_interrupted_by_terminal(void)
{
    return from_terminal;
}

void pc_interrupt_notify(void (*function)(void))
{
    notified = function;
}

void pc_interrupt_catch(void)
{
    if (depth == 0) {
        struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART};
        sigfillset(&action.sa_mask);
        for (int i = 0; i < SIGNAL_COUNT; i++) {
            sigaction(signals[i], NULL, &outside[i]);
            /* What nohup or a shell's & made us ignore stays ignored. */
            if (outside[i].sa_handler != SIG_IGN)
                sigaction(signals[i], &action, NULL);
        }
    }
    depth++;
}

void pc_interrupt_release(void)
{
    if (--depth > 0)
        return;
    /* After a signal the handler stays, so that its echo cannot cut the report short. */
    for (int i = 0; i < SIGNAL_COUNT && !pc_interrupted(); i++)
        sigaction(signals[i], &outside[i], NULL);
}

bool pc_interrupt_is_catching(void)
{
    return depth > 0;
}

/* `mask`, if given, lets through the signals that end the wait. */
static int poll_until(const int *fds, size_t count, uint64_t deadline, const sigset_t *mask)
{
    struct pollfd polled[PC_WAIT_MOST];
    for (size_t i = 0; i < count; i++)
        polled[i] = (struct pollfd){.fd = fds[i], .events = POLLIN};

    while (!(mask && pc_interrupted())) {
        uint64_t now = pc_now();
        uint64_t left = deadline > now ? deadline - now : 0;
        struct timespec span = {(time_t)(left / 1000000000), (long)(left % 1000000000)};
        int ready = ppoll(polled, count, &span, mask);
        if (ready == 0)
            return PC_WAIT_DEADLINE;
        for (size_t i = 0; ready > 0 && i < count; i++)
            if (polled[i].revents)
                return (int)i;
    }
    return PC_WAIT_INTERRUPTED;
}

int pc_wait_readable(const int *fds, size_t count, uint64_t deadline, bool interruptible)
{
    if (!interruptible)
        return poll_until(fds, count, deadline, NULL);
    /* Held back, so that none comes between the look at the flag and the wait. */
    sigset_t held, before;
    sigemptyset(&held);
    for (int i = 0; i < SIGNAL_COUNT; i++)
        sigaddset(&held, signals[i]);
    pthread_sigmask(SIG_BLOCK, &held, &before);
    int ready = poll_until(fds, count, deadline, &before);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return pc_interrupted() ? PC_WAIT_INTERRUPTED : ready;
}

void pc_interrupt_resend(void)
{
    if (pc_interrupted())
        die_by(pc_interrupted());
}
