#include "core/collector/tally.h"

#include "core/collector/fields.h"

/* A sum costs about as much as this many rows of stacks do. */
enum { STACKS_FOR_A_SUM = 8 };

/* One copy of a sampling event, with what its last sample read for each column. */
struct instance {
    uint64_t id;
    uint64_t readings[];
};

uint32_t pc_tally_text(struct pc_collector *collector, const char *text)
{
    uint32_t number = text ? pc_texts_intern(&collector->profile.tables[PC_TEXTS], text) : 0;
    pc_allocated(collector, number || !text);
    return number;
}

uint32_t pc_tally_thread(struct pc_collector *collector, uint32_t pid, uint32_t tid)
{
    uint64_t serial = pc_spaces_thread(&collector->spaces, pid, tid);
    uint32_t number = serial ? pc_table_intern(&collector->sampled_threads, &serial) : 0;
    pc_allocated(collector, number);
    return number;
}

static struct pc_stack_row stack_in(struct pc_collector *collector, const struct pc_space *space,
                                    const struct pc_sample *sample)
{
    const struct pc_table *tables = collector->profile.tables;
    size_t most = collector->options.most_stacks;
    bool has_room =
        tables[PC_SUMS].count < most && tables[PC_STACKS].count < most * STACKS_FOR_A_SUM;
    struct pc_stack_row stack = pc_walk(&collector->walker, space, sample, has_room);
    collector->counts.without_callers += !has_room && sample->chain != NULL;
    pc_allocated(collector, stack.location);
    return stack;
}

struct pc_stack_row pc_tally_stack(struct pc_collector *collector, const struct pc_sample *sample)
{
    return stack_in(collector, pc_spaces_find(&collector->spaces, sample->pid), sample);
}

/* Returns false if the sample lacks a value that its stream promises. */
static bool take_deltas(struct pc_collector *collector, const struct pc_stream *stream,
                        const struct pc_sample *sample, struct pc_sample_row *row)
{
    struct instance *instance = NULL;
    if (sample->values) {
        uint32_t number = pc_table_intern(&collector->instances, &sample->instance);
        if (pc_allocated(collector, number))
            instance = pc_table_item(&collector->instances, number);
    }
    for (size_t column = 0; column < collector->options.columns; column++) {
        int origin = stream->origins[column];
        uint64_t delta = 0;
        if (origin == PC_FROM_PERIOD) {
            delta = sample->period;
        } else if (origin == PC_FROM_CLOCK) {
            delta = row->fields[PC_SAMPLE_INTERVAL];
        } else if (origin >= 0) {
            if (!instance || (size_t)origin >= sample->value_count)
                return false;
            uint64_t reading = sample->values[(size_t)origin * sample->value_stride];
            delta = reading - instance->readings[column];
            instance->readings[column] = reading;
        }
        row->deltas[column] = delta;
    }
    return true;
}

static void take_details(struct pc_collector *collector, const struct pc_space *space,
                         const struct pc_sample *sample, struct pc_sample_row *row)
{
    size_t registers = collector->options.keep_registers ? sample->register_count : 0;
    row->fields[PC_SAMPLE_REGISTERS] = registers;
    for (size_t i = 0; i < registers; i++)
        row->registers[i] = sample->registers[i];
    size_t branches =
        sample->branch_count < PC_MOST_BRANCHES ? sample->branch_count : PC_MOST_BRANCHES;
    row->fields[PC_SAMPLE_BRANCHES] = branches;
    for (size_t i = 0; i < branches; i++) {
        const struct perf_branch_entry *entry = &sample->branches[i];
        uint64_t *branch = row->branches[i];
        branch[PC_BRANCH_FROM] = entry->from;
        branch[PC_BRANCH_TO] = entry->to;
        branch[PC_BRANCH_FROM_LOCATION] = pc_walker_place(&collector->walker, space, entry->from);
        branch[PC_BRANCH_TO_LOCATION] = pc_walker_place(&collector->walker, space, entry->to);
        branch[PC_BRANCH_CYCLES] = entry->cycles;
        branch[PC_BRANCH_MISPREDICTED] = entry->mispred;
        branch[PC_BRANCH_PREDICTED] = entry->predicted;
        pc_allocated(collector, branch[PC_BRANCH_FROM_LOCATION] && branch[PC_BRANCH_TO_LOCATION]);
    }
}

