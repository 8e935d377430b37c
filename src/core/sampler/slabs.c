#include "core/sampler/slabs.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* A slow sampler never needs a slab. This is also more than the longest record. */
enum { LEAST_BYTES = 128 << 10 };

static bool allocate(struct pc_slabs *slabs, size_t i)
{
    if (slabs->memory[i])
        return true;
    slabs->memory[i] = aligned_alloc(PC_SLAB_BYTES, PC_SLAB_BYTES);
    if (slabs->memory[i])
        madvise(slabs->memory[i], PC_SLAB_BYTES, MADV_HUGEPAGE);
    return slabs->memory[i] != NULL;
}

void pc_slabs_prepare(struct pc_slabs *slabs, size_t bytes)
{
    for (size_t i = 0; i < bytes / PC_SLAB_BYTES && allocate(slabs, i); i++)
        memset(slabs->memory[i], 0, PC_SLAB_BYTES);
}

/* The first that is free is the likeliest to be in a cache. */
static bool begin_slab(struct pc_slabs *slabs)
{
    size_t i = 0;
    while (i < PC_MOST_SLABS && __atomic_load_n(&slabs->batches[i], __ATOMIC_ACQUIRE) > 0)
        i++;
    if (i == PC_MOST_SLABS || !allocate(slabs, i))
        return false;
    slabs->current = i;
    slabs->room = PC_SLAB_BYTES;
    return true;
}

/* The size of the first records that fit in `room`. */
static size_t whole_records(const struct pc_ring *ring, size_t waiting, size_t room)
{
    if (waiting <= room)
        return waiting;
    for (size_t size = 0;;) {
        size_t index = (ring->control->data_tail + size) & (ring->size - 1);
        const struct perf_event_header *record = (const void *)(ring->data + index);
        if (record->size == 0 || record->size % 8 != 0 || size + record->size > room)
            return size;
        size += record->size;
    }
}

static struct pc_batch *carve(struct pc_slabs *slabs, const struct pc_ring *ring, size_t waiting)
{
    if (waiting < LEAST_BYTES || (slabs->room < LEAST_BYTES && !begin_slab(slabs)))
        return NULL;
    struct pc_batch *batch = (void *)(slabs->memory[slabs->current] + PC_SLAB_BYTES - slabs->room);
    size_t size = whole_records(ring, waiting, slabs->room - sizeof *batch);
    if (size == 0)
        return NULL;
    *batch = (struct pc_batch){.size = size, .siblings = &slabs->batches[slabs->current]};
    __atomic_add_fetch(batch->siblings, 1, __ATOMIC_RELAXED);
    slabs->room -= sizeof *batch + size;
    return batch;
}

struct pc_batch *pc_slabs_take(struct pc_slabs *slabs, struct pc_ring *ring, size_t waiting)
{
    struct pc_batch *batch = carve(slabs, ring, waiting);
    if (!batch)
        batch = pc_batch_new(waiting);
    if (batch)
        pc_ring_take(ring, batch->words, batch->size);
    return batch;
}

void pc_slabs_free(struct pc_slabs *slabs)
{
    for (size_t i = 0; i < PC_MOST_SLABS; i++)
        free(slabs->memory[i]);
}
