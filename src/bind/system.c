/* Facts about this process and machine, and its CPU affinity and limits. */
#include "bind/bind.h"
#include "core/clock.h"

#include <errno.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

enum { MOST_CPUS = 8192 };

static int l_now(lua_State *L)
{
    lua_pushinteger(L, (lua_Integer)pc_now());
    return 1;
}

static int l_identity(lua_State *L)
{
    struct utsname names;
    uname(&names);
    lua_newtable(L);
    pc_set_integer(L, "pid", getpid());
    pc_set_integer(L, "tid", gettid());
    pc_set_integer(L, "uid", geteuid());
    pc_set_integer(L, "page_size", sysconf(_SC_PAGESIZE));
    pc_set_string(L, "host", names.nodename);
    pc_set_string(L, "kernel", names.release);
    pc_set_string(L, "arch", names.machine);
    return 1;
}

static int l_get_affinity(lua_State *L)
{
    cpu_set_t set[MOST_CPUS / CPU_SETSIZE];
    if (sched_getaffinity(0, sizeof set, set) != 0)
        return pc_push_refusal(L, errno);
    lua_newtable(L);
    int total = CPU_COUNT_S(sizeof set, set);
    for (int cpu = 0, found = 0; found < total; cpu++) {
        if (CPU_ISSET_S(cpu, sizeof set, set)) {
            lua_pushinteger(L, cpu);
            lua_rawseti(L, -2, ++found);
        }
    }
    return 1;
}

static int l_set_affinity(lua_State *L)
{
    cpu_set_t set[MOST_CPUS / CPU_SETSIZE];
    luaL_checktype(L, 1, LUA_TTABLE);
    CPU_ZERO_S(sizeof set, set);
    for (int i = 1; lua_rawgeti(L, 1, i) != LUA_TNIL; i++) {
        CPU_SET_S((size_t)luaL_checkinteger(L, -1), sizeof set, set);
        lua_pop(L, 1);
    }
    return pc_push_outcome(L, sched_setaffinity(0, sizeof set, set) == 0 ? 0 : errno);
}

/* The soft and the hard limit; no limit is math.maxinteger. */
static int l_limit(lua_State *L)
{
    static const char *const names[] = {"descriptors", "locked memory", "address space", NULL};
    static const int resources[] = {RLIMIT_NOFILE, RLIMIT_MEMLOCK, RLIMIT_AS};
    struct rlimit limit;
    getrlimit(resources[luaL_checkoption(L, 1, NULL, names)], &limit);
    lua_pushinteger(L, limit.rlim_cur > LUA_MAXINTEGER ? LUA_MAXINTEGER : (long)limit.rlim_cur);
    lua_pushinteger(L, limit.rlim_max > LUA_MAXINTEGER ? LUA_MAXINTEGER : (long)limit.rlim_max);
    return 2;
}

static lua_Integer cpu_time(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

/* CPU time used by the other threads and the ended children. It cannot be read in one step, so it
 * comes as a lower and an upper bound. */
static int l_time_of_others(lua_State *L)
{
    struct rusage children;
    getrusage(RUSAGE_CHILDREN, &children);
    lua_Integer before = cpu_time(CLOCK_THREAD_CPUTIME_ID);
    lua_Integer all = cpu_time(CLOCK_PROCESS_CPUTIME_ID) +
                      (children.ru_utime.tv_sec + children.ru_stime.tv_sec) * 1000000000 +
                      (children.ru_utime.tv_usec + children.ru_stime.tv_usec) * 1000;
    lua_pushinteger(L, all - cpu_time(CLOCK_THREAD_CPUTIME_ID));
    lua_pushinteger(L, all - before);
    return 2;
}

void pc_bind_system(lua_State *L)
{
    static const luaL_Reg functions[] = {
        {"now", l_now},
        {"identity", l_identity},
        {"get_affinity", l_get_affinity},
        {"set_affinity", l_set_affinity},
        {"limit", l_limit},
        {"time_of_others", l_time_of_others},
        {NULL, NULL},
    };
    luaL_setfuncs(L, functions, 0);
}
