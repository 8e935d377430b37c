/* The times of a job's single calls. Beside each measured epoch, as many iterations are run one by
 * one between readings of the clock, so that those readings are in no other value. */
#ifndef PC_CORE_JOB_LATENCY_H
#define PC_CORE_JOB_LATENCY_H

#include "core/job/histogram.h"
#include "core/job/job.h"

enum { PC_LATENCY_BATCHES = 32, PC_LATENCY_MOST_CALLS = 1 << 16 };

/* A zeroed one is closed, and times nothing. */
struct pc_latency {
    /* Each holds a stretch of epochs. When all are full they are joined in pairs. */
    struct pc_histogram *batches;
    uint64_t epochs, epochs_in_batch;
    uint64_t preempted; /* epochs whose timed calls lost the CPU to other work */
    /* Each thread notes its durations in a row of its own; they are counted once all have ended. */
    uint64_t *rows;
    size_t threads, room, mapped;
    uint64_t random;
};

/* For epochs of `iterations`. False if memory ran out. */
bool pc_latency_open(struct pc_latency *latency, size_t threads, uint64_t iterations);
void pc_latency_close(struct pc_latency *latency);

/* If so, whatever the job runs unmeasured goes through pc_latency_time_calls. */
static inline bool pc_is_timing_calls(const struct pc_job *job)
{
    return job->latency && job->latency->batches;
}

/* Runs `n` iterations on this thread, one at a time, into its row. */
void pc_latency_time_calls(struct pc_latency *latency, struct pc_job *job, uint64_t n);

/* Whether an epoch's timed calls go before its measured ones. It is left to chance, or a cost that
 * comes at a fixed period could fall to the same side every time. */
bool pc_latency_goes_first(struct pc_latency *latency, uint64_t seed);

/* Counts the rows' durations, and empties the rows. Returns the longest. */
uint64_t pc_latency_end_epoch(struct pc_latency *latency);

/* How many batches there are. The last may be shorter than the rest. */
size_t pc_latency_batches(const struct pc_latency *latency);

struct pc_clock_traits {
    uint64_t cost; /* what a call that does nothing typically reads */
    uint64_t step; /* between two readings that differ */
};

struct pc_clock_traits pc_latency_try_clock(void);

#endif
