/* What the bindings that feed a collector share. */
#ifndef PC_BIND_COLLECTOR_H
#define PC_BIND_COLLECTOR_H

#include "bind/bind.h"
#include "core/collector/collector.h"

/* The options that any collector of perf's records takes, from the table at `index`. */
struct pc_collector_options pc_check_collector_options(lua_State *L, int index);

/* Adds the list at `index` of { form, reach, offset, size } to the collector's fields. */
void pc_add_fields(lua_State *L, struct pc_collector *collector, int index);

/* From { each column's origin..., trigger, purpose, is_machine_wide, first_field, field_count }. */
struct pc_stream pc_check_stream(lua_State *L, const struct pc_collector *collector, int index);

/* Names what was collected, and pushes it as plain data: its tables, timeline, notes and counts.
 * `notes` is an empty table of texts, which the caller frees. */
void pc_push_collected(lua_State *L, struct pc_collector *collector, struct pc_table *notes,
                       uint64_t measured);

#endif
