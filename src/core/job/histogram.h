/* Durations in nanoseconds, counted in buckets: one for each up to 511, and then 256 to a doubling.
 */
#ifndef PC_CORE_JOB_HISTOGRAM_H
#define PC_CORE_JOB_HISTOGRAM_H

#include <stddef.h>
#include <stdint.h>

enum {
    PC_HISTOGRAM_BITS = 8,
    PC_HISTOGRAM_BUCKETS = (65 - PC_HISTOGRAM_BITS) << PC_HISTOGRAM_BITS
};

/* A zeroed one is empty. The least and most are exact. */
struct pc_histogram {
    uint64_t count, least, most;
    uint64_t buckets[PC_HISTOGRAM_BUCKETS];
};

size_t pc_histogram_bucket(uint64_t duration);

/* Within 1/512 of every duration in the bucket. */
uint64_t pc_histogram_middle(size_t bucket);

void pc_histogram_add(struct pc_histogram *histogram, uint64_t duration);

/* Adds all of `from` to `to`, and leaves it empty. */
void pc_histogram_move(struct pc_histogram *to, struct pc_histogram *from);

#endif
