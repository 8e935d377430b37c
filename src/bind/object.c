/* Object files as the dynamic loader sees them. A library is never unloaded: jobs, watchpoints and
 * profiles all keep addresses inside it. */
#include "bind/bind.h"
#include "core/job/exports.h"
#include "core/job/float_mode.h"

#include <dlfcn.h>
#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPORTS "pcrun.exports"

static const char *const kinds[] = {[PC_EXPORT_FUNCTION] = "function",
                                    [PC_EXPORT_VARIABLE] = "variable",
                                    [PC_EXPORT_THREAD_LOCAL] = "thread-local variable",
                                    [PC_IMPORT] = "import"};

/* A namespace has a C library of its own, which exit() knows nothing of. */
static void flush_namespace(int status, void *handle)
{
    (void)status;
    int (*flush)(FILE *) = (int (*)(FILE *))dlsym(handle, "fflush");
    if (flush)
        flush(NULL);
}

/* open_library(path, or nil for pcrun itself, how, handle of one whose namespace to join) returns a
 * handle, the file that was loaded, and the floating-point mode that its constructors chose, if
 * any. They may not keep it. */
static int l_open_library(lua_State *L)
{
    static const char *const ways[] = {"private", "namespace", "own names first",
                                       "global",  "if loaded", NULL};
    static const int flags_of[] = {0, 0, RTLD_DEEPBIND, RTLD_GLOBAL, RTLD_NOLOAD};
    const char *path = luaL_optstring(L, 1, NULL);
    int way = luaL_checkoption(L, 2, "private", ways), flags = RTLD_NOW | flags_of[way];
    bool is_apart = strcmp(ways[way], "namespace") == 0;
    Lmid_t space = LM_ID_NEWLM;
    if (lua_islightuserdata(L, 3))
        dlinfo(lua_touserdata(L, 3), RTLD_DI_LMID, &space);
    uint64_t usual = pc_float_mode();
    void *handle = is_apart ? dlmopen(space, path, flags) : dlopen(path, flags);
    uint64_t chosen = pc_float_mode_enter(usual);
    if (!handle) {
        luaL_pushfail(L);
        lua_pushstring(L, dlerror());
        return 2;
    }
    if (is_apart)
        on_exit(flush_namespace, handle);
    lua_pushlightuserdata(L, handle);
    lua_pushstring(L, pc_export_file(handle));
    if (chosen == usual)
        return 2;
    lua_pushinteger(L, (lua_Integer)chosen);
    return 3;
}

/* find_symbol(handle, name) returns its address, kind and size. */
static int l_find_symbol(lua_State *L)
{
    luaL_checktype(L, 1, LUA_TLIGHTUSERDATA);
    const void *address = dlsym(lua_touserdata(L, 1), luaL_checkstring(L, 2));
    if (!address)
        return 0;
    size_t size = 0;
    lua_pushinteger(L, (lua_Integer)address);
    lua_pushstring(L, kinds[pc_export_kind(address, &size)]);
    lua_pushinteger(L, (lua_Integer)size);
    return 3;
}

static int l_exports_close(lua_State *L)
{
    pc_exports_close(luaL_checkudata(L, 1, EXPORTS));
    return 0;
}

/* Pushes the open file, which is closed when the function returns. Null if it is not ELF. */
static struct pc_exports *push_exports(lua_State *L)
{
    const char *path = luaL_checkstring(L, 1);
    pc_need_elfutils(L);
    struct pc_exports *exports = pc_new_object(L, EXPORTS, sizeof *exports, 0);
    lua_toclose(L, -1);
    return pc_exports_open(exports, path) ? exports : NULL;
}

static void set_flag(lua_State *L, const char *key, bool value)
{
    if (value) {
        lua_pushboolean(L, 1);
        lua_setfield(L, -2, key);
    }
}

/* dynamic_symbols(path) returns { kind, size, offset, is_weak, is_unique } by name. */
static int l_dynamic_symbols(lua_State *L)
{
    struct pc_exports *exports = push_exports(L);
    lua_newtable(L);
    for (struct pc_export symbol; exports && pc_exports_next(exports, &symbol);) {
        lua_createtable(L, 0, 4);
        pc_set_string(L, "kind", kinds[symbol.kind]);
        pc_set_integer(L, "size", (lua_Integer)symbol.size);
        pc_set_integer(L, "offset", (lua_Integer)symbol.offset);
        set_flag(L, "is_weak", symbol.is_weak);
        set_flag(L, "is_unique", symbol.is_unique);
        lua_setfield(L, -2, symbol.name);
    }
    return 1;
}

/* build_id(path) returns its bytes, which may be none, or nothing if the file is not ELF. */
static int l_build_id(lua_State *L)
{
    const struct pc_exports *exports = push_exports(L);
    const void *bytes = "";
    if (!exports)
        return 0;
    size_t size = pc_exports_build_id(exports, &bytes);
    lua_pushlstring(L, bytes, size);
    return 1;
}

/* dynamic_names(path) returns its soname and its own search path, either of which may be nil. */
static int l_dynamic_names(lua_State *L)
{
    const struct pc_exports *exports = push_exports(L);
    if (!exports)
        return 0;
    const char *search_path = pc_exports_text(exports, DT_RUNPATH);
    lua_pushstring(L, pc_exports_text(exports, DT_SONAME));
    lua_pushstring(L, search_path ? search_path : pc_exports_text(exports, DT_RPATH));
    return 2;
}

static int l_text_at(lua_State *L)
{
    lua_pushstring(L, (const char *)luaL_checkinteger(L, 1));
    return 1;
}

static int l_loader_file(lua_State *L)
{
    lua_pushstring(L, pc_loader_file());
    return 1;
}

void pc_bind_object(lua_State *L)
{
    static const luaL_Reg functions[] = {
        {"open_library", l_open_library},
        {"find_symbol", l_find_symbol},
        {"dynamic_symbols", l_dynamic_symbols},
        {"dynamic_names", l_dynamic_names},
        {"build_id", l_build_id},
        {"text_at", l_text_at},
        {"loader_file", l_loader_file},
        {NULL, NULL},
    };
    pc_define_type(L, EXPORTS, &(luaL_Reg){NULL, NULL}, l_exports_close);
    luaL_setfuncs(L, functions, 0);
}
