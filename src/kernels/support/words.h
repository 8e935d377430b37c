/* What `reads` and `writes` share: `n` accesses that go round an array of `bytes`. */
#ifndef KERNELS_SUPPORT_WORDS_H
#define KERNELS_SUPPORT_WORDS_H

#include "memory.h"

struct kernel_words {
    struct kernel_mapping mapping;
    uint64_t *data; /* word i holds first + i */
    uint64_t first, count, accesses;
};

void kernel_words_setup(pcrun_context *ctx);

#endif
