/* The order in which cases run. In each block of as many rounds as there are cases, every case
 * takes every place once and, if their number is even, follows every other once (a Williams
 * square). Cases are dealt to the square's symbols afresh for each block. */
#ifndef PC_CORE_BENCH_ORDER_H
#define PC_CORE_BENCH_ORDER_H

#include <stddef.h>
#include <stdint.h>

/* Well-mixed bits that depend only on the two arguments. */
uint64_t pc_derive_seed(uint64_t seed, uint64_t index);

/* Fills `order` with 0 to count - 1. `dealt` is scratch space of the same length. */
void pc_order_round(uint64_t seed, uint64_t round, size_t count, size_t *dealt, size_t *order);

#endif
