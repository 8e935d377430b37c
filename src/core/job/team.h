/* One native workload on several pinned threads, which start each run together. */
#ifndef PC_CORE_JOB_TEAM_H
#define PC_CORE_JOB_TEAM_H

#include "core/job/job.h"

/* In place of pc_job_setup. Thread i runs a copy of `job` on cpus[i]; set-ups run in turn.
 * Returns 0 or an errno value. pc_team_teardown is due in either case. */
int pc_team_setup(struct pc_job *job, const int *cpus, size_t count);
void pc_team_teardown(struct pc_job *job);

/* Has all the threads call their workload's `conclude` at once. */
void pc_team_conclude(struct pc_job *job);

size_t pc_team_size(const struct pc_team *team);
const struct pc_job *pc_team_job(const struct pc_team *team, size_t index);
int pc_team_tid(const struct pc_team *team, size_t index);

/* Each thread runs `n` iterations, measured by its own part of `meter` if there is one. The meter's
 * own sources are started around them all. */
void pc_team_run(struct pc_job *job, struct pc_meter *meter, uint64_t n);

#endif
