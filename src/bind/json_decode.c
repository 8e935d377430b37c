/* JSON into Lua values. The open lists and objects lie on Lua's stack, each object with its key. */
#include "bind/integers.h"
#include "bind/json.h"

#include <string.h>

enum { SOURCE = 1, POSITION, OBJECT_METATABLE, PACKED_KEY, MORE };
enum { DEEPEST = 200, SAFE_DIGITS = 18, IS_OBJECT = -1 };

struct decoding {
    lua_State *L;
    size_t depth;
    lua_Integer lengths[DEEPEST + 1]; /* of each open list, or IS_OBJECT */
    size_t packed_depth;              /* of the object whose present key is PACKED_KEY, or 0 */
    struct pc_integers *packed;       /* the innermost list, while it has had only integers */
    bool is_done;
};

/* Makes the innermost list an ordinary one, before it gets something that is no integer. */
static void stop_packing(struct decoding *decoding)
{
    if (!decoding->packed)
        return;
    decoding->lengths[decoding->depth] = (lua_Integer)decoding->packed->count;
    pc_push_unpacked(decoding->L, decoding->packed);
    lua_replace(decoding->L, -2);
    decoding->packed = NULL;
}

static int store(struct decoding *decoding)
{
    decoding->is_done = decoding->depth == 0;
    if (decoding->is_done)
        return 1;
    if (decoding->lengths[decoding->depth] == IS_OBJECT)
        lua_rawset(decoding->L, -3);
    else
        lua_rawseti(decoding->L, -2, ++decoding->lengths[decoding->depth]);
    return 1;
}

static int on_null(void *context)
{
    struct decoding *decoding = context;
    stop_packing(decoding);
    lua_pushnil(decoding->L);
    return store(decoding);
}

static int on_boolean(void *context, int value)
{
    struct decoding *decoding = context;
    stop_packing(decoding);
    lua_pushboolean(decoding->L, value);
    return store(decoding);
}

/* yajl's own conversions refuse the least integer and a float that is too large, and heed the
 * locale. */
static int on_number(void *context, const char *text, size_t length)
{
    struct decoding *decoding = context;
    lua_State *L = decoding->L;
    if (!lua_stringtonumber(L, lua_pushlstring(L, text, length)))
        lua_pushnil(L);
    lua_remove(L, -2);
    if (decoding->packed && lua_isinteger(L, -1)) {
        pc_need_memory(L, pc_integers_add(decoding->packed, (uint64_t)lua_tointeger(L, -1)));
        lua_pop(L, 1);
        return 1;
    }
    if (decoding->packed) {
        lua_insert(L, -2);
        stop_packing(decoding);
        lua_insert(L, -2);
    }
    return store(decoding);
}

static int on_string(void *context, const unsigned char *text, size_t length)
{
    struct decoding *decoding = context;
    stop_packing(decoding);
    lua_pushlstring(decoding->L, (const char *)text, length);
    return store(decoding);
}

static int on_key(void *context, const unsigned char *text, size_t length)
{
    struct decoding *decoding = context;
    lua_pushlstring(decoding->L, (const char *)text, length);
    if (!decoding->packed_depth || decoding->depth <= decoding->packed_depth)
        decoding->packed_depth = lua_rawequal(decoding->L, -1, PACKED_KEY) ? decoding->depth : 0;
    return 1;
}

static bool descend(struct decoding *decoding, lua_Integer length)
{
    stop_packing(decoding);
    if (decoding->depth == DEEPEST || !lua_checkstack(decoding->L, LUA_MINSTACK))
        return false;
    decoding->lengths[++decoding->depth] = length;
    return true;
}

static int on_object(void *context)
{
    struct decoding *decoding = context;
    if (!descend(decoding, IS_OBJECT))
        return 0;
    lua_newtable(decoding->L);
    lua_pushvalue(decoding->L, OBJECT_METATABLE);
    return lua_setmetatable(decoding->L, -2);
}

static int on_list(void *context)
{
    struct decoding *decoding = context;
    if (!descend(decoding, 0))
        return 0;
    if (decoding->packed_depth)
        decoding->packed = pc_new_integers(decoding->L);
    else
        lua_newtable(decoding->L);
    return 1;
}

static int on_end(void *context)
{
    struct decoding *decoding = context;
    if (decoding->packed && decoding->packed->count == 0)
        stop_packing(decoding);
    decoding->packed = NULL;
    if (decoding->depth-- == decoding->packed_depth)
        decoding->packed_depth = 0;
    return store(decoding);
}

