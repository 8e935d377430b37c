/* Names the workload when it takes the process down. */
#ifndef PC_CORE_JOB_CRASH_H
#define PC_CORE_JOB_CRASH_H

/* Installs the handlers, once, for the fatal signals that nothing else handles. */
void pc_crash_watch(void);

/* Where a thread's handler runs when the crash is a stack overflow. */
struct pc_spare_stack {
    char bytes[64 * 1024];
};

void pc_crash_use_stack(struct pc_spare_stack *spare);

/* Sets this thread's running workload, or null, and returns the one before. */
const char *pc_crash_blame(const char *name);

/* For a process whose parent reports how it ended. */
void pc_crash_keep_quiet(void);

#endif
