#include "core/job/call.h"

#include "core/job/job.h"
#include "core/job/prefault.h"
#include "core/runner.h"

#include <string.h>

double pc_call_single(float value)
{
    double bits = 0;
    memcpy(&bits, &value, sizeof value);
    return bits;
}

int64_t pc_call_once(const struct pc_call *call)
{
    const int64_t *i = call->integers;
    const double *f = call->floats;
    return call->function(i[0], i[1], i[2], i[3], i[4], i[5], f[0], f[1], f[2], f[3], f[4], f[5],
                          f[6], f[7]);
}

static void setup_call(pcrun_context *context)
{
    pc_prefault_code((uintptr_t)((const struct pc_call *)context->state)->function);
}

PC_RUNNER static void run_checked(struct pc_job *job, const struct pc_call *call, uint64_t n)
{
    const int64_t *i = call->integers;
    while (n--) {
        int64_t result = call->float_count > 0 ? pc_call_once(call)
                                               : call->function(i[0], i[1], i[2], i[3], i[4], i[5]);
        pc_returned_add(&job->returned, (uint64_t)result & job->returned_mask);
    }
}

PC_RUNNER static void run_call(pcrun_context *context, uint64_t n)
{
    const struct pc_call *call = context->state;
    const int64_t *i = call->integers;
    if (((struct pc_job *)context)->returned_mask) {
        run_checked((struct pc_job *)context, call, n);
    } else if (call->float_count > 0) {
        while (n--)
            pc_call_once(call);
    } else {
        while (n--)
            call->function(i[0], i[1], i[2], i[3], i[4], i[5]);
    }
}

const struct pcrun_workload pc_call_workload = {
    .name = "call", .setup = setup_call, .run = run_call};
