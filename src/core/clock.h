/* The one clock: CLOCK_MONOTONIC in nanoseconds. */
#ifndef PC_CORE_CLOCK_H
#define PC_CORE_CLOCK_H

#include <stdint.h>
#include <time.h>

static inline uint64_t pc_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
}

#endif
