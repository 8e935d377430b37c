/* Pushes a workload's data out of the caches, by reading more than they hold. */
#ifndef PC_CORE_JOB_EVICTOR_H
#define PC_CORE_JOB_EVICTOR_H

#include <stddef.h>

struct pc_evictor {
    unsigned char *memory;
    size_t bytes;
};

/* The process's one evictor, made at the first call. Null, with errno set, if memory is short. */
const struct pc_evictor *pc_evictor_get(size_t bytes);

void pc_evict(const struct pc_evictor *evictor);

#endif
