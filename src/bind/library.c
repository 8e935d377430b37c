/* Calls into shared libraries. */
#include "bind/job.h"
#include "core/job/call.h"
#include "core/job/crash.h"
#include "core/job/float_mode.h"

/* From { address, integers = {...}, floats = { { value, single = true }... } }. */
static struct pc_call check_call(lua_State *L, int index)
{
    luaL_checktype(L, index, LUA_TTABLE);
    struct pc_call call = {.function = (pc_any_function)pc_integer_field(L, index, "address", 0)};
    int top = lua_gettop(L);
    luaL_checkstack(L, PC_CALL_INTEGERS + 2 * PC_CALL_FLOATS + 8, NULL);

    lua_getfield(L, index, "integers");
    for (int i = 0; i < PC_CALL_INTEGERS && lua_rawgeti(L, top + 1, i + 1) != LUA_TNIL; i++)
        call.integers[i] = lua_tointeger(L, -1);
    lua_settop(L, top);

    lua_getfield(L, index, "floats");
    for (int i = 0; i < PC_CALL_FLOATS && lua_rawgeti(L, top + 1, i + 1) != LUA_TNIL; i++) {
        bool is_single = pc_boolean_field(L, -1, "single");
        lua_getfield(L, -1, "value");
        double value = lua_tonumber(L, -1);
        call.floats[call.float_count++] = is_single ? pc_call_single((float)value) : value;
    }
    lua_settop(L, top);
    return call;
}

/* call(call, name, floating-point mode or nil) */
static int l_call(lua_State *L)
{
    struct pc_call call = check_call(L, 1);
    pc_crash_watch();
    const char *outer = pc_crash_blame(luaL_checkstring(L, 2));
    uint64_t usual =
        pc_float_mode_enter((uint64_t)luaL_optinteger(L, 3, (lua_Integer)pc_float_mode()));
    int64_t result = pc_call_once(&call);
    pc_float_mode_enter(usual);
    pc_crash_blame(outer);
    lua_pushinteger(L, result);
    return 1;
}

/* call_job(specification, call). The specification must keep the arguments' memory alive. */
static int l_call_job(lua_State *L)
{
    struct pc_job *job = pc_push_job(L, 1);
    struct pc_call *call = lua_newuserdatauv(L, sizeof *call, 0);
    *call = check_call(L, 2);
    lua_setiuservalue(L, -2, PC_JOB_STATE);
    job->workload = &pc_call_workload;
    job->context.state = call;
    return pc_begin_job(L);
}

static int l_is_measuring(lua_State *L)
{
    lua_pushboolean(L, pc_meter_any_started());
    return 1;
}

void pc_bind_library(lua_State *L)
{
    static const luaL_Reg functions[] = {
        {"call", l_call},
        {"is_measuring", l_is_measuring},
        {"call_job", l_call_job},
        {NULL, NULL},
    };
    luaL_setfuncs(L, functions, 0);
}
