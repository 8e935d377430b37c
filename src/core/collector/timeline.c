#include "core/collector/timeline.h"

#include <stdlib.h>
#include <string.h>

bool pc_timeline_allocate(struct pc_timeline *timeline)
{
    timeline->words = calloc(timeline->most, timeline->words_each * sizeof *timeline->words);
    return timeline->words != NULL;
}

static void join_pairs(struct pc_timeline *timeline)
{
    size_t each = timeline->words_each;
    size_t half = timeline->most / 2;
    for (size_t slice = 0; slice < half; slice++) {
        const uint64_t *pair = timeline->words + (2 * slice * each);
        for (size_t i = 0; i < each; i++)
            timeline->words[(slice * each) + i] = pair[i] + pair[each + i];
    }
    memset(timeline->words + (half * each), 0, half * each * sizeof *timeline->words);
    timeline->length *= 2;
}

uint64_t *pc_timeline_at(struct pc_timeline *timeline, uint64_t time)
{
    while (time / timeline->length >= timeline->most)
        join_pairs(timeline);
    return timeline->words + (time / timeline->length * timeline->words_each);
}

void pc_timeline_spread(struct pc_timeline *timeline, uint64_t time, uint64_t length, size_t word)
{
    pc_timeline_at(timeline, time);
    while (length > 0) {
        uint64_t last = time > 0 ? time - 1 : 0;
        uint64_t start = last - (last % timeline->length);
        uint64_t part = start > 0 && time - start < length ? time - start : length;
        pc_timeline_at(timeline, last)[word] += part;
        time -= part;
        length -= part;
    }
}

void pc_timeline_empty(struct pc_timeline *timeline, uint64_t slice_length)
{
    memset(timeline->words, 0, timeline->most * timeline->words_each * sizeof *timeline->words);
    timeline->length = slice_length;
}
