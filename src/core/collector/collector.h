/* Takes decoded records in time order, and adds their samples to a profile. */
#ifndef PC_CORE_COLLECTOR_COLLECTOR_H
#define PC_CORE_COLLECTOR_COLLECTOR_H

#include "core/collector/state.h"

/* Returns NULL when memory runs out. Later failures set `out_of_memory`. */
struct pc_collector *pc_collector_new(const struct pc_collector_options *options);
void pc_collector_free(struct pc_collector *collector);

void pc_collector_add_stream(struct pc_collector *collector, const struct pc_stream *stream);

/* Holds a mapping's file open, ahead of the record's turn. */
void pc_collector_foresee(struct pc_collector *collector, const struct pc_mapping_record *record);

/* Takes a struct pc_collector. */
void pc_collect(void *context, const struct pc_record *record);

/* Empties the profile, which begins anew at `now`, when `measured` nanoseconds have been. */
void pc_collector_begin_anew(struct pc_collector *collector, uint64_t now, uint64_t measured);

#endif
