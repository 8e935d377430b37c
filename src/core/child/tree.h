/* Signalling a process's descendants, whatever groups and sessions they have moved to. */
#ifndef PC_CORE_CHILD_TREE_H
#define PC_CORE_CHILD_TREE_H

#include <stdbool.h>

/* Signals every descendant of the caller. False if procfs cannot say who they are. */
bool pc_signal_descendants(int signal);

#endif
