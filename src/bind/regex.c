/* POSIX extended regular expressions, in which perf's tables name CPUs. */
#include "bind/bind.h"

#include <regex.h>

/* Gives nothing if the pattern is not valid. */
static int l_matches(lua_State *L)
{
    const char *pattern = luaL_checkstring(L, 1);
    const char *text = luaL_checkstring(L, 2);
    regex_t compiled;
    if (regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB) != 0)
        return 0;
    int outcome = regexec(&compiled, text, 0, NULL, 0);
    regfree(&compiled);
    lua_pushboolean(L, outcome == 0);
    return 1;
}

void pc_bind_regex(lua_State *L)
{
    static const luaL_Reg functions[] = {{"matches", l_matches}, {NULL, NULL}};
    luaL_setfuncs(L, functions, 0);
}
