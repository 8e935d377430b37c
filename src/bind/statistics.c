#include "bind/bind.h"

void pc_bind_statistics(lua_State *L)
{
    (void)L;
}
