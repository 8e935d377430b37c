/* The userdata by which an isolated comparison says which case is running. */
#ifndef PC_BIND_PROGRESS_H
#define PC_BIND_PROGRESS_H

#include "bind/bind.h"
#include "core/bench/progress.h"

struct pc_progress *pc_check_progress(lua_State *L, int index);
void pc_bind_progress(lua_State *L);

#endif
