/* After an exec, Callgrind starts afresh and empties the process's dump. It gets there by running
 * $VALGRIND_LAUNCHER, so pcrun stands in for that, and first moves the dump aside. */
#ifndef PC_CORE_SIMULATE_RELAUNCH_H
#define PC_CORE_SIMULATE_RELAUNCH_H

/* In the folder of the dumps: the link to pcrun that $VALGRIND_LAUNCHER must name. */
#define PC_RELAUNCH_NAME "pcrun-relaunch"

/* Makes that link, and one to Valgrind beside it. Returns 0 or an errno value. */
int pc_relaunch_prepare(const char *folder, const char *valgrind);

/* Returns at once unless pcrun was run through the link. Otherwise dump.PID becomes dump.PID.N,
 * with N counting the process's execs from 1, and Valgrind takes over. */
void pc_relaunch_enter(char **argv);

#endif