/* Takes the plain integers that come next in a list, each with its comma, and returns where they
 * end. A profile has millions, and through yajl each takes ten times as long. */
static const unsigned char *take_integers(struct decoding *decoding, const unsigned char *at)
{
    while (true) {
        const unsigned char *digits = at + (*at == '-');
        const unsigned char *end = digits;
        uint64_t value = 0;
        for (; *end >= '0' && *end <= '9'; end++)
            value = (10 * value) + (*end - '0');
        if (*end != ',' || end == digits || end - digits > SAFE_DIGITS)
            return at;
        pc_need_memory(decoding->L,
                       pc_integers_add(decoding->packed, digits > at ? -value : value));
        at = end + 1;
    }
}

/* Parses in steps, each up to a bracket or past an integer, and moves `at` past what was parsed. */
static yajl_status parse(struct decoding *decoding, yajl_handle parser, const unsigned char **at,
                         const unsigned char *end)
{
    yajl_status status = yajl_status_ok;
    while (status == yajl_status_ok && !decoding->is_done && *at < end) {
        const struct pc_integers *list = decoding->packed;
        size_t count = list ? list->count : 0;
        const unsigned char *last = *at + strspn((const char *)*at, "-0123456789");
        bool is_integer = list && *last == ',';
        last = is_integer ? last : memchr(*at, '[', (size_t)(end - *at));
        status = yajl_parse(parser, *at, (size_t)((last ? last + 1 : end) - *at));
        *at += yajl_get_bytes_consumed(parser);
        if (status == yajl_status_ok && is_integer && decoding->packed && list->count > count)
            *at = take_integers(decoding, *at);
    }
    return status;
}

/* Replaces the source by the text that follows it. */
static bool has_more(lua_State *L)
{
    if (lua_isnil(L, MORE))
        return false;
    luaL_checkstack(L, LUA_MINSTACK, NULL);
    lua_pushvalue(L, MORE);
    lua_call(L, 0, 1);
    bool has = lua_type(L, -1) == LUA_TSTRING;
    if (has)
        lua_copy(L, -1, SOURCE);
    lua_pop(L, 1);
    return has;
}

/* json_decode(source, position, the metatable for objects, a key, a function that gives more source
 * or nil) returns the value that starts at the position and the position after it; or nil, where
 * the fault is, and what it is. Below that key, lists of integers are packed. */
int pc_l_json_decode(lua_State *L)
{
    static const yajl_callbacks CALLBACKS = {
        .yajl_null = on_null,
        .yajl_boolean = on_boolean,
        .yajl_number = on_number,
        .yajl_string = on_string,
        .yajl_start_map = on_object,
        .yajl_map_key = on_key,
        .yajl_end_map = on_end,
        .yajl_start_array = on_list,
        .yajl_end_array = on_end,
    };
    size_t size = 0;
    const unsigned char *source = (const unsigned char *)luaL_checklstring(L, SOURCE, &size);
    size_t skipped = (size_t)luaL_checkinteger(L, POSITION) - 1;
    luaL_argcheck(L, skipped <= size, POSITION, "out of range");
    luaL_checktype(L, OBJECT_METATABLE, LUA_TTABLE);
    lua_settop(L, MORE);
    struct decoding decoding = {.L = L};
    struct pc_json *json = pc_push_json(L);
    json->parser = yajl_alloc(&CALLBACKS, NULL, &decoding);
    yajl_config(json->parser, yajl_allow_trailing_garbage, 1);
    yajl_config(json->parser, yajl_allow_comments, 1);
    yajl_config(json->parser, yajl_dont_validate_strings, 1);

    const unsigned char *at = source + skipped;
    yajl_status status = parse(&decoding, json->parser, &at, source + size);
    while (status == yajl_status_ok && !decoding.is_done && has_more(L)) {
        at = (const unsigned char *)lua_tolstring(L, SOURCE, &size);
        status = parse(&decoding, json->parser, &at, at + size);
    }
    bool is_whole = status == yajl_status_ok && yajl_complete_parse(json->parser) == yajl_status_ok;
    if (!is_whole)
        lua_pushnil(L);
    lua_pushinteger(L, at - (const unsigned char *)lua_tostring(L, SOURCE) + 1);
    if (is_whole)
        return 2;
    if (status == yajl_status_error) {
        json->message = yajl_get_error(json->parser, 0, NULL, 0);
        lua_pushstring(L, (char *)json->message);
    } else {
        lua_pushstring(L, status == yajl_status_ok ? "it ends too soon" : "it nests too deeply");
    }
    return 3;
}
