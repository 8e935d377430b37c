#include "core/job/histogram.h"

enum { BITS = PC_HISTOGRAM_BITS, DOUBLING = 1 << BITS };

size_t pc_histogram_bucket(uint64_t duration)
{
    unsigned shift = 63 - BITS - (unsigned)__builtin_clzll(duration | DOUBLING);
    return ((size_t)shift << BITS) + (duration >> shift);
}

uint64_t pc_histogram_middle(size_t bucket)
{
    size_t shift = bucket < DOUBLING ? 0 : bucket / DOUBLING - 1;
    return ((uint64_t)(bucket - (shift << BITS)) << shift) + (UINT64_C(1) << shift) / 2;
}

static void widen(struct pc_histogram *histogram, uint64_t least, uint64_t most)
{
    if (histogram->count == 0 || least < histogram->least)
        histogram->least = least;
    if (most > histogram->most)
        histogram->most = most;
}

void pc_histogram_add(struct pc_histogram *histogram, uint64_t duration)
{
    widen(histogram, duration, duration);
    histogram->count++;
    histogram->buckets[pc_histogram_bucket(duration)]++;
}

void pc_histogram_move(struct pc_histogram *to, struct pc_histogram *from)
{
    if (from->count == 0)
        return;
    widen(to, from->least, from->most);
    to->count += from->count;
    for (size_t i = pc_histogram_bucket(from->least); i <= pc_histogram_bucket(from->most); i++) {
        to->buckets[i] += from->buckets[i];
        from->buckets[i] = 0;
    }
    from->count = from->least = from->most = 0;
}
