/* Lua values as JSON. What is not plain is handed to the rules in base/json.lua. */
#include "bind/integers.h"
#include "bind/json.h"

#include <stdlib.h>
#include <string.h>

enum { VALUE = 1, RULES, WORKSPACE, ARE_OBJECTS, RANKS };
enum { DEEPEST = 100 };

struct encoding {
    lua_State *L;
    yajl_gen generator;
    bool is_ascii;
};

struct key {
    lua_Integer rank;
    const char *name;
    size_t length;
    lua_Integer index; /* of its value, in a list beside the keys */
};

/* Replaces the value on top by what a rule makes of it. */
static void apply(lua_State *L, const char *rule)
{
    lua_getfield(L, RULES, rule);
    lua_insert(L, -2);
    lua_call(L, 1, 1);
}

/* Replaces the value on top by a string that is valid UTF-8. */
static const char *to_text(struct encoding *encoding, size_t *length)
{
    lua_State *L = encoding->L;
    bool is_plain = lua_type(L, -1) == LUA_TSTRING;
    const char *text = is_plain ? lua_tolstring(L, -1, length) : NULL;
    for (size_t i = 0; is_plain && i < *length; i++)
        is_plain = (unsigned char)text[i] < 0x7f;
    if (is_plain)
        return text;
    encoding->is_ascii = false;
    apply(L, "text");
    return lua_tolstring(L, -1, length);
}

static void write_string(const struct encoding *encoding, const char *text, size_t length)
{
    yajl_gen_string(encoding->generator, (const unsigned char *)text, length);
}

/* Puts the digits before `end`, and returns their start. */
static char *spell(char *end, uint64_t value)
{
    bool is_negative = value >> 63;
    uint64_t rest = is_negative ? 0 - value : value;
    do
        *--end = (char)('0' + (rest % 10));
    while ((rest /= 10) > 0);
    if (is_negative)
        *--end = '-';
    return end;
}

/* yajl calls sprintf for each integer, which would be most of the time that a save takes. */
static void write_packed(const struct encoding *encoding, const struct pc_integers *list)
{
    struct pc_integers_reader reader = pc_integers_read(list);
    yajl_gen_array_open(encoding->generator);
    for (size_t i = 0; i < list->count; i++) {
        char digits[sizeof "-9223372036854775808"];
        const char *start = spell(digits + sizeof digits, pc_integers_next(&reader));
        yajl_gen_number(encoding->generator, start, (size_t)(digits + sizeof digits - start));
    }
    yajl_gen_array_close(encoding->generator);
}

static void write_float(const struct encoding *encoding)
{
    size_t length = 0;
    apply(encoding->L, "float");
    const char *digits = lua_tolstring(encoding->L, -1, &length);
    yajl_gen_number(encoding->generator, digits, length);
}

static int compare_keys(const void *left, const void *right)
{
    const struct key *a = left;
    const struct key *b = right;
    if (a->rank != b->rank)
        return a->rank < b->rank ? -1 : 1;
    int order = memcmp(a->name, b->name, a->length < b->length ? a->length : b->length);
    return order ? order : (a->length > b->length) - (a->length < b->length);
}

/* Pushes a list of the names and values of the table on top, and then its keys in order. */
static struct key *push_keys(struct encoding *encoding, size_t count)
{
    lua_State *L = encoding->L;
    int table = lua_gettop(L);
    lua_createtable(L, (int)(2 * count), 0);
    struct key *keys = lua_newuserdatauv(L, count * sizeof *keys, 0);
    lua_pushnil(L);
    for (size_t i = 0; i < count; i++) {
        if (!lua_next(L, table))
            luaL_error(L, "a table changed while it was written");
        keys[i].index = (2 * (lua_Integer)i) + 2;
        lua_rawseti(L, table + 1, keys[i].index);
        lua_pushvalue(L, -1);
        keys[i].name = to_text(encoding, &keys[i].length);
        lua_pushvalue(L, -1);
        keys[i].rank = lua_rawget(L, RANKS) == LUA_TNIL ? LUA_MAXINTEGER : lua_tointeger(L, -1);
        lua_pop(L, 1);
        lua_rawseti(L, table + 1, keys[i].index - 1);
    }
    lua_pop(L, 1);
    qsort(keys, count, sizeof *keys, compare_keys);
    return keys;
}

/* Counts the keys of the table on top, which lies above its own key. */
static bool is_list(lua_State *L, size_t *count)
{
    bool is_numbered = true;
    for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 2))
        is_numbered &= lua_rawgeti(L, -3, (lua_Integer)(++*count)) != LUA_TNIL;
    if (*count > 0)
        return is_numbered;
    int top = lua_gettop(L);
    lua_pushvalue(L, -2);
    bool is_object = lua_rawget(L, ARE_OBJECTS) != LUA_TNIL ||
                     (luaL_getmetafield(L, top, "__jsontype") == LUA_TSTRING &&
                      strcmp(lua_tostring(L, -1), "object") == 0);
    lua_settop(L, top);
    return !is_object;
}

