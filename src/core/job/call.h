/* Any exported function as a workload. */
#ifndef PC_CORE_JOB_CALL_H
#define PC_CORE_JOB_CALL_H

#include <pcrun/workload.h>

enum { PC_CALL_INTEGERS = 6, PC_CALL_FLOATS = 8 };

/* On x86-64 and arm64 Linux, integers and floats fill two rows of registers independently, and a
 * function ignores those it does not take. Being variadic also suits functions like printf. */
typedef int64_t (*pc_any_function)(int64_t, ...);

struct pc_call {
    pc_any_function function;
    int64_t integers[PC_CALL_INTEGERS];
    double floats[PC_CALL_FLOATS];
    size_t float_count;
};

/* A float as it sits in a register that is loaded as a double. */
double pc_call_single(float value);

int64_t pc_call_once(const struct pc_call *call);

/* Its context's state must point to a pc_call. */
extern const struct pcrun_workload pc_call_workload;

#endif
