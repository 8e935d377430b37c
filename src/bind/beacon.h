/* The userdata by which an isolated comparison says which case is running. */
#ifndef PC_BIND_BEACON_H
#define PC_BIND_BEACON_H

#include "bind/bind.h"
#include "core/bench/beacon.h"

struct pc_beacon *pc_check_beacon(lua_State *L, int index);
void pc_bind_beacon(lua_State *L);

#endif
