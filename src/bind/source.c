#include "bind/source.h"

#include "core/source/group.h"

#include <errno.h>
#include <fcntl.h>

#define SOURCE "pcrun.source"

struct slot {
    struct pc_source *source;
    bool takes_members;
};

struct pc_source **pc_push_source_slot(lua_State *L)
{
    return pc_new_object(L, SOURCE, sizeof(struct slot), 0);
}

struct pc_source **pc_check_source_slot(lua_State *L, int index)
{
    struct slot *slot = luaL_checkudata(L, index, SOURCE);
    luaL_argcheck(L, slot->source && !slot->takes_members, index, "source is not ready");
    return &slot->source;
}

static int l_source_close(lua_State *L)
{
    struct slot *slot = luaL_checkudata(L, 1, SOURCE);
    if (slot->source)
        slot->source->close(slot->source);
    *slot = (struct slot){0};
    return 0;
}

static bool flag(lua_State *L, int index, const char *key)
{
    bool is_number = lua_getfield(L, index, key) == LUA_TNUMBER;
    bool is_set = is_number ? lua_tointeger(L, -1) != 0 : lua_toboolean(L, -1);
    lua_pop(L, 1);
    return is_set;
}

const char *pc_attr_text(lua_State *L, int index, const char *key)
{
    const char *text = lua_getfield(L, index, key) == LUA_TSTRING ? lua_tostring(L, -1) : NULL;
    lua_pop(L, 1);
    return text;
}

struct perf_event_attr pc_check_attr(lua_State *L, int index)
{
    luaL_checktype(L, index, LUA_TTABLE);
    struct perf_event_attr attr = {0};
    attr.type = (uint32_t)pc_integer_field(L, index, "type", 0);
    attr.config = (uint64_t)pc_integer_field(L, index, "config", 0);
    attr.config1 = (uint64_t)pc_integer_field(L, index, "config1", 0);
    const char *probed = pc_attr_text(L, index, "probed");
    attr.config1 = probed ? (uintptr_t)probed : attr.config1;
    attr.config2 = (uint64_t)pc_integer_field(L, index, "config2", 0);
    attr.bp_type = (uint32_t)pc_integer_field(L, index, "bp_type", 0);
    attr.precise_ip = pc_integer_field(L, index, "precise_ip", 0) & 3;
    attr.exclude_user = flag(L, index, "exclude_user");
    attr.exclude_kernel = flag(L, index, "exclude_kernel");
    attr.exclude_hv = flag(L, index, "exclude_hv");
    attr.exclude_idle = flag(L, index, "exclude_idle");
    attr.exclude_host = flag(L, index, "exclude_host");
    attr.exclude_guest = flag(L, index, "exclude_guest");
    attr.pinned = flag(L, index, "pinned");
    attr.exclusive = flag(L, index, "exclusive");

    lua_Integer config3 = pc_integer_field(L, index, "config3", 0);
#ifdef PERF_ATTR_SIZE_VER8
    attr.config3 = (uint64_t)config3;
#else
    if (config3 != 0)
        pc_raise(L, "config3 needs a pcrun built with the headers of Linux 6.3 or later");
#endif
    return attr;
}

static int made(lua_State *L, const struct pc_source *source)
{
    return source ? 1 : pc_push_refusal(L, errno);
}

static int l_clock_source(lua_State *L)
{
    struct pc_source **slot = pc_push_source_slot(L);
    return made(L, *slot = pc_clock_source());
}

static int l_peak_source(lua_State *L)
{
    struct pc_source **slot = pc_push_source_slot(L);
    return made(L, *slot = pc_peak_source());
}

static int l_usage_source(lua_State *L)
{
    bool whole_process = lua_toboolean(L, 1);
    struct pc_source **slot = pc_push_source_slot(L);
    return made(L, *slot = pc_usage_source(whole_process));
}

