#include "core/collector/collector.h"

#include <stdlib.h>

/* A sum costs about as much as this many rows of stacks do. */
enum { STACKS_FOR_A_SUM = 8 };

/* One copy of a sampling event, with what its last sample read for each column. */
struct instance {
    uint64_t id;
    uint64_t readings[];
};

struct pc_collector *pc_collector_new(const struct pc_collector_options *options)
{
    struct pc_collector *collector = calloc(1, sizeof *collector);
    if (!collector)
        return NULL;
    size_t word = sizeof(uint64_t);
    collector->options = *options;
    pc_profile_init(&collector->profile, options->columns, options->memory);
    collector->sampled_threads = PC_TABLE(word, word);
    collector->streams = PC_TABLE(word, sizeof(struct pc_stream));
    collector->instances = PC_TABLE(word, sizeof(struct instance) + (options->columns * word));
    collector->timeline = (struct pc_timeline){.length = options->slice_length,
                                               .most = options->most_slices,
                                               .words_each = PC_FIGURE_COLUMNS + options->columns};
    collector->symbols = options->known_symbols ? pc_symbols_share(options->known_symbols)
                                                : pc_symbols_new(&options->symbols);
    struct pc_object *kernel = collector->symbols ? pc_symbols_kernel(collector->symbols) : NULL;
    struct pc_table *tables = collector->profile.tables;
    pc_spaces_init(&collector->spaces);
    pc_walker_init(&collector->walker, &options->walk, kernel, &tables[PC_STACKS]);
    pc_data_init(&collector->data, &tables[PC_TEXTS], options->walk.own_pid);
    if (!pc_timeline_allocate(&collector->timeline) || !kernel) {
        pc_collector_free(collector);
        return NULL;
    }
    return collector;
}

void pc_collector_free(struct pc_collector *collector)
{
    if (!collector)
        return;
    free(collector->timeline.words);
    pc_data_free(&collector->data);
    pc_walker_free(&collector->walker);
    pc_spaces_free(&collector->spaces);
    pc_table_free(&collector->instances);
    pc_table_free(&collector->streams);
    pc_table_free(&collector->sampled_threads);
    pc_profile_free(&collector->profile);
    pc_symbols_free(collector->symbols);
    free(collector);
}

static bool allocated(struct pc_collector *collector, bool succeeded)
{
    collector->out_of_memory |= !succeeded;
    return succeeded;
}

static uint32_t text_number(struct pc_collector *collector, const char *text)
{
    uint32_t number = text ? pc_texts_intern(&collector->profile.tables[PC_TEXTS], text) : 0;
    allocated(collector, number || !text);
    return number;
}

void pc_collector_add_stream(struct pc_collector *collector, const struct pc_stream *stream)
{
    uint32_t number = pc_table_intern(&collector->streams, &stream->id);
    if (allocated(collector, number))
        *(struct pc_stream *)pc_table_item(&collector->streams, number) = *stream;
}

static struct pc_object *object_of(struct pc_collector *collector,
                                   const struct pc_mapping_record *record)
{
    struct pc_object_identity identity = {.path = record->path,
                                          .pid = record->pid,
                                          .start = record->start,
                                          .end = record->start + record->size,
                                          .build_id = record->build_id,
                                          .build_id_size = record->build_id_size,
                                          .major = record->major,
                                          .minor = record->minor,
                                          .inode = record->inode,
                                          .mapped_at = record->time};
    return record->executable ? pc_symbols_object(collector->symbols, &identity) : NULL;
}

void pc_collector_foresee(struct pc_collector *collector, const struct pc_mapping_record *record)
{
    object_of(collector, record);
}

static void add_mapping(struct pc_collector *collector, const struct pc_mapping_record *record)
{
    struct pc_mapping mapping = {
        .start = record->start,
        .end = record->start + record->size,
        .offset = record->offset,
        .object = object_of(collector, record),
        .label = text_number(collector, pc_data_label(record->path)),
    };
    allocated(collector, (mapping.object || !record->executable) &&
                             pc_spaces_map(&collector->spaces, record->pid, mapping));
}

/* Returns false if the sample lacks a value that its stream promises. */
static bool take_deltas(struct pc_collector *collector, const struct pc_stream *stream,
                        const struct pc_sample *sample, struct pc_sample_row *row)
{
    struct instance *instance = NULL;
    if (sample->values) {
        uint32_t number = pc_table_intern(&collector->instances, &sample->instance);
        if (allocated(collector, number))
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
        allocated(collector, branch[PC_BRANCH_FROM_LOCATION] && branch[PC_BRANCH_TO_LOCATION]);
    }
}

