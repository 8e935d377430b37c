/* What is known of symbols, for look-ups with no sampling, or for samplers to use in turn. */
#include "bind/bind.h"

#include "core/symbols/symbols.h"

#include <errno.h>

static const char TYPE[] = "pcrun.symbols";

struct handle {
    struct pc_symbols *symbols;
};

/* The text stays on the stack, which keeps it alive. */
static const char *push_string_field(lua_State *L, int index, const char *key, size_t *size)
{
    lua_getfield(L, index, key);
    return lua_tolstring(L, -1, size);
}

static int l_symbols(lua_State *L)
{
    luaL_checktype(L, 1, LUA_TTABLE);
    struct pc_symbols_options options = {.root = push_string_field(L, 1, "root", NULL),
                                         .debuginfod = pc_boolean_field(L, 1, "debuginfod")};
    pc_need_elfutils(L);
    struct handle *handle = pc_new_object(L, TYPE, sizeof *handle, 0);
    handle->symbols = pc_symbols_new(&options);
    return handle->symbols ? 1 : pc_push_refusal(L, ENOMEM);
}

static int l_symbols_close(lua_State *L)
{
    struct handle *handle = luaL_checkudata(L, 1, TYPE);
    pc_symbols_free(handle->symbols);
    handle->symbols = NULL;
    return 0;
}

struct pc_symbols *pc_symbols_field(lua_State *L, int index, const char *key)
{
    lua_getfield(L, index, key);
    const struct handle *handle = luaL_testudata(L, -1, TYPE);
    lua_pop(L, 1);
    return handle ? handle->symbols : NULL;
}

static void set_frame(lua_State *L, const struct pc_source_frame *frame)
{
    pc_set_string(L, "name", frame->name);
    pc_set_string(L, "defined_in", frame->defined_in);
    pc_set_string(L, "file", frame->file);
    if (frame->file)
        pc_set_integer(L, "line", frame->line);
}

/* The innermost line with the outermost function, and then all the frames. */
static void push_code(lua_State *L, struct pc_code code)
{
    struct pc_source_frame whole = code.frames[code.count - 1];
    whole.file = code.frames->file;
    whole.line = code.frames->line;
    lua_newtable(L);
    set_frame(L, &whole);
    pc_set_integer(L, "start", (lua_Integer)code.function_start);
    lua_newtable(L);
    for (size_t i = 0; i < code.count; i++) {
        lua_newtable(L);
        set_frame(L, &code.frames[i]);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    lua_setfield(L, -2, "frames");
}

/* Takes symbols and an identity. One with no path is the kernel's. NULL if memory runs out. */
static struct pc_object *check_object(lua_State *L)
{
    struct handle *handle = luaL_checkudata(L, 1, TYPE);
    luaL_checktype(L, 2, LUA_TTABLE);
    struct pc_object_identity identity = {
        .path = push_string_field(L, 2, "path", NULL),
        .pid = (uint32_t)pc_integer_field(L, 2, "pid", 0),
        .major = (uint32_t)pc_integer_field(L, 2, "major", 0),
        .minor = (uint32_t)pc_integer_field(L, 2, "minor", 0),
        .inode = (uint64_t)pc_integer_field(L, 2, "inode", 0),
        .mapped_at = (uint64_t)pc_integer_field(L, 2, "mapped_at", 0),
    };
    identity.build_id =
        (const uint8_t *)push_string_field(L, 2, "build_id", &identity.build_id_size);
    luaL_argcheck(L, handle->symbols, 1, "closed");
    return identity.path ? pc_symbols_object(handle->symbols, &identity)
                         : pc_symbols_kernel(handle->symbols);
}

/* symbols:find(identity, offset) */
static int l_symbols_find(lua_State *L)
{
    uint64_t offset = (uint64_t)luaL_checkinteger(L, 3);
    struct pc_object *object = check_object(L);
    struct pc_code code = object ? pc_object_code(object, offset) : (struct pc_code){0};
    if (code.count == 0)
        return pc_push_refusal(L, ENOMEM);

    push_code(L, code);
    pc_set_string(L, "build_id", pc_object_build_id(object));
    pc_set_string(L, "object", pc_object_name(object));
    pc_set_string(L, "note", pc_object_note(object));
    return 1;
}

/* Takes the list and a struct pc_entry. */
static int append_entry(lua_State *L)
{
    const struct pc_entry *entry = lua_touserdata(L, 2);
    lua_createtable(L, 0, 4);
    pc_set_string(L, "symbol", entry->symbol);
    pc_set_string(L, "name", entry->name);
    pc_set_integer(L, "offset", (lua_Integer)entry->offset);
    pc_set_string(L, "kind",
                  entry->is_indirect      ? "indirect"
                  : entry->is_old_version ? "old"
                                          : NULL);
    lua_rawseti(L, 1, (lua_Integer)lua_rawlen(L, 1) + 1);
    return 0;
}

/* It must not raise, since files are open. A failure leaves its error in place of the list. */
static void visit_entry(void *context, const struct pc_entry *entry)
{
    lua_State *L = context;
    if (!lua_istable(L, -1))
        return;
    lua_pushcfunction(L, append_entry);
    lua_pushvalue(L, -2);
    lua_pushlightuserdata(L, (void *)entry);
    lua_pcall(L, 2, 0, 0);
}

/* symbols:entries(identity) lists every function's { symbol, name, offset, kind }. */
static int l_symbols_entries(lua_State *L)
{
    struct pc_object *object = check_object(L);
    pc_need_memory(L, object != NULL);
    lua_newtable(L);
    pc_object_entries(object, visit_entry, L);
    return lua_istable(L, -1) ? 1 : lua_error(L);
}

/* symbols:is_also_inlined(identity, offset) */
static int l_symbols_is_also_inlined(lua_State *L)
{
    uint64_t offset = (uint64_t)luaL_checkinteger(L, 3);
    struct pc_object *object = check_object(L);
    lua_pushboolean(L, object && pc_object_is_also_inlined(object, offset));
    return 1;
}

void pc_bind_symbols(lua_State *L)
{
    static const luaL_Reg methods[] = {{"find", l_symbols_find},
                                       {"entries", l_symbols_entries},
                                       {"is_also_inlined", l_symbols_is_also_inlined},
                                       {NULL, NULL}};
    pc_define_type(L, TYPE, methods, l_symbols_close);
    lua_pushcfunction(L, l_symbols);
    lua_setfield(L, -2, "symbols");
}
