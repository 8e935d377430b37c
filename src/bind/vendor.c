#include "bind/bind.h"

void pc_bind_vendor(lua_State *L)
{
    (void)L;
}
