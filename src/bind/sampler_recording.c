/* Everything that a sampler has collected, as plain data. */
#include "bind/integers.h"
#include "bind/profile.h"
#include "bind/sampler.h"
#include "core/collector/names.h"

static void set_word(lua_State *L, const char *key, uint64_t word)
{
    pc_set_integer(L, key, (lua_Integer)word);
}

static void set_counts(lua_State *L, const struct pc_sampler *sampler)
{
    const struct pc_collector *collector = sampler->collector;
    set_word(L, "sample_bytes", collector->profile.samples.bytes);
    set_word(L, "lost_records", collector->counts.lost_records);
    set_word(L, "lost_in_hardware", collector->counts.lost_in_hardware);
    set_word(L, "throttled", collector->counts.throttled);
    set_word(L, "malformed", collector->counts.malformed);
    set_word(L, "without_callers", collector->counts.without_callers);
    set_word(L, "truncated", collector->walker.truncated);
    set_word(L, "too_deep", collector->walker.too_deep);
    set_word(L, "most_frames", collector->walker.most_frames);
    set_word(L, "lost_markers", sampler->markers.lost);
    set_word(L, "refused_regions", pc_regions_refused());
    lua_pushboolean(L, pc_sampler_was_full(sampler));
    lua_setfield(L, -2, "was_full");
}

void pc_set_slices(lua_State *L, const struct pc_timeline *timeline, uint64_t measured)
{
    set_word(L, "slice_length", timeline->length);
    lua_newtable(L);
    for (size_t i = 0; i <= measured / timeline->length; i++) {
        const uint64_t *figures = timeline->words + (i * timeline->words_each);
        lua_newtable(L);
        set_word(L, "samples", figures[PC_FIGURE_SAMPLES]);
        set_word(L, "weight", figures[PC_FIGURE_WEIGHT]);
        pc_set_words(L, "counts", figures + PC_FIGURE_COLUMNS,
                     timeline->words_each - PC_FIGURE_COLUMNS);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    lua_setfield(L, -2, "slices");
}

/* Takes the sampler, an empty table of texts, the time that the profile measured, and how many
 * triggers it has. */
static int push_recording(lua_State *L)
{
    const struct pc_sampler *sampler = lua_touserdata(L, 1);
    struct pc_table *notes = lua_touserdata(L, 2);
    uint64_t measured = (uint64_t)lua_tointeger(L, 3);
    if (!pc_collector_name(sampler->collector, notes))
        pc_raise(L, "there is not enough memory for this profile");
    lua_newtable(L);
    set_counts(L, sampler);
    set_word(L, "measured", measured);
    pc_set_words(L, "weights", sampler->collector->weights, (size_t)lua_tointeger(L, 4));
    pc_set_slices(L, &sampler->collector->timeline, measured);
    pc_push_texts(L, notes);
    lua_setfield(L, -2, "notes");
    pc_push_profile_tables(L, &sampler->collector->profile);
    lua_setfield(L, -2, "tables");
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
