/* From a ledger's journal and samples to a collector's profile. */
#ifndef PC_CORE_HEAP_REPLAY_H
#define PC_CORE_HEAP_REPLAY_H

#include "core/collector/collector.h"
#include "core/heap/heap.h"

struct pc_replayed {
    uint64_t cut;         /* samples whose stacks are not whole */
    uint64_t timed_until; /* from the start; later samples are in the sums alone */
};

/* The collector has a column and a trigger for each of `events`. Nothing may be counting. */
struct pc_replayed pc_heap_replay(const struct pc_heap *heap, const enum pc_heap_event *events,
                                  struct pc_collector *collector);

#endif
