/* Answers that are worked out once, and found again by a pointer. */
#include "core/symbols/source.h"

#include <search.h>
#include <stdlib.h>

static int by_key(const void *left, const void *right)
{
    uintptr_t a = (uintptr_t) * (const void *const *)left,
              b = (uintptr_t) * (const void *const *)right;
    return (a > b) - (a < b);
}

void *pc_memo(void **tree, const void *key, size_t size, bool *is_new)
{
    void **found = tfind((const void *)&key, tree, by_key);
    *is_new = false;
    if (found)
        return *found;
    const void **record = calloc(1, size);
    if (!record)
        return NULL;
    *record = key;
    *is_new = tsearch((void *)record, tree, by_key) != NULL;
    if (*is_new)
        return (void *)record;
    free((void *)record);
    return NULL;
}
