#include "bind/collector.h"

#include "bind/integers.h"
#include "bind/profile.h"
#include "core/collector/fields.h"
#include "core/collector/names.h"

struct pc_collector_options pc_check_collector_options(lua_State *L, int index)
{
    struct pc_collector_options options = {
        .columns = (size_t)pc_integer_field(L, index, "columns", 0),
        .memory = (size_t)pc_integer_field(L, index, "memory", 0),
        .most_stacks = (size_t)pc_integer_field(L, index, "most_stacks", 0),
        .slice_length = (uint64_t)pc_integer_field(L, index, "slice_length", 1),
        .most_slices = (size_t)pc_integer_field(L, index, "most_slices", 2),
        .walk = {.unwind = pc_boolean_field(L, index, "unwind"),
                 .longest_chain = (size_t)pc_integer_field(L, index, "longest_chain", 0)},
    };
    luaL_argcheck(L, options.columns <= PC_MOST_COLUMNS, index, "too many columns");
    return options;
}

static int option_field(lua_State *L, int index, const char *key, const char *const *names)
{
    lua_getfield(L, index, key);
    int option = luaL_checkoption(L, -1, names[0], names);
    lua_pop(L, 1);
    return option;
}

void pc_add_fields(lua_State *L, struct pc_collector *collector, int index)
{
    static const char *const forms[] = {"unsigned", "signed", "text", "bytes", "register", NULL};
    static const char *const reaches[] = {"in place", "from start", "from here", NULL};
    for (lua_Integer i = 1; lua_geti(L, index, i) == LUA_TTABLE; i++) {
        int field = lua_gettop(L);
        struct pc_field_place place = {.form = (uint32_t)option_field(L, field, "form", forms),
                                       .reach = (uint32_t)option_field(L, field, "reach", reaches),
                                       .offset = (uint32_t)pc_integer_field(L, field, "offset", 0),
                                       .size = (uint32_t)pc_integer_field(L, field, "size", 0)};
        pc_need_memory(L, pc_table_append(&collector->fields, &place) != 0);
        lua_pop(L, 1);
    }
    lua_pop(L, 1);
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

struct pc_stream pc_check_stream(lua_State *L, const struct pc_collector *collector, int index)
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

static void set_word(lua_State *L, const char *key, uint64_t word)
{
    pc_set_integer(L, key, (lua_Integer)word);
}

static void set_counts(lua_State *L, const struct pc_collector *collector)
{
    set_word(L, "sample_bytes", collector->profile.samples.bytes);
    set_word(L, "lost_records", collector->counts.lost_records);
    set_word(L, "lost_in_hardware", collector->counts.lost_in_hardware);
    set_word(L, "throttled", collector->counts.throttled);
    set_word(L, "malformed", collector->counts.malformed);
    set_word(L, "without_callers", collector->counts.without_callers);
    set_word(L, "truncated", collector->walker.truncated);
    set_word(L, "too_deep", collector->walker.too_deep);
    set_word(L, "most_frames", collector->walker.most_frames);
}

static void set_slices(lua_State *L, const struct pc_timeline *timeline, uint64_t measured)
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

void pc_push_collected(lua_State *L, struct pc_collector *collector, struct pc_table *notes,
                       uint64_t measured)
{
    if (!pc_collector_name(collector, notes))
        pc_raise(L, "there is not enough memory for this profile");
    lua_newtable(L);
    set_counts(L, collector);
    set_word(L, "measured", measured);
    set_slices(L, &collector->timeline, measured);
    pc_push_texts(L, notes);
    lua_setfield(L, -2, "notes");
    pc_push_profile_tables(L, &collector->profile);
    lua_setfield(L, -2, "tables");
}
