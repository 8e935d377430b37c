#include "core/profile/profile.h"

#include <stdlib.h>
#include <string.h>

/* A stack costs about as much as this many nodes do. */
enum { NODES_FOR_A_STACK = 8 };

/* One copy of a sampling event, with what its last sample read for each column. */
struct instance {
    uint64_t id;
    uint64_t readings[];
};

struct pc_profile *pc_profile_new(const struct pc_profile_options *options)
{
    struct pc_profile *profile = calloc(1, sizeof *profile);
    if (!profile)
        return NULL;
    size_t sums = PC_SUM_COLUMNS + options->columns;
    size_t word = sizeof(uint64_t);
    profile->options = *options;
    profile->texts = pc_texts();
    profile->streams = PC_TABLE(word, sizeof(struct pc_stream));
    profile->instances = PC_TABLE(word, sizeof(struct instance) + (options->columns * word));
    profile->buckets =
        PC_TABLE(sizeof(struct pc_bucket_key), sizeof(struct pc_bucket) + (sums * word));
    profile->timeline = (struct pc_timeline){
        .length = options->slice_length, .most = options->most_slices, .words_each = sums};
    profile->store = pc_store_new(options->memory);
    profile->symbols = pc_symbols_new(&options->symbols);
    struct pc_object *kernel = profile->symbols ? pc_symbols_kernel(profile->symbols) : NULL;
    pc_spaces_init(&profile->spaces);
    pc_stacks_init(&profile->stacks, kernel, options->unwind, options->longest_chain);
    pc_data_init(&profile->data, &profile->texts, options->own_pid);
    if (!pc_timeline_allocate(&profile->timeline) || !profile->store || !kernel) {
        pc_profile_free(profile);
        return NULL;
    }
    return profile;
}

void pc_profile_free(struct pc_profile *profile)
{
    if (!profile)
        return;
    pc_store_release(profile->store);
    free(profile->timeline.words);
    pc_data_free(&profile->data);
    pc_stacks_free(&profile->stacks);
    pc_spaces_free(&profile->spaces);
    pc_table_free(&profile->buckets);
    pc_table_free(&profile->instances);
    pc_table_free(&profile->streams);
    pc_texts_free(&profile->texts);
    if (profile->symbols)
        pc_symbols_free(profile->symbols);
    free(profile);
}

static bool allocated(struct pc_profile *profile, bool succeeded)
{
    profile->out_of_memory |= !succeeded;
    return succeeded;
}

void pc_profile_add_stream(struct pc_profile *profile, const struct pc_stream *stream)
{
    uint32_t number = pc_table_intern(&profile->streams, &stream->id);
    if (allocated(profile, number))
        *(struct pc_stream *)pc_table_item(&profile->streams, number) = *stream;
}

void pc_profile_add_mapping(struct pc_profile *profile, const struct pc_mapping_record *record)
{
    struct pc_object_identity identity = {.path = record->path,
                                          .pid = record->pid,
                                          .build_id = record->build_id,
                                          .build_id_size = record->build_id_size,
                                          .major = record->major,
                                          .minor = record->minor,
                                          .inode = record->inode,
                                          .mapped_at = record->time};
    struct pc_mapping mapping = {
        .start = record->start,
        .end = record->start + record->size,
        .offset = record->offset,
        .object = record->executable ? pc_symbols_object(profile->symbols, &identity) : NULL,
        .label = pc_texts_intern(&profile->texts, pc_data_label(record->path)),
    };
    allocated(profile, mapping.label && (mapping.object || !record->executable) &&
                           pc_spaces_map(&profile->spaces, record->pid, mapping));
}

void pc_profile_add_name(struct pc_profile *profile, const struct pc_name_record *record)
{
    allocated(profile, pc_spaces_name(&profile->spaces, record));
}

