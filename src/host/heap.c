#include "host/heap.h"

#include "core/simulate/callgrind.h"
#include "host/pool.h"
#include "older/system.h"

#include <lauxlib.h>
#include <setjmp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* Start-up makes some 30,000 small objects and frees few. They are cut from one block, whose pages
 * are mapped many at a time, and whose space is not reused. Then malloc takes over. */
enum { BLOCK = 2 << 20, STRIDE = 128 << 10, LARGEST = 16 << 10, BALLAST = 2 << 20 };

#ifdef __SANITIZE_ADDRESS__
static const bool uses_block = false;
#else
static const bool uses_block = true;
#endif

/* Aligned at run time: _Alignas would add a segment, which hides pcrun's symbols from Valgrind. */
static char room[BLOCK + STRIDE], *block;
static size_t used, mapped;

static void *cut(size_t size)
{
    size = (size + _Alignof(max_align_t) - 1) & ~(_Alignof(max_align_t) - 1);
    if (size > LARGEST || used + size > BLOCK)
        return NULL;
    if (used + size > mapped) {
        (void)madvise(block + mapped, STRIDE, MADV_POPULATE_WRITE);
        mapped += STRIDE;
    }
    used += size;
    return block + used - size;
}

static void *allocate(void *unused, void *old, size_t old_size, size_t size)
{
    (void)unused;
    bool is_cut = old && (uintptr_t)old - (uintptr_t)block < BLOCK;
    if (size == 0) {
        free(is_cut ? NULL : old);
        return NULL;
    }
    if (old && !is_cut)
        return realloc(old, size);
    if (is_cut && size <= old_size)
        return old;
    void *fresh = cut(size);
    fresh = fresh ? fresh : malloc(size);
    return fresh && is_cut ? memcpy(fresh, old, old_size) : fresh;
}

lua_State *pc_heap_new_state(bool is_worker)
{
    if (is_worker && uses_block && pc_pool_open())
        return lua_newstate(pc_pool_allocate, NULL);
    block = room + -(uintptr_t)room % STRIDE;
    lua_State *L = luaL_newstate();
    if (L && pc_callgrind_is_running() && pc_pool_open())
        lua_setallocf(L, pc_pool_allocate, NULL);
    else if (L && uses_block)
        lua_setallocf(L, allocate, NULL);
    return L;
}

static int l_end_start_up(lua_State *L)
{
    if (used <= BLOCK) {
        used = BLOCK + 1;
        lua_gc(L, LUA_GCCOLLECT);
    }
    return 0;
}

static int open_heap(lua_State *L)
{
    static const luaL_Reg functions[] = {{"end_start_up", l_end_start_up}, {NULL, NULL}};
    luaL_newlib(L, functions);
    return 1;
}

static jmp_buf finalized;
/* False while os.exit closes the state, when there is nowhere to jump to. */
static bool skips_freeing;

static int l_last_finalizer(lua_State *L)
{
    (void)L;
    if (skips_freeing)
        longjmp(finalized, 1);
    return 0;
}

void pc_heap_close(lua_State *L)
{
    skips_freeing = uses_block;
    if (!setjmp(finalized))
        lua_close(L);
}

void pc_heap_install(lua_State *L)
{
    /* Finalizers run in the reverse of the order in which they were set, and this is the first. */
    lua_newtable(L);
    lua_pushcfunction(L, l_last_finalizer);
    lua_setfield(L, -2, "__gc");
    lua_pushvalue(L, -1);
    lua_setmetatable(L, -2);
    lua_rawsetp(L, LUA_REGISTRYINDEX, finalized);

    /* The collector waits for the heap to double, and takes untouched ballast for part of it. */
    lua_newuserdatauv(L, BALLAST, 0);
    lua_gc(L, LUA_GCCOLLECT);
    luaL_requiref(L, "pcrun.heap", open_heap, 0);
    lua_pop(L, 2);
}
