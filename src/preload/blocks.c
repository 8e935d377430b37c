#include "preload/blocks.h"

#include <errno.h>
#include <sys/mman.h>

enum { MOST_REGIONS = 1 << 14 };

struct pc_region *_Atomic pc_regions[1 << (PC_ADDRESS_BITS - PC_REGION_BITS)];

static struct pc_region *all[MOST_REGIONS];
static _Atomic size_t region_count;

/* In pcrun, regions outlast a ledger, and the next may be sampled. */
static size_t region_size(void)
{
    bool has_stacks = !pc_is_preloaded || pc_ledger->periods[PC_PEAK_HEAP];
    return sizeof(struct pc_region) + (has_stacks ? PC_GRANULES / 2 * sizeof(uint32_t) : 0);
}

struct pc_region *pc_add_region(const void *block)
{
    int error = errno;
    size_t size = region_size(), index = region_count++;
    struct pc_region *known = NULL, *region = index < MOST_REGIONS ? pc_map_private(size) : NULL;
    if (region)
        all[index] = region;
    if (region &&
        !atomic_compare_exchange_strong(&pc_regions[pc_region_number(block)], &known, region))
        region = known;
    errno = error;
    return region;
}

void pc_forget_blocks(void)
{
    for (size_t i = 0; i < region_count && i < MOST_REGIONS; i++)
        if (all[i])
            (void)madvise(all[i], region_size(), MADV_DONTNEED);
}
