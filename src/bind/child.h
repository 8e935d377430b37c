/* The parts of pcrun.core that pc_bind_child adds beside the launcher. */
#ifndef PC_BIND_CHILD_H
#define PC_BIND_CHILD_H

#include "bind/bind.h"

void pc_bind_channel(lua_State *L);
void pc_bind_interrupt(lua_State *L);

#endif