/* Returns false if the sample lacks a value that its stream promises. */
static bool take_deltas(struct pc_profile *profile, const struct pc_stream *stream,
                        const struct pc_sample *sample, struct pc_stored_sample *stored)
{
    struct instance *instance = NULL;
    if (sample->values) {
        uint32_t number = pc_table_intern(&profile->instances, &sample->instance);
        instance = allocated(profile, number) ? pc_table_item(&profile->instances, number) : NULL;
    }
    stored->delta_count = profile->options.columns;
    for (size_t column = 0; column < stored->delta_count; column++) {
        int origin = stream->origins[column];
        uint64_t delta = 0;
        if (origin == PC_FROM_PERIOD) {
            delta = stored->period;
        } else if (origin == PC_FROM_CLOCK) {
            delta = stored->interval;
        } else if (origin >= 0) {
            if (!instance || (size_t)origin >= sample->value_count)
                return false;
            uint64_t reading = sample->values[(size_t)origin * sample->value_stride];
            delta = reading - instance->readings[column];
            instance->readings[column] = reading;
        }
        stored->deltas[column] = delta;
    }
    return true;
}

static void take_details(struct pc_profile *profile, const struct pc_space *space,
                         const struct pc_sample *sample, struct pc_stored_sample *stored)
{
    stored->register_count = profile->options.keep_registers ? sample->register_count : 0;
    for (size_t i = 0; i < stored->register_count; i++)
        stored->registers[i] = sample->registers[i];
    stored->branch_count =
        sample->branch_count < PC_MOST_BRANCHES ? sample->branch_count : PC_MOST_BRANCHES;
    for (size_t i = 0; i < stored->branch_count; i++) {
        const struct perf_branch_entry *entry = &sample->branches[i];
        struct pc_branch *branch = &stored->branches[i];
        *branch = (struct pc_branch){
            .from = entry->from,
            .to = entry->to,
            .from_place = pc_stacks_place(&profile->stacks, space, entry->from),
            .to_place = pc_stacks_place(&profile->stacks, space, entry->to),
            .cycles = entry->cycles,
            .mispredicted = entry->mispred,
            .predicted = entry->predicted,
        };
        allocated(profile, branch->from_place && branch->to_place);
    }
}

static uint32_t bucket_for(struct pc_profile *profile, const struct pc_space *space,
                           uint8_t trigger, const struct pc_sample *sample)
{
    struct pc_bucket_key key = {
        .thread = pc_spaces_thread(&profile->spaces, sample->pid, sample->tid),
        .trigger = trigger,
        .source = sample->data_source ? pc_data_source(sample->data_source) : 0,
    };
    if (sample->address)
        key.data = pc_data_locate(&profile->data, space, sample);
    size_t most = profile->options.most_stacks;
    bool has_room =
        profile->buckets.count < most && profile->stacks.nodes.count < most * NODES_FOR_A_STACK;
    key.leaf = pc_stacks_add(&profile->stacks, space, sample, has_room);
    profile->counts.without_callers += !has_room && sample->chain != NULL;
    return key.thread && key.leaf.place ? pc_table_intern(&profile->buckets, &key) : 0;
}

static void add_sums(struct pc_profile *profile, uint32_t trigger,
                     const struct pc_stored_sample *stored)
{
    struct pc_bucket *bucket = pc_table_item(&profile->buckets, (uint32_t)stored->bucket);
    uint64_t *slice = pc_timeline_at(&profile->timeline, profile->latest[trigger]);
    bucket->sums[PC_SUM_SAMPLES]++;
    bucket->sums[PC_SUM_WEIGHT] += stored->period;
    bucket->sums[PC_SUM_LATENCY] += stored->latency;
    if (trigger == 0) {
        slice[PC_SUM_SAMPLES]++;
        slice[PC_SUM_WEIGHT] += stored->period;
    }
    for (size_t column = 0; column < stored->delta_count; column++) {
        bucket->sums[PC_SUM_COLUMNS + column] += stored->deltas[column];
        if (profile->owners[column] == trigger)
            slice[PC_SUM_COLUMNS + column] += stored->deltas[column];
    }
}

static uint64_t since(uint64_t time, uint64_t origin)
{
    return time > origin ? time - origin : 0;
}

