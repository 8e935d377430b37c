#include "bind/sampler.h"

#include "bind/collector.h"
#include "bind/job.h"
#include "bind/source.h"
#include "core/job/run.h"
#include "core/runner.h"
#include "core/sampler/total.h"

#include <errno.h>
#include <unistd.h>

#define SAMPLER "pcrun.sampler"

/* The Lua function behind `profile` and `drain`. It gets the sampler, and for the second also true
 * and its argument. */
enum { PROFILER = 1 };

struct box {
    struct pc_sampler *sampler;
    bool busy;
};

bool pc_is_sampler(lua_State *L, int index)
{
    return luaL_testudata(L, index, SAMPLER) != NULL;
}

void pc_set_sampler_busy(lua_State *L, int index, bool busy)
{
    ((struct box *)lua_touserdata(L, index))->busy = busy;
}

static struct box *check_box(lua_State *L, int index)
{
    struct box *box = luaL_testudata(L, index, SAMPLER);
    if (!box)
        pc_raise(L, "expected a sampler; call its methods with a colon, as in s:start()");
    if (box->busy)
        pc_raise(L, "this sampler cannot be used during its own measurement");
    return box;
}

struct pc_sampler *pc_check_sampler(lua_State *L, int index)
{
    struct pc_sampler *sampler = check_box(L, index)->sampler;
    if (!sampler)
        pc_raise(L, "this sampler is closed");
    if (sampler->owner != getpid())
        pc_raise(L, "this sampler belongs to the process that opened it");
    return sampler;
}

struct pc_sampler *pc_check_unbegun_sampler(lua_State *L)
{
    struct pc_sampler *sampler = pc_check_sampler(L, 1);
    luaL_argcheck(L, !sampler->meter.words, 1, "sampler has begun");
    return sampler;
}

size_t pc_check_descriptor(lua_State *L, const struct pc_sampler *sampler, int index)
{
    size_t number = (size_t)luaL_checkinteger(L, index);
    luaL_argcheck(L, number - 1 < sampler->descriptor_count, index, "no such descriptor");
    return number - 1;
}

static struct pc_sampler *check_stopped(lua_State *L, const char *complaint)
{
    struct pc_sampler *sampler = pc_check_sampler(L, 1);
    if (sampler->meter.started)
        pc_raise(L, "%s", complaint);
    return sampler;
}

static int l_sampler_close(lua_State *L)
{
    struct box *box = check_box(L, 1);
    pc_sampler_free(box->sampler);
    box->sampler = NULL;
    return 0;
}

static int l_sampler_start(lua_State *L)
{
    pc_meter_start(&check_stopped(L, "this sampler is already started")->meter);
    return 0;
}

static int l_sampler_stop(lua_State *L)
{
    struct pc_sampler *sampler = pc_check_sampler(L, 1);
    if (!sampler->meter.started)
        pc_raise(L, "this sampler is not started");
    pc_meter_stop(&sampler->meter);
    return 0;
}

static int l_sampler_measure(lua_State *L)
{
    struct pc_sampler *sampler = check_stopped(L, "this sampler is already started");
    if (!pc_is_job(L, 2))
        pc_raise(L, "measure takes a job from workload:prepare(); for a command, use pc.sample");
    struct pc_job *job = pc_check_job(L, 2);
    uint64_t n = pc_check_iterations(L, 3);
    pc_set_sampler_busy(L, 1, true);
    pc_set_job_busy(job, true);
    pc_measure(&sampler->meter, job, n);
    pc_set_job_busy(job, false);
    pc_set_sampler_busy(L, 1, false);
    pc_raise_if_failed(L, 2);
    return 0;
}

static int l_sampler_profile(lua_State *L)
{
    check_stopped(L, "stop this sampler before asking for its profile");
    lua_getiuservalue(L, 1, PROFILER);
    lua_pushvalue(L, 1);
    lua_call(L, 1, 1);
    return 1;
}

static int l_sampler_drain(lua_State *L)
{
    pc_check_sampler(L, 1);
    lua_settop(L, 2);
    lua_getiuservalue(L, 1, PROFILER);
    lua_pushvalue(L, 1);
    lua_pushboolean(L, true);
    lua_pushvalue(L, 2);
    lua_call(L, 3, 1);
    return 1;
}

/* as_source(sampler) closes it, and gives a source of its first trigger's total. */
static int l_as_source(lua_State *L)
{
    struct pc_sampler *sampler = check_stopped(L, "this sampler is already started");
    struct pc_source **slot = pc_push_source_slot(L);
    *slot = pc_total_source(sampler);
    pc_need_memory(L, *slot != NULL);
    check_box(L, 1)->sampler = NULL;
    return 1;
}

/* new(options, the function behind `profile`) */
static int l_sampler_new(lua_State *L)
{
    luaL_checktype(L, 1, LUA_TTABLE);
    luaL_checktype(L, 2, LUA_TFUNCTION);
    struct pc_collector_options options = pc_check_collector_options(L, 1);
    options.walk.own_pid = (uint32_t)getpid();
    options.walk.runner_start = (uintptr_t)pc_runner_start;
    options.walk.runner_end = (uintptr_t)pc_runner_end;
    options.follows_threads = pc_boolean_field(L, 1, "follows_threads");
    options.follows_new_threads = pc_boolean_field(L, 1, "inherit");
    options.omits_callers = pc_boolean_field(L, 1, "omits_callers");
    options.keep_registers = pc_boolean_field(L, 1, "registers");
    options.symbols.debuginfod = pc_boolean_field(L, 1, "debuginfod");
    options.known_symbols = pc_symbols_field(L, 1, "symbols");
    pc_need_elfutils(L);
    struct box *box = pc_new_object(L, SAMPLER, sizeof *box, PROFILER);
    lua_pushvalue(L, 2);
    lua_setiuservalue(L, -2, PROFILER);
    box->sampler = pc_sampler_new(&options);
    return box->sampler ? 1 : pc_push_refusal(L, errno);
}

void pc_bind_sampler(lua_State *L)
{
    static const luaL_Reg methods[] = {
        {"start", l_sampler_start},     {"stop", l_sampler_stop},   {"measure", l_sampler_measure},
        {"profile", l_sampler_profile}, {"drain", l_sampler_drain}, {NULL, NULL},
    };
    pc_define_type(L, SAMPLER, methods, l_sampler_close);
    lua_newtable(L);
    lua_pushcfunction(L, l_sampler_new);
    lua_setfield(L, -2, "new");
    lua_pushcfunction(L, l_as_source);
    lua_setfield(L, -2, "as_source");
    pc_set_string(L, "OWN_THREAD_PREFIX", PC_OWN_THREAD_PREFIX);
    pc_set_integer(L, "MOST_VALUES", PC_MOST_VALUES);
    pc_set_integer(L, "MOST_COLUMNS", PC_MOST_COLUMNS);
    pc_set_integer(L, "MOST_REGIONS", PC_MOST_REGIONS);
    pc_bind_sampler_setup(L);
    pc_bind_sampler_streams(L);
    pc_bind_sampler_recording(L);
    lua_setfield(L, -2, "sampler");
}
