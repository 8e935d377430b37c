/* A profile's tables as plain data. docs/formats.md describes the same. */
#include "bind/integers.h"
#include "bind/profile.h"

#include <string.h>

#define FIELD(row, member, kind)                                                                   \
    {                                                                                              \
#member, offsetof(struct row, member), (kind), false                                       \
    }
#define OPTIONAL(row, member, kind)                                                                \
    {                                                                                              \
#member, offsetof(struct row, member), (kind), true                                        \
    }
#define FIGURE(name, index)                                                                        \
    {                                                                                              \
        (name), sizeof(struct pc_sum_key) + ((index) * sizeof(uint64_t)), PC_WIDE, false           \
    }
#define FIELDS(...)                                                                                \
    (const struct pc_field[])                                                                      \
    {                                                                                              \
        __VA_ARGS__,                                                                               \
        {                                                                                          \
            0                                                                                      \
        }                                                                                          \
    }

const struct pc_table_shape pc_table_shapes[PC_PROFILE_TABLES] = {
    [PC_TEXTS] = {"texts", NULL},
    [PC_OBJECTS] = {"objects", FIELDS(FIELD(pc_object_row, path, PC_TEXTS),
                                      OPTIONAL(pc_object_row, build_id, PC_TEXTS))},
    [PC_FUNCTIONS] = {"functions", FIELDS(FIELD(pc_function_row, name, PC_TEXTS),
                                          FIELD(pc_function_row, object, PC_OBJECTS),
                                          OPTIONAL(pc_function_row, defined_in, PC_TEXTS))},
    [PC_FRAMES] = {"frames", FIELDS(FIELD(pc_frame_row, function, PC_FUNCTIONS),
                                    OPTIONAL(pc_frame_row, file, PC_TEXTS),
                                    FIELD(pc_frame_row, line, PC_NUMBER),
                                    OPTIONAL(pc_frame_row, inlined_at, PC_FRAMES))},
    [PC_LOCATIONS] = {"locations", FIELDS(FIELD(pc_location_row, frame, PC_FRAMES),
                                          FIELD(pc_location_row, offset, PC_WIDE),
                                          FIELD(pc_location_row, within, PC_NUMBER))},
    [PC_STACKS] = {"stacks", FIELDS(FIELD(pc_stack_row, location, PC_LOCATIONS),
                                    OPTIONAL(pc_stack_row, callers, PC_STACKS))},
    [PC_THREADS] = {"threads", FIELDS(FIELD(pc_thread_row, name, PC_TEXTS),
                                      FIELD(pc_thread_row, program, PC_TEXTS),
                                      FIELD(pc_thread_row, pid, PC_SIGNED),
                                      FIELD(pc_thread_row, tid, PC_SIGNED))},
    [PC_WAKERS] = {"wakers", FIELDS(FIELD(pc_waker_row, thread, PC_THREADS),
                                    OPTIONAL(pc_stack_row, location, PC_LOCATIONS),
                                    OPTIONAL(pc_stack_row, callers, PC_STACKS))},
    [PC_SUMS] = {"sums",
                 FIELDS(
                     FIELD(pc_stack_row, location, PC_LOCATIONS),
                     OPTIONAL(pc_stack_row, callers, PC_STACKS),
                     FIELD(pc_sum_key, thread, PC_THREADS),
                     {"case", offsetof(struct pc_sum_key, case_number), PC_NUMBER, false},
                     FIELD(pc_sum_key, trigger, PC_NUMBER), OPTIONAL(pc_sum_key, region, PC_TEXTS),
                     OPTIONAL(pc_sum_key, field, PC_TEXTS), OPTIONAL(pc_sum_key, source, PC_TEXTS),
                     OPTIONAL(pc_sum_key, state, PC_TEXTS), OPTIONAL(pc_sum_key, waker, PC_WAKERS),
                     FIGURE("samples", PC_FIGURE_SAMPLES), FIGURE("weight", PC_FIGURE_WEIGHT),
                     FIGURE("latency", PC_FIGURE_LATENCY))},
};

const struct pc_list_name pc_sample_lists[PC_FIRST_DELTA_LIST] = {
    [PC_SAMPLE_SUM] = {"samples", "sum"},
    [PC_SAMPLE_TIME] = {"samples", "time"},
    [PC_SAMPLE_INTERVAL] = {"samples", "interval"},
    [PC_SAMPLE_CPU] = {"samples", "cpu"},
    [PC_SAMPLE_IP] = {"samples", "ip"},
    [PC_SAMPLE_PERIOD] = {"samples", "period"},
    [PC_SAMPLE_ADDRESS] = {"samples", "address"},
    [PC_SAMPLE_LATENCY] = {"samples", "latency"},
    [PC_SAMPLE_REGISTERS] = {"samples", "registers"},
    [PC_SAMPLE_BRANCHES] = {"samples", "branches"},
    [PC_SAMPLE_VALUES] = {"samples", "fields"},
    [PC_FIRST_BRANCH_LIST + PC_BRANCH_FROM] = {"branches", "from"},
    [PC_FIRST_BRANCH_LIST + PC_BRANCH_TO] = {"branches", "to"},
    [PC_FIRST_BRANCH_LIST + PC_BRANCH_FROM_LOCATION] = {"branches", "from_location"},
    [PC_FIRST_BRANCH_LIST + PC_BRANCH_TO_LOCATION] = {"branches", "to_location"},
    [PC_FIRST_BRANCH_LIST + PC_BRANCH_CYCLES] = {"branches", "cycles"},
    [PC_FIRST_BRANCH_LIST + PC_BRANCH_MISPREDICTED] = {"branches", "mispredicted"},
    [PC_FIRST_BRANCH_LIST + PC_BRANCH_PREDICTED] = {"branches", "predicted"},
    [PC_REGISTER_LIST] = {"registers", "value"},
    [PC_FIRST_VALUE_LIST + PC_VALUE_NUMBER] = {"fields", "number"},
    [PC_FIRST_VALUE_LIST + PC_VALUE_TEXT] = {"fields", "text"},
};

