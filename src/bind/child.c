#include "bind/bind.h"

void pc_bind_child(lua_State *L)
{
    (void)L;
}
