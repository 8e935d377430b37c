/* What a ledger has sampled, as plain data. */
#include "bind/collector.h"
#include "bind/ledger.h"
#include "core/heap/replay.h"

struct recording {
    const struct pc_heap *heap;
    enum pc_heap_event events[PC_HEAP_EVENTS];
    struct pc_collector *collector;
    struct pc_table notes;
};

static int push_recording(lua_State *L)
{
    struct recording *recording = lua_touserdata(L, 1);
    struct pc_collector *collector = recording->collector;
    const struct pc_heap *heap = recording->heap;
    struct pc_replayed replayed = pc_heap_replay(heap, recording->events, collector);
    pc_push_collected(L, collector, &recording->notes, replayed.timed_until);
    pc_set_integer(L, "time", (lua_Integer)(heap->ended - heap->began));
    pc_set_integer(L, "timed_until", (lua_Integer)replayed.timed_until);
    pc_set_integer(L, "cut", (lua_Integer)replayed.cut);
    pc_set_integer(L, "most_frames", PC_LEDGER_FRAMES);
    pc_set_integer(L, "sample_bytes",
                   (lua_Integer)collector->profile.samples.count *
                       (lua_Integer)sizeof(struct pc_heap_sample));
    return 1;
}

/* ledger:recording { slice_length, most_slices, debuginfod, symbols, each trigger's event... } */
int pc_l_ledger_recording(lua_State *L)
{
    struct recording recording = {.heap = pc_check_ledger(L, 1)};
    luaL_argcheck(L, recording.heap->ledger->is_sampled, 1, "nothing was sampled");
    luaL_checktype(L, 2, LUA_TTABLE);
    struct pc_collector_options options = {
        .columns = lua_rawlen(L, 2),
        .memory = SIZE_MAX, /* the ledger has kept to its own caps */
        .most_stacks = UINT32_MAX,
        .slice_length = (uint64_t)pc_integer_field(L, 2, "slice_length", 1),
        .most_slices = (size_t)pc_integer_field(L, 2, "most_slices", 2),
        .symbols = {.debuginfod = pc_boolean_field(L, 2, "debuginfod")},
        .known_symbols = pc_symbols_field(L, 2, "symbols"),
    };
    luaL_argcheck(L, options.columns <= PC_HEAP_EVENTS, 2, "too many events");
    for (size_t column = 0; column < options.columns; column++) {
        lua_rawgeti(L, 2, (lua_Integer)column + 1);
        lua_Unsigned event = (lua_Unsigned)lua_tointeger(L, -1) - 1;
        luaL_argcheck(L, event < PC_HEAP_EVENTS, 2, "no such event");
        recording.events[column] = (enum pc_heap_event)event;
    }
    pc_need_elfutils(L);
    lua_pushcfunction(L, push_recording);
    lua_pushlightuserdata(L, &recording);
    recording.collector = pc_collector_new(&options);
    pc_need_memory(L, recording.collector != NULL);
    recording.notes = pc_texts();
    int status = lua_pcall(L, 1, 1, 0);
    pc_texts_free(&recording.notes);
    pc_collector_free(recording.collector);
    return status == LUA_OK ? 1 : lua_error(L);
}
