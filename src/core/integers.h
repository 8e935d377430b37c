/* A list of 64-bit integers that is written and read in order. Each is kept as its difference from
 * the one before, in as few bytes as that needs. */
#ifndef PC_CORE_INTEGERS_H
#define PC_CORE_INTEGERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { PC_INTEGER_GOES_ON = 0x80 }; /* in each byte but its last */

/* All zeroes is an empty list. */
struct pc_integers {
    uint8_t *bytes;
    size_t size, capacity;
    size_t count;
    uint64_t last;
    bool is_varied; /* not all of them are `last` */
};

struct pc_integers_reader {
    const uint8_t *next, *end;
    uint64_t last;
};

/* These return false when memory runs out. A copy goes into an empty list. */
bool pc_integers_add_any(struct pc_integers *list, uint64_t value);
bool pc_integers_copy(struct pc_integers *copy, const struct pc_integers *list);

/* Most fields of a sample are those of the one before. */
static inline bool pc_integers_add(struct pc_integers *list, uint64_t value)
{
    size_t size = list->size;
    if (value != list->last || size == list->capacity)
        return pc_integers_add_any(list, value);
    list->size = size + 1;
    list->count++;
    list->bytes[size] = 0;
    return true;
}

void pc_integers_free(struct pc_integers *list);

/* The reader lasts until the list changes. */
struct pc_integers_reader pc_integers_read(const struct pc_integers *list);

/* Past the end of the list, or with no list, it repeats `last`. */
static inline uint64_t pc_integers_next(struct pc_integers_reader *reader)
{
    if (reader->next == reader->end)
        return reader->last;
    uint64_t bits = 0;
    uint8_t byte = PC_INTEGER_GOES_ON;
    for (unsigned shift = 0; byte >= PC_INTEGER_GOES_ON; shift += 7) {
        byte = *reader->next++;
        bits |= (uint64_t)(byte & (PC_INTEGER_GOES_ON - 1)) << shift;
    }
    reader->last += (bits >> 1) ^ (0 - (bits & 1));
    return reader->last;
}

#endif
