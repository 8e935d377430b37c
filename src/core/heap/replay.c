#include "core/heap/replay.h"

#include "core/collector/tally.h"

#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>

struct replay {
    const struct pc_heap *heap;
    struct pc_ledger *ledger;
    struct pc_collector *collector;
    size_t columns[PC_HEAP_EVENTS]; /* from 1, for those that are sampled */
    uint32_t *records;              /* the oldest first */
    size_t record_count;
    uint64_t latest, latest_of[PC_HEAP_EVENTS];
    struct pc_replayed replayed;
};

static void list_records(struct replay *replay)
{
    struct pc_ledger *ledger = replay->ledger;
    uint32_t newest = pc_ledger_profile(ledger)->newest_record;
    size_t count = 0;
    for (uint32_t at = newest; at; count++)
        at = ((const struct pc_journal_record *)pc_journal_at(ledger, at))->older;
    replay->records = calloc(count + 1, sizeof *replay->records);
    replay->record_count = pc_allocated(replay->collector, replay->records) ? count : 0;
    for (size_t i = replay->record_count, at = newest; i-- > 0;) {
        replay->records[i] = (uint32_t)at;
        at = ((const struct pc_journal_record *)pc_journal_at(ledger, (uint32_t)at))->older;
    }
}

static void name_thread(struct replay *replay, const struct pc_journal_record *record)
{
    char name[sizeof record->name + 1] = "";
    memcpy(name, record->name, sizeof record->name);
    bool is_process = record->kind == PC_JOURNAL_PROCESS;
    struct pc_name_record named = {.pid = record->pid,
                                   .tid = is_process ? record->pid : record->tid,
                                   .exec = is_process,
                                   .name = name};
    pc_collect(replay->collector, &(struct pc_record){.type = PERF_RECORD_COMM, .name = named});
}

static void add_mapping(struct replay *replay, const struct pc_journal_mapping *mapping)
{
    struct pc_mapping_record mapped = {.pid = mapping->record.pid,
                                       .major = major(mapping->device),
                                       .minor = minor(mapping->device),
                                       .start = mapping->start,
                                       .size = mapping->size,
                                       .offset = mapping->offset,
                                       .inode = mapping->inode,
                                       .time = mapping->time,
                                       .build_id = mapping->build_id,
                                       .build_id_size = mapping->build_id_size,
                                       .executable = true,
                                       .path = mapping->path};
    pc_collect(replay->collector,
               &(struct pc_record){.type = PERF_RECORD_MMAP2, .mapping = mapped});
}

/* The sampled place is the call that allocated, one byte back from where it returns to. */
static uint64_t call_of(const struct pc_journal_stack *stack)
{
    return stack->depth > 0 ? stack->addresses[0] - 1 : 0;
}

static struct pc_sum_key key_of(struct replay *replay, const struct pc_journal_stack *stack)
{
    struct pc_collector *collector = replay->collector;
    uint64_t chain[1 + PC_LEDGER_FRAMES] = {PERF_CONTEXT_USER};
    memcpy(chain + 1, stack->addresses, stack->depth * sizeof *chain);
    struct pc_sample sample = {.mode = PERF_RECORD_MISC_USER,
                               .pid = stack->record.pid,
                               .tid = stack->record.tid,
                               .ip = call_of(stack),
                               .chain = chain,
                               .chain_length = 1U + stack->depth};
    name_thread(replay, &stack->record);
    return (struct pc_sum_key){.stack = pc_tally_stack(collector, &sample),
                               .thread = pc_tally_thread(collector, sample.pid, sample.tid),
                               .case_number = 1};
}

/* What a stack held at the peak is one sample, at that time. */
static struct pc_held total_of(struct replay *replay, const struct pc_journal_stack *stack,
                               int event)
{
    if (event != PC_PEAK_HEAP)
        return (struct pc_held){stack->samples[event], stack->weights[event]};
    uint64_t weight = pc_held_at_peak(replay->ledger, stack).weight;
    return (struct pc_held){weight > 0, weight};
}

static void add_sums(struct replay *replay, struct pc_journal_stack *stack)
{
    struct pc_sum_key key = {0};
    for (int event = 0; event < PC_HEAP_EVENTS; event++) {
        struct pc_held total = total_of(replay, stack, event);
        stack->sums[event] = 0;
        if (!replay->columns[event] || total.blocks == 0)
            continue;
        if (!key.thread)
            key = key_of(replay, stack);
        key.trigger = (uint32_t)replay->columns[event];
        uint64_t figures[PC_FIGURE_COLUMNS + PC_HEAP_EVENTS] = {
            [PC_FIGURE_SAMPLES] = total.blocks, [PC_FIGURE_WEIGHT] = total.weight};
        figures[PC_FIGURE_COLUMNS + key.trigger - 1] = total.weight;
        stack->sums[event] = pc_profile_add_figures(&replay->collector->profile, &key, figures);
        pc_allocated(replay->collector, stack->sums[event]);
        replay->replayed.cut += stack->is_cut ? total.blocks : 0;
    }
}

