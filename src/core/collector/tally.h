/* Adds one sample to a collector's sums, samples and timeline. */
#ifndef PC_CORE_COLLECTOR_TALLY_H
#define PC_CORE_COLLECTOR_TALLY_H

#include "core/collector/state.h"

/* These give numbers in the profile's tables, or 0 when memory runs out. */
uint32_t pc_tally_text(struct pc_collector *collector, const char *text);
uint32_t pc_tally_thread(struct pc_collector *collector, uint32_t pid, uint32_t tid);
struct pc_stack_row pc_tally_stack(struct pc_collector *collector, const struct pc_sample *sample);

/* `key` gives the state and the waker, if it has them. A stack there stands for the sample's. */
void pc_tally(struct pc_collector *collector, const struct pc_stream *stream,
              const struct pc_sample *sample, struct pc_sum_key key);

#endif
