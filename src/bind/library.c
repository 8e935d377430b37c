/* Shared libraries, and calls into them. A library is never unloaded: jobs, watchpoints and
 * profiles all keep addresses inside it. */
#include "bind/job.h"
#include "core/job/call.h"
#include "core/job/crash.h"
#include "core/job/exports.h"

#include <dlfcn.h>
#include <stdlib.h>

/* open_library(path, or nil for pcrun itself) returns a handle and the file that was loaded. */
static int l_open_library(lua_State *L)
{
    void *handle = dlopen(luaL_optstring(L, 1, NULL), RTLD_NOW | RTLD_LOCAL);
    if (!handle) {
        luaL_pushfail(L);
        lua_pushstring(L, dlerror());
        return 2;
    }
    lua_pushlightuserdata(L, handle);
    lua_pushstring(L, pc_export_file(handle));
    return 2;
}

/* find_symbol(handle, name) returns its address, kind and size. */
static int l_find_symbol(lua_State *L)
{
    static const char *const kinds[] = {[PC_EXPORT_FUNCTION] = "function",
                                        [PC_EXPORT_VARIABLE] = "variable",
                                        [PC_EXPORT_THREAD_LOCAL] = "thread-local variable"};
    luaL_checktype(L, 1, LUA_TLIGHTUSERDATA);
    const void *address = dlsym(lua_touserdata(L, 1), luaL_checkstring(L, 2));
    if (!address)
        return 0;
    size_t size = 0;
    lua_pushinteger(L, (lua_Integer)address);
    lua_pushstring(L, kinds[pc_export_kind(address, &size)]);
    lua_pushinteger(L, (lua_Integer)size);
    return 3;
}

static int l_push_text(lua_State *L)
{
    lua_pushstring(L, lua_touserdata(L, 1));
    return 1;
}

static int l_exported_names(lua_State *L)
{
    const char *path = luaL_checkstring(L, 1);
    pc_need_elfutils(L);
    lua_pushcfunction(L, l_push_text);
    char *names = pc_export_names(path);
    lua_pushlightuserdata(L, names);
    int status = lua_pcall(L, 1, 1, 0);
    free(names);
    return status == LUA_OK ? 1 : lua_error(L);
}

static int l_text_at(lua_State *L)
{
    lua_pushstring(L, (const char *)luaL_checkinteger(L, 1));
    return 1;
}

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

/* call(call, name) */
static int l_call(lua_State *L)
{
    struct pc_call call = check_call(L, 1);
    pc_crash_watch();
    const char *outer = pc_crash_blame(luaL_checkstring(L, 2));
    int64_t result = pc_call_once(&call);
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

void pc_bind_library(lua_State *L)
{
    static const luaL_Reg functions[] = {
        {"open_library", l_open_library},
        {"find_symbol", l_find_symbol},
        {"exported_names", l_exported_names},
        {"text_at", l_text_at},
        {"call", l_call},
        {"call_job", l_call_job},
        {NULL, NULL},
    };
    luaL_setfuncs(L, functions, 0);
}
