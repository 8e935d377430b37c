#include "bind/integers.h"

#define INTEGERS "pcrun.integers"

struct pc_integers *pc_new_integers(lua_State *L)
{
    return pc_new_object(L, INTEGERS, sizeof(struct pc_integers), 0);
}

const struct pc_integers *pc_test_integers(lua_State *L, int index)
{
    return luaL_testudata(L, index, INTEGERS);
}

const struct pc_integers *pc_pack_integers(lua_State *L)
{
    if (!lua_istable(L, -1))
        return pc_test_integers(L, -1);
    int given = lua_gettop(L);
    struct pc_integers *list = pc_new_integers(L);
    bool is_list = true;
    /* Going by the number of keys finds a hole or a name. */
    for (lua_pushnil(L); lua_next(L, given); lua_pop(L, 2)) {
        int is_whole = lua_rawgeti(L, given, (lua_Integer)list->count + 1) == LUA_TNUMBER;
        pc_need_memory(L, pc_integers_add(list, is_whole ? lua_tointegerx(L, -1, &is_whole) : 0));
        is_list = is_list && is_whole;
    }
    lua_replace(L, given);
    return is_list ? list : NULL;
}

void pc_push_unpacked(lua_State *L, const struct pc_integers *list)
{
    struct pc_integers_reader reader = pc_integers_read(list);
    lua_createtable(L, (int)list->count, 0);
    for (size_t i = 1; i <= list->count; i++) {
        lua_pushinteger(L, (lua_Integer)pc_integers_next(&reader));
        lua_rawseti(L, -2, (lua_Integer)i);
    }
}

void pc_set_words(lua_State *L, const char *key, const uint64_t *words, size_t count)
{
    lua_createtable(L, (int)count, 0);
    for (size_t i = 0; i < count; i++) {
        lua_pushinteger(L, (lua_Integer)words[i]);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    lua_setfield(L, -2, key);
}

static int l_integers_unpack(lua_State *L)
{
    pc_push_unpacked(L, luaL_checkudata(L, 1, INTEGERS));
    return 1;
}

static int l_integers_close(lua_State *L)
{
    pc_integers_free(luaL_checkudata(L, 1, INTEGERS));
    return 0;
}

void pc_bind_integers(lua_State *L)
{
    static const luaL_Reg methods[] = {{"unpack", l_integers_unpack}, {NULL, NULL}};
    pc_define_type(L, INTEGERS, methods, l_integers_close);
}
