/* Lua's memory, arranged so that a short run spends little time on it. */
#ifndef PC_HOST_HEAP_H
#define PC_HOST_HEAP_H

#include <lua.h>

/* As luaL_newstate. */
lua_State *pc_heap_new_state(void);

/* Puts the first collection off until a few megabytes are in use. It may raise. */
void pc_heap_delay_collection(lua_State *L);

#endif
