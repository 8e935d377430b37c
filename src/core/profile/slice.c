#include "core/profile/slice.h"

#include <stdlib.h>
#include <string.h>

uint32_t pc_chosen_frame(const struct pc_profile *profile, uint32_t location, const bool *functions)
{
    uint32_t chosen = 0;
    uint32_t number = pc_innermost_frame(profile, location);
    for (; number; number = pc_frame(profile, number)->inlined_at)
        if (!functions || functions[pc_frame(profile, number)->function])
            chosen = number;
    return chosen;
}

static bool passes(const struct pc_profile *profile, const struct pc_filter *filter,
                   const struct pc_sum_key *key)
{
    return (!filter->case_number || key->case_number == filter->case_number) &&
           (!filter->region || key->region == filter->region) &&
           (!filter->state || key->state == filter->state) &&
           (!filter->threads || filter->threads[key->thread]) &&
           (!filter->functions || pc_chosen_frame(profile, key->stack.location, filter->functions));
}

/* Gives a sum that passes its number in the slice, or 0 when memory runs out. */
static uint32_t take_sum(struct pc_profile *slice, const struct pc_sum_row *sum, bool is_emptied)
{
    uint32_t number = pc_table_append(&slice->tables[PC_SUMS], sum);
    if (number && is_emptied) {
        struct pc_sum_row *copy = pc_table_item(&slice->tables[PC_SUMS], number);
        memset(copy->figures, 0, (PC_FIGURE_COLUMNS + slice->columns) * sizeof *copy->figures);
    }
    return number;
}

static bool take_sums(const struct pc_profile *profile, const struct pc_filter *filter,
                      struct pc_profile *slice, uint32_t *numbers)
{
    for (uint32_t number = 1; number <= profile->tables[PC_SUMS].count; number++) {
        const struct pc_sum_row *sum = pc_profile_row(profile, PC_SUMS, number);
        if (!passes(profile, filter, &sum->key))
            continue;
        numbers[number] = take_sum(slice, sum, false);
        if (!numbers[number])
            return false;
    }
    return true;
}

/* Within a range, the sums are made anew from the samples. */
static bool take_samples(const struct pc_profile *profile, const struct pc_filter *filter,
                         struct pc_profile *slice, uint32_t *numbers)
{
    struct pc_samples_reader reader;
    struct pc_sample_row sample;
    pc_samples_read(&profile->samples, &reader);
    while (pc_samples_next(&reader, &sample)) {
        uint32_t *number = &numbers[sample.fields[PC_SAMPLE_SUM]];
        const struct pc_sum_row *sum =
            pc_profile_row(profile, PC_SUMS, (uint32_t)sample.fields[PC_SAMPLE_SUM]);
        if (!pc_sample_clip(&sample, &sum->key, profile->columns, filter->from, filter->to) ||
            (!*number && !passes(profile, filter, &sum->key)))
            continue;
        *number = *number ? *number : take_sum(slice, sum, true);
        if (!*number)
            return false;
        if (filter->has_range) {
            uint64_t figures[PC_FIGURE_COLUMNS + PC_MOST_COLUMNS];
            pc_sample_figures(&sample, profile->columns, figures);
            pc_profile_add_to_sum(slice, *number, figures);
        }
        sample.fields[PC_SAMPLE_SUM] = *number;
        pc_samples_add(&slice->samples, &sample);
    }
    return !filter->keeps_samples || slice->samples.most_bytes > 0;
}

bool pc_profile_slice(const struct pc_profile *profile, const struct pc_filter *filter,
                      struct pc_profile *slice)
{
    pc_profile_init(slice, profile->columns, filter->keeps_samples ? SIZE_MAX : 0);
    memcpy(slice->tables, profile->tables, PC_SUMS * sizeof *slice->tables);
    slice->is_slice = true;
    uint32_t *numbers = calloc((size_t)profile->tables[PC_SUMS].count + 1, sizeof *numbers);
    bool is_whole = numbers && (filter->has_range || take_sums(profile, filter, slice, numbers));
    if (is_whole && (filter->has_range || filter->keeps_samples))
        is_whole = take_samples(profile, filter, slice, numbers);
    free(numbers);
    return is_whole;
}
