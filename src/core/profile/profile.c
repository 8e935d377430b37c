#include "core/profile/profile.h"

#include <string.h>

#define ROWS_OF(type) PC_TABLE(sizeof(type), sizeof(type))

void pc_profile_init(struct pc_profile *profile, size_t columns, size_t most_sample_bytes)
{
    size_t figures = (PC_FIGURE_COLUMNS + columns) * sizeof(uint64_t);
    *profile = (struct pc_profile){
        .columns = columns,
        .tables[PC_TEXTS] = pc_texts(),
        .tables[PC_OBJECTS] = ROWS_OF(struct pc_object_row),
        .tables[PC_FUNCTIONS] = ROWS_OF(struct pc_function_row),
        .tables[PC_FRAMES] = ROWS_OF(struct pc_frame_row),
        .tables[PC_LOCATIONS] = ROWS_OF(struct pc_location_row),
        .tables[PC_STACKS] = ROWS_OF(struct pc_stack_row),
        .tables[PC_THREADS] = ROWS_OF(struct pc_thread_row),
        .tables[PC_WAKERS] = ROWS_OF(struct pc_waker_row),
        .tables[PC_SUMS] = PC_TABLE(sizeof(struct pc_sum_key), sizeof(struct pc_sum_row) + figures),
        .samples = {.columns = columns, .most_bytes = most_sample_bytes},
    };
}

void pc_profile_free(struct pc_profile *profile)
{
    if (!profile->is_slice) {
        pc_texts_free(&profile->tables[PC_TEXTS]);
        for (size_t table = PC_OBJECTS; table < PC_SUMS; table++)
            pc_table_free(&profile->tables[table]);
    }
    pc_table_free(&profile->tables[PC_SUMS]);
    pc_samples_free(&profile->samples);
}

void pc_sample_figures(const struct pc_sample_row *sample, size_t columns, uint64_t *figures)
{
    figures[PC_FIGURE_SAMPLES] = 1;
    figures[PC_FIGURE_WEIGHT] = sample->fields[PC_SAMPLE_PERIOD];
    figures[PC_FIGURE_LATENCY] = sample->fields[PC_SAMPLE_LATENCY];
    memcpy(figures + PC_FIGURE_COLUMNS, sample->deltas, columns * sizeof *figures);
}

/* The part of a value that falls between two distances into its length. The parts add up. */
static uint64_t part_of(uint64_t value, uint64_t from, uint64_t to, uint64_t length)
{
    return (uint64_t)(((__uint128_t)value * to / length) - ((__uint128_t)value * from / length));
}

bool pc_sample_clip(struct pc_sample_row *sample, const struct pc_sum_key *key, size_t columns,
                    uint64_t from, uint64_t to)
{
    uint64_t *fields = sample->fields;
    uint64_t start = pc_sample_start(sample, key);
    uint64_t length = fields[PC_SAMPLE_TIME] - start;
    if (length == 0 || start >= to || fields[PC_SAMPLE_TIME] <= from)
        return length == 0 && start >= from && start < to;
    from = from > start ? from - start : 0;
    to = to - start < length ? to - start : length;
    fields[PC_SAMPLE_TIME] = start + to;
    fields[PC_SAMPLE_PERIOD] = part_of(fields[PC_SAMPLE_PERIOD], from, to, length);
    for (size_t i = 0; i < columns; i++)
        sample->deltas[i] = part_of(sample->deltas[i], from, to, length);
    return true;
}

void pc_profile_add_to_sum(struct pc_profile *profile, uint32_t number, const uint64_t *figures)
{
    struct pc_sum_row *sum = pc_table_item(&profile->tables[PC_SUMS], number);
    for (size_t i = 0; i < PC_FIGURE_COLUMNS + profile->columns; i++)
        sum->figures[i] += figures[i];
}

uint32_t pc_profile_add_figures(struct pc_profile *profile, const struct pc_sum_key *key,
                                const uint64_t *figures)
{
    uint32_t number = pc_table_intern(&profile->tables[PC_SUMS], key);
    if (number)
        pc_profile_add_to_sum(profile, number, figures);
    return number;
}
