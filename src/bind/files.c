/* What Lua's io library lacks: folders, file status and safe writes. */
#include "bind/bind.h"
#include "core/elfutils.h"
#include "core/file.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#define FOLDER "pcrun.folder"

static int l_folder_close(lua_State *L)
{
    DIR **folder = luaL_checkudata(L, 1, FOLDER);
    if (*folder)
        closedir(*folder);
    *folder = NULL;
    return 0;
}

static int l_list_folder(lua_State *L)
{
    const char *path = luaL_checkstring(L, 1);
    DIR **folder = pc_new_object(L, FOLDER, sizeof(DIR *), 0);
    lua_toclose(L, -1);
    *folder = opendir(path);
    if (!*folder)
        return pc_push_refusal(L, errno);

    lua_newtable(L);
    lua_Integer count = 0;
    for (const struct dirent *entry; (entry = readdir(*folder));) {
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
            continue;
        lua_pushstring(L, entry->d_name);
        lua_rawseti(L, -2, ++count);
    }
    return 1;
}

static int l_make_folder(lua_State *L)
{
    const char *path = luaL_checkstring(L, 1);
    return pc_push_outcome(L, mkdir(path, (mode_t)luaL_optinteger(L, 2, 0777)) == 0 ? 0 : errno);
}

static int l_change_folder(lua_State *L)
{
    return pc_push_outcome(L, chdir(luaL_checkstring(L, 1)) == 0 ? 0 : errno);
}

static int l_file_status(lua_State *L)
{
    struct stat status;
    if (stat(luaL_checkstring(L, 1), &status) != 0)
        return pc_push_refusal(L, errno);
    lua_newtable(L);
    pc_set_string(L, "kind",
                  S_ISREG(status.st_mode)   ? "file"
                  : S_ISDIR(status.st_mode) ? "folder"
                                            : "other");
    pc_set_integer(L, "size", status.st_size);
    pc_set_integer(L, "owner", status.st_uid);
    pc_set_integer(L, "mode", status.st_mode & 07777);
    pc_set_integer(L, "device", (lua_Integer)status.st_dev);
    pc_set_integer(L, "inode", (lua_Integer)status.st_ino);
    pc_set_integer(L, "modified", status.st_mtim.tv_sec * 1000000000 + status.st_mtim.tv_nsec);
    pc_set_integer(L, "changed", status.st_ctim.tv_sec * 1000000000 + status.st_ctim.tv_nsec);
    return 1;
}

static int l_file_access(lua_State *L)
{
    static const char *const names[] = {"read", "write", "execute", NULL};
    static const int modes[] = {R_OK, W_OK, X_OK};
    const char *path = luaL_checkstring(L, 1);
    int mode = modes[luaL_checkoption(L, 2, NULL, names)];
    return pc_push_outcome(L, access(path, mode) == 0 ? 0 : errno);
}

static int l_real_path(lua_State *L)
{
    char resolved[PATH_MAX];
    if (!realpath(luaL_checkstring(L, 1), resolved))
        return pc_push_refusal(L, errno);
    lua_pushstring(L, resolved);
    return 1;
}

static int l_write_file(lua_State *L)
{
    size_t size = 0;
    const char *path = luaL_checkstring(L, 1);
    const char *bytes = luaL_checklstring(L, 2, &size);
    return pc_push_outcome(
        L, (lua_toboolean(L, 3) ? pc_file_append : pc_file_replace)(path, bytes, size));
}

/* Waits for the lock, which closing the file gives up. Some file systems have none. */
static int l_lock_file(lua_State *L)
{
    const luaL_Stream *stream = luaL_checkudata(L, 1, LUA_FILEHANDLE);
    luaL_argcheck(L, stream->closef, 1, "the file is closed");
    int error = EINTR;
    while (error == EINTR)
        error = flock(fileno(stream->f), LOCK_EX) == 0 ? 0 : errno;
    return pc_push_outcome(L, error);
}

static int l_link_file(lua_State *L)
{
    return pc_push_outcome(L,
                           link(luaL_checkstring(L, 1), luaL_checkstring(L, 2)) == 0 ? 0 : errno);
}

/* 128-bit FNV-1a, in hex: a name for a content, and no defence against forgery. */
static int l_digest(lua_State *L)
{
    const __uint128_t prime = (__uint128_t)1 << 88 | 0x13b;
    __uint128_t hash = (__uint128_t)0x6c62272e07bb0142 << 64 | 0x62b821756295c58d;
    size_t size = 0;
    const char *bytes = luaL_checklstring(L, 1, &size);
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ (unsigned char)bytes[i]) * prime;
    char text[33];
    snprintf(text, sizeof text, "%016llx%016llx", (unsigned long long)(hash >> 64),
             (unsigned long long)hash);
    lua_pushstring(L, text);
    return 1;
}

/* deflate(bytes) gives them in zlib's format, and their CRC-32. */
static int l_deflate(lua_State *L)
{
    size_t size = 0;
    const Bytef *bytes = (const Bytef *)luaL_checklstring(L, 1, &size);
    luaL_argcheck(L, size <= UINT_MAX, 1, "too long");
    pc_need_elfutils(L);
    luaL_Buffer buffer;
    uLongf room = pc_elfutils.compressBound(size);
    Bytef *packed = (Bytef *)luaL_buffinitsize(L, &buffer, room);
    pc_need_memory(L, pc_elfutils.compress(packed, &room, bytes, size) == Z_OK);
    luaL_pushresultsize(&buffer, room);
    lua_pushinteger(L, (lua_Integer)pc_elfutils.crc32(0, bytes, (uInt)size));
    return 2;
}

/* Nothing if the stream is not a terminal, and 0 if the terminal does not know its width. */
static int l_terminal_width(lua_State *L)
{
    const luaL_Stream *stream = luaL_checkudata(L, 1, LUA_FILEHANDLE);
    struct winsize size;
    if (!stream->closef || ioctl(fileno(stream->f), TIOCGWINSZ, &size) != 0)
        return 0;
    lua_pushinteger(L, size.ws_col);
    return 1;
}

void pc_bind_files(lua_State *L)
{
    static const luaL_Reg no_methods[] = {{NULL, NULL}};
    static const luaL_Reg functions[] = {
        {"list_folder", l_list_folder},
        {"make_folder", l_make_folder},
        {"change_folder", l_change_folder},
        {"file_status", l_file_status},
        {"file_access", l_file_access},
        {"real_path", l_real_path},
        {"write_file", l_write_file},
        {"lock_file", l_lock_file},
        {"terminal_width", l_terminal_width},
        {"link_file", l_link_file},
        {"digest", l_digest},
        {"deflate", l_deflate},
        {NULL, NULL},
    };
    pc_define_type(L, FOLDER, no_methods, l_folder_close);
    luaL_setfuncs(L, functions, 0);
}
