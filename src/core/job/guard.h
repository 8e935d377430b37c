/* Cuts a workload short if it has not returned half a second after a caught signal, so that the
 * verb can still report what it has and clean up. Until a signal comes it makes no system call. */
#ifndef PC_CORE_JOB_GUARD_H
#define PC_CORE_JOB_GUARD_H

#include "core/job/job.h"

#include <setjmp.h>

struct pc_guard {
    struct pc_job *job;
    struct pc_guard *outer;
    struct pc_meter_mark meters;
    volatile unsigned ticks;
    uint64_t overdue_at;
    uintptr_t place; /* where the ticks have found it, since `ticks_on_arrival` */
    unsigned ticks_on_arrival;
    sigjmp_buf way_out;
};

typedef void pc_step(struct pc_job *job, struct pc_meter *meter, uint64_t n);

/* Calls `step`. If that is overdue, it sets job->is_cut_short and calls job->ask_to_return, again
 * and again. Without that function it stops the step's meters and jumps out of it. If the step
 * does not end even so, pcrun does. */
void pc_guard(pc_step *step, struct pc_job *job, struct pc_meter *meter, uint64_t n);

/* The same around any code, for a job that has ask_to_return. They nest. */
void pc_guard_enter(struct pc_guard *guard, struct pc_job *job);
void pc_guard_leave(struct pc_guard *guard);

/* pc_job_setup and pc_job_teardown, guarded. */
void pc_guard_setup(struct pc_job *job);
void pc_guard_teardown(struct pc_job *job);

/* For ask_to_return: the step that another thread is guarding is overdue too. */
void pc_guard_alert(int tid);

#endif
