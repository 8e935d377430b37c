/* The launcher userdata; pcrun.workload.child is its only user. */
#include "bind/child.h"
#include "core/child/launcher.h"
#include "core/interrupt.h"
#include "older/system.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

#define LAUNCHER "pcrun.launcher"

static struct pc_launcher *check_launcher(lua_State *L)
{
    struct pc_launcher *launcher = luaL_checkudata(L, 1, LAUNCHER);
    luaL_argcheck(L, launcher->pid, 1, "the launcher is closed");
    return launcher;
}

static int l_launcher(lua_State *L)
{
    int error = pc_launcher_open(pc_new_object(L, LAUNCHER, sizeof(struct pc_launcher), 0));
    return error ? pc_push_refusal(L, error) : 1;
}

static int l_launcher_close(lua_State *L)
{
    pc_launcher_close(luaL_checkudata(L, 1, LAUNCHER));
    return 0;
}

static int l_launcher_descriptor(lua_State *L)
{
    lua_pushinteger(L, check_launcher(L)->socket);
    return 1;
}

/* launcher:hold(text, argument_count, timeout?) returns the child's pid. */
static int l_launcher_hold(lua_State *L)
{
    struct pc_launcher *launcher = check_launcher(L);
    struct pc_command command = {
        .argument_count = (size_t)luaL_checkinteger(L, 3),
        .timeout = (uint64_t)luaL_optinteger(L, 4, 0),
    };
    const char *text = luaL_checklstring(L, 2, &command.text_size);

    /* What the script has printed comes before what the command prints. */
    (void)fflush(NULL);
    pid_t child = 0;
    int error = pc_launcher_hold(launcher, &command, text, &child);
    if (error)
        return pc_push_refusal(L, error);
    lua_pushinteger(L, child);
    return 1;
}

static int l_launcher_release(lua_State *L)
{
    return pc_push_outcome(L, pc_launcher_release(check_launcher(L)));
}

static int l_launcher_confirm(lua_State *L)
{
    return pc_push_outcome(L, pc_launcher_confirm(check_launcher(L)));
}

/* Passes on the signal that pcrun caught, unless the terminal has; or else sends SIGTERM. */
static int l_launcher_stop(lua_State *L)
{
    int signal = pc_interrupted() ? pc_interrupted() : SIGTERM;
    return pc_push_outcome(
        L, pc_launcher_stop(check_launcher(L), pc_interrupted_by_terminal() ? 0 : signal));
}

static void set_flag(lua_State *L, const char *key, bool value)
{
    lua_pushboolean(L, value);
    lua_setfield(L, -2, key);
}

static int l_launcher_collect(lua_State *L)
{
    static const char *const words[] = {"stdin", "stdout", "stderr", "cwd", "program"};
    struct pc_outcome outcome;
    int error = pc_launcher_collect(check_launcher(L), &outcome);
    if (error)
        return pc_push_refusal(L, error);

    lua_newtable(L);
    if (outcome.is_running) {
        set_flag(L, "is_running", true);
        return 1;
    }
    if (outcome.error) {
        pc_set_string(L, "failed", words[outcome.failed_word]);
        pc_set_string(L, "problem", strerror(outcome.error));
        pc_set_string(L, "code", strerrorname_np(outcome.error));
    } else if (WIFSIGNALED(outcome.status)) {
        pc_set_integer(L, "signal", WTERMSIG(outcome.status));
    } else {
        pc_set_integer(L, "exit", WEXITSTATUS(outcome.status));
    }
    set_flag(L, "timed_out", outcome.timed_out);
    set_flag(L, "left_running", outcome.left_running);
    pc_set_integer(L, "started", (lua_Integer)outcome.started);
    pc_set_integer(L, "time", (lua_Integer)(outcome.ended - outcome.started));
    pc_set_integer(L, "user_time", outcome.usage.user_time);
    pc_set_integer(L, "system_time", outcome.usage.system_time);
    pc_set_integer(L, "context_switches", outcome.usage.context_switches);
    pc_set_integer(L, "max_rss", outcome.max_rss);
    return 1;
}

void pc_bind_child(lua_State *L)
{
    static const luaL_Reg methods[] = {
        {"descriptor", l_launcher_descriptor},
        {"hold", l_launcher_hold},
        {"release", l_launcher_release},
        {"stop", l_launcher_stop},
        {"collect", l_launcher_collect},
        {"confirm", l_launcher_confirm},
        {NULL, NULL},
    };
    pc_define_type(L, LAUNCHER, methods, l_launcher_close);
    lua_pushcfunction(L, l_launcher);
    lua_setfield(L, -2, "launcher");
    pc_bind_channel(L);
    pc_bind_interrupt(L);
}
