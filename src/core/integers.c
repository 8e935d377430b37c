#include "core/integers.h"

#include <stdlib.h>
#include <string.h>

enum { LONGEST = 10 };

bool pc_integers_add_any(struct pc_integers *list, uint64_t value)
{
    if (list->size + LONGEST > list->capacity) {
        size_t capacity = (2 * list->capacity) + (8 * (size_t)LONGEST);
        uint8_t *bytes = realloc(list->bytes, capacity);
        if (!bytes)
            return false;
        list->bytes = bytes;
        list->capacity = capacity;
    }
    /* The sign goes in the lowest bit, so that a small step back is short too. */
    uint64_t change = value - list->last;
    uint64_t bits = (change << 1) ^ (0 - (change >> 63));
    uint8_t *out = list->bytes + list->size;
    for (; bits >= PC_INTEGER_GOES_ON; bits >>= 7)
        *out++ = (uint8_t)(bits | PC_INTEGER_GOES_ON);
    *out++ = (uint8_t)bits;
    list->size = (size_t)(out - list->bytes);
    list->is_varied |= list->count++ > 0 && change != 0;
    list->last = value;
    return true;
}

bool pc_integers_copy(struct pc_integers *copy, const struct pc_integers *list)
{
    if (list->size == 0)
        return true;
    uint8_t *bytes = malloc(list->size);
    if (!bytes)
        return false;
    *copy = *list;
    copy->bytes = memcpy(bytes, list->bytes, list->size);
    copy->capacity = list->size;
    return true;
}

void pc_integers_free(struct pc_integers *list)
{
    free(list->bytes);
    *list = (struct pc_integers){0};
}

struct pc_integers_reader pc_integers_read(const struct pc_integers *list)
{
    return (struct pc_integers_reader){.next = list->bytes,
                                       .end = list->bytes ? list->bytes + list->size : NULL};
}
