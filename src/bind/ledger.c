#include "bind/ledger.h"

#include "bind/source.h"
#include "core/heap/source.h"

#include <errno.h>
#include <string.h>
#include <sys/prctl.h>

#define LEDGER "pcrun.ledger"

struct pc_heap *pc_check_ledger(lua_State *L, int index)
{
    struct pc_heap **heap = luaL_checkudata(L, index, LEDGER);
    luaL_argcheck(L, *heap, index, "the ledger is closed");
    return *heap;
}

static const struct pc_heap_host *check_host(lua_State *L)
{
    if (!pc_heap_host())
        luaL_error(L, "the heap's library is not loaded");
    return pc_heap_host();
}

static int l_ledger_close(lua_State *L)
{
    struct pc_heap **heap = luaL_checkudata(L, 1, LEDGER);
    pc_heap_release(*heap);
    *heap = NULL;
    return 0;
}

/* ledger(library, { finds_peak, inherits, memory, a period or 0 for each event... }) */
static int l_ledger(lua_State *L)
{
    luaL_checktype(L, 2, LUA_TTABLE);
    struct pc_heap_options options = {
        .finds_peak = pc_boolean_field(L, 2, "finds_peak"),
        .inherits = pc_boolean_field(L, 2, "inherits"),
        .sample_bytes = (size_t)pc_integer_field(L, 2, "memory", 0),
    };
    options.library = luaL_checklstring(L, 1, &options.library_size);
    for (int event = 0; event < PC_HEAP_EVENTS; event++) {
        lua_rawgeti(L, 2, event + 1);
        options.periods[event] = (uint64_t)lua_tointeger(L, -1);
    }
    struct pc_heap **heap = pc_new_object(L, LEDGER, sizeof(struct pc_heap *), 0);
    *heap = pc_heap_open(&options);
    return *heap ? 1 : pc_push_refusal(L, errno);
}

/* What to preload. Nothing if no child could open it, as when pcrun has been given a capability. */
static int l_ledger_path(lua_State *L)
{
    const struct pc_heap *heap = pc_check_ledger(L, 1);
    lua_pushstring(L, prctl(PR_GET_DUMPABLE) == 1 ? heap->ledger->path : NULL);
    return 1;
}

static int l_ledger_expect(lua_State *L)
{
    pc_heap_expect(pc_check_ledger(L, 1), luaL_checkstring(L, 2));
    return 0;
}

static int l_ledger_expect_no_more(lua_State *L)
{
    pc_check_ledger(L, 1)->has_no_process = true;
    return 0;
}

/* ledger:inspect(a loaded file, or nil for the process) */
static int l_ledger_inspect(lua_State *L)
{
    struct pc_ledger *ledger = pc_check_ledger(L, 1)->ledger;
    const char *path = luaL_optstring(L, 2, NULL);
    check_host(L)->inspect(ledger, path);
    return 0;
}

static int l_ledger_obstacle(lua_State *L)
{
    static const char *const names[] = {
        [PC_HEAP_NOT_LOADED] = "not loaded",
        [PC_HEAP_OWN_MALLOC] = "own malloc",
        [PC_HEAP_OWN_NEW] = "own new",
        [PC_HEAP_GO] = "go",
        [PC_HEAP_RUST] = "rust",
        [PC_HEAP_LATE_LIBRARY] = "late library",
        [PC_HEAP_EARLY_CHILD] = "early child",
        [PC_HEAP_NO_ROOM] = "no room",
    };
    const char *culprit;
    enum pc_heap_obstacle obstacle = pc_heap_obstacle(pc_check_ledger(L, 1), &culprit);
    if (obstacle == PC_HEAP_CLEAR)
        return 0;
    lua_pushstring(L, names[obstacle <= PC_HEAP_NO_ROOM ? obstacle : PC_HEAP_NO_ROOM]);
    lua_pushlstring(L, culprit, strnlen(culprit, PC_LEDGER_NAME));
    return 2;
}

/* A profile's times are from the next start. */
static int l_ledger_forget_starts(lua_State *L)
{
    struct pc_heap *heap = pc_check_ledger(L, 1);
    heap->began = heap->ended = 0;
    return 0;
}

static int l_ledger_peak(lua_State *L)
{
    lua_pushinteger(L, pc_check_ledger(L, 1)->ledger->peak);
    return 1;
}

static int l_ledger_source(lua_State *L)
{
    static const char *const roles[] = {"command", "own", "team", "member", NULL};
    struct pc_heap *heap = pc_check_ledger(L, 1);
    enum pc_heap_role role = (enum pc_heap_role)luaL_checkoption(L, 2, NULL, roles);
    if (role != PC_HEAP_OF_COMMAND)
        check_host(L);
    struct pc_source **slot = pc_push_source_slot(L);
    *slot = pc_heap_source(heap, role);
    pc_need_memory(L, *slot != NULL);
    return 1;
}

/* Returns true, or nil and why not. */
static int l_load_heap_library(lua_State *L)
{
    size_t size;
    const char *library = luaL_checklstring(L, 1, &size);
    const char *problem = pc_heap_load_host(library, size);
    lua_pushboolean(L, !problem);
    lua_pushstring(L, problem);
    return 2;
}

static int l_redirect_allocations(lua_State *L)
{
    (lua_toboolean(L, 1) ? check_host(L)->redirect : check_host(L)->restore)();
    return 0;
}

void pc_bind_ledger(lua_State *L)
{
    static const luaL_Reg methods[] = {
        {"path", l_ledger_path},
        {"expect", l_ledger_expect},
        {"expect_no_more", l_ledger_expect_no_more},
        {"forget_starts", l_ledger_forget_starts},
        {"inspect", l_ledger_inspect},
        {"obstacle", l_ledger_obstacle},
        {"peak", l_ledger_peak},
        {"recording", pc_l_ledger_recording},
        {"source", l_ledger_source},
        {NULL, NULL},
    };
    static const luaL_Reg functions[] = {
        {"ledger", l_ledger},
        {"load_heap_library", l_load_heap_library},
        {"redirect_allocations", l_redirect_allocations},
        {NULL, NULL},
    };
    pc_define_type(L, LEDGER, methods, l_ledger_close);
    luaL_setfuncs(L, functions, 0);
}
