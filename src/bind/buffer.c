/* pc.buffer: aligned memory, already touched, to pass to C functions. */
#include "bind/bind.h"
#include "core/regions.h"

#include <stdint.h>
#include <string.h>

#define BUFFER "pcrun.buffer"

enum { CACHE_LINE = 64, PAGE = 4096 };

struct buffer {
    char *bytes; /* within this userdata, and followed by a zero */
    lua_Integer size;
};

static struct buffer *check_buffer(lua_State *L)
{
    struct buffer *buffer = luaL_testudata(L, 1, BUFFER);
    if (!buffer)
        pc_raise(L, "expected a buffer; call its methods with a colon, as in buffer:read()");
    return buffer;
}

/* buffer(size, the name of its region or nil) */
static int l_buffer_new(lua_State *L)
{
    lua_Integer size = luaL_checkinteger(L, 1);
    const char *name = luaL_optstring(L, 2, NULL);
    size_t alignment = size < PAGE ? CACHE_LINE : PAGE;
    struct buffer *buffer = pc_new_object(L, BUFFER, sizeof *buffer + alignment + (size_t)size, 0);
    buffer->bytes = (char *)(((uintptr_t)(buffer + 1) + alignment - 1) & ~(alignment - 1));
    buffer->size = size;
    if (name)
        pc_region_declare(buffer, name, buffer->bytes, (size_t)size);
    return 1;
}

static int l_buffer_forget(lua_State *L)
{
    pc_regions_forget(check_buffer(L));
    return 0;
}

static int l_buffer_size(lua_State *L)
{
    lua_pushinteger(L, check_buffer(L)->size);
    return 1;
}

static int l_buffer_address(lua_State *L)
{
    lua_pushinteger(L, (lua_Integer)check_buffer(L)->bytes);
    return 1;
}

static char *check_range(lua_State *L, lua_Integer offset, lua_Integer length)
{
    const struct buffer *buffer = check_buffer(L);
    if (offset < 0 || length < 0 || offset > buffer->size || length > buffer->size - offset)
        pc_raise(L, "%I bytes at offset %I do not lie within a buffer of %I", length, offset,
                 buffer->size);
    return buffer->bytes + offset;
}

/* buffer:read(offset, length) */
static int l_buffer_read(lua_State *L)
{
    lua_Integer offset = luaL_optinteger(L, 2, 0);
    lua_Integer length = luaL_optinteger(L, 3, offset < 0 ? 0 : check_buffer(L)->size - offset);
    lua_pushlstring(L, check_range(L, offset, length), (size_t)length);
    return 1;
}

/* buffer:write(text, offset) returns the buffer. */
static int l_buffer_write(lua_State *L)
{
    size_t length = 0;
    check_buffer(L);
    const char *text = luaL_checklstring(L, 2, &length);
    memcpy(check_range(L, luaL_optinteger(L, 3, 0), (lua_Integer)length), text, length);
    lua_settop(L, 1);
    return 1;
}

/* After a fork, a first write to each page would fault. */
static int l_touch_buffer(lua_State *L)
{
    const struct buffer *buffer = check_buffer(L);
    volatile char *bytes = buffer->bytes;
    for (lua_Integer at = 0; at < buffer->size; at += PAGE)
        bytes[at] = bytes[at];
    bytes[buffer->size] = 0;
    return 0;
}

void pc_bind_buffer(lua_State *L)
{
    static const luaL_Reg methods[] = {
        {"address", l_buffer_address},
        {"read", l_buffer_read},
        {"write", l_buffer_write},
        {NULL, NULL},
    };
    static const luaL_Reg events[] = {
        {"__len", l_buffer_size}, {"__gc", l_buffer_forget}, {NULL, NULL}};
    static const luaL_Reg functions[] = {
        {"buffer", l_buffer_new}, {"touch_buffer", l_touch_buffer}, {NULL, NULL}};
    luaL_newmetatable(L, BUFFER);
    luaL_setfuncs(L, events, 0);
    luaL_newlib(L, methods);
    lua_setfield(L, -2, "__index");
    lua_pop(L, 1);
    luaL_setfuncs(L, functions, 0);
}
