#include "core/profile/moments.h"

static bool add(struct pc_table *moments, struct pc_moment part)
{
    struct pc_moment key = part;
    key.weight = key.samples = 0;
    uint32_t number = pc_table_intern(moments, &key);
    if (!number)
        return false;
    struct pc_moment *moment = pc_table_item(moments, number);
    moment->weight += part.weight;
    moment->samples += part.samples;
    return true;
}

/* The part of a wait from `start` up to `end`. */
static bool add_wait(struct pc_table *moments, struct pc_moment part, uint64_t start, uint64_t end,
                     uint64_t interval)
{
    do {
        uint64_t room = interval - (start % interval);
        part.slice = (uint32_t)(start / interval);
        part.weight = end - start < room ? end - start : room;
        start += part.weight;
        part.samples = start == end;
        if (!add(moments, part))
            return false;
    } while (start < end);
    return true;
}

bool pc_profile_moments(const struct pc_profile *profile, const struct pc_calls *tree,
                        uint64_t interval, struct pc_table *moments)
{
    *moments = PC_TABLE(offsetof(struct pc_moment, weight), sizeof(struct pc_moment));
    struct pc_samples_reader reader;
    struct pc_sample_row sample;
    pc_samples_read(&profile->samples, &reader);
    bool is_whole = true;
    while (is_whole && pc_samples_next(&reader, &sample)) {
        uint32_t number = (uint32_t)sample.fields[PC_SAMPLE_SUM];
        const struct pc_sum_row *sum = pc_profile_row(profile, PC_SUMS, number);
        if (!tree->call_of_sum[number])
            continue;
        uint64_t time = sample.fields[PC_SAMPLE_TIME];
        uint64_t figures[PC_FIGURE_COLUMNS + PC_MOST_COLUMNS];
        pc_sample_figures(&sample, profile->columns, figures);
        struct pc_moment part = {
            .call = tree->call_of_sum[number],
            .case_number = sum->key.case_number,
            .thread = sum->key.thread,
            .slice = (uint32_t)(time / interval),
            .weight = pc_weight(profile, &sum->key, figures, tree->trigger),
            .samples = figures[PC_FIGURE_SAMPLES],
        };
        is_whole = sum->key.state ? add_wait(moments, part, pc_sample_start(&sample, &sum->key),
                                             time, interval)
                                  : add(moments, part);
    }
    return is_whole;
}
