/* Finding the very file that a process mapped, wherever it now is. */
#include "core/symbols/object.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/vfs.h>
#include <unistd.h>

/* On these, stat names another device than the kernel's records of mappings do. */
static bool hides_its_device(int fd)
{
    struct statfs system;
    return fstatfs(fd, &system) == 0 &&
           (system.f_type == OVERLAYFS_SUPER_MAGIC || system.f_type == BTRFS_SUPER_MAGIC);
}

/* A file that takes a deleted one's inode gets a new generation, where the system keeps them. */
static bool is_of_a_later_generation(int fd, const struct pc_object *object)
{
    long generation = 0;
    return object->generation && ioctl(fd, FS_IOC_GETVERSION, &generation) == 0 &&
           (uint32_t)generation != (uint32_t)object->generation;
}

static bool is_what_was_mapped(const struct pc_elf_file *file, const struct pc_object *object)
{
    if (object->build_id.size) {
        struct pc_build_id id = pc_elf_build_id(file->elf);
        return pc_build_id_equal(&id, &object->build_id);
    }
    const struct pc_symbols *symbols = object->symbols;
    if (symbols->is_of_a_recording &&
        (symbols->recording.is_from_elsewhere || is_of_a_later_generation(file->fd, object)))
        return false;
    /* Deleting a file counts as a change to its inode, as does perf's linking it into its cache. */
    const struct stat *status = &file->status;
    bool was_relinked = !status->st_nlink || (symbols->is_of_a_recording && status->st_nlink > 1);
    return status->st_ino == object->inode &&
           (status->st_dev == object->device || hides_its_device(file->fd)) &&
           pc_nanoseconds(was_relinked ? status->st_mtim : status->st_ctim) <= object->mapped_at;
}

/* Returns 0, ESTALE for a file that has been replaced, or another errno value. */
static int open_verified(struct pc_elf_file *file, const struct pc_object *object, const char *path)
{
    if (!pc_elf_open(file, path))
        return errno;
    if (is_what_was_mapped(file, object))
        return 0;
    pc_elf_close(file);
    return ESTALE;
}

static int open_held(struct pc_elf_file *file, const struct pc_object *object)
{
    char path[PC_HELD_PATH];
    if (!pc_held_path(object, path))
        return EBADF;
    if (!pc_elf_open(file, path))
        return errno == ENOEXEC ? ESTALE : errno;
    struct pc_build_id id = pc_elf_build_id(file->elf);
    if (pc_same_contents(&file->status, &object->held.status) &&
        pc_build_id_equal(&id, &object->file_build_id))
        return 0;
    pc_elf_close(file);
    return ESTALE;
}

static bool open_under_root(struct pc_elf_file *file, const struct pc_object *object, uint32_t pid)
{
    char path[2 * PATH_MAX];
    pc_process_path(object->symbols, pid, "root", path);
    snprintf(path + strlen(path), PATH_MAX, "%s", object->path);
    return open_verified(file, object, path) == 0;
}

static bool leads_to(const char *link, const char *path)
{
    char target[PATH_MAX];
    ssize_t size = readlink(link, target, sizeof target);
    return size >= (ssize_t)strlen(path) && memcmp(target, path, strlen(path)) == 0;
}

/* Visits the paths that may lead to a deleted file or a memfd, until `visit` returns true. */
static bool search_process(const struct pc_object *object,
                           bool (*visit)(const struct pc_object *, const char *, void *),
                           void *context)
{
    enum { MOST_DESCRIPTORS = 4096 };
    char path[PATH_MAX], link[2 * PATH_MAX];
    pc_process_path(object->symbols, object->pid, "exe", path);
    if (visit(object, path, context))
        return true;
    /* This one needs privilege. */
    snprintf(link, sizeof link, "map_files/%" PRIx64 "-%" PRIx64, object->start, object->end);
    pc_process_path(object->symbols, object->pid, link, path);
    if (visit(object, path, context))
        return true;

    pc_process_path(object->symbols, object->pid, "fd", path);
    DIR *folder = opendir(path);
    if (!folder)
        return false;
    bool is_found = false;
    const struct dirent *entry;
    for (int i = 0; !is_found && i < MOST_DESCRIPTORS && (entry = readdir(folder)); i++) {
        snprintf(link, sizeof link, "%s/%s", path, entry->d_name);
        is_found = leads_to(link, object->path) && visit(object, link, context);
    }
    closedir(folder);
    return is_found;
}

static bool try_opening(const struct pc_object *object, const char *path, void *file)
{
    return open_verified(file, object, path) == 0;
}

