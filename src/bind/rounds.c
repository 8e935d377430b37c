#include "bind/bind.h"

void pc_bind_rounds(lua_State *L)
{
    (void)L;
}
