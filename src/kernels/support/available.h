/* How much more memory this process can use without swapping or being killed. */
#ifndef KERNELS_SUPPORT_AVAILABLE_H
#define KERNELS_SUPPORT_AVAILABLE_H

#include <stdint.h>

struct kernel_available {
    uint64_t bytes;    /* UINT64_MAX if nothing is known */
    const char *limit; /* the tightest one, worded to follow "available" */
};

/* `root` is put before /proc and /sys: "" but for tests. */
struct kernel_available kernel_available_memory(const char *root);

/* The number that follows `key` at the start of a line of the file, or else `otherwise`. */
uint64_t kernel_read_number(const char *folder, const char *name, const char *key,
                            uint64_t otherwise);

#endif
