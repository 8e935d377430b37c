/* What the library knows of its process and of each thread. */
#ifndef PC_PRELOAD_STATE_H
#define PC_PRELOAD_STATE_H

#include "preload/ledger.h"

#define PC_EXPORT __attribute__((visibility("default")))
#define PC_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

#pragma GCC visibility push(hidden)

/* The kernel zeroes this in the child of a fork, however that was made. */
struct pc_process {
    _Atomic uint64_t ticket; /* a thread with another one has yet to join */
    struct pc_holder *holder;
    struct pc_ledger *plain_peak; /* the ledger, if this is its first holder and samples nothing */
    bool is_in_journal;
    atomic_flag is_joining;
};

struct pc_thread {
    uint64_t ticket;
    const _Atomic bool *gate; /* whether it counts just now */
    struct pc_thread_counts *counts;
    _Atomic bool is_open; /* the gate of a thread that pcrun switches by itself */
    bool is_busy;         /* in the library's own work */
    uint64_t random, identity;
};

extern struct pc_process *pc_process;
extern _Thread_local struct pc_thread pc_self;

/* NULL while nothing is counted. */
extern struct pc_ledger *_Atomic pc_ledger;
/* Whether that ledger wants more than counts. */
extern bool pc_wants_blocks;
/* Whether the library is in a command, and not in pcrun. */
extern bool pc_is_preloaded;
/* The process that loaded it, as against those forked from that. */
extern int32_t pc_first_pid;

/* Gives the calling thread its gate and counts. The first call finds a command's ledger. */
void pc_join(void);

/* Changes the ledger, which has every thread join again. */
void pc_use_ledger(struct pc_ledger *ledger);

/* The first obstacle is the one that is reported. Only the last part of the path is kept. */
void pc_report(struct pc_ledger *ledger, enum pc_heap_obstacle obstacle, const char *path);

/* Zeroed memory of the library's own, which is zeroed again by a fork; or NULL. */
void *pc_map_private(size_t size);

uint64_t pc_time(void);

#pragma GCC visibility pop

#endif
