/*
 * Two threads between the rings and the collector. One only copies, so that the rings stay empty
 * while the other is busy reading a binary or unwinding.
 */
#ifndef PC_CORE_SAMPLER_DRAIN_H
#define PC_CORE_SAMPLER_DRAIN_H

#include "core/collector/collector.h"
#include "core/record/decoder.h"
#include "core/record/ring.h"

struct pc_drain;

/* Create it before any event is opened, and its threads inherit none. They wait for pc_drain_begin,
 * and until then the caller may change the other two. Returns null, with errno set, on failure. */
struct pc_drain *pc_drain_new(struct pc_collector *collector, const struct pc_decoder *decoder);

/* The rings must outlive the drain. `may_flood` readies memory for a gigabyte a second.
 * Returns 0 or an errno value. */
int pc_drain_begin(struct pc_drain *drain, struct pc_ring *rings, size_t count, bool may_flood);

/* Asks for the rings to be emptied soon. */
void pc_drain_wake(struct pc_drain *drain);

/* Waits until the collector has all that the rings hold up to a time, and lends it to the caller.
 */
void pc_drain_borrow(struct pc_drain *drain, uint64_t until);
void pc_drain_return(struct pc_drain *drain);

/* The nanoseconds for which the two threads have run. */
uint64_t pc_drain_cpu_time(const struct pc_drain *drain);

void pc_drain_free(struct pc_drain *drain);

#endif
