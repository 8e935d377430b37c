/* What Lua tells a sampler of its events' samples, and of the threads that it is to follow. */
#include "bind/sampler.h"
#include "core/collector/fields.h"
#include "core/collector/wall_clock.h"
#include "core/symbols/unwind.h"

static int option_field(lua_State *L, int index, const char *key, const char *const *names)
{
    lua_getfield(L, index, key);
    int option = luaL_checkoption(L, -1, names[0], names);
    lua_pop(L, 1);
    return option;
}

/* add_fields(sampler, a list of { form, reach, offset, size }) returns where the list begins. */
static int l_add_fields(lua_State *L)
{
    static const char *const forms[] = {"unsigned", "signed", "text", "bytes", "register", NULL};
    static const char *const reaches[] = {"in place", "from start", "from here", NULL};
    struct pc_table *fields = &pc_check_unbegun_sampler(L)->collector->fields;
    lua_settop(L, 2);
    lua_pushinteger(L, fields->count);
    for (lua_Integer i = 1; lua_geti(L, 2, i) == LUA_TTABLE; i++) {
        struct pc_field_place place = {.form = (uint32_t)option_field(L, 4, "form", forms),
                                       .reach = (uint32_t)option_field(L, 4, "reach", reaches),
                                       .offset = (uint32_t)pc_integer_field(L, 4, "offset", 0),
                                       .size = (uint32_t)pc_integer_field(L, 4, "size", 0)};
        pc_need_memory(L, pc_table_append(fields, &place) != 0);
        lua_pop(L, 1);
    }
    lua_pop(L, 1);
    return 1;
}

/* The value on top: a position in the group, "period", "clock" or false. */
static int16_t to_origin(lua_State *L)
{
    static const char *const names[] = {"period", "clock", NULL};
    if (lua_isinteger(L, -1))
        return (int16_t)(lua_tointeger(L, -1) - 1);
    if (!lua_toboolean(L, -1))
        return PC_FROM_NOWHERE;
    return luaL_checkoption(L, -1, NULL, names) == 0 ? PC_FROM_PERIOD : PC_FROM_CLOCK;
}

static struct pc_stream check_stream(lua_State *L, const struct pc_collector *collector, int index)
{
    static const char *const purposes[] = {"trigger",   "running",   "leaving",
                                           "own wakes", "all wakes", NULL};
    uint64_t trigger = (uint64_t)pc_integer_field(L, index, "trigger", 1) - 1;
    struct pc_stream stream = {
        .trigger = (uint16_t)trigger,
        .purpose = (enum pc_purpose)option_field(L, index, "purpose", purposes),
        .is_machine_wide = pc_boolean_field(L, index, "is_machine_wide"),
        .first_field = (uint32_t)pc_integer_field(L, index, "first_field", 0),
        .field_count = (uint32_t)pc_integer_field(L, index, "field_count", 0),
    };
    luaL_argcheck(L, trigger < PC_MOST_TRIGGERS, index, "no such trigger");
    luaL_argcheck(L,
                  stream.field_count <= PC_MOST_VALUES &&
                      (uint64_t)stream.first_field + stream.field_count <= collector->fields.count,
                  index, "no such fields");
    for (size_t column = 0; column < collector->options.columns; column++) {
        lua_geti(L, index, (lua_Integer)column + 1);
        stream.origins[column] = to_origin(L);
        lua_pop(L, 1);
    }
    return stream;
}

/* add_stream(sampler, descriptor, stream). A stream is { each column's origin..., trigger, purpose,
 * is_machine_wide, first_field, field_count }. */
static int l_add_stream(lua_State *L)
{
    struct pc_sampler *sampler = pc_check_unbegun_sampler(L);
    struct pc_stream stream = check_stream(L, sampler->collector, 3);
    stream.id = sampler->descriptors[pc_check_descriptor(L, sampler, 2)].id;
    pc_collector_add_stream(sampler->collector, &stream);
    return 0;
}

/* time_threads(sampler, the stream of their waits, the clock's period) */
static int l_time_threads(lua_State *L)
{
    struct pc_collector *collector = pc_check_unbegun_sampler(L)->collector;
    collector->followed.stream = check_stream(L, collector, 2);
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
