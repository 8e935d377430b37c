/* The userdata behind pc.sampler and pc.sample. */
#ifndef PC_BIND_SAMPLER_H
#define PC_BIND_SAMPLER_H

#include "bind/bind.h"
#include "core/sampler/sampler.h"

bool pc_is_sampler(lua_State *L, int index);
void pc_set_sampler_busy(lua_State *L, int index, bool busy);

/* Raises if it is closed, or in the middle of a measurement. */
struct pc_sampler *pc_check_sampler(lua_State *L, int index);

/* The same, for one that is still being wired up. */
struct pc_sampler *pc_check_unbegun_sampler(lua_State *L);

/* The index of the descriptor whose number, from 1, is at `index`. */
size_t pc_check_descriptor(lua_State *L, const struct pc_sampler *sampler, int index);

/* Each adds its functions to the table on top, which is pcrun.core.sampler. */
void pc_bind_sampler_setup(lua_State *L);
void pc_bind_sampler_streams(lua_State *L);
void pc_bind_sampler_recording(lua_State *L);

#endif
