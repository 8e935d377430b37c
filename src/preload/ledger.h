/* The ledger: memory that pcrun shares with each process whose heap it counts. A count is there as
 * soon as it is made, so it does not matter how a process ends.
 *
 * Its file starts with the preloaded library, so one path in LD_PRELOAD leads to both. */
#ifndef PC_PRELOAD_LEDGER_H
#define PC_PRELOAD_LEDGER_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum pc_heap_event { PC_ALLOCATIONS, PC_ALLOCATED_BYTES, PC_PEAK_HEAP, PC_HEAP_EVENTS };

enum {
    PC_LEDGER_OFFSET = 1 << 20, /* in its file */
    PC_LEDGER_THREADS = 1 << 19,
    PC_LEDGER_PROCESSES = 1 << 13,
    PC_LEDGER_EXECS = 1 << 10,
    PC_LEDGER_NAME = 64,
    PC_LEDGER_FRAMES = 256,
    PC_LEDGER_BUCKETS = 1 << 18,
};

/* Why the counts are not whole. */
enum pc_heap_obstacle {
    PC_HEAP_CLEAR,
    PC_HEAP_NOT_LOADED,
    PC_HEAP_OWN_MALLOC,
    PC_HEAP_OWN_NEW,
    PC_HEAP_GO,
    PC_HEAP_RUST,
    PC_HEAP_LATE_LIBRARY,
    PC_HEAP_EARLY_CHILD,
    PC_HEAP_NO_ROOM,
};

enum pc_entry_state { PC_ENTRY_FREE, PC_ENTRY_CLAIMED, PC_ENTRY_READY };

/* Written only by its thread. */
struct pc_thread_counts {
    _Alignas(64) uint64_t allocations;
    uint64_t bytes;
    int32_t tid;
};

/* A process that may hold part of the peak. */
struct pc_holder {
    _Alignas(64) _Atomic int64_t live;
    _Atomic uint32_t newest_stack;
    _Alignas(64) _Atomic int state;
    int32_t pid;
    _Atomic bool is_watched; /* one of its threads holds `life`, which the kernel marks at death */
    pthread_mutex_t life;
};

/* A program that is being executed, and has yet to load the library. */
struct pc_exec {
    _Atomic int state;
    uint64_t time;
    char name[PC_LEDGER_NAME];
};

/* The journal's records are known by their distance into it, in words. 0 is none. */
enum pc_journal_kind { PC_JOURNAL_PROCESS, PC_JOURNAL_MAPPING, PC_JOURNAL_STACK };

struct pc_journal_record {
    uint32_t older;
    uint32_t kind;
    uint32_t pid, tid;
    char name[16]; /* of that thread */
};

struct pc_journal_mapping {
    struct pc_journal_record record;
    uint64_t start, size, offset, inode, device, time;
    uint32_t build_id_size;
    uint8_t build_id[32];
    char path[];
};

struct pc_held {
    uint64_t blocks, weight;
};

struct pc_journal_stack {
    struct pc_journal_record record;
    uint64_t hash; /* also of its thread, and of what was mapped */
    uint32_t next_in_bucket, older_in_process;
    uint64_t samples[PC_PEAK_HEAP], weights[PC_PEAK_HEAP];
    /* `at_peak` is brought up to date only when `live` is about to change. */
    struct pc_held live, at_peak;
    uint64_t peaks_seen;
    uint32_t sums[PC_HEAP_EVENTS]; /* for pcrun's use */
    uint16_t depth;
    bool is_cut;
    uint64_t addresses[]; /* return addresses, the innermost first */
};

struct pc_heap_sample {
    uint64_t time, weight;
    _Atomic uint32_t stack; /* written last */
    uint16_t cpu, event;
};

/* What only sampling needs. The samples follow the journal. */
struct pc_ledger_profile {
    _Alignas(64) _Atomic uint64_t journal_used, sample_count;
    _Atomic uint32_t newest_record;
    uint64_t peaks, peak_time; /* how often the peak has risen, and when last */
    uint16_t peak_cpu;
    _Alignas(64) _Atomic uint32_t buckets[PC_LEDGER_BUCKETS];
    uint64_t journal[];
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): what is written often lies apart */
struct pc_ledger {
    /* Set by pcrun. */
    char path[PC_LEDGER_NAME];
    uint64_t serial;
    uint32_t user;                    /* no other can open that path */
    uint64_t periods[PC_HEAP_EVENTS]; /* 0 for an event that is not sampled */
    uint64_t journal_words, most_samples;
    uint64_t runner_start, runner_size; /* in pcrun's process, stacks start below this code */
    bool finds_peak, is_sampled;
    bool inherits;        /* further threads and children count too */
    _Atomic bool is_open; /* whether those, and a command's first thread, count just now */
    _Atomic bool is_over;

    /* Live bytes are those of the first holder, which so needs no atomic sums, and of the rest. */
    _Alignas(64) _Atomic int64_t live_in_rest;
    _Atomic int64_t peak;
    _Alignas(64) _Atomic uint32_t thread_count, holder_count, exec_count;
    pthread_mutex_t lock;

    _Atomic int obstacle_state;
    enum pc_heap_obstacle obstacle;
    char culprit[PC_LEDGER_NAME];

    struct pc_exec execs[PC_LEDGER_EXECS];
    struct pc_holder holders[PC_LEDGER_PROCESSES];
    struct pc_thread_counts threads[PC_LEDGER_THREADS];
};

static inline struct pc_ledger_profile *pc_ledger_profile(struct pc_ledger *ledger)
{
    return (struct pc_ledger_profile *)(ledger + 1);
}

static inline void *pc_journal_at(struct pc_ledger *ledger, uint32_t record)
{
    return pc_ledger_profile(ledger)->journal + record;
}

static inline struct pc_heap_sample *pc_ledger_samples(struct pc_ledger *ledger)
{
    return (struct pc_heap_sample *)(pc_ledger_profile(ledger)->journal + ledger->journal_words);
}

static inline struct pc_held pc_held_at_peak(struct pc_ledger *ledger,
                                             const struct pc_journal_stack *stack)
{
    return stack->peaks_seen == pc_ledger_profile(ledger)->peaks ? stack->at_peak : stack->live;
}

/* A mutex that processes share, and that outlives its owner. */
static inline void pc_ledger_init_mutex(pthread_mutex_t *mutex)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_ERRORCHECK);
    pthread_mutex_init(mutex, &attributes);
}

#endif
