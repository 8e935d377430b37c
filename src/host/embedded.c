#include "host/embedded.h"

#include <lauxlib.h>
#include <stdlib.h>
#include <string.h>

static int compare_paths(const void *path, const void *file)
{
    return strcmp(path, ((const struct pc_embedded *)file)->path);
}

static const struct pc_embedded *find(const char *path)
{
    return bsearch(path, pc_embedded, pc_embedded_count, sizeof *pc_embedded, compare_paths);
}

static int push_chunk(lua_State *L, const struct pc_embedded *file)
{
    if (!file || !file->code.bytes)
        return 0;
    if (luaL_loadbufferx(L, file->code.bytes, file->code.size, file->path, "b") != LUA_OK)
        return lua_error(L);
    return 1;
}

static int l_embedded_search(lua_State *L)
{
    const char *stem = luaL_gsub(L, luaL_checkstring(L, 1), ".", "/");
    return push_chunk(L, find(lua_pushfstring(L, "lua/%s.lua", stem))) ||
           push_chunk(L, find(lua_pushfstring(L, "lua/%s/init.lua", stem)));
}

static int l_embedded_chunk(lua_State *L)
{
    return push_chunk(L, find(luaL_checkstring(L, 1)));
}

static int l_embedded_text(lua_State *L)
{
    const struct pc_embedded *file = find(luaL_checkstring(L, 1));
    if (!file || !file->text.bytes)
        return 0;
    lua_pushlstring(L, file->text.bytes, file->text.size);
    return 1;
}

static int l_embedded_paths(lua_State *L)
{
    lua_newtable(L);
    for (size_t i = 0; i < pc_embedded_count; i++) {
        lua_pushstring(L, pc_embedded[i].path);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    return 1;
}

static int open_embedded(lua_State *L)
{
    static const luaL_Reg functions[] = {
        {"chunk", l_embedded_chunk},
        {"text", l_embedded_text},
        {"paths", l_embedded_paths},
        {NULL, NULL},
    };
    luaL_newlib(L, functions);
    return 1;
}

void pc_embedded_install(lua_State *L)
{
    luaL_requiref(L, "pcrun.embedded", open_embedded, 0);

    /* Straight after package.preload: no file on disk can stand in for a built-in module. */
    lua_getglobal(L, "package");
    lua_getfield(L, -1, "searchers");
    for (lua_Integer i = luaL_len(L, -1); i >= 2; i--) {
        lua_rawgeti(L, -1, i);
        lua_rawseti(L, -2, i + 1);
    }
    lua_pushcfunction(L, l_embedded_search);
    lua_rawseti(L, -2, 2);
    lua_pop(L, 3);
}
