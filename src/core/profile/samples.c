#include "core/profile/samples.h"

static bool add_to(struct pc_samples *samples, size_t index, uint64_t value)
{
    struct pc_integers *list = &samples->lists[index];
    size_t before = list->size;
    bool is_added = pc_integers_add(list, value);
    samples->bytes += list->size - before;
    return is_added;
}

static bool add_each(struct pc_samples *samples, size_t first, const uint64_t *values, size_t count)
{
    bool are_added = true;
    for (size_t i = 0; i < count; i++)
        are_added = are_added && add_to(samples, first + i, values[i]);
    return are_added;
}

void pc_samples_add(struct pc_samples *samples, const struct pc_sample_row *sample)
{
    if (samples->bytes >= samples->most_bytes)
        return;
    bool is_whole = add_each(samples, PC_FIRST_DELTA_LIST, sample->deltas, samples->columns);
    for (size_t i = 0; i < sample->fields[PC_SAMPLE_REGISTERS]; i++)
        is_whole = is_whole && add_to(samples, PC_REGISTER_LIST, sample->registers[i]);
    for (size_t i = 0; i < sample->fields[PC_SAMPLE_BRANCHES]; i++)
        is_whole = is_whole &&
                   add_each(samples, PC_FIRST_BRANCH_LIST, sample->branches[i], PC_BRANCH_FIELDS);
    for (size_t i = 0; i < sample->fields[PC_SAMPLE_VALUES]; i++)
        is_whole =
            is_whole && add_each(samples, PC_FIRST_VALUE_LIST, sample->values[i], PC_VALUE_FIELDS);

    /* The first list says how many samples there are, so it takes only a whole one. */
    if (is_whole && add_each(samples, 1, sample->fields + 1, PC_SAMPLE_FIELDS - 1) &&
        add_to(samples, PC_SAMPLE_SUM, sample->fields[PC_SAMPLE_SUM]))
        samples->count++;
    else
        samples->most_bytes = 0;
}

void pc_samples_free(struct pc_samples *samples)
{
    for (size_t i = 0; i < PC_SAMPLE_LISTS; i++)
        pc_integers_free(&samples->lists[i]);
    samples->count = 0;
}

void pc_samples_read(const struct pc_samples *samples, struct pc_samples_reader *reader)
{
    reader->columns = samples->columns;
    reader->left = samples->count;
    for (size_t i = 0; i < PC_SAMPLE_LISTS; i++)
        reader->lists[i] = pc_integers_read(&samples->lists[i]);
}

static void take_each(struct pc_integers_reader *lists, uint64_t *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        values[i] = pc_integers_next(&lists[i]);
}

bool pc_samples_next(struct pc_samples_reader *reader, struct pc_sample_row *sample)
{
    if (reader->left == 0)
        return false;
    take_each(reader->lists, sample->fields, PC_SAMPLE_FIELDS);
    uint64_t registers = sample->fields[PC_SAMPLE_REGISTERS];
    uint64_t branches = sample->fields[PC_SAMPLE_BRANCHES];
    uint64_t values = sample->fields[PC_SAMPLE_VALUES];
    if (registers > PC_MOST_REGISTERS || branches > PC_MOST_BRANCHES || values > PC_MOST_VALUES)
        return false;
    take_each(reader->lists + PC_FIRST_DELTA_LIST, sample->deltas, reader->columns);
    for (size_t i = 0; i < registers; i++)
        sample->registers[i] = pc_integers_next(&reader->lists[PC_REGISTER_LIST]);
    for (size_t i = 0; i < branches; i++)
        take_each(reader->lists + PC_FIRST_BRANCH_LIST, sample->branches[i], PC_BRANCH_FIELDS);
    for (size_t i = 0; i < values; i++)
        take_each(reader->lists + PC_FIRST_VALUE_LIST, sample->values[i], PC_VALUE_FIELDS);
    reader->left--;
    return true;
}