static bool consume_sample(struct pc_profile *profile, const struct perf_event_header *record)
{
    uint64_t id = pc_record_id(record);
    uint32_t number = pc_table_find(&profile->streams, &id);
    const struct pc_stream *stream = number ? pc_table_item(&profile->streams, number) : NULL;
    struct pc_sample sample;
    if (!stream || !pc_decode_sample(record, &stream->layout, &sample))
        return false;

    /* Not initialised as a whole: it is large, and mostly unused. */
    struct pc_stored_sample stored;
    uint64_t *latest = &profile->latest[stream->trigger];
    stored.time = since(sample.time, profile->began);
    stored.interval = since(since(sample.time, profile->unspent), *latest);
    stored.cpu = sample.cpu;
    stored.ip = sample.ip;
    stored.period = stream->period ? stream->period : sample.period;
    stored.address = sample.address;
    stored.latency = sample.latency;
    if (!take_deltas(profile, stream, &sample, &stored))
        return false;
    *latest += stored.interval;

    const struct pc_space *space = pc_spaces_find(&profile->spaces, sample.pid);
    take_details(profile, space, &sample, &stored);
    stored.bucket = bucket_for(profile, space, stream->trigger, &sample);
    if (allocated(profile, stored.bucket)) {
        profile->counts.samples++;
        add_sums(profile, stream->trigger, &stored);
        pc_store_append(profile->store, &stored);
    }
    return true;
}

static bool consume_mapping(struct pc_profile *profile, const struct perf_event_header *record)
{
    struct pc_mapping_record mapping;
    if (!pc_decode_mapping(record, &mapping))
        return false;
    pc_profile_add_mapping(profile, &mapping);
    return true;
}

static bool consume_name(struct pc_profile *profile, const struct perf_event_header *record)
{
    struct pc_name_record name;
    if (!pc_decode_name(record, &name))
        return false;
    pc_profile_add_name(profile, &name);
    return true;
}

static bool consume_task(struct pc_profile *profile, const struct perf_event_header *record)
{
    const struct pc_task_record *task = pc_record_body(record, sizeof *task);
    if (task && record->type == PERF_RECORD_FORK)
        allocated(profile, pc_spaces_fork(&profile->spaces, task));
    else if (task)
        pc_spaces_exit(&profile->spaces, task);
    return task != NULL;
}

/* Adds the last of the body's words to a count. */
static bool consume_count(const struct perf_event_header *record, size_t words, uint64_t *count)
{
    const uint64_t *body = pc_record_body(record, words * sizeof *body);
    if (body)
        *count += body[words - 1];
    return body != NULL;
}

static bool consume_resume(struct pc_profile *profile, const struct perf_event_header *record)
{
    const uint64_t *unspent = pc_record_body(record, sizeof *unspent);
    if (!unspent)
        return false;
    profile->unspent = *unspent;
    if (!profile->has_begun)
        profile->began = *unspent;
    profile->has_begun = true;
    return true;
}

static bool consume_region(struct pc_profile *profile, const struct perf_event_header *record)
{
    const struct pc_region *region = pc_record_body(record, sizeof *region);
    if (region)
        allocated(profile, pc_data_update(&profile->data, region));
    return region != NULL;
}

/* Returns false for a malformed record. */
static bool consume(struct pc_profile *profile, const struct perf_event_header *record)
{
    switch (record->type) {
    case PERF_RECORD_SAMPLE:
        return consume_sample(profile, record);
    case PERF_RECORD_MMAP2:
        return consume_mapping(profile, record);
    case PERF_RECORD_COMM:
        return consume_name(profile, record);
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        return consume_task(profile, record);
    case PERF_RECORD_LOST:
        return consume_count(record, 2, &profile->counts.lost_records);
    case PERF_RECORD_LOST_SAMPLES:
        return consume_count(record, 1, &profile->counts.lost_in_hardware);
    case PERF_RECORD_THROTTLE:
        profile->counts.throttled++;
        return true;
    case PC_RECORD_RESUME:
        return consume_resume(profile, record);
    case PC_RECORD_REGION:
        return consume_region(profile, record);
    default:
        return true;
    }
}

void pc_profile_consume(void *context, const struct perf_event_header *record)
{
    struct pc_profile *profile = context;
    if (!profile->out_of_memory && !consume(profile, record))
        profile->counts.malformed++;
}
