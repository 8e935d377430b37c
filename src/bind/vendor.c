/* libpfm4's tables of vendor events. It is loaded on first use: linking it would slow every start.
 */
#include "bind/bind.h"

#include <dlfcn.h>
#include <perfmon/pfmlib_perf_event.h>
#include <stdlib.h>

#define FUNCTIONS(X)                                                                               \
    X(pfm_initialize)                                                                              \
    X(pfm_strerror)                                                                                \
    X(pfm_find_event)                                                                              \
    X(pfm_get_pmu_info)                                                                            \
    X(pfm_get_event_next)                                                                          \
    X(pfm_get_event_info)                                                                          \
    X(pfm_get_event_attr_info)                                                                     \
    X(pfm_get_os_event_encoding)

static struct {
#define DECLARE(name) __typeof__(name) *(name);
    FUNCTIONS(DECLARE)
#undef DECLARE
    int is_ready;
} library;

/* A newer library may know more PMUs than the header did. */
enum { MOST_PMUS = 4 * PFM_PMU_MAX };

/* Sets a variable that the user has not, and says whether it did. */
static int lend_variable(const char *name, const char *value)
{
    return !getenv(name) && setenv(name, value, 0) == 0;
}

static const char *load_library(void)
{
    if (library.is_ready)
        return NULL;
    void *handle = dlopen("libpfm.so.4", RTLD_NOW);
    if (!handle)
        return dlerror();
#define FIND(name)                                                                                 \
    if (!(library.name = (__typeof__(name) *)dlsym(handle, #name)))                                \
        return "libpfm.so.4 lacks " #name;
    FUNCTIONS(FIND)
#undef FIND

    /* The library is configured through the environment alone. Its "perf" PMU would read all of
     * tracefs, and the tables of other CPUs tell a foreign name from a misspelt one. */
    int lent_disabled = lend_variable("LIBPFM_DISABLED_PMUS", "perf");
    int lent_inactive = lend_variable("LIBPFM_ENCODE_INACTIVE", "1");
    int status = library.pfm_initialize();
    if (lent_disabled)
        unsetenv("LIBPFM_DISABLED_PMUS");
    if (lent_inactive)
        unsetenv("LIBPFM_ENCODE_INACTIVE");
    library.is_ready = status == PFM_SUCCESS;
    return library.is_ready ? NULL : library.pfm_strerror(status);
}

static int push_failure(lua_State *L, const char *problem)
{
    luaL_pushfail(L);
    lua_pushstring(L, problem);
    return 2;
}

static void set_boolean(lua_State *L, const char *key, int value)
{
    lua_pushboolean(L, value);
    lua_setfield(L, -2, key);
}

static void check_ready(lua_State *L)
{
    if (!library.is_ready)
        luaL_error(L, "libpfm4 is not loaded");
}

/* Loads the library, and lists its core and uncore PMUs, present or not. */
static int l_vendor_pmus(lua_State *L)
{
    const char *problem = load_library();
    if (problem)
        return push_failure(L, problem);
    lua_newtable(L);
    lua_Integer count = 0;
    for (int id = 0; id < MOST_PMUS; id++) {
        pfm_pmu_info_t pmu = {.size = sizeof pmu};
        if (library.pfm_get_pmu_info((pfm_pmu_t)id, &pmu) != PFM_SUCCESS ||
            pmu.type == PFM_PMU_TYPE_OS_GENERIC)
            continue;
        lua_newtable(L);
        pc_set_string(L, "name", pmu.name);
        pc_set_string(L, "description", pmu.desc);
        pc_set_integer(L, "first_event", pmu.first_event);
        set_boolean(L, "is_present", pmu.is_present);
        set_boolean(L, "is_core", pmu.type == PFM_PMU_TYPE_CORE);
        lua_rawseti(L, -2, ++count);
    }
    return 1;
}

/* The index of the event that "pmu::event:attribute..." names, or nothing. */
static int l_vendor_find(lua_State *L)
{
    check_ready(L);
    int index = library.pfm_find_event(luaL_checkstring(L, 1));
    if (index < 0)
        return 0;
    lua_pushinteger(L, index);
    return 1;
}

/* An event's name, description and attributes, and the index of its PMU's next event. */
static int l_vendor_event(lua_State *L)
{
    check_ready(L);
    int index = (int)luaL_checkinteger(L, 1);
    pfm_event_info_t event = {.size = sizeof event};
    if (library.pfm_get_event_info(index, PFM_OS_NONE, &event) != PFM_SUCCESS)
        return 0;
    lua_newtable(L);
    pc_set_string(L, "name", event.name);
    pc_set_string(L, "description", event.desc);
    pc_set_integer(L, "next", library.pfm_get_event_next(index));
    lua_newtable(L);
    for (int i = 0, count = 0; i < event.nattrs; i++) {
        pfm_event_attr_info_t attribute = {.size = sizeof attribute};
        if (library.pfm_get_event_attr_info(index, i, PFM_OS_NONE, &attribute) != PFM_SUCCESS)
            continue;
        lua_newtable(L);
        pc_set_string(L, "name", attribute.name);
        pc_set_string(L, "description", attribute.desc);
        set_boolean(L, "is_mask", attribute.type == PFM_ATTR_UMASK);
        lua_rawseti(L, -2, ++count);
    }
    lua_setfield(L, -2, "attributes");
    return 1;
}

/* The type and configs of an event; or nil, the problem, and whether the kernel lacks its PMU. */
static int l_vendor_encode(lua_State *L)
{
    check_ready(L);
    struct perf_event_attr attr = {.size = sizeof attr};
    pfm_perf_encode_arg_t request = {.attr = &attr, .size = sizeof request};
    int status = library.pfm_get_os_event_encoding(luaL_checkstring(L, 1), PFM_PLM0 | PFM_PLM3,
                                                   PFM_OS_PERF_EVENT, &request);
    if (status != PFM_SUCCESS) {
        push_failure(L, library.pfm_strerror(status));
        lua_pushboolean(L, status == PFM_ERR_NOTSUPP);
        return 3;
    }
    lua_newtable(L);
    pc_set_integer(L, "type", attr.type);
    pc_set_integer(L, "config", (lua_Integer)attr.config);
    if (attr.config1)
        pc_set_integer(L, "config1", (lua_Integer)attr.config1);
    if (attr.config2)
        pc_set_integer(L, "config2", (lua_Integer)attr.config2);
    return 1;
}

void pc_bind_vendor(lua_State *L)
{
    static const luaL_Reg functions[] = {
        {"vendor_pmus", l_vendor_pmus},
        {"vendor_find", l_vendor_find},
        {"vendor_event", l_vendor_event},
        {"vendor_encode", l_vendor_encode},
        {NULL, NULL},
    };
    luaL_setfuncs(L, functions, 0);
}
