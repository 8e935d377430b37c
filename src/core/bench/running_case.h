/* Interleaved cases share one process. When that is isolated, it tells its parent through a shared
 * file which case is running, so that a crash or a hang is laid at the right door. */
#ifndef PC_CORE_BENCH_RUNNING_CASE_H
#define PC_CORE_BENCH_RUNNING_CASE_H

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

/* What the file holds. */
struct pc_running_case_file {
    uint64_t running;  /* a case's number from 1, or 0 for none */
    uint64_t deadline; /* on pc_now()'s clock, when the process will be killed; 0 for never */
};

/* Zeroed, it is closed. */
struct pc_running_case {
    volatile struct pc_running_case_file *state;
    uint64_t timeout;
    timer_t timer;
};

/* Returns 0 or an errno value. Closing is due in either case. */
int pc_running_case_open(struct pc_running_case *running_case, const char *path, uint64_t timeout);
void pc_running_case_close(struct pc_running_case *running_case);

/* If `timed`, the process is killed unless there is another call within the timeout. */
void pc_running_case_show(struct pc_running_case *running_case, uint64_t running, bool timed);

#endif