uint64_t pc_field_get(const struct pc_field *field, const void *row)
{
    const void *at = (const char *)row + field->offset;
    if (field->kind == PC_WIDE)
        return *(const uint64_t *)at;
    return field->kind == PC_SIGNED ? (uint64_t) * (const int32_t *)at : *(const uint32_t *)at;
}

void pc_field_set(const struct pc_field *field, void *row, uint64_t value)
{
    void *at = (char *)row + field->offset;
    if (field->kind == PC_WIDE)
        *(uint64_t *)at = value;
    else
        *(uint32_t *)at = (uint32_t)value;
}

void pc_push_texts(lua_State *L, const struct pc_table *texts)
{
    lua_createtable(L, (int)texts->count, 0);
    for (uint32_t number = 1; number <= texts->count; number++) {
        lua_pushstring(L, pc_text(texts, number));
        lua_rawseti(L, -2, number);
    }
}

/* Replaces the list on top by one number, if it has no other. */
static void shorten(lua_State *L, struct pc_integers *list)
{
    if (list->is_varied)
        return;
    lua_pushinteger(L, (lua_Integer)list->last);
    pc_integers_free(list);
    lua_replace(L, -2);
}

static void push_field(lua_State *L, const struct pc_table *table, const struct pc_field *field,
                       bool is_first)
{
    struct pc_integers *list = pc_new_integers(L);
    bool is_whole = true;
    for (uint32_t number = 1; is_whole && number <= table->count; number++)
        is_whole = pc_integers_add(list, pc_field_get(field, pc_table_item(table, number)));
    pc_need_memory(L, is_whole);
    if (!is_first)
        shorten(L, list);
}

static void push_copy(lua_State *L, const struct pc_integers *list, bool is_first)
{
    if (is_first || list->is_varied)
        pc_need_memory(L, pc_integers_copy(pc_new_integers(L), list));
    else
        lua_pushinteger(L, (lua_Integer)list->last);
}

/* Takes the value on top for a field of the table below it, unless it is 0. */
static void set_field(lua_State *L, const char *name)
{
    if (lua_isinteger(L, -1) && lua_tointeger(L, -1) == 0)
        lua_pop(L, 1);
    else
        lua_setfield(L, -2, name);
}

static void push_table(lua_State *L, const struct pc_table *table, const struct pc_field *fields)
{
    lua_newtable(L);
    for (const struct pc_field *field = fields; field->name; field++) {
        push_field(L, table, field, field == fields);
        set_field(L, field->name);
    }
}

/* Sets the `counts` of one of the tables on top: a list for each column. */
static void set_counts(lua_State *L, const struct pc_profile *profile, bool of_samples)
{
    luaL_getsubtable(L, -1, of_samples ? "samples" : "sums");
    lua_createtable(L, (int)profile->columns, 0);
    for (size_t i = 0; i < profile->columns; i++) {
        if (of_samples)
            push_copy(L, &profile->samples.lists[PC_FIRST_DELTA_LIST + i], false);
        else
            push_field(L, &profile->tables[PC_SUMS],
                       &(struct pc_field)FIGURE("", PC_FIGURE_COLUMNS + i), false);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    lua_setfield(L, -2, "counts");
    lua_pop(L, 1);
}

void pc_push_profile_tables(lua_State *L, const struct pc_profile *profile)
{
    lua_newtable(L);
    for (size_t table = 0; table < PC_PROFILE_TABLES; table++) {
        if (table == PC_TEXTS)
            pc_push_texts(L, &profile->tables[table]);
        else
            push_table(L, &profile->tables[table], pc_table_shapes[table].fields);
        lua_setfield(L, -2, pc_table_shapes[table].name);
    }
    set_counts(L, profile, false);
    if (profile->samples.count == 0)
        return;
    set_counts(L, profile, true);
    for (size_t i = 0; i < PC_FIRST_DELTA_LIST; i++) {
        if (profile->samples.lists[i].count == 0)
            continue;
        luaL_getsubtable(L, -1, pc_sample_lists[i].table);
        push_copy(L, &profile->samples.lists[i], i == PC_SAMPLE_SUM);
        set_field(L, pc_sample_lists[i].field);
        lua_pop(L, 1);
    }
}
