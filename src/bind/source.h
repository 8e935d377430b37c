/* A source on its way from Lua to a meter, and events as the kernel takes them. */
#ifndef PC_BIND_SOURCE_H
#define PC_BIND_SOURCE_H

#include "bind/bind.h"
#include "core/source/source.h"

#include <linux/perf_event.h>

/* Pushes a userdata that closes the source stored in the slot returned, unless a meter takes it. */
struct pc_source **pc_push_source_slot(lua_State *L);
struct pc_source **pc_check_source_slot(lua_State *L, int index);

/* From an encoding's `attr` table. Every other field is zero. */
struct perf_event_attr pc_check_attr(lua_State *L, int index);

/* A text of the table at `index`, or NULL. It lasts as long as the table holds it. */
const char *pc_attr_text(lua_State *L, int index, const char *key);

#endif
