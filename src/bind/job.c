#include "bind/job.h"

#include "core/job/evictor.h"
#include "core/job/latency.h"
#include "core/job/run.h"
#include "core/job/team.h"
#include "core/simulate/callgrind.h"

#include <errno.h>
#include <string.h>

#define JOB "pcrun.job"

enum { SPECIFICATION = PC_JOB_STATE + 1, USER_VALUES = SPECIFICATION };

struct box {
    struct pc_job job;
    struct pc_latency latency;
    bool is_open, busy;
    struct pc_parameter parameters[];
};

bool pc_is_job(lua_State *L, int index)
{
    return luaL_testudata(L, index, JOB) != NULL;
}

static struct box *check_idle(lua_State *L, int index)
{
    struct box *box = luaL_testudata(L, index, JOB);
    if (!box)
        pc_raise(L, "expected a job; call its methods with a colon, as in job:run(10)");
    if (box->busy)
        pc_raise(L, "this job cannot be used while it is running");
    return box;
}

static struct box *check_open(lua_State *L, int index)
{
    struct box *box = check_idle(L, index);
    if (!box->is_open)
        pc_raise(L, "this job is closed");
    return box;
}

struct pc_job *pc_check_job(lua_State *L, int index)
{
    struct box *box = check_open(L, index);
    pc_raise_if_failed(L, index);
    return &box->job;
}

void pc_set_job_busy(struct pc_job *job, bool busy)
{
    ((struct box *)job)->busy = busy;
}

void pc_raise_if_failed(lua_State *L, int index)
{
    struct pc_job *job = lua_touserdata(L, index);
    if (!job->failed)
        return;
    /* A Lua job's error waits on its own thread, and is thrown once. */
    if (lua_getiuservalue(L, index, PC_JOB_STATE) == LUA_TTHREAD) {
        job->failed = false;
        lua_xmove(lua_tothread(L, -1), L, 1);
        lua_error(L);
    }
    pc_raise(L, "%s: %s", job->name, job->failure);
}

uint64_t pc_check_iterations(lua_State *L, int index)
{
    if (lua_isnoneornil(L, index))
        return 1;
    lua_Integer n = lua_type(L, index) == LUA_TNUMBER ? lua_tointeger(L, index) : 0;
    if (n < 1)
        pc_raise(L, "the number of iterations must be a whole number of 1 or more, not %s",
                 luaL_tolstring(L, index, NULL));
    return (uint64_t)n;
}

/* The string stays valid for as long as the table on top does. */
static const char *string_field(lua_State *L, const char *key)
{
    lua_getfield(L, -1, key);
    const char *text = luaL_checkstring(L, -1);
    lua_pop(L, 1);
    return text;
}

static struct pc_parameter read_parameter(lua_State *L)
{
    struct pc_parameter parameter = {.name = string_field(L, "name"),
                                     .text = string_field(L, "text")};
    parameter.has_integer = lua_getfield(L, -1, "integer") != LUA_TNIL;
    parameter.integer = lua_tointeger(L, -1);
    parameter.has_number = lua_getfield(L, -2, "number") != LUA_TNIL;
    parameter.number = lua_tonumber(L, -1);
    lua_pop(L, 2);
    return parameter;
}

struct pc_job *pc_push_job(lua_State *L, int index)
{
    luaL_checktype(L, index, LUA_TTABLE);
    lua_getfield(L, index, "parameters");
    size_t count = lua_rawlen(L, -1);
    struct box *box =
        pc_new_object(L, JOB, sizeof *box + count * sizeof *box->parameters, USER_VALUES);
    for (size_t i = 0; i < count; i++) {
        lua_rawgeti(L, -2, (lua_Integer)i + 1);
        box->parameters[i] = read_parameter(L);
        lua_pop(L, 1);
    }
    struct pc_job *job = &box->job;
    job->parameters = box->parameters;
    job->parameter_count = count;
    job->latency = &box->latency;
    job->context.seed = (uint64_t)pc_integer_field(L, index, "seed", 0);
    job->context.threads = 1;
    job->has_float_mode = lua_getfield(L, index, "float_mode") != LUA_TNIL;
    job->float_mode = (uint64_t)lua_tointeger(L, -1);
    lua_pop(L, 1);
    job->items = (uint64_t)pc_integer_field(L, index, "items", 0);
    job->bytes = (uint64_t)pc_integer_field(L, index, "bytes", 0);
    job->returned_mask = (uint64_t)pc_integer_field(L, index, "returned_mask", 0);
    lua_pushvalue(L, index);
    job->name = string_field(L, "name");
    lua_setiuservalue(L, -2, SPECIFICATION);

