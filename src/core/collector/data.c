#include "core/collector/data.h"

#include <string.h>

/* How a region's elements are laid out. Its fields follow one another in `fields`. */
struct layout {
    uint64_t region;
    uint32_t bytes, first_field, last_field, padding_name;
};

struct field {
    uint32_t region, name, offset, bytes;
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

void pc_data_init(struct pc_data *data, uint32_t own_pid)
{
    data->texts = pc_texts();
    data->layouts = PC_TABLE(sizeof(uint64_t), sizeof(struct layout));
    data->fields = PC_TABLE(sizeof(struct field), sizeof(struct field));
    data->own_pid = own_pid;
    data->range_count = 0;
}

void pc_data_free(struct pc_data *data)
{
    pc_texts_free(&data->texts);
    pc_table_free(&data->layouts);
    pc_table_free(&data->fields);
}

bool pc_data_add_field(struct pc_data *data, const struct pc_data_field *given)
{
    struct field field = {.region = pc_texts_intern(&data->texts, given->region),
                          .name = pc_texts_intern(&data->texts, given->name),
                          .offset = given->offset,
                          .bytes = given->bytes};
    uint64_t region = field.region;
    uint32_t padding_name = pc_texts_intern(&data->texts, "[padding]");
    uint32_t number = pc_table_intern(&data->layouts, &region);
    if (!field.region || !field.name || !padding_name || !number ||
        !pc_table_append(&data->fields, &field))
        return false;
    struct layout *layout = pc_table_item(&data->layouts, number);
    layout->bytes = given->element_bytes;
    layout->padding_name = padding_name;
    layout->last_field = data->fields.count;
    if (!layout->first_field)
        layout->first_field = data->fields.count;
    return true;
}

static uint32_t field_at(const struct pc_data *data, uint64_t region, uint64_t distance)
{
    uint32_t number = pc_table_find(&data->layouts, &region);
    if (!number)
        return 0;
    const struct layout *layout = pc_table_item(&data->layouts, number);
    for (number = layout->first_field; number <= layout->last_field; number++) {
        const struct field *field = pc_table_item(&data->fields, number);
        if ((distance % layout->bytes) - field->offset < field->bytes)
            return field->name;
    }
    return layout->padding_name;
}

bool pc_data_update(struct pc_data *data, const struct pc_region *region)
{
    if (region->number >= PC_MOST_REGIONS || !memchr(region->name, '\0', sizeof region->name))
        return true;
    while (data->range_count <= region->number)
        data->ranges[data->range_count++] = (struct pc_data_range){0};
    uint32_t name = pc_texts_intern(&data->texts, region->name);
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
    return (struct pc_data_place){range->name,
                                  field_at(data, range->name, sample->address - range->start)};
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

static enum source source_of(uint64_t word)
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

const char *pc_data_source(uint64_t word)
{
    return source_names[source_of(word)];
}
