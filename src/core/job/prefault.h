/* Takes, beforehand, the page faults that are pcrun's or the loader's and not the workload's. */
#ifndef PC_CORE_JOB_PREFAULT_H
#define PC_CORE_JOB_PREFAULT_H

#include <stdint.h>

/* The code and constants of the program or library that holds `address`. */
void pc_prefault_code(uintptr_t address);

/* The stack just below the caller. */
void pc_prefault_stack(void);

/* After a fork, while there is one thread: copies the private pages that the parent had in use,
 * each of which would fault at its first write. */
void pc_prefault_inherited(void);

#endif
