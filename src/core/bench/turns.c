#include "core/bench/turns.h"

#include "core/job/latency.h"
#include "core/job/run.h"
#include "older/system.h"

#include <string.h>

enum { HAS_FAILED = PC_EPOCH_WORDS, HAS_THREADS, METER_WORDS };

void pc_waiting_init(struct pc_waiting *waiting)
{
    waiting->is_waiting = false;
    waiting->cpu = sched_getcpu();
    waiting->was_normal = sched_getscheduler(0) == SCHED_OTHER;
    sched_getaffinity(0, sizeof waiting->allowed, waiting->allowed);
}

void pc_waiting_begin(struct pc_waiting *waiting, int cpu)
{
    if (waiting->is_waiting && waiting->cpu == cpu)
        return;
    cpu_set_t one[sizeof waiting->allowed / sizeof(cpu_set_t)];
    CPU_ZERO_S(sizeof one, one);
    CPU_SET_S((size_t)cpu, sizeof one, one);
    sched_setaffinity(0, sizeof one, one);
    if (waiting->was_normal)
        sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0});
    waiting->is_waiting = true;
    waiting->cpu = cpu;
}

void pc_waiting_end(struct pc_waiting *waiting)
{
    if (!waiting->is_waiting)
        return;
    if (waiting->was_normal)
        sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){0});
    sched_setaffinity(0, sizeof waiting->allowed, waiting->allowed);
    waiting->is_waiting = false;
}

/* Watched apart, so that time lost here is not taken for the measured iterations'. */
static void time_calls(struct pc_job *job, struct pc_watch *watch)
{
    uint64_t words[PC_EPOCH_WORDS];
    pc_watch_begin(watch);
    pc_job_run(job, job->latency->room);
    uint64_t longest = pc_latency_end_epoch(job->latency);
    pc_watch_end(watch, words);
    /* A loss far longer than any call fell between them: in a suspended block, or an eviction. */
    bool is_in_a_call = words[PC_EPOCH_LOST] > 0 && longest >= words[PC_EPOCH_LOST] / 4;
    if (!job->team && is_in_a_call && words[PC_EPOCH_FLAGS] & PC_SWITCHED)
        job->latency->preempted++;
}

void pc_epoch_run(struct pc_meter *meter, struct pc_job *job, uint64_t iterations, uint64_t seed,
                  struct pc_watch *watch, uint64_t words[PC_EPOCH_WORDS])
{
    job->context.seed = seed;
    bool is_timing = pc_is_timing_calls(job);
    bool times_first = is_timing && pc_latency_goes_first(job->latency, seed);
    if (times_first)
        time_calls(job, watch);
    pc_meter_reset(meter);
    pc_watch_begin(watch);
    if (!job->failed)
        pc_measure(meter, job, iterations);
    pc_watch_end(watch, words);
    if (is_timing && !times_first && !job->failed)
        time_calls(job, watch);
    /* This thread only waited for the work, so what happened to it says nothing. */
    if (job->team)
        words[PC_EPOCH_LOST] = words[PC_EPOCH_FLAGS] = 0;
}

bool pc_epoch_ask(struct pc_worker *worker, const struct pc_request *request,
                  uint64_t words[PC_EPOCH_WORDS], uint64_t *meter_words, size_t word_count)
{
    uint64_t head[METER_WORDS];
    pc_worker_resume(worker);
    if (!pc_worker_write(worker, request, sizeof *request))
        return false;
    pc_worker_await(worker);
    if (!pc_worker_read(worker, head, sizeof head) ||
        !pc_worker_read(worker, meter_words, word_count * sizeof *meter_words))
        return false;
    memcpy(words, head, PC_EPOCH_WORDS * sizeof *words);
    /* A pool of threads may spin while it waits, as OpenMP's does, and slow the next case. */
    if (head[HAS_THREADS])
        pc_worker_pause(worker);
    return !head[HAS_FAILED];
}

bool pc_epoch_serve(const struct pc_worker *parent, const struct pc_request *request,
                    struct pc_meter *meter, struct pc_job *job, struct pc_waiting *waiting)
{
    uint64_t head[METER_WORDS];
    struct pc_watch watch;
    pc_waiting_begin(waiting, (int)request->cpu);
    pc_waiting_end(waiting);
    pc_watch_reset(&watch);
    pc_epoch_run(meter, job, request->size, request->seed, &watch, head);
    head[HAS_FAILED] = job->failed || job->is_cut_short;
    head[HAS_THREADS] = !PC_IS_KNOWN_ALONE && !job->team;
    pc_waiting_begin(waiting, (int)request->cpu);
    return pc_worker_write(parent, head, sizeof head) &&
           pc_worker_write(parent, meter->words, meter->word_count * sizeof *meter->words);
}
