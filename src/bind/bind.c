#include "bind/bind.h"

#include "core/elfutils.h"
#include "older/system.h"

#include <stdlib.h>
#include <string.h>

int pc_push_refusal(lua_State *L, int error)
{
    const char *name = strerrorname_np(error);
    luaL_pushfail(L);
    lua_pushstring(L, strerror(error));
    lua_pushstring(L, name ? name : "EUNKNOWN");
    return 3;
}

int pc_push_outcome(lua_State *L, int error)
{
    if (error)
        return pc_push_refusal(L, error);
    lua_pushboolean(L, 1);
    return 1;
}

void pc_raise(lua_State *L, const char *format, ...)
{
    luaL_checkstack(L, 8, NULL);
    lua_getglobal(L, "require");
    lua_pushliteral(L, "pcrun.base.errors");
    lua_call(L, 1, 1);
    lua_getfield(L, -1, "raise");
    lua_pushliteral(L, "%s");
    va_list arguments;
    va_start(arguments, format);
    lua_pushvfstring(L, format, arguments);
    va_end(arguments);
    lua_call(L, 2, 0);
    abort();
}

void pc_need_memory(lua_State *L, int succeeded)
{
    if (!succeeded)
        pc_raise(L, "not enough memory");
}

void pc_need_elfutils(lua_State *L)
{
    const char *problem = pc_elfutils_load();
    if (problem)
        pc_raise(L, "cannot read symbols without elfutils: %s; install libdw1", problem);
}

void pc_define_type(lua_State *L, const char *name, const luaL_Reg *methods, lua_CFunction release)
{
    luaL_newmetatable(L, name);
    lua_pushcfunction(L, release);
    lua_setfield(L, -2, "__gc");
    lua_pushcfunction(L, release);
    lua_setfield(L, -2, "__close");
    lua_newtable(L);
    luaL_setfuncs(L, methods, 0);
    lua_pushcfunction(L, release);
    lua_setfield(L, -2, "close");
    lua_setfield(L, -2, "__index");
    lua_pop(L, 1);
}

void *pc_new_object(lua_State *L, const char *name, size_t size, int user_values)
{
    void *object = memset(lua_newuserdatauv(L, size, user_values), 0, size);
    luaL_setmetatable(L, name);
    return object;
}

lua_Integer pc_integer_field(lua_State *L, int index, const char *key, lua_Integer otherwise)
{
    lua_Integer value = otherwise;
    int is_integer = 1;
    if (lua_getfield(L, index, key) != LUA_TNIL)
        value = lua_tointegerx(L, -1, &is_integer);
    if (!is_integer)
        luaL_error(L, "'%s' must be an integer", key);
    lua_pop(L, 1);
    return value;
}

int pc_boolean_field(lua_State *L, int index, const char *key)
{
    lua_getfield(L, index, key);
    int value = lua_toboolean(L, -1);
    lua_pop(L, 1);
    return value;
}

void pc_set_integer(lua_State *L, const char *key, lua_Integer value)
{
    lua_pushinteger(L, value);
    lua_setfield(L, -2, key);
}

void pc_set_string(lua_State *L, const char *key, const char *value)
{
    lua_pushstring(L, value);
    lua_setfield(L, -2, key);
}

static int l_framed_call(lua_State *L)
{
    lua_pushvalue(L, lua_upvalueindex(1));
    lua_insert(L, 1);
    lua_call(L, lua_gettop(L) - 1, LUA_MULTRET);
    return lua_gettop(L);
}

/* A tail call to a C function keeps the caller's frame, and so its file and line. */
static int l_framed(lua_State *L)
{
    luaL_checktype(L, 1, LUA_TFUNCTION);
    lua_settop(L, 1);
    lua_pushcclosure(L, l_framed_call, 1);
    return 1;
}

int pc_bind_open(lua_State *L)
{
    lua_newtable(L);
    pc_set_string(L, "version", PCRUN_VERSION);
    lua_pushcfunction(L, l_framed);
    lua_setfield(L, -2, "framed");
    pc_bind_buffer(L);
    pc_bind_child(L);
    pc_bind_files(L);
    pc_bind_regex(L);
    pc_bind_integers(L);
    pc_bind_isolate(L);
    pc_bind_job(L);
    pc_bind_json(L);
    pc_bind_ledger(L);
    pc_bind_library(L);
    pc_bind_meter(L);
    pc_bind_object(L);
    pc_bind_perf_file(L);
    pc_bind_profile(L);
    pc_bind_rounds(L);
    pc_bind_sampler(L);
    pc_bind_simulate(L);
    pc_bind_source(L);
    pc_bind_symbols(L);
    pc_bind_system(L);
    pc_bind_tracefs(L);
    pc_bind_vendor(L);
    pc_bind_worker(L);
    return 1;
}
