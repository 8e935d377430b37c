#include "core/integers.h"

#include <stdlib.h>
#include <string.h>

enum { LONGEST = 10, MORE = 0x80 };

bool pc_integers_add(struct pc_integers *list, uint64_t value)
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
    for (; bits >= MORE; bits >>= 7)
        *out++ = (uint8_t)(bits | MORE);
    *out++ = (uint8_t)bits;
    list->size = (size_t)(out - list->bytes);
    list->count++;
    list->last = value;
    list->has_nonzero |= value != 0;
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

uint64_t pc_integers_next(struct pc_integers_reader *reader)
{
    if (reader->next == reader->end)
        return 0;
    uint64_t bits = 0;
    uint8_t byte = MORE;
    for (unsigned shift = 0; byte >= MORE; shift += 7) {
        byte = *reader->next++;
        bits |= (uint64_t)(byte & (MORE - 1)) << shift;
    }
    reader->last += (bits >> 1) ^ (0 - (bits & 1));
    return reader->last;
}
