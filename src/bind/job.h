/* The userdata that workload:prepare() returns for in-process work. */
#ifndef PC_BIND_JOB_H
#define PC_BIND_JOB_H

#include "bind/bind.h"
#include "core/job/job.h"

bool pc_is_job(lua_State *L, int index);

/* Raises if it is closed, running or has failed. Running it never raises, even if it is Lua. */
struct pc_job *pc_check_job(lua_State *L, int index);

/* Set it around any run, so that a Lua workload cannot close or re-enter its job. */
void pc_set_job_busy(struct pc_job *job, bool busy);

/* Call it after a run, once nothing is started. It rethrows a Lua workload's error. */
void pc_raise_if_failed(lua_State *L, int index);

/* One if absent. */
uint64_t pc_check_iterations(lua_State *L, int index);

/* For the makers of jobs. Pushes a job from the specification at `index`: name, seed, parameters,
 * evict (bytes), cpus and teardown. Then set its workload and state, and call pc_begin_job. */
struct pc_job *pc_push_job(lua_State *L, int index);
int pc_begin_job(lua_State *L);

/* The user value in which a job keeps what its state depends on. */
enum { PC_JOB_STATE = 1 };

void pc_bind_lua_job(lua_State *L);

#endif
