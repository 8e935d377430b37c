#include "core/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

int pc_write_all(int fd, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(fd, (const char *)bytes + done, size - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno != EINTR)
            return errno;
    }
    return 0;
}

int pc_read_all(int fd, void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = read(fd, (char *)bytes + done, size - done);
        if (got > 0)
            done += (size_t)got;
        else if (got == 0)
            return EPIPE;
        else if (errno != EINTR)
            return errno;
    }
    return 0;
}

static int write_and_close(int fd, const void *bytes, size_t size)
{
    int error = pc_write_all(fd, bytes, size);
    return close(fd) != 0 && !error ? errno : error;
}

static int write_in_place(const char *path, int flags, const void *bytes, size_t size)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | flags, 0666);
    return fd < 0 ? errno : write_and_close(fd, bytes, size);
}

int pc_file_append(const char *path, const void *bytes, size_t size)
{
    return write_in_place(path, O_APPEND, bytes, size);
}

static int write_and_rename(int fd, const char *scratch, const char *path, const struct stat *old,
                            const void *bytes, size_t size)
{
    if (old) {
        /* Best effort: only root may give a file away, and some file systems have no modes. */
        (void)!fchown(fd, old->st_uid, old->st_gid);
        (void)fchmod(fd, old->st_mode & 0777);
    }
    int error = write_and_close(fd, bytes, size);
    if (!error && rename(scratch, path) != 0)
        error = errno;
    if (error)
        unlink(scratch);
    return error;
}

int pc_file_replace(const char *path, const void *bytes, size_t size)
{
    struct stat old;
    bool exists = lstat(path, &old) == 0;
    if (exists && (!S_ISREG(old.st_mode) || old.st_nlink > 1 || access(path, W_OK) != 0))
        return write_in_place(path, O_TRUNC, bytes, size);

    char scratch[PATH_MAX + 32];
    snprintf(scratch, sizeof scratch, "%s.%d.tmp", path, (int)getpid());

    /* Held back, so that Ctrl-C cannot leave the scratch file behind. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    int fd = open(scratch, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    int error =
        fd < 0 ? errno : write_and_rename(fd, scratch, path, exists ? &old : NULL, bytes, size);
    pthread_sigmask(SIG_SETMASK, &before, NULL);

    /* A writable file may sit in a folder that is not, or be a mount point. */
    if (error == EACCES || error == EPERM || error == EBUSY || error == ENAMETOOLONG ||
        error == EEXIST)
        return write_in_place(path, O_TRUNC, bytes, size);
    return error;
}
