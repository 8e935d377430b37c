/* Named address ranges, which may overlap, and the search for the best one at an address. */
#ifndef PC_CORE_SYMBOLS_RANGES_H
#define PC_CORE_SYMBOLS_RANGES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct pc_range {
    uint64_t start, end;
    uint64_t rank; /* where ranges overlap, the highest wins */
    bool unsized;  /* it ends where the next range starts, if that is before `end` */

    uint32_t outer; /* one more than the index of an earlier range that may overlap; or 0 */
    uint64_t reach; /* the greatest end of this range and its outer ones */
    size_t name;
};

/* All zeroes is an empty table. */
struct pc_ranges {
    struct pc_range *items;
    size_t count, capacity;
    char *names;
    size_t names_size, names_capacity;
    bool incomplete; /* memory ran out; sorting then empties the table */
};

void pc_ranges_add(struct pc_ranges *ranges, struct pc_range range, const char *name,
                   size_t length);
void pc_ranges_sort(struct pc_ranges *ranges); /* after adding, and before finding */
const struct pc_range *pc_ranges_find(const struct pc_ranges *ranges, uint64_t address);
const char *pc_ranges_name(const struct pc_ranges *ranges, const struct pc_range *range);
void pc_ranges_clear(struct pc_ranges *ranges);

/* Orders a function's aliases by how likely a programmer is to know them. Below 1 << 16. */
uint64_t pc_alias_rank(const char *name, size_t length, bool exported);

#endif