static struct pc_sum_key key_of(struct pc_collector *collector, const struct pc_space *space,
                                uint8_t trigger, const struct pc_sample *sample)
{
    uint64_t serial = pc_spaces_thread(&collector->spaces, sample->pid, sample->tid);
    struct pc_sum_key key = {
        .thread = serial ? pc_table_intern(&collector->sampled_threads, &serial) : 0,
        .case_number = 1,
        .trigger = trigger + 1U,
    };
    if (sample->data_source)
        key.source = text_number(collector, pc_data_source(sample->data_source));
    if (sample->address) {
        struct pc_data_place place = pc_data_locate(&collector->data, space, sample);
        key.region = place.region;
        key.field = place.field;
    }
    const struct pc_table *tables = collector->profile.tables;
    size_t most = collector->options.most_stacks;
    bool has_room =
        tables[PC_SUMS].count < most && tables[PC_STACKS].count < most * STACKS_FOR_A_SUM;
    key.stack = pc_walk(&collector->walker, space, sample, has_room);
    collector->counts.without_callers += !has_room && sample->chain != NULL;
    allocated(collector, key.thread && key.stack.location);
    return key;
}

static void add_to_timeline(struct pc_collector *collector, uint8_t trigger,
                            const uint64_t *figures)
{
    uint64_t *slice = pc_timeline_at(&collector->timeline, collector->latest[trigger]);
    if (trigger == 0) {
        slice[PC_FIGURE_SAMPLES]++;
        slice[PC_FIGURE_WEIGHT] += figures[PC_FIGURE_WEIGHT];
    }
    for (size_t column = 0; column < collector->options.columns; column++)
        if (collector->owners[column] == trigger)
            slice[PC_FIGURE_COLUMNS + column] += figures[PC_FIGURE_COLUMNS + column];
}

static uint64_t since(uint64_t time, uint64_t origin)
{
    return time > origin ? time - origin : 0;
}

static void add_sample(struct pc_collector *collector, const struct pc_sample *sample)
{
    uint32_t number = pc_table_find(&collector->streams, &sample->id);
    if (!number) {
        collector->counts.malformed++;
        return;
    }
    const struct pc_stream *stream = pc_table_item(&collector->streams, number);

    /* Not initialised as a whole: it is large, and mostly unused. */
    struct pc_sample_row row;
    uint64_t *latest = &collector->latest[stream->trigger];
    row.fields[PC_SAMPLE_TIME] = since(sample->time, collector->began);
    row.fields[PC_SAMPLE_INTERVAL] = since(since(sample->time, collector->unspent), *latest);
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
    struct pc_sum_key key = key_of(collector, space, stream->trigger, sample);
    uint64_t figures[PC_FIGURE_COLUMNS + PC_MOST_COLUMNS];
    pc_sample_figures(&row, collector->options.columns, figures);
    row.fields[PC_SAMPLE_SUM] = pc_profile_add_figures(&collector->profile, &key, figures);
    if (allocated(collector, row.fields[PC_SAMPLE_SUM])) {
        collector->counts.samples++;
        add_to_timeline(collector, stream->trigger, figures);
        pc_samples_add(&collector->profile.samples, &row);
    }
}

static void resume(struct pc_collector *collector, uint64_t unspent)
{
    collector->unspent = unspent;
    if (!collector->has_begun)
        collector->began = unspent;
    collector->has_begun = true;
}

void pc_collect(void *context, const struct pc_record *record)
{
    struct pc_collector *collector = context;
    if (collector->out_of_memory)
        return;
    switch (record->type) {
    case PERF_RECORD_SAMPLE:
        add_sample(collector, &record->sample);
        break;
    case PERF_RECORD_MMAP2:
        add_mapping(collector, &record->mapping);
        break;
    case PERF_RECORD_COMM:
        allocated(collector, pc_spaces_name(&collector->spaces, &record->name));
        break;
    case PERF_RECORD_FORK:
        allocated(collector, pc_spaces_fork(&collector->spaces, &record->task));
        break;
    case PERF_RECORD_EXIT:
        pc_spaces_exit(&collector->spaces, &record->task);
        break;
    case PERF_RECORD_LOST:
        collector->counts.lost_records += record->lost;
        break;
    case PERF_RECORD_LOST_SAMPLES:
        collector->counts.lost_in_hardware += record->lost;
        break;
    case PERF_RECORD_THROTTLE:
        collector->counts.throttled++;
        break;
    case PC_RECORD_RESUME:
        resume(collector, record->unspent);
        break;
    case PC_RECORD_REGION:
        allocated(collector, pc_data_update(&collector->data, record->region));
        break;
    default:
        break;
    }
}
