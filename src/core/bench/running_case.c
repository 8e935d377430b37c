#include "core/bench/running_case.h"

#include "core/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

int pc_running_case_open(struct pc_running_case *running_case, const char *path, uint64_t timeout)
{
    int fd = open(path, O_RDWR | O_CLOEXEC);
    if (fd < 0)
        return errno;
    size_t size = sizeof *running_case->state;
    void *shared = ftruncate(fd, (off_t)size) == 0
                       ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)
                       : MAP_FAILED;
    int error = errno;
    close(fd);
    if (shared == MAP_FAILED)
        return error;
    running_case->state = shared;

    /* No workload can block or catch this one. */
    struct sigevent expiry = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    if (timeout && timer_create(CLOCK_MONOTONIC, &expiry, &running_case->timer) != 0)
        return errno;
    running_case->timeout = timeout;
    return 0;
}

void pc_running_case_close(struct pc_running_case *running_case)
{
    if (running_case->timeout)
        timer_delete(running_case->timer);
    if (running_case->state)
        munmap((void *)running_case->state, sizeof *running_case->state);
    *running_case = (struct pc_running_case){0};
}

void pc_running_case_show(struct pc_running_case *running_case, uint64_t running, bool timed)
{
    if (!running_case->state)
        return;
    if (running_case->timeout) {
        uint64_t deadline = timed ? pc_now() + running_case->timeout : 0;
        struct itimerspec when = {.it_value = {.tv_sec = (time_t)(deadline / 1000000000U),
                                               .tv_nsec = (long)(deadline % 1000000000U)}};
        timer_settime(running_case->timer, TIMER_ABSTIME, &when, NULL);
        running_case->state->deadline = deadline;
    }
    running_case->state->running = running;
}