    size_t evict = (size_t)pc_integer_field(L, index, "evict", 0);
    job->evictor = evict ? pc_evictor_get(evict) : NULL;
    if (evict && !job->evictor)
        pc_raise(L, "cold: cannot map %I bytes to evict the caches with: %s", (lua_Integer)evict,
                 strerror(errno));
    return job;
}

static void tear_down(struct box *box)
{
    box->is_open = false;
    if (box->job.team)
        pc_team_teardown(&box->job);
    else if (box->job.context.host)
        pc_guard_teardown(&box->job);
    pc_latency_close(&box->latency);
}

static int set_up_team(lua_State *L, struct pc_job *job)
{
    size_t count = lua_rawlen(L, -1);
    int *cpus = lua_newuserdatauv(L, count * sizeof *cpus, 0);
    for (size_t i = 0; i < count; i++) {
        lua_rawgeti(L, -2, (lua_Integer)i + 1);
        cpus[i] = (int)lua_tointeger(L, -1);
        lua_pop(L, 1);
    }
    return pc_team_setup(job, cpus, count);
}

int pc_begin_job(lua_State *L)
{
    int index = lua_gettop(L), error = 0;
    struct box *box = lua_touserdata(L, index);
    lua_getiuservalue(L, index, SPECIFICATION);
    if (lua_getfield(L, -1, "cpus") == LUA_TTABLE)
        error = set_up_team(L, &box->job);
    else
        pc_guard_setup(&box->job);
    box->is_open = true;
    if (error || box->job.failed)
        tear_down(box);
    if (error)
        pc_raise(L, "%s: cannot start its threads: %s", box->job.name,
                 error == EAGAIN ? "out of memory or of processes (ulimit -v, ulimit -u)"
                                 : strerror(error));
    pc_raise_if_failed(L, index);
    lua_settop(L, index);
    return 1;
}

static int l_job_close(lua_State *L)
{
    struct box *box = check_idle(L, 1);
    if (!box->is_open)
        return 0;
    bool had_failed = box->job.failed;
    lua_getiuservalue(L, 1, SPECIFICATION);
    int status = LUA_OK;
    if (lua_getfield(L, -1, "before_close") == LUA_TFUNCTION) {
        lua_pushvalue(L, 1);
        status = lua_pcall(L, 1, 0, 0);
    }
    pc_job_conclude(&box->job);
    tear_down(box);
    if (status != LUA_OK)
        return lua_error(L);
    lua_getiuservalue(L, 1, SPECIFICATION);
    if (lua_getfield(L, -1, "teardown") == LUA_TFUNCTION)
        lua_call(L, 0, 0);
    if (!had_failed)
        pc_raise_if_failed(L, 1);
    return 0;
}

static int l_job_run(lua_State *L)
{
    struct pc_job *job = pc_check_job(L, 1);
    uint64_t n = pc_check_iterations(L, 2);
    pc_set_job_busy(job, true);
    pc_callgrind_wake(); /* so that a warm-up fills the simulated caches */
    pc_job_run(job, n);
    pc_set_job_busy(job, false);
    pc_raise_if_failed(L, 1);
    return 0;
}