/* Returns 0, or what is wrong with the object's own path. */
static int search(struct pc_elf_file *file, const struct pc_object *object)
{
    int error = open_verified(file, object, object->path);
    if (object->symbols->is_of_a_recording)
        return error && pc_cached_file_open(file, object) ? 0 : error;
    if (!error || open_under_root(file, object, object->pid) ||
        search_process(object, try_opening, file))
        return 0;
    /* A process that has ended may have left others in its container. */
    const uint32_t *pids = object->symbols->contained;
    for (size_t i = 0; i < PC_REMEMBERED; i++)
        if (pids[i] && open_under_root(file, object, pids[i]))
            return 0;
    return error;
}

static void remember_contained(struct pc_symbols *symbols, uint32_t pid)
{
    size_t free_place = 0;
    for (size_t i = 0; i < PC_REMEMBERED; i++)
        if (symbols->contained[i] == pid)
            return;
    while (free_place < PC_REMEMBERED - 1 && symbols->contained[free_place] &&
           pc_process_root(symbols, symbols->contained[free_place]) == PC_ROOT_OTHER)
        free_place++;
    symbols->contained[free_place] = pid;
}

void pc_mapped_file_hold(struct pc_object *object)
{
    if (object->held.is_open || object->path[0] != '/' || object->symbols->is_of_a_recording)
        return;
    enum pc_root root = pc_process_root(object->symbols, object->pid);
    if (root != PC_ROOT_UNKNOWN)
        object->root = root;
    if (root == PC_ROOT_OTHER)
        remember_contained(object->symbols, object->pid);
    struct pc_elf_file file;
    if (search(&file, object) != 0)
        return;
    object->file_build_id = pc_elf_build_id(file.elf);
    pc_elfutils.elf_end(file.elf);
    pc_hold(object, file.fd, &file.status);
}

static void explain(struct pc_object *object, int held_error, int error)
{
    static const char RESULT[] = "so its code is shown by offset";
    const char *path = object->path, *fate = error == ENOENT ? "deleted" : "replaced";
    if (object->symbols->is_of_a_recording && object->build_id.size)
        pc_object_set_note(object,
                           "the build of %s that ran is neither there nor in perf's cache, %s",
                           path, RESULT);
    else if (object->symbols->is_of_a_recording)
        pc_object_set_note(object, "%s was recorded with no build id, and %s, %s", path,
                           error == ESTALE ? "may not be the file that ran" : "cannot be read",
                           RESULT);
    else if (held_error == ESTALE)
        pc_object_set_note(object, "%s was replaced after it was loaded, %s", path, RESULT);
    else if (held_error != EBADF)
        pc_object_set_note(object, "cannot read %s (%s), %s", path, strerror(held_error), RESULT);
    else if (pc_is_memfd(path))
        pc_object_set_note(object, "%s was only in memory, and could not be kept open, %s",
                           object->name, RESULT);
    else if (object->root == PC_ROOT_OTHER)
        pc_object_set_note(object,
                           "%s is in a chroot or a container, and could not be kept open, %s", path,
                           RESULT);
    else if (error != ENOENT && error != ESTALE)
        pc_object_set_note(object, "cannot read %s (%s), %s", path,
                           error == ENOEXEC ? "not an ELF file" : strerror(error), RESULT);
    else if (object->root == PC_ROOT_OURS)
        pc_object_set_note(object, "%s was %s after it was loaded, %s", path, fate, RESULT);
    else
        pc_object_set_note(
            object, "%s was %s after it was loaded, or else is in a chroot or a container, %s",
            path, fate, RESULT);
}

bool pc_mapped_file_open(struct pc_elf_file *file, struct pc_object *object)
{
    if (object->path[0] != '/')
        return false;
    int held_error = open_held(file, object);
    int error = held_error ? search(file, object) : 0;
    if (error)
        explain(object, held_error, error);
    return !error;
}

static bool try_peeking(const struct pc_object *object, const char *path, void *contents)
{
    struct stat status;
    int fd = pc_open_regular(path, &status);
    if (fd < 0)
        return false;
    char magic[SELFMAG] = "";
    bool is_it = status.st_ino == object->inode && status.st_dev == object->device &&
                 pread(fd, magic, sizeof magic, 0) >= 0;
    close(fd);
    if (is_it)
        *(enum pc_contents *)contents =
            memcmp(magic, ELFMAG, SELFMAG) == 0 ? PC_CONTENTS_ELF : PC_CONTENTS_OTHER;
    return is_it;
}

enum pc_contents pc_mapped_file_contents(const struct pc_object *object)
{
    enum pc_contents contents = PC_CONTENTS_UNKNOWN;
    search_process(object, try_peeking, &contents);
    return contents;
}