static void place_data(struct pc_collector *collector, const struct pc_space *space,
                       const struct pc_sample *sample, struct pc_sum_key *key)
{
    if (sample->data_source)
        key->source = pc_tally_text(collector, pc_data_source(sample->data_source));
    if (sample->address) {
        struct pc_data_place place = pc_data_locate(&collector->data, space, sample);
        key->region = pc_tally_text(collector, pc_text(&collector->data.texts, place.region));
        if (!key->region && sample->address >> 63)
            key->region = pc_tally_text(collector, "[kernel]");
        key->field = pc_tally_text(collector, pc_text(&collector->data.texts, place.field));
    }
}

static void add_to_timeline(struct pc_collector *collector, const struct pc_stream *stream,
                            const uint64_t *figures, bool is_span)
{
    struct pc_timeline *timeline = &collector->timeline;
    uint64_t time = collector->latest[stream->trigger];
    uint64_t *slice = pc_timeline_at(timeline, time);
    if (stream->trigger == 0) {
        slice[PC_FIGURE_SAMPLES]++;
        if (is_span)
            pc_timeline_spread(timeline, time, figures[PC_FIGURE_WEIGHT], PC_FIGURE_WEIGHT);
        else
            slice[PC_FIGURE_WEIGHT] += figures[PC_FIGURE_WEIGHT];
    }
    for (size_t column = 0; column < collector->options.columns; column++) {
        size_t word = PC_FIGURE_COLUMNS + column;
        if (collector->owners[column] != stream->trigger)
            continue;
        if (is_span && stream->origins[column] < PC_FROM_NOWHERE)
            pc_timeline_spread(timeline, time, figures[word], word);
        else
            slice[word] += figures[word];
    }
}

void pc_tally(struct pc_collector *collector, const struct pc_stream *stream,
              const struct pc_sample *sample, struct pc_sum_key key)
{
    /* Not initialised as a whole: it is large, and mostly unused. */
    struct pc_sample_row row;
    uint64_t *latest = &collector->latest[stream->trigger];
    uint64_t measured = pc_since(sample->time, collector->unspent + collector->earlier);
    row.fields[PC_SAMPLE_TIME] = pc_since(sample->time, collector->began);
    row.fields[PC_SAMPLE_INTERVAL] = pc_since(measured, *latest);
    row.fields[PC_SAMPLE_CPU] = sample->cpu;
    row.fields[PC_SAMPLE_IP] = sample->ip;
    row.fields[PC_SAMPLE_PERIOD] = sample->period;
    row.fields[PC_SAMPLE_ADDRESS] = sample->address;
    row.fields[PC_SAMPLE_LATENCY] = sample->latency;
    if (!take_deltas(collector, stream, sample, &row)) {
        collector->counts.malformed++;
        return;
    }
    *latest += row.fields[PC_SAMPLE_INTERVAL];

    const struct pc_space *space = pc_spaces_find(&collector->spaces, sample->pid);
    take_details(collector, space, sample, &row);
    pc_take_fields(collector, stream, sample, &row);
    key.thread = pc_tally_thread(collector, sample->pid, sample->tid);
    key.case_number = 1;
    key.trigger = stream->trigger + 1U;
    place_data(collector, space, sample, &key);
    if (!key.stack.location)
        key.stack = stack_in(collector, space, sample);

    uint64_t figures[PC_FIGURE_COLUMNS + PC_MOST_COLUMNS];
    pc_sample_figures(&row, collector->options.columns, figures);
    row.fields[PC_SAMPLE_SUM] = pc_profile_add_figures(&collector->profile, &key, figures);
    if (pc_allocated(collector, row.fields[PC_SAMPLE_SUM])) {
        collector->counts.samples++;
        collector->weights[stream->trigger] += sample->period;
        add_to_timeline(collector, stream, figures, key.state != 0);
        pc_samples_add(&collector->profile.samples, &row);
    }
}
