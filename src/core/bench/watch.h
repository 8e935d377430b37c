/* What the scheduler and the hypervisor did to the calling thread during an epoch. */
#ifndef PC_CORE_BENCH_WATCH_H
#define PC_CORE_BENCH_WATCH_H

#include <stdint.h>

enum { PC_SWITCHED = 1, PC_MIGRATED = 2, PC_STOLEN = 4 };

/* The words that describe an epoch. */
enum {
    PC_EPOCH_SPAN,  /* wall time, with suspended blocks and the reading of counters */
    PC_EPOCH_LOST,  /* how much of that went to other work, if the thread never chose to wait */
    PC_EPOCH_FLAGS, /* PC_SWITCHED and the rest */
    PC_EPOCH_WORDS,
};

struct pc_watch {
    uint64_t began, cpu_time;
    long waits, preemptions;
    int cpu;
};

/* Once before a series of epochs; after that each one's end serves as the next one's reference. */
void pc_watch_reset(struct pc_watch *watch);
void pc_watch_begin(struct pc_watch *watch);
void pc_watch_end(struct pc_watch *watch, uint64_t words[PC_EPOCH_WORDS]);

#endif
