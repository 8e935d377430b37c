/* Sums over equal slices of time. When the slices run out, each pair becomes one. */
#ifndef PC_CORE_COLLECTOR_TIMELINE_H
#define PC_CORE_COLLECTOR_TIMELINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct pc_timeline {
    uint64_t length;   /* of a slice, in nanoseconds; at least 1 */
    size_t most;       /* slices; an even number */
    size_t words_each; /* sums in a slice */
    uint64_t *words;
};

/* Allocates `words` for the other fields. Returns false when memory runs out. */
bool pc_timeline_allocate(struct pc_timeline *timeline);

/* The sums of the slice that holds `time`. They last until the next call. */
uint64_t *pc_timeline_at(struct pc_timeline *timeline, uint64_t time);

/* Adds to one sum of each slice what it holds of the `length` nanoseconds before `time`. */
void pc_timeline_spread(struct pc_timeline *timeline, uint64_t time, uint64_t length, size_t word);

void pc_timeline_empty(struct pc_timeline *timeline, uint64_t slice_length);

#endif
