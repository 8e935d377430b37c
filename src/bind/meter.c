#include "bind/meter.h"

#include "bind/job.h"
#include "bind/source.h"
#include "core/job/run.h"

#define GROUP "pcrun.group"
#define COUNTER "pcrun.counter"

/* The table of Lua functions behind read, entry and measure, and room to copy the words into. */
enum { DELEGATES = 1, COPY, USER_VALUES = COPY };

struct box {
    struct pc_meter meter;
    const char *noun;
    bool busy;
};

static struct box *check_box(lua_State *L, int index)
{
    struct box *box = luaL_testudata(L, index, GROUP);
    if (!box)
        box = luaL_testudata(L, index, COUNTER);
    if (!box)
        pc_raise(L, "expected a group or counter; call its methods with a colon, as in g:start()");
    if (box->busy)
        pc_raise(L, "this %s cannot be used during its own measurement", box->noun);
    return box;
}

struct pc_meter *pc_check_meter(lua_State *L, int index)
{
    struct box *box = check_box(L, index);
    if (!box->meter.words)
        pc_raise(L, "this %s is closed", box->noun);
    if (pc_meter_is_inherited(&box->meter))
        pc_raise(L, "this %s counts the parent of this isolated case; open it in the workload",
                 box->noun);
    return &box->meter;
}

void pc_set_meter_busy(struct pc_meter *meter, bool busy)
{
    ((struct box *)meter)->busy = busy;
}

static struct pc_meter *check_stopped(lua_State *L)
{
    struct pc_meter *meter = pc_check_meter(L, 1);
    if (meter->started)
        pc_raise(L, "this %s is already started", ((struct box *)meter)->noun);
    return meter;
}

static int l_meter_close(lua_State *L)
{
    pc_meter_close(&check_box(L, 1)->meter);
    return 0;
}

static int l_meter_start(lua_State *L)
{
    struct pc_meter *meter = check_stopped(L);
    meter->words[PC_METER_STARTS_BY_HAND]++;
    pc_meter_start(meter);
    return 0;
}

static int l_meter_stop(lua_State *L)
{
    struct pc_meter *meter = pc_check_meter(L, 1);
    if (!meter->started)
        pc_raise(L, "this %s is not started", ((struct box *)meter)->noun);
    pc_meter_stop(meter);
    return 0;
}

static int l_meter_reset(lua_State *L)
{
    struct pc_meter *meter = pc_check_meter(L, 1);
    pc_meter_reset(meter);
    meter->words[PC_METER_STARTS_BY_HAND] = meter->started;
    return 0;
}

