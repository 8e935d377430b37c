/* A profile's rows and its tree of calls. */
#include "bind/integers.h"
#include "bind/profile.h"
#include "core/profile/moments.h"
#include "core/profile/rows.h"

#define WORKSPACE "pcrun.workspace"

/* Holds C's tables while Lua's are made from them, which can raise. */
struct workspace {
    struct pc_table rows, moments, lanes;
    struct pc_calls tree;
};

static int l_workspace_close(lua_State *L)
{
    struct workspace *workspace = luaL_checkudata(L, 1, WORKSPACE);
    pc_table_free(&workspace->rows);
    pc_table_free(&workspace->moments);
    pc_table_free(&workspace->lanes);
    pc_calls_free(&workspace->tree);
    return 0;
}

static struct workspace *push_workspace(lua_State *L)
{
    struct workspace *workspace = pc_new_object(L, WORKSPACE, sizeof *workspace, 0);
    lua_toclose(L, -1);
    return workspace;
}

static void read_views(lua_State *L, struct pc_query *query)
{
    lua_getfield(L, 2, "views");
    query->view_count = lua_rawlen(L, -1);
    luaL_argcheck(L, query->view_count <= PC_MOST_VIEWS, 2, "too many views");
    for (size_t i = 0; i < query->view_count; i++) {
        lua_rawgeti(L, -1, (lua_Integer)i + 1);
        query->views[i] = pc_view_named(luaL_checkstring(L, -1));
        luaL_argcheck(L, query->views[i], 2, "no such view");
        lua_pop(L, 1);
    }
}

static void read_columns(lua_State *L, const struct pc_profile *profile, struct pc_query *query)
{
    lua_getfield(L, 2, "column_triggers");
    for (size_t i = 0; i < profile->columns; i++) {
        lua_geti(L, -1, (lua_Integer)i + 1);
        query->column_triggers[i] = (uint32_t)lua_tointeger(L, -1);
        lua_pop(L, 1);
    }
    lua_getfield(L, 2, "factors");
    query->factor_count = lua_rawlen(L, -1);
    double *factors = lua_newuserdatauv(L, query->factor_count * sizeof *factors, 0);
    for (size_t i = 0; i < query->factor_count; i++) {
        lua_rawgeti(L, -2, (lua_Integer)i + 1);
        factors[i] = lua_tonumber(L, -1);
        lua_pop(L, 1);
    }
    query->factors = factors;
}

