/* Memory for Lua that is kept apart from malloc's. What a workload's malloc costs depends on what
 * was freed before, so under the simulator Lua's garbage would be in the counts. In a worker,
 * malloc may be the workload's own. */
#ifndef PC_HOST_POOL_H
#define PC_HOST_POOL_H

#include <stdbool.h>
#include <stddef.h>

bool pc_pool_open(void);

/* A lua_Alloc. It also takes blocks from malloc, and turns to malloc once the pool is full. */
void *pc_pool_allocate(void *unused, void *old, size_t old_size, size_t size);

#endif
