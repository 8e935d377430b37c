#include "bind/worker.h"

#include "bind/job.h"
#include "bind/meter.h"
#include "core/bench/turns.h"
#include "core/job/crash.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define WORKER "pcrun.worker"

struct pc_worker *pc_check_worker(lua_State *L, int index)
{
    struct pc_worker *worker = luaL_checkudata(L, index, WORKER);
    luaL_argcheck(L, worker->is_connected, index, "not connected");
    return worker;
}

/* What either side has printed comes out before the other goes on. */
static bool send_text(struct pc_worker *worker, const char *text, size_t size)
{
    (void)fflush(NULL);
    pc_worker_resume(worker);
    return pc_worker_write(worker, &(struct pc_request){.size = size}, sizeof(struct pc_request)) &&
           pc_worker_write(worker, text, size);
}

/* Asks it to leave with an empty message, and returns { exit or signal }. */
static int l_worker_close(lua_State *L)
{
    struct pc_worker *worker = luaL_checkudata(L, 1, WORKER);
    if (worker->pid && worker->owner == getpid() && pc_worker_reconnect(worker) == 0)
        send_text(worker, "", 0);
    int status = pc_worker_reap(worker);
    lua_newtable(L);
    if (WIFSIGNALED(status))
        pc_set_integer(L, "signal", WTERMSIG(status));
    else
        pc_set_integer(L, "exit", WEXITSTATUS(status));
    return 1;
}

static int l_worker_send(lua_State *L)
{
    size_t size = 0;
    const char *text = luaL_checklstring(L, 2, &size);
    lua_pushboolean(L, send_text(pc_check_worker(L, 1), text, size));
    return 1;
}

/* The slots are argument 2. */
static bool serve_epoch(lua_State *L, const struct pc_request *request, struct pc_waiting *waiting)
{
    enum { PARENT = 1, SLOTS, SLOT, METER, JOB };
    lua_settop(L, SLOTS);
    lua_rawgeti(L, SLOTS, (lua_Integer)request->slot);
    lua_getfield(L, SLOT, "meter");
    lua_getfield(L, SLOT, "job");
    return pc_epoch_serve(pc_check_worker(L, PARENT), request, pc_check_meter(L, METER),
                          pc_check_job(L, JOB), waiting);
}

/* worker:receive(slots?) returns the next text, or nothing if the other side has gone. Until one
 * comes, a worker runs the epochs that are asked of its `slots`. */
static int l_worker_receive(lua_State *L)
{
    struct pc_worker *worker = pc_check_worker(L, 1);
    struct pc_request request;
    struct pc_waiting waiting;
    pc_waiting_init(&waiting);
    if (worker->pid)
        pc_worker_await(worker);
    bool is_there = pc_worker_read(worker, &request, sizeof request);
    while (is_there && request.slot)
        is_there =
            serve_epoch(L, &request, &waiting) && pc_worker_read(worker, &request, sizeof request);
    pc_waiting_end(&waiting);
    if (!is_there)
        return 0;

    luaL_Buffer text;
    if (!pc_worker_read(worker, luaL_buffinitsize(L, &text, request.size), request.size))
        return 0;
    luaL_pushresultsize(&text, request.size);
    return 1;
}

static int l_worker_reconnect(lua_State *L)
{
    return pc_push_outcome(L, pc_worker_reconnect(luaL_checkudata(L, 1, WORKER)));
}

static int l_worker_disconnect(lua_State *L)
{
    pc_worker_disconnect(luaL_checkudata(L, 1, WORKER));
    return 0;
}

/* worker(program, argument...) */
static int l_worker_new(lua_State *L)
{
    int count = lua_gettop(L);
    const char **argv = (const char **)lua_newuserdatauv(L, (count + 1U) * sizeof *argv, 0);
    for (int i = 0; i < count; i++)
        argv[i] = luaL_checkstring(L, i + 1);
    argv[count] = NULL;
    struct pc_worker *worker = pc_new_object(L, WORKER, sizeof *worker, 0);
    int error = pc_worker_start(worker, (char *const *)argv);
    return error ? pc_push_refusal(L, error) : 1;
}

/* In a worker, its parent, who will speak of any crash. */
static int l_parent(lua_State *L)
{
    struct pc_worker *parent = pc_new_object(L, WORKER, sizeof *parent, 0);
    pc_crash_keep_quiet();
    return pc_worker_enter(parent);
}

/* set_environment(name, value or nil) */
static int l_set_environment(lua_State *L)
{
    const char *name = luaL_checkstring(L, 1), *value = luaL_optstring(L, 2, NULL);
    lua_pushboolean(L, (value ? setenv(name, value, 1) : unsetenv(name)) == 0);
    return 1;
}

void pc_bind_worker(lua_State *L)
{
    static const luaL_Reg methods[] = {
        {"send", l_worker_send},
        {"receive", l_worker_receive},
        {"reconnect", l_worker_reconnect},
        {"disconnect", l_worker_disconnect},
        {NULL, NULL},
    };
    static const luaL_Reg functions[] = {{"worker", l_worker_new},
                                         {"parent", l_parent},
                                         {"set_environment", l_set_environment},
                                         {NULL, NULL}};
    pc_define_type(L, WORKER, methods, l_worker_close);
    luaL_setfuncs(L, functions, 0);
}
