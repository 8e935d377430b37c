/* Seeded random numbers for the kernels: SplitMix64, whose whole state is one word. */
#ifndef KERNELS_SUPPORT_RANDOM_H
#define KERNELS_SUPPORT_RANDOM_H

#include <stddef.h>
#include <stdint.h>

static inline uint64_t random_next(uint64_t *state)
{
    uint64_t bits = *state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

static inline uint64_t random_below(uint64_t *state, uint64_t limit)
{
    return (uint64_t)((__uint128_t)random_next(state) * limit >> 64);
}

static inline void random_shuffle(uint64_t *state, uint32_t *values, size_t count)
{
    for (size_t left = count; left > 1; left--) {
        size_t chosen = random_below(state, left);
        uint32_t last = values[left - 1];
        values[left - 1] = values[chosen];
        values[chosen] = last;
    }
}

#endif
