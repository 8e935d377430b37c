/* The userdata of a ledger, in which a heap is counted; pcrun.measure.ledger is its only user. */
#ifndef PC_BIND_LEDGER_H
#define PC_BIND_LEDGER_H

#include "bind/bind.h"
#include "core/heap/heap.h"

/* Raises if it is closed. */
struct pc_heap *pc_check_ledger(lua_State *L, int index);

int pc_l_ledger_recording(lua_State *L);

#endif
