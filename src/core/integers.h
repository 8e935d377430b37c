/* A list of 64-bit integers that is written and read in order. Each is kept as its difference from
 * the one before, in as few bytes as that needs. */
#ifndef PC_CORE_INTEGERS_H
#define PC_CORE_INTEGERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* All zeroes is an empty list. */
struct pc_integers {
    uint8_t *bytes;
    size_t size, capacity;
    size_t count;
    uint64_t last;
    bool has_nonzero;
};

struct pc_integers_reader {
    const uint8_t *next, *end;
    uint64_t last;
};

/* These return false when memory runs out. A copy goes into an empty list. */
bool pc_integers_add(struct pc_integers *list, uint64_t value);
bool pc_integers_copy(struct pc_integers *copy, const struct pc_integers *list);

void pc_integers_free(struct pc_integers *list);

/* The reader lasts until the list changes. */
struct pc_integers_reader pc_integers_read(const struct pc_integers *list);

/* Past the end of the list, and from a reader of all zeroes, it gives 0. */
uint64_t pc_integers_next(struct pc_integers_reader *reader);

#endif
