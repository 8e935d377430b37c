/* What a bound function has returned, kept so that a script can check it outside the timing. */
#ifndef PC_CORE_JOB_RETURNED_H
#define PC_CORE_JOB_RETURNED_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { PC_RETURNED_DISTINCT = 128, PC_RETURNED_MOST = PC_RETURNED_DISTINCT + 5 };

/* Every distinct value while there is room. Past that, error codes still show: they are 0, or at
 * one end of the signed or unsigned numbers. A zeroed one is empty. */
struct pc_returned {
    bool has_any;
    uint64_t last, least, most;
    int64_t least_signed, most_signed;
    size_t count;
    uint64_t table[2 * PC_RETURNED_DISTINCT]; /* 0 marks a free place, and is kept as `least` */
};

void pc_returned_add_other(struct pc_returned *returned, uint64_t value);

static inline void pc_returned_add(struct pc_returned *returned, uint64_t value)
{
    if (__builtin_expect(value != returned->last || !returned->has_any, 0))
        pc_returned_add_other(returned, value);
}

/* Lists the values, some perhaps twice, and returns how many. */
size_t pc_returned_list(const struct pc_returned *returned, uint64_t values[PC_RETURNED_MOST]);

#endif
