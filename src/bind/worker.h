/* The userdata for a worker, and in a worker for its parent. */
#ifndef PC_BIND_WORKER_H
#define PC_BIND_WORKER_H

#include "bind/bind.h"
#include "core/child/worker.h"

/* Raises unless it is connected. */
struct pc_worker *pc_check_worker(lua_State *L, int index);

#endif
