#include "core/bench/order.h"

/* SplitMix64. */
uint64_t pc_derive_seed(uint64_t seed, uint64_t index)
{
    uint64_t bits = seed + (index + 1) * UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ (bits >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ (bits >> 27)) * UINT64_C(0x94d049bb133111eb);
    return bits ^ (bits >> 31);
}

void pc_order_round(uint64_t seed, uint64_t round, size_t count, size_t *dealt, size_t *order)
{
    if (count == 0)
        return;
    uint64_t block_seed = pc_derive_seed(~seed, round / count);
    for (size_t i = 0; i < count; i++) {
        size_t other = pc_derive_seed(block_seed, i) % (i + 1);
        dealt[i] = i;
        dealt[i] = dealt[other];
        dealt[other] = i;
    }
    for (size_t place = 0; place < count; place++) {
        size_t step = place % 2 ? (place + 1) / 2 : count - place / 2;
        order[place] = dealt[(round + step) % count];
    }
}
