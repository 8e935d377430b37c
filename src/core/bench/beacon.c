#include "core/bench/beacon.h"

#include "core/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

int pc_beacon_open(struct pc_beacon *beacon, const char *path, uint64_t timeout)
{
    int fd = open(path, O_RDWR | O_CLOEXEC);
    if (fd < 0)
        return errno;
    size_t size = sizeof *beacon->signal;
    void *shared = ftruncate(fd, (off_t)size) == 0
                       ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)
                       : MAP_FAILED;
    int error = errno;
    close(fd);
    if (shared == MAP_FAILED)
        return error;
    beacon->signal = shared;

    /* No workload can block or catch this one. */
    struct sigevent expiry = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    if (timeout && timer_create(CLOCK_MONOTONIC, &expiry, &beacon->timer) != 0)
        return errno;
    beacon->timeout = timeout;
    return 0;
}

void pc_beacon_close(struct pc_beacon *beacon)
{
    if (beacon->timeout)
        timer_delete(beacon->timer);
    if (beacon->signal)
        munmap((void *)beacon->signal, sizeof *beacon->signal);
    *beacon = (struct pc_beacon){0};
}

void pc_beacon_show(struct pc_beacon *beacon, uint64_t running, bool timed)
{
    if (!beacon->signal)
        return;
    if (beacon->timeout) {
        uint64_t deadline = timed ? pc_now() + beacon->timeout : 0;
        struct itimerspec when = {.it_value = {.tv_sec = (time_t)(deadline / 1000000000U),
                                               .tv_nsec = (long)(deadline % 1000000000U)}};
        timer_settime(beacon->timer, TIMER_ABSTIME, &when, NULL);
        beacon->signal->deadline = deadline;
    }
    beacon->signal->running = running;
}
