/* A Lua function as a workload. It runs on a Lua thread of its own, under lua_pcall, so that the
 * measured loop needs no lua_State and no error can jump over a stop. */
#include "bind/job.h"
#include "core/job/guard.h"

#define GUARD "pcrun.guard"

/* What that thread's stack holds between runs. */
enum { HANDLER = 1, RUN, BEFORE, STATE, KEPT = STATE };

static int l_add_traceback(lua_State *L)
{
    if (lua_type(L, 1) != LUA_TSTRING)
        return 1;
    /* The mistakes that base/errors.lua raises need none. */
    luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
    lua_getfield(L, -1, "pcrun.base.errors");
    lua_getfield(L, -1, "value_of");
    lua_pushvalue(L, 1);
    lua_call(L, 1, 1);
    if (lua_isnil(L, -1))
        luaL_traceback(L, L, lua_tostring(L, 1), 1);
    else
        lua_settop(L, 1);
    return 1;
}

static bool call(lua_State *L, int function)
{
    lua_pushvalue(L, function);
    lua_pushvalue(L, STATE);
    return lua_pcall(L, 1, 0, HANDLER) == LUA_OK;
}

static bool call_uncounted(lua_State *L, int function)
{
    pc_suspend();
    bool succeeded = call(L, function);
    pc_resume();
    return succeeded;
}

static void run_lua(pcrun_context *context, uint64_t n)
{
    lua_State *L = context->state;
    bool has_before = !lua_isnil(L, BEFORE), succeeded = true;
    while (n-- && succeeded)
        succeeded = (!has_before || call_uncounted(L, BEFORE)) && call(L, RUN);
    if (!succeeded && !((struct pc_job *)context)->is_cut_short)
        pcrun_fail(context, "a Lua error");
}

static void raise_interruption(lua_State *L, lua_Debug *place)
{
    (void)place;
    luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
    lua_getfield(L, -1, "pcrun.base.interrupt");
    lua_getfield(L, -1, "check");
    lua_call(L, 0, 0);
}

/* A hook is the one thing that a signal handler may do to Lua. */
static void ask_lua_to_return(struct pc_job *job)
{
    lua_sethook(job->context.state, raise_interruption, LUA_MASKCOUNT, 1);
}

struct guarded {
    struct pc_job job;
    struct pc_guard guard;
    bool is_entered;
};

static int l_guard_close(lua_State *L)
{
    struct guarded *guarded = luaL_checkudata(L, 1, GUARD);
    if (guarded->is_entered) {
        pc_guard_leave(&guarded->guard);
        if (guarded->job.is_cut_short)
            lua_sethook(guarded->job.context.state, NULL, 0, 0);
    }
    guarded->is_entered = false;
    return 0;
}

/* guard(name): until it is closed, the caller's code raises if it is overdue after a signal. */
static int l_guard(lua_State *L)
{
    const char *name = luaL_checkstring(L, 1);
    struct guarded *guarded = pc_new_object(L, GUARD, sizeof *guarded, 1);
    lua_pushvalue(L, 1);
    lua_setiuservalue(L, -2, 1);
    guarded->job.name = name;
    guarded->job.context.state = L;
    guarded->job.ask_to_return = ask_lua_to_return;
    guarded->is_entered = true;
    pc_guard_enter(&guarded->guard, &guarded->job);
    return 1;
}

static int l_nothing(lua_State *L)
{
    (void)L;
    return 0;
}

/* Lua allocates a thread's stack and call records as it first needs them. */
static void grow(lua_State *L)
{
    lua_checkstack(L, 200);
    lua_pushcfunction(L, l_nothing);
    lua_pcall(L, 0, 0, 0);
}

/* lua_job(specification, run, before, state) */
static int l_lua_job(lua_State *L)
{
    static const struct pcrun_workload workload = {.name = "lua", .run = run_lua};
    lua_settop(L, KEPT);
    struct pc_job *job = pc_push_job(L, 1);
    lua_State *thread = lua_newthread(L);
    lua_setiuservalue(L, -2, PC_JOB_STATE);
    lua_pushcfunction(L, l_add_traceback);
    for (int i = RUN; i <= KEPT; i++)
        lua_pushvalue(L, i);
    lua_xmove(L, thread, KEPT);
    grow(thread);
    job->workload = &workload;
    job->context.state = thread;
    job->ask_to_return = ask_lua_to_return;
    return pc_begin_job(L);
}

void pc_bind_lua_job(lua_State *L)
{
    static const luaL_Reg no_methods[] = {{NULL, NULL}};
    pc_define_type(L, GUARD, no_methods, l_guard_close);
    lua_pushcfunction(L, l_guard);
    lua_setfield(L, -2, "guard");
    lua_pushcfunction(L, l_lua_job);
    lua_setfield(L, -2, "lua_job");
}
