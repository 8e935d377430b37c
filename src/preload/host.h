/* What the library offers to pcrun, which loads it to count a workload in its own process. */
#ifndef PC_PRELOAD_HOST_H
#define PC_PRELOAD_HOST_H

#include "preload/ledger.h"

#define PC_HEAP_HOST_SYMBOL "pcrun_heap_host"

struct pc_heap_host {
    /* Sends the allocations of all that is loaded through the library, and stops doing so. They
     * nest. Between them the process is as it was. */
    void (*redirect)(void);
    void (*restore)(void);
    /* Marks the ledger if a loaded file, or with NULL the process, has an allocator of its own.
     * Allocations must be redirected. */
    void (*inspect)(struct pc_ledger *ledger, const char *path);
    /* Counts into a ledger, from an empty heap. These redirect and restore. */
    void (*attach)(struct pc_ledger *ledger);
    void (*detach)(void);
    /* Says whether the calling thread counts, whether or not the ledger inherits. Never NULL. */
    const struct pc_thread_counts *(*gate)(bool is_open);
};

#endif
