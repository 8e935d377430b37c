/* A pipe, FIFO or socket that never blocks pcrun: the two ends of perf's control protocol. */
#include "bind/child.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <unistd.h>

#define CHANNEL "pcrun.channel"

struct channel {
    bool is_open;
    int fd;
};

static int check_descriptor(lua_State *L)
{
    const struct channel *channel = luaL_checkudata(L, 1, CHANNEL);
    luaL_argcheck(L, channel->is_open, 1, "the channel is closed");
    return channel->fd;
}

static bool is_ready(int fd, short event)
{
    return poll(&(struct pollfd){.fd = fd, .events = event}, 1, 0) > 0;
}

static int duplicate(int fd, int unwanted_mode)
{
    int flags = fcntl(fd, F_GETFL);
    /* One that closes on exec is pcrun's own, which only happens to have that number. */
    if (flags < 0 || (flags & O_ACCMODE) == unwanted_mode || fcntl(fd, F_GETFD) != 0) {
        errno = EBADF;
        return -1;
    }
    return fcntl(fd, F_DUPFD_CLOEXEC, 0);
}

/* channel(path or descriptor, for_writing). A FIFO opened both ways waits for no other end. */
static int l_channel(lua_State *L)
{
    int unwanted_mode = lua_toboolean(L, 2) ? O_RDONLY : O_WRONLY;
    struct channel *channel = pc_new_object(L, CHANNEL, sizeof *channel, 0);
    channel->fd = lua_isinteger(L, 1) ? duplicate((int)lua_tointeger(L, 1), unwanted_mode)
                                      : open(luaL_checkstring(L, 1), O_RDWR | O_CLOEXEC);
    channel->is_open = channel->fd >= 0;
    return channel->is_open ? 1 : pc_push_refusal(L, errno);
}

static int l_channel_close(lua_State *L)
{
    struct channel *channel = luaL_checkudata(L, 1, CHANNEL);
    if (channel->is_open)
        close(channel->fd);
    channel->is_open = false;
    return 0;
}

static int l_channel_descriptor(lua_State *L)
{
    lua_pushinteger(L, check_descriptor(L));
    return 1;
}

/* What has arrived, and whether more is waiting; nothing once every writer has gone. */
static int l_channel_read(lua_State *L)
{
    char bytes[4096];
    int fd = check_descriptor(L);
    ssize_t size = TEMP_FAILURE_RETRY(read(fd, bytes, sizeof bytes));
    if (size <= 0)
        return 0;
    lua_pushlstring(L, bytes, (size_t)size);
    lua_pushboolean(L, size == sizeof bytes && is_ready(fd, POLLIN));
    return 2;
}

/* A message that nobody is reading is dropped. */
static int l_channel_write(lua_State *L)
{
    size_t size = 0;
    int fd = check_descriptor(L);
    const char *bytes = luaL_checklstring(L, 2, &size);

    sigset_t broken_pipe;
    sigset_t before;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, &before);
    if (is_ready(fd, POLLOUT) && write(fd, bytes, size) < 0 && errno == EPIPE)
        sigtimedwait(&broken_pipe, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return 0;
}

void pc_bind_channel(lua_State *L)
{
    static const luaL_Reg methods[] = {
        {"descriptor", l_channel_descriptor},
        {"read", l_channel_read},
        {"write", l_channel_write},
        {NULL, NULL},
    };
    pc_define_type(L, CHANNEL, methods, l_channel_close);
    lua_pushcfunction(L, l_channel);
    lua_setfield(L, -2, "channel");
}
