/* Epochs that run in a worker. Its parent asks for one and sleeps until it is done, so that all the
 * processes of a comparison take turns on one CPU. */
#ifndef PC_CORE_BENCH_TURNS_H
#define PC_CORE_BENCH_TURNS_H

#include "core/bench/watch.h"
#include "core/child/worker.h"
#include "core/job/job.h"

#include <sched.h>

/* What starts every message to or from a worker. */
struct pc_request {
    uint64_t slot; /* from 1; 0 is for a message of text */
    uint64_t size; /* of the text, or the epoch's iterations */
    uint64_t seed;
    int64_t cpu;
};

/* A process that waits for its turn stays on the CPU, and does not take it from the one that wakes
 * it. A workload runs with the affinity and policy that it would have had. */
struct pc_waiting {
    bool is_waiting, was_normal;
    int cpu;
    cpu_set_t allowed[8192 / CPU_SETSIZE];
};

void pc_waiting_init(struct pc_waiting *waiting);
void pc_waiting_begin(struct pc_waiting *waiting, int cpu);
void pc_waiting_end(struct pc_waiting *waiting);

/* Runs an epoch in this process. Check job->failed afterwards. */
void pc_epoch_run(struct pc_meter *meter, struct pc_job *job, uint64_t iterations, uint64_t seed,
                  struct pc_watch *watch, uint64_t words[PC_EPOCH_WORDS]);

/* Has a worker run one, and gives its meter's words. False if the job failed or the worker died. */
bool pc_epoch_ask(struct pc_worker *worker, const struct pc_request *request,
                  uint64_t words[PC_EPOCH_WORDS], uint64_t *meter_words, size_t word_count);

/* The worker's side of that. */
bool pc_epoch_serve(const struct pc_worker *parent, const struct pc_request *request,
                    struct pc_meter *meter, struct pc_job *job, struct pc_waiting *waiting);

#endif
