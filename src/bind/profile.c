#include "bind/profile.h"

#include "core/profile/slice.h"

#include <string.h>

#define PROFILE "pcrun.profile"

/* What a slice borrows its tables from. */
enum { OWNER = 1 };

const struct pc_profile *pc_check_profile(lua_State *L, int index)
{
    return luaL_checkudata(L, index, PROFILE);
}

const bool *pc_chosen_rows(lua_State *L, int index, const char *key, const struct pc_table *table)
{
    if (lua_getfield(L, index, key) == LUA_TNIL)
        return NULL;
    size_t size = ((size_t)table->count + 1) * sizeof(bool);
    bool *flags = memset(lua_newuserdatauv(L, size, 0), 0, size);
    for (lua_Integer i = 1; lua_geti(L, -2, i) != LUA_TNIL; i++) {
        lua_Integer number = lua_tointeger(L, -1);
        luaL_argcheck(L, number > 0 && number <= table->count, index, "no such row");
        flags[number] = true;
        lua_pop(L, 1);
    }
    lua_pop(L, 1);
    return flags;
}

/* profile(columns, list of plain data) returns it, or nil and what is wrong with the data. */
static int l_profile(lua_State *L)
{
    lua_Integer columns = luaL_checkinteger(L, 1);
    luaL_argcheck(L, columns >= 0 && columns <= PC_MOST_COLUMNS, 1, "too many columns");
    lua_settop(L, 2);
    struct pc_profile *profile = pc_new_object(L, PROFILE, sizeof *profile, OWNER);
    pc_profile_init(profile, (size_t)columns, SIZE_MAX);
    for (lua_Integer i = 1; lua_geti(L, 2, i) != LUA_TNIL; i++) {
        if (pc_add_profile_tables(L, profile, lua_gettop(L))) {
            luaL_pushfail(L);
            lua_insert(L, -2);
            return 2;
        }
        lua_pop(L, 1);
    }
    lua_settop(L, 3);
    return 1;
}

static int l_profile_close(lua_State *L)
{
    pc_profile_free(luaL_checkudata(L, 1, PROFILE));
    return 0;
}

static int l_profile_export(lua_State *L)
{
    pc_push_profile_tables(L, pc_check_profile(L, 1));
    return 1;
}

/* slice { case, region, state, threads, functions, from, to, keeps_samples } */
static int l_profile_slice(lua_State *L)
{
    const struct pc_profile *profile = pc_check_profile(L, 1);
    lua_Integer to = pc_integer_field(L, 2, "to", -1);
    struct pc_filter filter = {
        .case_number = (uint32_t)pc_integer_field(L, 2, "case", 0),
        .region = (uint32_t)pc_integer_field(L, 2, "region", 0),
        .state = (uint32_t)pc_integer_field(L, 2, "state", 0),
        .threads = pc_chosen_rows(L, 2, "threads", &profile->tables[PC_THREADS]),
        .functions = pc_chosen_rows(L, 2, "functions", &profile->tables[PC_FUNCTIONS]),
        .from = (uint64_t)pc_integer_field(L, 2, "from", 0),
        .to = (uint64_t)to,
        .keeps_samples = pc_boolean_field(L, 2, "keeps_samples"),
    };
    filter.has_range = filter.from > 0 || to >= 0;
    struct pc_profile *slice = pc_new_object(L, PROFILE, sizeof *slice, OWNER);
    lua_pushvalue(L, 1);
    lua_setiuservalue(L, -2, OWNER);
    pc_need_memory(L, pc_profile_slice(profile, &filter, slice));
    return 1;
}

static size_t check_table(lua_State *L, int index)
{
    const char *name = luaL_checkstring(L, index);
    size_t table = 0;
    while (table < PC_PROFILE_TABLES && strcmp(pc_table_shapes[table].name, name) != 0)
        table++;
    luaL_argcheck(L, table < PC_PROFILE_TABLES, index, "no such table");
    return table;
}

static int l_profile_count(lua_State *L)
{
    const struct pc_profile *profile = pc_check_profile(L, 1);
    lua_pushinteger(L, profile->tables[check_table(L, 2)].count);
    return 1;
}

/* row(table, number) gives a row's fields, with texts as strings and no field for "none". */
static int l_profile_row(lua_State *L)
{
    const struct pc_profile *profile = pc_check_profile(L, 1);
    const struct pc_table *texts = &profile->tables[PC_TEXTS];
    size_t table = check_table(L, 2);
    lua_Integer number = luaL_checkinteger(L, 3);
    luaL_argcheck(L, number > 0 && number <= profile->tables[table].count, 3, "no such row");
    if (table == PC_TEXTS) {
        lua_pushstring(L, pc_text(texts, (uint32_t)number));
        return 1;
    }
    const void *row = pc_profile_row(profile, table, (uint32_t)number);
    lua_createtable(L, 0, table == PC_SUMS ? 8 : 4);
    for (const struct pc_field *field = pc_table_shapes[table].fields; field->name; field++) {
        uint64_t value = pc_field_get(field, row);
        if (field->kind == PC_TEXTS)
            pc_set_string(L, field->name, pc_text(texts, (uint32_t)value));
        else if (value || field->kind < 0)
            pc_set_integer(L, field->name, (lua_Integer)value);
    }
    return 1;
}

void pc_bind_profile(lua_State *L)
{
    static const luaL_Reg methods[] = {
        {"export", l_profile_export},
        {"slice", l_profile_slice},
        {"count", l_profile_count},
        {"row", l_profile_row},
        {"rows", pc_l_profile_rows},
        {"calls", pc_l_profile_calls},
        {"samples", pc_l_profile_samples},
        {"kept", pc_l_profile_kept},
        {"stack", pc_l_profile_stack},
        {"waker_stack", pc_l_profile_waker_stack},
        {NULL, NULL},
    };
    pc_define_type(L, PROFILE, methods, l_profile_close);
    pc_bind_profile_sums(L);
    lua_pushcfunction(L, l_profile);
    lua_setfield(L, -2, "profile");
}
