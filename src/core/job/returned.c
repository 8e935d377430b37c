#include "core/job/returned.h"

enum { PLACES = 2 * PC_RETURNED_DISTINCT };

static void add_to_table(struct pc_returned *returned, uint64_t value)
{
    size_t place = (value * UINT64_C(0x9e3779b97f4a7c15) >> 48) % PLACES;
    while (returned->table[place] != 0 && returned->table[place] != value)
        place = (place + 1) % PLACES;
    returned->count += returned->table[place] != value;
    returned->table[place] = value;
}

void pc_returned_add_other(struct pc_returned *returned, uint64_t value)
{
    bool is_first = !returned->has_any;
    returned->has_any = true;
    returned->last = value;
    if (is_first || value < returned->least)
        returned->least = value;
    if (is_first || value > returned->most)
        returned->most = value;
    if (is_first || (int64_t)value < returned->least_signed)
        returned->least_signed = (int64_t)value;
    if (is_first || (int64_t)value > returned->most_signed)
        returned->most_signed = (int64_t)value;
    if (returned->count < PC_RETURNED_DISTINCT)
        add_to_table(returned, value);
}

size_t pc_returned_list(const struct pc_returned *returned, uint64_t values[PC_RETURNED_MOST])
{
    size_t count = 0;
    if (!returned->has_any)
        return 0;
    values[count++] = returned->last;
    values[count++] = returned->least;
    values[count++] = returned->most;
    values[count++] = (uint64_t)returned->least_signed;
    values[count++] = (uint64_t)returned->most_signed;
    for (size_t place = 0; place < PLACES; place++)
        if (returned->table[place] != 0)
            values[count++] = returned->table[place];
    return count;
}
