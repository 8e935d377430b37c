/* Everything that a sampler has collected, as plain data. */
#include "bind/collector.h"
#include "bind/integers.h"
#include "bind/sampler.h"

/* Takes the sampler, an empty table of texts, the time that the profile measured, and how many
 * triggers it has. */
static int push_recording(lua_State *L)
{
    const struct pc_sampler *sampler = lua_touserdata(L, 1);
    pc_push_collected(L, sampler->collector, lua_touserdata(L, 2), (uint64_t)lua_tointeger(L, 3));
    pc_set_words(L, "weights", sampler->collector->weights, (size_t)lua_tointeger(L, 4));
    pc_set_integer(L, "lost_markers", (lua_Integer)sampler->markers.lost);
    pc_set_integer(L, "refused_regions", (lua_Integer)pc_regions_refused());
    lua_pushboolean(L, pc_sampler_was_full(sampler));
    lua_setfield(L, -2, "was_full");
    return 1;
}

/* recording(sampler, how many triggers it has, whether its profile is then to begin anew) */
static int l_recording(lua_State *L)
{
    struct pc_sampler *sampler = pc_check_sampler(L, 1);
    luaL_argcheck(L, (lua_Unsigned)luaL_checkinteger(L, 2) <= PC_MOST_TRIGGERS, 2, "too many");
    bool begins_anew = lua_toboolean(L, 3);
    struct pc_table notes = pc_texts();
    lua_pushcfunction(L, push_recording);
    lua_pushlightuserdata(L, sampler);
    lua_pushlightuserdata(L, &notes);
    struct pc_moment moment = pc_sampler_borrow(sampler);
    lua_pushinteger(L, (lua_Integer)(moment.measured - sampler->collector->earlier));
    lua_pushvalue(L, 2);
    int status = lua_pcall(L, 4, 1, 0);
    if (begins_anew)
        pc_sampler_begin_anew(sampler, moment);
    pc_drain_return(sampler->drain);
    pc_texts_free(&notes);
    return status == LUA_OK ? 1 : lua_error(L);
}

void pc_bind_sampler_recording(lua_State *L)
{
    lua_pushcfunction(L, l_recording);
    lua_setfield(L, -2, "recording");
}
