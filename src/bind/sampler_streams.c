/* What Lua tells a sampler of its events' samples, and of the threads that it is to follow. */
#include "bind/collector.h"
#include "bind/sampler.h"
#include "core/collector/wall_clock.h"
#include "core/symbols/unwind.h"

/* add_fields(sampler, a list of them) returns where the list begins. */
static int l_add_fields(lua_State *L)
{
    struct pc_collector *collector = pc_check_unbegun_sampler(L)->collector;
    lua_pushinteger(L, collector->fields.count);
    pc_add_fields(L, collector, 2);
    return 1;
}

/* add_stream(sampler, descriptor, stream) */
static int l_add_stream(lua_State *L)
{
    struct pc_sampler *sampler = pc_check_unbegun_sampler(L);
    struct pc_stream stream = pc_check_stream(L, sampler->collector, 3);
    stream.id = sampler->descriptors[pc_check_descriptor(L, sampler, 2)].id;
    pc_collector_add_stream(sampler->collector, &stream);
    return 0;
}

/* time_threads(sampler, the stream of their waits, the clock's period) */
static int l_time_threads(lua_State *L)
{
    struct pc_collector *collector = pc_check_unbegun_sampler(L)->collector;
    collector->followed.stream = pc_check_stream(L, collector, 2);
    collector->followed.period = (uint64_t)luaL_checkinteger(L, 3);
    collector->followed.is_timed = true;
    return 0;
}

/* follow(sampler, { pid, tid, kernel_id, has_own_windows, is_waiting, is_uninterruptible, ip, sp,
 * stack, the names of its kernel frames... }) */
static int l_follow(lua_State *L)
{
    struct pc_collector *collector = pc_check_unbegun_sampler(L)->collector;
    struct pc_found_thread found = {
        .pid = (uint32_t)pc_integer_field(L, 2, "pid", 0),
        .tid = (uint32_t)pc_integer_field(L, 2, "tid", 0),
        .kernel_id = (uint32_t)pc_integer_field(L, 2, "kernel_id", 0),
        .has_own_windows = pc_boolean_field(L, 2, "has_own_windows"),
        .is_waiting = pc_boolean_field(L, 2, "is_waiting"),
        .is_uninterruptible = pc_boolean_field(L, 2, "is_uninterruptible"),
    };
    for (lua_Integer i = 1; !found.in_kernel && lua_geti(L, 2, i) == LUA_TSTRING; i++) {
        found.in_kernel = pc_kernel_clue(lua_tostring(L, -1));
        lua_pop(L, 1);
    }
    uint64_t registers[PC_SAMPLED_REGISTERS] = {
        [PC_SAMPLED_SP] = (uint64_t)pc_integer_field(L, 2, "sp", 0),
        [PC_SAMPLED_IP] = (uint64_t)pc_integer_field(L, 2, "ip", 0),
    };
    struct pc_sample where = {.mode = PERF_RECORD_MISC_USER,
                              .pid = found.pid,
                              .ip = registers[PC_SAMPLED_IP],
                              .registers = registers,
                              .is_of_a_found_thread = true,
                              .register_abi = PERF_SAMPLE_REGS_ABI_64};
    lua_getfield(L, 2, "stack");
    where.stack = lua_tolstring(L, -1, &where.stack_size);
    found.where = where.ip ? &where : NULL;
    pc_follow_found(collector, &found);
    return 0;
}

void pc_bind_sampler_streams(lua_State *L)
{
    static const luaL_Reg functions[] = {
        {"add_fields", l_add_fields},
        {"add_stream", l_add_stream},
        {"time_threads", l_time_threads},
        {"follow", l_follow},
        {NULL, NULL},
    };
    luaL_setfuncs(L, functions, 0);
}