static bool has_own_pairs(lua_State *L)
{
    bool has = luaL_getmetafield(L, -1, "__pairs") != LUA_TNIL;
    lua_pop(L, has);
    return has;
}

static void write_value(struct encoding *encoding, int depth);

// NOLINTBEGIN(misc-no-recursion): it ends at DEEPEST

static void write_object(struct encoding *encoding, size_t count, int depth)
{
    lua_State *L = encoding->L;
    const struct key *keys = push_keys(encoding, count);
    int items = lua_gettop(L) - 1;
    yajl_gen_map_open(encoding->generator);
    for (size_t i = 0; i < count; i++) {
        if (i > 0 && compare_keys(&keys[i - 1], &keys[i]) == 0)
            continue;
        write_string(encoding, keys[i].name, keys[i].length);
        lua_rawgeti(L, items, keys[i].index - 1);
        lua_rawgeti(L, items, keys[i].index);
        write_value(encoding, depth + 1);
    }
    yajl_gen_map_close(encoding->generator);
}

static void write_table(struct encoding *encoding, int depth)
{
    lua_State *L = encoding->L;
    luaL_checkstack(L, LUA_MINSTACK, NULL);
    if (depth > DEEPEST)
        pc_raise(L, "cannot write '%s' as JSON: it holds itself, or nests over %d deep",
                 luaL_tolstring(L, -2, NULL), DEEPEST);
    if (luaL_callmeta(L, -1, "__saved"))
        lua_replace(L, -2);
    else if (has_own_pairs(L))
        apply(L, "copy");
    size_t count = 0;
    if (!is_list(L, &count)) {
        write_object(encoding, count, depth);
        return;
    }
    yajl_gen_array_open(encoding->generator);
    for (lua_Integer i = 1; i <= (lua_Integer)count; i++) {
        lua_pushinteger(L, i);
        lua_rawgeti(L, -2, i);
        write_value(encoding, depth + 1);
    }
    yajl_gen_array_close(encoding->generator);
}

/* Takes a key and its value off the stack. */
static void write_value(struct encoding *encoding, int depth)
{
    lua_State *L = encoding->L;
    int below = lua_gettop(L) - 2;
    int type = lua_type(L, -1);
    if (type == LUA_TNIL) {
        yajl_gen_null(encoding->generator);
    } else if (type == LUA_TBOOLEAN) {
        yajl_gen_bool(encoding->generator, lua_toboolean(L, -1));
    } else if (lua_isinteger(L, -1)) {
        yajl_gen_integer(encoding->generator, lua_tointeger(L, -1));
    } else if (type == LUA_TNUMBER) {
        write_float(encoding);
    } else if (type == LUA_TTABLE) {
        write_table(encoding, depth);
    } else if (pc_test_integers(L, -1)) {
        write_packed(encoding, pc_test_integers(L, -1));
    } else {
        size_t length = 0;
        const char *text = to_text(encoding, &length);
        write_string(encoding, text, length);
    }
    lua_settop(L, below);
}

// NOLINTEND(misc-no-recursion)

/* yajl's own buffer would crash where memory runs out. It gives each escape by itself, and this
 * puts the digits in lower case, which is what scripts that read the output expect. */
static void append(void *context, const char *text, size_t length)
{
    struct pc_json *json = context;
    char escape[sizeof "\\u001b" - 1];
    if (length == sizeof escape && text[0] == '\\' && text[1] == 'u') {
        text = memcpy(escape, text, length);
        escape[length - 1] |= 'a' - 'A';
    }
    json->has_failed |= fwrite_unlocked(text, 1, length, json->stream) != length;
}

/* json_encode(value, { text, float, copy, are_objects, ranks }) returns the JSON, and whether it is
 * all plain ASCII. */
int pc_l_json_encode(lua_State *L)
{
    luaL_checktype(L, RULES, LUA_TTABLE);
    lua_settop(L, RULES);
    struct pc_json *json = pc_push_json(L);
    lua_getfield(L, RULES, "are_objects");
    lua_getfield(L, RULES, "ranks");
    json->generator = yajl_gen_alloc(NULL);
    json->stream = open_memstream(&json->text, &json->size);
    pc_need_memory(L, json->generator && json->stream);
    yajl_gen_config(json->generator, yajl_gen_print_callback, append, json);
    struct encoding encoding = {.L = L, .generator = json->generator, .is_ascii = true};
    lua_pushnil(L);
    lua_pushvalue(L, VALUE);
    write_value(&encoding, 1);
    pc_need_memory(L, fflush(json->stream) == 0 && !json->has_failed);
    lua_pushlstring(L, json->text, json->size);
    lua_pushboolean(L, encoding.is_ascii);
    return 2;
}
