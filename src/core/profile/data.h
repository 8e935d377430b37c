/* What a sampled access touched, and what served it. */
#ifndef PC_CORE_PROFILE_DATA_H
#define PC_CORE_PROFILE_DATA_H

#include "core/profile/spaces.h"
#include "core/regions.h"

struct pc_data_range {
    uint64_t start, bytes;
    uint32_t name;
};

struct pc_data {
    struct pc_table *texts;
    struct pc_table strides; /* by name, the size of a region's elements */
    uint32_t own_pid;        /* the process that the regions lie in */
    size_t range_count;
    struct pc_data_range ranges[PC_MOST_REGIONS];
};

struct pc_data_place {
    uint32_t region; /* a text, or 0 */
    uint32_t offset; /* within an element, plus 1; or 0 if the region has no layout */
};

void pc_data_init(struct pc_data *data, struct pc_table *texts, uint32_t own_pid);
void pc_data_free(struct pc_data *data);

/* These return false when memory runs out. */
bool pc_data_set_stride(struct pc_data *data, const char *region, uint32_t bytes);
bool pc_data_update(struct pc_data *data, const struct pc_region *region);

/* The smallest region around the address, or else its mapping. */
struct pc_data_place pc_data_locate(const struct pc_data *data, const struct pc_space *space,
                                    const struct pc_sample *sample);

/* What to call a mapping that holds data. */
const char *pc_data_label(const char *path);

/* A PERF_SAMPLE_DATA_SRC word as a small number, which is 0 if it says nothing; and its name. */
uint16_t pc_data_source(uint64_t word);
const char *pc_data_source_name(uint16_t source);

#endif
