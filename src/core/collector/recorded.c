#include "core/collector/recorded.h"

#include "core/collector/collector.h"

#include <string.h>

enum {
    LONGEST_BUILD_ID = 20,
    /* PERF_RECORD_AUX_OUTPUT_HW_ID, the last that is known to say nothing of samples. */
    LAST_KNOWN_TYPE = 21,
    LONGEST_CHAIN = 1024,
};

/* What perf calls the kernel's mapping, before the name of the symbol that its offset locates. */
static const char KERNEL[] = "[kernel.kallsyms]";

struct build_id {
    uint64_t path;
    uint8_t bytes[LONGEST_BUILD_ID];
    uint32_t size;
};

void pc_recorded_init(struct pc_recorded *recorded, struct pc_collector *collector)
{
    *recorded = (struct pc_recorded){
        .collector = collector,
        .paths = pc_texts(),
        .build_ids = PC_TABLE(sizeof(uint64_t), sizeof(struct build_id)),
    };
    struct pc_name_record idle = {.name = "[idle]"};
    pc_collect(collector, &(struct pc_record){PERF_RECORD_COMM, .name = idle});
}

void pc_recorded_free(struct pc_recorded *recorded)
{
    pc_texts_free(&recorded->paths);
    pc_table_free(&recorded->build_ids);
}

bool pc_recorded_add_build_id(struct pc_recorded *recorded, const char *path, const void *id,
                              size_t size)
{
    struct build_id given = {.path = pc_texts_intern(&recorded->paths, path)};
    given.size = size < LONGEST_BUILD_ID ? (uint32_t)size : LONGEST_BUILD_ID;
    memcpy(given.bytes, id, given.size);
    uint32_t count = recorded->build_ids.count;
    uint32_t number = given.path ? pc_table_intern(&recorded->build_ids, &given) : 0;
    if (!number)
        return false;
    struct build_id *known = pc_table_item(&recorded->build_ids, number);
    if (number > count)
        *known = given;
    else if (memcmp(known, &given, sizeof given) != 0)
        known->size = 0;
    return true;
}

static void place_kernel(struct pc_collector *collector, const struct pc_mapping_record *mapping)
{
    /* A 32-bit kernel begins at a whole gigabyte, and Arm's has its modules just below. */
    enum { GIGABYTE = 1 << 30, MODULES = 16 << 20 };
    if (mapping->offset >= GIGABYTE && mapping->offset <= UINT32_MAX)
        collector->walker.options.kernel_start = (mapping->offset / GIGABYTE * GIGABYTE) - MODULES;
    pc_symbols_place_kernel(collector->symbols, mapping->path + strlen(KERNEL), mapping->offset,
                            mapping->build_id, mapping->build_id_size);
}

static void take_mapping(struct pc_recorded *recorded, struct pc_record record)
{
    struct pc_collector *collector = recorded->collector;
    struct pc_mapping_record *mapping = &record.mapping;
    bool is_kernel = strncmp(mapping->path, KERNEL, strlen(KERNEL)) == 0;
    uint64_t path = pc_texts_intern(&recorded->paths, is_kernel ? KERNEL : mapping->path);
    uint32_t number = pc_table_find(&recorded->build_ids, &path);
    if (number && !mapping->build_id_size) {
        const struct build_id *id = pc_table_item(&recorded->build_ids, number);
        mapping->build_id = id->bytes;
        mapping->build_id_size = id->size;
    }
    if (is_kernel && mapping->is_of_kernel)
        place_kernel(collector, mapping);
    else if (!mapping->is_of_kernel && !mapping->is_of_guest)
        pc_collect(collector, &record);
}

/* Those that were not sampled are 0. */
static void choose_registers(const struct pc_recorded *recorded, struct pc_sample *sample,
                             uint64_t *chosen)
{
    size_t taken = 0;
    size_t count = 0;
    for (uint64_t bit = 1; bit; bit <<= 1) {
        bool is_there = sample->register_mask & bit;
        if (recorded->registers & bit)
            chosen[count++] = is_there ? sample->registers[taken] : 0;
        taken += is_there;
    }
    bool is_whole = (sample->register_mask & recorded->registers) == recorded->registers;
    bool unwinds = recorded->collector->options.walk.unwind;
    bool is_of_use = unwinds ? sample->stack && recorded->may_unwind : is_whole;
    sample->registers = is_of_use ? chosen : NULL;
    sample->register_count = is_of_use ? count : 0;
}

/* With --call-graph lbr, the branch stack holds the calls that have not returned. */
static void chain_from_branches(struct pc_sample *sample, uint64_t *chain)
{
    size_t length = 0;
    while (length < sample->chain_length && length < LONGEST_CHAIN - PC_MOST_BRANCHES &&
           (length < 2 || chain[length - 2] != (uint64_t)PERF_CONTEXT_USER)) {
        chain[length] = sample->chain[length];
        length++;
    }
    if (length < 2 || chain[length - 2] != (uint64_t)PERF_CONTEXT_USER)
        return;
    /* As return addresses, which are looked up one byte back. */
    for (size_t i = 0; i < sample->branch_count && i < PC_MOST_BRANCHES; i++)
        chain[length++] = sample->branches[i].from + 1;
    sample->chain = chain;
    sample->chain_length = length;
    sample->branch_count = 0;
}

static void take_sample(struct pc_recorded *recorded, struct pc_record record)
{
    struct pc_collector *collector = recorded->collector;
    struct pc_sample *sample = &record.sample;
    if (sample->time >= INT64_MAX / 4 || sample->period >= INT64_MAX >> 16) {
        collector->counts.malformed++;
        return;
    }
    if (!collector->has_begun) {
        recorded->first_time = sample->time;
        pc_collect(collector, &(struct pc_record){PC_RECORD_RESUME, .unspent = sample->time});
    }
    recorded->last_time = sample->time > recorded->last_time ? sample->time : recorded->last_time;
    uint64_t registers[PC_MOST_REGISTERS];
    uint64_t chain[LONGEST_CHAIN];
    if (sample->registers)
        choose_registers(recorded, sample, registers);
    if (sample->has_calls_as_branches)
        chain_from_branches(sample, chain);
    pc_collect(collector, &record);
}

void pc_collect_recorded(void *context, const struct pc_record *record)
{
    struct pc_recorded *recorded = context;
    if (record->type == PERF_RECORD_SAMPLE) {
        take_sample(recorded, *record);
    } else if (record->type == PERF_RECORD_MMAP2) {
        take_mapping(recorded, *record);
    } else if (record->type == PERF_RECORD_COMM) {
        struct pc_record named = *record;
        named.name.may_be_exec = !recorded->tells_of_exec;
        pc_collect(recorded->collector, &named);
    } else if (record->type == PERF_RECORD_LOST_SAMPLES && record->time == 0) {
        recorded->lost_by_events += record->lost;
    } else if (record->type > LAST_KNOWN_TYPE) {
        recorded->unknown++;
    } else {
        pc_collect(recorded->collector, record);
    }
}
