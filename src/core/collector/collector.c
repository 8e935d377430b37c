#include "core/collector/collector.h"

#include "core/collector/fields.h"
#include "core/collector/tally.h"
#include "core/collector/wall_clock.h"

#include <stdlib.h>
#include <string.h>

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
    collector->instances = PC_TABLE(word, (1 + options->columns) * word);
    collector->fields = PC_TABLE(word, sizeof(struct pc_field_place));
    collector->is_paused = true;
    pc_followed_init(&collector->followed);
    collector->timeline = (struct pc_timeline){.length = options->slice_length,
                                               .most = options->most_slices,
                                               .words_each = PC_FIGURE_COLUMNS + options->columns};
    collector->symbols = options->known_symbols ? pc_symbols_share(options->known_symbols)
                                                : pc_symbols_new(&options->symbols);
    struct pc_object *kernel = collector->symbols ? pc_symbols_kernel(collector->symbols) : NULL;
    pc_spaces_init(&collector->spaces);
    pc_walker_init(&collector->walker, &options->walk, kernel,
                   &collector->profile.tables[PC_STACKS]);
    pc_data_init(&collector->data, options->walk.own_pid);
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
    pc_followed_free(&collector->followed);
    pc_table_free(&collector->fields);
    pc_table_free(&collector->instances);
    pc_table_free(&collector->streams);
    pc_table_free(&collector->sampled_threads);
    pc_profile_free(&collector->profile);
    pc_symbols_free(collector->symbols);
    free(collector);
}

void pc_collector_add_stream(struct pc_collector *collector, const struct pc_stream *stream)
{
    uint32_t number = pc_table_intern(&collector->streams, &stream->id);
    if (pc_allocated(collector, number))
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
                                          .generation = record->generation,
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
        .label = pc_texts_intern(&collector->data.texts, pc_data_label(record->path)),
    };
    pc_allocated(collector, mapping.label && (mapping.object || !record->executable) &&
                                pc_spaces_map(&collector->spaces, record->pid, mapping));
}

static void add_sample(struct pc_collector *collector, const struct pc_sample *sample)
{
    uint32_t number = pc_table_find(&collector->streams, &sample->id);
    const struct pc_stream *stream = number ? pc_table_item(&collector->streams, number) : NULL;
    if (!stream)
        collector->counts.malformed++;
    else if (stream->purpose != PC_FOR_TRIGGER)
        pc_wall_clock_sample(collector, stream, sample);
    else if (!stream->is_machine_wide || pc_is_measuring(collector, sample->pid, sample->tid))
        pc_tally(collector, stream, sample, (struct pc_sum_key){0});
}

static void resume(struct pc_collector *collector, uint64_t unspent)
{
    collector->unspent = unspent;
    if (!collector->has_begun)
        collector->began = unspent;
    collector->has_begun = true;
    collector->is_paused = false;
}

void pc_collect(void *context, const struct pc_record *record)
{
    struct pc_collector *collector = context;
    if (collector->out_of_memory)
        return;
    /* First, since an exec or an exit takes away the thread that time is still owed to. */
    if (collector->options.follows_threads && record->type != PERF_RECORD_SAMPLE)
        pc_follow(collector, record);
    switch (record->type) {
    case PERF_RECORD_SAMPLE:
        add_sample(collector, &record->sample);
        break;
    case PERF_RECORD_MMAP2:
        add_mapping(collector, &record->mapping);
        break;
    case PERF_RECORD_COMM:
        pc_allocated(collector, pc_spaces_name(&collector->spaces, &record->name));
        break;
    case PERF_RECORD_FORK:
        pc_allocated(collector, pc_spaces_fork(&collector->spaces, &record->task));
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
    case PC_RECORD_PAUSE:
        collector->is_paused = true;
        collector->paused_at = record->time;
        break;
    case PC_RECORD_REGION:
        pc_allocated(collector, pc_data_update(&collector->data, record->region));
        break;
    default:
        break;
    }
}

void pc_collector_begin_anew(struct pc_collector *collector, uint64_t now, uint64_t measured)
{
    struct pc_profile old = collector->profile;
    struct pc_walker *walker = &collector->walker;
    struct pc_table old_places = walker->places;
    pc_profile_init(&collector->profile, old.columns, collector->options.memory);
    pc_walker_init(walker, &collector->options.walk, walker->kernel, walker->stacks);
    pc_carry_waits_over(collector, &old_places, &old.tables[PC_STACKS]);
    pc_table_free(&old_places);
    pc_profile_free(&old);

    pc_table_free(&collector->sampled_threads);
    pc_allocated(collector, pc_spaces_forget_ended(&collector->spaces));
    pc_timeline_empty(&collector->timeline, collector->options.slice_length);
    memset(collector->latest, 0, sizeof collector->latest);
    memset(collector->weights, 0, sizeof collector->weights);
    collector->counts = (struct pc_collector_counts){0};
    collector->began = now;
    collector->earlier = measured;
}
