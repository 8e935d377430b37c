#include "host/pool.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* A block's size is a power of two, and a freed one waits for another use of that size. */
enum { LEAST_POWER = 4, POOL_POWER = 30 };
#define POOL ((size_t)1 << POOL_POWER)

static char *pool;
static size_t used;
static void *freed[POOL_POWER + 1];

bool pc_pool_open(void)
{
    void *mapped = mmap(NULL, POOL, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    pool = mapped == MAP_FAILED ? NULL : mapped;
    return pool != NULL;
}

static int power_for(size_t size)
{
    return size <= 1 << LEAST_POWER ? LEAST_POWER : 64 - __builtin_clzll(size - 1);
}

static void *take(size_t size)
{
    if (size > POOL)
        return malloc(size);
    int power = power_for(size);
    void *block = freed[power];
    if (block) {
        freed[power] = *(void **)block;
    } else if (used + ((size_t)1 << power) <= POOL) {
        block = pool + used;
        used += (size_t)1 << power;
    }
    return block ? block : malloc(size);
}

void *pc_pool_allocate(void *unused, void *old, size_t old_size, size_t size)
{
    (void)unused;
    bool is_pooled = old && (uintptr_t)old - (uintptr_t)pool < POOL;
    if (is_pooled && size > 0 && power_for(size) == power_for(old_size))
        return old;
    void *fresh = size > 0 ? take(size) : NULL;
    if (size > 0 && !fresh)
        return NULL;
    if (old && fresh)
        memcpy(fresh, old, size < old_size ? size : old_size);
    if (is_pooled) {
        *(void **)old = freed[power_for(old_size)];
        freed[power_for(old_size)] = old;
    } else {
        free(old);
    }
    return fresh;
}
