#include "core/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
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

/* Asked beforehand, since a write past `ulimit -f` is cut short, and then kills the process. */
static bool is_past_limit(size_t size)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 && size > limit.rlim_cur;
}

static int close_after(int fd, int error)
{
    return close(fd) != 0 && !error ? errno : error;
}

static int append(int fd, off_t old_size, const void *bytes, size_t size)
{
    if (is_past_limit((size_t)old_size + size))
        return EFBIG;
    int error = pc_write_all(fd, bytes, size);
    if (error)
        (void)!ftruncate(fd, old_size);
    return error;
}

/* The room is reserved first, so that a full disk shows before an old byte is lost. */
static int overwrite(int fd, off_t old_size, const void *bytes, size_t size)
{
    if (is_past_limit(size))
        return EFBIG;
    if (fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, (off_t)size) != 0 &&
        (errno == ENOSPC || errno == EDQUOT)) {
        int error = errno;
        (void)!ftruncate(fd, old_size);
        return error;
    }
    int error = pc_write_all(fd, bytes, size);
    return !error && ftruncate(fd, (off_t)size) != 0 ? errno : error;
}

/* Held back, so that Ctrl-C cannot leave a file half written, or a scratch file behind. */
static sigset_t block_signals(void)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    return before;
}

static int write_in_place(const char *path, int flags, const void *bytes, size_t size)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | flags, 0666);
    if (fd < 0)
        return errno;
    struct stat old;
    if (fstat(fd, &old) != 0 || !S_ISREG(old.st_mode))
        return close_after(fd, pc_write_all(fd, bytes, size));

    sigset_t before = block_signals();
    int error = (flags & O_APPEND ? append : overwrite)(fd, old.st_size, bytes, size);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return close_after(fd, error);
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
    int error = close_after(fd, is_past_limit(size) ? EFBIG : pc_write_all(fd, bytes, size));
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
        return write_in_place(path, 0, bytes, size);

    char scratch[PATH_MAX + 32];
    snprintf(scratch, sizeof scratch, "%s.%d.tmp", path, (int)getpid());

    sigset_t before = block_signals();
    int fd = open(scratch, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    int error =
        fd < 0 ? errno : write_and_rename(fd, scratch, path, exists ? &old : NULL, bytes, size);
    pthread_sigmask(SIG_SETMASK, &before, NULL);

    /* A writable file may sit in a folder that is not, or be a mount point. */
    if (error == EACCES || error == EPERM || error == EBUSY || error == ENAMETOOLONG ||
        error == EEXIST)
        return write_in_place(path, 0, bytes, size);
    return error;
}
