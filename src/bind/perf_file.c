/* Reading the records of a perf.data file. Lua reads its header, and says what they are. */
#include "core/record/perf_file.h"
#include "bind/collector.h"
#include "bind/integers.h"
#include "core/collector/recorded.h"
#include "core/record/perf_clock.h"

#include <stdio.h>
#include <string.h>

#define READING "pcrun.perf_file"

struct reading {
    struct pc_decoder decoder;
    struct pc_recorded recorded;
    struct pc_table notes;
};

static int l_reading_close(lua_State *L)
{
    struct reading *reading = luaL_checkudata(L, 1, READING);
    pc_decoder_free(&reading->decoder);
    pc_recorded_free(&reading->recorded);
    pc_collector_free(reading->recorded.collector);
    pc_texts_free(&reading->notes);
    *reading = (struct reading){0};
    return 0;
}

/* From a Lua file, and the fields `start` and `finish` of the table after it. */
static struct pc_perf_file check_file(lua_State *L)
{
    const luaL_Stream *stream = luaL_checkudata(L, 1, LUA_FILEHANDLE);
    luaL_argcheck(L, stream->closef, 1, "closed");
    luaL_checktype(L, 2, LUA_TTABLE);
    return (struct pc_perf_file){.stream = stream->f,
                                 .start = (uint64_t)pc_integer_field(L, 2, "start", 0),
                                 .end = (uint64_t)pc_integer_field(L, 2, "finish", 0)};
}

static bool list_own_record(void *context, const struct perf_event_header *record, uint64_t after)
{
    lua_State *L = context;
    lua_geti(L, 3, record->type);
    bool is_wanted = lua_toboolean(L, -1);
    lua_pop(L, 1);
    if (is_wanted) {
        lua_createtable(L, 0, 2);
        lua_pushlstring(L, (const char *)record, record->size);
        lua_setfield(L, -2, "bytes");
        pc_set_integer(L, "after", (lua_Integer)after);
        lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
    }
    return true;
}

/* perf_records(file, { start, finish }, a set of types) lists those records as { bytes, after }. */
static int l_perf_records(lua_State *L)
{
    struct pc_perf_file file = check_file(L);
    luaL_checktype(L, 3, LUA_TTABLE);
    lua_newtable(L);
    pc_perf_file_scan(&file, list_own_record, L);
    return 1;
}

static struct pc_collector *new_collector(lua_State *L)
{
    struct pc_recording recording = {
        .ended_at = pc_integer_field(L, 2, "ended_at", 0),
        .is_from_elsewhere = pc_boolean_field(L, 2, "is_from_elsewhere"),
        .has_this_release = pc_boolean_field(L, 2, "has_this_release"),
    };
    recording.knows_clock =
        pc_boolean_field(L, 2, "has_perf_clock") && pc_perf_clock_lead(&recording.clock_lead);
    lua_getfield(L, 2, "cache");
    (void)snprintf(recording.cache, sizeof recording.cache, "%s", luaL_optstring(L, -1, ""));
    struct pc_collector_options options = pc_check_collector_options(L, 2);
    options.keep_registers = !options.walk.unwind;
    options.symbols.recording = &recording;
    pc_need_elfutils(L);
    struct pc_collector *collector = pc_collector_new(&options);
    pc_need_memory(L, collector != NULL);
    return collector;
}

/* The event on top is { attr, stream, its ids... }. One with no stream has no trigger. */
static void add_event(lua_State *L, struct reading *reading)
{
    struct perf_event_attr attr = {0};
    int event = lua_gettop(L);
    size_t size = 0;
    lua_getfield(L, event, "attr");
    const char *bytes = luaL_checklstring(L, -1, &size);
    memcpy(&attr, bytes, size < sizeof attr ? size : sizeof attr);
    struct pc_collector *collector = reading->recorded.collector;
    bool has_stream = lua_getfield(L, event, "stream") == LUA_TTABLE;
    struct pc_stream stream = {0};
    if (has_stream)
        stream = pc_check_stream(L, collector, lua_gettop(L));
    for (lua_Integer i = 1; lua_geti(L, event, i) == LUA_TNUMBER; i++) {
        stream.id = (uint64_t)lua_tointeger(L, -1);
        pc_need_memory(L, pc_decoder_add_event(&reading->decoder, &attr, stream.id));
        if (has_stream)
            pc_collector_add_stream(collector, &stream);
        lua_pop(L, 1);
    }
    reading->recorded.tells_of_exec |= attr.comm_exec;
    lua_settop(L, event - 1);
}

