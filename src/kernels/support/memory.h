/* A kernel's state and working set. What returns NULL or false has failed the workload. */
#ifndef KERNELS_SUPPORT_MEMORY_H
#define KERNELS_SUPPORT_MEMORY_H

#include <pcrun/workload.h>
#include <stdbool.h>

#define KERNEL_LINE 64

enum kernel_pages { KERNEL_NORMAL_PAGES, KERNEL_HUGE_PAGES };

/* The values of the `pages` parameter, for kernel_choice. */
extern const char *const KERNEL_PAGES[];

/* The first member of any state that kernel_teardown releases. */
struct kernel_mapping {
    void *start;
    size_t bytes;
};

/* Zeroed, on cache lines of its own, and stored in ctx->state. */
void *kernel_new_state(pcrun_context *ctx, size_t size);

/* Whether this thread, and those still to be set up, can each have `bytes` more. */
bool kernel_fits(pcrun_context *ctx, uint64_t bytes);

/* The state's one mapping: checked to fit, aligned to its pages, and not yet touched. */
void *kernel_reserve(pcrun_context *ctx, uint64_t bytes, enum kernel_pages pages);

/* The same with every page written, so that none faults while it is measured. */
void *kernel_allocate(pcrun_context *ctx, uint64_t bytes, enum kernel_pages pages);

void kernel_teardown(pcrun_context *ctx);

static inline uint64_t kernel_round_up(uint64_t value, uint64_t unit)
{
    return (value + unit - 1) / unit * unit;
}

#endif
