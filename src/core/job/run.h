/* Runs any job, on this thread or on its team's. Check job->failed afterwards. */
#ifndef PC_CORE_JOB_RUN_H
#define PC_CORE_JOB_RUN_H

#include "core/job/guard.h"
#include "core/job/team.h"

static inline void pc_run_step(struct pc_job *job, struct pc_meter *meter, uint64_t n)
{
    if (job->is_cut_short)
        return;
    if (job->team)
        pc_team_run(job, meter, n);
    else if (meter)
        pc_measure_alone(meter, job, n);
    else
        pc_job_run_alone(job, n);
}

static inline void pc_job_run(struct pc_job *job, uint64_t n)
{
    pc_guard(pc_run_step, job, NULL, n);
}

/* The same between a start and a stop, adding to the meter's words. */
static inline void pc_measure(struct pc_meter *meter, struct pc_job *job, uint64_t n)
{
    pc_guard(pc_run_step, job, meter, n);
}

static inline void pc_conclude_step(struct pc_job *job, struct pc_meter *meter, uint64_t n)
{
    (void)meter;
    (void)n;
    if (job->team)
        pc_team_conclude(job);
    else
        pc_job_conclude_alone(job);
}

/* Lets a workload that has a `conclude` finish what it has under way. */
static inline void pc_job_conclude(struct pc_job *job)
{
    if (pc_job_concludes(job) && !job->failed && !job->is_cut_short)
        pc_guard(pc_conclude_step, job, NULL, 0);
}

#endif