static void add_sample(struct replay *replay, const struct pc_journal_stack *stack,
                       const struct pc_heap_sample *sample)
{
    /* Not initialised as a whole: it is large, and mostly unused. */
    struct pc_sample_row row;
    memset(row.fields, 0, sizeof row.fields);
    memset(row.deltas, 0, PC_HEAP_EVENTS * sizeof *row.deltas);
    size_t column = replay->columns[sample->event] - 1;
    /* Two threads can take their places in another order than they read the clock. */
    uint64_t time = sample->time > replay->heap->began ? sample->time - replay->heap->began : 0;
    time = replay->latest = time > replay->latest ? time : replay->latest;
    row.fields[PC_SAMPLE_SUM] = stack->sums[sample->event];
    row.fields[PC_SAMPLE_TIME] = time;
    row.fields[PC_SAMPLE_INTERVAL] = time - replay->latest_of[sample->event];
    row.fields[PC_SAMPLE_CPU] = sample->cpu;
    row.fields[PC_SAMPLE_IP] = call_of(stack);
    row.fields[PC_SAMPLE_PERIOD] = row.deltas[column] = sample->weight;
    replay->latest_of[sample->event] = time;
    pc_samples_add(&replay->collector->profile.samples, &row);

    uint64_t *slice = pc_timeline_at(&replay->collector->timeline, time);
    slice[PC_FIGURE_SAMPLES] += column == 0;
    slice[PC_FIGURE_WEIGHT] += column == 0 ? sample->weight : 0;
    slice[PC_FIGURE_COLUMNS + column] += sample->weight;
}

static void add_peak_samples(struct replay *replay)
{
    for (size_t i = 0; i < replay->record_count; i++) {
        const struct pc_journal_stack *stack = pc_journal_at(replay->ledger, replay->records[i]);
        if (stack->record.kind == PC_JOURNAL_STACK && stack->sums[PC_PEAK_HEAP])
            add_sample(
                replay, stack,
                &(struct pc_heap_sample){.time = pc_ledger_profile(replay->ledger)->peak_time,
                                         .weight = total_of(replay, stack, PC_PEAK_HEAP).weight,
                                         .cpu = pc_ledger_profile(replay->ledger)->peak_cpu,
                                         .event = PC_PEAK_HEAP});
    }
}

static void add_samples(struct replay *replay)
{
    struct pc_ledger *ledger = replay->ledger;
    const struct pc_ledger_profile *profile = pc_ledger_profile(ledger);
    uint64_t count = profile->sample_count;
    bool has_all = count < ledger->most_samples, awaits_peak = replay->columns[PC_PEAK_HEAP];
    const struct pc_heap_sample *sample = pc_ledger_samples(ledger);
    for (count = has_all ? count : ledger->most_samples; count > 0; count--, sample++) {
        if (!sample->stack)
            continue; /* its process was killed as it wrote it */
        if (awaits_peak && sample->time > profile->peak_time) {
            add_peak_samples(replay);
            awaits_peak = false;
        }
        const struct pc_journal_stack *stack = pc_journal_at(ledger, sample->stack);
        if (stack->sums[sample->event])
            add_sample(replay, stack, sample);
    }
    bool has_timed_events = replay->columns[PC_ALLOCATIONS] || replay->columns[PC_ALLOCATED_BYTES];
    replay->replayed.timed_until =
        has_all || !has_timed_events ? replay->heap->ended - replay->heap->began : replay->latest;
    if (awaits_peak)
        add_peak_samples(replay);
}

struct pc_replayed pc_heap_replay(const struct pc_heap *heap, const enum pc_heap_event *events,
                                  struct pc_collector *collector)
{
    struct replay replay = {.heap = heap, .ledger = heap->ledger, .collector = collector};
    for (size_t column = 0; column < collector->options.columns; column++)
        replay.columns[events[column]] = column + 1;
    list_records(&replay);
    for (size_t i = 0; i < replay.record_count && !collector->out_of_memory; i++) {
        struct pc_journal_record *record = pc_journal_at(replay.ledger, replay.records[i]);
        if (record->kind == PC_JOURNAL_PROCESS)
            name_thread(&replay, record);
        else if (record->kind == PC_JOURNAL_MAPPING)
            add_mapping(&replay, (struct pc_journal_mapping *)record);
        else
            add_sums(&replay, (struct pc_journal_stack *)record);
    }
    if (!collector->out_of_memory)
        add_samples(&replay);
    pc_timeline_at(&collector->timeline, heap->ended - heap->began);
    free(replay.records);
    return replay.replayed;
}
