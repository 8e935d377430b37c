/* The userdata by which an isolated comparison says which case is running. */
#ifndef PC_BIND_RUNNING_CASE_H
#define PC_BIND_RUNNING_CASE_H

#include "bind/bind.h"
#include "core/bench/running_case.h"

struct pc_running_case *pc_check_running_case(lua_State *L, int index);
void pc_bind_running_case(lua_State *L);

#endif
