#include "bind/bind.h"

void pc_bind_sampler(lua_State *L)
{
    (void)L;
}
