#include "bind/running_case.h"

#define RUNNING_CASE "pcrun.running_case"

struct pc_running_case *pc_check_running_case(lua_State *L, int index)
{
    return luaL_checkudata(L, index, RUNNING_CASE);
}

static int l_running_case_close(lua_State *L)
{
    pc_running_case_close(pc_check_running_case(L, 1));
    return 0;
}

/* running_case:show(a case's number or 0, timed) */
static int l_running_case_show(lua_State *L)
{
    pc_running_case_show(pc_check_running_case(L, 1), (uint64_t)luaL_checkinteger(L, 2),
                         lua_toboolean(L, 3));
    return 0;
}

/* running_case(path, timeout in nanoseconds or nil) */
static int l_running_case_new(lua_State *L)
{
    const char *path = luaL_checkstring(L, 1);
    uint64_t timeout = (uint64_t)luaL_optinteger(L, 2, 0);
    struct pc_running_case *running_case = pc_new_object(L, RUNNING_CASE, sizeof *running_case, 0);
    int error = pc_running_case_open(running_case, path, timeout);
    return error ? pc_push_refusal(L, error) : 1;
}

void pc_bind_running_case(lua_State *L)
{
    static const luaL_Reg methods[] = {{"show", l_running_case_show}, {NULL, NULL}};
    pc_define_type(L, RUNNING_CASE, methods, l_running_case_close);
    lua_pushcfunction(L, l_running_case_new);
    lua_setfield(L, -2, "running_case");
}
