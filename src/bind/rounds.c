/* The userdata that runs and keeps a comparison's rounds. */
#include "core/bench/rounds.h"

#include "bind/job.h"
#include "bind/meter.h"
#include "bind/running_case.h"
#include "bind/sampler.h"
#include "bind/worker.h"
#include "core/bench/watch.h"

#define ROUNDS "pcrun.rounds"

enum { SLOTS = 1, USER_VALUES = SLOTS };

static struct pc_rounds *check_rounds(lua_State *L)
{
    struct pc_rounds *rounds = luaL_checkudata(L, 1, ROUNDS);
    luaL_argcheck(L, rounds->cases > 0, 1, "closed");
    return rounds;
}

static int l_rounds_close(lua_State *L)
{
    pc_rounds_close(luaL_checkudata(L, 1, ROUNDS));
    return 0;
}

/* Pushes a field of a slot's description. */
static int push_field(lua_State *L, size_t slot, const char *key)
{
    lua_getiuservalue(L, 1, SLOTS);
    lua_rawgeti(L, -1, (lua_Integer)slot + 1);
    int type = lua_getfield(L, -1, key);
    lua_replace(L, -3);
    lua_pop(L, 1);
    return type;
}

/* Done before each run, since a meter or a job may have been closed in between. */
static void fill_slot(lua_State *L, struct pc_slot *slot, size_t index)
{
    int top = lua_gettop(L);
    push_field(L, index, "number");
    slot->number = (uint64_t)lua_tointeger(L, -1);
    if (push_field(L, index, "meter") != LUA_TNIL) {
        slot->meter = pc_is_sampler(L, top + 2) ? &pc_check_sampler(L, top + 2)->meter
                                                : pc_check_meter(L, top + 2);
        slot->word_count = slot->meter->word_count;
        push_field(L, index, "job");
        slot->job = pc_check_job(L, top + 3);
        push_field(L, index, "iterations");
        slot->iterations = pc_check_iterations(L, top + 4);
    } else if (push_field(L, index, "worker") != LUA_TNIL) {
        slot->worker = pc_check_worker(L, top + 3);
        lua_getiuservalue(L, 1, SLOTS);
        lua_rawgeti(L, -1, (lua_Integer)index + 1);
        slot->iterations = (uint64_t)pc_integer_field(L, top + 5, "iterations", 1);
        slot->remote_slot = (uint64_t)pc_integer_field(L, top + 5, "slot", 0);
        slot->word_count = (size_t)pc_integer_field(L, top + 5, "words", 0);
        slot->remote_words = lua_newuserdatauv(L, slot->word_count * sizeof(uint64_t), 0);
        lua_setfield(L, top + 5, "room");
    }
    lua_settop(L, top);
}

static void set_busy(lua_State *L, const struct pc_rounds *rounds, bool busy)
{
    for (size_t i = 0; i < rounds->cases * rounds->passes; i++) {
        if (!rounds->slots[i].meter)
            continue;
        push_field(L, i, "meter");
        if (pc_is_sampler(L, -1))
            pc_set_sampler_busy(L, -1, busy);
        else
            pc_set_meter_busy(rounds->slots[i].meter, busy);
        lua_pop(L, 1);
        pc_set_job_busy(rounds->slots[i].job, busy);
    }
}

struct callback {
    lua_State *L;
    const struct pc_rounds *rounds;
};

/* Calls the slot's run(round). Its error stays on the stack. */
static bool run_in_lua(void *argument, size_t slot)
{
    const struct callback *callback = argument;
    push_field(callback->L, slot, "run");
    lua_pushinteger(callback->L, (lua_Integer)callback->rounds->finished + 1);
    return lua_pcall(callback->L, 1, 0, 0) == LUA_OK;
}

/* rounds:run(most, deadline, running_case?) returns how many rounds there are now. */
static int l_rounds_run(lua_State *L)
{
    struct pc_rounds *rounds = check_rounds(L);
    struct pc_rounds_run run = {.most_rounds = (uint64_t)luaL_checkinteger(L, 2),
                                .deadline = (uint64_t)luaL_checkinteger(L, 3),
                                .running_case =
                                    lua_isnoneornil(L, 4) ? NULL : pc_check_running_case(L, 4),
                                .run_elsewhere = run_in_lua,
                                .argument = &(struct callback){L, rounds}};
    for (size_t i = 0; i < rounds->cases * rounds->passes; i++)
        fill_slot(L, &rounds->slots[i], i);
    set_busy(L, rounds, true);
    enum pc_rounds_end end = pc_rounds_run(rounds, &run);
    set_busy(L, rounds, false);

    if (end == PC_ROUNDS_FAILED && rounds->slots[run.failed_slot].worker) {
        push_field(L, run.failed_slot, "fail");
        lua_call(L, 0, 0);
        pc_raise(L, "a worker gave no answer");
    }
    if (end == PC_ROUNDS_FAILED && !rounds->slots[run.failed_slot].meter)
        return lua_error(L);
    if (end == PC_ROUNDS_FAILED) {
        push_field(L, run.failed_slot, "job");
        pc_raise_if_failed(L, lua_gettop(L));
    }
    if (run.running_case)
        pc_running_case_show(run.running_case, 0, false);
    if (end == PC_ROUNDS_OUT_OF_MEMORY)
        pc_raise(L, "out of memory after %I rounds", (lua_Integer)rounds->finished);
    lua_pushinteger(L, (lua_Integer)rounds->finished);
    return 1;
}