/* The totals so far, also while it is started. The meter is the first argument. */
static void push_words(lua_State *L, const struct pc_meter *meter)
{
    lua_getiuservalue(L, 1, COPY);
    uint64_t *words = lua_touserdata(L, -1);
    lua_pop(L, 1);
    pc_meter_copy(meter, words);
    lua_createtable(L, (int)meter->word_count, 0);
    for (size_t i = 0; i < meter->word_count; i++) {
        lua_pushinteger(L, (lua_Integer)words[i]);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
}

static void push_delegate(lua_State *L, const char *name)
{
    lua_getiuservalue(L, 1, DELEGATES);
    lua_getfield(L, -1, name);
    lua_remove(L, -2);
}

/* Calls a delegate with the words, and whether the meter has yet to be started. */
static int read_through(lua_State *L, const char *name)
{
    const struct pc_meter *meter = pc_check_meter(L, 1);
    push_delegate(L, name);
    push_words(L, meter);
    lua_pushboolean(L, meter->starts == 0);
    lua_call(L, 2, 1);
    return 1;
}

static int l_meter_read(lua_State *L)
{
    return read_through(L, "read");
}

static int l_meter_entry(lua_State *L)
{
    return read_through(L, "entry");
}

static int l_meter_measure(lua_State *L)
{
    struct pc_meter *meter = check_stopped(L);
    if (!pc_is_job(L, 2)) {
        push_delegate(L, "measure");
        lua_insert(L, 1);
        lua_call(L, lua_gettop(L) - 1, LUA_MULTRET);
        return lua_gettop(L);
    }
    struct pc_job *job = pc_check_job(L, 2);
    uint64_t n = pc_check_iterations(L, 3);
    pc_set_meter_busy(meter, true);
    pc_set_job_busy(job, true);
    pc_measure(meter, job, n);
    pc_set_job_busy(job, false);
    pc_set_meter_busy(meter, false);
    if (job->is_cut_short)
        pc_raise(L, "%s was interrupted, and did not return", job->name);
    pc_raise_if_failed(L, 2);
    return 0;
}

/* Moves the sources listed in the table on top into the meter, and leaves pointers in their place.
 */
static void take_sources(lua_State *L, struct pc_meter *meter)
{
    for (int i = 1; lua_rawgeti(L, -1, i) != LUA_TNIL; i++) {
        struct pc_source **slot = pc_check_source_slot(L, -1);
        pc_meter_add(meter, *slot);
        lua_pushlightuserdata(L, *slot);
        *slot = NULL;
        lua_rawseti(L, -3, i);
        lua_pop(L, 1);
    }
    lua_pop(L, 1);
}

/* Replaces each of those pointers by its first word's index in Lua, and puts the meter's at 0. */
static void tell_places(lua_State *L, const struct pc_meter *meter, const uint64_t *first)
{
    for (int i = 1; lua_rawgeti(L, -1, i) != LUA_TNIL; i++) {
        const struct pc_source *source = lua_touserdata(L, -1);
        lua_pushinteger(L, source->words - first + 1);
        lua_rawseti(L, -3, i);
        lua_pop(L, 1);
    }
    lua_pop(L, 1);
    lua_pushinteger(L, meter->words - first + 1);
    lua_rawseti(L, -2, 0);
}

/* meter({ sources, a thread's sources... }, delegates, is a counter). Rewrites the lists as above.
 */
static int l_meter_new(lua_State *L)
{
    luaL_checktype(L, 1, LUA_TTABLE);
    luaL_checktype(L, 2, LUA_TTABLE);
    bool is_counter = lua_toboolean(L, 3);
    size_t threads = lua_rawlen(L, 1) - 1;
    struct box *box = pc_new_object(L, is_counter ? COUNTER : GROUP, sizeof *box, USER_VALUES);
    struct pc_meter *meter = &box->meter;
    box->noun = is_counter ? "counter" : "group";
    lua_pushvalue(L, 2);
    lua_setiuservalue(L, -2, DELEGATES);
    if (threads > 0 && !pc_meter_add_threads(meter, threads))
        return luaL_error(L, "not enough memory");

    for (size_t i = 0; i <= threads; i++) {
        lua_rawgeti(L, 1, (lua_Integer)i + 1);
        take_sources(L, i == 0 ? meter : &meter->thread_meters[i - 1]);
        lua_pop(L, 1);
    }
    if (!pc_meter_finish(meter))
        return luaL_error(L, "not enough memory");
    for (size_t i = 0; i <= threads; i++) {
        lua_rawgeti(L, 1, (lua_Integer)i + 1);
        tell_places(L, i == 0 ? meter : &meter->thread_meters[i - 1], meter->words);
        lua_pop(L, 1);
    }
    lua_newuserdatauv(L, meter->word_count * sizeof *meter->words, 0);
    lua_setiuservalue(L, -2, COPY);
    return 1;
}

static int l_words(lua_State *L)
{
    push_words(L, pc_check_meter(L, 1));
    return 1;
}

/* Makes a meter that has been calibrated read as one that was never started. */
static int l_forget_starts(lua_State *L)
{
    pc_check_meter(L, 1)->starts = 0;
    return 0;
}

static int l_suspend(lua_State *L)
{
    if (!lua_isfunction(L, 1))
        pc_raise(L, "pc.suspend takes a function, which it calls uncounted");
    pc_suspend();
    int status = lua_pcall(L, lua_gettop(L) - 1, LUA_MULTRET, 0);
    pc_resume();
    return status == LUA_OK ? lua_gettop(L) : lua_error(L);
}

void pc_bind_meter(lua_State *L)
{
    static const luaL_Reg counter_methods[] = {
        {"entry", l_meter_entry},
        {"start", l_meter_start},
        {"stop", l_meter_stop},
        {"reset", l_meter_reset},
        {"measure", l_meter_measure},
        {"read", l_meter_read},
        {NULL, NULL},
    };
    static const luaL_Reg functions[] = {{"meter", l_meter_new},
                                         {"words", l_words},
                                         {"forget_starts", l_forget_starts},
                                         {"suspend", l_suspend},
                                         {NULL, NULL}};
    pc_define_type(L, COUNTER, counter_methods, l_meter_close);
    pc_define_type(L, GROUP, counter_methods + 1, l_meter_close);
    luaL_setfuncs(L, functions, 0);
}
