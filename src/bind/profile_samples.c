/* A profile's samples, one at a time. */
#include "bind/integers.h"
#include "bind/profile.h"

static void push_unless_zero(lua_State *L, uint64_t value)
{
    if (value)
        lua_pushinteger(L, (lua_Integer)value);
    else
        lua_pushnil(L);
}

static void push_branch(lua_State *L, const uint64_t *branch)
{
    lua_createtable(L, 0, 6);
    for (size_t field = 0; field <= PC_BRANCH_CYCLES; field++)
        if (branch[field] || field != PC_BRANCH_CYCLES)
            pc_set_integer(L, pc_sample_lists[PC_FIRST_BRANCH_LIST + field].field,
                           (lua_Integer)branch[field]);
    if (branch[PC_BRANCH_MISPREDICTED] || branch[PC_BRANCH_PREDICTED]) {
        lua_pushboolean(L, branch[PC_BRANCH_MISPREDICTED] != 0);
        lua_setfield(L, -2, "mispredicted");
    }
}

static void set_values(lua_State *L, const struct pc_profile *profile,
                       const struct pc_sample_row *sample)
{
    lua_createtable(L, (int)sample->fields[PC_SAMPLE_VALUES], 0);
    for (size_t i = 0; i < sample->fields[PC_SAMPLE_VALUES]; i++) {
        const uint64_t *value = sample->values[i];
        if (value[PC_VALUE_TEXT])
            lua_pushstring(L, pc_text(&profile->tables[PC_TEXTS], (uint32_t)value[PC_VALUE_TEXT]));
        else
            lua_pushinteger(L, (lua_Integer)value[PC_VALUE_NUMBER]);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    lua_setfield(L, -2, "fields");
}

static void push_details(lua_State *L, const struct pc_profile *profile,
                         const struct pc_sample_row *sample)
{
    size_t registers = sample->fields[PC_SAMPLE_REGISTERS];
    size_t branches = sample->fields[PC_SAMPLE_BRANCHES];
    if (!registers && !branches && !sample->fields[PC_SAMPLE_VALUES]) {
        lua_pushnil(L);
        return;
    }
    lua_newtable(L);
    if (sample->fields[PC_SAMPLE_VALUES])
        set_values(L, profile, sample);
    if (registers)
        pc_set_words(L, "registers", sample->registers, registers);
    if (branches) {
        lua_createtable(L, (int)branches, 0);
        for (size_t i = 0; i < branches; i++) {
            push_branch(L, sample->branches[i]);
            lua_rawseti(L, -2, (lua_Integer)i + 1);
        }
        lua_setfield(L, -2, "branches");
    }
}

/* Fills the list that it is given with a sample's deltas. Returns its sum, time, interval, cpu,
 * ip, period, address, latency and { registers, branches, fields }; the last three may be nil. */
static int l_next_sample(lua_State *L)
{
    struct pc_samples_reader *reader = lua_touserdata(L, lua_upvalueindex(2));
    struct pc_sample_row sample;
    luaL_checktype(L, 1, LUA_TTABLE);
    if (!pc_samples_next(reader, &sample))
        return 0;
    for (size_t i = 0; i < reader->columns; i++) {
        lua_pushinteger(L, (lua_Integer)sample.deltas[i]);
        lua_rawseti(L, 1, (lua_Integer)i + 1);
    }
    for (size_t field = 0; field <= PC_SAMPLE_PERIOD; field++)
        lua_pushinteger(L, (lua_Integer)sample.fields[field]);
    push_unless_zero(L, sample.fields[PC_SAMPLE_ADDRESS]);
    push_unless_zero(L, sample.fields[PC_SAMPLE_LATENCY]);
    push_details(L, lua_touserdata(L, lua_upvalueindex(1)), &sample);
    return PC_SAMPLE_LATENCY + 2;
}

int pc_l_profile_samples(lua_State *L)
{
    const struct pc_profile *profile = pc_check_profile(L, 1);
    lua_settop(L, 1);
    pc_samples_read(&profile->samples, lua_newuserdatauv(L, sizeof(struct pc_samples_reader), 0));
    lua_pushcclosure(L, l_next_sample, 2);
    return 1;
}

/* Counts a stack's frames. Given the index of a table of them by number, it also appends each to
 * the list on top. */
static int walk_frames(lua_State *L, const struct pc_profile *profile,
                       const struct pc_stack_row *stack, int frames)
{
    int count = 0;
    for (; stack; stack = pc_callers(profile, stack)) {
        uint32_t frame = pc_innermost_frame(profile, stack->location);
        for (; frame; frame = pc_frame(profile, frame)->inlined_at) {
            count++;
            if (frames) {
                lua_geti(L, frames, frame);
                lua_rawseti(L, -2, count);
            }
        }
    }
    return count;
}

/* stack(sum, frames by number) returns its frames, innermost first, and then its case, trigger and
 * thread. */
int pc_l_profile_stack(lua_State *L)
{
    const struct pc_profile *profile = pc_check_profile(L, 1);
    lua_Integer number = luaL_checkinteger(L, 2);
    luaL_argcheck(L, number > 0 && number <= profile->tables[PC_SUMS].count, 2, "no such sum");
    const struct pc_sum_key *key = pc_profile_row(profile, PC_SUMS, (uint32_t)number);
    lua_createtable(L, walk_frames(L, profile, &key->stack, 0), 0);
    walk_frames(L, profile, &key->stack, 3);
    lua_pushinteger(L, key->case_number);
    lua_pushinteger(L, key->trigger);
    lua_pushinteger(L, key->thread);
    return 4;
}

/* waker_stack(waker, frames by number) returns its frames, innermost first. */
int pc_l_profile_waker_stack(lua_State *L)
{
    const struct pc_profile *profile = pc_check_profile(L, 1);
    lua_Integer number = luaL_checkinteger(L, 2);
    luaL_argcheck(L, number > 0 && number <= profile->tables[PC_WAKERS].count, 2, "no such waker");
    const struct pc_waker_row *waker = pc_profile_row(profile, PC_WAKERS, (uint32_t)number);
    lua_newtable(L);
    walk_frames(L, profile, waker->stack.location ? &waker->stack : NULL, 3);
    return 1;
}

/* kept(case or nil) returns how many samples were kept, and the time of the last. */
int pc_l_profile_kept(lua_State *L)
{
    const struct pc_profile *profile = pc_check_profile(L, 1);
    lua_Integer wanted = luaL_optinteger(L, 2, 0);
    struct pc_integers_reader sums = pc_integers_read(&profile->samples.lists[PC_SAMPLE_SUM]);
    struct pc_integers_reader times = pc_integers_read(&profile->samples.lists[PC_SAMPLE_TIME]);
    lua_Integer count = 0;
    uint64_t last = 0;
    for (size_t i = 0; i < profile->samples.count; i++) {
        const struct pc_sum_key *key = pc_profile_row(profile, PC_SUMS, pc_integers_next(&sums));
        uint64_t time = pc_integers_next(&times);
        if (wanted == 0 || key->case_number == wanted) {
            count++;
            last = time > last ? time : last;
        }
    }
    lua_pushinteger(L, count);
    lua_pushinteger(L, (lua_Integer)last);
    return 2;
}
