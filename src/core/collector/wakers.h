/* Who ended a wait. */
#ifndef PC_CORE_COLLECTOR_WAKERS_H
#define PC_CORE_COLLECTOR_WAKERS_H

#include "core/collector/state.h"

/* Each takes a sample of sched_waking. */
bool pc_woke_in_interrupt(const struct pc_collector *collector, const struct pc_stream *stream,
                          const struct pc_sample *sample);

/* A row of the profile's wakers. Only a followed thread has a stack there. */
uint32_t pc_waker_of(struct pc_collector *collector, const struct pc_stream *stream,
                     const struct pc_sample *sample);

#endif
