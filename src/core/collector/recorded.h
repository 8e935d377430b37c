/* Hands a collector the records of perf's file, as a sampler's own would have been. */
#ifndef PC_CORE_COLLECTOR_RECORDED_H
#define PC_CORE_COLLECTOR_RECORDED_H

#include "core/collector/state.h"

struct pc_recorded {
    struct pc_collector *collector;
    uint64_t registers;               /* the mask of those that a profile of that machine keeps */
    bool may_unwind;                  /* that machine is of this one's kind */
    bool tells_of_exec;               /* else any new name of a process may be a new program's */
    struct pc_table paths, build_ids; /* texts, and by the same numbers what they were */

    uint64_t first_time, last_time; /* of the samples */
    uint64_t lost_by_events;        /* perf's closing count, which repeats what the rings said */
    uint64_t unknown;               /* records of kinds that are newer than pcrun */
};

void pc_recorded_init(struct pc_recorded *recorded, struct pc_collector *collector);
void pc_recorded_free(struct pc_recorded *recorded);

/* A path that is given two ids has none. Returns false when memory runs out. */
bool pc_recorded_add_build_id(struct pc_recorded *recorded, const char *path, const void *id,
                              size_t size);

/* Takes a struct pc_recorded. */
void pc_collect_recorded(void *context, const struct pc_record *record);

#endif
