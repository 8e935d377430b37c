#include "core/profile/slice.h"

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
           (!filter->threads || filter->threads[key->thread]) &&
           (!filter->functions || pc_chosen_frame(profile, key->stack.location, filter->functions));
}

static bool take_sums(const struct pc_profile *profile, const struct pc_filter *filter,
                      struct pc_profile *slice)
{
    for (uint32_t number = 1; number <= profile->tables[PC_SUMS].count; number++) {
        const struct pc_sum_row *sum = pc_profile_row(profile, PC_SUMS, number);
        if (passes(profile, filter, &sum->key) &&
            !pc_profile_add_figures(slice, &sum->key, sum->figures))
            return false;
    }
    return true;
}

static bool take_samples(const struct pc_profile *profile, const struct pc_filter *filter,
                         struct pc_profile *slice)
{
    struct pc_samples_reader reader;
    struct pc_sample_row sample;
    pc_samples_read(&profile->samples, &reader);
    while (pc_samples_next(&reader, &sample)) {
        uint64_t *number = &sample.fields[PC_SAMPLE_SUM];
        uint64_t time = sample.fields[PC_SAMPLE_TIME];
        const struct pc_sum_key *key = pc_profile_row(profile, PC_SUMS, (uint32_t)*number);
        if ((filter->has_range && (time < filter->from || time >= filter->to)) ||
            !passes(profile, filter, key))
            continue;
        uint64_t figures[PC_FIGURE_COLUMNS + PC_MOST_COLUMNS];
        pc_sample_figures(&sample, profile->columns, figures);
        *number = filter->has_range ? pc_profile_add_figures(slice, key, figures)
                                    : pc_table_find(&slice->tables[PC_SUMS], key);
        if (!*number)
            return false;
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
    if (!filter->has_range && !take_sums(profile, filter, slice))
        return false;
    return !(filter->has_range || filter->keeps_samples) || take_samples(profile, filter, slice);
}
