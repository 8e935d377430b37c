/* Calls a Lua function in a forked process, and files that live only in memory. */
#include "core/job/isolate.h"
#include "core/descriptor.h"

#include "bind/bind.h"
#include "core/clock.h"
#include "core/job/prefault.h"

#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static void call_first_argument(void *state)
{
    lua_State *L = state;
    lua_pushvalue(L, 1);
    if (lua_pcall(L, 0, 0, 0) != LUA_OK)
        fprintf(stderr, "pcrun: %s\n", lua_tostring(L, -1));
}

/* isolated(function, timeout in nanoseconds, is_patient) returns { exit or signal, timed_out }. */
static int l_isolated(lua_State *L)
{
    luaL_checktype(L, 1, LUA_TFUNCTION);
    uint64_t deadline = pc_now() + (uint64_t)luaL_optinteger(L, 2, LUA_MAXINTEGER);
    struct pc_isolated end = {0};
    int error = pc_isolate(call_first_argument, L, deadline, lua_toboolean(L, 3), &end);
    if (error)
        return pc_push_refusal(L, error);
    lua_newtable(L);
    if (WIFSIGNALED(end.status))
        pc_set_integer(L, "signal", WTERMSIG(end.status));
    else
        pc_set_integer(L, "exit", WEXITSTATUS(end.status));
    lua_pushboolean(L, end.timed_out);
    lua_setfield(L, -2, "timed_out");
    return 1;
}

static int l_prefault_inherited(lua_State *L)
{
    (void)L;
    pc_prefault_inherited();
    return 0;
}

static int l_memory_file_close(lua_State *L)
{
    const luaL_Stream *stream = luaL_checkudata(L, 1, LUA_FILEHANDLE);
    int results = luaL_fileresult(L, fclose(stream->f) == 0, NULL);
    pc_descriptor_give_back();
    return results;
}

/* Returns a Lua file, and a path by which this user's other processes can open it. */
static int l_memory_file(lua_State *L)
{
    luaL_Stream *stream = pc_new_object(L, LUA_FILEHANDLE, sizeof *stream, 0);
    int fd = pc_descriptor_set_aside(memfd_create("pcrun", MFD_CLOEXEC));
    stream->f = fd < 0 ? NULL : fdopen(fd, "w+");
    if (!stream->f) {
        int error = errno;
        if (fd >= 0)
            pc_descriptor_close(fd);
        return pc_push_refusal(L, error);
    }
    stream->closef = l_memory_file_close;
    lua_pushfstring(L, "/proc/%d/fd/%d", (int)getpid(), fd);
    return 2;
}

void pc_bind_isolate(lua_State *L)
{
    static const luaL_Reg functions[] = {{"isolated", l_isolated},
                                         {"prefault_inherited", l_prefault_inherited},
                                         {"memory_file", l_memory_file},
                                         {NULL, NULL}};
    luaL_setfuncs(L, functions, 0);
}
