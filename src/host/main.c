/* Starts Lua and hands the command line to pcrun.cli. */
#include "bind/bind.h"
#include "core/child/launcher.h"
#include "core/child/origin.h"
#include "core/child/worker.h"
#include "core/interrupt.h"
#include "core/simulate/relaunch.h"
#include "host/embedded.h"
#include "host/heap.h"

#include <lualib.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

int luaopen_lpeg(lua_State *L);

static int l_traceback(lua_State *L)
{
    luaL_traceback(L, L, luaL_tolstring(L, 1, NULL), 1);
    return 1;
}

static int l_main(lua_State *L)
{
    char **argv = lua_touserdata(L, 1);

    pc_heap_install(L);
    luaL_openlibs(L);
    luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
    lua_pushcfunction(L, luaopen_lpeg);
    lua_setfield(L, -2, "lpeg");
    luaL_requiref(L, "pcrun.core", pc_bind_open, 0);
    pc_embedded_install(L);

    lua_getglobal(L, "require");
    lua_pushliteral(L, "pcrun");
    lua_call(L, 1, 0);
    lua_getglobal(L, "require");
    lua_pushliteral(L, "pcrun.cli");
    lua_call(L, 1, 1);
    lua_getfield(L, -1, "main");
    lua_newtable(L);
    for (int i = 0; argv[i]; i++) {
        lua_pushstring(L, argv[i]);
        lua_rawseti(L, -2, i);
    }
    lua_call(L, 1, 1);
    return 1;
}

/* Lua's print drops its errors, so only the stream remembers that text was lost. A reader that
 * went away is no failure. */
static bool lost_output(void)
{
    struct stat file;
    return ferror(stdout) && fstat(STDOUT_FILENO, &file) == 0 && !S_ISFIFO(file.st_mode) &&
           !S_ISSOCK(file.st_mode);
}

int main(int argc, char **argv)
{
    pc_launcher_enter(argc, argv);
    pc_relaunch_enter(argv);
    pc_origin_record();

    lua_State *L = pc_heap_new_state(getenv(PC_WORKER_VARIABLE) != NULL);
    if (!L) {
        fputs("pcrun: not enough memory to start\n", stderr);
        return EXIT_FAILURE;
    }

    int status = EXIT_FAILURE;
    lua_pushcfunction(L, l_traceback);
    lua_pushcfunction(L, l_main);
    lua_pushlightuserdata(L, argv);
    if (lua_pcall(L, 1, 1, 1) == LUA_OK)
        status = (int)lua_tointeger(L, -1);
    else
        fprintf(stderr, "pcrun: %s\n", lua_tostring(L, -1));
    pc_heap_close(L);
    (void)fflush(NULL);
    if (status == EXIT_SUCCESS && lost_output()) {
        fputs("pcrun: cannot write standard output: printed text was lost; is the disk full?\n",
              stderr);
        status = EXIT_FAILURE;
    }
    pc_interrupt_resend();
    return status;
}
