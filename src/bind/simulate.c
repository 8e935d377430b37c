/* Both sides of --simulate: the supervisor outside Valgrind, and the source of counts inside. */
#include "bind/source.h"
#include "core/simulate/callgrind.h"
#include "core/simulate/free_lists.h"
#include "core/simulate/relaunch.h"
#include "core/simulate/supervisor.h"

#include <errno.h>

#define SUPERVISOR "pcrun.supervisor"

/* supervisor(parent folder) also returns its own folder. */
static int l_supervisor(lua_State *L)
{
    const char *parent = luaL_checkstring(L, 1);
    struct pc_supervisor *supervisor = pc_new_object(L, SUPERVISOR, sizeof *supervisor, 0);
    int error = pc_supervisor_open(supervisor, parent);
    if (error)
        return pc_push_refusal(L, error);
    lua_pushstring(L, supervisor->folder);
    return 2;
}

/* supervisor:run(program's path, argument...) */
static int l_supervisor_run(lua_State *L)
{
    struct pc_supervisor *supervisor = luaL_checkudata(L, 1, SUPERVISOR);
    int count = lua_gettop(L) - 1, status = 0;
    const char **arguments = lua_newuserdatauv(L, ((size_t)count + 1) * sizeof *arguments, 0);
    for (int i = 0; i < count; i++)
        arguments[i] = luaL_checkstring(L, i + 2);
    arguments[count] = NULL;
    int error = pc_supervisor_run(supervisor, (char *const *)arguments, &status);
    if (error)
        return pc_push_refusal(L, error);
    lua_pushinteger(L, status);
    return 1;
}

static int l_supervisor_close(lua_State *L)
{
    pc_supervisor_close(luaL_checkudata(L, 1, SUPERVISOR));
    return 0;
}

/* relauncher(folder, Valgrind's path) returns the value for $VALGRIND_LAUNCHER. */
static int l_relauncher(lua_State *L)
{
    const char *folder = luaL_checkstring(L, 1);
    int error = pc_relaunch_prepare(folder, luaL_checkstring(L, 2));
    if (error)
        return pc_push_refusal(L, error);
    lua_pushfstring(L, "%s/" PC_RELAUNCH_NAME, folder);
    return 1;
}

static int l_callgrind_attach(lua_State *L)
{
    lua_pushboolean(L, pc_callgrind_attach(luaL_checkstring(L, 1)));
    return 1;
}

static int l_empty_free_lists(lua_State *L)
{
    (void)L;
    pc_empty_free_lists();
    return 0;
}

static int l_callgrind_rest(lua_State *L)
{
    (void)L;
    pc_callgrind_rest();
    return 0;
}

static int l_callgrind_wake(lua_State *L)
{
    (void)L;
    pc_callgrind_wake();
    return 0;
}

static int l_callgrind_source(lua_State *L)
{
    const char *keep = luaL_optstring(L, 1, NULL);
    struct pc_source **slot = pc_push_source_slot(L);
    *slot = pc_callgrind_source(keep);
    return *slot ? 1 : pc_push_refusal(L, errno);
}

void pc_bind_simulate(lua_State *L)
{
    static const luaL_Reg methods[] = {{"run", l_supervisor_run}, {NULL, NULL}};
    static const luaL_Reg functions[] = {
        {"supervisor", l_supervisor},
        {"relauncher", l_relauncher},
        {"callgrind_attach", l_callgrind_attach},
        {"callgrind_rest", l_callgrind_rest},
        {"callgrind_wake", l_callgrind_wake},
        {"empty_free_lists", l_empty_free_lists},
        {"callgrind_source", l_callgrind_source},
        {NULL, NULL},
    };
    pc_define_type(L, SUPERVISOR, methods, l_supervisor_close);
    luaL_setfuncs(L, functions, 0);
}
