#include "bind/progress.h"

#define PROGRESS "pcrun.progress"

struct pc_progress *pc_check_progress(lua_State *L, int index)
{
    return luaL_checkudata(L, index, PROGRESS);
}

static int l_progress_close(lua_State *L)
{
    pc_progress_close(pc_check_progress(L, 1));
    return 0;
}

/* progress:show(a case's number or 0, timed) */
static int l_progress_show(lua_State *L)
{
    pc_progress_show(pc_check_progress(L, 1), (uint64_t)luaL_checkinteger(L, 2),
                     lua_toboolean(L, 3));
    return 0;
}

/* beacon(path, timeout in nanoseconds or nil) */
static int l_progress_new(lua_State *L)
{
    const char *path = luaL_checkstring(L, 1);
    uint64_t timeout = (uint64_t)luaL_optinteger(L, 2, 0);
    struct pc_progress *progress = pc_new_object(L, PROGRESS, sizeof *progress, 0);
    int error = pc_progress_open(progress, path, timeout);
    return error ? pc_push_refusal(L, error) : 1;
}

void pc_bind_progress(lua_State *L)
{
    static const luaL_Reg methods[] = {{"show", l_progress_show}, {NULL, NULL}};
    pc_define_type(L, PROGRESS, methods, l_progress_close);
    lua_pushcfunction(L, l_progress_new);
    lua_setfield(L, -2, "beacon");
}
