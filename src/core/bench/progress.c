#include "core/bench/progress.h"

#include "core/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

int pc_progress_open(struct pc_progress *progress, const char *path, uint64_t timeout)
{
    int fd = open(path, O_RDWR | O_CLOEXEC);
    if (fd < 0)
        return errno;
    size_t size = sizeof *progress->state;
    void *shared = ftruncate(fd, (off_t)size) == 0
                       ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)
                       : MAP_FAILED;
    int error = errno;
    close(fd);
    if (shared == MAP_FAILED)
        return error;
    progress->state = shared;

    /* No workload can block or catch this one. */
    struct sigevent expiry = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    if (timeout && timer_create(CLOCK_MONOTONIC, &expiry, &progress->timer) != 0)
        return errno;
    progress->timeout = timeout;
    return 0;
}

void pc_progress_close(struct pc_progress *progress)
{
    if (progress->timeout)
        timer_delete(progress->timer);
    if (progress->state)
        munmap((void *)progress->state, sizeof *progress->state);
    *progress = (struct pc_progress){0};
}

void pc_progress_show(struct pc_progress *progress, uint64_t running, bool timed)
{
    if (!progress->state)
        return;
    if (progress->timeout) {
        uint64_t deadline = timed ? pc_now() + progress->timeout : 0;
        struct itimerspec when = {.it_value = {.tv_sec = (time_t)(deadline / 1000000000U),
                                               .tv_nsec = (long)(deadline % 1000000000U)}};
        timer_settime(progress->timer, TIMER_ABSTIME, &when, NULL);
        progress->state->deadline = deadline;
    }
    progress->state->running = running;
}
