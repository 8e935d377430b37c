/* The loop of a comparison. In a round every slot runs one epoch, a few iterations between one
 * start and stop of its meter, and all are given the same seed. */
#ifndef PC_CORE_BENCH_ROUNDS_H
#define PC_CORE_BENCH_ROUNDS_H

#include "core/bench/log.h"
#include "core/bench/running_case.h"
#include "core/bench/turns.h"

/* One case under one set of counters. Its log has, for each epoch, PC_EPOCH_WORDS (see watch.h)
 * and then the meter's words. */
struct pc_slot {
    struct pc_meter *meter; /* null for a case that is measured elsewhere, such as a command */
    struct pc_job *job;
    struct pc_worker *worker; /* in place of those two, with its number for this slot */
    uint64_t remote_slot, *remote_words;
    uint64_t iterations;
    uint64_t number;   /* its case's, to show as running_case */
    size_t word_count; /* the meter's, so that the log outlives it */
    struct pc_log log;
    size_t whole_rounds_end;
};

struct pc_rounds {
    /* `passes` runs of `cases` slots. Cases are interleaved within each pass. */
    struct pc_slot *slots;
    size_t cases, passes;
    size_t *order;
    uint64_t seed, finished;
};

enum pc_rounds_end {
    PC_ROUNDS_DONE,
    PC_ROUNDS_INTERRUPTED,
    PC_ROUNDS_FAILED,
    PC_ROUNDS_OUT_OF_MEMORY,
};

struct pc_rounds_run {
    uint64_t most_rounds, deadline; /* the first round is run whatever the time */
    /* Runs an epoch of a slot that has no meter; false if it failed. */
    bool (*run_elsewhere)(void *argument, size_t slot);
    void *argument;
    struct pc_running_case *running_case; /* optional */
    size_t failed_slot;
};

/* The slots are the caller's to fill in. Closing is due even on failure. */
bool pc_rounds_open(struct pc_rounds *rounds, size_t cases, size_t passes, uint64_t seed);
void pc_rounds_close(struct pc_rounds *rounds);

/* Adds rounds. One that is cut short leaves no trace. */
enum pc_rounds_end pc_rounds_run(struct pc_rounds *rounds, struct pc_rounds_run *run);

struct pc_disturbances {
    uint64_t switched, migrated, stolen;
};

/* Counts a slot's disturbed epochs, and fills `sums` with the totals of its meter's words. */
struct pc_disturbances pc_slot_totals(const struct pc_slot *slot, uint64_t *sums);

#endif
