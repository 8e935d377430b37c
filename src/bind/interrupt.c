/* Catching sections, and waiting in a way that a caught signal ends. */
#include "core/interrupt.h"
#include "bind/child.h"
#include "older/system.h"

#include <signal.h>
#include <string.h>

#define SECTION "pcrun.section"

static int l_section_close(lua_State *L)
{
    bool *is_open = luaL_checkudata(L, 1, SECTION);
    if (*is_open)
        pc_interrupt_release();
    *is_open = false;
    return 0;
}

static int l_catch_signals(lua_State *L)
{
    bool *is_open = pc_new_object(L, SECTION, sizeof *is_open, 0);
    pc_interrupt_catch();
    *is_open = true;
    return 1;
}

static int l_is_catching(lua_State *L)
{
    lua_pushboolean(L, pc_interrupt_is_catching());
    return 1;
}

static int l_interrupted(lua_State *L)
{
    if (pc_interrupted())
        lua_pushinteger(L, pc_interrupted());
    else
        luaL_pushfail(L);
    return 1;
}

static int l_signal_name(lua_State *L)
{
    int number = (int)luaL_checkinteger(L, 1);
    const char *name = sigabbrev_np(number);
    if (name)
        lua_pushfstring(L, "SIG%s", name);
    else if (number >= SIGRTMIN)
        lua_pushfstring(L, "SIGRTMIN+%d", number - SIGRTMIN);
    else
        lua_pushfstring(L, "SIG%d", number);
    return 1;
}

/* wait(deadline?, descriptor...) returns the readable descriptor, "deadline" or "interrupted". */
static int l_wait(lua_State *L)
{
    int fds[PC_WAIT_MOST];
    int count = lua_gettop(L) > 1 ? lua_gettop(L) - 1 : 0;
    lua_Integer deadline = luaL_optinteger(L, 1, LUA_MAXINTEGER);
    luaL_argcheck(L, count <= PC_WAIT_MOST, count, "too many descriptors");
    for (int i = 0; i < count; i++)
        fds[i] = (int)luaL_optinteger(L, i + 2, -1);

    int ready = pc_wait_readable(fds, (size_t)count, (uint64_t)deadline, true);
    if (ready >= 0)
        lua_pushvalue(L, ready + 2);
    else
        lua_pushstring(L, ready == PC_WAIT_DEADLINE ? "deadline" : "interrupted");
    return 1;
}

void pc_bind_interrupt(lua_State *L)
{
    static const luaL_Reg no_methods[] = {{NULL, NULL}};
    static const luaL_Reg functions[] = {
        {"catch_signals", l_catch_signals},
        {"is_catching", l_is_catching},
        {"interrupted", l_interrupted},
        {"signal_name", l_signal_name},
        {"wait", l_wait},
        {NULL, NULL},
    };
    pc_define_type(L, SECTION, no_methods, l_section_close);
    luaL_setfuncs(L, functions, 0);
}
