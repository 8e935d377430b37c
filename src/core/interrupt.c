#include "core/interrupt.h"
#include "core/clock.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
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
static atomic_int wake_fd = -1;
static struct sigaction outside[SIGNAL_COUNT];
static int depth;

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
        (void)eventfd_write(wake_fd, 1);
    } else if (pc_now() - caught_at > REPEAT_AFTER_NS) {
        die_by(number);
    }
    errno = saved;
}

bool pc_interrupted_by_terminal(void)
{
    return from_terminal;
}

int pc_interrupt_catch(void)
{
    if (depth == 0) {
        wake_fd = eventfd(pc_interrupted() != 0, EFD_CLOEXEC | EFD_NONBLOCK);
        if (wake_fd < 0)
            return errno;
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
    return 0;
}

void pc_interrupt_release(void)
{
    if (--depth > 0)
        return;
    /* After a signal the handler stays, so that its echo cannot cut the report short. */
    for (int i = 0; i < SIGNAL_COUNT && !pc_interrupted(); i++)
        sigaction(signals[i], &outside[i], NULL);
    close(atomic_exchange(&wake_fd, -1));
}

int pc_interrupt_descriptor(void)
{
    return wake_fd;
}

int pc_wait_readable(const int *fds, size_t count, uint64_t deadline, bool interruptible)
{
    struct pollfd polled[PC_WAIT_MOST + 1];
    for (size_t i = 0; i < count; i++)
        polled[i] = (struct pollfd){.fd = fds[i], .events = POLLIN};
    polled[count] = (struct pollfd){.fd = interruptible ? wake_fd : -1, .events = POLLIN};

    for (;;) {
        uint64_t now = pc_now();
        uint64_t left = deadline > now ? deadline - now : 0;
        struct timespec span = {(time_t)(left / 1000000000), (long)(left % 1000000000)};
        int ready = ppoll(polled, count + 1, &span, NULL);
        if (interruptible && pc_interrupted())
            return PC_WAIT_INTERRUPTED;
        if (ready == 0)
            return PC_WAIT_DEADLINE;
        for (size_t i = 0; ready > 0 && i < count; i++)
            if (polled[i].revents)
                return (int)i;
    }
}

void pc_interrupt_resend(void)
{
    if (pc_interrupted())
        die_by(pc_interrupted());
}
