/* Chooses the allocations to sample, and adds them to their stacks in the ledger's journal. */
#ifndef PC_PRELOAD_SAMPLE_H
#define PC_PRELOAD_SAMPLE_H

#include "preload/unwind.h"

#pragma GCC visibility push(hidden)

/* Returns the block's stack if it is a sample of the peak, and otherwise 0. */
uint32_t pc_sample(struct pc_ledger *ledger, size_t size, const struct pc_frame_registers *caller);

/* For pcrun's own process, which changes ledgers. */
void pc_sample_begin(struct pc_ledger *ledger);

/* Has the next sample check whether code has been unloaded. */
void pc_sample_suspect_unloading(void);

#pragma GCC visibility pop

#endif