static const struct pc_slot *check_slot(lua_State *L)
{
    const struct pc_rounds *rounds = check_rounds(L);
    size_t index = (size_t)luaL_checkinteger(L, 2) - 1;
    luaL_argcheck(L, index < rounds->cases * rounds->passes, 2, "no such slot");
    return &rounds->slots[index];
}

/* rounds:column(slot, read) lists read(words, span, lost, flags) for each epoch. The table of the
 * meter's words is reused. */
static int l_rounds_column(lua_State *L)
{
    enum { READ = 3, WORDS, COLUMN };
    const struct pc_slot *slot = check_slot(L);
    size_t count = check_rounds(L)->finished, offset = 0;
    lua_settop(L, READ);
    lua_createtable(L, (int)slot->word_count, 0);
    lua_createtable(L, (int)count, 0);
    for (size_t round = 0; round < count; round++) {
        lua_pushvalue(L, READ);
        lua_pushvalue(L, WORDS);
        for (size_t i = 0; i < PC_EPOCH_WORDS; i++)
            lua_pushinteger(L, (lua_Integer)pc_log_next(&slot->log, &offset));
        for (size_t i = 0; i < slot->word_count; i++) {
            lua_pushinteger(L, (lua_Integer)pc_log_next(&slot->log, &offset));
            lua_rawseti(L, WORDS, (lua_Integer)i + 1);
        }
        lua_call(L, 1 + PC_EPOCH_WORDS, 1);
        lua_rawseti(L, COLUMN, (lua_Integer)round + 1);
    }
    return 1;
}

/* rounds:totals(slot) returns the sums of the meter's words, and how many epochs were disturbed. */
static int l_rounds_totals(lua_State *L)
{
    const struct pc_slot *slot = check_slot(L);
    uint64_t *sums = lua_newuserdatauv(L, slot->word_count * sizeof *sums, 0);
    struct pc_disturbances disturbed = pc_slot_totals(slot, sums);
    lua_createtable(L, (int)slot->word_count, 0);
    for (size_t i = 0; i < slot->word_count; i++) {
        lua_pushinteger(L, (lua_Integer)sums[i]);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    lua_newtable(L);
    pc_set_integer(L, "switched", (lua_Integer)disturbed.switched);
    pc_set_integer(L, "migrated", (lua_Integer)disturbed.migrated);
    pc_set_integer(L, "stolen", (lua_Integer)disturbed.stolen);
    return 2;
}

/* rounds(slots, passes, seed). A slot has its case's `number`, and one of: a `meter` or sampler,
 * `job` and `iterations`; a `worker`, its own number for the `slot`, its meter's `words`,
 * `iterations` and a function `fail` that raises; or a function `run`. The slots of a pass stand
 * together. */
static int l_rounds_new(lua_State *L)
{
    luaL_checktype(L, 1, LUA_TTABLE);
    size_t count = lua_rawlen(L, 1), passes = (size_t)luaL_checkinteger(L, 2);
    uint64_t seed = (uint64_t)luaL_checkinteger(L, 3);
    luaL_argcheck(L, count > 0 && passes > 0 && count % passes == 0, 2, "uneven passes");
    struct pc_rounds *rounds = pc_new_object(L, ROUNDS, sizeof *rounds, USER_VALUES);
    lua_pushvalue(L, 1);
    lua_setiuservalue(L, -2, SLOTS);
    if (!pc_rounds_open(rounds, count / passes, passes, seed))
        return luaL_error(L, "not enough memory");
    return 1;
}

void pc_bind_rounds(lua_State *L)
{
    static const luaL_Reg methods[] = {
        {"run", l_rounds_run},
        {"column", l_rounds_column},
        {"totals", l_rounds_totals},
        {NULL, NULL},
    };
    pc_define_type(L, ROUNDS, methods, l_rounds_close);
    lua_pushcfunction(L, l_rounds_new);
    lua_setfield(L, -2, "rounds");
    pc_bind_running_case(L);
}
