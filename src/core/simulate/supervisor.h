/* Runs a program in this one's stead, and outlives it to remove its scratch folder. */
#ifndef PC_CORE_SIMULATE_SUPERVISOR_H
#define PC_CORE_SIMULATE_SUPERVISOR_H

#include <limits.h>
#include <signal.h>

struct pc_supervisor {
    char folder[PATH_MAX]; /* private to this user; empty when closed */
    sigset_t earlier_mask;
    int fatal_signal;
};

/* Each returns 0 or an errno value. Signals that would end this process are held until close. */
int pc_supervisor_open(struct pc_supervisor *supervisor, const char *parent_folder);

/* Passes those signals on until the program ends. `status` is as a shell would give it. */
int pc_supervisor_run(struct pc_supervisor *supervisor, char *const *arguments, int *status);

/* Removes the folder. If a signal ended the program, it ends this process too. */
void pc_supervisor_close(struct pc_supervisor *supervisor);

#endif