static void set_texts(lua_State *L, const char *key, const char *first, size_t size, size_t count)
{
    lua_createtable(L, (int)count, 0);
    for (size_t i = 0; i < count; i++) {
        lua_pushstring(L, first + i * size);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    lua_setfield(L, -2, key);
}

static void set_returned(lua_State *L, const struct pc_returned *returned)
{
    uint64_t values[PC_RETURNED_MOST];
    size_t count = pc_returned_list(returned, values);
    lua_createtable(L, (int)count, 0);
    for (size_t i = 0; i < count; i++) {
        lua_pushinteger(L, (lua_Integer)values[i]);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    lua_setfield(L, -2, "returned");
}

static void push_statements(lua_State *L, const struct pc_job *job)
{
    lua_newtable(L);
    if (job->items)
        pc_set_integer(L, "items", (lua_Integer)job->items);
    if (job->bytes)
        pc_set_integer(L, "bytes", (lua_Integer)job->bytes);
    if (job->returned_mask)
        set_returned(L, &job->returned);
    if (job->has_answer)
        pc_set_integer(L, "answer", (lua_Integer)job->answer);
    if (job->conclusion && *job->conclusion)
        pc_set_string(L, "conclusion", job->conclusion);
    set_texts(L, "notes", *job->notes, sizeof *job->notes, job->note_count);
    set_texts(L, "asked", *job->asked, sizeof *job->asked, job->asked_count);
}

/* Passes what each thread's workload has said, and how it read its parameters, to the
 * specification's `describe`. */
static int l_job_info(lua_State *L)
{
    static const char *const readings[] = {[PC_READ_AS_INTEGER] = "integer",
                                           [PC_READ_AS_NUMBER] = "number",
                                           [PC_READ_AS_STRING] = "text"};
    struct pc_job *job = &check_open(L, 1)->job;
    if (pc_job_concludes(job)) {
        pc_job_conclude(job);
        pc_raise_if_failed(L, 1);
    }
    lua_getiuservalue(L, 1, SPECIFICATION);
    lua_getfield(L, -1, "describe");
    lua_newtable(L);
    for (size_t i = 0; i < (job->team ? pc_team_size(job->team) : 1); i++) {
        push_statements(L, job->team ? pc_team_job(job->team, i) : job);
        if (job->team)
            pc_set_integer(L, "tid", pc_team_tid(job->team, i));
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    lua_newtable(L);
    for (size_t i = 0; i < job->parameter_count; i++)
        if (job->parameters[i].read_as != PC_UNREAD)
            pc_set_string(L, job->parameters[i].name, readings[job->parameters[i].read_as]);
    lua_call(L, 2, 1);
    return 1;
}

/* job:time_calls(iterations) has each later epoch time that many calls besides. */
static int l_job_time_calls(lua_State *L)
{
    struct pc_job *job = pc_check_job(L, 1);
    uint64_t iterations = pc_check_iterations(L, 2);
    pc_latency_close(job->latency);
    if (!pc_latency_open(job->latency, job->team ? pc_team_size(job->team) : 1, iterations))
        pc_raise(L, "%s: no memory for the times of its calls", job->name);
    return 0;
}

static void push_histogram(lua_State *L, const struct pc_histogram *histogram)
{
    lua_newtable(L);
    pc_set_integer(L, "least", (lua_Integer)histogram->least);
    pc_set_integer(L, "most", (lua_Integer)histogram->most);
    lua_newtable(L);
    lua_newtable(L);
    lua_Integer used = 0;
    for (size_t i = 0; i <= pc_histogram_bucket(histogram->most); i++) {
        if (histogram->buckets[i] == 0)
            continue;
        lua_pushinteger(L, (lua_Integer)pc_histogram_middle(i));
        lua_rawseti(L, -3, ++used);
        lua_pushinteger(L, (lua_Integer)histogram->buckets[i]);
        lua_rawseti(L, -2, used);
    }
    lua_setfield(L, -3, "counts");
    lua_setfield(L, -2, "durations");
}

/* job:timed_calls() gives a pcrun.TimedCalls. */
static int l_job_timed_calls(lua_State *L)
{
    const struct pc_latency *latency = &check_open(L, 1)->latency;
    struct pc_clock_traits clock = pc_latency_try_clock();
    lua_newtable(L);
    pc_set_integer(L, "clock_cost", (lua_Integer)clock.cost);
    pc_set_integer(L, "clock_step", (lua_Integer)clock.step);
    pc_set_integer(L, "preempted", (lua_Integer)latency->preempted);
    lua_newtable(L);
    /* The last is empty if a signal cut its first call short. */
    for (size_t i = 0; i < pc_latency_batches(latency) && latency->batches[i].count > 0; i++) {
        push_histogram(L, &latency->batches[i]);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    lua_setfield(L, -2, "batches");
    return 1;
}

/* native_job(specification, address of a pcrun_workload) */
static int l_native_job(lua_State *L)
{
    const struct pcrun_workload *workload = (const void *)luaL_checkinteger(L, 2);
    if (workload->abi_version > PCRUN_ABI_VERSION)
        pc_raise(L, "'%s' was built with a newer workload.h (ABI %d; this pcrun has %d)",
                 workload->name, (int)workload->abi_version, PCRUN_ABI_VERSION);
    pc_push_job(L, 1)->workload = workload;
    return pc_begin_job(L);
}

void pc_bind_job(lua_State *L)
{
    static const luaL_Reg methods[] = {
        {"run", l_job_run},
        {"info", l_job_info},
        {"time_calls", l_job_time_calls},
        {"timed_calls", l_job_timed_calls},
        {NULL, NULL},
    };
    pc_define_type(L, JOB, methods, l_job_close);
    lua_pushcfunction(L, l_native_job);
    lua_setfield(L, -2, "native_job");
    pc_set_integer(L, "empty_workload", (lua_Integer)&pc_empty_workload);
    pc_set_integer(L, "suspending_workload", (lua_Integer)&pc_suspending_workload);
    pc_bind_lua_job(L);
}
