#include "bind/bind.h"

void pc_bind_symbols(lua_State *L)
{
    (void)L;
}
