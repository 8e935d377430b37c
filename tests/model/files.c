/* Leads the paths that describe the CPU into the model's own tree. */
#undef _FORTIFY_SOURCE
#include "model.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *const MODELLED[] = {
    "/sys/bus/event_source/devices", "/sys/devices/cpu", "/sys/devices/system/cpu/online",
    "/sys/devices/system/cpu/smt",   "/proc/cpuinfo",    "/proc/sys/kernel/nmi_watchdog",
};

static const char *lead(const char *path, char *room)
{
    /* perf doubles this slash. */
    bool is_doubled = path && strncmp(path, "/sys//", 6) == 0;
    for (size_t i = 0; path && i < sizeof MODELLED / sizeof *MODELLED; i++) {
        size_t skip = is_doubled && MODELLED[i][1] == 's' ? 4 : 0;
        if (strncmp(path + (skip ? 5 : 0), MODELLED[i] + skip, strlen(MODELLED[i]) - skip) == 0) {
            (void)snprintf(room, PATH_MAX, "%s%s", model_root(), path);
            return room;
        }
    }
    return path;
}

#define LED(path) lead(path, (char[PATH_MAX]){0})

int open(const char *path, int flags, ...)
{
    va_list list;
    va_start(list, flags);
    mode_t mode = va_arg(list, mode_t);
    va_end(list);
    return openat(AT_FDCWD, LED(path), flags, mode);
}

int open64(const char *path, int flags, ...) __attribute__((alias("open")));

FILE *fopen(const char *path, const char *mode)
{
    return NEXT(fopen)(LED(path), mode);
}

FILE *fopen64(const char *path, const char *mode) __attribute__((alias("fopen")));

DIR *opendir(const char *path)
{
    return NEXT(opendir)(LED(path));
}

int scandir(const char *path, struct dirent ***found, int (*keep)(const struct dirent *),
            int (*order)(const struct dirent **, const struct dirent **))
{
    return scandirat(AT_FDCWD, LED(path), found, keep, order);
}

int scandir64(const char *path, struct dirent64 ***found, int (*keep)(const struct dirent64 *),
              int (*order)(const struct dirent64 **, const struct dirent64 **))
{
    return scandirat64(AT_FDCWD, LED(path), found, keep, order);
}

int stat(const char *path, struct stat *status)
{
    return fstatat(AT_FDCWD, LED(path), status, 0);
}

int stat64(const char *path, struct stat64 *status)
{
    return fstatat64(AT_FDCWD, LED(path), status, 0);
}

int access(const char *path, int mode)
{
    return faccessat(AT_FDCWD, LED(path), mode, 0);
}
