/* Checked parameters. Each reader fails the workload and returns false on a bad value. */
#ifndef KERNELS_SUPPORT_PARAMETERS_H
#define KERNELS_SUPPORT_PARAMETERS_H

#include <pcrun/workload.h>
#include <stdbool.h>

/* Far more than any machine holds, yet safe to multiply by a size or a number of threads. */
#define KERNEL_MOST ((uint64_t)1 << 48)

/* Leaves `*value` as it is, in range or not, when the parameter was not given. */
bool kernel_integer(pcrun_context *ctx, const char *name, uint64_t least, uint64_t most,
                    uint64_t *value);

/* `choices` ends in NULL, and its first entry is the default. */
bool kernel_choice(pcrun_context *ctx, const char *name, const char *const choices[], int *index);

/* pcrun_fail with a format. Returns false. */
__attribute__((format(printf, 2, 3))) bool kernel_fail(pcrun_context *ctx, const char *format, ...);

#endif
