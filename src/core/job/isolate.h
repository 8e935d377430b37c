/* Runs a function in a forked copy of the process, so that a crash or a hang costs only that. */
#ifndef PC_CORE_JOB_ISOLATE_H
#define PC_CORE_JOB_ISOLATE_H

#include <stdbool.h>
#include <stdint.h>

struct pc_isolated {
    int status; /* as from waitpid */
    bool timed_out;
};

/* `body` runs in the child. Past `deadline` (on pc_now()'s clock) it is killed. A caught signal is
 * passed on first, so that it can report what it has: within a second, unless `is_patient`.
 * Whatever it started ends with it. Returns 0 or an errno value. */
int pc_isolate(void (*body)(void *), void *argument, uint64_t deadline, bool is_patient,
               struct pc_isolated *end);

#endif
