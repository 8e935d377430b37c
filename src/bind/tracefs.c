/* A way into tracefs where it is not mounted, and the fields in a tracepoint's format. */
#include "bind/bind.h"

#include <dlfcn.h>
#include <errno.h>
#include <linux/mount.h>
#include <sys/syscall.h>
#include <traceevent/event-parse.h>
#include <unistd.h>

#define MOUNT "pcrun.tracefs"
#define PARSER "pcrun.traceevent"

/* TEP_LOG_NONE and TEP_FIELD_IS_RELATIVE, which early versions lack. */
enum { LOG_NOTHING = 0, FIELD_IS_RELATIVE = 256 };

/* libtraceevent is loaded on first use: linking it would slow every start. */
#define FUNCTIONS(X) X(tep_alloc) X(tep_free) X(tep_parse_format)

static struct {
#define DECLARE(name) __typeof__(name) *(name);
    FUNCTIONS(DECLARE)
#undef DECLARE
} library;

struct mount {
    bool is_open;
    int fd;
};

static int l_mount_close(lua_State *L)
{
    struct mount *mount = luaL_checkudata(L, 1, MOUNT);
    if (mount->is_open)
        close(mount->fd);
    mount->is_open = false;
    return 0;
}

/* mount_tracefs() returns a mount that is attached nowhere, so that no other process sees it and
 * closing it leaves nothing behind; and the path that leads into it. */
static int l_mount_tracefs(lua_State *L)
{
    struct mount *mount = pc_new_object(L, MOUNT, sizeof *mount, 0);
    int system = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);
    if (system < 0)
        return pc_push_refusal(L, errno);
    bool is_made = syscall(SYS_fsconfig, system, FSCONFIG_CMD_CREATE, NULL, NULL, 0) == 0;
    mount->fd =
        is_made ? (int)syscall(SYS_fsmount, system, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY) : -1;
    mount->is_open = mount->fd >= 0;
    int error = errno;
    close(system);
    if (!mount->is_open)
        return pc_push_refusal(L, error);
    lua_pushfstring(L, "/proc/self/fd/%d", mount->fd);
    return 2;
}

static const char *load_library(void)
{
    if (library.tep_parse_format)
        return NULL;
    void *handle = dlopen("libtraceevent.so.1", RTLD_NOW | RTLD_LOCAL);
#define FIND(name)                                                                                 \
    if (!handle || !(library.name = (__typeof__(name) *)dlsym(handle, #name)))                     \
        return dlerror();
    FUNCTIONS(FIND)
#undef FIND
    void (*set_log_level)(int) = (void (*)(int))dlsym(handle, "tep_set_loglevel");
    if (set_log_level)
        set_log_level(LOG_NOTHING);
    return NULL;
}

static int l_parser_close(lua_State *L)
{
    struct tep_handle **parser = luaL_checkudata(L, 1, PARSER);
    if (*parser)
        library.tep_free(*parser);
    *parser = NULL;
    return 0;
}

static void push_fields(lua_State *L, const struct tep_format_field *field)
{
    lua_newtable(L);
    for (lua_Integer i = 1; field; field = field->next, i++) {
        unsigned long flags = field->flags;
        lua_newtable(L);
        pc_set_string(L, "name", field->name);
        pc_set_integer(L, "offset", field->offset);
        pc_set_integer(L, "size", field->size);
        if (flags & TEP_FIELD_IS_ARRAY)
            pc_set_integer(L, "length", field->arraylen);
        if (flags & (TEP_FIELD_IS_STRING | TEP_FIELD_IS_SIGNED))
            pc_set_string(L, "form", flags & TEP_FIELD_IS_STRING ? "text" : "signed");
        if (flags & TEP_FIELD_IS_DYNAMIC)
            pc_set_string(L, "reach", flags & FIELD_IS_RELATIVE ? "from here" : "from start");
        pc_set_string(L, "type", field->type);
        lua_rawseti(L, -2, i);
    }
}

/* tracepoint_fields(format) returns its own fields and the common ones, or nil and the problem. */
static int l_tracepoint_fields(lua_State *L)
{
    size_t size = 0;
    const char *format = luaL_checklstring(L, 1, &size);
    const char *problem = load_library();
    struct tep_event *event = NULL;
    if (!problem) {
        struct tep_handle **parser = pc_new_object(L, PARSER, sizeof(void *), 0);
        lua_toclose(L, -1);
        *parser = library.tep_alloc();
        pc_need_memory(L, *parser != NULL);
        library.tep_parse_format(*parser, &event, format, size, "");
    }
    if (!event) {
        luaL_pushfail(L);
        lua_pushstring(L, problem ? problem : "its format cannot be read");
        return 2;
    }
    push_fields(L, event->format.fields);
    push_fields(L, event->format.common_fields);
    return 2;
}

void pc_bind_tracefs(lua_State *L)
{
    static const luaL_Reg no_methods[] = {{NULL, NULL}};
    static const luaL_Reg functions[] = {
        {"mount_tracefs", l_mount_tracefs},
        {"tracepoint_fields", l_tracepoint_fields},
        {NULL, NULL},
    };
    pc_define_type(L, MOUNT, no_methods, l_mount_close);
    pc_define_type(L, PARSER, no_methods, l_parser_close);
    luaL_setfuncs(L, functions, 0);
}
