#include "core/profile/data.h"

#include <string.h>

struct stride {
    uint64_t name;
    uint64_t bytes;
};

enum source {
    UNKNOWN,
    L1,
    FILL_BUFFER,
    L2,
    L3,
    L4,
    CACHE,
    REMOTE_CACHE,
    RAM,
    REMOTE_RAM,
    PERSISTENT,
    CXL,
    IO,
    UNCACHED,
    L1_MISS,
    L2_MISS,
    L3_MISS,
};

static const char *const source_names[] = {
    [L1] = "L1",
    [FILL_BUFFER] = "fill buffer",
    [L2] = "L2",
    [L3] = "L3",
    [L4] = "L4",
    [CACHE] = "cache",
    [REMOTE_CACHE] = "remote cache",
    [RAM] = "RAM",
    [REMOTE_RAM] = "remote RAM",
    [PERSISTENT] = "persistent memory",
    [CXL] = "CXL",
    [IO] = "I/O",
    [UNCACHED] = "uncached",
    [L1_MISS] = "L1 miss",
    [L2_MISS] = "L2 miss",
    [L3_MISS] = "L3 miss",
};

void pc_data_init(struct pc_data *data, struct pc_table *texts, uint32_t own_pid)
{
    data->texts = texts;
    data->strides = PC_TABLE(sizeof(uint64_t), sizeof(struct stride));
    data->own_pid = own_pid;
    data->range_count = 0;
}

void pc_data_free(struct pc_data *data)
{
    pc_table_free(&data->strides);
}

bool pc_data_set_stride(struct pc_data *data, const char *region, uint32_t bytes)
{
    uint64_t name = pc_texts_intern(data->texts, region);
    uint32_t number = name ? pc_table_intern(&data->strides, &name) : 0;
    if (number)
        ((struct stride *)pc_table_item(&data->strides, number))->bytes = bytes;
    return number != 0;
}

bool pc_data_update(struct pc_data *data, const struct pc_region *region)
{
    if (region->number >= PC_MOST_REGIONS || !memchr(region->name, '\0', sizeof region->name))
        return true;
    while (data->range_count <= region->number)
        data->ranges[data->range_count++] = (struct pc_data_range){0};
    uint32_t name = pc_texts_intern(data->texts, region->name);
    data->ranges[region->number] = (struct pc_data_range){region->start, region->bytes, name};
    return name != 0;
}

static const struct pc_data_range *smallest_around(const struct pc_data *data, uint64_t address)
{
    const struct pc_data_range *best = NULL;
    for (size_t i = 0; i < data->range_count; i++) {
        const struct pc_data_range *range = &data->ranges[i];
        if (address - range->start < range->bytes && (!best || range->bytes < best->bytes))
            best = range;
    }
    return best;
}

struct pc_data_place pc_data_locate(const struct pc_data *data, const struct pc_space *space,
                                    const struct pc_sample *sample)
{
    const struct pc_data_range *range =
        sample->pid == data->own_pid ? smallest_around(data, sample->address) : NULL;
    if (!range) {
        const struct pc_mapping *mapping = pc_space_mapping(space, sample->address);
        return (struct pc_data_place){.region = mapping ? mapping->label : 0};
    }
    uint64_t name = range->name;
    uint32_t number = pc_table_find(&data->strides, &name);
    struct pc_data_place place = {.region = range->name};
    if (number) {
        const struct stride *stride = pc_table_item(&data->strides, number);
        place.offset = (uint32_t)((sample->address - range->start) % stride->bytes) + 1;
    }
    return place;
}

const char *pc_data_label(const char *path)
{
    if (path[0] == '\0' || strcmp(path, "//anon") == 0)
        return "[anon]";
    const char *slash = path[0] == '/' ? strrchr(path, '/') : NULL;
    return slash ? slash + 1 : path;
}

/* Drivers since Linux 4.14 give a level's number. The codes are spelt out for older headers. */
static enum source by_number(unsigned number, bool remote)
{
    static const enum source sources[16] = {
        [1] = L1,           [2] = L2,       [3] = L3,          [4] = L4,  [5] = FILL_BUFFER,
        [6] = CACHE,        [8] = UNCACHED, [9] = CXL,         [10] = IO, [11] = CACHE,
        [12] = FILL_BUFFER, [13] = RAM,     [14] = PERSISTENT,
    };
    enum source source = sources[number];
    if (remote && source == RAM)
        return REMOTE_RAM;
    return remote && source >= L1 && source <= CACHE ? REMOTE_CACHE : source;
}

static enum source by_bits(unsigned bits)
{
    static const struct {
        unsigned bits;
        enum source source;
    } levels[] = {
        {PERF_MEM_LVL_REM_RAM1 | PERF_MEM_LVL_REM_RAM2, REMOTE_RAM},
        {PERF_MEM_LVL_REM_CCE1 | PERF_MEM_LVL_REM_CCE2, REMOTE_CACHE},
        {PERF_MEM_LVL_LOC_RAM, RAM},
        {PERF_MEM_LVL_L3, L3},
        {PERF_MEM_LVL_L2, L2},
        {PERF_MEM_LVL_LFB, FILL_BUFFER},
        {PERF_MEM_LVL_L1, L1},
        {PERF_MEM_LVL_IO, IO},
        {PERF_MEM_LVL_UNC, UNCACHED},
    };
    for (size_t i = 0; i < sizeof levels / sizeof *levels; i++)
        if (bits & levels[i].bits)
            return levels[i].source;
    return UNKNOWN;
}

uint16_t pc_data_source(uint64_t word)
{
    union perf_mem_data_src bits = {.val = word};
    enum source source = by_number(bits.mem_lvl_num, bits.mem_remote);
    if (source == UNKNOWN)
        source = by_bits(bits.mem_lvl);
    if ((bits.mem_lvl & (PERF_MEM_LVL_HIT | PERF_MEM_LVL_MISS)) != PERF_MEM_LVL_MISS)
        return source;

    /* It is known only where the data was not. */
    switch (source) {
    case L1:
        return L1_MISS;
    case L2:
        return L2_MISS;
    case L3:
        return L3_MISS;
    default:
        return UNKNOWN;
    }
}

const char *pc_data_source_name(uint16_t source)
{
    return source_names[source];
}
