/* What a sampled access touched, and what served it. */
#ifndef PC_CORE_COLLECTOR_DATA_H
#define PC_CORE_COLLECTOR_DATA_H

#include "core/collector/spaces.h"
#include "core/regions.h"

struct pc_data_range {
    uint64_t start, bytes;
    uint32_t name;
};

struct pc_data {
    struct pc_table texts; /* of its names, and of mappings' labels */
    struct pc_table layouts, fields;
    uint32_t own_pid; /* the process that the regions lie in */
    size_t range_count;
    struct pc_data_range ranges[PC_MOST_REGIONS];
};

struct pc_data_place {
    uint32_t region, field; /* texts, or 0 */
};

struct pc_data_field {
    const char *region, *name;
    uint32_t element_bytes, offset, bytes;
};

void pc_data_init(struct pc_data *data, uint32_t own_pid);
void pc_data_free(struct pc_data *data);

/* These return false when memory runs out. Add one region's fields before the next one's. */
bool pc_data_add_field(struct pc_data *data, const struct pc_data_field *given);
bool pc_data_update(struct pc_data *data, const struct pc_region *region);

/* The smallest region around the address, or else its mapping. */
struct pc_data_place pc_data_locate(const struct pc_data *data, const struct pc_space *space,
                                    const struct pc_sample *sample);

/* What to call a mapping that holds data. */
const char *pc_data_label(const char *path);

/* What a PERF_SAMPLE_DATA_SRC word says served the access, or NULL. */
const char *pc_data_source(uint64_t word);

#endif
