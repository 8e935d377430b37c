/* Files that are kept open, since their names may be gone by the time that they are read. */
#include "core/descriptor.h"
#include "core/symbols/object.h"

#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

/* Most of the limit on descriptors is left to the workload and the events. */
static size_t most_held(void)
{
    enum { SHARE = 16 };
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return 0;
    return limit.rlim_max / SHARE < PC_MOST_HELD ? limit.rlim_max / SHARE : PC_MOST_HELD;
}

/* A workload may have closed the descriptor, and have its number. */
static bool is_intact(const struct pc_held *held)
{
    struct stat status;
    return held->is_open && fstat(held->fd, &status) == 0 && pc_same_inode(&status, &held->status);
}

void pc_release(struct pc_object *object)
{
    struct pc_symbols *symbols = object->symbols;
    if (!object->held.is_open)
        return;
    if (is_intact(&object->held))
        pc_descriptor_close(object->held.fd);
    object->held.is_open = false;
    size_t kept = 0;
    for (size_t i = 0; i < symbols->holder_count; i++)
        if (symbols->holders[i] != object)
            symbols->holders[kept++] = symbols->holders[i];
    symbols->holder_count = kept;
}

static bool can_do_without(const struct pc_object *object)
{
    struct stat status;
    return object->samples == 0 ||
           (stat(object->path, &status) == 0 && pc_same_inode(&status, &object->held.status));
}

static bool make_room(struct pc_symbols *symbols)
{
    if (symbols->holder_count < most_held())
        return true;
    for (size_t i = 0; i < symbols->holder_count; i++)
        if (can_do_without(symbols->holders[i])) {
            pc_release(symbols->holders[i]);
            return true;
        }
    return false;
}

void pc_hold(struct pc_object *object, int fd, const struct stat *status)
{
    struct pc_symbols *symbols = object->symbols;
    pc_release(object);
    int aside = make_room(symbols) ? pc_descriptor_set_aside(fd) : fd;
    if (aside == fd) {
        close(fd);
        return;
    }
    object->held = (struct pc_held){.is_open = true, .fd = aside, .status = *status};
    symbols->holders[symbols->holder_count++] = object;
}

bool pc_held_path(const struct pc_object *object, char path[PC_HELD_PATH])
{
    snprintf(path, PC_HELD_PATH, "/proc/self/fd/%d", object->held.fd);
    return is_intact(&object->held);
}
