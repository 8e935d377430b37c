#include "core/simulate/free_lists.h"

#include <malloc.h>
#include <stdbool.h>
#include <stdint.h>

/* Not malloc, which may be the workload's own. */
void *__libc_malloc(size_t size); /* NOLINT: glibc's name */

enum { HEADER = 8, STEP = 16, SMALLEST = 32, PAGE = 4096 };
/* Each thread keeps a few blocks of each small size for itself. */
enum { LARGEST_CACHED = 1040, CACHED_OF_A_SIZE = 7 };
enum { MOST_FREED = 512 << 10 };

static uintptr_t take(size_t block)
{
    return (uintptr_t)__libc_malloc(block - HEADER);
}

void pc_empty_free_lists(void)
{
    static bool is_done;
    if (is_done)
        return;
    is_done = true;

    for (size_t taken = 0; taken < MOST_FREED; taken += SMALLEST)
        take(SMALLEST);
    for (size_t block = SMALLEST; block <= LARGEST_CACHED; block += STEP) {
        for (int i = 0; i < CACHED_OF_A_SIZE; i++)
            take(block);
    }
    /* The heap then grows at the same calls, and blocks fall alike in cache lines. */
    uintptr_t last = take(PAGE);
    take(2 * (size_t)PAGE - last % PAGE);
    malloc_trim(0);
}
