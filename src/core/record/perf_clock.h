/* The clock of perf's recordings, which only a record can tell. */
#ifndef PC_CORE_RECORD_PERF_CLOCK_H
#define PC_CORE_RECORD_PERF_CLOCK_H

#include <stdbool.h>
#include <stdint.h>

/* How far it is ahead of CLOCK_MONOTONIC now. False if no event may be opened. */
bool pc_perf_clock_lead(int64_t *lead);

#endif