static void prepare(lua_State *L, struct reading *reading)
{
    struct pc_recorded *recorded = &reading->recorded;
    pc_recorded_init(recorded, new_collector(L));
    recorded->registers = (uint64_t)pc_integer_field(L, 2, "registers", 0);
    recorded->may_unwind = pc_boolean_field(L, 2, "may_unwind");
    lua_getfield(L, 2, "fields");
    pc_add_fields(L, recorded->collector, lua_gettop(L));
    lua_getfield(L, 2, "events");
    reading->decoder.has_one_event = lua_rawlen(L, -1) == 1;
    for (lua_Integer i = 1; lua_geti(L, -1, i) == LUA_TTABLE; i++)
        add_event(L, reading);
    lua_getfield(L, 2, "owners");
    for (size_t column = 0; column < recorded->collector->options.columns; column++) {
        lua_geti(L, -1, (lua_Integer)column + 1);
        recorded->collector->owners[column] = (uint16_t)(luaL_checkinteger(L, -1) - 1);
        lua_pop(L, 1);
    }
    lua_getfield(L, 2, "build_ids");
    for (lua_Integer i = 1; lua_geti(L, -1, i) == LUA_TTABLE; i++) {
        size_t size = 0;
        lua_getfield(L, -1, "path");
        lua_getfield(L, -2, "id");
        const char *id = luaL_checklstring(L, -1, &size);
        pc_need_memory(L, pc_recorded_add_build_id(recorded, luaL_checkstring(L, -2), id, size));
        lua_pop(L, 3);
    }
}

/* perf_recording(file, what profile/reader/perf-data.lua says of it) */
static int l_perf_recording(lua_State *L)
{
    struct pc_perf_file file = check_file(L);
    struct reading *reading = pc_new_object(L, READING, sizeof *reading, 0);
    lua_toclose(L, -1);
    reading->notes = pc_texts();
    prepare(L, reading);
    struct pc_recorded *recorded = &reading->recorded;
    struct pc_collector *collector = recorded->collector;
    pc_perf_file_decode(&file, &reading->decoder, pc_boolean_field(L, 2, "has_times"),
                        pc_collect_recorded, recorded);
    collector->out_of_memory |= file.out_of_memory;
    collector->counts.malformed += file.malformed;

    uint64_t measured = recorded->last_time - recorded->first_time + 1;
    pc_timeline_at(&collector->timeline, measured);
    pc_push_collected(L, collector, &reading->notes, measured);
    pc_set_words(L, "weights", collector->weights, (size_t)pc_integer_field(L, 2, "triggers", 0));
    pc_set_integer(L, "first_time", (lua_Integer)recorded->first_time);
    pc_set_integer(L, "lost_by_events", (lua_Integer)recorded->lost_by_events);
    pc_set_integer(L, "unknown", (lua_Integer)recorded->unknown);
    pc_set_integer(L, "sound_until", (lua_Integer)file.sound_until);
    pc_set_integer(L, "trace_bytes", (lua_Integer)file.trace_bytes);
    pc_set_string(L, "problem", file.problem);
    return 1;
}

void pc_bind_perf_file(lua_State *L)
{
    static const luaL_Reg no_methods[] = {{NULL, NULL}};
    static const luaL_Reg functions[] = {
        {"perf_records", l_perf_records},
        {"perf_recording", l_perf_recording},
        {NULL, NULL},
    };
    pc_define_type(L, READING, no_methods, l_reading_close);
    luaL_setfuncs(L, functions, 0);
}
