#include "core/simulate/relaunch.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

int pc_relaunch_prepare(const char *folder, const char *valgrind)
{
    char own[PATH_MAX];
    int at = realpath("/proc/self/exe", own) ? open(folder, O_PATH | O_CLOEXEC) : -1;
    if (at < 0)
        return errno;
    int error =
        symlinkat(own, at, PC_RELAUNCH_NAME) || symlinkat(valgrind, at, "valgrind") ? errno : 0;
    close(at);
    return error;
}

/* A program that wrote no dump leaves an empty one, so that its absence shows. */
static void move_dump_aside(const char *folder)
{
    char dump[PATH_MAX + 32], aside[PATH_MAX + 64];
    (void)snprintf(dump, sizeof dump, "%s/dump.%d", folder, (int)getpid());
    for (unsigned number = 1;; number++) {
        (void)snprintf(aside, sizeof aside, "%s.%u", dump, number);
        int fd = open(aside, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        if (fd >= 0) {
            close(fd);
            (void)rename(dump, aside);
        }
        if (fd >= 0 || errno != EEXIST)
            return;
    }
}

void pc_relaunch_enter(char **argv)
{
    enum { CANNOT_RUN = 126 };
    if (!argv[0] || strcmp(argv[0], PC_RELAUNCH_NAME) != 0)
        return;
    const char *link = (const char *)getauxval(AT_EXECFN);
    const char *slash = link ? strrchr(link, '/') : NULL;
    if (!slash)
        return;

    char folder[PATH_MAX], valgrind[PATH_MAX + 16];
    (void)snprintf(folder, sizeof folder, "%.*s", (int)(slash - link), link);
    (void)snprintf(valgrind, sizeof valgrind, "%s/valgrind", folder);
    move_dump_aside(folder);
    argv[0] = valgrind;
    if (setenv("VALGRIND_LAUNCHER", link, 1) == 0)
        execv(valgrind, argv);
    perror(valgrind);
    _exit(CANNOT_RUN);
}
