/* Finding a JIT's /tmp/perf-PID.map, under the root and the id that its process knows. */
#include "core/symbols/object.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* File times and a process's start time are both coarse. */
static const int64_t CLOCK_SLACK = 2000000000;

static int open_in(const struct pc_object *object, const char *folder, struct stat *status)
{
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s/perf-%u.map", folder, object->inner_pid);
    return pc_open_regular(path, status);
}

static void own_folder(const struct pc_object *object, char path[PATH_MAX])
{
    snprintf(path, PATH_MAX, "%s/tmp", object->symbols->root);
}

static void hold_folder(struct pc_object *object, const char *folder)
{
    struct stat status;
    int fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (fd >= 0 && fstat(fd, &status) == 0)
        pc_hold(object, fd, &status);
    else if (fd >= 0)
        close(fd);
}

/* Until the map is written, its folder is held if nothing else leads there. */
void pc_jit_map_hold(struct pc_object *object)
{
    if (object->held.is_open && S_ISREG(object->held.status.st_mode))
        return;
    char folder[PATH_MAX], own[PATH_MAX];
    struct stat status;
    pc_process_path(object->symbols, object->pid, "root/tmp", folder);
    if (stat(folder, &status) != 0)
        return;
    object->map_folder = status;
    own_folder(object, own);
    bool is_ours = stat(own, &status) == 0 && pc_same_inode(&status, &object->map_folder);
    object->root = is_ours ? PC_ROOT_OURS : PC_ROOT_OTHER;
    int fd = open_in(object, folder, &status);
    if (fd >= 0)
        pc_hold(object, fd, &status);
    else if (!is_ours && !object->held.is_open)
        hold_folder(object, folder);
}

/* A map that has been written anew is better than the one that is held. */
static int open_newest(const struct pc_object *object, struct stat *status)
{
    char path[PATH_MAX];
    pc_process_path(object->symbols, object->pid, "root/tmp", path);
    int fd = open_in(object, path, status);
    if (fd < 0 && object->root != PC_ROOT_OTHER) {
        own_folder(object, path);
        fd = open_in(object, path, status);
    }
    int error = errno;
    if (fd < 0 && pc_held_path(object, path))
        return S_ISDIR(object->held.status.st_mode) ? open_in(object, path, status)
                                                    : pc_open_regular(path, status);
    errno = error;
    return fd;
}

/* Processes in two pid namespaces can have one id and one /tmp. */
static bool is_shared(const struct pc_object *object)
{
    for (size_t i = 0; object->root != PC_ROOT_UNKNOWN && i < PC_OBJECT_BUCKETS; i++)
        for (const struct pc_object *other = object->symbols->buckets[i]; other;
             other = other->next)
            if (other->kind == PC_OBJECT_JIT && other->pid != object->pid &&
                other->inner_pid == object->inner_pid &&
                pc_same_inode(&other->map_folder, &object->map_folder))
                return true;
    return false;
}

int pc_jit_map_open(struct pc_object *object)
{
    if (object->symbols->recording.is_from_elsewhere) {
        pc_object_set_note(object,
                           "code that was generated on another machine is shown by address");
        return -1;
    }
    struct stat status;
    int fd = open_newest(object, &status);
    const char *reason = errno == ENOEXEC ? "not a file" : strerror(errno);
    bool is_other = object->root == PC_ROOT_OTHER;
    char name[PATH_MAX];
    snprintf(name, sizeof name, "%s/tmp/perf-%u.map%s", is_other ? "" : object->symbols->root,
             object->inner_pid, is_other ? " in a chroot or a container" : "");
    if (fd < 0 && pc_is_memfd(object->path))
        pc_object_set_note(
            object,
            "%s was only in memory, and could not be kept open, so its code is shown by address",
            object->name);
    else if (fd < 0)
        pc_object_set_note(object, "cannot read %s (%s), so generated code is shown by address",
                           name, reason);
    else if (pc_nanoseconds(status.st_mtim) < object->mapped_at - CLOCK_SLACK)
        pc_object_set_note(
            object, "%s is older than its process, so generated code is shown by address", name);
    else if (is_shared(object))
        pc_object_set_note(
            object, "%s is the map of several processes, so generated code is shown by address",
            name);
    else
        return fd;
    if (fd >= 0)
        close(fd);
    return -1;
}
