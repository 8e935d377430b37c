#include "bind/json.h"

#include <stdlib.h>

#define JSON "pcrun.json"

static int l_json_close(lua_State *L)
{
    struct pc_json *json = luaL_checkudata(L, 1, JSON);
    if (json->message)
        yajl_free_error(json->parser, json->message);
    if (json->parser)
        yajl_free(json->parser);
    if (json->generator)
        yajl_gen_free(json->generator);
    if (json->stream)
        (void)fclose(json->stream);
    free(json->text);
    *json = (struct pc_json){0};
    return 0;
}

struct pc_json *pc_push_json(lua_State *L)
{
    struct pc_json *json = pc_new_object(L, JSON, sizeof *json, 0);
    lua_toclose(L, -1);
    return json;
}

void pc_bind_json(lua_State *L)
{
    static const luaL_Reg methods[] = {{NULL, NULL}};
    static const luaL_Reg functions[] = {
        {"json_decode", pc_l_json_decode}, {"json_encode", pc_l_json_encode}, {NULL, NULL}};
    pc_define_type(L, JSON, methods, l_json_close);
    luaL_setfuncs(L, functions, 0);
}