static int l_variable_source(lua_State *L)
{
    const uint64_t *variable = (const uint64_t *)luaL_checkinteger(L, 1);
    struct pc_source **slot = pc_push_source_slot(L);
    return made(L, *slot = pc_variable_source(variable));
}

/* group_source(options, layer, most members) */
static int l_group_source(lua_State *L)
{
    static const char *const names[] = {"device", "software", "hardware", "own hardware", NULL};
    static const enum pc_layer layers[] = {PC_LAYER_DEVICE, PC_LAYER_SOFTWARE,
                                           PC_LAYER_HARDWARE_BY_SYSTEM_CALL,
                                           PC_LAYER_HARDWARE_IN_USER_SPACE};
    luaL_checktype(L, 1, LUA_TTABLE);
    struct pc_group_options options = {
        .target = {.tid = (int)pc_integer_field(L, 1, "tid", 0),
                   .cpu = (int)pc_integer_field(L, 1, "cpu", -1),
                   .cgroup = -1,
                   .is_shielded = pc_boolean_field(L, 1, "shielded")},
        .layer = layers[luaL_checkoption(L, 2, NULL, names)],
        .inherit = pc_boolean_field(L, 1, "inherit"),
        .on_exec = pc_boolean_field(L, 1, "on_exec"),
        .stays_enabled = pc_boolean_field(L, 1, "stays_enabled"),
    };
    size_t room = (size_t)luaL_checkinteger(L, 3);
    lua_getfield(L, 1, "cgroup");
    const char *cgroup = lua_tostring(L, -1);

    struct slot *slot = (struct slot *)pc_push_source_slot(L);
    if (cgroup && (options.target.cgroup = open(cgroup, O_RDONLY | O_CLOEXEC)) < 0)
        return pc_push_refusal(L, errno);
    slot->source = pc_group_new(options, room);
    slot->takes_members = slot->source != NULL;
    return made(L, slot->source);
}

static struct slot *check_unfinished(lua_State *L)
{
    struct slot *slot = luaL_checkudata(L, 1, SOURCE);
    luaL_argcheck(L, slot->takes_members, 1, "not an unfinished group");
    return slot;
}

/* Returns the kernel's id of the new member. */
static int l_source_add(lua_State *L)
{
    uint64_t id = 0;
    struct perf_event_attr attr = pc_check_attr(L, 2);
    int error = pc_group_add(check_unfinished(L)->source, attr, pc_attr_text(L, 2, "filter"), &id);
    if (error)
        return pc_push_refusal(L, error);
    lua_pushinteger(L, (lua_Integer)id);
    return 1;
}

static int l_source_finish(lua_State *L)
{
    struct slot *slot = check_unfinished(L);
    pc_group_finish(slot->source);
    slot->takes_members = false;
    lua_pushboolean(L, slot->source->layer == PC_LAYER_HARDWARE_IN_USER_SPACE);
    return 1;
}

static int l_scale(lua_State *L)
{
    lua_Integer running = luaL_checkinteger(L, 3);
    luaL_argcheck(L, running > 0, 3, "nothing to scale from");
    lua_pushinteger(L, (lua_Integer)pc_perf_scale((uint64_t)luaL_checkinteger(L, 1),
                                                  (uint64_t)luaL_checkinteger(L, 2),
                                                  (uint64_t)running));
    return 1;
}

void pc_bind_source(lua_State *L)
{
    static const luaL_Reg methods[] = {
        {"add", l_source_add}, {"finish", l_source_finish}, {NULL, NULL}};
    static const luaL_Reg functions[] = {
        {"clock_source", l_clock_source},
        {"peak_source", l_peak_source},
        {"usage_source", l_usage_source},
        {"variable_source", l_variable_source},
        {"group_source", l_group_source},
        {"scale", l_scale},
        {NULL, NULL},
    };
    pc_define_type(L, SOURCE, methods, l_source_close);
    luaL_setfuncs(L, functions, 0);
}
