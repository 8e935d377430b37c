/* Carries the library into the programs that a counted process starts, whatever environment it
 * gives them. Each is announced in the ledger, so one that never loads the library is noticed. */
#ifndef PC_PRELOAD_EXEC_H
#define PC_PRELOAD_EXEC_H

#include "preload/redirect.h"

#pragma GCC visibility push(hidden)

extern const struct pc_hook pc_exec_hooks[];

/* Set when a program is started through the hooks while nothing is counted. */
extern bool pc_has_started_uncounted;

void pc_find_exec(void);

/* Says that this program, which has these arguments, has loaded the library. */
void pc_exec_arrive(char **arguments);

#pragma GCC visibility pop

#endif
