/* The functions that stand in for the allocator's. */
#ifndef PC_PRELOAD_ALLOCATOR_H
#define PC_PRELOAD_ALLOCATOR_H

#include "preload/redirect.h"

#pragma GCC visibility push(hidden)

/* Each list ends with a null name. */
extern const struct pc_hook pc_malloc_hooks[], pc_new_hooks[];

void pc_find_allocator(void);

#pragma GCC visibility pop

#endif