static void set_figures(lua_State *L, const char *key, const struct pc_figures *figures,
                        const double *counts, size_t columns)
{
    lua_createtable(L, (int)columns, 3);
    pc_set_integer(L, "samples", (lua_Integer)figures->samples);
    pc_set_integer(L, "weight", (lua_Integer)figures->weight);
    pc_set_integer(L, "latency", (lua_Integer)figures->latency);
    for (size_t i = 0; i < columns; i++) {
        lua_pushnumber(L, counts[i]);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    lua_setfield(L, -2, key);
}

/* rows { views, trigger, functions, has_totals, has_callees, interval, column_triggers, factors }
 * returns a list of { each view's key..., own, total }. */
int pc_l_profile_rows(lua_State *L)
{
    const struct pc_profile *profile = pc_check_profile(L, 1);
    struct pc_query query = {
        .trigger = (uint32_t)pc_integer_field(L, 2, "trigger", 1),
        .functions = pc_chosen_rows(L, 2, "functions", &profile->tables[PC_FUNCTIONS]),
        .has_totals = pc_boolean_field(L, 2, "has_totals"),
        .has_callees = pc_boolean_field(L, 2, "has_callees"),
        .interval = (uint64_t)pc_integer_field(L, 2, "interval", 0),
    };
    read_views(L, &query);
    read_columns(L, profile, &query);
    struct pc_table *rows = &push_workspace(L)->rows;
    pc_need_memory(L, pc_profile_rows(profile, &query, rows));

    size_t columns = profile->columns;
    lua_createtable(L, (int)rows->count, 0);
    for (uint32_t number = 1; number <= rows->count; number++) {
        const struct pc_row *row = pc_table_item(rows, number);
        lua_createtable(L, (int)query.view_count, 2);
        for (size_t i = 0; i < query.view_count; i++) {
            lua_pushinteger(L, (int32_t)row->keys[i]);
            lua_rawseti(L, -2, (lua_Integer)i + 1);
        }
        set_figures(L, "own", &row->own, row->counts, columns);
        if (query.has_totals)
            set_figures(L, "total", &row->total, row->counts + columns, columns);
        lua_rawseti(L, -2, number);
    }
    return 1;
}

/* Pushes a packed list with the call, lane, slice, weight and samples of each moment, and the lanes
 * as { case, thread }. */
static void push_moments(lua_State *L, const struct pc_table *moments, struct pc_table *lanes)
{
    *lanes = PC_TABLE(sizeof(uint32_t[2]), sizeof(uint32_t[2]));
    struct pc_integers *list = pc_new_integers(L);
    for (uint32_t number = 1; number <= moments->count; number++) {
        const struct pc_moment *moment = pc_table_item(moments, number);
        uint32_t key[2] = {moment->case_number, moment->thread};
        uint32_t lane = pc_table_intern(lanes, key);
        pc_need_memory(L, lane && pc_integers_add(list, moment->call) &&
                              pc_integers_add(list, lane) && pc_integers_add(list, moment->slice) &&
                              pc_integers_add(list, moment->weight) &&
                              pc_integers_add(list, moment->samples));
    }
    lua_createtable(L, (int)lanes->count, 0);
    for (uint32_t number = 1; number <= lanes->count; number++) {
        const uint32_t *key = pc_table_item(lanes, number);
        lua_createtable(L, 0, 2);
        pc_set_integer(L, "case", key[0]);
        pc_set_integer(L, "thread", key[1]);
        lua_rawseti(L, -2, number);
    }
}

static void push_origins(lua_State *L, const struct pc_calls *tree)
{
    struct pc_integers *list = pc_new_integers(L);
    for (uint32_t number = 1; tree->has_origins && number <= tree->calls.count; number++) {
        const struct pc_call *call = pc_table_item(&tree->calls, number);
        pc_need_memory(L, pc_integers_add(list, call->origin));
    }
}

/* calls { trigger, has_cases, has_threads, has_states, has_origins, omits_inlined, interval }
 * returns a packed list with the callee, parent, weight and samples of each call, the callees as
 * { kind, number }, and a packed list of any origins. With an interval, the moments and lanes
 * follow. */
int pc_l_profile_calls(lua_State *L)
{
    static const char *const KINDS[] = {[PC_CALLEE_FUNCTION] = "function",
                                        [PC_CALLEE_CASE] = "case",
                                        [PC_CALLEE_THREAD] = "thread",
                                        [PC_CALLEE_STATE] = "state"};
    const struct pc_profile *profile = pc_check_profile(L, 1);
    uint64_t interval = (uint64_t)pc_integer_field(L, 2, "interval", 0);
    struct workspace *workspace = push_workspace(L);
    struct pc_calls *tree = &workspace->tree;
    tree->omits_inlined = pc_boolean_field(L, 2, "omits_inlined");
    tree->trigger = (uint32_t)pc_integer_field(L, 2, "trigger", 1);
    tree->has_cases = pc_boolean_field(L, 2, "has_cases");
    tree->has_threads = pc_boolean_field(L, 2, "has_threads");
    tree->has_states = pc_boolean_field(L, 2, "has_states");
    tree->has_origins = pc_boolean_field(L, 2, "has_origins");
    pc_need_memory(L, pc_profile_calls(profile, tree));

    struct pc_integers *list = pc_new_integers(L);
    for (uint32_t number = 1; number <= tree->calls.count; number++) {
        const struct pc_call *call = pc_table_item(&tree->calls, number);
        pc_need_memory(
            L, pc_integers_add(list, call->callee) && pc_integers_add(list, call->parent) &&
                   pc_integers_add(list, call->weight) && pc_integers_add(list, call->samples));
    }
    lua_createtable(L, (int)tree->callees.count, 0);
    for (uint32_t number = 1; number <= tree->callees.count; number++) {
        const struct pc_callee *callee = pc_table_item(&tree->callees, number);
        lua_createtable(L, 0, 2);
        pc_set_string(L, "kind", KINDS[callee->kind]);
        pc_set_integer(L, "number", callee->number);
        lua_rawseti(L, -2, number);
    }
    push_origins(L, tree);
    if (!interval)
        return 3;
    pc_need_memory(L, pc_profile_moments(profile, tree, interval, &workspace->moments));
    push_moments(L, &workspace->moments, &workspace->lanes);
    return 5;
}

void pc_bind_profile_sums(lua_State *L)
{
    static const luaL_Reg methods[] = {{NULL, NULL}};
    pc_define_type(L, WORKSPACE, methods, l_workspace_close);
}
