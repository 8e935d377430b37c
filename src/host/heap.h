/* Lua's memory, arranged so that a short run spends little time on it. */
#ifndef PC_HOST_HEAP_H
#define PC_HOST_HEAP_H

#include <lua.h>
#include <stdbool.h>

/* As luaL_newstate. */
/* A worker's Lua leaves its workload's malloc alone. */
lua_State *pc_heap_new_state(bool is_worker);

/* Puts the first collection off, and adds the module pcrun.heap, whose end_start_up() makes
 * allocation and collection those of stock Lua. It may raise. */
void pc_heap_install(lua_State *L);

/* Runs every finalizer, and leaves the freeing to the process's exit, which is far quicker. */
void pc_heap_close(lua_State *L);

#endif
