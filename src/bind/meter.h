/* The userdata behind pc.group and pc.counter, and behind the verbs' counters. */
#ifndef PC_BIND_METER_H
#define PC_BIND_METER_H

#include "bind/bind.h"
#include "core/source/meter.h"

/* Raises if it is closed, or in the middle of a measurement. */
struct pc_meter *pc_check_meter(lua_State *L, int index);

/* Set it around any run of a job, so that a Lua workload cannot close or re-enter the meter. */
void pc_set_meter_busy(struct pc_meter *meter, bool busy);

#endif
