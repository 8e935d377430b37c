/* A ledger as a source, with the words of a group (core/source/group.h) of the heap's events. */
#ifndef PC_CORE_HEAP_SOURCE_H
#define PC_CORE_HEAP_SOURCE_H

#include "core/heap/heap.h"
#include "core/source/source.h"

enum pc_heap_role {
    PC_HEAP_OF_COMMAND,
    /* These need the host. */
    PC_HEAP_OF_WORKLOAD, /* on the thread that starts the meter */
    PC_HEAP_OF_TEAM,     /* all of its members together */
    PC_HEAP_OF_MEMBER,   /* within that */
};

struct pc_source *pc_heap_source(struct pc_heap *heap, enum pc_heap_role role);

#endif
