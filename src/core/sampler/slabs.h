/* Copies a ring into batches. With stacks in its samples a ring can fill at a gigabyte a second,
 * and malloc's fresh pages would take longer to fault in than the workload takes to fill them. */
#ifndef PC_CORE_SAMPLER_SLABS_H
#define PC_CORE_SAMPLER_SLABS_H

#include "core/record/order.h"
#include "core/record/ring.h"

enum { PC_SLAB_BYTES = 2 << 20, PC_MOST_SLABS = 160 };

/* Memory that is used again and again. All zeroes has none yet. One thread takes batches, and any
 * may free them. */
struct pc_slabs {
    char *memory[PC_MOST_SLABS];
    uint32_t batches[PC_MOST_SLABS]; /* how many each still holds */
    size_t current, room;
};

/* Faults in some memory now, so that the first burst need not. */
void pc_slabs_prepare(struct pc_slabs *slabs, size_t bytes);

/* Takes some or all of the `waiting` bytes, as whole records. NULL when memory runs out. */
struct pc_batch *pc_slabs_take(struct pc_slabs *slabs, struct pc_ring *ring, size_t waiting);

/* After the batches have been freed. */
void pc_slabs_free(struct pc_slabs *slabs);

#endif
