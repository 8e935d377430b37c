/* The size of each counted block, and the stack that a sampled one came from. They are kept apart
 * from the heap, which so is laid out as it would be without pcrun. */
#ifndef PC_PRELOAD_BLOCKS_H
#define PC_PRELOAD_BLOCKS_H

#include "preload/state.h"

#include <string.h>

/* A region of addresses has a byte for each granule. A large block's size is in the bytes of its
 * next granules. glibc's blocks start at least two granules apart. */
enum { PC_GRANULE_BITS = 4, PC_REGION_BITS = 27, PC_ADDRESS_BITS = 48, PC_LARGE_BLOCK = UINT8_MAX };
enum { PC_GRANULES = 1 << (PC_REGION_BITS - PC_GRANULE_BITS) };

struct pc_region {
    uint8_t sizes[PC_GRANULES + sizeof(size_t)];
    uint32_t stacks[]; /* for each two granules, where the peak is sampled */
};

#pragma GCC visibility push(hidden)

extern struct pc_region *_Atomic pc_regions[1 << (PC_ADDRESS_BITS - PC_REGION_BITS)];

/* NULL when memory runs out. */
struct pc_region *pc_add_region(const void *block);
void pc_forget_blocks(void);

#pragma GCC visibility pop

static inline size_t pc_region_number(const void *block)
{
    return (uintptr_t)block >> PC_REGION_BITS & ((1 << (PC_ADDRESS_BITS - PC_REGION_BITS)) - 1);
}

static inline size_t pc_granule(const void *block)
{
    return (uintptr_t)block >> PC_GRANULE_BITS & (PC_GRANULES - 1);
}

static inline void pc_put_size(struct pc_region *region, const void *block, size_t size)
{
    uint8_t *at = &region->sizes[pc_granule(block)];
    *at = size < PC_LARGE_BLOCK ? (uint8_t)size : PC_LARGE_BLOCK;
    if (PC_UNLIKELY(size >= PC_LARGE_BLOCK))
        memcpy(at + 1, &size, sizeof size);
}

/* 0 for a block that was not counted. */
static inline size_t pc_take_size(struct pc_region *region, const void *block)
{
    uint8_t *at = &region->sizes[pc_granule(block)];
    size_t size = *at;
    *at = 0;
    if (PC_UNLIKELY(size == PC_LARGE_BLOCK)) {
        memcpy(&size, at + 1, sizeof size);
        memset(at + 1, 0, sizeof size);
    }
    return size;
}

static inline uint32_t *pc_stack_of(struct pc_region *region, const void *block)
{
    return &region->stacks[pc_granule(block) / 2];
}

#endif
