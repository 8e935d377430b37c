/* Runs any job, on this thread or on its team's. Check job->failed afterwards. */
#ifndef PC_CORE_JOB_RUN_H
#define PC_CORE_JOB_RUN_H

#include "core/job/team.h"

static inline void pc_job_run(struct pc_job *job, uint64_t n)
{
    if (job->team)
        pc_team_run(job, NULL, n);
    else
        pc_job_run_alone(job, n);
}

/* The same between a start and a stop, adding to the meter's words. */
static inline void pc_measure(struct pc_meter *meter, struct pc_job *job, uint64_t n)
{
    if (job->team)
        pc_team_run(job, meter, n);
    else
        pc_measure_alone(meter, job, n);
}

#endif
