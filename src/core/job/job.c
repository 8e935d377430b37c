#include "core/job/job.h"

#include "core/job/crash.h"
#include "core/job/evictor.h"
#include "core/job/float_mode.h"
#include "core/job/latency.h"
#include "core/job/prefault.h"
#include "core/regions.h"
#include "core/runner.h"

#include <gnu/libc-version.h>

PC_RUNNER static void run_cold(pcrun_context *context, uint64_t n)
{
    const struct pc_job *job = (struct pc_job *)context;
    while (n-- && !job->failed) {
        pc_suspend();
        pc_evict(job->evictor);
        pc_resume();
        job->workload->run(context, 1);
    }
}

/* What holds while the workload's own code runs. */
struct outside {
    const char *blamed;
    uint64_t float_mode;
};

static struct outside enter(const struct pc_job *job)
{
    return (struct outside){.blamed = pc_crash_blame(job->name),
                            .float_mode =
                                job->has_float_mode ? pc_float_mode_enter(job->float_mode) : 0};
}

static void leave(const struct pc_job *job, struct outside outside)
{
    if (job->has_float_mode)
        pc_float_mode_enter(outside.float_mode);
    pc_crash_blame(outside.blamed);
}

static void call_step(struct pc_job *job, void (*step)(pcrun_context *))
{
    struct outside outside = enter(job);
    if (step)
        step(&job->context);
    leave(job, outside);
}

void pc_job_setup(struct pc_job *job)
{
    job->context.host = &pc_host;
    job->run = job->evictor ? run_cold : job->workload->run;
    pc_crash_watch();
    call_step(job, job->workload->setup);
    pc_prefault_code((uintptr_t)gnu_get_libc_version());
    pc_prefault_code((uintptr_t)pc_measure_alone);
    pc_prefault_code((uintptr_t)job->workload->run);
    pc_prefault_stack();
}

void pc_job_teardown(struct pc_job *job)
{
    call_step(job, job->workload->teardown);
    pc_regions_forget(&job->context);
}

bool pc_job_concludes(const struct pc_job *job)
{
    return job->workload->abi_version >= 3 && job->workload->conclude;
}

void pc_job_conclude_alone(struct pc_job *job)
{
    struct outside outside = enter(job);
    job->conclusion = job->workload->conclude(&job->context);
    leave(job, outside);
}

void pc_job_run_alone(struct pc_job *job, uint64_t n)
{
    job->conclusion = NULL;
    struct outside outside = enter(job);
    if (pc_is_timing_calls(job))
        pc_latency_time_calls(job->latency, job, n);
    else
        job->run(&job->context, n);
    leave(job, outside);
}

PC_RUNNER void pc_measure_alone(struct pc_meter *meter, struct pc_job *job, uint64_t n)
{
    meter->words[PC_METER_MEASURES]++;
    job->context.manual_time = 0;
    job->conclusion = NULL;
    struct outside outside = enter(job);
    pc_meter_start(meter);
    job->run(&job->context, n);
    pc_meter_stop(meter);
    leave(job, outside);
    meter->words[PC_METER_BYTES] += n * job->bytes;
    meter->words[PC_METER_ITEMS] += n * job->items;
    meter->words[PC_METER_MANUAL_TIME] += job->context.manual_time;
}

static void run_empty(pcrun_context *context, uint64_t n)
{
    (void)context;
    (void)n;
}

#define SUSPEND_TWICE(context)                                                                     \
    PCRUN_SUSPEND (context) {                                                                      \
    }                                                                                              \
    PCRUN_SUSPEND (context) {                                                                      \
    }

/* Written out, since a loop's own instructions would be taken for the suspensions'. */
static void run_suspending(pcrun_context *context, uint64_t n)
{
    (void)n;
    SUSPEND_TWICE(context)
    SUSPEND_TWICE(context)
    SUSPEND_TWICE(context)
    SUSPEND_TWICE(context)
}

const struct pcrun_workload pc_empty_workload = {.name = "empty", .run = run_empty};
const struct pcrun_workload pc_suspending_workload = {.name = "suspending", .run = run_suspending};
