#include "bind/beacon.h"

#define BEACON "pcrun.beacon"

struct pc_beacon *pc_check_beacon(lua_State *L, int index)
{
    return luaL_checkudata(L, index, BEACON);
}

static int l_beacon_close(lua_State *L)
{
    pc_beacon_close(pc_check_beacon(L, 1));
    return 0;
}

/* beacon:show(a case's number or 0, timed) */
static int l_beacon_show(lua_State *L)
{
    pc_beacon_show(pc_check_beacon(L, 1), (uint64_t)luaL_checkinteger(L, 2), lua_toboolean(L, 3));
    return 0;
}

/* beacon(path, timeout in nanoseconds or nil) */
static int l_beacon_new(lua_State *L)
{
    const char *path = luaL_checkstring(L, 1);
    uint64_t timeout = (uint64_t)luaL_optinteger(L, 2, 0);
    struct pc_beacon *beacon = pc_new_object(L, BEACON, sizeof *beacon, 0);
    int error = pc_beacon_open(beacon, path, timeout);
    return error ? pc_push_refusal(L, error) : 1;
}

void pc_bind_beacon(lua_State *L)
{
    static const luaL_Reg methods[] = {{"show", l_beacon_show}, {NULL, NULL}};
    pc_define_type(L, BEACON, methods, l_beacon_close);
    lua_pushcfunction(L, l_beacon_new);
    lua_setfield(L, -2, "beacon");
}
